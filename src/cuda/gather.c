/* SPDX-License-Identifier: MIT */
/* Loading and launching gather_kernel.cu, which the build turns into an array. */
#include "cuda/driver.h"

/* One 16-byte access from each thread moves a 4 KiB piece. */
#define BLOCK_THREADS 256

#if PB_HAVE_GATHER

#include "gather_image.h"

static int load_error(CUresult result)
{
	int ret = pb_cuda_fail(result, "load the gather kernel");

	switch (result) {
	case CUDA_ERROR_NO_BINARY_FOR_GPU:
	case CUDA_ERROR_INVALID_IMAGE:
	case CUDA_ERROR_INVALID_PTX:
	case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
	case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
	case CUDA_ERROR_JIT_COMPILATION_DISABLED:
		return pb_fail(-EOPNOTSUPP,
			       "%s; build libphysbuf with a toolkit that knows this GPU and "
			       "is no newer than the driver",
			       physbuf_error());
	default:
		return ret;
	}
}

/* The module lives as long as the context. Asking for the function defeats lazy loading. */
int pb_cuda_load_gather(void **kernel)
{
	PB_RELAX_CAPTURE();
	CUfunction function;
	CUmodule module;
	CUresult result = pb_cu.cuModuleLoadData(&module, gather_image);

	if (result)
		return load_error(result);
	result = pb_cu.cuModuleGetFunction(&function, module, "pb_gather");
	if (result) {
		pb_cu.cuModuleUnload(module);
		return load_error(result);
	}
	*kernel = function;
	return 0;
}

#else

int pb_cuda_load_gather(void **kernel)
{
	(void)kernel;
	return pb_fail(-EOPNOTSUPP, "libphysbuf was built without the gather kernel; build it "
				    "with a toolkit whose nvcc works with this compiler");
}

#endif

int pb_cuda_gather(void *kernel, uintptr_t list, unsigned int count, struct CUstream_st *stream)
{
	void *arguments[] = { &list };

	return pb_cuda_check(pb_cu.cuLaunchKernel(kernel, count, 1, 1, BLOCK_THREADS, 1, 1, 0,
						  stream, arguments, NULL),
			     "launch the gather kernel");
}
