/* SPDX-License-Identifier: MIT */
/*
 * What nvcc declares by itself, for clang-tidy. clang's own version of this works only with
 * toolkits that are older than clang.
 */
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads)

#include <cuda_runtime.h>
#include <stdlib.h>
#include <string.h>

/* After the toolkit's headers, which would otherwise expect nvcc's own built-in functions. */
#define __CUDACC__

extern const __device__ uint3 threadIdx, blockIdx, blockDim, gridDim;

extern "C" int cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0);
template <typename T> cudaError_t cudaMemcpyFromSymbol(void *dst, const T &symbol, size_t size);
template <typename T> cudaError_t cudaMemcpyToSymbol(const T &symbol, const void *src, size_t size);

__device__ long long clock64(void);
__device__ void __syncthreads(void);
__device__ int __syncthreads_or(int predicate);
__device__ void __threadfence_system(void);
template <typename T> __device__ T min(T a, T b);
template <typename T, typename U> __device__ T atomicAdd(T *to, U amount);
template <typename T> __device__ T atomicMax(T *to, T value);
template <typename T> __device__ T __shfl_down_sync(unsigned int lanes, T value, int by);
