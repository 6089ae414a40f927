/* SPDX-License-Identifier: MIT */
#include "base/fork.h"

#include <pthread.h>

static unsigned int depth;

static void count_fork(void)
{
	depth++;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

unsigned int pb_fork_depth(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	return depth;
}
