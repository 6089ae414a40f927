/* SPDX-License-Identifier: MIT */
/* Finding the memory that was reserved at boot. */
#pragma once

#include "source/reserved/memory_map.h"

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
