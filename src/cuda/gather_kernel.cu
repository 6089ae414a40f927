/* SPDX-License-Identifier: MIT */
/* The kernel that moves many small pieces in one launch: a block of threads for each piece. */
#include <stdint.h>

/* Move @size bytes in words of type T, given that @dst and @src are misaligned alike. */
template <typename T> static __device__ void move(char *dst, const char *src, uint64_t size)
{
	uint64_t head = min(size, (uint64_t)(-(uintptr_t)dst % sizeof(T)));
	uint64_t words = (size - head) / sizeof(T), tail = head + words * sizeof(T);

	if (threadIdx.x < head)
		dst[threadIdx.x] = src[threadIdx.x];
	for (uint64_t i = threadIdx.x; i < words; i += blockDim.x)
		((T *)(dst + head))[i] = ((const T *)(src + head))[i];
	if (tail + threadIdx.x < size)
		dst[tail + threadIdx.x] = src[tail + threadIdx.x];
}

/* @list is an array of struct pb_piece in host memory, so a block reads its entry only once. */
extern "C" __global__ void pb_gather(const uint64_t *list)
{
	__shared__ uint64_t piece[3];

	if (threadIdx.x < 3)
		piece[threadIdx.x] = list[3 * blockIdx.x + threadIdx.x];
	__syncthreads();

	char *dst = (char *)piece[0];
	const char *src = (const char *)piece[1];
	uint64_t skew = piece[0] ^ piece[1];

	if (skew % sizeof(uint4) == 0)
		move<uint4>(dst, src, piece[2]);
	else if (skew % sizeof(uint32_t) == 0)
		move<uint32_t>(dst, src, piece[2]);
	else
		move<char>(dst, src, piece[2]);
}
