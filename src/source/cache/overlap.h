/* SPDX-License-Identifier: MIT */
/* On x86, a new mapping inherits the cache type of any existing one that shares a page with it. */
#pragma once

#include "source/cache/cache.h"

/*
 * pb_find_overlaps() - List in @info the other mappings of @info->physical, in every process that
 * can be seen. @vma of @pid is the mapping itself. Returns how many there are, listed or not.
 */
unsigned int pb_find_overlaps(struct pb_cache_info *info, const char *root, pid_t pid,
			      const struct pb_vma *vma);
