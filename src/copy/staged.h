/* SPDX-License-Identifier: MIT */
/* Copies between a GPU and host memory that it cannot reach. */
#pragma once

#include "copy/plan.h"

/* pb_staged_copy() - Copy now, on the library's own streams. The bytes are there on return. */
int pb_staged_copy(const struct pb_rows *rows, const struct pb_plan *plan, int gpu, bool to_gpu);
