/* SPDX-License-Identifier: MIT */
/* A reader of a ring buffer. */
#pragma once

#include <inttypes.h>

#include "ring/gaps.h"
#include "ring/wait.h"

struct pb_resident;

/* What a reader of a ring with frames keeps in addition. It belongs to frame_reader.c. */
struct pb_frame_reader {
	uint64_t origin; /* where the reader was opened, or last sought to */
	bool settled;	 /* the stream has reached @origin, and all before it was passed */

	uint64_t next_frame; /* the index of a frame reader's next record */
	uint64_t lap_start;  /* an index whose record is in the log's first slot */
	uint64_t next_block; /* a block reader's next block is not before this */
	struct pb_gap_cursor gaps;
	uint64_t missing_total;	  /* that was counted as lost, or that precedes @origin */
	uint64_t missing_pending; /* the part of it that the next span reports */

	/* The spans that are held, in a circular array. Blocks have only a position and a size. */
	struct physbuf_frame *held;
	size_t held_first, held_count, held_capacity;

	struct physbuf_frame *in_feed; /* the frame that each of a feed's slots last received */
	size_t feed_slots;
};

struct physbuf_reader {
	struct physbuf_ring *ring;	 /* the reader holds a reference */
	_Atomic unsigned int references; /* the caller's, and one for each feed */
	size_t block_size;		 /* 0 for a frame reader */
	struct physbuf *mirror;		 /* NULL if no span wraps around, or none can */
	int slot;			 /* -1 for a lossy reader */
	int report_index;
	struct pb_reader_report *report; /* NULL if none was free */
	bool asks_writer;		 /* for the position of a watched card */
	_Atomic uint64_t lost;
	_Atomic bool interrupted;
	struct pb_spin spin;
	struct pb_resident *_Atomic resident; /* set once a kernel reads in the CPU's place */

	struct pb_mutex lock; /* protects the fields below; not held while waiting for data */
	struct pb_progress progress;
	uint64_t acquired;   /* the end of the last span that was acquired */
	uint64_t released;   /* the end of the last span that was released */
	uint64_t counted;    /* the bytes from @acquired up to here are counted as lost already */
	uint64_t margin;     /* how far past the oldest intact byte to resume after an overrun */
	uint64_t torn_until; /* the value of @acquired when a torn span was last found */
	struct pb_notifier *_Atomic notifier;
	uint64_t wanted; /* the position that the next span needs, as the last acquire found it */
	bool prefetched; /* a feed has blocks that it has not handed out yet */
	struct pb_frame_reader frames;
};

static inline int pb_reader_check(const struct physbuf_reader *reader)
{
	return pb_ring_check(reader ? reader->ring : NULL);
}

static inline void pb_reader_add_lost(struct physbuf_reader *reader, uint64_t size)
{
	uint64_t lost = atomic_fetch_add(&reader->lost, size) + size;

	if (reader->report)
		reader->report->lost = lost;
}

/* pb_reader_hold_from() - Say that the reader needs nothing before @position. */
static inline void pb_reader_hold_from(struct physbuf_reader *reader, uint64_t position)
{
	if (reader->slot >= 0)
		pb_ring_set_released(reader->ring->control, reader->slot, position);
	else if (reader->report)
		atomic_store_explicit(&reader->report->position, position, memory_order_relaxed);
}

/* pb_reader_move() - Put a reader that holds no span at @position, and count nothing as lost. */
static inline void pb_reader_move(struct physbuf_reader *reader, uint64_t position)
{
	reader->acquired = reader->released = reader->counted = position;
	pb_reader_hold_from(reader, position);
}

/* pb_reader_hold_next() - Hold only what a reader that has no span can still acquire. */
static inline void pb_reader_hold_next(struct physbuf_reader *reader)
{
	/* After a hole, the next block can start beyond what is published. */
	pb_reader_hold_from(reader, MAX(reader->counted, reader->frames.next_block));
}

/* pb_reader_skip_to() - Count what is published before @position, and not acquired, as lost. */
static inline void pb_reader_skip_to(struct physbuf_reader *reader, uint64_t position)
{
	if (likely(position <= reader->counted))
		return;
	position = MIN(position, reader->progress.published);
	if (position > reader->counted) {
		pb_reader_add_lost(reader, position - reader->counted);
		reader->counted = position;
	}
	/* Otherwise the writer could wait for ever for a hole that no release will cover. */
	if (reader->acquired == reader->released)
		pb_reader_hold_next(reader);
}

/* pb_reader_readable_at() - The position at which the reader's descriptor becomes readable. */
static inline uint64_t pb_reader_readable_at(const struct physbuf_reader *reader)
{
	if (reader->prefetched)
		return 0;
	return MAX(reader->wanted, reader->acquired + (reader->block_size ?: 1));
}

/* pb_reader_get() - Take a reference to @reader, which physbuf_reader_close() drops. */
static inline struct physbuf_reader *pb_reader_get(struct physbuf_reader *reader)
{
	reader->references++;
	return reader;
}

/* pb_reader_check_idle() - Fail with -EBUSY if @reader, which is locked, has a span or a kernel. */
static inline int pb_reader_check_idle(const struct physbuf_reader *reader)
{
	if (reader->resident)
		return pb_fail(-EBUSY, "this reader was handed over to a resident kernel; open "
				       "another reader");
	if (reader->acquired != reader->released)
		return pb_fail(-EBUSY,
			       "the reader still holds spans after position %" PRIu64 "; release "
			       "them first, or open another reader",
			       reader->released);
	return 0;
}

/* pb_reader_take_interrupt() - Fail with -EINTR once after physbuf_reader_interrupt(). */
int pb_reader_take_interrupt(struct physbuf_reader *reader);

/* The calls below let a feed take many consecutive blocks as one span. */

/*
 * pb_reader_try_acquire() - Take up to @max_blocks that are ready, without waiting.
 *
 * The span stops at the end of the buffer and before any loss. A frame, or a short last block,
 * comes alone. The reader's descriptor stays readable from now until pb_reader_prefetch_done(). An
 * interrupt stays pending.
 *
 * Return: 0; -EAGAIN, with no message, if fewer than @min_blocks are ready and more may follow;
 * otherwise as physbuf_reader_acquire().
 */
int pb_reader_try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			  size_t min_blocks, size_t max_blocks);

/* pb_reader_acquire() - The same, but wait up to @timeout_ms for one block or an interrupt. */
int pb_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, size_t max_blocks,
		      int timeout_ms);

/*
 * pb_reader_release() - Give back the oldest such @span.
 *
 * *@stale is set to the bytes of its leading blocks that may have been overwritten, which are
 * counted as lost. After an error that is all of them.
 */
int pb_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span,
		      size_t *stale);

/* pb_reader_prefetch_done() - Say that the feed has handed out all that it acquired. */
void pb_reader_prefetch_done(struct physbuf_reader *reader);

/* pb_reader_backlog() - The bytes that were published but not acquired, at the last acquire. */
uint64_t pb_reader_backlog(struct physbuf_reader *reader);
