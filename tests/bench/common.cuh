/* SPDX-License-Identifier: MIT */
/* What the benchmarks in CUDA C++ share. */
#pragma once

#include <chrono>
#include <cuda_runtime.h>

#include "bench/must.h"

static inline void must(cudaError_t error)
{
	if (error != cudaSuccess)
		errx(1, "%s", cudaGetErrorString(error));
}

static inline double now(void)
{
	return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
		.count();
}

static inline struct physbuf *open_prepared(const char *source, size_t size)
{
	struct physbuf *buf;

	must(physbuf_openf(&buf, "%s%zu", source, size));
	must(physbuf_prepare(buf, 0));
	return buf;
}
