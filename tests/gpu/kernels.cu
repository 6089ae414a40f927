/* SPDX-License-Identifier: MIT */
#include "kernels.h"

static __device__ void delay(int us)
{
	unsigned long long start, now;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
	do // NOLINT(bugprone-infinite-loop): the assembly sets @now
		asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
	while (now - start < us * 1000ULL);
}

static __global__ void late_add(unsigned char *data, size_t size, int amount, int delay_us)
{
	delay(delay_us);
	for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size;
	     i += gridDim.x * blockDim.x)
		data[i] += amount;
}

static __global__ void resident(volatile int *flags)
{
	flags[1] = 1;
	__threadfence_system();
	while (!flags[0])
		;
}

static __global__ void late_fault(volatile int *nowhere, int delay_us)
{
	delay(delay_us);
	*nowhere = 1;
}

cudaError_t launch_late_add(void *data, size_t size, int amount, int delay_us, cudaStream_t stream)
{
	late_add<<<32, 256, 0, stream>>>((unsigned char *)data, size, amount, delay_us);
	return cudaGetLastError();
}

cudaError_t launch_resident(volatile int *flags, cudaStream_t stream)
{
	resident<<<1, 1, 0, stream>>>(flags);
	return cudaGetLastError();
}

cudaError_t launch_late_fault(int delay_us, cudaStream_t stream)
{
	late_fault<<<1, 1, 0, stream>>>((int *)8, delay_us);
	return cudaGetLastError();
}
