/* SPDX-License-Identifier: MIT */
#include "thread/futex.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "base/util.h"

#define ASLEEP 1U
#define SECOND (1000 * PB_MILLISECOND)

uint64_t pb_deadline(int timeout_ms)
{
	if (timeout_ms <= 0)
		return timeout_ms ? PB_NEVER : 0;
	return pb_now_ns() + (uint64_t)timeout_ms * PB_MILLISECOND;
}

uint32_t pb_wait_prepare(_Atomic uint32_t *word)
{
	return atomic_fetch_or(word, ASLEEP) | ASLEEP;
}

void pb_wait(_Atomic uint32_t *word, uint32_t prepared, uint64_t ns)
{
	struct timespec span = { .tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND) };

	/* Whatever ends the sleep, the caller does the same: it looks again. */
	syscall(SYS_futex, word, FUTEX_WAIT, prepared, &span, NULL, 0);
}

void pb_wake(_Atomic uint32_t *word)
{
	uint32_t seen = *word;

	/* Adding 1 clears the bit and counts. If another got there first, it does the waking. */
	if (seen & ASLEEP && atomic_compare_exchange_strong(word, &seen, seen + 1))
		syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
