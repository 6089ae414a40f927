/* SPDX-License-Identifier: MIT */
/* The copy calls' use of staging queues, whose buffers they borrow from each GPU's two pools. */
#include "copy/staging/staging.h"
#include "thread/thread.h"

/* Every worker and nine callers at once, in 96 MiB. A machine with few CPUs gets fewer. */
#define QUEUES_MAX (PB_STAGING_BUFFERS_MAX / DEPTH)
#define QUEUES_MIN 4
#define DEPTH 2

/* For each direction, so that two callers' chunks can pass. One copy is as fast on 1, 2 or 12. */
#define STREAMS 2

static struct pb_staging_pool double_buffers[PB_GPUS_MAX], bounce_buffers[PB_GPUS_MAX];

struct task {
	const struct pb_rows *rows;
	const struct pb_plan *plan;
	struct pb_staging_pool *pool;
};

int pb_staged_setup(int gpu, bool bounce)
{
	/* Together they fill one huge page. */
	static const struct pb_staging_layout small = { PB_BOUNCE_SIZE, .count = 16, .depth = 1 };
	struct pb_staging_layout large = { PB_CHUNK_MAX, .depth = DEPTH, .events = true,
					   .streams = 2 * STREAMS };

	if (bounce)
		return pb_staging_setup(&bounce_buffers[gpu], &small, gpu);
	if (!double_buffers[gpu].ready_epoch) {
		unsigned int queues = 2 * pb_thread_limit();

		large.count = DEPTH * MIN(MAX(queues, QUEUES_MIN), QUEUES_MAX);
	}
	return pb_staging_setup(&double_buffers[gpu], &large, gpu);
}

int pb_bounce_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu,
		   struct CUstream_st *stream)
{
	struct pb_chunk chunk;
	struct pb_copy_queue queue = { *plan, &bounce_buffers[gpu], .chunks = &chunk, { stream } };
	int ret = pb_staged_setup(gpu, true) ?: pb_staging_get(&queue.buffers, queue.pool, false);

	if (ret || !queue.buffers)
		return ret ?: 1;
	pb_copy_queue_add(&queue, rows);
	ret = pb_copy_queue_retire(&queue, true);
	pb_staging_put(queue.pool, queue.buffers);
	return MIN(ret, 0);
}

/* All the chunks share a stream, so none is still under way after one of them has failed. */
static int copy_chunks(struct pb_copy_queue *queue, struct pb_worker *worker,
		       const struct pb_rows *rows)
{
	size_t index = (size_t)(queue->buffers - queue->pool->buffers) / DEPTH % STREAMS;
	int ret = 0;

	queue->streams[0] = queue->streams[1] =
		queue->pool->streams[2 * index + queue->plan.to_gpu];
	while (ret >= 0 && pb_next_item(worker, &index)) {
		struct pb_rows part = pb_rows_chunk(rows, queue->plan.chunk, index);

		pb_copy_queue_add(queue, &part);
		if (pb_copy_queue_is_full(queue))
			ret = pb_copy_queue_retire(queue, true);
	}
	while (ret >= 0 && !pb_copy_queue_is_empty(queue))
		ret = pb_copy_queue_retire(queue, true);
	return MIN(ret, 0);
}

static int work(struct pb_worker *worker, void *context)
{
	const struct task *task = context;
	struct pb_chunk chunks[DEPTH];
	struct pb_copy_queue queue = { *task->plan, task->pool, .chunks = chunks };
	PB_CUDA_SCOPE(scope);
	int ret = pb_cuda_enter(&scope, task->pool->gpu);

	ret = ret ?: pb_staging_get(&queue.buffers, task->pool, pb_is_caller(worker));
	if (!queue.buffers)
		return ret;
	ret = copy_chunks(&queue, worker, task->rows);
	pb_staging_put(task->pool, queue.buffers);
	return ret;
}

int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu)
{
	return pb_run(&(struct pb_job){
		.work = work,
		.context = &(struct task){ rows, plan, &double_buffers[gpu] },
		.items = pb_rows_chunks(rows, plan->chunk),
		.threads = plan->threads,
	});
}
