/* SPDX-License-Identifier: MIT */
/* A reader's place in the log of gaps, which tells it about holes and missing bytes. */
#pragma once

#include "ring/log.h"

struct pb_gap_cursor {
	const struct pb_log *log;
	uint64_t index; /* of the next record to load */
	bool loaded;	/* @gap is a copy of the first record that has not been passed */
	struct pb_gap_record gap;
	uint64_t holes;		/* the number that were passed */
	uint64_t missing_total; /* of the records that were passed */
};

/* pb_gaps_rewind() - Go to the oldest record of @log. */
void pb_gaps_rewind(struct pb_gap_cursor *cursor, const struct pb_log *log);

/* pb_gaps_pass() - Pass the gaps of all frames that start before @position. */
void pb_gaps_pass(struct pb_gap_cursor *cursor, uint64_t position);

/*
 * pb_gaps_find_block() - Return the first block from @start on that overlaps no hole.
 *
 * It passes the gaps of the frames that start before that block's end, or before @stream_end if
 * that cuts the block short. Where the records of several holes were overwritten, everything up to
 * the last of them counts as a hole.
 */
uint64_t pb_gaps_find_block(struct pb_gap_cursor *cursor, uint64_t start, uint64_t block_size,
			    uint64_t stream_end);

/* pb_gaps_next() - After that, return where the next known gap begins, or UINT64_MAX. */
uint64_t pb_gaps_next(const struct pb_gap_cursor *cursor);
