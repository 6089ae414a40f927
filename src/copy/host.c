/* SPDX-License-Identifier: MIT */
#include "copy/copy.h"

#include "copy/cpu/routine.h"
#include "sample/unpack/unpack.h"
#include "source/cache/cache.h"
#include "thread/thread.h"

struct task {
	const struct pb_rows *rows;
	const struct pb_plan *plan;
	void (*handle)(const struct task *task, const struct pb_rows *chunk);
	int byte;
	const struct pb_unpacker *unpacker;
};

struct pb_plan pb_plan_here(const struct pb_copy *copy)
{
	struct pb_plan plan = pb_plan(copy, PB_THREADS_MAX);

	/* Finding the limit takes system calls, which a plan for one thread does without. */
	return plan.threads > 1 ? pb_plan(copy, pb_thread_limit()) : plan;
}

static void do_chunk(const struct task *task, const struct pb_rows *chunk)
{
	task->handle(task, chunk);

	/* On PCIe a read never passes the writes before it. The routine has fenced them. */
	if (task->plan->read_back)
		(void)*(volatile const char *)chunk->dst;
}

static int take_chunks(struct pb_worker *worker, void *context)
{
	const struct task *task = context;
	size_t index;

	while (pb_next_item(worker, &index)) {
		struct pb_rows chunk = pb_rows_chunk(task->rows, task->plan->chunk, index);

		do_chunk(task, &chunk);
	}
	return 0;
}

static void run(struct task *task)
{
	if (task->plan->threads == 1) {
		do_chunk(task, task->rows);
		return;
	}
	pb_run(&(struct pb_job){
		.work = take_chunks,
		.context = task,
		.items = pb_rows_chunks(task->rows, task->plan->chunk),
		.threads = task->plan->threads,
	});
}

static void copy_chunk(const struct task *task, const struct pb_rows *chunk)
{
	pb_cpu_copy(pb_best_routine(), chunk, task->plan->streaming);
}

void pb_host_copy(const struct pb_rows *rows, const struct pb_plan *plan)
{
	run(&(struct task){ .rows = rows, .plan = plan, .handle = copy_chunk });
}

static void fill_chunk(const struct task *task, const struct pb_rows *chunk)
{
	if (task->plan->streaming)
		pb_cpu_fill(pb_best_routine(), chunk->dst, task->byte, chunk->width);
	else
		memset(chunk->dst, task->byte, chunk->width);
}

void pb_host_fill(char *dst, int byte, size_t size, const struct pb_plan *plan)
{
	struct pb_rows rows = pb_one_row(dst, dst, size);

	run(&(struct task){ .rows = &rows, .plan = plan, .handle = fill_chunk, .byte = byte });
}

/* The task's row is as wide as the destination, so the chunk's source has to be scaled. */
static void convert_chunk(const struct task *task, const struct pb_rows *chunk)
{
	const struct pb_unpacker *unpacker = task->unpacker;
	size_t offset = pb_unpack_source_size(unpacker, (size_t)(chunk->dst - task->rows->dst));

	pb_cpu_convert(pb_best_routine(), unpacker, chunk->dst, task->rows->src + offset,
		       pb_unpack_source_size(unpacker, chunk->width), task->plan->streaming);
}

void pb_host_convert(const struct pb_unpacker *unpacker, const struct pb_copy *copy,
		     size_t dst_size)
{
	struct pb_rows rows = pb_one_row(copy->rows.dst, copy->rows.src, dst_size);
	struct pb_plan plan = pb_plan_conversion(copy, dst_size, PB_THREADS_MAX);

	if (plan.threads > 1)
		plan = pb_plan_conversion(copy, dst_size, pb_thread_limit());
	plan.chunk = pb_round_up(plan.chunk, PB_COMMON_PERIOD * sizeof(float));
	run(&(struct task){
		.rows = &rows, .plan = &plan, .handle = convert_chunk, .unpacker = unpacker });
}

static void flush_chunk(const struct task *task, const struct pb_rows *chunk)
{
	(void)task;
	pb_flush_lines(chunk->src, chunk->width);
}

void pb_host_flush(const char *start, size_t size)
{
	const struct pb_endpoint cached = { .type = PB_MEMORY_PAGEABLE };
	struct pb_copy copy = { pb_one_row((char *)start, start, size), .dst = &cached,
				.src = &cached };
	struct pb_plan plan = pb_plan_here(&copy);

	run(&(struct task){ .rows = &copy.rows, .plan = &plan, .handle = flush_chunk });
}
