/* SPDX-License-Identifier: MIT */

#include <stdlib.h>

#include "copy/cpu/routine.h"
#include "copy/staging/staging.h"
#include "thread/thread.h"

/* With this many workers, the caller does more good by keeping them supplied than by copying. */
#define WORKERS_WITHOUT_CALLER 8

enum chunk_state {
	CHUNK_ON_CPU, /* it waits for a thread, or one is copying it to its staging buffer */
	CHUNK_ON_GPU,
	CHUNK_FAILED,
};

/* One transfer by the copy engine: all of a direct copy, or a part of a staged one. */
struct chunk {
	struct pb_rows rows;
	struct pb_staging_buffer *buffer; /* NULL on the direct route */
	struct CUevent_st *done;
	struct CUstream_st *stream;
	bool is_last; /* of its copy */
	_Atomic enum chunk_state state;
	int error;
	struct pb_saved_error message;
};

struct pb_upload_queue {
	struct pb_upload_plan plan;
	int gpu;
	unsigned int fork_depth;
	struct CUstream_st *streams[2]; /* one alone leaves the link idle between transfers */
	struct pb_staging_pool pool;
	struct pb_async_job *job; /* NULL on the direct route. Item n is chunk n */
	_Atomic uint32_t futex;	  /* is woken when a chunk leaves CHUNK_ON_CPU */

	/* The newest copy, which may have more chunks than there is space for. */
	struct pb_rows rows;
	size_t next_part, parts;

	int error; /* of the oldest copy's chunks so far */
	struct pb_saved_error message;

	_Atomic size_t unstaged; /* bytes that were added, and that no thread has started on */
	size_t added, retired;	 /* counts of chunks */
	struct chunk chunks[];
};

static struct chunk *chunk_at(struct pb_upload_queue *queue, size_t count)
{
	return &queue->chunks[count % queue->plan.chunks];
}

/* Record @ret, the result of queueing @chunk's transfer. */
static void finish_queueing(struct pb_upload_queue *queue, struct chunk *chunk, int ret)
{
	chunk->error = ret ? ret : pb_cuda_event_record(chunk->done, chunk->stream);
	if (chunk->error)
		pb_error_save(&chunk->message);
	chunk->state = chunk->error ? CHUNK_FAILED : CHUNK_ON_GPU;
	pb_wake(&queue->futex);
}

/* A worker can get here after a device reset, which has destroyed the streams and the events. */
static int enter_own_context(struct pb_cuda_scope *scope, const struct pb_upload_queue *queue)
{
	if (pb_cuda_epoch(queue->gpu) != queue->pool.epoch)
		return pb_fail(-ENODEV, "GPU %d was reset during a copy; close the feed",
			       queue->gpu);
	return pb_cuda_enter(scope, queue->gpu);
}

static void stage(void *context, size_t item)
{
	struct pb_upload_queue *queue = context;
	struct chunk *chunk = chunk_at(queue, item);
	struct pb_rows out = pb_rows_through(&chunk->rows, chunk->buffer->data).out;
	struct pb_rows in =
		pb_one_row(chunk->buffer->data, chunk->rows.src, out.width * out.height);
	struct pb_cuda_scope scope;
	int ret;

	queue->unstaged -= in.width;
	pb_cpu_copy(pb_best_routine(), &in,
		    in.width < queue->plan.streaming_min ? 0 : queue->plan.streaming);
	ret = enter_own_context(&scope, queue);
	finish_queueing(queue, chunk, ret ? ret : pb_cuda_copy(&out, chunk->stream));
	if (!ret)
		pb_cuda_leave(&scope);
}

static bool has_space(const struct pb_upload_queue *queue)
{
	return queue->added - queue->retired < queue->plan.chunks;
}

/* Chunks alternate between the streams. Lone ones all take the first, which then answers sooner. */
static struct CUstream_st *next_stream(struct pb_upload_queue *queue)
{
	bool first_is_busy = queue->added > queue->retired &&
			     chunk_at(queue, queue->added - 1)->stream == queue->streams[0];

	return queue->streams[first_is_busy];
}

/* Turn as much of the newest copy into chunks as there is space for. */
static void add_chunks(struct pb_upload_queue *queue)
{
	while (queue->next_part < queue->parts && has_space(queue)) {
		struct chunk *chunk = chunk_at(queue, queue->added);

		chunk->stream = next_stream(queue);
		queue->added++;
		chunk->is_last = ++queue->next_part == queue->parts;
		chunk->state = CHUNK_ON_CPU;
		if (!queue->job) {
			finish_queueing(queue, chunk,
					pb_transfer(queue->rows, chunk->stream, false));
			continue;
		}
		/* The pool has a buffer for each chunk, and none is ever in flight in it. */
		pb_staging_get(&chunk->buffer, &queue->pool, false);
		chunk->rows = pb_rows_chunk(&queue->rows, queue->plan.chunk, queue->next_part - 1);
		pb_async_add_item(queue->job);
	}
}

bool pb_upload_is_full(const struct pb_upload_queue *queue)
{
	return !has_space(queue);
}

void pb_upload_add(struct pb_upload_queue *queue, const struct pb_rows *rows)
{
	queue->rows = *rows;
	queue->next_part = 0;
	queue->parts = queue->job ? pb_rows_chunks(rows, queue->plan.chunk) : 1;
	if (queue->job)
		queue->unstaged += rows->width * rows->height;
	add_chunks(queue);
}

