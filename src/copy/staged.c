/* SPDX-License-Identifier: MIT */
#include "copy/staged.h"

#include "copy/cpu/routine.h"
#include "copy/rows.h"
#include "copy/staging/double_buffer.h"
#include "copy/staging/staging.h"
#include "thread/workers.h"

struct task {
	const struct pb_rows *rows;
	const struct pb_plan *plan;
	int gpu;
	bool to_gpu;
};

static bool next_chunk(struct pb_worker *worker, const struct task *task, char *slot,
		       struct pb_legs *legs)
{
	struct pb_rows chunk;
	size_t index;

	if (!pb_next_item(worker, &index))
		return false;
	chunk = pb_rows_chunk(task->rows, task->plan->chunk, index);
	*legs = pb_legs_through(&chunk, slot);
	return true;
}

static int queue(const struct pb_rows *rows, struct CUstream_st *stream, struct CUevent_st *done)
{
	int ret = pb_cuda_copy(rows, stream);

	return ret ? ret : pb_cuda_event_record(done, stream);
}

static int feed(struct pb_worker *worker, const struct task *task, struct pb_lane *lane)
{
	struct pb_legs legs;
	size_t sent = 0;

	for (; next_chunk(worker, task, lane->slots[sent % 2], &legs); sent++) {
		int ret = sent >= 2 ? pb_cuda_event_wait(lane->done[sent % 2]) : 0;

		if (ret)
			return ret;
		pb_cpu_copy(pb_best_routine(), &legs.in, task->plan->streaming);
		ret = queue(&legs.out, lane->streams[1], lane->done[sent % 2]);
		if (ret)
			return ret;
	}
	return sent ? pb_cuda_event_wait(lane->done[(sent - 1) % 2]) : 0;
}

static int drain(struct pb_worker *worker, const struct task *task, struct pb_lane *lane)
{
	size_t asked = 0, drained = 0;
	struct pb_legs legs[2];
	bool more = true;
	int ret = 0;

	while (!ret && (more || drained < asked)) {
		if (more && asked - drained < 2) {
			size_t slot = asked % 2;

			more = next_chunk(worker, task, lane->slots[slot], &legs[slot]);
			if (more)
				ret = queue(&legs[slot].in, lane->streams[0], lane->done[slot]);
			asked += more;
		} else {
			size_t slot = drained++ % 2;

			ret = pb_cuda_event_wait(lane->done[slot]);
			if (!ret)
				pb_cpu_copy(pb_best_routine(), &legs[slot].out,
					    task->plan->streaming);
		}
	}
	return ret;
}

static int work(struct pb_worker *worker, void *context)
{
	const struct task *task = context;
	struct pb_cuda_scope scope;
	struct pb_lane *lane;
	int ret = pb_cuda_enter(&scope, task->gpu);

	if (ret)
		return ret;
	lane = pb_lane_take(task->gpu, pb_is_caller(worker));
	if (lane) {
		ret = task->to_gpu ? feed(worker, task, lane) : drain(worker, task, lane);
		if (ret)
			pb_pinned_settle(lane->streams[task->to_gpu]);
		pb_lane_return(task->gpu, lane);
	}
	pb_cuda_leave(&scope);
	return ret;
}

int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu, bool to_gpu)
{
	struct task task = { .rows = rows, .plan = plan, .gpu = gpu, .to_gpu = to_gpu };
	int ret = pb_lanes_setup(gpu);

	if (ret)
		return ret;
	return pb_run(&(struct pb_job){
		.work = work,
		.context = &task,
		.items = pb_rows_chunks(rows, plan->chunk),
		.threads = plan->threads,
	});
}
