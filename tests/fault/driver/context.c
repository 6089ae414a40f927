/* SPDX-License-Identifier: MIT */
/* The stand-in's devices and contexts, and what every call starts with. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "state.h"

#define DEPTH_MAX 8

/* Recursive, so that a test can copy from within should_fail(). */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct CUctx_st primaries[GPUS], own;
static unsigned long long last_id;
static pid_t starter;

static _Thread_local CUcontext stack[DEPTH_MAX];
static _Thread_local int depth;
static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void misuse(const char *what)
{
	fprintf(stderr, "the driver was misused: %s\n", what);
	abort();
}

CUcontext current_context(void)
{
	return depth ? stack[depth - 1] : NULL;
}

CUresult lock_state(void)
{
	pthread_mutex_lock(&lock);
	return CUDA_SUCCESS;
}

static bool is_relaxed(void)
{
	return capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

static bool conflicts_with_capture(const char *call)
{
	static const char *const unsafe[] = { "Alloc",	     "Free",	     "egister",
					      "Synchronize", "cuEventQuery", "cuLibrary",
					      "cuKernel",    "GetHandle" };

	if (!strcmp(call, "cuCtxSynchronize") || !strcmp(call, "cuCtxRecordEvent"))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(unsafe); i++)
		if (strstr(call, unsafe[i]) || !strcmp(call, "cuMemcpy"))
			return !is_relaxed();
	return false;
}

CUresult begin_call(const char *name, enum need need)
{
	if (starter && starter != getpid())
		misuse("a call in a forked child");
	lock_state();
	driver_controls.calls++;
	if (need >= NEEDS_START && !driver_controls.started)
		return CUDA_ERROR_NOT_INITIALIZED;
	if (need == NEEDS_CONTEXT && !depth)
		misuse("a call that needs a context, without one");
	if ((driver_controls.capturing && conflicts_with_capture(name)) ||
	    (driver_controls.streams_capture && !strcmp(name, "cuCtxRecordEvent"))) {
		driver_controls.capture_invalidated = true;
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	}
	if (driver_controls.events_fail && !strcmp(name, "cuEventQuery"))
		return CUDA_ERROR_UNKNOWN;
	if (driver_controls.should_fail && driver_controls.should_fail(name))
		return driver_controls.failure ? (CUresult)driver_controls.failure :
						 CUDA_ERROR_UNKNOWN;
	return CUDA_SUCCESS;
}

void end_call(const CUresult *result)
{
	(void)result;
	pthread_mutex_unlock(&lock);
}

static void push(CUcontext context)
{
	if (depth == DEPTH_MAX)
		misuse("contexts are pushed and not popped");
	stack[depth++] = context;
}

static void reset(int gpu)
{
	LOCK();
	drop_queues(&primaries[gpu]);
	drop_memory(gpu);
	primaries[gpu].active = false;
}

static void push_own_context(int gpu)
{
	LOCK();
	if (!own.active)
		own = (struct CUctx_st){ .gpu = gpu, .active = true, .id = ++last_id };
	push(&own);
}

static void *start_as_application(size_t size)
{
	bool (*should_fail)(const char *call) = driver_controls.should_fail;
	CUdeviceptr address;
	CUcontext context;

	driver_controls.should_fail = NULL;
	if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent(context) ||
	    cuMemAlloc(&address, size) || cuCtxPopCurrent(&context))
		abort();
	driver_controls.should_fail = should_fail;
	return (void *)address;
}

static void *reserve_as_application(size_t size, unsigned int mapped)
{
	void *start = start_as_application(size);

	map_in_chunks(start, mapped);
	return start;
}

static int context_depth(void)
{
	return depth;
}

struct driver driver_controls = {
	.gpus = 1,
	.peek = peek,
	.flush = flush,
	.start_as_application = start_as_application,
	.reserve_as_application = reserve_as_application,
	.is_relaxed = is_relaxed,
	.reset = reset,
	.push_own_context = push_own_context,
	.context_depth = context_depth,
};

