/* SPDX-License-Identifier: MIT */
/*
 * Staging memory. A lane is what one thread needs to keep the copy engine busy: two pinned slots,
 * so that it works on one while the engine works on the other. Copies share no queue.
 */
#pragma once

#include "base/util.h"
#include "cuda/cuda.h"

#define PB_SLOT_SIZE (2 * MIB)

struct pb_lane {
	char *slots[2];
	struct CUevent_st *done[2];	/* the engine has finished with that slot */
	struct CUstream_st *streams[2]; /* from the GPU, and to it */
	struct pb_lane *next;
};

/* pb_lanes_setup() - Make the lanes of @gpu, unless that was done since its last reset. */
int pb_lanes_setup(int gpu);

/* pb_lane_take() - A free lane. If there is none, NULL unless told to @wait. */
struct pb_lane *pb_lane_take(int gpu, bool wait);
void pb_lane_return(int gpu, struct pb_lane *lane);
