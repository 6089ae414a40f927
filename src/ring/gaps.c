/* SPDX-License-Identifier: MIT */
/* A reader's account of what it does not get: skipped bytes, holes, padding and missing bytes. */
#include "ring/ring.h"

/* The copy lets a reader that lags by more than the whole log still make progress. */
static bool load(struct pb_gap_cursor *cursor)
{
	struct pb_gap_record *gap = &cursor->gap;
	union pb_record record;

	if (cursor->loaded || !pb_log_next(cursor->log, &cursor->index, &record))
		return cursor->loaded;
	cursor->index++;
	cursor->loaded = true;

	/* Whatever a damaged record holds, no sum of positions may overflow. */
	*gap = record.gap;
	gap->position = MIN(gap->position, PB_POSITION_MAX);
	gap->hole_end = MIN(gap->hole_end, gap->position);
	return true;
}

static void pass(struct pb_gap_cursor *cursor)
{
	cursor->holes = cursor->gap.holes;
	cursor->missing_total = MAX(cursor->missing_total, cursor->gap.missing_total);
	cursor->padding_total = MAX(cursor->padding_total, cursor->gap.padding_total);
	cursor->loaded = false;
}

static void pass_before(struct pb_gap_cursor *cursor, uint64_t position)
{
	while (load(cursor) && cursor->gap.position < position)
		pass(cursor);
}

/* Start at the oldest record of @log, and pass those before @position. */
static void rewind_to(struct pb_gap_cursor *cursor, const struct pb_log *log, uint64_t position)
{
	*cursor = (struct pb_gap_cursor){ .log = log };
	if (load(cursor) && cursor->index > 1) {
		cursor->missing_total = cursor->gap.missing_total - cursor->gap.missing;
		cursor->padding_total = cursor->gap.padding_total;
	}
	pass_before(cursor, position);
}

/* Where the next known gap begins. If the records of several holes are gone, that is unknown. */
static uint64_t next_gap(const struct pb_gap_cursor *cursor)
{
	uint64_t new_holes = cursor->gap.holes - cursor->holes;

	if (!cursor->loaded)
		return UINT64_MAX;
	if (!new_holes)
		return cursor->gap.position;
	return new_holes == 1 ? cursor->gap.hole_start : 0;
}

/*
 * Return the first block from @start on that overlaps no hole. Pass the gaps before that block's
 * end, or before @stream_end if that cuts the block short.
 */
static uint64_t find_block(const struct physbuf_reader *reader, struct pb_gap_cursor *cursor,
			   uint64_t start, uint64_t stream_end)
{
	const struct pb_gap_record *gap = &cursor->gap;

	while (load(cursor) && next_gap(cursor) < start + reader->block_size) {
		if (gap->holes != cursor->holes) {
			start = MAX(start, pb_block_at_or_after(reader, gap->hole_end));
			cursor->holes = gap->holes;
		} else if (start < stream_end && gap->position >= stream_end) {
			break;
		} else {
			pass(cursor);
		}
	}
	return start;
}

uint64_t pb_gaps_first_block(const struct physbuf_reader *reader, uint64_t position)
{
	struct pb_gap_cursor cursor;

	/* Before the oldest record of a log that has wrapped, the drops are unknown. */
	rewind_to(&cursor, &reader->ring->map.gaps, 0);
	if (cursor.index > 1)
		position = MAX(position, cursor.gap.position);
	position = pb_block_at_or_after(reader, position);
	pass_before(&cursor, position);
	return find_block(reader, &cursor, position, UINT64_MAX);
}

bool pb_gaps_settle(struct physbuf_reader *reader)
{
	struct pb_gap_cursor *cursor = &reader->gaps;

	pass_before(cursor, reader->origin);
	reader->missing_total = reader->missing_reported = cursor->missing_total;
	reader->padding_total = cursor->padding_total;
	/* The origin may be inside padding. */
	if (next_gap(cursor) < reader->origin)
		reader->padding_total += MIN(cursor->gap.padding_total - cursor->padding_total,
					     reader->origin - next_gap(cursor));
	reader->settled = reader->progress.published >= reader->origin;
	return reader->settled;
}

void pb_gaps_restart(struct physbuf_reader *reader)
{
	reader->origin = reader->next_block = reader->acquired;
	reader->skipped = reader->padding_ahead = 0;
	rewind_to(&reader->gaps, &reader->ring->map.gaps, reader->origin + 1);
	pb_gaps_settle(reader);
}

static void count_lost(struct physbuf_reader *reader, uint64_t size)
{
	reader->skipped += size;
	pb_reader_add_lost(reader, size);
}

void pb_gaps_count(struct physbuf_reader *reader, uint64_t missing_total, uint64_t padding_total)
{
	if (missing_total > reader->missing_total) {
		count_lost(reader, missing_total - reader->missing_total);
		reader->missing_total = missing_total;
	}
	if (padding_total > reader->padding_total) {
		reader->padding_ahead += padding_total - reader->padding_total;
		reader->padding_total = padding_total;
	}
}

void pb_reader_skip_to(struct physbuf_reader *reader, uint64_t position)
{
	position = MIN(position, reader->progress.published);
	if (position > reader->counted) {
		uint64_t padding = MIN(position - reader->counted, reader->padding_ahead);

		count_lost(reader, position - reader->counted - padding);
		reader->padding_ahead -= padding;
		reader->counted = position;
	}
	/* Otherwise the writer could wait for ever for a hole that no release will cover. */
	if (!reader->held_count)
		pb_reader_hold_next(reader);
}

uint64_t pb_gaps_next_block(struct physbuf_reader *reader, uint64_t start, size_t *max_blocks)
{
	struct pb_gap_cursor *cursor = &reader->gaps;
	bool running = reader->progress.state == PHYSBUF_RING_RUNNING;

	if (!reader->settled && !pb_gaps_settle(reader))
		return start;
	start = find_block(reader, cursor, MAX(start, reader->next_block),
			   running ? UINT64_MAX : reader->progress.published);
	reader->next_block = start;
	pb_gaps_count(reader, cursor->missing_total, cursor->padding_total);
	if (*max_blocks > 1)
		*max_blocks = (size_t)MIN(*max_blocks,
					  MAX((next_gap(cursor) - start) / reader->block_size, 1));
	return start;
}

/* The kernel takes blocks itself, and the host counts what it cannot know of. */
void pb_reader_follow(struct physbuf_reader *reader, uint64_t overflows, uint64_t position,
		      uint64_t lost)
{
	uint64_t passed = position - MIN(position, reader->acquired), end;
	struct physbuf_span unused;

	pb_reader_add_lost(reader, lost);
	if (pb_control_read(&reader->progress, reader->ring->map.control))
		return;
	if (passed > lost)
		pb_mark_release(reader, reader->acquired, position, passed - lost);
	reader->acquired += passed;
	if (!reader->holds)
		pb_reader_hold_from(reader, reader->acquired);

	end = reader->acquired + reader->block_size;
	if (reader->settled || pb_gaps_settle(reader)) {
		pass_before(&reader->gaps, end);
		pb_gaps_count(reader, reader->gaps.missing_total, 0);
	}
	if (overflows != reader->overflows)
		pb_read_overflow(reader, overflows);
	if (reader->has_suspect)
		pb_report_suspect(reader, &unused);
}
