/* SPDX-License-Identifier: MIT */
/* The planner, and the routes that it chooses from. */
#pragma once

#include "cuda/cuda.h"

/* The planner: pure functions from a copy's endpoints and shape to its route. */

/* The largest chunk of a staged copy, and so the size of each staging buffer. */
#define PB_CHUNK_MAX (2 * MIB)

/* Below this, the driver sends data inside its commands, and one bounce fetches it sooner. */
#define PB_STAGED_MIN (64 * KIB)

/* A smaller staged copy may go as one chunk on one thread. Larger copies overlap. */
#define PB_BOUNCE_SIZE MIB

/* An asynchronous staged copy of this size is left to threads even if its stream is idle. */
#define PB_BACKGROUND_MIN (2 * MIB)

/* So many staged copies can wait on one stream. The next one blocks. */
#define PB_BACKGROUND_COPIES 1024

/*
 * The largest copies for which the CPU beats the copy engine's 7 to 10 us, through a GPU's BAR. It
 * writes 64 KiB in 6 us, but a read waits for each cache line.
 */
#define PB_MAPPED_WRITE_MAX (64 * KIB)
#define PB_MAPPED_READ_MAX KIB

/* The source or the destination of a copy, as far as the route depends on it. */
struct pb_endpoint {
	enum pb_memory_type type;
	int gpu;	      /* for PB_MEMORY_GPU */
	bool uncached;	      /* or write-combining, or I/O memory of unknown type */
	bool incoherent;      /* write-back, but registered as I/O memory: the GPU does not snoop */
	struct physbuf *buf;  /* the open buffer that it is in, or NULL */
	uintptr_t start, end; /* the range that all this is known to hold for */
	bool mapped;	      /* kernels can reach it, */
	uintptr_t to_device;  /* at its address plus this */
	uintptr_t to_host;    /* for GPU memory: 0, or the same for the CPU, through the BAR */
	bool gpu_bar;	      /* it is the CPU's mapping of such memory */
};

static inline bool pb_endpoint_covers(const struct pb_endpoint *endpoint, const void *pointer,
				      size_t size)
{
	return (uintptr_t)pointer >= endpoint->start && (uintptr_t)pointer + size <= endpoint->end;
}

/* The GPU that an endpoint is on, the destination's first; -1 if both are host memory. */
static inline int pb_endpoints_gpu(const struct pb_endpoint *dst, const struct pb_endpoint *src)
{
	if (dst->type == PB_MEMORY_GPU)
		return dst->gpu;
	return src->type == PB_MEMORY_GPU ? src->gpu : -1;
}

/* A copy to be planned. */
struct pb_copy {
	struct pb_rows rows;
	const struct pb_endpoint *dst, *src;
	bool wait; /* the caller waits for it, and its stream is the default one */
	bool lone; /* no staged copy came just before it, so the workers may be asleep */
};

enum pb_route {
	PB_ROUTE_MEMCPY,   /* libc's */
	PB_ROUTE_THREADS,  /* libc's, a chunk at a time on several threads */
	PB_ROUTE_STREAM,   /* threads with non-temporal stores */
	PB_ROUTE_UNCACHED, /* threads with aligned streaming accesses to uncached memory */
	PB_ROUTE_DIRECT,   /* the GPU's own DMA */
	PB_ROUTE_DRIVER,   /* a copy that the driver stages as fast as one thread could */
	PB_ROUTE_STAGED,   /* threads fill or drain pinned buffers beside the copy engine */
	PB_ROUTE_MAPPED,   /* a small copy, which the CPU does through the GPU's BAR */
};

struct pb_plan {
	enum pb_route route;
	unsigned int threads;	/* the caller included */
	size_t chunk;		/* bytes that a thread, or the copy engine, takes at a time */
	unsigned int streaming; /* how the CPU moves them: enum pb_streaming */
	size_t width;		/* how much of each row this covers; the rest needs another plan */
	bool to_gpu;
	bool bounce;	/* PB_ROUTE_STAGED: through one bounce buffer, on the caller's stream */
	bool blocking;	/* PB_ROUTE_DRIVER: by the driver's blocking call */
	bool read_back; /* the CPU's stores are posted, and only a read waits for their arrival */

