/* SPDX-License-Identifier: MIT */
/*
 * Whether an allocation fits. The kernel answers that with a bare errno at best, and with the OOM
 * killer at worst. Each check returns 0, or -ENOMEM with the command that would make room.
 */
#pragma once

#include "base/util.h"

/* @node is -1 for any. */
int pb_check_pool_room(const char *root, size_t size, size_t page, int node);
int pb_check_memory_room(const char *root, size_t size, int node);

/* pb_check_folder_room() - The size limit of a tmpfs or hugetlbfs mount. */
int pb_check_folder_room(const char *directory, size_t size);
