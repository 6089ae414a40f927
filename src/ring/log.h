/* SPDX-License-Identifier: MIT */
/*
 * A log is a circular array of records that one thread appends to and any process reads, with no
 * lock. It has one entry more than the records that it keeps. The writer is only ever changing that
 * spare entry, so a copy is consistent if its record is still kept after the copy was made.
 *
 * A ring with frames has two logs. Block readers consult only the log of gaps, so they cost nothing
 * for each frame, and do not depend on frame records that many small frames have overwritten.
 */
#pragma once

#include <physbuf.h>
#include <stdatomic.h>

#include "base/util.h"

#define PB_RECORD_WORDS 7

/* A frame that is not empty. */
struct pb_frame_record {
	struct physbuf_frame frame;
	uint64_t previous_end; /* of the frame in the record before it */
};

/* A frame, possibly empty, that follows a hole or missing bytes. */
struct pb_gap_record {
	uint64_t position;
	uint64_t missing, missing_total;
	uint64_t holes;		       /* how many there are, up to @position */
	uint64_t hole_start, hole_end; /* of the last of them */
};

union pb_record {
	struct pb_frame_record frame;
	struct pb_gap_record gap;
	uint64_t words[PB_RECORD_WORDS];
};

struct pb_log_entry {
	_Alignas(64) _Atomic uint64_t words[PB_RECORD_WORDS];
};

struct pb_log {
	_Atomic uint64_t *count; /* of the records that were ever appended */
	struct pb_log_entry *entries;
	uint64_t kept;
};

/* pb_log_oldest() - The index of the oldest record that is kept, once @count were appended. */
static inline uint64_t pb_log_oldest(const struct pb_log *log, uint64_t count)
{
	return count - MIN(count, log->kept);
}

static inline uint64_t pb_log_slot(const struct pb_log *log, uint64_t index)
{
	return index % (log->kept + 1);
}

/* pb_log_slot_after() - Go @steps on from @slot, at most one lap, without a division. */
static inline uint64_t pb_log_slot_after(const struct pb_log *log, uint64_t slot, uint64_t steps)
{
	return slot + steps > log->kept ? slot + steps - (log->kept + 1) : slot + steps;
}

/* pb_log_append() - Store the record @index, which is the next one, in its @slot. */
static inline void pb_log_append(const struct pb_log *log, uint64_t index, uint64_t slot,
				 const union pb_record *record)
{
	struct pb_log_entry *entry = &log->entries[slot];

#pragma GCC unroll 8
	for (size_t i = 0; i < PB_RECORD_WORDS; i++)
		atomic_store_explicit(&entry->words[i], record->words[i], memory_order_release);
	atomic_store_explicit(log->count, index + 1, memory_order_release);
}

static inline bool pb_log_read_slot(const struct pb_log *log, uint64_t index, uint64_t slot,
				    union pb_record *record)
{
	const struct pb_log_entry *entry = &log->entries[slot];

#pragma GCC unroll 8
	for (size_t i = 0; i < PB_RECORD_WORDS; i++)
		record->words[i] = atomic_load_explicit(&entry->words[i], memory_order_acquire);
	return index >= pb_log_oldest(log, *log->count);
}

/* pb_log_read() - Copy the record @index, which was appended. False if it is no longer kept. */
static inline bool pb_log_read(const struct pb_log *log, uint64_t index, union pb_record *record)
{
	return pb_log_read_slot(log, index, pb_log_slot(log, index), record);
}

/* pb_log_next() - Copy the first kept record at or after *@index, and set *@index to it. */
static inline bool pb_log_next(const struct pb_log *log, uint64_t *index, union pb_record *record)
{
	for (uint64_t count; *index < (count = *log->count);) {
		*index = MAX(*index, pb_log_oldest(log, count));
		if (likely(pb_log_read(log, *index, record)))
			return true;
	}
	return false;
}