	/* For PB_ROUTE_STAGED */
	unsigned int pieces;	   /* of each chunk, which threads copy side by side */
	bool evicts;		   /* drained buffers are pushed out of the cores' caches */
	size_t streaming_min;	   /* a smaller chunk is staged with memcpy() */
	size_t backlog_per_thread; /* a thread takes part for each so many bytes that wait */
	unsigned int depth;	   /* of a feed: chunks that can be under way */
};

/* pb_plan() - Choose the route for @copy, given at most @threads. */
struct pb_plan pb_plan(const struct pb_copy *copy, unsigned int threads);

/* pb_plan_background() - The same for a staged copy that the caller will not wait for. */
struct pb_plan pb_plan_background(const struct pb_copy *copy, unsigned int threads);

/* pb_plan_conversion() - The same for one row on the host that becomes @dst_size bytes. */
struct pb_plan pb_plan_conversion(const struct pb_copy *copy, size_t dst_size,
				  unsigned int threads);

/* pb_plan_capture() - Whether a graph can replay @plan for @copy: the CPU has no part in it. */
bool pb_plan_capture(const struct pb_copy *copy, const struct pb_plan *plan);

/* pb_plan_batch() - Whether a batch of @count copies is worth a launch of the gather kernel. */
bool pb_plan_batch(size_t count);

/* pb_plan_gather() - Whether the gather kernel on @gpu takes this @copy of such a batch. */
bool pb_plan_gather(const struct pb_copy *copy, int gpu);

/* pb_plan_feed() - Plan the stream from a ring in @src to @depth blocks on a GPU. */
struct pb_plan pb_plan_feed(const struct pb_endpoint *src, size_t ring_size, size_t block_size,
			    unsigned int depth);

/* pb_route_name() - A stable word for @route, such as "staged". */
const char *pb_route_name(enum pb_route route);

/* From a pointer to what the planner needs to know about it. */

/* A smaller source is never timed: a second read could pop a FIFO, and would not repay its cost. */
#define PB_LARGE_COPY ((size_t)1 << 20)

/*
 * pb_endpoint_get() - Check @size bytes at @pointer, and hold their buffer until pb_endpoint_put().
 *
 * A host buffer comes out as pageable memory until pb_endpoint_attach().
 */
int pb_endpoint_get(struct pb_endpoint *endpoint, const void *pointer, size_t size, bool written);
void pb_endpoint_put(const struct pb_endpoint *endpoint);

/* pb_endpoint_attach() - Find how @scope's GPU reaches @pointer. It may register the buffer. */
int pb_endpoint_attach(struct pb_endpoint *endpoint, const void *pointer,
		       const struct pb_cuda_scope *scope);

/* pb_endpoint_queued() - Make the close of the buffer wait for what is now queued on @stream. */
int pb_endpoint_queued(const struct pb_endpoint *endpoint, const struct pb_cuda_scope *scope,
		       struct CUstream_st *stream);

/* pb_endpoint_used() - The same for all work in @gpu's primary context, and in the closer's own. */
void pb_endpoint_used(const struct pb_endpoint *endpoint, int gpu);

/* Work that the CPUs do alone, spread over the workers. */

/* pb_plan_here() - pb_plan(), for the threads that this process may use now. */
struct pb_plan pb_plan_here(const struct pb_copy *copy);

void pb_host_copy(const struct pb_rows *rows, const struct pb_plan *plan);
void pb_host_fill(char *dst, int byte, size_t size, const struct pb_plan *plan);

struct pb_unpacker;

/* pb_host_convert() - Plan and run a conversion of the row of @copy to @dst_size bytes. */
void pb_host_convert(const struct pb_unpacker *unpacker, const struct pb_copy *copy,
		     size_t dst_size);

/* pb_host_flush() - Write back and drop the CPUs' cached lines of a range. */
void pb_host_flush(const char *start, size_t size);

/* What a copy would do, for reports. */

struct pb_preview {
	struct pb_endpoint dst, src;
	struct pb_plan plan;
	unsigned int wanted_threads; /* what the plan would take if there were no limit */
};

