/* SPDX-License-Identifier: MIT */
/* The planner's thresholds. */
#pragma once
#include <stddef.h>
extern struct pb_tune {
	size_t store512, parallel_min, stream_min, host_share, host_chunk, driver_max, stage_share,
		stage_chunk, stage_min_chunk, stage_threads, stage_nt, drain_nt_min, streams,
		read_share, read_chunk, write_share, write_threads, uc_stage_chunk;
} pb_tune;
