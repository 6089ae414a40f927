/* SPDX-License-Identifier: MIT */
/* The steps that the writer's calls share, with or without frames. */
#pragma once

#include <inttypes.h>

#include "ring/notifier.h"

/* Check that @ring is the writer's handle, and lock it. After an error the lock is not held. */
static inline int pb_writer_lock(struct physbuf_ring *ring)
{
	int ret = pb_ring_check(ring);

	if (ret)
		return ret;
	if (!ring->is_writer)
		return pb_fail(-EBADF,
			       "this handle of ring \"%s\" only reads; write through the handle "
			       "from physbuf_ring_create()",
			       ring->name);
	pb_mutex_lock(&ring->lock);
	return 0;
}

static inline int pb_writer_unlock(struct physbuf_ring *ring, int ret)
{
	if (unlikely(ring->notifier))
		pb_notifier_set_position(ring->notifier, ring->claimed + ring->last_claim_size);
	pb_mutex_unlock(&ring->lock);
	return ret;
}

static inline int pb_writer_check_running(const struct physbuf_ring *ring)
{
	if (likely(!pb_ring_is_closed(ring)))
		return 0;
	return pb_fail(-EPIPE, "the stream was %s at position %" PRIu64 "; create a new ring",
		       ring->finished ? "finished" :
					"removed, or replaced by a new ring in the same memory,",
		       (uint64_t)ring->published);
}

/* Make the stream visible up to @position, which the caller has validated. */
static inline int pb_writer_publish(struct physbuf_ring *ring, uint64_t position)
{
	uint64_t allowed = MAX(ring->write_limit, ring->published + ring->config.lead);

	/* Non-temporal stores are weakly ordered, and must be visible before the position is. */
	pb_write_barrier();
	atomic_store_explicit(&ring->published, position, memory_order_release);
	ring->claimed = MAX(ring->claimed, position);
	pb_ring_set_published(ring->control, position);

	if (position > allowed && ring->config.writer != PHYSBUF_WRITER_WATCHED_CARD)
		return pb_fail(
			-EOVERFLOW,
			"the writer reached %" PRIu64 ", but its claims and its lead of "
			"%" PRIu64 " bytes allowed only %" PRIu64 ", so readers may have "
			"missed an overrun; claim first, declare a longer lead, or watch the card",
			position, ring->config.lead, allowed);
	return 0;
}
