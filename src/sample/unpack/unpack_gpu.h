/* SPDX-License-Identifier: MIT */
/* What unpack_gpu.c and unpack_kernel.cu agree on. */
#pragma once

#include "sample/conversion.h"

/* A block of threads converts a tile at a time: whole common periods, in at most this size. */
#define PB_TILE_MAX 15360

/* The kernel's argument. The source's rows are adjacent, and each is whole groups. */
struct pb_unpack_launch {
	struct pb_conversion how;
	uint32_t period_size, tile_size; /* in the source */
	uint64_t dst, src;		 /* device addresses */
	uint64_t dst_pitch, width, height;
};
