/* SPDX-License-Identifier: MIT */
/* The classification of physical addresses, from every memory map that the machine has. */
#pragma once

#include "system/cmdline.h"
#include "system/devicetree.h"
#include "system/pmem.h"
#include "system/regions.h"

#define PB_RAM_PADDING (64 * MIB) /* x86 Linux pads each end of RAM to a multiple of this */

struct pb_memory_map {
	struct pb_cmdline cmdline;
	struct pb_regions firmware; /* empty except on x86 */
	struct pb_regions iomem;    /* empty if it is hidden */
	struct pb_devicetree tree;
	struct pb_pmem_list pmem; /* read only if the command line declares persistent memory */
};

/* pb_memory_map_read() - Read the maps. The caller frees @map; a failure leaves it empty. */
int pb_memory_map_read(struct pb_memory_map *map, const char *root);
void pb_memory_map_free(struct pb_memory_map *map);

enum pb_region_state {
	/* Safe. */
	PB_REGION_FREE,
	PB_REGION_PADDING, /* "RAM buffer": unused, but a strict kernel will not map it */

	/* The maps cannot tell whether it is safe. The force option overrides these. */
	PB_REGION_UNCONFIRMED,	     /* reserved at boot, but its users are hidden */
	PB_REGION_UNLISTED,	     /* no map says whether this is RAM */
	PB_REGION_FIRMWARE_RESERVED, /* "Reserved" by the firmware, for itself or for anyone */
	PB_REGION_OTHER_NODE,	     /* a device-tree node that the caller has not named */
	PB_REGION_DRIVER_POOL,	     /* a device-tree node that a driver may use */

	/* Never safe. */
	PB_REGION_SYSTEM_RAM,
	PB_REGION_LOW_MEMORY, /* the first megabyte of a PC */
	PB_REGION_FIRMWARE,
	PB_REGION_BUSY, /* in use by a device or a driver */
	PB_REGION_HOLE,
};

struct pb_region_info {
	enum pb_region_state state;
	uint64_t until; /* the end of the region, in which all of this holds */
	bool padded;	/* unconfirmed, and where the kernel puts a "RAM buffer" */

	const struct pb_region *entry;	/* the entry that decides, or NULL */
	const struct pb_region *inner;	/* the deepest entry of /proc/iomem, or NULL */
	const struct pb_mem_item *item; /* the parameter that reserves it, or NULL */
	const struct pb_dt_node *node;	/* or NULL */
};

/* pb_memory_map_lookup() - Classify @address. @named is the node that the user chose, or NULL. */
struct pb_region_info pb_memory_map_lookup(const struct pb_memory_map *map, uint64_t address,
					   const struct pb_dt_node *named);

/* pb_is_system_ram() - Whether /proc/iomem has @address in System RAM; -EPERM if it is hidden. */
int pb_is_system_ram(const char *root, uint64_t address);

/*
 * pb_is_devicetree_ram() - Whether the kernel took @address from the device tree's memory nodes,
 * reserved or not. After mem= it may have dropped that part, and the result is -ENODATA.
 */
int pb_is_devicetree_ram(const char *root, uint64_t address);

/* pb_is_reserved_ram() - Whether all of a range is RAM that was reserved at boot. Needs no root. */
bool pb_is_reserved_ram(const char *root, uint64_t address, uint64_t size);

/* The E820 map of x86 Linux at one address, after the kernel command line has modified it. */
struct pb_e820_region {
	uint32_t type;			  /* enum pb_e820_type, or another of the kernel's */
	const struct pb_region *firmware; /* the firmware's entry, or NULL */
	bool ram;			  /* that entry is System RAM */
	const struct pb_mem_item *item;	  /* the last parameter that changed @type, or NULL */
};

/* pb_e820_lookup() - Apply the command line at @address. Lowers *@until as pb_covers() does. */
struct pb_e820_region pb_e820_lookup(const struct pb_memory_map *map, uint64_t address,
				     uint64_t *until);

/* pb_e820_name() - Return the name of @type in /proc/iomem. */
const char *pb_e820_name(uint32_t type);

/* pb_e820_is_busy() - Whether the kernel marks @type busy, and so may not let user space map it. */
static inline bool pb_e820_is_busy(uint32_t type)
{
	return type > PB_E820_RESERVED && type != PB_E820_PRAM;
}
