/* SPDX-License-Identifier: MIT */
/* The interface between a kind of memory and the handle. The table of kinds is in source.c. */
#pragma once

#include <physbuf.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "source/options.h"

struct pb_pin;
struct pb_source;

/*
 * Mapped memory. A source's open() receives it with @fd, @node and @gpu at -1, @page_size at the
 * base page size, @readonly from the spec and the rest 0. Only @pin changes after open.
 */
struct pb_memory {
	const struct pb_source *source;
	void *state; /* private to the source */

	void *data; /* the range that the caller asked for */
	size_t size;
	void *map; /* the whole pages that contain that range */
	size_t map_size;
	size_t guard; /* inaccessible bytes on each side of @map; 0 if the mapping is not ours */

	int fd;		 /* mapping it shared at @fd_offset aliases @map; or -1 */
	off_t fd_offset; /* the code that sets @fd also closes it */

	size_t page_size;
	int node;
	int gpu;	  /* the CUDA device that it is on, or -1 for host memory */
	void *allocation; /* the library's GPU allocation, which contains @map */
	void *host;	  /* for GPU memory with the option "mapped": @data, for the CPU */

	enum physbuf_cache cache;
	char cache_evidence[256];

	bool readonly;
	bool allocated;	 /* by the library, or by another process under this name */
	bool ram;	 /* known to be RAM, so that a read has no side effect */
	bool io;	 /* a PFN mapping (VM_IO or VM_PFNMAP), which cannot be pinned */
	bool locked;	 /* cannot be swapped out */
	bool fixed;	 /* cannot be migrated, even without a pin */
	bool needs_sync; /* DMA is not coherent with this mapping */
	bool contiguous; /* its allocator guarantees that, and shows no addresses */
	bool gpu_bar;	 /* this is the @host mapping of a GPU buffer, so stores are posted */

	struct pb_pin *_Atomic pin; /* set once the pages are pinned */
};

static inline const char *pb_cache_name(enum physbuf_cache cache)
{
	static const char *const names[] = { "unknown", "write-back", "write-combining",
					     "uncached" };

	return names[cache];
}

/* Whether the CPU must treat @mem as uncached, as it does I/O memory of unknown type. */
static inline bool pb_memory_is_uncached(const struct pb_memory *mem)
{
	return mem->cache == PHYSBUF_CACHE_UNKNOWN ? mem->io :
						     mem->cache != PHYSBUF_CACHE_WRITE_BACK;
}

/* Return the CPU's address of @mem's first byte, or NULL for GPU memory that is not mapped. */
static inline void *pb_memory_for_cpu(const struct pb_memory *mem)
{
	return mem->gpu < 0 ? mem->data : mem->host;
}

/* Return the offset of @mem's first byte in the file that @mem->fd has open. */
static inline uint64_t pb_memory_file_offset(const struct pb_memory *mem)
{
	return (uint64_t)(mem->fd_offset + ((char *)mem->data - (char *)mem->map));
}

enum pb_owner {
	PB_FOR_CPU,
	PB_FOR_DEVICE,
};

/* The operations on open memory. The caller has checked each range against @mem->size. */
struct pb_source {
	const char *name;

	/* Undo open(). In a forked child (@inherited), leave what the parent relies on intact. */
	void (*close)(struct pb_memory *mem, bool inherited);

	/* Get the physical extent at @offset, which the caller clips. NULL if there are none. */
	int (*extent)(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent);

	/* Get the driver's bus address for @device. Returns 1 if it has none. May be NULL. */
	int (*bus_extent)(struct pb_memory *mem, const char *device, size_t offset,
			  struct physbuf_extent *extent);

	/* Have the driver sync a range for @owner. If NULL, the library maintains the cache. */
	int (*sync)(struct pb_memory *mem, size_t offset, size_t size,
		    enum physbuf_direction direction, enum pb_owner owner);

	/* Return a new descriptor of the dma-buf that the memory is. May be NULL. */
	int (*export_dmabuf)(const struct pb_memory *mem, int *fd);

	/* Make the memory visible to other processes, as the last step of open. May be NULL. */
	int (*publish)(struct pb_memory *mem);
};

int pb_spec_parse(struct pb_spec *spec, const char *text);

/* pb_spec_parse_options() - Parse options alone, for memory of @kind. @text may be NULL. */
int pb_spec_parse_options(struct pb_spec *spec, enum pb_kind kind, const char *text);

/* pb_spec_names_source() - Whether @text starts with a source's name, then ':', ',' or nothing. */
bool pb_spec_names_source(const char *text);

/* pb_spec_allocates() - Whether opening @spec always makes new memory, which holds no data yet. */
bool pb_spec_allocates(const struct pb_spec *spec);

/* pb_memory_open() - Open what @spec names, and enforce its cache= and contiguous options. */
int pb_memory_open(struct pb_memory *mem, const struct pb_spec *spec);
void pb_memory_close(struct pb_memory *mem, bool inherited);

/* The open() functions in the table. Each sets @mem->source, or fails and holds nothing. */
int pb_pages_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_reserved_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_file_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_dmaheap_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_gpu_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_fd_open(struct pb_memory *mem, const struct pb_spec *spec);
int pb_wrap_open(struct pb_memory *mem, const struct pb_spec *spec);

/* pb_reserved_parse_range() - Parse the "SIZE[@ADDRESS]" that follows "reserved:". */
int pb_reserved_parse_range(struct pb_spec *spec, char *text);
