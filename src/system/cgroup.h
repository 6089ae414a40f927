/* SPDX-License-Identifier: MIT */
/* Limits on memory from this process's cgroup and those above it, in version 1 or 2. */
#pragma once

#include <limits.h>

#include "base/util.h"

/* The limit that leaves the fewest bytes available. Unreadable limits are ignored. */
struct pb_cgroup_limit {
	uint64_t available; /* UINT64_MAX if there is no limit; the other members are then unset */
	uint64_t limit;
	uint64_t used;
	char path[PATH_MAX]; /* of the file that sets it, without the root */
};

void pb_cgroup_hugetlb_limit(struct pb_cgroup_limit *limit, const char *root, size_t page);

/* pb_cgroup_memory_limit() - Read the memory limit. Reclaimable caches count as available. */
void pb_cgroup_memory_limit(struct pb_cgroup_limit *limit, const char *root);

/* pb_cgroup_counts_hugetlb() - Whether the memory limit covers hugetlb pages too. */
bool pb_cgroup_counts_hugetlb(const char *root);

/*
 * pb_parse_cgroup() - Find @controller's cgroup directory in the text of /proc/self/cgroup.
 *
 * Return: the cgroup version, 1 or 2; or 0 if there is no such cgroup.
 */
int pb_parse_cgroup(const char *text, const char *controller, char directory[PATH_MAX]);

/* pb_cgroup_find() - Call pb_parse_cgroup() for this process. */
int pb_cgroup_find(const char *root, const char *controller, char directory[PATH_MAX]);

/* pb_cgroup_parent() - Change @directory to its parent. Returns false above the hierarchy. */
bool pb_cgroup_parent(char directory[PATH_MAX]);
