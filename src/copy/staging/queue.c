/* SPDX-License-Identifier: MIT */
/*
 * The staging queue. It cuts each copy into chunks, and each chunk takes the next of its buffers.
 * To a GPU, the CPU fills the buffer and then the copy engine sends it. From a GPU, the engine
 * fills it and then the CPU drains it.
 *
 * The engine wants few large transfers, and each costs calls that take the driver's lock. The CPU
 * wants many threads. So threads share a chunk in pieces, and only the caller talks to the engine,
 * unless the queue has to go on without it.
 */

#include "copy/cpu/routine.h"
#include "copy/staging/staging.h"
#include "source/cache/cache.h"
#include "thread/thread.h"

/* Among this many threads, the caller does more good by keeping the others and the engine busy. */
#define MANY_THREADS 8

#define PIECE_ALIGNMENT (4 * KIB)

static struct pb_chunk *chunk_at(const struct pb_copy_queue *queue, size_t count)
{
	return &queue->chunks[count % queue->pool->layout.depth];
}

static size_t first_item_of(const struct pb_copy_queue *queue, size_t count)
{
	return queue->first_item + count * queue->pieces;
}

static size_t size_of(const struct pb_rows *rows)
{
	return rows->width * rows->height;
}

static bool is_direct(const struct pb_copy_queue *queue)
{
	return queue->plan.route == PB_ROUTE_DIRECT;
}

/* Give @chunk to the copy engine, unless it has met an @error already. */
static void submit(const struct pb_copy_queue *queue, struct pb_chunk *chunk, int error)
{
	struct pb_engine *engine = queue->engine;

	if (!error)
		error = engine ? engine->copy(engine, &chunk->by_engine, chunk->stream) :
				 pb_cuda_copy(&chunk->by_engine, chunk->stream);
	if (!error && chunk->event)
		error = pb_cuda_event_record(chunk->event, chunk->stream);
	pb_error_defer(&chunk->error, error);
	chunk->submitted = true;
}

/* A worker can get here after a device reset, which has destroyed the streams and the events. */
static int enter_own_context(struct pb_cuda_scope *scope, const struct pb_staging_pool *pool)
{
	if (pb_cuda_epoch(pool->gpu) != pool->epoch)
		return pb_fail(-ENODEV, "GPU %d was reset during a copy; close the feed",
			       pool->gpu);
	return pb_cuda_enter(scope, pool->gpu);
}

/* A small chunk leaves its last pieces empty. */
static struct pb_rows piece_of(const struct pb_rows *rows, size_t pieces, size_t index)
{
	size_t size = rows->height > 1 ?
			      pb_div_up(rows->height, pieces) * rows->width :
			      pb_round_up(pb_div_up(rows->width, pieces), PIECE_ALIGNMENT);

	return index * size < size_of(rows) ? pb_rows_chunk(rows, size, index) :
					      (struct pb_rows){ 0 };
}

/*
 * Once its last piece is counted, a borrowed queue may have a new owner. The eviction comes after
 * that, so that no caller waits for it. For the same reason, a caller leaves out its own last one.
 */
static void do_piece(struct pb_copy_queue *queue, size_t item, bool is_caller)
{
	size_t count = item - queue->first_item;
	struct pb_chunk *chunk = chunk_at(queue, count / queue->pieces);
	struct pb_rows piece = piece_of(&chunk->by_cpu, queue->pieces, count % queue->pieces);
	bool evicts = chunk->evicts && !(is_caller && chunk->is_last), submits = queue->unattended;
	struct pb_staging_pool *pool = queue->pool;
	PB_CUDA_SCOPE(scope);

	queue->unstaged -= size_of(&piece);
	if (piece.width && !chunk->error.code)
		pb_cpu_copy(pb_best_routine(), &piece, chunk->streaming);
	if (!--chunk->pieces_left) {
		if (submits)
			submit(queue, chunk, enter_own_context(&scope, pool));
		pb_wake(&pool->futex);
	}
	if (evicts)
		pb_evict_lines(piece.src, size_of(&piece));
}

