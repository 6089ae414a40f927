/* SPDX-License-Identifier: MIT */
/* Waiting for data or for free space in a ring buffer. */
#pragma once

#include "ring/ring.h"

enum pb_ring_event {
	PB_RING_DATA,  /* the stream is published up to a position */
	PB_RING_SPACE, /* the writer may write up to a position */
};

/* pb_ring_ready() - Whether @event has happened for @position, or the stream has ended. */
bool pb_ring_ready(const struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position);

/*
 * pb_ring_wait() - Wait until pb_ring_ready() is true, and run liveness checks meanwhile.
 *
 * Returns false if @deadline passes first, or if another thread sets *@cancel and then calls
 * pb_ring_wake(). @cancel may be NULL.
 */
bool pb_ring_wait(struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position,
		  uint64_t deadline, const _Atomic bool *cancel);

/* pb_ring_wake() - Make every waiter for @event test its condition again. */
void pb_ring_wake(const struct physbuf_ring *ring, enum pb_ring_event event);
