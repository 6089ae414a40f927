/* SPDX-License-Identifier: MIT */
/* The writer's claims, and its waits for the readers. */
#include "ring/ring.h"

/*
 * Announce a claim, and only then look at the slots. A reader that moves back does the opposite, so
 * either the claim sees the reader's hold, or the reader sees the claim. A claim that a known hold
 * will stop is not announced, or its reader would move out of the way for nothing.
 */
static inline bool reserve(struct physbuf_ring *ring, uint64_t end)
{
	struct pb_control *control = ring->map.control;

	if (unlikely(!pb_writer_has_space(ring, end)))
		return false;
	if (ring->map.config.frames)
		atomic_store_explicit(&control->records_claimed, ring->writer->records_needed + 1,
				      memory_order_relaxed);
	control->claiming = end;
	if (likely(pb_writer_has_space(ring, end)))
		return true;
	control->records_claimed = ring->writer->records_needed;
	control->claiming = 0;
	return false;
}

static inline uint64_t *claim_start(const struct physbuf_ring *ring, size_t nth)
{
	size_t index = ring->writer->first_claim + nth, kept = ring->map.config.frames;

	return &ring->writer->claim_starts[index < kept ? index : index - kept];
}

/* Returns -EAGAIN, with no message, if there is not enough free space yet. */
static inline int try_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size)
{
	struct pb_writer *writer = ring->writer;
	struct physbuf *mirror = writer->claim_mirror;
	int ret = pb_writer_check_running(ring) ?: pb_writer_check_untracked(ring);

	if (!ret && !mirror && writer->claimed % pb_ring_size(ring) + size > pb_ring_size(ring))
		ret = pb_mirror_get(&mirror, ring, size);
	if (ret)
		return ret;

	writer->last_claim_size = size;
	if (!reserve(ring, writer->claimed + size))
		return -EAGAIN;

	*span = pb_ring_span(ring, mirror, writer->claimed, size);
	if (ring->map.config.frames) {
		*claim_start(ring, writer->claims++) = writer->claimed;
		writer->just_claimed = true;
		atomic_store_explicit(&writer->records_needed, writer->records_needed + 1,
				      memory_order_release);
	}
	writer->claimed += size;
	writer->claim_limit = MAX(writer->claim_limit, writer->claimed);
	pb_writer_raise_limit(ring, writer->claimed);
	/* A lossy reader that sees any of the new bytes must also see the claim. */
	pb_write_barrier();
	return 0;
}

/* A reader releases only whole blocks, so it may be waiting for the very bytes of this claim. */
static int check_deadlock(struct physbuf_ring *ring, size_t size)
{
	const struct pb_writer *writer = ring->writer;
	uint64_t published = writer->published;

	if (writer->claimed != published)
		return 0;
	for (uint64_t left = ring->map.control->holders; left; left &= left - 1) {
		const struct pb_reader_slot *slot =
			&ring->map.control->slots[__builtin_ctzll(left)];
		uint64_t block = slot->block_size ?: 1, phase = slot->phase;
		uint64_t start = published - (published - MIN(published, phase)) % block;

		if (published - start + size > ring->map.config.size && slot->position <= start &&
		    pb_ring_slot_in_use(&ring->map, __builtin_ctzll(left)))
			return pb_fail(-EDEADLK,
				       "a claim of %zu bytes would wait for ever for process %d, "
				       "which holds %" PRIu64 " bytes until its block of %" PRIu64
				       " is complete; claim at most %" PRIu64 " bytes, or use a "
				       "larger ring or smaller blocks",
				       size, (int)slot->pid, published - start, block,
				       ring->map.config.size - (published - start));
	}
	return 0;
}

/* Sets *@end to the position that the claim needs. */
static inline int lock_and_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
				 int timeout_ms, uint64_t *end, struct pb_pending_write *write)
{
	int ret = pb_writer_lock(ring);

	if (ret)
		return ret;
	if (unlikely(!span || !size || size > pb_ring_size(ring)))
		ret = pb_fail(
			-EINVAL,
			"cannot claim %zu bytes of a ring of %zu; pass a span to fill in, and "
			"a size from 1 to the ring's",
			size, pb_ring_size(ring));
	else
		ret = (write ? pb_writer_admit_write(ring, write) : pb_writer_check_idle(ring)) ?:
			      try_claim(ring, span, size);
	if (write && !ret) {
		write->number = ring->writer->writes_begun++;
		ring->writer->writes_block = true;
	}
	if (unlikely(ret == -EAGAIN) && timeout_ms)
		ret = check_deadlock(ring, size) ?: -EAGAIN;
	*end = ring->writer->claimed + size;
	return pb_writer_unlock(ring, ret);
}

