/* SPDX-License-Identifier: MIT */
/* From a pointer to what the planner needs to know about it. */
#pragma once

#include "copy/plan.h"

/* A smaller source is never timed: a second read could pop a FIFO, and would not repay its cost. */
#define PB_LARGE_COPY ((size_t)1 << 20)

/*
 * pb_side_find() - Check @size bytes at @pointer, and hold the buffer that they are in.
 *
 * A host buffer comes out as plain host memory until pb_side_attach(). On success the caller ends
 * @side with pb_side_release().
 */
int pb_side_find(struct pb_side *side, const void *pointer, size_t size, bool written);
void pb_side_release(const struct pb_side *side);

/* pb_side_attach() - Find how @scope's GPU reaches @pointer, registering a buffer if it is time. */
int pb_side_attach(struct pb_side *side, const void *pointer, const struct pb_cuda_scope *scope);

/* pb_side_queued() - Make the close of @side's buffer wait for what is now queued on @stream. */
int pb_side_queued(const struct pb_side *side, const struct pb_cuda_scope *scope,
		   struct CUstream_st *stream);

static inline bool pb_side_covers(const struct pb_side *side, const void *pointer, size_t size)
{
	return (uintptr_t)pointer >= side->start && (uintptr_t)pointer + size <= side->end;
}

/* The GPU that a side is on, the destination's first; -1 if both are host memory. */
static inline int pb_sides_gpu(const struct pb_side *dst, const struct pb_side *src)
{
	if (dst->place == PB_PLACE_GPU)
		return dst->gpu;
	return src->place == PB_PLACE_GPU ? src->gpu : -1;
}
