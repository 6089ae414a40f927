/* SPDX-License-Identifier: MIT */
/* What every kind of memory gives the handle. A new source is one file and one row in source.c. */
#pragma once

#include <physbuf.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/spec.h"

struct pb_pin;
struct pb_source;

/*
 * Mapped memory. A source's open() gets it with @fd, @node and @gpu at -1, @page_size at the base
 * page, @readonly from the spec and the rest 0. Only @pin changes after open.
 */
struct pb_memory {
	const struct pb_source *source;
	void *state; /* the source's own */

	void *data; /* what the caller asked for */
	size_t size;
	void *map; /* the whole pages around it */
	size_t map_size;
	size_t guard; /* inaccessible bytes on each side of @map; 0 if the mapping is not ours */

	int fd;		 /* if not -1, a shared mapping of it at @fd_offset gives @map again */
	off_t fd_offset; /* whoever set @fd closes it */

	size_t page_size;
	int node;
	int gpu;	  /* the CUDA device that it is on, or -1 for host memory */
	void *allocation; /* of ours on that device, in which @map starts a page */

	enum physbuf_cache cache;
	char cache_evidence[256];

	bool readonly;
	bool allocated;	 /* by the library, or by another process under this name */
	bool ram;	 /* known to be RAM, so that reading it has no effect */
	bool io;	 /* raw frames (VM_IO or VM_PFNMAP), which the kernel will not pin */
	bool locked;	 /* cannot be swapped out */
	bool fixed;	 /* cannot move, even without a pin */
	bool needs_sync; /* DMA is not coherent with this mapping */

	struct pb_pin *_Atomic pin; /* set once the pages are pinned */
};

/* Whether the CPU must treat @mem as uncached, as it does I/O memory of unknown type. */
static inline bool pb_memory_is_uncached(const struct pb_memory *mem)
{
	return mem->cache == PHYSBUF_CACHE_UNKNOWN ? mem->io :
						     mem->cache != PHYSBUF_CACHE_WRITE_BACK;
}

/* Where the first byte of @mem is in the file of @mem->fd. */
static inline uint64_t pb_memory_file_offset(const struct pb_memory *mem)
{
	return (uint64_t)(mem->fd_offset + ((char *)mem->data - (char *)mem->map));
}

enum pb_owner {
	PB_FOR_CPU,
	PB_FOR_DEVICE,
};

/* Ranges have been checked against @size before any of these is called. */
struct pb_source {
	const char *name;

	/* Undo open. A forked child (@inherited) must leave what the parent relies on alone. */
	void (*close)(struct pb_memory *mem, bool inherited);

	/* The physical extent at @offset; the caller cuts it off at @size. NULL if there is none.
	 */
	int (*extent)(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent);

	/* Where a driver knows the bus address for @device: 0, or 1 if it does not. May be NULL. */
	int (*bus_extent)(struct pb_memory *mem, const char *device, size_t offset,
			  struct physbuf_extent *extent);

	/* The driver's way to hand a range over. NULL if that is up to the CPU. */
	int (*sync)(struct pb_memory *mem, size_t offset, size_t size,
		    enum physbuf_direction direction, enum pb_owner owner);

	/* Show it to other processes, once nothing else can fail the open. May be NULL. */
	int (*publish)(struct pb_memory *mem);
};

/* pb_memory_open() - Open what @spec names, and hold it to the spec's cache= and contiguous. */
int pb_memory_open(struct pb_memory *mem, const struct pb_spec *spec);
void pb_memory_close(struct pb_memory *mem, bool inherited);

/* The ways to open a spec. Each sets @mem->source, or fails and leaves nothing behind. */
int pb_pages_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_reserved_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_file_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_gpu_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_fd_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_wrap_open(struct pb_memory *mem, const struct pb_spec *spec);
