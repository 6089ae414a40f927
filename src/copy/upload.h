/* SPDX-License-Identifier: MIT */
/*
 * An upload queue copies from one buffer to a GPU in the background, and reports the copies in the
 * order in which they were added. On the staged route, workers fill pinned buffers of its own.
 *
 * One thread at a time calls these functions, with the GPU's primary context current.
 */
#pragma once

#include "copy/plan.h"
#include "cuda/cuda.h"

struct pb_upload_queue;

/* pb_upload_open() - Make a queue for a @plan from pb_plan_upload(). */
int pb_upload_open(struct pb_upload_queue **out, const struct pb_upload_plan *plan,
		   const struct pb_cuda_scope *scope);

/*
 * pb_upload_close() - Wait for the copies that have started, and free @queue, which may be NULL.
 *
 * @scope is NULL if the context was reset, or in a forked child.
 */
void pb_upload_close(struct pb_upload_queue *queue, const struct pb_cuda_scope *scope);

bool pb_upload_is_full(const struct pb_upload_queue *queue);

/* pb_upload_add() - Add a copy of @rows, whose source has no gaps. A failure shows in the poll. */
void pb_upload_add(struct pb_upload_queue *queue, const struct pb_rows *rows);

/*
 * pb_upload_poll() - Look at the oldest copy, of which there must be one.
 *
 * Return: 0 if it is under way. Otherwise it has left the queue, and no longer uses its memory: 1
 * if it succeeded, or a negative errno.
 */
int pb_upload_poll(struct pb_upload_queue *queue);

/*
 * pb_upload_work() - Do one step towards the end of the oldest copy, or wait for one.
 *
 * @backlog is the bytes that wait to be added. It decides how many workers take part.
 */
void pb_upload_work(struct pb_upload_queue *queue, uint64_t backlog);

/* pb_upload_delegate() - Have workers continue while the caller is away. */
void pb_upload_delegate(struct pb_upload_queue *queue, uint64_t backlog);
