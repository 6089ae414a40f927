/* SPDX-License-Identifier: MIT */
/* Maps of the physical address space: the kernel's, and the one that the firmware gave it. */
#pragma once

#include "base/util.h"

struct pb_region {
	uint64_t start, end; /* @end is exclusive */
	unsigned int depth;
	char name[60];
};

/* Starts out zeroed. pb_regions_free() is safe after any failure. */
struct pb_regions {
	struct pb_region *at;
	size_t count;
};

int pb_regions_add(struct pb_regions *regions, uint64_t start, uint64_t end, const char *name);
void pb_regions_free(struct pb_regions *regions);

/*
 * pb_iomem_parse() - Add the entries of /proc/iomem, each parent before its children.
 *
 * Adds none if the addresses are hidden, as they are from a reader without CAP_SYS_ADMIN.
 */
int pb_iomem_parse(struct pb_regions *regions, const char *text);
int pb_iomem_read(struct pb_regions *regions, const char *root);

/* pb_firmware_map_read() - Add /sys/firmware/memmap, in no order. Adds none if it is absent. */
int pb_firmware_map_read(struct pb_regions *regions, const char *root);

/*
 * pb_covers() - Whether [@start, @end) contains @address.
 *
 * Lowers *@until to the next address at which the answer changes. After calling it for every range
 * in several maps, the caller knows that all of them are uniform from @address to *@until.
 */
static inline bool pb_covers(uint64_t start, uint64_t end, uint64_t address, uint64_t *until)
{
	if (address >= end)
		return false;
	*until = MIN(*until, address < start ? start : end);
	return address >= start;
}

/* pb_regions_find() - Return the last entry that contains @address, or NULL. Lowers *@until. */
const struct pb_region *pb_regions_find(const struct pb_regions *regions, uint64_t address,
					uint64_t *until);