void pb_copy_queue_piece(void *context, size_t item)
{
	do_piece(context, item, false);
}

static void start_on_cpu(struct pb_copy_queue *queue, size_t count)
{
	chunk_at(queue, count)->pieces_left = queue->pieces;
	if (queue->job)
		pb_async_add_items(queue->job, queue->pieces);
	else
		do_piece(queue, count, true);
}

/* Chunks alternate between the streams. Lone ones all take the first, which then answers sooner. */
static struct CUstream_st *next_stream(const struct pb_copy_queue *queue)
{
	bool first_is_busy = !pb_copy_queue_is_empty(queue) &&
			     chunk_at(queue, queue->added - 1)->stream == queue->streams[0];

	return queue->streams[first_is_busy];
}

static void route_through(struct pb_chunk *chunk, const struct pb_copy_queue *queue, char *buffer)
{
	const struct pb_plan *plan = &queue->plan;
	struct pb_rows part = pb_rows_chunk(&queue->rows, plan->chunk, queue->next_part);
	struct pb_staged_rows staged = pb_rows_through(&part, buffer);
	struct pb_rows *by_cpu = &chunk->by_cpu;

	*by_cpu = plan->to_gpu ? staged.in : staged.out;
	if (by_cpu->dst_pitch == by_cpu->width && by_cpu->src_pitch == by_cpu->width)
		*by_cpu = pb_one_row(by_cpu->dst, by_cpu->src, size_of(by_cpu));
	chunk->by_engine = plan->to_gpu ? staged.out : staged.in;
	chunk->evicts = plan->evicts;
	chunk->streaming = size_of(&part) < plan->streaming_min ? 0 : plan->streaming;
}

static bool has_events(const struct pb_copy_queue *queue)
{
	return !queue->engine || !queue->engine->poll;
}

