/* SPDX-License-Identifier: MIT */
/*
 * Sleeping until something changes, on a futex that may be shared between processes.
 *
 * Bit 0 of the word says that someone may be asleep, and the rest counts wake-ups. Unlike a count
 * of sleepers, that cannot be left wrong by one who dies. A sleeper calls pb_wait_prepare(), tests
 * its condition, and only then sleeps. Whoever changes the condition calls pb_wake() afterwards.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define PB_MILLISECOND ((uint64_t)1000000)
#define PB_NEVER UINT64_MAX

/* pb_deadline() - When a timeout that starts now ends, on the clock of pb_now_ns(). */
uint64_t pb_deadline(int timeout_ms);

uint32_t pb_wait_prepare(_Atomic uint32_t *word);

/* pb_wait() - Sleep for at most @ns, unless there was a wake-up since @prepared. May end early. */
void pb_wait(_Atomic uint32_t *word, uint32_t prepared, uint64_t ns);

/* pb_wake() - Wake every sleeper. Without one, it makes no system call. */
void pb_wake(_Atomic uint32_t *word);
