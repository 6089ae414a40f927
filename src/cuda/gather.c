/* SPDX-License-Identifier: MIT */
/* Loading and launching gather_kernel.cu, which the build turns into an array. */
#include "cuda/driver.h"

/* One 16-byte access from each thread moves a 4 KiB piece. */
#define BLOCK_THREADS 256

#if PB_HAVE_GATHER

#include "gather_image.h"

/* The module lives as long as the context. Asking for the function defeats lazy loading. */
int pb_cuda_load_gather(void **kernel)
{
	CUfunction function;
	CUmodule module;
	int ret;

	ret = pb_cuda_check(pb_cu.cuModuleLoadData(&module, gather_image),
			    "load the gather kernel");
	if (!ret)
		ret = pb_cuda_check(pb_cu.cuModuleGetFunction(&function, module, "pb_gather"),
				    "load the gather kernel");
	if (ret)
		return pb_fail(ret,
			       "%s; build libphysbuf with a toolkit that knows this GPU and "
			       "is no newer than the driver",
			       physbuf_error());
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
