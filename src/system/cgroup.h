/* SPDX-License-Identifier: MIT */
/* Limits on memory from this process's cgroup and those above it, in version 1 or 2. */
#pragma once

#include <limits.h>

#include "base/util.h"

/* The limit that leaves the least room. Limits that cannot be read are left out. */
struct pb_cgroup_limit {
	uint64_t room; /* bytes; UINT64_MAX if there is no limit, and then the rest means nothing */
	uint64_t limit;
	uint64_t used;
	char path[PATH_MAX]; /* of the file that sets it, without the root */
};

void pb_cgroup_hugetlb_limit(struct pb_cgroup_limit *limit, const char *root, size_t page);

/* pb_cgroup_memory_limit() - The page cache does not count as used: it can be reclaimed. */
void pb_cgroup_memory_limit(struct pb_cgroup_limit *limit, const char *root);

/* pb_cgroup_counts_hugetlb() - Whether the memory limit covers hugetlb pages too. */
bool pb_cgroup_counts_hugetlb(const char *root);

/*
 * pb_parse_cgroup() - Find the folder of @controller's cgroup, given the text of /proc/self/cgroup.
 *
 * Return: the version, 1 or 2; or 0 if there is no such cgroup.
 */
int pb_parse_cgroup(const char *text, const char *controller, char directory[PATH_MAX]);

/* pb_cgroup_find() - The same, for this process. */
int pb_cgroup_find(const char *root, const char *controller, char directory[PATH_MAX]);

/* pb_cgroup_parent() - Go up from a cgroup's @directory. False once that has left the hierarchy. */
bool pb_cgroup_parent(char directory[PATH_MAX]);