static void add_chunk(struct pb_copy_queue *queue)
{
	const struct pb_staging_buffer *buffer =
		&queue->buffers[queue->added % queue->pool->layout.depth];
	struct pb_chunk *chunk = chunk_at(queue, queue->added);

	if (is_direct(queue))
		chunk->by_engine = queue->rows;
	else
		route_through(chunk, queue, buffer->data);
	chunk->event = has_events(queue) ? buffer->event : NULL;
	chunk->stream = next_stream(queue);
	chunk->is_last = ++queue->next_part == queue->parts;
	chunk->submitted = false;
	chunk->error.code = 0;

	if (queue->plan.to_gpu && !is_direct(queue))
		start_on_cpu(queue, queue->added);
	else
		submit(queue, chunk, 0);
	queue->added++;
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

/* Each call sends the workers back to choose again, so those that are waking up get time first. */
static void call_workers(struct pb_copy_queue *queue, uint64_t backlog)
{
	queue->last_work = pb_now_ns();
	if (queue->last_work < queue->next_call)
		return;
	queue->next_call = queue->last_work + PB_SPIN_NS;
	pb_async_expect(queue->job,
			first_item_of(queue, queue->added + queue->parts - queue->next_part));
	set_workers(queue, backlog, 0);
}

void pb_copy_queue_add(struct pb_copy_queue *queue, const struct pb_rows *rows)
{
	queue->rows = *rows;
	queue->next_part = 0;
	queue->parts = is_direct(queue) ? 1 : pb_rows_chunks(rows, queue->plan.chunk);
	if (!is_direct(queue))
		queue->unstaged += size_of(rows);
	if (queue->job && !queue->unattended) {
		queue->next_call = 0;
		call_workers(queue, 0);
	}
	add_chunks(queue);
}

/* Whether the engine has let go of a chunk. If it failed, the chunk has the error. */
static bool engine_is_done(const struct pb_copy_queue *queue, size_t count)
{
	struct pb_chunk *chunk = chunk_at(queue, count);
	int ret;

	if (!chunk->submitted)
		return false;
	if (chunk->error.code)
		ret = pb_error_take(&chunk->error);
	else if (!has_events(queue))
		ret = queue->engine->poll(queue->engine, count);
	else if (chunk->event)
		ret = pb_cuda_event_done(chunk->event);
	else
		ret = pb_cuda_stream_wait(chunk->stream) ?: 1;

	if (ret < 0) {
		pb_error_defer(&chunk->error, ret);
		if (has_events(queue))
			pb_staging_quiesce(chunk->stream);
	}
	return ret;
}

static void turn_chunks(struct pb_copy_queue *queue)
{
	for (; queue->turned < queue->added; queue->turned++) {
		struct pb_chunk *chunk = chunk_at(queue, queue->turned);

		if (queue->unattended)
			continue;
		if (queue->plan.to_gpu ? chunk->pieces_left : !engine_is_done(queue, queue->turned))
			return;
		if (queue->plan.to_gpu)
			submit(queue, chunk, 0);
		else
			start_on_cpu(queue, queue->turned);
		if (queue->job)
			queue->last_work = pb_now_ns();
	}
}

/* A chunk's failure is kept for the end of its copy. */
int pb_copy_queue_retire(struct pb_copy_queue *queue)
{
	turn_chunks(queue);
	for (bool is_last = false; !is_last;) {
		struct pb_chunk *chunk = chunk_at(queue, queue->retired);

		if (queue->plan.to_gpu ? !engine_is_done(queue, queue->retired) :
					 queue->retired == queue->turned || chunk->pieces_left)
			return 0;
		if (chunk->error.code)
			queue->error = chunk->error;
		is_last = chunk->is_last;
		queue->retired++;
		add_chunks(queue);
	}
	return pb_error_take(&queue->error) ?: 1;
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
		bool helps = set_workers(queue, backlog, 0) + 1 < MANY_THREADS;

		/* The oldest chunk never waits for a worker, as none may ever start. */
		if (pb_async_take_item(queue->job, helps ? SIZE_MAX : queue->retired, &item)) {
			do_piece(queue, item, true);
			return;
		}
	}

	/* While the GPU has the oldest chunk, the caller spins, as CUDA's own waits do. */
	if (!oldest->submitted) {
		uint32_t prepared = pb_wait_prepare(&queue->pool->futex);

		if (!oldest->submitted)
			pb_wait(&queue->pool->futex, prepared, PB_MILLISECOND);
	}
}

bool pb_copy_queue_help(struct pb_copy_queue *queue, uint64_t backlog)
{
	size_t first = queue->plan.to_gpu ? queue->turned : queue->retired;
	const struct pb_chunk *on_cpu = chunk_at(queue, first);
	/* While the caller copies a piece of a later chunk, it cannot submit this one. */
	bool stays = queue->plan.to_gpu && queue->plan.threads >= MANY_THREADS;
	size_t item, last = stays ? first_item_of(queue, first + 1) - 1 : SIZE_MAX;

	if (pb_async_take_item(queue->job, last, &item)) {
		call_workers(queue, backlog);
		do_piece(queue, item, true);
		return true;
	}
	if (first == (queue->plan.to_gpu ? queue->added : queue->turned))
		return false;

	/* The worker that is late may need this very CPU. */
	if (pb_now_ns() - queue->last_work > 2 * PB_SPIN_NS) {
		uint32_t prepared = pb_wait_prepare(&queue->pool->futex);

		if (on_cpu->pieces_left)
			pb_wait(&queue->pool->futex, prepared, PB_MILLISECOND);
	}
	return true;
}

int pb_copy_queue_open(struct pb_copy_queue **out, const struct pb_plan *plan,
		       struct pb_engine *engine, const struct pb_cuda_scope *scope)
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
					     engine,
					     .pieces = 1,
					     .unattended = true };
	if (!ret && staged)
		ret = pb_async_create(&own->queue.job, pb_copy_queue_piece, &own->queue);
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
