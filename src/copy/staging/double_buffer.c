/* SPDX-License-Identifier: MIT */
#include "copy/staging/staging.h"

#include "copy/cpu/routine.h"
#include "thread/thread.h"

/* Every worker and nine callers at once, in 96 MiB. A machine with few CPUs gets fewer. */
#define BUFFERS_MAX 24
#define BUFFERS_MIN 4

/* For each direction, so that two callers' chunks can pass. One copy is as fast on 1, 2 or 12. */
#define STREAMS 2

static struct pb_staging_pool pools[PB_GPUS_MAX];

struct task {
	const struct pb_rows *rows;
	const struct pb_plan *plan;
	int gpu;
	bool to_gpu;
};

/* One thread's part of a task. Event n of @buffer says that the engine is done with half n. */
struct pipeline {
	const struct task *task;
	struct pb_worker *worker;
	struct pb_staging_buffer *buffer;
	struct CUstream_st *stream;
	struct pb_staged_rows chunks[2];
};

int pb_double_buffers_setup(int gpu)
{
	struct pb_staging_layout layout = { 2 * PB_CHUNK_MAX, .events = 2, .streams = 2 * STREAMS };
	struct pb_cuda_scope scope;
	int ret = pb_cuda_enter(&scope, gpu);

	if (ret)
		return ret;
	if (!pb_staging_is_ready(&pools[gpu], &scope)) {
		layout.count = 2 * pb_thread_limit();
		layout.count = MIN(MAX(layout.count, BUFFERS_MIN), BUFFERS_MAX);
		ret = pb_staging_setup(&pools[gpu], &layout, &scope);
	}
	pb_cuda_leave(&scope);
	return ret;
}

static bool next_chunk(struct pipeline *pipe, size_t half)
{
	struct pb_rows chunk;
	size_t index;

	if (!pb_next_item(pipe->worker, &index))
		return false;
	chunk = pb_rows_chunk(pipe->task->rows, pipe->task->plan->chunk, index);
	pipe->chunks[half] = pb_rows_through(&chunk, pipe->buffer->data + half * PB_CHUNK_MAX);
	return true;
}

static int queue(const struct pipeline *pipe, const struct pb_rows *rows, size_t half)
{
	int ret = pb_cuda_copy(rows, pipe->stream);

	return ret ? ret : pb_cuda_event_record(pipe->buffer->events[half], pipe->stream);
}

static int upload(struct pipeline *pipe)
{
	size_t sent = 0;

	for (; next_chunk(pipe, sent % 2); sent++) {
		size_t half = sent % 2;
		int ret = sent >= 2 ? pb_cuda_event_wait(pipe->buffer->events[half]) : 0;

		if (ret)
			return ret;
		pb_cpu_copy(pb_best_routine(), &pipe->chunks[half].in, pipe->task->plan->streaming);
		ret = queue(pipe, &pipe->chunks[half].out, half);
		if (ret)
			return ret;
	}
	return sent ? pb_cuda_event_wait(pipe->buffer->events[(sent - 1) % 2]) : 0;
}

static int download(struct pipeline *pipe)
{
	size_t queued = 0, drained = 0;
	bool more = true;
	int ret = 0;

	while (!ret && (more || drained < queued)) {
		if (more && queued - drained < 2) {
			size_t half = queued % 2;

			more = next_chunk(pipe, half);
			if (more)
				ret = queue(pipe, &pipe->chunks[half].in, half);
			queued += more;
		} else {
			size_t half = drained++ % 2;

			ret = pb_cuda_event_wait(pipe->buffer->events[half]);
			if (!ret)
				pb_cpu_copy(pb_best_routine(), &pipe->chunks[half].out,
					    pipe->task->plan->streaming);
		}
	}
	return ret;
}

static int work(struct pb_worker *worker, void *context)
{
	const struct task *task = context;
	struct pb_staging_pool *pool = &pools[task->gpu];
	struct pipeline pipe = { .task = task, .worker = worker };
	struct pb_cuda_scope scope;
	int ret = pb_cuda_enter(&scope, task->gpu);

	if (ret)
		return ret;
	ret = pb_staging_get(&pipe.buffer, pool, pb_is_caller(worker));
	if (pipe.buffer) {
		size_t index = (size_t)(pipe.buffer - pool->buffers);

		pipe.stream = pool->streams[2 * (index % STREAMS) + task->to_gpu];
		ret = task->to_gpu ? upload(&pipe) : download(&pipe);
		if (ret)
			pb_staging_quiesce(pipe.stream);
		pb_staging_put(pool, pipe.buffer);
	}
	pb_cuda_leave(&scope);
	return ret;
}

int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu, bool to_gpu)
{
	struct task task = { .rows = rows, .plan = plan, .gpu = gpu, .to_gpu = to_gpu };

	return pb_run(&(struct pb_job){
		.work = work,
		.context = &task,
		.items = pb_rows_chunks(rows, plan->chunk),
		.threads = plan->threads,
	});
}
