/* SPDX-License-Identifier: MIT */
/* Acquiring the spans of a ring buffer. */
#include "ring/ring.h"

struct request {
	size_t min_blocks, max_blocks;
	bool prefetch;	 /* it comes from a feed */
	bool quiet;	 /* it leaves an interrupt and an exceeded lead pending */
	uint64_t wanted; /* set to the position to wait for */
};

/*
 * Choose the position of the next block. The oldest intact block is the next to be overwritten, so
 * a reader that is slower than the writer would lose every block if it always resumed there. Each
 * torn span therefore widens a margin that the reader skips, up to the newest block.
 */
static inline uint64_t next_block(const struct physbuf_reader *reader, uint64_t intact)
{
	uint64_t block = reader->block_size, published = reader->progress.published;
	uint64_t start = MAX(intact, reader->counted), newest;

	if (likely(start == reader->acquired && start != reader->torn_until))
		return start;
	if (start != reader->acquired)
		start = pb_block_at_or_after(reader, start);
	if (reader->progress.state != PHYSBUF_RING_RUNNING)
		return start;
	newest = pb_block_at_or_after(reader, published - MIN(published, 2 * block - 1));
	return MAX(start, MIN(pb_block_at_or_after(reader, intact + reader->margin), newest));
}

static int end_of_stream(struct physbuf_reader *reader)
{
	uint64_t end = reader->progress.published;

	pb_reader_skip_to(reader, end);
	if (reader->progress.state == PHYSBUF_RING_FINISHED)
		return pb_fail(-ENODATA, "the stream was finished at position %" PRIu64, end);
	return pb_fail(-EOWNERDEAD,
		       "the ring's writer %s at position %" PRIu64 "; open the ring again once it "
		       "has a writer",
		       reader->progress.state == PHYSBUF_RING_REPLACED ?
			       "was removed, or replaced by another in its memory," :
			       "died, lost its card, or closed it without physbuf_ring_finish(),",
		       end);
}

/* How many bytes to take at @start, which has a whole block published. 0 means to wait for more. */
static size_t span_size(const struct physbuf_reader *reader, uint64_t start, size_t min_blocks,
			size_t max_blocks)
{
	uint64_t ring_size = reader->ring->map.config.size, ready, limit;

	if (max_blocks == 1)
		return reader->block_size;
	ready = (reader->progress.published - start) / reader->block_size;
	limit = MIN(max_blocks, MAX((ring_size - start % ring_size) / reader->block_size, 1));
	if (ready < MIN(min_blocks, limit) && reader->progress.state == PHYSBUF_RING_RUNNING)
		return 0;
	return (size_t)MIN(ready, limit) * reader->block_size;
}

/* Returns -EAGAIN, with no message, if the stream is running. */
static int caught_up(struct physbuf_reader *reader)
{
	if (reader->progress.state != PHYSBUF_RING_RUNNING)
		return end_of_stream(reader);
	reader->margin = 0;
	return -EAGAIN;
}

/* Set the position and the size of @next. */
static inline int choose_blocks(struct physbuf_reader *reader, uint64_t intact,
				const struct request *request, struct physbuf_frame *next)
{
	uint64_t start = next_block(reader, intact), published = reader->progress.published;
	size_t max_blocks = request->max_blocks;

	if (unlikely(pb_gaps_ahead(reader)))
		start = pb_gaps_next_block(reader, start, &max_blocks);
	if (unlikely(start > reader->counted))
		pb_reader_skip_to(reader, start);
	reader->wanted = start + reader->block_size;

	next->position = start;
	next->missing = reader->missing_total - reader->missing_reported;
	next->missing_total = reader->missing_total;
	if (reader->wanted <= published)
		next->size = span_size(reader, start, request->min_blocks, max_blocks);
	else if (reader->progress.state != PHYSBUF_RING_RUNNING && start < published)
		next->size = published - start;
	else
		return caught_up(reader);
	return next->size ? 0 : -EAGAIN;
}

static inline int choose_frame(struct physbuf_reader *reader, uint64_t intact,
			       struct physbuf_frame *next)
{
	int ret = pb_frames_next(reader, intact, next);

	if (ret != -EAGAIN)
		return ret;
	reader->wanted = MAX(reader->progress.published, reader->counted) + 1;
	return caught_up(reader);
}

/* Returns -EAGAIN, with no message, if it must wait. */
static inline int try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			      const struct request *request)
{
	struct physbuf_frame *next;
	uint64_t intact;
	int ret = 0;

	if (unlikely(reader->kernel || (reader->feed_slots && !request->prefetch)))
		return pb_reader_check_idle(reader);
	if (unlikely(reader->held_count == reader->held_capacity))
		ret = pb_reader_grow_held(reader, 2 * reader->held_capacity);
	if (unlikely(reader->start == PB_START_AWAITS_TIME))
		ret = ret ?: pb_reader_await_time(reader);
	ret = ret ?: pb_find_oldest_intact(reader, &intact);
	if (ret)
		return ret;
	if (unlikely(reader->has_suspect) && !request->quiet)
		return pb_report_suspect(reader, span);

	next = pb_reader_held(reader, reader->held_count);
	ret = reader->block_size ? choose_blocks(reader, intact, request, next) :
				   choose_frame(reader, intact, next);
	ret = ret ?: pb_ring_sync(reader->ring, next->position, (size_t)next->size, PB_FOR_CPU);
	if (ret)
		return ret;

	*span = pb_ring_span(reader->ring, reader->mirror, next->position, (size_t)next->size);
	span->skipped = reader->skipped;
	reader->skipped = reader->padding_ahead = 0;
	reader->missing_reported = reader->missing_total;
	reader->held_count++;
	reader->next_frame++;
	reader->acquired = reader->counted = span->position + span->size;
	reader->wanted = reader->acquired + reader->block_size;
	return 0;
}

