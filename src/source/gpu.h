/* SPDX-License-Identifier: MIT */
/* GPU memory, whether the library allocated it or the caller did. */
#pragma once

#include "source/source.h"

/* pb_gpu_wrap() - Wrap the range in @spec. Returns 1, and does nothing, if it is host memory. */
int pb_gpu_wrap(struct pb_memory *mem, const struct pb_spec *spec);

/* pb_gpu_check() - Fail with -ENODEV if @mem is GPU memory that a device reset has freed. */
int pb_gpu_check(const struct pb_memory *mem);

/* pb_gpu_host_memory() - Describe @mem->host as host memory, which is valid while @mem is open. */
struct pb_memory pb_gpu_host_memory(const struct pb_memory *mem);
