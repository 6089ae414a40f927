/* SPDX-License-Identifier: MIT */
/*
 * The staging queue. It cuts each copy into chunks, and each chunk takes the next of its buffers.
 * To a GPU, the CPU fills the buffer and then the copy engine sends it. From a GPU, the engine
 * fills it, and the CPU drains it when the chunk is retired.
 */

#include "copy/cpu/routine.h"
#include "copy/staging/staging.h"
#include "thread/thread.h"

/* With this many workers, the caller does more good by keeping them supplied than by copying. */
#define WORKERS_WITHOUT_CALLER 8

static struct pb_chunk *chunk_at(const struct pb_copy_queue *queue, size_t count)
{
	return &queue->chunks[count % queue->pool->layout.depth];
}

static size_t size_of(const struct pb_rows *rows)
{
	return rows->width * rows->height;
}

static void copy_on_cpu(const struct pb_copy_queue *queue, struct pb_rows rows)
{
	if (rows.dst_pitch == rows.width && rows.src_pitch == rows.width)
		rows = pb_one_row(rows.dst, rows.src, size_of(&rows));
	pb_cpu_copy(pb_best_routine(), &rows,
		    size_of(&rows) < queue->plan.streaming_min ? 0 : queue->plan.streaming);
}

/* Give @chunk to the copy engine, unless it has met an @error already. */
static void submit(struct pb_copy_queue *queue, struct pb_chunk *chunk, int error)
{
	if (!error)
		error = (queue->direct ?: pb_cuda_copy)(&chunk->by_engine, chunk->stream);
	if (!error && chunk->event)
		error = pb_cuda_event_record(chunk->event, chunk->stream);
	pb_error_defer(&chunk->error, error);
	chunk->submitted = true;
	pb_wake(&queue->futex);
}

/* A worker can get here after a device reset, which has destroyed the streams and the events. */
static int enter_own_context(struct pb_cuda_scope *scope, const struct pb_staging_pool *pool)
{
	if (pb_cuda_epoch(pool->gpu) != pool->epoch)
		return pb_fail(-ENODEV, "GPU %d was reset during a copy; close the feed",
			       pool->gpu);
	return pb_cuda_enter(scope, pool->gpu);
}

static void fill_and_submit(void *context, size_t item)
{
	struct pb_copy_queue *queue = context;
	struct pb_chunk *chunk = chunk_at(queue, item);
	PB_CUDA_SCOPE(scope);

	queue->unstaged -= size_of(&chunk->by_cpu);
	copy_on_cpu(queue, chunk->by_cpu);
	submit(queue, chunk, enter_own_context(&scope, queue->pool));
}

/* Chunks alternate between the streams. Lone ones all take the first, which then answers sooner. */
static struct CUstream_st *next_stream(const struct pb_copy_queue *queue)
{
	bool first_is_busy = !pb_copy_queue_is_empty(queue) &&
			     chunk_at(queue, queue->added - 1)->stream == queue->streams[0];

	return queue->streams[first_is_busy];
}

static void add_chunk(struct pb_copy_queue *queue)
{
	const struct pb_staging_buffer *buffer =
		&queue->buffers[queue->added % queue->pool->layout.depth];
	struct pb_chunk *chunk = chunk_at(queue, queue->added);

	chunk->by_engine = queue->rows;
	if (!queue->direct) {
		struct pb_rows part =
			pb_rows_chunk(&queue->rows, queue->plan.chunk, queue->next_part);
		struct pb_staged_rows staged = pb_rows_through(&part, buffer->data);

		chunk->by_cpu = queue->plan.to_gpu ? staged.in : staged.out;
		chunk->by_engine = queue->plan.to_gpu ? staged.out : staged.in;
	}
	chunk->event = buffer->event;
	chunk->stream = next_stream(queue);
	chunk->is_last = ++queue->next_part == queue->parts;
	chunk->submitted = false;
	queue->added++;

	if (queue->job) {
		pb_async_add_item(queue->job);
		return;
	}
	if (queue->plan.to_gpu && !queue->direct)
		copy_on_cpu(queue, chunk->by_cpu);
	submit(queue, chunk, 0);
}

/* Turn as much of the newest copy into chunks as there is space for. */
static void add_chunks(struct pb_copy_queue *queue)
{
	while (queue->next_part < queue->parts && !pb_copy_queue_is_full(queue))
		add_chunk(queue);
}

bool pb_copy_queue_is_full(const struct pb_copy_queue *queue)
{
	return queue->added - queue->retired == queue->pool->layout.depth;
}

void pb_copy_queue_add(struct pb_copy_queue *queue, const struct pb_rows *rows)
{
	queue->rows = *rows;
	queue->next_part = 0;
	queue->parts = queue->direct ? 1 : pb_rows_chunks(rows, queue->plan.chunk);
	if (queue->job)
		queue->unstaged += size_of(rows);
	add_chunks(queue);
}

