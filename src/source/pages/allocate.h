/* SPDX-License-Identifier: MIT */
/*
 * Allocating pages of a given size. Each function maps @mem for writing, or fails and holds
 * nothing. @node is the required NUMA node, or -1.
 */
#pragma once

#include "source/source.h"

/* pb_anon_alloc() - Populate private memory with pages of @page bytes, or else with base pages. */
int pb_anon_alloc(struct pb_memory *mem, size_t size, size_t page, int node, bool lock);

/* pb_shared_map() - Map and populate the tmpfs or hugetlbfs file @fd, which @mem then owns. */
int pb_shared_map(struct pb_memory *mem, int fd, size_t size, size_t page, int node);

/* pb_huge_map() - Map a new hugetlb file, without faulting it in. If @named, it can be linked. */
int pb_huge_map(struct pb_memory *mem, size_t size, size_t page, int node, bool named, int flags);

/* pb_huge_alloc() - Call pb_huge_map(), and populate the mapping. */
int pb_huge_alloc(struct pb_memory *mem, size_t size, size_t page, int node, bool named);

/* pb_pages_release() - Undo any of the functions above, and unpin the pages. */
void pb_pages_release(struct pb_memory *mem);

/* pb_huge_directory() - Find a hugetlbfs mount for this @page size that the user can write to. */
int pb_huge_directory(const char **directory, size_t page);
