/* SPDX-License-Identifier: MIT */
/*
 * pthread_cancel(). A thread may be cancelled only where it waits and holds nothing.
 *
 * libc's cancellation points include open(), close(), read(), write(), poll(), usleep(),
 * fallocate(), eventfd_write() and pthread_cond_wait(). The CUDA driver and an application's
 * callback may call any of them. So:
 *
 * - A public call that is not a fast path starts with PB_DEFER_CANCEL().
 * - A fast path has it only in the rare branch or helper that reaches a cancellation point, because
 *   it costs two atomic operations. Locking a mutex and pb_wake() are not cancellation points.
 * - Code between pb_cuda_enter() and pb_cuda_leave() is covered already.
 * - pb_wait() is a cancellation point. A public call that waits must reach it holding nothing: no
 *   lock, reference or CUDA scope. If it cannot, it undoes that with pthread_cleanup_push(). A wait
 *   that spins first calls pthread_testcancel() before it spins.
 *
 * tests/fault runs each of its scenarios, and their error paths, with a cancellation pending.
 */
#pragma once

#include <pthread.h>

/* pb_cancel_disable() - Returns the state for pb_cancel_restore(). Pairs may nest. */
static inline int pb_cancel_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

/* pb_cancel_restore() - Not a cancellation point: a request stays pending. Preserves errno. */
static inline void pb_cancel_restore(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/* PB_DEFER_CANCEL() - A declaration that disables cancellation until the end of its block. */
#define PB_DEFER_CANCEL() \
	__attribute__((cleanup(pb_cancel_restore), unused)) int cancel_state = pb_cancel_disable()
