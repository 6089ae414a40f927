/* SPDX-License-Identifier: MIT */
/*
 * Waiting for a condition on a futex, which may be shared between processes.
 *
 * Bit 0 of the futex word means that a waiter may be asleep, and the other bits count wake-ups.
 * Unlike a count of waiters, this stays correct when a waiter dies. A waiter calls
 * pb_wait_prepare(), tests its condition, and only then calls pb_wait(). A thread that changes the
 * condition calls pb_wake() afterwards.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define PB_MILLISECOND ((uint64_t)1000000)
#define PB_NEVER UINT64_MAX

/* The timeout of SYS_futex. On a 32-bit CPU, struct timespec has a wider time_t. */
struct pb_futex_timeout {
	long seconds, ns;
};

/* pb_deadline() - Convert a timeout that starts now to a time on the clock of pb_now_ns(). */
uint64_t pb_deadline(int timeout_ms);

/* pb_cond_init() - Initialize a condition variable for pb_cond_wait(). */
void pb_cond_init(pthread_cond_t *cond);

/* pb_cond_wait() - pthread_cond_wait(), which returns false if @deadline passes. */
bool pb_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, uint64_t deadline);

/* pb_wait_prepare() - Announce a waiter, and return the value to pass to pb_wait(). */
uint32_t pb_wait_prepare(_Atomic uint32_t *word);

/*
 * pb_wait() - Sleep for up to @ns, unless pb_wake() ran since @prepared. It may return early.
 *
 * It is a cancellation point; see cancel.h.
 */
void pb_wait(_Atomic uint32_t *word, uint32_t prepared, uint64_t ns);

/* pb_wake() - Wake all waiters. If there is none, it makes no system call. */
void pb_wake(_Atomic uint32_t *word);

/* pb_has_waiter() - Whether pb_wake() would make a system call. */
static inline bool pb_has_waiter(const _Atomic uint32_t *word)
{
	return *word & 1;
}