static void format_no_space(uint64_t size, uint64_t held)
{
	pb_set_message(
		"no free space for %" PRIu64 " bytes within the timeout, as the ring is held "
		"from position %" PRIu64 "; publish earlier claims, and wait for the slowest "
		"reader",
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

static int wait_and_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
			  uint64_t end, int timeout_ms, struct pb_pending_write *write)
{
	uint64_t deadline = pb_deadline(timeout_ms), held;

	for (;;) {
		bool ready = (timeout_ms &&
			      pb_ring_spin(ring, PB_RING_SPACE, end, &ring->writer->spin)) ||
			     pb_ring_wait(ring, PB_RING_SPACE, end, pb_ring_slice(deadline), NULL);
		int ret;

		if (!ready && (!timeout_ms || pb_now_ns() >= deadline))
			break;
		/* Even with no space, it looks for a deadlock that another thread has completed. */
		ret = lock_and_claim(ring, span, size, timeout_ms, &end, write);
		if (ret != -EAGAIN)
			return ret;
	}
	held = pb_control_oldest_held(ring->map.control, ring->writer->published);
	if (ring->map.config.frames && end <= held + ring->map.config.size)
		return pb_fail_deferred(-ETIMEDOUT, format_no_record, ring->map.frames.kept, held);
	return pb_fail_deferred(-ETIMEDOUT, format_no_space, size, held);
}

static inline int claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
			int timeout_ms, struct pb_pending_write *write)
{
	uint64_t end = 0;
	int ret = lock_and_claim(ring, span, size, timeout_ms, &end, write);

	return ret == -EAGAIN ? wait_and_claim(ring, span, size, end, timeout_ms, write) : ret;
}

int physbuf_ring_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
		       int timeout_ms)
{
	return claim(ring, span, size, timeout_ms, NULL);
}

int pb_writer_claim_pending(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
			    int timeout_ms, struct pb_pending_write *write)
{
	return claim(ring, span, size, timeout_ms, write);
}

void pb_writer_cancel_from(struct physbuf_ring *ring, uint64_t position)
{
	struct pb_writer *writer = ring->writer;

	writer->claimed = MAX(position, writer->published);
	while (writer->claims && *claim_start(ring, writer->claims - 1) >= writer->claimed)
		writer->claims--;
	writer->records_needed = writer->frame_count + writer->claims;
	writer->just_claimed = false;
	pb_ring_wake(ring, PB_RING_SPACE);
}

static int cancel(struct physbuf_ring *ring, const struct physbuf_span *span)
{
	const struct pb_writer *writer = ring->writer;
	int ret = pb_writer_check_idle(ring);

	if (ret)
		return ret;
	if (span && writer->claimed == writer->published && span->position <= writer->published)
		return 0;
	if (!span || span->position > writer->claimed ||
	    span->position + span->size != writer->claimed)
		return pb_fail(-EINVAL,
			       "this is not the newest claim, which ends at position %" PRIu64
			       "; cancel claims unchanged, from the last to the first",
			       writer->claimed);
	pb_writer_cancel_from(ring, span->position);
	return 0;
}

int physbuf_ring_cancel(struct physbuf_ring *ring, const struct physbuf_span *span)
{
	return pb_writer_lock(ring) ?: pb_writer_unlock(ring, cancel(ring, span));
}

int physbuf_ring_wait_readers(struct physbuf_ring *ring, unsigned int count, int timeout_ms)
{
	int ret = pb_writer_check(ring);

	if (ret)
		return ret;
	if (count > PB_HOLDERS_MAX)
		return pb_fail(-EINVAL,
			       "a ring cannot have %u holding readers; wait for at most %d", count,
			       PB_HOLDERS_MAX);

	pb_ring_reap_readers(&ring->map);
	if (pb_ring_wait(ring, PB_RING_READERS, count, pb_deadline(timeout_ms), NULL))
		return pb_writer_check_running(ring);
	return pb_fail(-ETIMEDOUT,
		       "the ring has %d of %u holding readers after %d ms; start the others, or "
		       "wait longer",
		       __builtin_popcountll(ring->map.control->holders), count, timeout_ms);
}

int physbuf_ring_drain(struct physbuf_ring *ring, int timeout_ms)
{
	uint64_t published, deadline = pb_deadline(timeout_ms);
	int ret = physbuf_ring_flush(ring, timeout_ms);

	if (ret)
		return ret;
	published = ring->writer->published;
	pb_ring_reap_readers(&ring->map);
	if (!pb_ring_wait(ring, PB_RING_DRAINED, published, deadline, NULL))
		return pb_fail(-ETIMEDOUT,
			       "a reader still holds the last %" PRIu64 " bytes after %d ms; wait "
			       "longer%s",
			       published - pb_control_oldest_held(ring->map.control, published),
			       timeout_ms,
			       ring->writer->finished ? "" : ", or finish the ring first");
	if (ring->map.control->state == PHYSBUF_RING_REPLACED)
		return pb_fail(-EPIPE,
			       "the ring was removed or replaced, and its readers have lost "
			       "what they had not read; create a new ring");
	return 0;
}

int physbuf_ring_fd(struct physbuf_ring *ring, int *fd)
{
	int ret = pb_writer_lock(ring);

	if (ret)
		return ret;
	ret = pb_notifier_fd(&ring->writer->notifier, fd, ring, PB_RING_SPACE,
			     ring->writer->claimed + ring->writer->last_claim_size, NULL);
	return pb_writer_unlock(ring, ret);
}
