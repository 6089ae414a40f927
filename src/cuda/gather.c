/* SPDX-License-Identifier: MIT */
/* The host's side of gather_kernel.cu. */
#include "cuda/cuda.h"

#if PB_HAVE_GATHER
#include "gather_kernel.h"
#endif

/* One 16-byte access from each thread moves a 4 KiB piece. */
static struct pb_kernel gather = { "gather", "pb_gather", PB_KERNEL_IMAGE, .threads = 256 };

int pb_cuda_load_gather(void **kernel)
{
	return pb_cuda_load_kernel(&gather, kernel);
}

int pb_cuda_gather(void *kernel, uintptr_t list, unsigned int count, struct CUstream_st *stream)
{
	return pb_cuda_launch(&gather, kernel, (struct pb_grid){ count, 1 }, &list, stream);
}
