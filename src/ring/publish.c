/* SPDX-License-Identifier: MIT */
/* Publishing bytes, frames and gaps. */
#include "ring/ring.h"

void pb_writer_log_gap(struct physbuf_ring *ring, uint64_t start, uint64_t position,
		       uint64_t padding, uint64_t missing, bool is_estimate)
{
	struct pb_gap_record *gap = &ring->writer->gap;
	uint64_t index = ring->writer->gap_count;
	union pb_record record = { .words = { 0 } };

	gap->position = position;
	gap->missing = missing;
	gap->missing_total += missing;
	gap->padding_total += padding;
	if (position > start) {
		gap->holes++;
		gap->hole_start = start;
		gap->hole_end = position;
	}
	/* A reader that sees the gap can already tell that its size is uncertain. */
	if (is_estimate && missing) {
		ring->map.description->estimated_total += missing;
		gap->estimate_after = position + 1;
	}
	if (ring->writer->updater)
		pb_writer_shift_anchors(ring, start, padding);
	record.gap = *gap;
	pb_log_append(&ring->map.gaps, index, pb_log_slot(&ring->map.gaps, index), &record);
	ring->writer->gap_count = index + 1;
	ring->map.description->missing_total = gap->missing_total;
	ring->map.description->padding_total = gap->padding_total;
	if (missing)
		pb_writer_recall_holds(ring);
}

/* How far the writer has said that it would write. */
static inline uint64_t allowed(const struct physbuf_ring *ring)
{
	return MAX(ring->writer->claim_limit, ring->writer->published + ring->map.config.lead);
}

static inline bool overflows(const struct physbuf_ring *ring, uint64_t position)
{
	return unlikely(position > allowed(ring)) &&
	       ring->map.config.writer != PHYSBUF_WRITER_WATCHED_CARD;
}

/* Nothing bounds such a card but its claims, so what it wrote beyond them becomes a hole. */
static bool must_claim(const struct physbuf_ring *ring)
{
	return ring->map.config.writer == PHYSBUF_WRITER_CARD && !ring->map.config.lead;
}

/*
 * The last publish kept within the lead when its position was read, which was after the one before
 * it. So the excess began no earlier than that.
 */
void pb_writer_log_overflow(struct physbuf_ring *ring, uint64_t limit)
{
	struct pb_description *description = ring->map.description;
	struct pb_overflow *record = &description->overflow[description->overflows % PB_OVERFLOWS];

	limit = MIN(limit, PB_POSITION_MAX);
	pb_writer_raise_limit(ring, limit);
	record->from = ring->writer->previous;
	record->limit = limit;
	description->overflows++;
}

/* Call this before @position is published. */
__attribute__((cold)) static int report_overflow(struct physbuf_ring *ring, uint64_t position)
{
	uint64_t limit = position + ring->map.config.lead;

	if (must_claim(ring) && ring->map.control->has_kernel)
		limit += ring->map.config.size;
	pb_writer_log_overflow(ring, limit);
	return pb_fail(-EOVERFLOW,
		       "the writer reached %" PRIu64 ", but its claims and its lead of %" PRIu64
		       " bytes allowed only %" PRIu64
		       ", so readers lose %s; claim first, declare a "
		       "longer lead, or watch the card",
		       position, ring->map.config.lead, allowed(ring),
		       must_claim(ring) ? "the rest" : "what it may have overwritten");
}

static inline void set_published(struct physbuf_ring *ring, uint64_t position)
{
	struct pb_control *control = ring->map.control;
	struct pb_writer *writer = ring->writer;

	if (position != writer->published)
		writer->previous = writer->published;
	writer->claimed = MAX(writer->claimed, position);

	/* Non-temporal stores are weakly ordered, and must be visible before the position is. */
	pb_write_barrier();
	atomic_store_explicit(&writer->published, position, memory_order_release);
	control->published = position;
	if (unlikely(position >= control->wake_at || pb_has_waiter(&control->space_futex)))
		pb_ring_wake_readers(control, position);
}

