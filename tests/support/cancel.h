/* SPDX-License-Identifier: MIT */
/* Cancelling a thread that waits in the library. */
#pragma once

#include <criterion/criterion.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <unistd.h>

/* Cancellation skips the code that unpoisons each frame, so do that for the stack below here. */
static inline void unpoison_stack(void *top)
{
	ASAN_UNPOISON_MEMORY_REGION((char *)top - (1 << 18), 1 << 18);
}

static inline void *call_until_cancelled(void *call)
{
	pthread_cleanup_push(unpoison_stack, __builtin_frame_address(0));
	((void (*)(void))call)();
	pthread_cleanup_pop(false);
	return NULL;
}

/* @wait never returns. Cancel it once as it starts, and once when it has had time to sleep. */
static inline void assert_cancellable(void (*wait)(void))
{
	for (useconds_t delay = 0; delay <= 20000; delay += 20000) {
		pthread_t thread;
		void *result;

		cr_assert_eq(pthread_create(&thread, NULL, call_until_cancelled, (void *)wait), 0);
		usleep(delay);
		cr_assert_eq(pthread_cancel(thread), 0);
		cr_assert_eq(pthread_join(thread, &result), 0);
		cr_assert_eq(result, PTHREAD_CANCELED);
	}
}
