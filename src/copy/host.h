/* SPDX-License-Identifier: MIT */
/* Work that the CPUs do alone, spread over the workers. */
#pragma once

#include "copy/plan.h"

/* pb_plan_here() - pb_plan(), for the threads that this process may use now. */
struct pb_plan pb_plan_here(const struct pb_copy *copy);

void pb_host_copy(const struct pb_rows *rows, const struct pb_plan *plan);
void pb_host_fill(char *dst, int byte, size_t size, const struct pb_plan *plan);

/* pb_host_flush() - Write back and drop the CPUs' cached lines of a range. */
void pb_host_flush(const char *start, size_t size);
