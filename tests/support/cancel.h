/* SPDX-License-Identifier: MIT */
/* Cancelling a thread that waits in the library. */
#pragma once

#include <criterion/criterion.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <time.h>
#include <unistd.h>

#include "support/process.h"

/* Cancellation skips the code that unpoisons each frame, so do that for the stack below here. */
static inline void unpoison_stack(void *top)
{
	ASAN_UNPOISON_MEMORY_REGION((char *)top - (1 << 18), 1 << 18);
}

struct waiter {
	void (*wait)(void);
	pthread_t thread;
	_Atomic pid_t id;
};

static inline void *call_until_cancelled(void *argument)
{
	struct waiter *waiter = argument;

	pthread_cleanup_push(unpoison_stack, __builtin_frame_address(0));
	waiter->id = gettid();
	waiter->wait();
	pthread_cleanup_pop(false);
	return NULL;
}

/* Whether it sleeps, or has polled for 20 ms of its own CPU time, as a mailbox's receiver does. */
static inline bool is_waiting(const struct waiter *waiter)
{
	struct timespec used;
	clockid_t clock;

	cr_assert(!pthread_getcpuclockid(waiter->thread, &clock) && !clock_gettime(clock, &used),
		  "the wait returned");
	return is_asleep(waiter->id) || used.tv_sec || used.tv_nsec > 20000000;
}

/* @wait never returns. Cancel it once as it starts, and once while it waits. */
static inline void assert_cancellable(void (*wait)(void))
{
	for (int late = 0; late < 2; late++) {
		struct waiter waiter = { .wait = wait };
		void *result;

		cr_assert_eq(pthread_create(&waiter.thread, NULL, call_until_cancelled, &waiter),
			     0);
		eventually(!late || is_waiting(&waiter));
		cr_assert_eq(pthread_cancel(waiter.thread), 0);
		cr_assert_eq(pthread_join(waiter.thread, &result), 0);
		cr_assert_eq(result, PTHREAD_CANCELED);
	}
}
