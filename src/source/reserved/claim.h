/* SPDX-License-Identifier: MIT */
/* The safety check: refusing a physical range unless it is RAM that nothing else uses. */
#pragma once

#include "source/reserved/survey.h"

/* A range that a caller wants. */
struct pb_claim {
	uint64_t address, size;
	const struct pb_dt_node *node; /* if the caller named one */
	bool force;
};

/* pb_claim_check() - pb_range_check(), on a survey. Sets *@proven unless force was needed. */
int pb_claim_check(const struct pb_survey *survey, const struct pb_claim *claim, bool *proven);

/* pb_claim_refused() - Fail with the reason why mmap() gave EPERM for a claim that passed. */
int pb_claim_refused(const struct pb_survey *survey, const struct pb_claim *claim);
