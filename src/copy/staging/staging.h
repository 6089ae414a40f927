/* SPDX-License-Identifier: MIT */
/* Pinned staging buffers, for data that a GPU cannot reach where it is, and their uses. */
#pragma once

#include "copy/copy.h"
#include "source/source.h"

#define PB_STAGING_BUFFERS_MAX 48

struct pb_staging_layout {
	size_t size; /* of each buffer; 0 for a pool of events alone */
	unsigned int count;
	unsigned int depth;   /* so many adjacent buffers are taken together */
	bool events;	      /* each buffer has one */
	unsigned int streams; /* for the whole pool, up to 4 */
};

struct pb_staging_buffer {
	char *data;
	uintptr_t device_address; /* of @data, for kernels */
	struct CUevent_st *event;
	atomic_bool taken;
	bool in_flight; /* the GPU uses it until @event has completed */
};

/* Each use of staging memory is a pool with a layout of its own. It starts as { 0 }. */
struct pb_staging_pool {
	struct pb_staging_layout layout;
	int gpu;
	unsigned int fork_depth;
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
 * pb_staging_setup() - Make @pool ready for @gpu, unless it has been since the last reset.
 *
 * The first call sets the layout and allocates the memory. That outlives a device reset, which
 * undoes only the registration, the events and the streams.
 */
int pb_staging_setup(struct pb_staging_pool *pool, const struct pb_staging_layout *layout, int gpu);

/* pb_staging_free() - Wait for @pool's streams, and free it. @scope is as for
 * pb_copy_queue_close(). */
void pb_staging_free(struct pb_staging_pool *pool, const struct pb_cuda_scope *scope);

/* pb_staging_get() - Take a buffer. If none is free, *@buffer is NULL unless told to @wait. */
int pb_staging_get(struct pb_staging_buffer **buffer, struct pb_staging_pool *pool, bool wait);

/* pb_staging_put() - Give @buffer back. Set its @in_flight first if the GPU still uses it. */
void pb_staging_put(struct pb_staging_pool *pool, struct pb_staging_buffer *buffer);

/* pb_staging_quiesce() - After a failure, wait until @stream is done with staging buffers. */
void pb_staging_quiesce(struct CUstream_st *stream);

/* One transfer by the copy engine: a part of a staged copy, or all of a direct one. */
struct pb_chunk {
	struct pb_rows by_cpu, by_engine;
	struct CUstream_st *stream;
	struct CUevent_st *event; /* if it is NULL, the whole stream is waited for */
	bool is_last;		  /* of its copy */
	atomic_bool submitted;	  /* to the engine, or it has failed */
	struct pb_deferred_error error;
};

/* A queue has as many @buffers and @chunks as its pool's depth. The rest starts as 0. */
struct pb_copy_queue {
	struct pb_plan plan;
	struct pb_staging_pool *pool;
	struct pb_staging_buffer *buffers;
	struct pb_chunk *chunks;
	struct CUstream_st *streams[2];
	pb_engine_copy *direct;	  /* does each copy whole, if it needs no staging */
	struct pb_async_job *job; /* fills the buffers, unless the caller does. Item n is chunk n */
	_Atomic uint32_t futex;	  /* is woken when a chunk is submitted */
	_Atomic size_t unstaged;  /* bytes that @job has, and that no thread has started on */

	/* The newest copy, which may have more chunks than there is space for. */
	struct pb_rows rows;
	size_t next_part, parts;

	size_t added, retired;		/* counts of chunks */
	struct pb_deferred_error error; /* of the oldest copy's chunks so far */
};

static inline bool pb_copy_queue_is_empty(const struct pb_copy_queue *queue)
{
	return queue->added == queue->retired;
}

/* pb_staged_setup() - Make @gpu's double buffers, or else its far smaller @bounce buffers. */
int pb_staged_setup(int gpu, bool bounce);

/*
 * pb_staged_copy() - Copy now, on the library's own streams, after pb_staged_setup().
 *
 * Each thread runs a queue of two buffers, so that its CPU and the copy engine work side by side.
 */
int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu);

/*
 * pb_bounce_copy() - Copy a single chunk, which has nothing to overlap with, on @stream itself.
 *
 * Returns 1, having done nothing, if every bounce buffer is in use: their streams may be stalled.
 */
int pb_bounce_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu,
		   struct CUstream_st *stream);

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
