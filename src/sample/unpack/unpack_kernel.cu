/* SPDX-License-Identifier: MIT */
/*
 * The GPU's routine for every conversion. A block has a thread for each value of a common period,
 * so a thread's place in its word never changes. The source may be host memory, where each access
 * crosses the link, so it is read once, in vectors, into shared memory.
 */
#include "sample/unpack/unpack_gpu.h"

/* Load the vector at @at, but no byte outside @first to @end. */
static __device__ void load_vector(uint4 *vector, uint64_t at, uint64_t first, uint64_t end)
{
	if (at >= first && at + sizeof(uint4) <= end) {
		*vector = *(const uint4 *)at;
		return;
	}
	for (unsigned int i = 0; i < sizeof(uint4); i++)
		if (at + i >= first && at + i < end)
			((uint8_t *)vector)[i] = ((const uint8_t *)at)[i];
}

/* Load the aligned vectors that hold the @size bytes at @start. Returns where those begin. */
static __device__ const uint8_t *load_tile(uint4 *tile, uint64_t start, unsigned int size,
					   uint64_t first, uint64_t end)
{
	unsigned int skew = start % sizeof(uint4);

	for (unsigned int i = threadIdx.x; i * sizeof(uint4) < skew + size; i += PB_COMMON_PERIOD)
		load_vector(&tile[i], start - skew + i * sizeof(uint4), first, end);
	__syncthreads();
	return (const uint8_t *)tile + skew;
}

/* With @output a constant, and @dst known to be aligned, a result takes one store. */
template <pb_output output, size_t alignment>
static __device__ void convert_tile(const pb_conversion *how, char *dst, const uint8_t *src,
				    unsigned int size, unsigned int period_size)
{
	const pb_datatype type = how->from;
	unsigned int word = threadIdx.x / type.word_values * type.word_size;
	unsigned int index = threadIdx.x % type.word_values;

	dst += threadIdx.x * pb_output_size(output);
	for (unsigned int at = 0; at + word < size; at += period_size) {
		uint32_t result = pb_decode(how, pb_load_code(&type, src + at, word, index));

		pb_store_result(output, (char *)__builtin_assume_aligned(dst, alignment), result);
		dst += PB_COMMON_PERIOD * pb_output_size(output);
	}
}

template <pb_output output, size_t alignment, typename... Arguments>
static __device__ void choose_alignment(const pb_conversion *how, char *dst, Arguments... rest)
{
	if ((uintptr_t)dst % alignment)
		convert_tile<output, 1>(how, dst, rest...);
	else
		convert_tile<output, alignment>(how, dst, rest...);
}

template <typename... Arguments>
static __device__ void choose_output(const pb_conversion *how, Arguments... rest)
{
	if (how->output == PB_OUTPUT_32)
		choose_alignment<PB_OUTPUT_32, 4>(how, rest...);
	else if (how->output == PB_OUTPUT_HALF)
		choose_alignment<PB_OUTPUT_HALF, 2>(how, rest...);
	else if (how->output == PB_OUTPUT_16)
		choose_alignment<PB_OUTPUT_16, 2>(how, rest...);
	else
		convert_tile<PB_OUTPUT_8, 1>(how, rest...);
}

extern "C" __global__ void __launch_bounds__(PB_COMMON_PERIOD)
	pb_unpack_kernel(const pb_unpack_launch job)
{
	__shared__ uint4 tile[PB_TILE_MAX / sizeof(uint4) + 1];
	__shared__ pb_conversion how; /* threads would take turns to index an argument's levels */
	uint64_t end = job.src + job.width * job.height;
	unsigned int converted =
		job.tile_size / job.period_size * PB_COMMON_PERIOD * pb_output_size(job.how.output);

	if (!threadIdx.x)
		how = job.how;
	for (uint64_t y = blockIdx.y; y < job.height; y += gridDim.y) {
		for (uint64_t x = blockIdx.x; x * job.tile_size < job.width; x += gridDim.x) {
			uint64_t start = job.src + y * job.width + x * job.tile_size;
			unsigned int size =
				min(job.width - x * job.tile_size, (uint64_t)job.tile_size);
			const uint8_t *src = load_tile(tile, start, size, job.src, end);

			choose_output(&how, (char *)job.dst + y * job.dst_pitch + x * converted,
				      src, size, job.period_size);
			__syncthreads();
		}
	}
}