void pb_writer_set_published(struct physbuf_ring *ring, uint64_t position)
{
	set_published(ring, position);
}

static inline int publish(struct physbuf_ring *ring, uint64_t position)
{
	int ret = pb_writer_check_untracked(ring);

	if (ret)
		return ret;
	if (ring->map.config.frames)
		return pb_fail(-EINVAL, "this ring has frames; use physbuf_ring_publish_frame()");
	if (position < ring->writer->published || position > PB_POSITION_MAX)
		return pb_fail(-EINVAL,
			       "position %" PRIu64 " cannot follow %" PRIu64 "; count every byte "
			       "since the start, in 64 bits, and never wrap",
			       position, (uint64_t)ring->writer->published);
	if (overflows(ring, position)) {
		if (must_claim(ring))
			pb_writer_log_gap(ring, allowed(ring), position, 0, 0, false);
		ret = report_overflow(ring, position);
	}
	set_published(ring, position);
	return ret;
}

/* Whatever marks the published position would come before the pending writes. */
static inline int lock_idle(struct physbuf_ring *ring)
{
	int ret = pb_writer_lock_running(ring);

	if (ret)
		return ret;
	ret = pb_writer_check_idle(ring);
	return ret ? pb_writer_unlock(ring, ret) : 0;
}

int physbuf_ring_publish(struct physbuf_ring *ring, uint64_t position)
{
	return lock_idle(ring) ?: pb_writer_unlock(ring, publish(ring, position));
}

static bool is_whole_samples(const struct physbuf_frame *frame, uint64_t sample)
{
	if (likely(pb_is_power_of_two(sample)))
		return !((frame->position | frame->size | frame->missing) & (sample - 1));
	return !(frame->position % sample || frame->size % sample || frame->missing % sample);
}

static int check_has_frames(const struct physbuf_ring *ring)
{
	if (likely(ring->map.config.frames))
		return 0;
	return pb_fail(-EINVAL, "this ring has no frames; create it with the option frames=");
}

