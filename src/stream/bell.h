/* SPDX-License-Identifier: MIT */
/*
 * A descriptor that polls readable while pb_ring_ready() holds for a position.
 *
 * A thread of the process that polls turns the ring's futex into an eventfd. So no descriptor has
 * to pass between processes, and a death wakes the poller as it does any other waiter.
 */
#pragma once

#include "stream/ring.h"

/* pb_bell_fd() - Make *@bell, aimed at @position, unless it exists. Give its descriptor. */
int pb_bell_fd(struct pb_bell **bell, int *fd, struct physbuf_ring *ring, enum pb_want want,
	       uint64_t position);

/* pb_bell_aim() - Stand for @position from now on. @bell may be NULL, here and in close. */
void pb_bell_aim(struct pb_bell *bell, uint64_t position);

void pb_bell_close(struct pb_bell *bell);
