/* SPDX-License-Identifier: MIT */
/*
 * A feed copies a reader's blocks to a GPU ahead of their use.
 *
 * A block is delivered only after its copy has completed and its span has been released to the
 * reader. So a kernel never sees a torn block, and a slow kernel holds GPU memory but no part of
 * the ring. A feed has no thread: physbuf_feed_acquire() does all the work.
 */
#include <inttypes.h>
#include <physbuf.h>
#include <stdlib.h>

#include "base/error.h"
#include "cuda/cuda.h"
#include "ring/reader.h"
#include "source/gpu.h"
#include "thread/futex.h"

#define DEPTH_MAX 256
#define BLOCK_ALIGNMENT 256 /* as cudaMalloc() gives */

struct delivery {
	struct physbuf_span span; /* in the ring */
	void *block;		  /* on the GPU */
	struct CUevent_st *event;
	bool good;
};

struct physbuf_feed {
	struct physbuf_reader *reader; /* the feed holds a reference */
	struct physbuf *memory;
	struct physbuf_pool *pool; /* of @memory */
	struct CUstream_st *stream;
	unsigned int depth;
	size_t stride;

	/* For each block, the end of the span that the caller has in it, or 0. */
	_Atomic uint64_t acquired_end[DEPTH_MAX];

	/* One acquire runs at a time, and owns the fields below. A mutex could not time out. */
	_Atomic bool busy;
	_Atomic uint32_t futex;

	void *spare;	  /* a GPU block that is waiting for data */
	uint64_t skipped; /* bytes lost since the last block that was delivered */

	/* Counts of deliveries, each no more than the one before. They index @queue. */
	uint64_t started, completed, retired;
	struct delivery queue[DEPTH_MAX];
};

static struct delivery *delivery_at(struct physbuf_feed *feed, uint64_t count)
{
	return &feed->queue[count % feed->depth];
}

static size_t index_of(const struct physbuf_feed *feed, const void *block)
{
	return ((uintptr_t)block - (uintptr_t)feed->memory->mem.data) / feed->stride;
}

/* Rounded up, so that a wait never ends early. */
static int ms_until(uint64_t deadline)
{
	uint64_t now = pb_now_ns();

	if (deadline == PB_NEVER)
		return -1;
	return (int)pb_div_up(deadline - MIN(deadline, now), PB_MILLISECOND);
}

/* The GPU's block comes first, so that no span is held while waiting for one. */
static int fetch(struct physbuf_feed *feed, struct physbuf_span *span, uint64_t deadline)
{
	int ret = feed->spare ? 0 : physbuf_pool_get(feed->pool, &feed->spare, ms_until(deadline));

	if (ret == -ETIMEDOUT)
		return pb_fail(ret,
			       "all %u of the feed's blocks stayed in use; release each one, and "
			       "wait longer for the kernels or use a deeper feed",
			       feed->depth);
	return ret ? ret : physbuf_reader_acquire(feed->reader, span, ms_until(deadline));
}

/* Even after an error the span is queued, so that it is released in order and counted as lost. */
static int start(struct physbuf_feed *feed, const struct physbuf_span *span)
{
	struct delivery *delivery = delivery_at(feed, feed->started++);
	int ret;

	delivery->span = *span;
	delivery->block = feed->spare;
	feed->spare = NULL;

	ret = physbuf_copy_async(delivery->block, span->data, span->size, feed->stream);
	if (!ret)
		ret = pb_cuda_event_record(delivery->event, feed->stream);
	delivery->good = !ret;
	return ret;
}

/* Release the oldest span. The reader counts a torn span as lost, but not a failed copy. */
static int complete_oldest(struct physbuf_feed *feed)
{
	struct delivery *delivery = delivery_at(feed, feed->completed++);
	int ret = physbuf_reader_release(feed->reader, &delivery->span);

	if (ret)
		delivery->good = false;
	else if (!delivery->good)
		feed->reader->lost += delivery->span.size;
	return ret == -ESTALE ? 0 : ret;
}

static int complete_finished(struct physbuf_feed *feed)
{
	while (feed->completed < feed->started) {
		int ret = pb_cuda_event_done(delivery_at(feed, feed->completed)->event);

		if (ret <= 0)
			return ret;
		ret = complete_oldest(feed);
		if (ret)
			return ret;
	}
	return 0;
}

