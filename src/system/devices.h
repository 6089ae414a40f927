/* SPDX-License-Identifier: MIT */
/* What sysfs says about device DAX, UIO and u-dma-buf. @sysfs is the device's directory. */
#pragma once

#include <physbuf.h>

#include "base/name.h"
#include "system/read.h"

/* A range of a file, and its physical address. */
struct pb_file_range {
	uint64_t offset;
	struct physbuf_extent physical;
};

struct pb_dax {
	uint64_t size;
	uint64_t align;
	int node;
	char driver[32]; /* "device_dax", "kmem" in system-ram mode, or "" */
};

int pb_dax_read(struct pb_dax *dax, const char *root, const char *sysfs);

/* pb_dax_read_ranges() - Read a device's ranges, which needs root. The caller frees them. */
int pb_dax_read_ranges(struct pb_file_range **ranges, size_t *count, const char *root,
		       const char *sysfs);

struct pb_uio_map {
	uint64_t address; /* of its first page; for some kinds of map, the kernel's own pointer */
	uint64_t size;	  /* counted from the start of that page */
	uint64_t offset;  /* of the first byte in that page */
};

int pb_uio_read_map(struct pb_uio_map *map, const char *root, const char *sysfs, uint64_t index);

/*
 * Whether a map is UIO_MEM_PHYS, which sysfs does not say. The other types have struct pages, or
 * show a kernel virtual address.
 */
static inline bool pb_uio_is_physical(const struct pb_uio_map *map, bool pfn_mapping)
{
	return pfn_mapping && map->address && !(map->address >> 52);
}

struct pb_udmabuf {
	uint64_t size;
	uint64_t dma_address;
	bool untranslated;	      /* @dma_address is also the physical address */
	bool coherent;		      /* false where the driver does not say, except on x86 */
	enum physbuf_cache sync_type; /* what sync_mode asks for under O_SYNC */
	bool sync_always;	      /* @sync_type also applies without O_SYNC */
	char pci[PB_PCI_NAME_SIZE];   /* the device that it was made for, or "" */
};

int pb_udmabuf_read(struct pb_udmabuf *buffer, const char *root, const char *sysfs);
