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
	size_t spare;	      /* bytes after the last buffer */
};

struct pb_staging_buffer {
	char *data;
	uintptr_t device_address; /* of @data, for kernels */
	struct CUevent_st *event;
	atomic_bool taken; /* even across a device reset */
	bool in_flight;	   /* the GPU uses it until @event has completed */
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
	_Atomic uint32_t futex;	      /* woken when a buffer is put, or the CPU ends a chunk */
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

/* pb_staging_free() - Wait for @pool's streams, and free it. @scope: see pb_copy_queue_close(). */
void pb_staging_free(struct pb_staging_pool *pool, const struct pb_cuda_scope *scope);

struct pb_staging_spare {
	char *data;
	uintptr_t device_address;
};

static inline struct pb_staging_spare pb_staging_spare(const struct pb_staging_pool *pool)
{
	size_t offset = pool->layout.size * pool->layout.count;

	return (struct pb_staging_spare){ pool->buffers[0].data + offset,
					  pool->device_address + offset };
}

/* pb_staging_get() - Take a buffer. If none is free, *@buffer is NULL unless told to @wait. */
int pb_staging_get(struct pb_staging_buffer **buffer, struct pb_staging_pool *pool, bool wait);

/* pb_staging_put() - Give @buffer back. Set its @in_flight first if the GPU still uses it. */
void pb_staging_put(struct pb_staging_pool *pool, struct pb_staging_buffer *buffer);

/* pb_staging_quiesce() - After a failure, wait until @stream is done with staging buffers. */
void pb_staging_quiesce(struct CUstream_st *stream);

/* One transfer by the copy engine: a part of a staged copy, or all of a direct one. */
struct pb_chunk {
	struct pb_rows by_cpu, by_engine;
	unsigned int streaming;
	bool evicts;
	struct CUstream_st *stream;
	struct CUevent_st *event;	  /* if it is NULL, the whole stream is waited for */
	bool is_last;			  /* of its copy */
	_Atomic unsigned int pieces_left; /* that the CPU has not finished */
	atomic_bool submitted;		  /* to the engine, or it has failed */
	struct pb_deferred_error error;
};

/*
 * A queue has as many @buffers and @chunks as its pool's depth. The rest starts as 0. Its @plan may
 * change between copies, but the direction only while it is empty, and the pieces never.
 */
struct pb_copy_queue {
	struct pb_plan plan;
	struct pb_staging_pool *pool;
	struct pb_staging_buffer *buffers;
	struct pb_chunk *chunks;
	struct CUstream_st *streams[2];
	struct pb_engine *engine; /* or NULL */
	struct pb_async_job *job; /* an item for each piece; NULL if the caller copies at once */
	size_t first_item;	  /* of @job, which may have served before */
	unsigned int pieces;	  /* of each chunk */
	bool unattended;	  /* the caller may be away, so a chunk's last thread submits it */
	_Atomic size_t unstaged;  /* bytes that the CPU is to copy, and has not started on */
	uint64_t last_work;	  /* when the caller last had something to do */
	uint64_t next_call;	  /* of the workers, at the earliest */

	/* The newest copy, which may have more chunks than there is space for. */
	struct pb_rows rows;
	size_t next_part, parts;

	/* Counts of chunks. One is turned when it goes from the CPU to the engine, or back. */
	size_t added, turned, retired;
	struct pb_deferred_error error; /* of the oldest copy's chunks so far */
};

static inline bool pb_copy_queue_is_empty(const struct pb_copy_queue *queue)
{
	return queue->added == queue->retired;
}

/* pb_copy_queue_piece() - Do an item of the job of a queue, which is @context. */
void pb_copy_queue_piece(void *context, size_t item);

/* pb_copy_queue_help() - pb_copy_queue_work() if it is attended. False if the GPU has it all. */
bool pb_copy_queue_help(struct pb_copy_queue *queue, uint64_t backlog);

/* Each GPU has a few queues of this depth, which the copy calls borrow. */
#define PB_STAGED_QUEUES 6
#define PB_STAGED_DEPTH 8
#define PB_STAGED_SPARE (4 * KIB) /* for the words that background copies wait on */

/* pb_staged_setup() - Make @gpu's queues, or else its smaller @bounce buffers. */
int pb_staged_setup(int gpu, bool bounce);

/* pb_staged_pool() - The buffers of those queues. */
const struct pb_staging_pool *pb_staged_pool(int gpu);

/* pb_staged_get() - Wait for a free queue, and borrow it for @plan. *@queue is NULL on failure. */
int pb_staged_get(struct pb_copy_queue **queue, const struct pb_plan *plan, int gpu);

/* pb_staged_put() - Give an empty queue back. This does not call CUDA. */
void pb_staged_put(struct pb_copy_queue *queue);

/* pb_staged_copy() - Copy now, on the library's own streams, after pb_staged_setup(). */
int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu);

/* pb_background_setup() - Make @gpu's lanes, after its queues. 1 if they can work, else 0. */
int pb_background_setup(int gpu);

/*
 * pb_background_copy() - Queue a staged copy on @stream, and leave the CPU's part to threads.
 *
 * @buf holds the host's endpoint. @result is NULL, or as for pb_transfer_detached(). Returns 1,
 * having done nothing, if the caller has to do the copy itself.
 */
int pb_background_copy(const struct pb_rows *rows, const struct pb_plan *plan, struct physbuf *buf,
		       const struct pb_cuda_scope *scope, struct CUstream_st *stream,
		       _Atomic int *result);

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
