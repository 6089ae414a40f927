/* SPDX-License-Identifier: MIT */
/* The writer of a ring buffer. It claims space before it writes, and then publishes the data. */
#include "ring/ring.h"

/*
 * Announce a claim, and only then look at the slots. A reader that moves back does the opposite, so
 * either the claim sees the reader's hold, or the reader sees the claim.
 */
static inline bool reserve(struct physbuf_ring *ring, uint64_t end)
{
	struct pb_control *control = ring->control;

	if (pb_ring_has_frames(ring))
		atomic_store_explicit(&control->records_claimed, ring->frames.needed + 1,
				      memory_order_relaxed);
	control->claiming = end;
	if (likely(pb_ring_has_space(ring, end)))
		return true;
	control->records_claimed = ring->frames.needed;
	control->claiming = 0;
	return false;
}

/* Reserve a frame record for the claim that starts at @position. */
static inline void add_record_claim(struct physbuf_ring *ring, uint64_t position)
{
	struct pb_frame_writer *frames = &ring->frames;
	size_t index = frames->first_claim + frames->claims++,
	       kept = (size_t)ring->description.frames.kept;

	frames->claim_starts[index < kept ? index : index - kept] = position;
	frames->just_claimed = true;
	atomic_store_explicit(&frames->needed, frames->needed + 1, memory_order_release);
}

static inline void raise_write_limit(struct physbuf_ring *ring, uint64_t position)
{
	ring->write_limit = MAX(ring->write_limit, position);
	atomic_store_explicit(&ring->control->claimed, ring->write_limit, memory_order_release);
}

/* Returns -EAGAIN, with no message, if there is not enough free space yet. */
static inline int try_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size)
{
	struct physbuf *mirror = ring->claim_mirror;
	int ret = pb_writer_check_running(ring);

	if (!ret && !mirror && ring->claimed % ring->config.size + size > ring->config.size)
		ret = pb_mirror_get(&mirror, ring, size);
	if (ret)
		return ret;

	ring->last_claim_size = size;
	if (!reserve(ring, ring->claimed + size))
		return -EAGAIN;

	*span = pb_ring_span(ring, mirror, ring->claimed, size);
	if (pb_ring_has_frames(ring))
		add_record_claim(ring, ring->claimed);
	ring->claimed += size;
	raise_write_limit(ring, ring->claimed);
	/* A lossy reader that sees any of the new bytes must also see the claim. */
	pb_write_barrier();
	return 0;
}

/* Sets *@end to the position that the claim needs. */
static inline int lock_and_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
				 uint64_t *end)
{
	int ret = pb_writer_lock(ring);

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
	return pb_writer_unlock(ring, ret);
}

static void format_no_space(uint64_t size, uint64_t held)
{
	pb_set_message("no free space for %" PRIu64
		       " bytes within the timeout, as the ring is held "
		       "from position %" PRIu64
		       "; publish earlier claims, and wait for the slowest reader",
		       size, held);
}

static void format_no_record(uint64_t records, uint64_t held)
{
	pb_set_message("no free frame record within the timeout, as claims and the readers from "
		       "position %" PRIu64 " hold all %" PRIu64
		       "; publish earlier claims, wait for "
		       "the slowest reader, or use a larger frames=",
		       held, records);
}

static int claim_timed_out(const struct physbuf_ring *ring, size_t size, uint64_t end)
{
	uint64_t held = pb_control_oldest_held(ring->control, ring->published);

	if (pb_ring_has_frames(ring) && end <= held + ring->config.size)
		return pb_fail_deferred(-ETIMEDOUT, format_no_record, ring->description.frames.kept,
					held);
	return pb_fail_deferred(-ETIMEDOUT, format_no_space, size, held);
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
	return claim_timed_out(ring, size, end);
}

int physbuf_ring_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
		       int timeout_ms)
{
	uint64_t end = 0;
	int ret = lock_and_claim(ring, span, size, &end);

	return ret == -EAGAIN ? wait_and_claim(ring, span, size, end, timeout_ms) : ret;
}

static inline int check_position(const struct physbuf_ring *ring, uint64_t position)
{
	if (pb_ring_has_frames(ring))
		return pb_fail(-EINVAL, "this ring has frames; use physbuf_ring_publish_frame()");
	if (position < ring->published || position > PB_POSITION_MAX)
		return pb_fail(-EINVAL,
			       "position %" PRIu64 " cannot follow %" PRIu64 "; count every byte "
			       "since the start, in 64 bits, and never wrap",
			       position, (uint64_t)ring->published);
	return 0;
}

int physbuf_ring_publish(struct physbuf_ring *ring, uint64_t position)
{
	int ret = pb_writer_lock(ring);

	if (ret)
		return ret;
	ret = pb_writer_check_running(ring) ?: check_position(ring, position);
	return pb_writer_unlock(ring, ret ?: pb_writer_publish(ring, position));
}

int physbuf_ring_wait_readers(struct physbuf_ring *ring, unsigned int count, int timeout_ms)
{
	int ret = pb_writer_lock(ring);

	if (ret)
		return ret;
	pb_mutex_unlock(&ring->lock);
	if (count > PB_HOLDERS_MAX)
		return pb_fail(-EINVAL,
			       "a ring cannot have %u holding readers; wait for at most %d", count,
			       PB_HOLDERS_MAX);

	pb_ring_reap_readers(ring);
	if (pb_ring_wait(ring, PB_RING_READERS, count, pb_deadline(timeout_ms), NULL))
		return pb_writer_check_running(ring);
	return pb_fail(-ETIMEDOUT,
		       "the ring has %d of %u holding readers after %d ms; start the others, or "
		       "wait longer",
		       __builtin_popcountll(ring->control->holders), count, timeout_ms);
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
	if (!ret)
		raise_write_limit(ring, live + ring->config.lead);
	return ret;
}

int physbuf_ring_finish(struct physbuf_ring *ring)
{
	int ret = pb_writer_lock(ring);

	if (ret)
		return ret;
	if (!ring->finished && ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD)
		ret = record_last_position(ring);
	if (!ret) {
		ring->finished = true;
		pb_control_end(ring->control, PB_RING_FINISHED);
		pb_sampler_stop(ring);
	}
	return pb_writer_unlock(ring, ret);
}

int physbuf_ring_fd(struct physbuf_ring *ring, int *fd)
{
	int ret = pb_writer_lock(ring);

	if (ret)
		return ret;
	return pb_writer_unlock(ring, pb_notifier_fd(&ring->notifier, fd, ring, PB_RING_SPACE,
						     ring->claimed + ring->last_claim_size, NULL));
}
