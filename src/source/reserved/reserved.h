/* SPDX-License-Identifier: MIT */
/* Physical memory that was reserved at boot, through /dev/mem. */
#pragma once

#include "source/source.h"

/* devmem_access.c: why /dev/mem cannot be opened. */

struct pb_devmem_diagnosis {
	int error;		    /* the negative errno to report */
	const char *cause, *remedy; /* static */
};

/* pb_devmem_diagnose() - Explain @error, from an open() of /dev/mem. */
struct pb_devmem_diagnosis pb_devmem_diagnose(const char *root, int error);

/* pb_devmem_open_error() - Fail with the cause and the fix for @error from open() of @path. */
int pb_devmem_open_error(const char *root, const char *path, int error);

/* pb_devmem_is_built() - Whether the kernel has the device, as far as is known. */
bool pb_devmem_is_built(const char *root);

/* memory_map.c: what a physical address is, according to each of the machine's memory maps. */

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

/* e820.c: the E820 map of x86 Linux, after the kernel command line has modified it. */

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

/* node_fault.c: why a child of /reserved-memory gives no memory that can be opened. */

/* People copy mem= from instructions for x86. */
#define PB_DT_MEM_LIMIT                                                                     \
	"with a device tree, mem= limits the amount of RAM but reserves no range, and the " \
	"boot loader may leave the tree itself in the rest"

/* pb_node_add_fault() - Append the cause and the fix for @node to the message. */
void pb_node_add_fault(const struct pb_devicetree *tree, const struct pb_dt_node *node);

/*
 * pb_nodes_add_faults() - Do that for the nodes with a fault, and return whether there are any.
 * Unless @address is NULL, only those count that are, or may be, at *@address.
 */
bool pb_nodes_add_faults(const struct pb_memory_map *map, const uint64_t *address);

/* range_check.c: the safety check. */

/*
 * pb_range_check() - Fail unless every page of a range is RAM that nothing else uses.
 *
 * Return: 0; -EBUSY if something uses it; -ENXIO if it is not RAM; -EPERM if the memory map cannot
 * tell. @force overrides only that last case, and the result is then 1.
 */
int pb_range_check(const char *root, uint64_t address, uint64_t size, bool force);

struct pb_range_request {
	uint64_t address, size;
	const struct pb_dt_node *node; /* if the caller named one */
	bool force;
};

/* pb_range_request_check() - Do pb_range_check() against a memory map that is already read. */
int pb_range_request_check(const struct pb_memory_map *map, const struct pb_range_request *request);

/* pb_range_mmap_error() - Fail with the reason why mmap() gave EPERM for a range that passed. */
int pb_range_mmap_error(const struct pb_memory_map *map, const struct pb_range_request *request);

/* reservation.c: finding the memory that was reserved at boot. */

#define PB_RESERVATION_SPEC_MAX (NAME_MAX + 32)

/* Whole pages that pass the safety check. The pointers refer into the memory map. */
struct pb_reservation {
	uint64_t address, size;
	bool confirmed;			    /* by /proc/iomem; false if that is hidden */
	const struct pb_mem_item *item;	    /* the kernel parameter that made it, or NULL */
	const struct pb_dt_node *node;	    /* or the device-tree node */
	char spec[PB_RESERVATION_SPEC_MAX]; /* opens it, such as "reserved:1G@0x100000000" */
};

/*
 * pb_reservation_next() - Step to the next reservation, in order of address.
 *
 *	for (struct pb_reservation found = { 0 }; pb_reservation_next(&map, &found);)
 */
bool pb_reservation_next(const struct pb_memory_map *map, struct pb_reservation *found);

/* pb_reservation_only() - Get the only reservation, or fail with a list of the choices. */
int pb_reservation_only(const struct pb_memory_map *map, struct pb_reservation *found);

/* pb_reservation_by_node() - Get the range of the device-tree node at @path, unchecked. */
int pb_reservation_by_node(const struct pb_memory_map *map, const char *path,
			   struct pb_reservation *found);

/* pb_reservation_suggest() - Append the nearest reservations to the message. Returns @error. */
int pb_reservation_suggest(const struct pb_memory_map *map, uint64_t address, uint64_t size,
			   int error);

/* pb_reservation_suggest_dax() - Append how to open the range of @item, a '!', as device DAX. */
int pb_reservation_suggest_dax(const struct pb_memory_map *map, const struct pb_mem_item *item,
			       int error);