static bool deliver(struct physbuf_feed *feed, struct physbuf_span *span)
{
	while (feed->retired < feed->completed) {
		const struct delivery *delivery = delivery_at(feed, feed->retired++);

		feed->skipped += delivery->span.skipped;
		if (delivery->good) {
			*span = delivery->span;
			span->data = delivery->block;
			span->skipped = feed->skipped;
			feed->skipped = 0;
			feed->acquired_end[index_of(feed, span->data)] =
				span->position + span->size;
			return true;
		}
		feed->skipped += delivery->span.size;
		(void)physbuf_pool_put(feed->pool, delivery->block);
	}
	return false;
}

/*
 * Each iteration starts at most one copy, because a staged copy blocks the caller. While copies are
 * in flight the loop spins, as CUDA's own waits do, and queues more as soon as it can.
 */
static int acquire(struct physbuf_feed *feed, struct physbuf_span *span, uint64_t deadline)
{
	for (bool late = false;; late = pb_now_ns() >= deadline) {
		bool idle = feed->retired == feed->started;
		struct physbuf_span next;
		int ret;

		if (idle && late)
			return pb_fail(-ETIMEDOUT,
				       "the last %" PRIu64
				       " bytes were all overwritten before they "
				       "reached the GPU; use a larger ring, or smaller blocks",
				       feed->skipped);

		/* The end of the stream, like any other error, recurs once the queue is empty. */
		ret = late ? -ETIMEDOUT : fetch(feed, &next, idle ? deadline : 0);
		if (ret && idle)
			return ret;
		ret = ret ? 0 : start(feed, &next);
		if (!ret)
			ret = complete_finished(feed);
		if (ret || deliver(feed, span))
			return ret;
	}
}

static int lock_acquire(struct physbuf_feed *feed, uint64_t deadline)
{
	while (atomic_exchange(&feed->busy, true)) {
		uint32_t prepared = pb_wait_prepare(&feed->futex);
		uint64_t now = pb_now_ns();

		if (now >= deadline)
			return pb_fail(-ETIMEDOUT, "another thread is still waiting for the feed's "
						   "next block; wait longer");
		if (feed->busy)
			pb_wait(&feed->futex, prepared, MIN(deadline - now, 1000 * PB_MILLISECOND));
	}
	return 0;
}

static int check_feed(const struct physbuf_feed *feed, const struct physbuf_span *span)
{
	int ret;

	if (!feed || !span)
		return pb_fail(-EINVAL, "the feed or the span's address is NULL; pass both");
	ret = pb_buffer_check(feed->memory);
	return ret ? ret : pb_gpu_check(&feed->memory->mem);
}

int physbuf_feed_acquire(struct physbuf_feed *feed, struct physbuf_span *span, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms);
	struct pb_cuda_scope scope;
	int ret = check_feed(feed, span);

	if (!ret)
		ret = lock_acquire(feed, deadline);
	if (ret)
		return ret;

	ret = pb_cuda_enter(&scope, feed->memory->mem.gpu);
	if (!ret) {
		ret = acquire(feed, span, deadline);
		pb_cuda_leave(&scope);
	}
	feed->busy = false;
	pb_wake(&feed->futex);
	return ret;
}

/* The pool cannot tell a second release of a span from the release of the block's next span. */
static int release_block(struct physbuf_feed *feed, const struct physbuf_span *span,
			 struct CUstream_st *stream)
{
	uint64_t end = span->position + span->size;
	size_t index = index_of(feed, span->data);
	int ret;

	if (index >= feed->depth || !end ||
	    !atomic_compare_exchange_strong(&feed->acquired_end[index], &end, 0))
		return pb_fail(-EINVAL,
			       "the feed has no span out at %p for position %" PRIu64 "; release "
			       "each one once, unchanged",
			       span->data, span->position);

	ret = physbuf_pool_put_async(feed->pool, span->data, stream);
	if (ret)
		feed->acquired_end[index] = end;
	return ret;
}

int physbuf_feed_release(struct physbuf_feed *feed, const struct physbuf_span *span,
			 struct CUstream_st *stream)
{
	struct pb_cuda_scope scope;
	int ret = check_feed(feed, span);

	/* Enter the context, so that a default stream means that of the feed's GPU. */
	if (!ret)
		ret = pb_cuda_enter_callers(&scope, feed->memory->mem.gpu);
	if (ret)
		return ret;
	ret = release_block(feed, span, stream);
	pb_cuda_leave(&scope);
	return ret;
}

