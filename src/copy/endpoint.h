/* SPDX-License-Identifier: MIT */
/* From a pointer to what the planner needs to know about it. */
#pragma once

#include "copy/plan.h"
#include "cuda/cuda.h"

/* A smaller source is never timed: a second read could pop a FIFO, and would not repay its cost. */
#define PB_LARGE_COPY ((size_t)1 << 20)

/*
 * pb_endpoint_get() - Check @size bytes at @pointer, and hold the buffer that they are in.
 *
 * A host buffer comes out as pageable memory until pb_endpoint_attach(). On success the caller
 * ends
 * @endpoint with pb_endpoint_put().
 */
int pb_endpoint_get(struct pb_endpoint *endpoint, const void *pointer, size_t size, bool written);
void pb_endpoint_put(const struct pb_endpoint *endpoint);

/* pb_endpoint_attach() - Find how @scope's GPU reaches @pointer, registering a buffer if it is
 * time. */
int pb_endpoint_attach(struct pb_endpoint *endpoint, const void *pointer,
		       const struct pb_cuda_scope *scope);

/* pb_endpoint_queued() - Make the close of @endpoint's buffer wait for what is now queued on
 * @stream. */
int pb_endpoint_queued(const struct pb_endpoint *endpoint, const struct pb_cuda_scope *scope,
		       struct CUstream_st *stream);

/* pb_endpoint_used() - The same for all work in @gpu's primary context, and in the closer's own. */
void pb_endpoint_used(const struct pb_endpoint *endpoint, int gpu);
