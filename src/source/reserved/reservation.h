/* SPDX-License-Identifier: MIT */
/* Finding the memory that was set aside at boot. */
#pragma once

#include "source/reserved/memory_map.h"

#define PB_RESERVATION_SPEC_MAX (NAME_MAX + 32)

/* Whole pages that pass the safety check. It points into the survey that it came from. */
struct pb_reservation {
	uint64_t address, size;
	bool confirmed;			    /* by /proc/iomem; false if that is hidden */
	const struct pb_mem_item *item;	    /* the word of the kernel line that made it, or NULL */
	const struct pb_dt_node *node;	    /* or the device-tree node */
	char spec[PB_RESERVATION_SPEC_MAX]; /* opens it, such as "reserved:1G@0x100000000" */
};

/*
 * pb_reservation_next() - Step to the next reservation, in order of address.
 *
 *	for (struct pb_reservation found = { 0 }; pb_reservation_next(&survey, &found);)
 */
bool pb_reservation_next(const struct pb_memory_map *memory_map, struct pb_reservation *found);

/* pb_reservation_only() - The machine's one reservation, or a refusal that lists them. */
int pb_reservation_only(const struct pb_memory_map *memory_map, struct pb_reservation *found);

/* pb_reservation_by_node() - The range of the device-tree node at @path, not yet checked. */
int pb_reservation_by_node(const struct pb_memory_map *memory_map, const char *path,
			   struct pb_reservation *found);

/* pb_reservation_offer() - Add the reservations nearest to a range to the message. Gives @error. */
int pb_reservation_offer(const struct pb_memory_map *memory_map, uint64_t address, uint64_t size,
			 int error);
