/* SPDX-License-Identifier: MIT */
/* The writer of a ring buffer. It claims space before it writes, and then publishes the data. */
#include <inttypes.h>

#include "base/error.h"
#include "ring/mirror.h"
#include "ring/notifier.h"

/* Check that @ring is the writer's handle, and lock it. After an error the lock is not held. */
static inline int lock_writer(struct physbuf_ring *ring)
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

static inline int unlock_writer(struct physbuf_ring *ring, int ret)
{
	if (unlikely(ring->notifier))
		pb_notifier_set_position(ring->notifier, ring->claimed + ring->last_claim_size);
	pb_mutex_unlock(&ring->lock);
	return ret;
}

static int check_running(const struct physbuf_ring *ring)
{
	if (ring->finished)
		return pb_fail(-EPIPE,
			       "the stream was finished at position %" PRIu64 "; create a new ring",
			       (uint64_t)ring->published);
	return 0;
}

/* Returns -EAGAIN, with no message, if there is not enough free space yet. */
static inline int try_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size)
{
	struct physbuf *mirror = ring->claim_mirror;
	int ret = check_running(ring);

	if (!ret && !mirror && ring->claimed % ring->config.size + size > ring->config.size)
		ret = pb_mirror_get(&mirror, ring, size);
	if (ret)
		return ret;

	ring->last_claim_size = size;
	if (!pb_ring_ready(ring, PB_RING_SPACE, ring->claimed + size))
		return -EAGAIN;

	*span = pb_ring_span(ring, mirror, ring->claimed, size);
	ring->claimed += size;
	atomic_store_explicit(&ring->control->claimed, ring->claimed, memory_order_release);
	/* A lossy reader that sees any of the new bytes must also see the claim. */
	pb_write_barrier();
	return 0;
}

/* Sets *@end to the position that the claim needs. */
static inline int lock_and_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
				 uint64_t *end)
{
	int ret = lock_writer(ring);

	if (ret)
		return ret;
	if (unlikely(!span || !size || size > ring->config.size))
		ret = pb_fail(-EINVAL,
			      "cannot claim %zu bytes of a ring of %" PRIu64 "; pass a span to "
			      "fill in, and a size from 1 to the ring's",
			      size, ring->config.size);
	else
		ret = try_claim(ring, span, size);
	*end = ring->claimed + size;
	return unlock_writer(ring, ret);
}

static void format_no_space(uint64_t size, uint64_t held)
{
	pb_set_message("no free space for %" PRIu64
		       " bytes within the timeout, as the ring is held "
		       "from position %" PRIu64
		       "; publish earlier claims, and wait for the slowest reader",
		       size, held);
}

static int wait_and_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
			  uint64_t end, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms);

	while ((timeout_ms && pb_ring_spin(ring, PB_RING_SPACE, end, &ring->spin)) ||
	       pb_ring_wait(ring, PB_RING_SPACE, end, deadline, NULL)) {
		int ret = lock_and_claim(ring, span, size, &end);

		if (ret != -EAGAIN)
			return ret;
	}
	return pb_fail_deferred(-ETIMEDOUT, format_no_space, size,
				pb_control_oldest_held(ring->control, ring->published));
}

int physbuf_ring_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
		       int timeout_ms)
{
	uint64_t end = 0;
	int ret = lock_and_claim(ring, span, size, &end);

	return ret == -EAGAIN ? wait_and_claim(ring, span, size, end, timeout_ms) : ret;
}

static int publish(struct physbuf_ring *ring, uint64_t position)
{
	uint64_t allowed = MAX(ring->claimed, ring->published + ring->config.lead);
	int ret = check_running(ring);

	if (ret)
		return ret;
	if (position < ring->published || position > PB_POSITION_MAX)
		return pb_fail(-EINVAL,
			       "position %" PRIu64 " cannot follow %" PRIu64 "; count every byte "
			       "since the start, in 64 bits, and never wrap",
			       position, (uint64_t)ring->published);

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

int physbuf_ring_publish(struct physbuf_ring *ring, uint64_t position)
{
	int ret = lock_writer(ring);

	return ret ? ret : unlock_writer(ring, publish(ring, position));
}

/* The card may be reset after the finish, so store its last position in the control block. */
static int record_last_position(struct physbuf_ring *ring)
{
	uint64_t live;
	int ret;

	if (!ring->live_position)
		return pb_fail(-EINVAL, "the card's last position is unknown; call "
					"physbuf_ring_watch() on the writer's handle too");
	ret = pb_ring_card_position(ring, ring->published, &live);
	if (!ret) {
		ring->claimed = MAX(ring->claimed, live + ring->config.lead);
		ring->control->claimed = ring->claimed;
	}
	return ret;
}

int physbuf_ring_finish(struct physbuf_ring *ring)
{
	int ret = lock_writer(ring);

	if (ret)
		return ret;
	if (!ring->finished && ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD)
		ret = record_last_position(ring);
	if (!ret) {
		ring->finished = true;
		pb_control_end(ring->control, PB_RING_FINISHED);
	}
	return unlock_writer(ring, ret);
}

int physbuf_ring_fd(struct physbuf_ring *ring, int *fd)
{
	int ret = lock_writer(ring);

	if (ret)
		return ret;
	return unlock_writer(ring, pb_notifier_fd(&ring->notifier, fd, ring, PB_RING_SPACE,
						  ring->claimed + ring->last_claim_size));
}
