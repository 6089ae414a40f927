/* SPDX-License-Identifier: MIT */
/* The reader's side of a ring with frames. The caller holds @reader->lock, unless stated. */
#pragma once

#include "ring/reader.h"

/* pb_frames_open() - Allocate what a new reader needs. Call pb_frames_close() even on failure. */
int pb_frames_open(struct physbuf_reader *reader);
void pb_frames_close(struct physbuf_reader *reader);

/* pb_frames_restart() - Forget all that precedes the position that the reader was moved to. */
void pb_frames_restart(struct physbuf_reader *reader);

/* pb_frames_search() - The index of the first kept record that starts at or after @position. */
uint64_t pb_frames_search(const struct pb_log *log, uint64_t position);

/*
 * pb_frames_next_frame() - Get a frame reader's next frame from @intact on, and count what is lost.
 *
 * Return: 0; -EAGAIN, with no message, if none is published; -EBADMSG; -EOPNOTSUPP for a frame that
 * wraps around without a mirror mapping, which is then lost.
 */
int pb_frames_next_frame(struct physbuf_reader *reader, uint64_t intact,
			 struct physbuf_frame *frame);

/* pb_frames_next_block() - Move @start past any hole, and end *@max_blocks before the next gap. */
uint64_t pb_frames_next_block(struct physbuf_reader *reader, uint64_t start, size_t *max_blocks);

int pb_frames_grow(struct pb_frame_reader *frames, size_t capacity);

static inline struct physbuf_frame *pb_frames_held(const struct pb_frame_reader *frames, size_t nth)
{
	return &frames->held[(frames->held_first + nth) & (frames->held_capacity - 1)];
}

/* pb_frames_reserve() - Return the place for the next span's record, or NULL for -ENOMEM. */
static inline struct physbuf_frame *pb_frames_reserve(struct pb_frame_reader *frames)
{
	if (unlikely(frames->held_count == frames->held_capacity) &&
	    pb_frames_grow(frames, 2 * frames->held_capacity))
		return NULL;
	return pb_frames_held(frames, frames->held_count);
}

/* pb_frames_hold() - Hold the span in that place. Returns the missing bytes that it reports. */
static inline uint64_t pb_frames_hold(struct pb_frame_reader *frames)
{
	uint64_t missing = frames->missing_pending;

	frames->held_count++;
	frames->next_frame++;
	frames->missing_pending = 0;
	return missing;
}

static inline void pb_frames_drop_oldest(struct pb_frame_reader *frames)
{
	frames->held_first++;
	frames->held_count--;
}

/*
 * A feed releases a span to its reader before it hands the copy out, so the reader keeps a record
 * for each of the feed's slots. These two calls take the lock, and do nothing for a block reader.
 */

/* pb_frames_add_feed() - Allocate the records for a feed with @slots. */
int pb_frames_add_feed(struct physbuf_reader *reader, size_t slots);

/* pb_frames_keep_for_feed() - Keep the record of the newest span, which goes into @slot. */
void pb_frames_keep_for_feed(struct physbuf_reader *reader, size_t slot);
