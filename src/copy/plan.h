/* SPDX-License-Identifier: MIT */
/* The planner: a pure function from the two sides of a copy to its route. */
#pragma once

#include "cuda/cuda.h"

/* One side of a copy, as far as the route depends on it. */
struct pb_endpoint {
	enum pb_memory_type type;
	int gpu;	      /* for PB_MEMORY_GPU */
	bool uncached;	      /* or write-combining, or I/O memory of unknown type */
	bool incoherent;      /* write-back, but registered as I/O memory: the GPU does not snoop */
	struct physbuf *buf;  /* the open buffer that it is in, or NULL */
	uintptr_t start, end; /* all of this range is alike; for plain memory, all that is known */
	bool mapped;	      /* kernels can reach it, */
	uintptr_t to_device;  /* at its address plus this */
};

enum pb_route {
	PB_ROUTE_MEMCPY,   /* libc's */
	PB_ROUTE_THREADS,  /* libc's, a chunk at a time on several threads */
	PB_ROUTE_STREAM,   /* threads with non-temporal stores */
	PB_ROUTE_UNCACHED, /* threads with aligned streaming accesses to an uncached side */
	PB_ROUTE_DIRECT,   /* the GPU's own copy */
	PB_ROUTE_DRIVER,   /* a small copy to a GPU, which the driver stages */
	PB_ROUTE_STAGED,   /* threads fill or drain pinned chunks beside the copy engine */
};

struct pb_plan {
	enum pb_route route;
	unsigned int threads;	/* the caller included */
	size_t chunk;		/* bytes that a thread takes at a time */
	unsigned int streaming; /* how the CPU moves them: enum pb_streaming */
};

/* pb_plan() - The route for @size bytes, given at most @threads. */
struct pb_plan pb_plan(const struct pb_endpoint *dst, const struct pb_endpoint *src, size_t size,
		       unsigned int threads);

/* pb_route_name() - A stable word for @route, such as "staged". */
const char *pb_route_name(enum pb_route route);
