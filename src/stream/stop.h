/* SPDX-License-Identifier: MIT */
/* Ending cleanly on SIGINT, SIGTERM or SIGHUP. A second signal, a second later, ends at once. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define PB_POLL_MS 50 /* the longest that a wait goes without a look at pb_stop */

struct pb_stop {
	volatile sig_atomic_t signal; /* the one that arrived, or 0 */
	int fd;			      /* readable from then on */
};

extern struct pb_stop pb_stop;

/*
 * pb_stop_catch() - Install the handlers, except for signals that are ignored.
 *
 * A shell starts its background jobs with SIGINT ignored. With @always_sigint, it is caught anyway.
 */
int pb_stop_catch(bool always_sigint);

/* pb_stop_interrupt_calls() - Make those signals end a system call that waits, with EINTR. */
void pb_stop_interrupt_calls(void);

/* pb_stop_sleep_until() - Sleep until a time of pb_now_ns(). Returns false if a signal arrived. */
bool pb_stop_sleep_until(uint64_t deadline_ns);

/* pb_end_by_signal() - End the process as signal @number does by default. */
void pb_end_by_signal(int number);
