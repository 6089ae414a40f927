/* SPDX-License-Identifier: MIT */
/* The physical addresses of this process's pages. Without a pin they may be stale at once. */
#pragma once

#include "base/util.h"

/* pb_pagemap_open() - Returns a descriptor, or -EPERM if the kernel would hide the addresses. */
int pb_pagemap_open(void);

/* pb_pagemap_read() - Read the addresses of @count base pages at @start; 0 if not present. */
int pb_pagemap_read(int pagemap, const void *start, size_t count, uint64_t *addresses);
