/* SPDX-License-Identifier: MIT */
/*
 * Memory that the library allocates. pages.c chooses among huge.c, anon.c and named.c, and those
 * turn to contiguous.c. Each function here maps and populates @mem for writing, or fails and leaves
 * nothing behind. @node is the one that is demanded, or -1.
 */
#pragma once

#include "source/source.h"
#include "system/hugepages.h"

extern const struct pb_source pb_huge_source, pb_anon_source;

/* pb_pages_release() - Undo any of the functions below, and a pin. */
void pb_pages_release(struct pb_memory *mem);

/*
 * pb_pages_disown() - In a forked child, close what would hold any @mem's pages after the parent
 * has died. The handle can still be queried and closed. Async-signal-safe.
 */
void pb_pages_disown(struct pb_memory *mem);

/* pb_pages_create() - New pages of the kind that @spec asks for; for a name, in a draft file. */
int pb_pages_create(struct pb_memory *mem, const struct pb_spec *spec, int node);
int pb_huge_create(struct pb_memory *mem, const struct pb_spec *spec, int node);
int pb_anon_create(struct pb_memory *mem, const struct pb_spec *spec, int node);

/* pb_named_open() - The buffer that has @spec's name, which is made if need be. */
int pb_named_open(struct pb_memory *mem, const struct pb_spec *spec, int node);

/* pb_named_publish() - Give a buffer that was just made its name. Fits pb_source's publish(). */
int pb_named_publish(struct pb_memory *mem);

/* pb_named_end_draft() - Let in those who wait for the name, whether or not it was given. */
void pb_named_end_draft(struct pb_memory *mem);

/* pb_huge_rank() - The page sizes worth trying for @spec, the best first. Returns how many. */
size_t pb_huge_rank(size_t ranked[PB_HUGE_SIZES_MAX], const struct pb_huge_sizes *sizes,
		    const struct pb_spec *spec);

/* pb_huge_directory() - A hugetlbfs mount for pages of this size that the user can write to. */
int pb_huge_directory(const char **directory, size_t page);

/* pb_huge_map() - Map @size bytes of a new file, a draft if @named, and place it; fault nothing. */
int pb_huge_map(struct pb_memory *mem, size_t size, size_t page, int node, bool named, int flags);

/* pb_huge_take() - pb_huge_map(), then populate. */
int pb_huge_take(struct pb_memory *mem, size_t size, size_t page, int node, bool named);

/* pb_anon_take() - Private memory that asks for pages of @page bytes, and may get base pages. */
int pb_anon_take(struct pb_memory *mem, size_t size, size_t page, int node, bool lock);

/* pb_shared_take() - All of the tmpfs or hugetlbfs file @fd, which it takes over. */
int pb_shared_take(struct pb_memory *mem, int fd, size_t size, size_t page, int node);
