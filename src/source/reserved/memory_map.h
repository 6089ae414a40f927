/* SPDX-License-Identifier: MIT */
/* What is at a physical address, by every map that the machine has. */
#pragma once

#include "system/cmdline.h"
#include "system/devicetree.h"
#include "system/regions.h"

#define PB_RAM_PADDING (64 * MIB) /* x86 Linux pads each end of RAM to a multiple of this */

struct pb_memory_map {
	struct pb_cmdline line;
	struct pb_regions firmware; /* empty except on x86 */
	struct pb_regions iomem;    /* empty if it is hidden */
	struct pb_devicetree tree;
};

/* pb_memory_map_read() - Read the maps. The caller frees @memory_map; a failure leaves it empty. */
int pb_memory_map_read(struct pb_memory_map *memory_map, const char *root);
void pb_memory_map_free(struct pb_memory_map *memory_map);

enum pb_use {
	/* Safe. */
	PB_USE_NONE,
	PB_USE_PADDING, /* "RAM buffer": unused, but a strict kernel will not map it */

	/* The maps cannot tell, and force overrides. */
	PB_USE_UNCONFIRMED, /* set aside, but /proc/iomem is hidden */
	PB_USE_UNCHARTED,   /* no map says whether this is RAM */
	PB_USE_WITHHELD,    /* "Reserved" by the firmware, for itself or for anyone */
	PB_USE_OTHER_NODE,  /* a device-tree node that the caller has not named */
	PB_USE_POOL,	    /* a device-tree node that a driver may use */

	/* Never. */
	PB_USE_SYSTEM_RAM,
	PB_USE_LOW, /* the first megabyte of a PC */
	PB_USE_FIRMWARE,
	PB_USE_CLAIMED, /* by a device or a driver */
	PB_USE_HOLE,
};

struct pb_spot {
	enum pb_use use;
	uint64_t until; /* nothing differs before this address */
	bool padded;	/* unconfirmed, and where the kernel puts a "RAM buffer" */

	const struct pb_region *region; /* the entry that decides, or NULL */
	const struct pb_region *inner;	/* the deepest entry of /proc/iomem, or NULL */
	const struct pb_mem_item *item; /* the word that takes it from the kernel, or NULL */
	const struct pb_dt_node *node;	/* or NULL */
};

/* pb_memory_map_lookup() - Judge the byte at @address. @named is the node that the user chose, or
 * NULL.
 */
struct pb_spot pb_memory_map_lookup(const struct pb_memory_map *memory_map, uint64_t address,
				    const struct pb_dt_node *named);

/* The memory map of x86 Linux at one address, once the kernel line has edited it. */
struct pb_e820_spot {
	uint32_t type;			  /* enum pb_e820_type, or another of the kernel's */
	const struct pb_region *firmware; /* the firmware's entry, or NULL */
	bool ram;			  /* by that entry */
	const struct pb_mem_item *item;	  /* the last word that changed @type, or NULL */
};

/* pb_e820_spot() - Replay the line at @address, and lower *@until as pb_covers() does. */
struct pb_e820_spot pb_e820_spot(const struct pb_memory_map *memory_map, uint64_t address,
				 uint64_t *until);

/* pb_e820_name() - What /proc/iomem calls @type. */
const char *pb_e820_name(uint32_t type);

/* pb_e820_is_busy() - Whether the kernel marks @type busy, and so may refuse to map it. */
static inline bool pb_e820_is_busy(uint32_t type)
{
	return type > PB_E820_RESERVED && type != PB_E820_PRAM;
}
