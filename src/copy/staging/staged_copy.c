/* SPDX-License-Identifier: MIT */
/* The queues and the bounce buffers that the copy calls borrow from each GPU. */
#include "copy/staging/staging.h"
#include "thread/thread.h"

/* For each direction, because one alone leaves the link idle between transfers. */
#define STREAMS 2

/* Each takes 16 MiB, so a machine with few CPUs gets only a few. */
#define QUEUES_MIN 3

struct shared_queue {
	struct pb_copy_queue queue;
	struct pb_async_job *job;
	size_t next_item;
	struct pb_chunk chunks[PB_STAGED_DEPTH];
};

static struct pb_staging_pool queue_buffers[PB_GPUS_MAX], bounce_buffers[PB_GPUS_MAX];

/* One for each group of @queue_buffers. They are kept until the process ends, as those are. */
static struct shared_queue *queues[PB_GPUS_MAX][PB_STAGED_QUEUES];
static atomic_bool have_queues[PB_GPUS_MAX];
static pthread_mutex_t queues_lock = PTHREAD_MUTEX_INITIALIZER;

static int make_queue(struct shared_queue **shared)
{
	*shared = *shared ?: calloc(1, sizeof(**shared));
	if (!*shared)
		return pb_fail(-ENOMEM, "out of memory for a queue of staged copies");
	if ((*shared)->job)
		return 0;
	return pb_async_create(&(*shared)->job, pb_copy_queue_piece, &(*shared)->queue);
}

static int make_queues(int gpu)
{
	int ret = 0;

	pthread_mutex_lock(&queues_lock);
	for (size_t i = 0; i < queue_buffers[gpu].layout.count / PB_STAGED_DEPTH && !ret; i++)
		ret = make_queue(&queues[gpu][i]);
	have_queues[gpu] = !ret;
	pthread_mutex_unlock(&queues_lock);
	return ret;
}

int pb_staged_setup(int gpu, bool bounce)
{
	/* With the queues and the descriptor buffers, these stay within 128 MiB. */
	static const struct pb_staging_layout small = { PB_BOUNCE_SIZE, .count = 12, .depth = 1 };
	struct pb_staging_layout large = { PB_CHUNK_MAX, .depth = PB_STAGED_DEPTH, .events = true,
					   .streams = 2 * STREAMS, .spare = PB_STAGED_SPARE };
	int ret;

	if (bounce)
		return pb_staging_setup(&bounce_buffers[gpu], &small, gpu);
	if (!queue_buffers[gpu].ready_epoch) {
		unsigned int threads = pb_thread_limit();

		large.count = PB_STAGED_DEPTH * MIN(MAX(threads, QUEUES_MIN), PB_STAGED_QUEUES);
	}
	ret = pb_staging_setup(&queue_buffers[gpu], &large, gpu);
	return ret || have_queues[gpu] ? ret : make_queues(gpu);
}

const struct pb_staging_pool *pb_staged_pool(int gpu)
{
	return &queue_buffers[gpu];
}

int pb_bounce_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu,
		   struct CUstream_st *stream)
{
	struct pb_chunk chunk;
	struct pb_copy_queue queue = { *plan, &bounce_buffers[gpu], .chunks = &chunk,
				       .streams = { stream }, .pieces = 1 };
	int ret = pb_staged_setup(gpu, true) ?: pb_staging_get(&queue.buffers, queue.pool, false);

	if (ret || !queue.buffers)
		return ret ?: 1;
	pb_copy_queue_add(&queue, rows);
	ret = pb_copy_queue_retire(&queue);
	pb_staging_put(queue.pool, queue.buffers);
	return MIN(ret, 0);
}

int pb_staged_get(struct pb_copy_queue **queue, const struct pb_plan *plan, int gpu)
{
	struct pb_staging_pool *pool = &queue_buffers[gpu];
	struct CUstream_st **streams = &pool->streams[plan->to_gpu ? STREAMS : 0];
	struct pb_staging_buffer *buffers;
	struct shared_queue *shared;
	int ret = pb_staging_get(&buffers, pool, true);

	*queue = NULL;
	if (!buffers)
		return ret;
	shared = queues[gpu][(buffers - pool->buffers) / PB_STAGED_DEPTH];
	shared->queue = (struct pb_copy_queue){ *plan,
						pool,
						buffers,
						shared->chunks,
						{ streams[0], streams[1] },
						.job = shared->job,
						.first_item = shared->next_item,
						.pieces = plan->pieces };
	*queue = &shared->queue;
	return 0;
}

void pb_staged_put(struct pb_copy_queue *queue)
{
	container_of(queue, struct shared_queue, queue)->next_item = pb_async_pause(queue->job);
	pb_staging_put(queue->pool, queue->buffers);
}

int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu)
{
	struct pb_copy_queue *queue = NULL;
	PB_CUDA_SCOPE(scope);
	int ret = pb_cuda_enter(&scope, gpu) ?: pb_staged_get(&queue, plan, gpu);

	if (!queue)
		return ret;
	pb_copy_queue_add(queue, rows);

	/* While the GPU has every chunk, the caller spins, as CUDA's own waits do. */
	while (!(ret = pb_copy_queue_retire(queue)))
		pb_copy_queue_help(queue, 0);
	pb_staged_put(queue);
	return MIN(ret, 0);
}
