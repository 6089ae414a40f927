/* SPDX-License-Identifier: MIT */
/* The planner: pure functions from a copy's endpoints and shape to its route. */
#pragma once

#include "base/memory_type.h"
#include "base/rows.h"

/* The largest chunk of a staged copy, and so the size of each half of a double buffer. */
#define PB_CHUNK_MAX (2 * MIB)

/* A bounce beats the driver's staging by 1 us at 4 KiB and 4 us at 64. Larger copies overlap. */
#define PB_BOUNCE_SIZE (128 * KIB)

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
};

enum pb_route {
	PB_ROUTE_MEMCPY,   /* libc's */
	PB_ROUTE_THREADS,  /* libc's, a chunk at a time on several threads */
	PB_ROUTE_STREAM,   /* threads with non-temporal stores */
	PB_ROUTE_UNCACHED, /* threads with aligned streaming accesses to uncached memory */
	PB_ROUTE_DIRECT,   /* the GPU's own DMA */
	PB_ROUTE_DRIVER,   /* a small copy to a GPU, which the driver stages */
	PB_ROUTE_STAGED,   /* threads fill or drain pinned buffers beside the copy engine */
	PB_ROUTE_MAPPED,   /* a small copy, which the CPU does through the GPU's BAR */
};

struct pb_plan {
	enum pb_route route;
	unsigned int threads;	/* the caller included */
	size_t chunk;		/* bytes that a thread takes at a time */
	unsigned int streaming; /* how the CPU moves them: enum pb_streaming */
	size_t width;		/* how much of each row this covers; the rest needs another plan */
	bool bounce;	/* PB_ROUTE_STAGED: through one bounce buffer, on the caller's stream */
	bool blocking;	/* PB_ROUTE_DRIVER: by the driver's blocking call */
	bool read_back; /* the CPU's stores are posted, and only a read waits for their arrival */
};

/* pb_plan() - Choose the route for @copy, given at most @threads. */
struct pb_plan pb_plan(const struct pb_copy *copy, unsigned int threads);

/* pb_plan_capture() - Whether a graph can replay @plan for @copy: the CPU has no part in it. */
bool pb_plan_capture(const struct pb_copy *copy, const struct pb_plan *plan);

/* pb_plan_batch() - Whether a batch of @count copies is worth a launch of the gather kernel. */
bool pb_plan_batch(size_t count);

/* pb_plan_gather() - Whether the gather kernel on @gpu takes this @copy of such a batch. */
bool pb_plan_gather(const struct pb_copy *copy, int gpu);

/* The route of a continuous stream to a GPU. */
struct pb_upload_plan {
	enum pb_route route; /* direct or staged */
	size_t chunk; /* the most bytes to merge into one transfer, or to stage in one buffer */
	unsigned int chunks; /* that can be under way */

	/* For the staged route */
	unsigned int streaming;
	size_t streaming_min; /* a smaller chunk is copied with memcpy() */
	unsigned int threads; /* at most, the caller included */
	size_t backlog_per_thread;
};

/* pb_plan_upload() - Plan the stream from a ring in @src to @depth blocks on a GPU. */
struct pb_upload_plan pb_plan_upload(const struct pb_endpoint *src, size_t ring_size,
				     size_t block_size, unsigned int depth);

/* pb_route_name() - A stable word for @route, such as "staged". */
const char *pb_route_name(enum pb_route route);
