/* SPDX-License-Identifier: MIT */
/* What a copy would do, for reports. */
#pragma once

#include "copy/plan.h"

struct pb_preview {
	struct pb_endpoint dst, src;
	struct pb_plan plan;
	unsigned int wanted_threads; /* what the plan would take if there were no limit */
};

/*
 * pb_copy_preview() - Check and plan as physbuf_copy() does, registration included, and stop there.
 *
 * A NULL pointer stands for pageable memory. The buffers in the result are valid while they are
 * open.
 */
int pb_copy_preview(struct pb_preview *preview, const void *dst, const void *src, size_t size);

/* pb_gather_error() - Why the gather kernel did not load on @gpu, or NULL. */
const char *pb_gather_error(int gpu);

/* pb_routine_name() - The instruction set that moves uncached memory here, such as "avx2". */
const char *pb_routine_name(void);