int pb_reader_take_interrupt(struct physbuf_reader *reader)
{
	if (!atomic_exchange(&reader->interrupted, false))
		return 0;
	pb_mutex_lock(&reader->lock);
	pb_notifier_set_position(reader->notifier, pb_reader_readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return pb_fail(-EINTR,
		       "physbuf_reader_interrupt() ended this acquire; no data was lost, so "
		       "call it again to go on");
}

static int lock_and_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			    struct request *request)
{
	int ret;

	if (unlikely(reader->interrupted) && !request->quiet && pb_reader_take_interrupt(reader))
		return -EINTR;
	pb_mutex_lock(&reader->lock);
	ret = try_acquire(reader, span, request);
	reader->prefetched |= !ret && request->prefetch;
	request->wanted = reader->wanted;
	if (unlikely(reader->notifier))
		pb_notifier_set_position(reader->notifier, pb_reader_readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return ret;
}

static void format_not_published(uint64_t position, uint64_t timeout_ms)
{
	pb_set_message("the data up to position %" PRIu64 " was not published in %" PRIu64
		       " ms; wait longer, or check the writer",
		       position, timeout_ms);
}

static int wait_and_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			    struct request *request, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms);
	/* A feed queues blocks ahead of their use, so it gains nothing from spinning. */
	bool may_spin = timeout_ms && !request->prefetch, ready;
	struct physbuf_ring *ring = reader->ring;
	int ret = -EAGAIN;

	do {
		ready = (may_spin &&
			 pb_ring_spin(ring, PB_RING_DATA, request->wanted, &reader->spin)) ||
			pb_ring_wait(ring, PB_RING_DATA, request->wanted, pb_ring_slice(deadline),
				     &reader->interrupted);
		/* Even with no data, it looks at what was lost meanwhile, and for a seek. */
		if (ready || timeout_ms)
			ret = lock_and_acquire(reader, span, request);
	} while (ret == -EAGAIN && timeout_ms && pb_now_ns() < deadline);

	if (ret != -EAGAIN)
		return ret;
	return pb_fail_deferred(-ETIMEDOUT, format_not_published, request->wanted,
				(uint64_t)timeout_ms);
}

static inline int acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			  struct request *request, int timeout_ms)
{
	int ret = lock_and_acquire(reader, span, request);

	return ret == -EAGAIN ? wait_and_acquire(reader, span, request, timeout_ms) : ret;
}

int pb_reader_try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			  size_t min_blocks, size_t max_blocks)
{
	return lock_and_acquire(
		reader, span,
		&(struct request){ min_blocks, max_blocks, .prefetch = true, .quiet = true });
}

int pb_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, size_t max_blocks,
		      int timeout_ms)
{
	return acquire(reader, span, &(struct request){ 1, max_blocks, .prefetch = true },
		       timeout_ms);
}

int pb_reader_take_overflow(struct physbuf_reader *reader, struct physbuf_span *span)
{
	int ret = 0;

	if (likely(reader->overflows == reader->ring->map.description->overflows &&
		   !reader->has_suspect))
		return 0;
	pb_mutex_lock(&reader->lock);
	if (reader->overflows != reader->ring->map.description->overflows)
		ret = pb_read_overflow(reader, reader->ring->map.description->overflows);
	if (!ret && reader->has_suspect)
		ret = pb_report_suspect(reader, span);
	pb_notifier_set_position(reader->notifier, pb_reader_readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return ret;
}

void pb_reader_prefetch_done(struct physbuf_reader *reader)
{
	pb_mutex_lock(&reader->lock);
	reader->prefetched = false;
	pb_notifier_set_position(reader->notifier, pb_reader_readable_at(reader));
	pb_mutex_unlock(&reader->lock);
}

uint64_t pb_reader_backlog(struct physbuf_reader *reader)
{
	uint64_t backlog;

	pb_mutex_lock(&reader->lock);
	backlog = reader->progress.published - MIN(reader->progress.published, reader->acquired);
	pb_mutex_unlock(&reader->lock);
	return backlog;
}

int physbuf_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, int timeout_ms)
{
	int ret = pb_reader_check(reader) ?: pb_check_output(span);

	return ret   ?:
		       acquire(reader, span, &(struct request){ 1, 1, .prefetch = false },
			       timeout_ms);
}

int physbuf_reader_acquire_many(struct physbuf_reader *reader, struct physbuf_span *span,
				size_t max_blocks, int timeout_ms)
{
	int ret = pb_reader_check(reader) ?: pb_check_output(span);

	if (!ret && !max_blocks)
		ret = pb_fail(-EINVAL, "a span cannot have 0 blocks; ask for at least 1");
	return ret   ?:
		       acquire(reader, span, &(struct request){ 1, max_blocks, .prefetch = false },
			       timeout_ms);
}
