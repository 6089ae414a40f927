/* SPDX-License-Identifier: MIT */
/*
 * Checks that an allocation fits, since the kernel's own answer is a bare errno or the OOM killer.
 * Each returns 0, or -ENOMEM with a message that gives the command to raise the limit.
 */
#pragma once

#include "base/util.h"

/* These check a hugetlb pool and general memory, with their cgroups. @node is -1 for any. */
int pb_check_pool_capacity(const char *root, size_t size, size_t page, int node);
int pb_check_memory_capacity(const char *root, uint64_t size, int node);

/*
 * pb_recheck_memory_capacity() - Check again, during an allocation that has @left bytes to go.
 *
 * Others may be allocating too. It reads nothing before *@due_ns, which starts at 0, and which it
 * sets to the earliest time at which they could have used up what is spare.
 */
int pb_recheck_memory_capacity(const char *root, size_t left, _Atomic uint64_t *due_ns);

/* pb_check_mount_capacity() - Check the size limit of a tmpfs or hugetlbfs mount. */
int pb_check_mount_capacity(const char *directory, size_t size);
