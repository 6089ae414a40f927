/* SPDX-License-Identifier: MIT */
/*
 * Getting one physical extent from an allocator that promises none: allocate more pages than are
 * needed, sort them by address, keep a run of adjacent pages, and map those in order.
 */
#pragma once

#include "source/source.h"

struct pb_page_frame {
	uint64_t address; /* 0 for a page that cannot be used */
	size_t offset;	  /* where it is mapped */
};

/*
 * pb_find_run() - Sort @frames, and find the lowest run of @wanted adjacent pages.
 *
 * Return: @wanted, with the index of the run in *@first; or else the length of the longest run.
 */
size_t pb_find_run(struct pb_page_frame *frames, size_t count, size_t page, size_t wanted,
		   size_t *first);

/* pb_contiguous_alloc() - Allocate as allocate.h does. The result is pinned and verified. */
int pb_contiguous_alloc(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node,
			bool hugetlb);
