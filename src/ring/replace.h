/* SPDX-License-Identifier: MIT */
/* A ring detects only its own writer's writes, so a new ring ends the older ones in its memory. */
#pragma once

#include "ring/ring.h"

/*
 * pb_ring_replace_older() - Mark the rings that overlap the new @ring as replaced.
 *
 * It finds this user's named rings, and the last ring that was created in the same buffer handle.
 */
int pb_ring_replace_older(struct physbuf_ring *ring);

/* pb_ring_leave_buffer() - Make the buffer forget @ring, whose control block is about to go. */
void pb_ring_leave_buffer(struct physbuf_ring *ring);
