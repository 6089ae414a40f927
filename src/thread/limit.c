/* SPDX-License-Identifier: MIT */
/* How many threads a job may have, and on which CPUs. */
#include "thread/workers.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/error.h"
#include "system/cpus.h"
#include "system/read.h"
#include "thread/cancel.h"

static _Atomic unsigned int by_call;
static unsigned int by_environment = PB_THREADS_MAX;
static unsigned int by_quota = PB_THREADS_MAX;

void physbuf_set_thread_limit(unsigned int threads)
{
	by_call = threads;
}

/* A program often binds its acquisition thread to one CPU, so the main thread's mask counts too. */
bool pb_allowed_cpus(cpu_set_t *cpus)
{
	cpu_set_t mains;

	if (sched_getaffinity(0, sizeof(*cpus), cpus))
		return false;
	if (!sched_getaffinity(getpid(), sizeof(mains), &mains))
		CPU_OR(cpus, cpus, &mains);
	return true;
}

static void read_limits(void)
{
	PB_DEFER_CANCEL();
	const char *text = secure_getenv("PHYSBUF_THREADS");
	unsigned long threads;
	char *end;

	PB_KEEP_ERROR();
	threads = pb_cpu_quota(PB_LIVE);
	if (threads && threads < PB_THREADS_MAX)
		by_quota = (unsigned int)threads;

	threads = text ? strtoul(text, &end, 10) : 0;
	if (threads && !*end && threads < PB_THREADS_MAX)
		by_environment = (unsigned int)threads;
}

unsigned int pb_thread_limit(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	unsigned int asked = by_call, cpus;
	cpu_set_t mask;

	pthread_once(&once, read_limits);
	cpus = pb_allowed_cpus(&mask) ? (unsigned int)CPU_COUNT(&mask) : PB_THREADS_MAX;
	return MIN(asked ? asked : by_environment, MIN(cpus, by_quota));
}
