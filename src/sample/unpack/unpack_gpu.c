/* SPDX-License-Identifier: MIT */
/* The host's side of unpack_kernel.cu. */
#include "sample/unpack/unpack_gpu.h"

#include "cuda/cuda.h"
#include "sample/unpack/unpack.h"

#if PB_HAVE_GATHER
#include "unpack_kernel.h"
#endif

/* Tiles grow once there are enough blocks to fill a GPU. Each takes tiles until none is left. */
#define BLOCKS_MAX 1024

static struct pb_kernel unpack = { "conversion", "pb_unpack_kernel", PB_KERNEL_IMAGE,
				   .threads = PB_COMMON_PERIOD };

int pb_gpu_unpack_load(void **kernel)
{
	return pb_cuda_load_kernel(&unpack, kernel);
}

int pb_gpu_unpack(void *kernel, const struct pb_conversion *how, const struct pb_rows *rows,
		  struct CUstream_st *stream)
{
	uint32_t period = PB_COMMON_PERIOD / how->from.word_values * how->from.word_size;
	size_t tile = MIN(rows->width * rows->height / BLOCKS_MAX, PB_TILE_MAX);
	struct pb_unpack_launch launch = {
		.how = *how,
		.period_size = period,
		.tile_size = (uint32_t)MAX(tile / period, 1) * period,
		.dst = (uintptr_t)rows->dst,
		.src = (uintptr_t)rows->src,
		.dst_pitch = rows->dst_pitch,
		.width = rows->width,
		.height = rows->height,
	};
	struct pb_grid grid;

	grid.x = (unsigned int)MIN(pb_div_up(rows->width, launch.tile_size), BLOCKS_MAX);
	grid.y = (unsigned int)MIN(rows->height, BLOCKS_MAX / grid.x);
	return pb_cuda_launch(&unpack, kernel, grid, &launch, stream);
}