/*
 * pb_copy_preview() - Check and plan as physbuf_copy() does, registration included, and stop there.
 *
 * A NULL pointer stands for pageable memory. The buffers in the result are valid while they are
 * open. With @src_is_device, a source that a copy would time is not read, and counts as uncached.
 */
int pb_copy_preview(struct pb_preview *preview, const void *dst, const void *src, size_t size,
		    bool src_is_device);

/* pb_gather_error() - Why the gather kernel did not load on @gpu, or NULL. */
const char *pb_gather_error(int gpu);

/* pb_background_is_unusable() - Whether @gpu's streams have been found unable to wait on a word. */
bool pb_background_is_unusable(int gpu);

/* pb_routine_name() - The instruction set that moves uncached memory here, such as "avx2". */
const char *pb_routine_name(void);

/* One copy, from its checks to its last byte. */

/* pb_transfer() - Copy @rows in order on @stream. With @wait, the stream is the default one. */
int pb_transfer(struct pb_rows rows, struct CUstream_st *stream, bool wait);

/*
 * pb_transfer_detached() - The same, but the stream's later work waits only until the GPU is done
 * with its endpoint. *@result is 0 until the CPU is done too, and then 1, or a negative errno if
 * the GPU has failed. If this call fails, the copy is no longer under way.
 */
int pb_transfer_detached(struct pb_rows rows, struct CUstream_st *stream, _Atomic int *result);

/* pb_transfer_to_pageable() - pb_transfer() with @wait, to pageable memory that is in no buffer. */
int pb_transfer_to_pageable(struct pb_rows rows);

/* pb_check_capture() - Queue nothing, and fail unless a graph on @stream could replay @rows. */
int pb_check_capture(struct pb_rows rows, struct CUstream_st *stream);

/* pb_batch_check_overlap() - -EINVAL if one of these valid copies writes what another touches. */
int pb_batch_check_overlap(const struct physbuf_copy_op *ops, size_t count);

/*
 * A staging queue runs copies between a GPU and the host, and retires them in the order in which
 * they were added. One thread at a time calls these functions, in the context of its streams.
 */

struct pb_copy_queue;

/* What a queue gives its chunks to, in place of pb_cuda_copy(). */
struct pb_engine {
	int (*copy)(struct pb_engine *engine, const struct pb_rows *rows,
		    struct CUstream_st *stream);
	/* Unless NULL, this replaces the events, and answers like pb_cuda_event_done(). */
	int (*poll)(struct pb_engine *engine, size_t chunk);
};

/*
 * pb_copy_queue_open() - Make a queue with its own buffers and streams, for a @plan from
 * pb_plan_feed().
 *
 * Workers fill its buffers in the background, and call @engine. On the direct route, each copy is
 * one chunk.
 */
int pb_copy_queue_open(struct pb_copy_queue **out, const struct pb_plan *plan,
		       struct pb_engine *engine, const struct pb_cuda_scope *scope);

/* pb_copy_queue_close() - Wait for what has started. @scope is NULL after a reset or a fork. */
void pb_copy_queue_close(struct pb_copy_queue *queue, const struct pb_cuda_scope *scope);

/* pb_copy_queue_add() - Add a copy to a queue that is not full. Retiring it shows any failure. */
void pb_copy_queue_add(struct pb_copy_queue *queue, const struct pb_rows *rows);
bool pb_copy_queue_is_full(const struct pb_copy_queue *queue);

/*
 * pb_copy_queue_retire() - Move the chunks along, and look at the oldest copy.
 *
 * Return: 0 if it is under way. Otherwise it has left the queue, and no longer uses its memory: 1
 * if it succeeded, or a negative errno.
 */
int pb_copy_queue_retire(struct pb_copy_queue *queue);

/*
 * pb_copy_queue_work() - Do one step towards the end of the oldest copy, or wait for one.
 *
 * @backlog is the bytes that wait to be added. It decides how many workers take part.
 */
void pb_copy_queue_work(struct pb_copy_queue *queue, uint64_t backlog);

/* pb_copy_queue_delegate() - Have workers continue while the caller is away. */
void pb_copy_queue_delegate(struct pb_copy_queue *queue, uint64_t backlog);