/* Returns whether the GPU is done with @chunk. A failure is kept for the end of its copy. */
static bool has_ended(struct pb_upload_queue *queue, struct chunk *chunk)
{
	enum chunk_state state = chunk->state;
	int ret;

	if (state == CHUNK_ON_CPU)
		return false;
	if (state == CHUNK_FAILED)
		pb_error_restore(&chunk->message);
	ret = state == CHUNK_FAILED ? chunk->error : pb_cuda_event_done(chunk->done);
	if (ret < 0) {
		queue->error = ret;
		pb_error_save(&queue->message);
		pb_staging_quiesce(chunk->stream);
	}
	return ret;
}

int pb_upload_poll(struct pb_upload_queue *queue)
{
	for (bool is_last = false; !is_last;) {
		struct chunk *chunk = chunk_at(queue, queue->retired);

		if (!has_ended(queue, chunk))
			return 0;
		is_last = chunk->is_last;
		if (chunk->buffer)
			pb_staging_put(&queue->pool, chunk->buffer);
		queue->retired++;
		add_chunks(queue);
	}
	if (queue->error) {
		int ret = queue->error;

		queue->error = 0;
		pb_error_restore(&queue->message);
		return ret;
	}
	return 1;
}

/*
 * Threads that copy side by side are each slower than one alone, and waking one costs CPU time too.
 * So their number follows the backlog, and settles at the fewest that keep up.
 */
static unsigned int set_workers(struct pb_upload_queue *queue, uint64_t backlog, unsigned int least)
{
	uint64_t threads = pb_div_up(backlog + queue->unstaged, queue->plan.backlog_per_thread);
	unsigned int workers = (unsigned int)MIN(MAX(threads, least + 1), queue->plan.threads) - 1;

	return pb_async_set_workers(queue->job, workers);
}

void pb_upload_delegate(struct pb_upload_queue *queue, uint64_t backlog)
{
	/* Less than a chunk costs the caller less to copy at its next call than a worker to wake.
	 */
	if (queue->unstaged)
		set_workers(queue, backlog, queue->unstaged >= queue->plan.chunk);
}

void pb_upload_work(struct pb_upload_queue *queue, uint64_t backlog)
{
	const struct chunk *oldest = chunk_at(queue, queue->retired);
	size_t item;

	if (queue->unstaged) {
		bool helps = set_workers(queue, backlog, 0) < WORKERS_WITHOUT_CALLER;

		/* The oldest chunk never waits for a worker, as none may ever start. */
		if (pb_async_take_item(queue->job, helps ? SIZE_MAX : queue->retired, &item)) {
			stage(queue, item);
			return;
		}
	}

	/* While the GPU has the oldest chunk, the caller spins, as CUDA's own waits do. */
	if (oldest->state == CHUNK_ON_CPU) {
		uint32_t prepared = pb_wait_prepare(&queue->futex);

		if (oldest->state == CHUNK_ON_CPU)
			pb_wait(&queue->futex, prepared, PB_MILLISECOND);
	}
}

static int start_staging(struct pb_upload_queue *queue, const struct pb_cuda_scope *scope)
{
	const struct pb_staging_layout layout = { queue->plan.chunk, .count = queue->plan.chunks };
	int ret = pb_staging_setup(&queue->pool, &layout, scope);

	return ret ? ret : pb_async_create(&queue->job, stage, queue);
}

int pb_upload_open(struct pb_upload_queue **out, const struct pb_upload_plan *plan,
		   const struct pb_cuda_scope *scope)
{
	struct pb_upload_queue *queue =
		calloc(1, sizeof(*queue) + plan->chunks * sizeof(struct chunk));
	int ret = 0;

	if (!queue)
		return pb_fail(-ENOMEM, "out of memory for a queue of copies to the GPU");
	queue->plan = *plan;
	queue->gpu = scope->gpu;
	queue->fork_depth = pb_fork_depth();

	for (size_t i = 0; i < ARRAY_SIZE(queue->streams) && !ret; i++)
		ret = pb_cuda_stream_create(&queue->streams[i]);
	for (size_t i = 0; i < plan->chunks && !ret; i++)
		ret = pb_cuda_event_create(&queue->chunks[i].done);
	if (!ret && plan->route == PB_ROUTE_STAGED)
		ret = start_staging(queue, scope);
	if (ret)
		pb_upload_close(queue, scope);
	else
		*out = queue;
	return ret;
}

void pb_upload_close(struct pb_upload_queue *queue, const struct pb_cuda_scope *scope)
{
	if (!queue)
		return;
	pb_async_destroy(queue->job);
	for (size_t i = 0; scope && i < ARRAY_SIZE(queue->streams) && queue->streams[i]; i++) {
		pb_staging_quiesce(queue->streams[i]);
		pb_cuda_stream_destroy(queue->streams[i]);
	}
	for (size_t i = 0; scope && i < queue->plan.chunks && queue->chunks[i].done; i++)
		pb_cuda_event_destroy(queue->chunks[i].done);
	pb_staging_free(&queue->pool, scope, queue->fork_depth != pb_fork_depth());
	free(queue);
}
