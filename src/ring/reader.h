/* SPDX-License-Identifier: MIT */
/* A reader of a ring buffer. */
#pragma once

#include "ring/ring.h"

struct physbuf_reader {
	struct physbuf_ring *ring;	 /* the reader holds a reference */
	_Atomic unsigned int references; /* the caller's, and one for each feed */
	size_t block_size;
	struct physbuf *mirror; /* NULL if no block wraps around */
	int slot;		/* -1 for a lossy reader */
	_Atomic uint64_t lost;
	struct pb_spin spin;

	struct pb_mutex lock; /* protects the fields below, and is not held while waiting */
	struct pb_progress progress;
	uint64_t acquired;   /* the end of the last span that was acquired */
	uint64_t released;   /* the end of the last span that was released */
	uint64_t counted;    /* the bytes from @acquired up to here are counted as lost already */
	uint64_t margin;     /* how far past the oldest intact byte to resume after an overrun */
	uint64_t torn_until; /* the value of @acquired when a torn span was last found */
	struct pb_notifier *notifier;
	uint64_t wanted; /* the end of the next block, as the last acquire found it */
	bool prefetched; /* a feed has blocks that it has not handed out yet */
};

/* pb_reader_get() - Take a reference to @reader, which physbuf_reader_close() drops. */
static inline struct physbuf_reader *pb_reader_get(struct physbuf_reader *reader)
{
	reader->references++;
	return reader;
}

/* The calls below let a feed take many consecutive blocks as one span. */

/*
 * pb_reader_try_acquire() - Take up to @max_blocks that are ready, without waiting.
 *
 * The span stops at the end of the buffer, and a short last block comes alone. The reader's
 * descriptor stays readable from now until pb_reader_prefetch_done().
 *
 * Return: 0; -EAGAIN, with no message, if fewer than @min_blocks are ready and more may follow;
 * otherwise as physbuf_reader_acquire().
 */
int pb_reader_try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			  size_t min_blocks, size_t max_blocks);

/* pb_reader_acquire() - The same, but wait up to @timeout_ms for one block. */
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
