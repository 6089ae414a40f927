/* SPDX-License-Identifier: MIT */
/* Loading and launching the library's own kernels, each of which the build turns into an array. */
#include <pthread.h>
#include <stdio.h>

#include "cuda/driver.h"

static pthread_mutex_t handle_lock = PTHREAD_MUTEX_INITIALIZER;

static int kernel_error(CUresult result, const char *action, const struct pb_kernel *kernel)
{
	char what[64];
	int ret;

	snprintf(what, sizeof(what), "%s the %s kernel", action, kernel->name);
	ret = pb_cuda_fail(result, what);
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

/* The driver's library belongs to no context, so it outlives a reset, and is never unloaded. */
static CUresult load_library(struct pb_kernel *kernel)
{
	CUlibrary library;
	CUkernel handle;
	CUresult result =
		pb_cu.cuLibraryLoadData(&library, kernel->image, NULL, NULL, 0, NULL, NULL, 0);

	if (result)
		return result;
	result = pb_cu.cuLibraryGetKernel(&handle, library, kernel->symbol);
	if (result)
		pb_cu.cuLibraryUnload(library);
	else
		kernel->handle = handle;
	return result;
}

/* Asking for the function defeats lazy loading. The driver keeps it for each context. */
int pb_cuda_load_kernel(struct pb_kernel *kernel, void **function)
{
	PB_RELAX_CAPTURE();
	CUfunction loaded;
	CUresult result;

	if (!kernel->image)
		return pb_fail(-EOPNOTSUPP,
			       "libphysbuf was built without the %s kernel; build it with a "
			       "toolkit whose nvcc works with this compiler",
			       kernel->name);

	pthread_mutex_lock(&handle_lock);
	result = kernel->handle ? CUDA_SUCCESS : load_library(kernel);
	pthread_mutex_unlock(&handle_lock);

	result = result ?: pb_cu.cuKernelGetFunction(&loaded, kernel->handle);
	if (result)
		return kernel_error(result, "load", kernel);
	*function = loaded;
	return 0;
}

int pb_cuda_launch(const struct pb_kernel *kernel, void *function, struct pb_grid grid,
		   void *argument, struct CUstream_st *stream)
{
	CUresult result = pb_cu.cuLaunchKernel(function, grid.x, grid.y, 1, kernel->threads, 1, 1,
					       0, stream, &argument, NULL);

	return result ? kernel_error(result, "launch", kernel) : 0;
}
