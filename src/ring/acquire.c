/* SPDX-License-Identifier: MIT */
/* Acquiring and releasing the spans of a ring buffer. */
#include "ring/ring.h"

struct request {
	size_t min_blocks, max_blocks;
	bool prefetch; /* it comes from a feed */
	bool interruptible;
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
		start = pb_round_up(start, block);
	if (reader->progress.state != PB_RING_RUNNING)
		return start;
	newest = pb_round_down(published - MIN(published, block), block);
	return MAX(start, MIN(pb_round_up(intact + reader->margin, block), newest));
}

static int end_of_stream(struct physbuf_reader *reader)
{
	uint64_t end = reader->progress.published;

	pb_reader_skip_to(reader, end);
	if (reader->progress.state == PB_RING_FINISHED)
		return pb_fail(-ENODATA, "the stream was finished at position %" PRIu64, end);
	return pb_fail(-EOWNERDEAD,
		       "the ring's writer %s at position %" PRIu64 "; open the ring again once it "
		       "has a writer",
		       reader->progress.state == PB_RING_REPLACED ?
			       "was replaced by a new one" :
			       "died, or closed it without physbuf_ring_finish(),",
		       end);
}

/* How many bytes to take at @start, which has a whole block published. 0 means to wait for more. */
static size_t span_size(const struct physbuf_reader *reader, uint64_t start, size_t min_blocks,
			size_t max_blocks)
{
	uint64_t ring_size = reader->ring->config.size, ready, limit;

	if (max_blocks == 1)
		return reader->block_size;
	ready = (reader->progress.published - start) / reader->block_size;
	limit = MIN(max_blocks, MAX((ring_size - start % ring_size) / reader->block_size, 1));
	if (ready < MIN(min_blocks, limit) && reader->progress.state == PB_RING_RUNNING)
		return 0;
	return (size_t)MIN(ready, limit) * reader->block_size;
}

/* Returns -EAGAIN, with no message, if the stream is running. */
static int caught_up(struct physbuf_reader *reader)
{
	if (reader->progress.state != PB_RING_RUNNING)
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

	if (pb_ring_has_frames(reader->ring))
		start = pb_frames_next_block(reader, start, &max_blocks);
	pb_reader_skip_to(reader, start);
	reader->wanted = start + reader->block_size;

	next->position = start;
	next->size = 0;
	if (reader->wanted <= published)
		next->size = span_size(reader, start, request->min_blocks, max_blocks);
	else if (reader->progress.state != PB_RING_RUNNING && start < published)
		next->size = published - start;
	else
		return caught_up(reader);
	return next->size ? 0 : -EAGAIN;
}

static inline int choose_frame(struct physbuf_reader *reader, uint64_t intact,
			       struct physbuf_frame *next)
{
	int ret = pb_frames_next_frame(reader, intact, next);

	if (ret != -EAGAIN)
		return ret;
	reader->wanted = MAX(reader->progress.published, reader->counted) + 1;
	return caught_up(reader);
}

/* Returns -EAGAIN, with no message, if it must wait. */
static inline int try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			      const struct request *request)
{
	bool has_frames = pb_ring_has_frames(reader->ring);
	struct physbuf_frame block,
		*next = has_frames ? pb_frames_reserve(&reader->frames) : &block;
	uint64_t intact;
	int ret = next ? pb_find_oldest_intact(reader, &intact) : -ENOMEM;

	if (!ret)
		ret = reader->block_size ? choose_blocks(reader, intact, request, next) :
					   choose_frame(reader, intact, next);
	if (!ret)
		ret = pb_ring_sync(reader->ring, next->position, (size_t)next->size, PB_FOR_CPU);
	if (ret)
		return ret;

	*span = pb_ring_span(reader->ring, reader->mirror, next->position, (size_t)next->size);
	span->skipped = span->position - reader->acquired;
	if (has_frames)
		span->skipped += pb_frames_hold(&reader->frames);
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

	if (unlikely(reader->interrupted) && request->interruptible &&
	    pb_reader_take_interrupt(reader))
		return -EINTR;
	pb_mutex_lock(&reader->lock);
	ret = unlikely(reader->resident) ? pb_reader_check_idle(reader) :
					   try_acquire(reader, span, request);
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
			pb_ring_wait(ring, PB_RING_DATA, request->wanted, deadline,
				     &reader->interrupted);
		/* Even a wait that timed out ends with a look at what was lost meanwhile. */
		if (ready || timeout_ms)
			ret = lock_and_acquire(reader, span, request);
	} while (ret == -EAGAIN && (ready || (timeout_ms && pb_now_ns() < deadline)));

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
	return lock_and_acquire(reader, span,
				&(struct request){ min_blocks, max_blocks, .prefetch = true });
}

