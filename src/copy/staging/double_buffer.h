/* SPDX-License-Identifier: MIT */
/*
 * Large copies between a GPU and pageable memory. Each thread takes a double buffer: the CPU works
 * on one half while the GPU's copy engine works on the other. Copies share no queue.
 */
#pragma once

#include "copy/plan.h"

int pb_double_buffers_setup(int gpu);

/*
 * pb_staged_copy() - Copy now, on the library's own streams. The bytes are there on return.
 *
 * Call pb_double_buffers_setup() for @gpu first.
 */
int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu, bool to_gpu);
