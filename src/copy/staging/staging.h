/* SPDX-License-Identifier: MIT */
/*
 * Pools of pinned staging buffers, through which the CPU and a GPU exchange data that the GPU
 * cannot reach where it is. Each use of staging memory is a pool with a layout of its own.
 */
#pragma once

#include <stdatomic.h>

#include "copy/copy.h"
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

/*
 * A small copy from a GPU to pageable memory, through one bounce buffer. With one chunk there is
 * nothing to overlap, so it is queued on the caller's own stream. A program that fetches only small
 * results never pays for the double buffers.
 */

int pb_bounce_setup(const struct pb_cuda_scope *scope);

/*
 * pb_bounce_fetch() - Copy @rows, of at most PB_BOUNCE_SIZE bytes, after the work on @stream.
 *
 * Returns 1, having done nothing, if every bounce buffer is in use: their streams may be stalled.
 */
int pb_bounce_fetch(const struct pb_rows *rows, unsigned int streaming,
		    const struct pb_cuda_scope *scope, struct CUstream_st *stream);

/*
 * A descriptor buffer holds the scatter-gather list for one launch of the gather kernel, in pinned
 * memory. The list grows from its front. From its back grow the bytes of those pieces whose host
 * endpoint is pageable.
 */

/* A list that is being built. */
struct pb_sg_list {
	struct pb_staging_buffer *buffer; /* NULL between lists */
	int gpu;
	unsigned int count;
	size_t back; /* the offset at which the packed bytes start */
	bool fetches;
};

/*
 * pb_gather_setup() - Load the kernel and make the descriptor buffers, once for each GPU reset.
 *
 * Returns 1 if batches can use them, 0 if the kernel cannot be loaded, or a negative errno. @scope
 * is the primary context. With @preparing, a failed load is tried again now, and not later.
 */
int pb_gather_setup(const struct pb_cuda_scope *scope, bool preparing);

/* pb_sg_start() - Start an empty list. Waits if the GPU still uses every descriptor buffer. */
int pb_sg_start(struct pb_sg_list *list, int gpu);

/* These add a piece, or return false if the list is full. @streaming is as for pb_cpu_copy(). */
bool pb_sg_add(struct pb_sg_list *list, uintptr_t dst, uintptr_t src, size_t size);
bool pb_sg_pack(struct pb_sg_list *list, uintptr_t dst, const void *src, size_t size,
		unsigned int streaming);
bool pb_sg_fetch(struct pb_sg_list *list, void *dst, uintptr_t src, size_t size,
		 unsigned int streaming);

/* pb_sg_submit() - Launch the kernel and end @list. If it has fetches, wait and unpack them. */
int pb_sg_submit(struct pb_sg_list *list, struct CUstream_st *stream);

/* pb_sg_end() - End @list, if one was started, and give its descriptor buffer back. */
void pb_sg_end(struct pb_sg_list *list);

/*
 * Large copies between a GPU and pageable memory. Each thread takes a double buffer: the CPU works
 * on one half while the GPU's copy engine works on the other. Copies share no queue.
 */

int pb_double_buffers_setup(int gpu);

/*
 * pb_staged_copy() - Copy now, on the library's own streams. The bytes are there on return.
 *
 * Call pb_double_buffers_setup() for @gpu first.
 */
int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu, bool to_gpu);
