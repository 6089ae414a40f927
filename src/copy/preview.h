/* SPDX-License-Identifier: MIT */
/* What a copy would do, for reports. */
#pragma once

#include "copy/plan.h"

struct pb_preview {
	struct pb_side dst, src;
	struct pb_plan plan;
};

/*
 * pb_copy_preview() - Check and plan as physbuf_copy() does, registration included, and stop there.
 *
 * A NULL side stands for ordinary memory. The buffers in the result are valid while they are open.
 */
int pb_copy_preview(struct pb_preview *preview, const void *dst, const void *src, size_t size);

/* pb_gather_refusal() - Why batches on @gpu go without the gather kernel; NULL if nothing is known.
 */
const char *pb_gather_refusal(int gpu);

/* pb_mover_name() - The instruction set that moves uncached memory here, such as "avx2". */
const char *pb_mover_name(void);
