/* SPDX-License-Identifier: MIT */
/* What an x86 kernel says about the cache types of physical ranges. Both files need root. */
#pragma once

#include <physbuf.h>

#include "system/read.h"

#define PB_PAT_LIST "/sys/kernel/debug/x86/pat_memtype_list"

/* The entries of the PAT list that overlap a range. Each mapping has one. */
struct pb_pat {
	unsigned int entries;
	enum physbuf_cache type; /* unknown if they differ, or for write-through and the like */
	char name[24];		 /* the kernel's name for the type */
};

int pb_pat_read(struct pb_pat *pat, const char *root, struct physbuf_extent range);
void pb_pat_parse(struct pb_pat *pat, const char *text, struct physbuf_extent range);

/* The variable MTRRs over a range. The default type is not listed anywhere. */
struct pb_mtrr {
	int index; /* of the strictest register that touches it and is not write-back, or -1 */
	struct physbuf_extent range;
	enum physbuf_cache type; /* unknown for write-through and write-protect */
	bool left_out;		 /* there are write-back registers, but none touches it */
};

int pb_mtrr_read(struct pb_mtrr *mtrr, const char *root, struct physbuf_extent range);
void pb_mtrr_parse(struct pb_mtrr *mtrr, const char *text, struct physbuf_extent range);

static inline bool pb_extents_overlap(struct physbuf_extent a, struct physbuf_extent b)
{
	if (!a.size || !b.size)
		return false;
	return a.address < b.address ? b.address - a.address < a.size :
				       a.address - b.address < b.size;
}