/* 1 if the engine is done with @chunk, 0 if not yet, or a negative errno. */
static int poll_chunk(struct pb_chunk *chunk, bool wait)
{
	int ret = pb_error_take(&chunk->error);

	if (ret || !wait)
		return ret ?: pb_cuda_event_done(chunk->event);
	ret = chunk->event ? pb_cuda_event_wait(chunk->event) : pb_cuda_stream_wait(chunk->stream);
	return ret ?: 1;
}

/* A chunk's failure is kept for the end of its copy. */
int pb_copy_queue_retire(struct pb_copy_queue *queue, bool wait)
{
	for (bool is_last = false; !is_last;) {
		struct pb_chunk *chunk = chunk_at(queue, queue->retired);
		int ret = chunk->submitted ? poll_chunk(chunk, wait) : 0;

		if (!ret)
			return 0;
		if (ret < 0) {
			pb_error_defer(&queue->error, ret);
			pb_staging_quiesce(chunk->stream);
		} else if (!queue->plan.to_gpu) {
			copy_on_cpu(queue, chunk->by_cpu);
		}
		is_last = chunk->is_last;
		queue->retired++;
		add_chunks(queue);
	}
	return pb_error_take(&queue->error) ?: 1;
}

/*
 * Threads that copy side by side are each slower than one alone, and waking one costs CPU time too.
 * So their number follows the backlog, and settles at the fewest that keep up.
 */
static unsigned int set_workers(struct pb_copy_queue *queue, uint64_t backlog, unsigned int least)
{
	uint64_t threads = pb_div_up(backlog + queue->unstaged, queue->plan.backlog_per_thread);
	unsigned int workers = (unsigned int)MIN(MAX(threads, least + 1), queue->plan.threads) - 1;

	return pb_async_set_workers(queue->job, workers);
}

void pb_copy_queue_delegate(struct pb_copy_queue *queue, uint64_t backlog)
{
	/* The caller copies less than a chunk at its next call, for less than a wake-up costs. */
	if (queue->unstaged)
		set_workers(queue, backlog, queue->unstaged >= queue->plan.chunk);
}

void pb_copy_queue_work(struct pb_copy_queue *queue, uint64_t backlog)
{
	const struct pb_chunk *oldest = chunk_at(queue, queue->retired);
	size_t item;

	if (queue->unstaged) {
		bool helps = set_workers(queue, backlog, 0) < WORKERS_WITHOUT_CALLER;

		/* The oldest chunk never waits for a worker, as none may ever start. */
		if (pb_async_take_item(queue->job, helps ? SIZE_MAX : queue->retired, &item)) {
			fill_and_submit(queue, item);
			return;
		}
	}

	/* While the GPU has the oldest chunk, the caller spins, as CUDA's own waits do. */
	if (!oldest->submitted) {
		uint32_t prepared = pb_wait_prepare(&queue->futex);

		if (!oldest->submitted)
			pb_wait(&queue->futex, prepared, PB_MILLISECOND);
	}
}

int pb_copy_queue_open(struct pb_copy_queue **out, const struct pb_plan *plan,
		       pb_engine_copy *direct, const struct pb_cuda_scope *scope)
{
	bool staged = plan->route == PB_ROUTE_STAGED;
	/* One stream alone leaves the link idle between transfers. */
	const struct pb_staging_layout layout = { staged ? plan->chunk : 0, plan->depth,
						  plan->depth, .events = true, .streams = 2 };
	struct {
		struct pb_copy_queue queue;
		struct pb_staging_pool pool;
		struct pb_chunk chunks[];
	} *own = calloc(1, sizeof(*own) + plan->depth * sizeof(struct pb_chunk));
	int ret;

	if (!own)
		return pb_fail(-ENOMEM, "out of memory for a queue of copies to the GPU");
	ret = pb_staging_setup(&own->pool, &layout, scope->gpu);
	own->queue = (struct pb_copy_queue){ *plan,
					     &own->pool,
					     own->pool.buffers,
					     own->chunks,
					     { own->pool.streams[0], own->pool.streams[1] },
					     .direct = staged ? NULL : direct };
	if (!ret && staged)
		ret = pb_async_create(&own->queue.job, fill_and_submit, &own->queue);
	if (ret)
		pb_copy_queue_close(&own->queue, scope);
	else
		*out = &own->queue;
	return ret;
}

void pb_copy_queue_close(struct pb_copy_queue *queue, const struct pb_cuda_scope *scope)
{
	if (!queue)
		return;
	pb_async_destroy(queue->job);
	pb_staging_free(queue->pool, scope);
	free(queue);
}
