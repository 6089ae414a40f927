/* SPDX-License-Identifier: MIT */
/*
 * Pools of pinned staging buffers, through which the CPU and a GPU exchange data that the GPU
 * cannot reach where it is. Each use of staging memory is a pool with a layout of its own.
 */
#pragma once

#include <stdatomic.h>

#include "cuda/cuda.h"
#include "source/source.h"

#define PB_STAGING_BUFFERS_MAX 32

struct pb_staging_layout {
	size_t size; /* of each buffer */
	unsigned int count;
	unsigned int events;  /* for each buffer, up to 2 */
	unsigned int streams; /* for the whole pool, up to 4 */
};

struct pb_staging_buffer {
	char *data;
	uintptr_t device_address; /* of @data, for kernels */
	struct CUevent_st *events[2];
	atomic_bool taken;
	bool in_flight; /* the GPU uses it until events[0] has completed */
};

/* Starts as { 0 }. */
struct pb_staging_pool {
	struct pb_staging_layout layout;
	struct pb_memory memory; /* its data is NULL until it is allocated */
	void *from_driver;	 /* used instead, on a GPU that cannot register memory */
	uintptr_t device_address;
	uint64_t epoch;		      /* of the context that has the registration and the handles */
	_Atomic uint64_t ready_epoch; /* the same, once nothing is missing */
	_Atomic uint32_t futex;
	struct CUstream_st *streams[4];
	struct pb_staging_buffer buffers[PB_STAGING_BUFFERS_MAX];
};

/*
 * pb_staging_setup() - Make @pool ready for @scope's GPU, unless it has been since the last reset.
 *
 * The first call sets the layout and allocates the memory. That outlives a device reset, which
 * undoes only the registration, the events and the streams.
 */
int pb_staging_setup(struct pb_staging_pool *pool, const struct pb_staging_layout *layout,
		     const struct pb_cuda_scope *scope);

/*
 * pb_staging_free() - Free a pool that is no longer in use, and that has no events or streams.
 *
 * @scope is NULL if the context was reset, or if the pool was @inherited through a fork.
 */
void pb_staging_free(struct pb_staging_pool *pool, const struct pb_cuda_scope *scope,
		     bool inherited);

static inline bool pb_staging_is_ready(const struct pb_staging_pool *pool,
				       const struct pb_cuda_scope *scope)
{
	return pool->ready_epoch == scope->epoch;
}

/* pb_staging_get() - Take a buffer. If none is free, *@buffer is NULL unless told to @wait. */
int pb_staging_get(struct pb_staging_buffer **buffer, struct pb_staging_pool *pool, bool wait);

/* pb_staging_put() - Give @buffer back. Set its @in_flight first if the GPU still uses it. */
void pb_staging_put(struct pb_staging_pool *pool, struct pb_staging_buffer *buffer);

/* pb_staging_quiesce() - After a failure, wait until @stream is done with staging buffers. */
void pb_staging_quiesce(struct CUstream_st *stream);
