/* SPDX-License-Identifier: MIT */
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
	cursor->loaded = false;
}

void pb_gaps_rewind(struct pb_gap_cursor *cursor, const struct pb_log *log)
{
	*cursor = (struct pb_gap_cursor){ .log = log };
	if (load(cursor))
		cursor->missing_total = cursor->gap.missing_total - cursor->gap.missing;
}

void pb_gaps_pass(struct pb_gap_cursor *cursor, uint64_t position)
{
	while (load(cursor) && cursor->gap.position < position)
		pass(cursor);
}

uint64_t pb_gaps_next(const struct pb_gap_cursor *cursor)
{
	uint64_t new_holes = cursor->gap.holes - cursor->holes;

	if (!cursor->loaded)
		return UINT64_MAX;
	if (!new_holes)
		return cursor->gap.position;
	return new_holes == 1 ? cursor->gap.hole_start : 0;
}

uint64_t pb_gaps_find_block(struct pb_gap_cursor *cursor, uint64_t start, uint64_t block_size,
			    uint64_t stream_end)
{
	const struct pb_gap_record *gap = &cursor->gap;

	while (load(cursor) && pb_gaps_next(cursor) < start + block_size) {
		if (gap->holes != cursor->holes) {
			start = MAX(start, pb_round_up(gap->hole_end, block_size));
			cursor->holes = gap->holes;
		} else if (start < stream_end && gap->position >= stream_end) {
			break;
		} else {
			pass(cursor);
		}
	}
	return start;
}
