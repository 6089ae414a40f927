/* SPDX-License-Identifier: MIT */
/* A stream that stands still until the test lets it go. */
#pragma once

#include "kernels.h"
#include "memory.h"

struct stall {
	cudaStream_t stream;
	volatile int *flags;
};

/* A kernel's first launch may wait for the whole GPU, so each is launched once here. */
static inline void stall_open(struct stall *stall)
{
	assert_cuda(cudaStreamCreateWithFlags(&stall->stream, cudaStreamNonBlocking));
	assert_cuda(cudaHostAlloc((void **)&stall->flags, 2 * sizeof(int), 0));
	stall->flags[0] = 1;
	assert_cuda(launch_resident(stall->flags, stall->stream));
	assert_cuda(launch_late_add(NULL, 0, 0, 0, stall->stream));
	assert_cuda(cudaStreamSynchronize(stall->stream));
}

static inline void stall_begin(const struct stall *stall)
{
	stall->flags[0] = 0;
	assert_cuda(launch_resident(stall->flags, stall->stream));
}

static inline void stall_end(const struct stall *stall)
{
	stall->flags[0] = 1;
}
