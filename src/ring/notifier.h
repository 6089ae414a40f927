/* SPDX-License-Identifier: MIT */
/*
 * A descriptor that polls readable while pb_ring_ready() holds for a position.
 *
 * A thread of the process that polls turns the ring's futex into an eventfd. So no descriptor has
 * to pass between processes, and a death wakes the poller as it does any other waiter.
 */
#pragma once

#include "ring/ring.h"

/* pb_notifier_fd() - Make *@notifier, aimed at @position, unless it exists. Give its descriptor. */
int pb_notifier_fd(struct pb_notifier **notifier, int *fd, struct physbuf_ring *ring,
		   enum pb_want want, uint64_t position);

/* pb_notifier_set_position() - Stand for @position from now on. @notifier may be NULL, here and in
 * close. */
void pb_notifier_set_position(struct pb_notifier *notifier, uint64_t position);

void pb_notifier_close(struct pb_notifier *notifier);