int pb_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, size_t max_blocks,
		      int timeout_ms)
{
	return acquire(reader, span,
		       &(struct request){ 1, max_blocks, .prefetch = true, .interruptible = true },
		       timeout_ms);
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
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	if (!span)
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the span's address");
	return acquire(reader, span, &(struct request){ 1, 1, .interruptible = true }, timeout_ms);
}

static bool is_oldest(const struct physbuf_reader *reader, const struct physbuf_span *span)
{
	const struct pb_frame_reader *frames = &reader->frames;

	if (pb_ring_has_frames(reader->ring))
		return frames->held_count &&
		       span->position == pb_frames_held(frames, 0)->position &&
		       span->size == pb_frames_held(frames, 0)->size;
	return span->position - span->skipped == reader->released &&
	       span->position >= reader->released && span->position < reader->acquired &&
	       span->size == MIN(reader->block_size, reader->progress.published - span->position);
}

/* Sets *@stale to the bytes of @span's leading blocks that may have been overwritten. */
static inline int find_stale(struct physbuf_reader *reader, const struct physbuf_span *span,
			     size_t *stale)
{
	uint64_t intact;
	/* The sync is also the barrier that orders the caller's reads before the overrun check. */
	int ret = pb_ring_sync(reader->ring, span->position, span->size, PB_FOR_DEVICE);

	*stale = span->size;
	if (ret)
		return ret;
	if (unlikely(reader->asks_writer) && !pb_sampler_ask(reader->ring))
		return 0;
	/* A card keeps writing after its process dies, while the control block stops advancing. */
	if (pb_writes_without_claims(reader->ring))
		pb_ring_check_writer_alive(reader->ring);
	ret = pb_find_oldest_intact(reader, &intact);
	if (ret || pb_write_limit_unknown(reader))
		return ret;
	if (intact <= span->position)
		*stale = 0;
	else if (reader->block_size)
		*stale = (size_t)MIN(pb_round_up(intact - span->position, reader->block_size),
				     span->size);
	return 0;
}

/* One delay tears every span that is held at the time, but widens the margin only once. */
static void widen_margin(struct physbuf_reader *reader, const struct physbuf_span *span,
			 size_t stale)
{
	if (span->position >= reader->torn_until && reader->margin < reader->ring->config.size)
		reader->margin = 2 * reader->margin + pb_round_up(stale, reader->block_size ?: 1);
	reader->torn_until = reader->acquired;
}

static inline int release(struct physbuf_reader *reader, const struct physbuf_span *span,
			  size_t *stale)
{
	int ret = find_stale(reader, span, stale);

	if (*stale) {
		pb_reader_add_lost(reader, *stale);
		if (!ret)
			widen_margin(reader, span, *stale);
	}
	if (pb_ring_has_frames(reader->ring))
		pb_frames_drop_oldest(&reader->frames);
	reader->released = span->position + span->size;
	if (reader->released == reader->acquired)
		pb_reader_hold_next(reader);
	else
		pb_reader_hold_from(reader, reader->released);
	return ret;
}

int pb_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span, size_t *stale)
{
	int ret;

	pb_mutex_lock(&reader->lock);
	ret = release(reader, span, stale);
	pb_mutex_unlock(&reader->lock);
	return ret;
}

static const char *overrun_remedy(const struct physbuf_reader *reader)
{
	if (pb_write_limit_unknown(reader))
		return "open the ring again, as its writer is gone";
	if (reader->asks_writer)
		return "read faster or use a larger ring, and check that the writer's process is not "
		       "stopped and has called physbuf_ring_watch()";
	return "read faster or use a larger ring";
}

static int release_block(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	size_t stale;
	int ret;

	if (!span || !is_oldest(reader, span))
		return pb_fail(-EINVAL,
			       "this is not the reader's oldest span, which follows position "
			       "%" PRIu64 "; release each span once, unchanged and in order",
			       reader->released);
	ret = release(reader, span, &stale);
	if (ret || !stale)
		return ret;
	return pb_fail(-ESTALE,
		       "the %zu bytes at position %" PRIu64 " may have been overwritten while they "
		       "were read; discard them, and %s",
		       span->size, span->position, overrun_remedy(reader));
}

int physbuf_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	pb_mutex_lock(&reader->lock);
	ret = release_block(reader, span);
	pb_mutex_unlock(&reader->lock);
	return ret;
}