/* The toolkit's header names the parameters in its own style. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

CUresult cuInit(unsigned int flags)
{
	BEGIN(NEEDS_NOTHING);
	driver_controls.started = true;
	starter = getpid();
	return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char **name)
{
	BEGIN(NEEDS_NOTHING);
	*name = result == CUDA_ERROR_INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE" : "CUDA_ERROR";
	return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
	BEGIN(NEEDS_NOTHING);
	*version = CUDA_VERSION;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
	BEGIN(NEEDS_START);
	*count = driver_controls.gpus;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice gpu)
{
	BEGIN(NEEDS_START);
	*value = attribute != CU_DEVICE_ATTRIBUTE_INTEGRATED;
	if (attribute == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)
		*value = driver_controls.host_page_tables;
	if (attribute == CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED)
		*value = !driver_controls.cannot_register;
	return gpu < driver_controls.gpus ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice gpu)
{
	BEGIN(NEEDS_START);
	snprintf(name, (size_t)size, "Stand-in %d", gpu);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *name, int size, CUdevice gpu)
{
	BEGIN(NEEDS_START);
	snprintf(name, (size_t)size, "FFFE:%02X:00.0", gpu);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice gpu)
{
	BEGIN(NEEDS_START);
	memset(uuid, UUID_BYTE(gpu), sizeof(*uuid));
	return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *size, CUdevice gpu)
{
	BEGIN(NEEDS_START);
	*size = GIB;
	return gpu < driver_controls.gpus ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice gpu, CUdevice peer)
{
	BEGIN(NEEDS_START);
	*can = 0;
	return MAX(gpu, peer) < driver_controls.gpus ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice gpu, unsigned int *flags, int *active)
{
	BEGIN(NEEDS_START);
	if (gpu >= driver_controls.gpus)
		return CUDA_ERROR_INVALID_DEVICE;
	*flags = 0;
	*active = primaries[gpu].active;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu)
{
	BEGIN(NEEDS_START);
	if (gpu >= driver_controls.gpus)
		return CUDA_ERROR_INVALID_DEVICE;
	*context = &primaries[gpu];
	if (!primaries[gpu].active)
		primaries[gpu] = (struct CUctx_st){ .gpu = gpu, .active = true, .id = ++last_id };
	return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
	BEGIN(NEEDS_START);
	*context = current_context();
	return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *gpu)
{
	BEGIN(NEEDS_START);
	if (!depth)
		return CUDA_ERROR_INVALID_CONTEXT;
	*gpu = current_context()->gpu;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
	BEGIN(NEEDS_START);
	*id = context->id;
	return context->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
	BEGIN(NEEDS_START);
	push(context);
	return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
	BEGIN_RELEASE(NEEDS_CONTEXT);
	*context = stack[--depth];
	return begun;
}

CUresult cuCtxSynchronize(void)
{
	BEGIN(NEEDS_CONTEXT);
	run_all(current_context());
	return CUDA_SUCCESS;
}

/* It touches only the thread's own state, and cannot fail. */
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
	CUstreamCaptureMode before = capture_mode;

	capture_mode = *mode;
	*mode = before;
	return CUDA_SUCCESS;
}

/* A fatbin is a header of 16 bytes, and then entries that start like this. */
struct fatbin_entry {
	uint16_t kind, version; /* PTX is kind 1 */
	uint32_t header_size;
	uint64_t size;
	uint32_t unused[3], architecture;
};

static bool has_ptx(const char *image, unsigned int newest)
{
	struct fatbin_entry entry;
	uint64_t size;

	memcpy(&size, image + 8, sizeof(size));
	for (uint64_t at = 0; at < size; at += entry.header_size + entry.size) {
		memcpy(&entry, image + 16 + at, sizeof(entry));
		if (entry.kind == 1 && entry.architecture <= newest)
			return true;
	}
	return false;
}

/*
 * A library is its image. Its kernel has the same address, but for the bit that says which it is.
 */
CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
			   void **jit_values, unsigned int jit_count, CUlibraryOption *options,
			   void **values, unsigned int count)
{
	BEGIN(NEEDS_START);
	if (!image || jit_options || jit_values || jit_count || options || values || count)
		return CUDA_ERROR_INVALID_VALUE;
	*library = (CUlibrary)image;
	return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library)
{
	BEGIN(NEEDS_START);
	return library ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
	BEGIN(NEEDS_START);
	bool unpacks = !strcmp(name, "pb_unpack_kernel");

	*kernel = (CUkernel)((uintptr_t)library | unpacks);
	return unpacks || !strcmp(name, "pb_gather") ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
	BEGIN(NEEDS_CONTEXT);
	bool unpacks = (uintptr_t)kernel & 1;

	if (driver_controls.rejects_kernel ||
	    (driver_controls.ptx_version &&
	     !has_ptx((char *)kernel - unpacks, driver_controls.ptx_version)))
		return CUDA_ERROR_NO_BINARY_FOR_GPU;
	*function = function_in(current_context(), unpacks);
	return CUDA_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
