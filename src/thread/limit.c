/* SPDX-License-Identifier: MIT */
/* How many threads a job may have. */
#include "thread/thread.h"

#include <pthread.h>

#include "system/system.h"

static _Atomic unsigned int by_call;
static unsigned int by_environment = PB_THREADS_MAX;
static unsigned int by_quota = PB_THREADS_MAX;

void physbuf_set_thread_limit(unsigned int threads)
{
	by_call = threads;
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
	static _Atomic bool known;
	unsigned int asked = by_call, cpus = PB_THREADS_MAX;
	cpu_set_t mask;

	if (pb_allowed_cpus(&mask))
		cpus = MIN(cpus, (unsigned int)CPU_COUNT(&mask));

	/* Opening a file would wait for a fork. No worker can start during one anyway. */
	if (!known && pb_fork_try_block()) {
		pthread_once(&once, read_limits);
		known = true;
		pb_fork_unblock();
	}
	if (!known)
		return MIN(asked ?: PB_THREADS_MAX, cpus);
	return MIN(asked ?: by_environment, MIN(cpus, by_quota));
}
