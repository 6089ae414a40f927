/* SPDX-License-Identifier: MIT */
/* The safety check, which rejects a physical range unless it is RAM that nothing else uses. */
#pragma once

#include "source/reserved/memory_map.h"

/* A physical range that a caller wants to map. */
struct pb_range_request {
	uint64_t address, size;
	const struct pb_dt_node *node; /* if the caller named one */
	bool force;
};

/* pb_range_request_check() - Do pb_range_check() against a memory map that is already read. */
int pb_range_request_check(const struct pb_memory_map *map, const struct pb_range_request *request);

/* pb_range_mmap_error() - Fail with the reason why mmap() gave EPERM for a range that passed. */
int pb_range_mmap_error(const struct pb_memory_map *map, const struct pb_range_request *request);
