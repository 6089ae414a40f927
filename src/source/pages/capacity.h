/* SPDX-License-Identifier: MIT */
/*
 * Checks that an allocation fits, since the kernel's own answer is a bare errno or the OOM killer.
 * Each returns 0, or -ENOMEM with a message that gives the command to raise the limit.
 */
#pragma once

#include "base/util.h"

/* These check a hugetlb pool and general memory, with their cgroups. @node is -1 for any. */
int pb_check_pool_capacity(const char *root, size_t size, size_t page, int node);
int pb_check_memory_capacity(const char *root, size_t size, int node);

/* pb_check_mount_capacity() - Check the size limit of a tmpfs or hugetlbfs mount. */
int pb_check_mount_capacity(const char *directory, size_t size);