static int check_reader(struct physbuf_reader *reader, unsigned int depth)
{
	int ret;

	if (!reader)
		return pb_fail(-EINVAL, "the reader is NULL; pass one that was opened");
	ret = pb_ring_check(reader->ring);
	if (ret)
		return ret;
	if (depth < 2 || depth > DEPTH_MAX)
		return pb_fail(
			-EINVAL,
			"a feed cannot be %u deep; use 2 to %d blocks: one for each stage that "
			"is to overlap",
			depth, DEPTH_MAX);

	pthread_mutex_lock(&reader->lock);
	if (reader->acquired != reader->released)
		ret = pb_fail(-EBUSY,
			      "the reader still holds spans after position %" PRIu64
			      "; release its "
			      "spans first, or open another reader",
			      reader->released);
	pthread_mutex_unlock(&reader->lock);
	return ret;
}

static int make_memory(struct physbuf_feed *feed, int gpu)
{
	const struct physbuf_reader *reader = feed->reader;
	int ret = physbuf_prepare(reader->ring->buf, gpu);

	if (!ret && reader->mirror)
		ret = physbuf_prepare(reader->mirror, gpu);
	if (!ret)
		ret = physbuf_openf(&feed->memory, "gpu:%zu,gpu=%d", feed->stride * feed->depth,
				    gpu);
	return ret ? ret : physbuf_pool_create(&feed->pool, feed->memory, feed->stride);
}

static void destroy_events_and_stream(struct physbuf_feed *feed)
{
	for (unsigned int i = 0; i < feed->depth && feed->queue[i].event; i++)
		pb_cuda_event_destroy(feed->queue[i].event);
	pb_cuda_stream_destroy(feed->stream);
	feed->stream = NULL;
}

static int make_queue(struct physbuf_feed *feed, int gpu)
{
	struct pb_cuda_scope scope;
	int ret = pb_cuda_enter(&scope, gpu);

	if (ret)
		return ret;
	ret = pb_cuda_stream_create(&feed->stream);
	for (unsigned int i = 0; i < feed->depth && !ret; i++)
		ret = pb_cuda_event_create(&feed->queue[i].event);
	if (ret && feed->stream)
		destroy_events_and_stream(feed);
	pb_cuda_leave(&scope);
	return ret;
}

int physbuf_feed_open(struct physbuf_feed **feed, struct physbuf_reader *reader, int gpu,
		      unsigned int depth)
{
	struct physbuf_feed *handle;
	int ret = check_reader(reader, depth);

	if (ret)
		return ret;
	if (!feed)
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the feed's address");
	handle = calloc(1, sizeof(*handle));
	if (!handle)
		return pb_fail(-ENOMEM, "out of memory for a feed's handle");
	handle->reader = pb_reader_get(reader);
	handle->depth = depth;
	handle->stride = pb_round_up(reader->block_size, BLOCK_ALIGNMENT);

	ret = make_memory(handle, gpu);
	if (!ret)
		ret = make_queue(handle, gpu);
	if (ret)
		physbuf_feed_close(handle);
	else
		*feed = handle;
	return ret;
}

/* A device reset has done all this already, and a forked child must not. */
static void destroy_queue(struct physbuf_feed *feed)
{
	struct pb_cuda_scope scope;

	if (!feed->stream || pb_gpu_check(&feed->memory->mem) ||
	    pb_cuda_enter(&scope, feed->memory->mem.gpu))
		return;
	pb_cuda_stream_wait(feed->stream);
	destroy_events_and_stream(feed);
	pb_cuda_leave(&scope);
}

/* Prefetched blocks will never be delivered, so they count as lost. */
static void drop_deliveries(struct physbuf_feed *feed)
{
	while (feed->completed < feed->started)
		complete_oldest(feed);
	for (uint64_t i = feed->retired; i < feed->completed; i++)
		if (delivery_at(feed, i)->good)
			feed->reader->lost += delivery_at(feed, i)->span.size;
}

void physbuf_feed_close(struct physbuf_feed *feed)
{
	if (!feed)
		return;
	PB_KEEP_ERROR();
	destroy_queue(feed);
	drop_deliveries(feed);
	physbuf_pool_close(feed->pool);
	physbuf_close(feed->memory);
	physbuf_reader_close(feed->reader);
	free(feed);
}
