/* SPDX-License-Identifier: MIT */
/* The safety check: refusing a physical range unless it is RAM that nothing else uses. */
#pragma once

#include "source/reserved/memory_map.h"

/* A range that a caller wants. */
struct pb_range_request {
	uint64_t address, size;
	const struct pb_dt_node *node; /* if the caller named one */
	bool force;
};

/* pb_range_request_check() - pb_range_check(), on a survey. Sets *@proven unless force was needed.
 */
int pb_range_request_check(const struct pb_memory_map *memory_map,
			   const struct pb_range_request *claim, bool *proven);

/* pb_claim_refused() - Fail with the reason why mmap() gave EPERM for a claim that passed. */
int pb_claim_refused(const struct pb_memory_map *memory_map, const struct pb_range_request *claim);
