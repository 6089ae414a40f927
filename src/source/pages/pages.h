/* SPDX-License-Identifier: MIT */
/*
 * Memory that the library allocates. pages.c chooses among named.c, huge.c and anon.c, which get
 * their pages from contiguous.c or allocate.c. @node is the required NUMA node, or -1.
 */
#pragma once

#include "source/source.h"
#include "system/hugepages.h"

/* These map and populate new pages for @spec, or fail and hold nothing. They publish no name. */
int pb_huge_create(struct pb_memory *mem, const struct pb_spec *spec, int node);
int pb_anon_create(struct pb_memory *mem, const struct pb_spec *spec, int node);

/* pb_huge_rank() - List the page sizes worth trying for @spec, best first. Returns their number. */
size_t pb_huge_rank(size_t ranked[PB_HUGE_SIZES_MAX], const struct pb_huge_sizes *sizes,
		    const struct pb_spec *spec);

/*
 * pb_named_attach() - Map the existing buffer that has @spec's name.
 *
 * Return: 0; a negative errno; or 1 if the caller must create the buffer. The name then stays
 * locked until pb_named_publish() links the new file to it, or until pb_named_unlock().
 */
int pb_named_attach(struct pb_memory *mem, const struct pb_spec *spec, int node);
int pb_named_publish(struct pb_memory *mem);
void pb_named_unlock(struct pb_memory *mem);
