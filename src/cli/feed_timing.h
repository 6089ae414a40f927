/* SPDX-License-Identifier: MIT */
/* Timing a feed from a ring whose writer only publishes. tests/bench/feed uses it too. */
#pragma once

#include <physbuf.h>

#include "base/base.h"

#define PB_FEED_PACE 10e9	 /* bytes a second, for a paced run */
#define PB_FEED_BURST (16 * MIB) /* the usual @step, and the largest span */

struct pb_feed_run {
	struct physbuf *buf;
	int gpu;
	struct CUstream_st *stream; /* to release on */
	size_t block_size;
	size_t step; /* bytes that are published at a time. It divides the buffer's size */
	bool paced;  /* the writer does not wait, and the reader is lossy */
	bool many;   /* acquire many blocks at a time */
};

struct pb_feed_timing {
	double bandwidth;
	double cores; /* CPU time over elapsed time, of every thread but the writer */
	uint64_t lost;
};

int pb_time_feed(struct pb_feed_timing *timing, const struct pb_feed_run *run);
