/* SPDX-License-Identifier: MIT */
/*
 * One physical extent out of an allocator that promises none: take more pages than are needed,
 * sort them by address, keep a run of neighbours, and map those in order.
 */
#pragma once

#include "source/source.h"

struct pb_frame {
	uint64_t address; /* 0 for a page that is of no use */
	size_t offset;	  /* where it is mapped */
};

/*
 * pb_find_run() - Sort @frames, and find the lowest @wanted of them that are neighbours.
 *
 * Return: @wanted, with their place in *@first; or else the length of the longest run.
 */
size_t pb_find_run(struct pb_frame *frames, size_t count, size_t page, size_t wanted,
		   size_t *first);

/* As the functions of pages.h. The result is pinned, and checked page by page. */
int pb_contiguous_huge(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node);
int pb_contiguous_anon(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node);