int pb_writer_check_frame(const struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	uint64_t max_size = ring->map.config.max_frame ?: ring->map.config.size;
	uint64_t sample = ring->header->sample_size, published = ring->writer->published;

	if (!frame)
		return pb_fail(-EINVAL, "the frame is NULL; pass its address");
	if (frame->size > max_size)
		return pb_fail(-EMSGSIZE,
			       "a frame of %" PRIu64 " bytes exceeds the ring's limit of %" PRIu64
			       "; split it, or use a larger %s",
			       frame->size, max_size,
			       ring->map.config.max_frame ? "max_frame=" : "buffer");
	if (frame->position < published)
		return pb_fail(-EINVAL,
			       "a frame at position %" PRIu64 " goes backwards, as the last one "
			       "ended at %" PRIu64 "; start it there or later",
			       frame->position, published);
	if (frame->position > PB_POSITION_MAX - frame->size ||
	    frame->missing > PB_POSITION_MAX - ring->writer->gap.missing_total)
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

/* How much of the hole before @position was announced, or is the rest of the last frame's claim. */
static uint64_t take_padding(struct pb_writer *writer, uint64_t position)
{
	uint64_t published = writer->published, padding = writer->padding;
	uint64_t next_claim = writer->claim_starts[writer->first_claim];

	if (writer->claims && writer->frame_end == published && next_claim <= position)
		padding = MAX(padding, next_claim - MIN(next_claim, published));
	padding = MIN(padding, position - published);
	writer->padding -= MIN(writer->padding, padding);
	return padding;
}

static void log_frame(struct physbuf_ring *ring, const struct physbuf_frame *frame,
		      uint64_t padding)
{
	const struct pb_log *log = &ring->map.frames;
	struct pb_writer *writer = ring->writer;
	uint64_t count = writer->frame_count, slot = writer->frame_slot;
	/* A copy of the whole struct would stall on the caller's recent stores to its members. */
	const union pb_record record = {
		.words = { frame->position, frame->size, (uint64_t)frame->time_ns, frame->missing,
			   frame->tag, writer->gap.missing_total + frame->missing,
			   writer->frame_end, writer->gap.padding_total + padding },
	};

	writer->frame_end = frame->position + frame->size;
	writer->padding = 0;
	pb_log_append(log, count, slot, &record);
	atomic_store_explicit(&writer->frame_count, count + 1, memory_order_release);
	atomic_store_explicit(&writer->frame_slot, pb_log_slot_after(log, slot, 1),
			      memory_order_release);
}

/*
 * A frame uses up every claim that it has reached. An empty frame at the start of a claim does so
 * only if it directly follows the only claim: otherwise a transfer is probably queued in there.
 */
static void settle_claims(struct physbuf_ring *ring, uint64_t end)
{
	struct pb_writer *writer = ring->writer;
	uint64_t reached = end + (writer->claims == 1 && writer->just_claimed);

	while (writer->claims && writer->claim_starts[writer->first_claim] < reached) {
		if (++writer->first_claim == ring->map.config.frames)
			writer->first_claim = 0;
		if (!--writer->claims)
			writer->claimed = end;
	}
	writer->just_claimed = false;
	atomic_store_explicit(&writer->records_needed, writer->frame_count + writer->claims,
			      memory_order_release);
}

static int publish_frame(struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	uint64_t published = ring->writer->published, padding = 0, end, start;
	bool overflow;
	int ret = check_has_frames(ring) ?: pb_writer_check_frame(ring, frame);

	if (ret)
		return ret;
	start = frame->position;
	end = start + frame->size;
	if (unlikely(start > published))
		padding = take_padding(ring->writer, start);

	/* An empty frame takes no record, and the CPU writes nothing for it: it needs no claim. */
	overflow = overflows(ring, end) &&
		   (frame->size || ring->map.config.writer != PHYSBUF_WRITER_CPU);
	if (overflow && must_claim(ring))
		start = end;
	if (end > start)
		log_frame(ring, frame, padding);
	if (unlikely(frame->missing || start > published))
		pb_writer_log_gap(ring, published, start, padding, frame->missing, false);
	ret = overflow ? report_overflow(ring, end) : 0;
	settle_claims(ring, end);
	set_published(ring, end);
	return ret;
}

int physbuf_ring_publish_frame(struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	return lock_idle(ring) ?: pb_writer_unlock(ring, publish_frame(ring, frame));
}

int pb_writer_publish_write(struct physbuf_ring *ring, const struct physbuf_frame *frame)
{
	return ring->map.config.frames ? publish_frame(ring, frame) :
					 publish(ring, frame->position + frame->size);
}

int physbuf_ring_pad(struct physbuf_ring *ring, uint64_t size)
{
	int ret = lock_idle(ring);

	if (ret)
		return ret;
	ring->writer->padding = size;
	return pb_writer_unlock(ring, check_has_frames(ring));
}

static int drop(struct physbuf_ring *ring, uint64_t size, bool is_estimate)
{
	uint64_t published = ring->writer->published;

	if (size % ring->header->sample_size ||
	    size > PB_POSITION_MAX - ring->writer->gap.missing_total)
		return pb_fail(-EINVAL,
			       "a drop of %" PRIu64
			       " bytes must be whole samples of %zu bytes, and "
			       "keep the total below 2^63; check it, and the header's datatype and "
			       "channels",
			       size, ring->header->sample_size);
	if (size)
		pb_writer_log_gap(ring, published, published, 0, size, is_estimate);
	return 0;
}

int physbuf_ring_drop(struct physbuf_ring *ring, uint64_t size, bool is_estimate)
{
	return lock_idle(ring) ?: pb_writer_unlock(ring, drop(ring, size, is_estimate));
}
