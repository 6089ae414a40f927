/* SPDX-License-Identifier: MIT */
/* Whether a claim would overwrite records that a reader holds. */
#include "ring/ring.h"

/* The gap records that a writer can append after a claim, and push out none that is held. */
#define GAPS_PER_CLAIM 2048

/* Whether one more claim would overwrite no frame record that is held. */
static inline bool has_free_record(const struct physbuf_ring *ring)
{
	const struct pb_control *control = ring->map.control;
	const struct pb_log *log = &ring->map.frames;
	uint64_t needed = ring->writer->records_needed, slots, end;
	uint64_t claims = needed - ring->writer->frame_count;
	const struct pb_log_entry *oldest;

	if (needed < log->kept)
		return true;
	if (claims >= log->kept)
		return false;
	slots = control->holders & control->frame_holders;
	if (!slots)
		return true;

	/* Its position and size. A waiter may see them change, but a claim holds the lock. */
	oldest = &log->entries[pb_log_slot_after(log, ring->writer->frame_slot, claims + 1)];
	end = oldest->words[0] + oldest->words[1];
	__builtin_prefetch(oldest + 1);
	return pb_control_oldest_of(control, slots, end) == end;
}

/*
 * A block reader that misses the records of several holes loses the blocks between them. Without
 * frames, a record is also all that gives the place of a drop. So such records are held, but only
 * by a reader that can release them: one block may have more gaps than the log.
 */
static bool has_free_gaps(const struct physbuf_ring *ring, uint64_t count)
{
	const struct pb_control *control = ring->map.control;
	uint64_t needed_until, published = ring->writer->published;
	union pb_record record;

	if (!pb_log_read(&ring->map.gaps, count + GAPS_PER_CLAIM - ring->map.gaps.kept, &record))
		return false;
	needed_until = record.gap.holes > 1 ? record.gap.hole_end : 0;
	if (!ring->map.config.frames)
		needed_until = record.gap.position;
	for (uint64_t left = control->holders & ~control->frame_holders; left; left &= left - 1) {
		const struct pb_reader_slot *slot = &control->slots[__builtin_ctzll(left)];
		uint64_t position = slot->position;

		if (position < needed_until && position + slot->block_size <= published)
			return false;
	}
	return true;
}

bool pb_writer_has_records(const struct physbuf_ring *ring)
{
	uint64_t gaps = ring->writer->gap_count;

	return (!ring->map.config.frames || has_free_record(ring)) &&
	       (likely(gaps + GAPS_PER_CLAIM < ring->map.gaps.kept) || has_free_gaps(ring, gaps));
}
