/* SPDX-License-Identifier: MIT */
#include "thread/thread.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#define ASLEEP 1U

/*
 * pthread_cancel() does not wake a thread from a futex, so a sleep lasts no longer than this.
 * Asynchronous cancellation around the sleep would be prompter, but its signal can arrive after the
 * sleep has ended, when the thread holds something.
 */
#define SLEEP_MAX_NS (50 * PB_MILLISECOND)

/* The timeout of SYS_futex. On a 32-bit CPU, struct timespec has a wider time_t. */
struct futex_timeout {
	long seconds, ns;
};

uint64_t pb_deadline(int timeout_ms)
{
	if (timeout_ms <= 0)
		return timeout_ms ? PB_NEVER : 0;
	return pb_now_ns() + (uint64_t)timeout_ms * PB_MILLISECOND;
}

int pb_ms_until(uint64_t deadline)
{
	uint64_t now;

	if (deadline == PB_NEVER || !deadline)
		return deadline ? -1 : 0;
	now = pb_now_ns();
	return (int)pb_div_up(deadline - MIN(deadline, now), PB_MILLISECOND);
}

void pb_cond_init(pthread_cond_t *cond)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &attributes);
	pthread_condattr_destroy(&attributes);
}

bool pb_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, uint64_t deadline)
{
	const struct timespec until = { (time_t)(deadline / PB_NS_PER_SECOND),
					(long)(deadline % PB_NS_PER_SECOND) };

	return !pthread_cond_timedwait(cond, mutex, &until);
}

bool pb_futex_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t ns)
{
	const struct futex_timeout timeout = { (long)(ns / PB_NS_PER_SECOND),
					       (long)(ns % PB_NS_PER_SECOND) };

	return !syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, &timeout, NULL, 0) ||
	       errno != ETIMEDOUT;
}

void pb_futex_wake(_Atomic uint32_t *word, unsigned int count)
{
	if (count)
		syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

uint32_t pb_wait_prepare(_Atomic uint32_t *word)
{
	return atomic_fetch_or(word, ASLEEP) | ASLEEP;
}

void pb_wait(_Atomic uint32_t *word, uint32_t prepared, uint64_t ns)
{
	struct futex_timeout timeout = { .ns = (long)MIN(ns, SLEEP_MAX_NS) };

	pthread_testcancel();
	/* The result is ignored, because the caller tests its condition again in every case. */
	syscall(SYS_futex, word, FUTEX_WAIT, prepared, &timeout, NULL, 0);
}

void pb_back_off(uint64_t since)
{
	uint64_t waited = pb_now_ns() - since;
	_Atomic uint32_t unused = 0;

	if (waited < PB_SPIN_NS)
		sched_yield();
	else
		pb_wait(&unused, 0, MIN(waited / 8, PB_MILLISECOND));
}

void pb_wake(_Atomic uint32_t *word)
{
	uint32_t seen = *word;

	/* Adding 1 clears ASLEEP and counts a wake-up. If the swap fails, another thread wakes. */
	if (seen & ASLEEP && atomic_compare_exchange_strong(word, &seen, seen + 1))
		syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
