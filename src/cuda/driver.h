/* SPDX-License-Identifier: MIT */
/* The driver's entry points, for this directory alone. */
#pragma once

#include <cuda.h>
#include <link.h>

#include "cuda/cuda.h"

/* Each is in every driver since CUDA 12.0. cuda.h turns some names into their "_v2" symbols. */
#define PB_DRIVER_CALLS(X)                 \
	X(cuCtxGetCurrent)                 \
	X(cuCtxGetDevice)                  \
	X(cuCtxGetId)                      \
	X(cuCtxPopCurrent)                 \
	X(cuCtxPushCurrent)                \
	X(cuCtxSynchronize)                \
	X(cuDestroyExternalMemory)         \
	X(cuDeviceCanAccessPeer)           \
	X(cuDeviceGetAttribute)            \
	X(cuDeviceGetCount)                \
	X(cuDeviceGetName)                 \
	X(cuDeviceGetPCIBusId)             \
	X(cuDeviceGetUuid)                 \
	X(cuDevicePrimaryCtxGetState)      \
	X(cuDevicePrimaryCtxRetain)        \
	X(cuDeviceTotalMem)                \
	X(cuDriverGetVersion)              \
	X(cuEventCreate)                   \
	X(cuEventDestroy)                  \
	X(cuEventQuery)                    \
	X(cuEventRecord)                   \
	X(cuEventSynchronize)              \
	X(cuExternalMemoryGetMappedBuffer) \
	X(cuGetErrorName)                  \
	X(cuImportExternalMemory)          \
	X(cuInit)                          \
	X(cuKernelGetFunction)             \
	X(cuLaunchKernel)                  \
	X(cuLibraryGetKernel)              \
	X(cuLibraryLoadData)               \
	X(cuLibraryUnload)                 \
	X(cuMemAlloc)                      \
	X(cuMemFree)                       \
	X(cuMemFreeHost)                   \
	X(cuMemGetHandleForAddressRange)   \
	X(cuMemGetInfo)                    \
	X(cuMemHostAlloc)                  \
	X(cuMemHostGetDevicePointer)       \
	X(cuMemHostRegister)               \
	X(cuMemHostUnregister)             \
	X(cuMemcpy)                        \
	X(cuMemcpy2DAsync)                 \
	X(cuMemcpyAsync)                   \
	X(cuMemsetD8Async)                 \
	X(cuPointerGetAttributes)          \
	X(cuPointerSetAttribute)           \
	X(cuStreamBatchMemOp)              \
	X(cuStreamCreate)                  \
	X(cuStreamDestroy)                 \
	X(cuStreamGetCtx)                  \
	X(cuStreamGetId)                   \
	X(cuStreamIsCapturing)             \
	X(cuStreamQuery)                   \
	X(cuStreamSynchronize)             \
	X(cuStreamWaitEvent)               \
	X(cuThreadExchangeStreamCaptureMode)

#define PB_DRIVER_MEMBER(name) __typeof__(name) *(name);

/* Filled in once pb_cuda_usable() or pb_cuda_start() has succeeded. */
extern struct pb_driver {
	PB_DRIVER_CALLS(PB_DRIVER_MEMBER)
	CUresult (*cuCtxRecordEvent)(CUcontext context, CUevent event); /* NULL before CUDA 12.5 */
} pb_cu;

/* pb_cuda_load_driver() - Load the driver, for a caller that is about to start it. */
int pb_cuda_load_driver(void);

/* pb_cuda_usable() - Whether the driver is in the process and may be called, started or not. */
bool pb_cuda_usable(void);

/* pb_cuda_is_fault() - Whether @result is one that every later call in the context repeats. */
bool pb_cuda_is_fault(CUresult result);

/* pb_cuda_fail() - Fail with "cannot @what", the driver's word for @result, and a remedy. */
int pb_cuda_fail(CUresult result, const char *what);

static inline int pb_cuda_check(CUresult result, const char *what)
{
	return result == CUDA_SUCCESS ? 0 : pb_negative(pb_cuda_fail(result, what));
}

static inline CUstreamCaptureMode pb_cuda_relax_capture(void)
{
	CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

	pb_cu.cuThreadExchangeStreamCaptureMode(&mode);
	return mode;
}

static inline void pb_cuda_restore_capture(CUstreamCaptureMode *mode)
{
	if (*mode != CU_STREAM_CAPTURE_MODE_RELAXED)
		pb_cu.cuThreadExchangeStreamCaptureMode(mode);
}

/*
 * PB_RELAX_CAPTURE() - A declaration that sets relaxed capture mode until the end of its block.
 *
 * Every function that allocates, frees, registers, loads, waits or polls needs it. Otherwise the
 * call fails while any thread captures a graph in global mode, and invalidates that capture.
 */
#define PB_RELAX_CAPTURE()                                        \
	__attribute__((cleanup(pb_cuda_restore_capture), unused)) \
	CUstreamCaptureMode capture_mode = pb_cuda_relax_capture()

/*
 * pb_last_startup_object() - The last of the objects that the program was linked with, or NULL.
 *
 * Those are never unloaded, so the result may be kept. dlopen() appends to the same list.
 */
const struct link_map *pb_last_startup_object(void);

/* pb_loaded_after() - Whether any object follows @last now. It takes no lock. */
static inline bool pb_loaded_after(const struct link_map *last)
{
	return __atomic_load_n(&last->l_next, __ATOMIC_RELAXED);
}
