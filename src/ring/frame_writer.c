/* SPDX-License-Identifier: MIT */
/* Publishing frames: their records, the log of gaps, and the claims that they use up. */
#include "ring/ring.h"

static bool is_whole_samples(const struct physbuf_frame *frame, uint64_t sample)
{
	if (likely(pb_is_power_of_two(sample)))
		return !((frame->position | frame->size | frame->missing) & (sample - 1));
	return !(frame->position % sample || frame->size % sample || frame->missing % sample);
}

static int check_frame(const struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	uint64_t max_size = ring->description.fixed.max_frame ?: ring->config.size;
	uint64_t sample = ring->description.header.sample_size, published = ring->published;

	if (frame->size > max_size)
		return pb_fail(-EMSGSIZE,
			       "a frame of %" PRIu64 " bytes exceeds the ring's limit of %" PRIu64
			       "; split it, or use a larger %s",
			       frame->size, max_size,
			       ring->description.fixed.max_frame ? "max_frame=" : "buffer");
	if (frame->position < published)
		return pb_fail(-EINVAL,
			       "a frame at position %" PRIu64 " goes backwards, as the last one "
			       "ended at %" PRIu64 "; start it there or later",
			       frame->position, published);
	if (frame->position > PB_POSITION_MAX - frame->size ||
	    frame->missing > PB_POSITION_MAX - ring->frames.gap.missing_total)
		return pb_fail(-EINVAL,
			       "a frame at position %" PRIu64 " with %" PRIu64
			       " bytes missing goes "
			       "past 2^63; check how both are computed",
			       frame->position, frame->missing);
	if (!is_whole_samples(frame, sample))
		return pb_fail(-EINVAL,
			       "a frame's position (%" PRIu64 "), size (%" PRIu64 ") and missing "
			       "bytes (%" PRIu64 ") must be whole samples of %" PRIu64 " bytes; "
			       "check them, and the header's datatype and channels",
			       frame->position, frame->size, frame->missing, sample);
	return 0;
}

static void log_gap(struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	const struct pb_log *log = &ring->description.gaps;
	struct pb_gap_record *gap = &ring->frames.gap;
	union pb_record record = { .words = { 0 } };

	gap->position = frame->position;
	gap->missing = frame->missing;
	gap->missing_total += frame->missing;
	if (frame->position > ring->published) {
		gap->holes++;
		gap->hole_start = ring->published;
		gap->hole_end = frame->position;
	}
	record.gap = *gap;
	pb_log_append(log, ring->frames.gap_count, pb_log_slot(log, ring->frames.gap_count),
		      &record);
	ring->frames.gap_count++;
	ring->description.map->missing_total = gap->missing_total;
}

static void log_frame(struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	const struct pb_log *log = &ring->description.frames;
	struct pb_frame_writer *frames = &ring->frames;
	uint64_t count = frames->count, slot = frames->slot;
	/* A copy of the whole struct would stall on the caller's recent stores to its members. */
	const union pb_record record = {
		.words = { frame->position, frame->size, (uint64_t)frame->time_ns, frame->missing,
			   frame->tag, frames->gap.missing_total + frame->missing,
			   frames->previous_end },
	};

	frames->previous_end = frame->position + frame->size;
	pb_log_append(log, count, slot, &record);
	atomic_store_explicit(&frames->count, count + 1, memory_order_release);
	atomic_store_explicit(&frames->slot, pb_log_slot_after(log, slot, 1), memory_order_release);
}

/*
 * A frame uses up every claim that it has reached. An empty frame at the start of a claim does so
 * only if it directly follows the only claim: otherwise a transfer is probably queued in there.
 */
static void settle_claims(struct physbuf_ring *ring, uint64_t end)
{
	struct pb_frame_writer *frames = &ring->frames;
	const struct pb_log *log = &ring->description.frames;
	uint64_t reached = end + (frames->claims == 1 && frames->just_claimed);

	while (frames->claims && frames->claim_starts[frames->first_claim] < reached) {
		if (++frames->first_claim == log->kept)
			frames->first_claim = 0;
		if (!--frames->claims)
			ring->claimed = end;
	}
	frames->just_claimed = false;
	atomic_store_explicit(&frames->needed, frames->count + frames->claims,
			      memory_order_release);
}

static int record_frame(struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	int ret = check_frame(ring, frame);

	if (ret)
		return ret;
	/* An empty frame takes no record, so it needs no claim. */
	if (frame->size)
		log_frame(ring, frame);
	if (unlikely(frame->missing || frame->position > ring->published))
		log_gap(ring, frame);
	settle_claims(ring, frame->position + frame->size);
	return 0;
}

int physbuf_ring_publish_frame(struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	int ret = pb_writer_lock(ring);

	if (ret)
		return ret;
	if (!frame)
		ret = pb_fail(-EINVAL, "the frame is NULL; pass its address");
	else if (!pb_ring_has_frames(ring))
		ret = pb_fail(-EINVAL,
			      "this ring has no frames; create it with the option frames=");
	else
		ret = pb_writer_check_running(ring) ?: record_frame(ring, frame);
	return pb_writer_unlock(ring,
				ret ?: pb_writer_publish(ring, frame->position + frame->size));
}
