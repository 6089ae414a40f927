/* SPDX-License-Identifier: MIT */
/* Devices and their contexts. The driver's handle for a device is its number. */
#include "cuda/driver.h"
#include "thread/thread.h"

/* Retained for good: releasing the last reference would reset the device under the application. */
static _Atomic CUcontext primaries[PB_GPUS_MAX];
static _Atomic uint64_t epochs[PB_GPUS_MAX]; /* as last seen */
static _Atomic uint64_t lost[PB_GPUS_MAX];   /* the last that was found dead */
static atomic_int gpu_count;		     /* 0 until it is known */

static bool is_active(int gpu)
{
	unsigned int flags;
	int active;

	return pb_cu.cuDevicePrimaryCtxGetState(gpu, &flags, &active) == CUDA_SUCCESS && active;
}

int pb_cuda_active_gpu(void)
{
	int gpu, count;

	if (!pb_cuda_usable())
		return -1;
	if (pb_cu.cuCtxGetDevice(&gpu) == CUDA_SUCCESS)
		return gpu;
	if (pb_cu.cuDeviceGetCount(&count) != CUDA_SUCCESS)
		return -1;
	for (gpu = 0; gpu < count; gpu++)
		if (is_active(gpu))
			return gpu;
	return -1;
}

/* A reset keeps the context's handle, but gives it a new id. */
uint64_t pb_cuda_epoch(int gpu)
{
	CUcontext primary = primaries[gpu];
	unsigned long long id;
	CUresult result;

	if (!primary || !pb_cuda_usable() || !is_active(gpu))
		return 0;

	/* After a fault even this call may repeat the error, but the context still exists. */
	result = pb_cu.cuCtxGetId(primary, &id);
	if (result)
		return pb_cuda_is_fault(result) ? epochs[gpu] : 0;
	if (epochs[gpu] != id + 1)
		epochs[gpu] = id + 1;
	return id + 1;
}

/* A new stream shows a fault at once, and disturbs no capture. */
static bool seems_dead(int gpu, uint64_t epoch)
{
	PB_RELAX_CAPTURE();
	PB_CUDA_SCOPE(scope);
	CUresult result;
	CUstream stream;

	if (pb_cuda_epoch(gpu) != epoch || pb_cuda_enter(&scope, gpu))
		return true;
	result = pb_cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
	if (!result) {
		result = pb_cu.cuStreamQuery(stream);
		pb_cu.cuStreamDestroy(stream);
	}
	return result && result != CUDA_ERROR_OUT_OF_MEMORY;
}

/* Copies are abandoned on this evidence, so one failed call is not enough. */
void pb_cuda_check_alive(int gpu, uint64_t since)
{
	uint64_t epoch = epochs[gpu];
	PB_DEFER_CANCEL();

	PB_KEEP_ERROR();
	if (pb_now_ns() - since < PB_MILLISECOND)
		return;
	for (int i = 0; i < 3; i++)
		if (!seems_dead(gpu, epoch))
			return;
	lost[gpu] = epoch;
}

bool pb_cuda_is_lost(int gpu, uint64_t epoch)
{
	return epochs[gpu] != epoch || lost[gpu] == epoch;
}

int pb_cuda_start(void)
{
	PB_DEFER_CANCEL();
	int count = 0, ret = pb_cuda_load_driver();

	if (!ret)
		ret = pb_cuda_check(pb_cu.cuInit(0), "start CUDA");
	if (!ret)
		ret = pb_cuda_check(pb_cu.cuDeviceGetCount(&count), "count the GPUs");
	if (!ret && !count)
		ret = pb_cuda_fail(CUDA_ERROR_NO_DEVICE, "start CUDA");
	return ret ? ret : count;
}

static int start_gpu(int gpu)
{
	int count = pb_cuda_start();

	if (count < 0)
		return count;
	gpu_count = count;
	if (gpu < 0 || gpu >= MIN(count, PB_GPUS_MAX))
		return pb_fail(-ENODEV,
			       "there is no GPU %d, as CUDA sees %d; number them from 0, "
			       "and check CUDA_VISIBLE_DEVICES",
			       gpu, count);
	return 0;
}

static int retain_primary(CUcontext *primary, int gpu)
{
	PB_RELAX_CAPTURE();

	return pb_cuda_check(pb_cu.cuDevicePrimaryCtxRetain(primary, gpu), "make a CUDA context");
}

static int retain(struct pb_cuda_scope *scope)
{
	unsigned long long id;
	CUcontext primary;
	int ret = start_gpu(scope->gpu);

	if (!ret)
		ret = retain_primary(&primary, scope->gpu);
	if (!ret)
		ret = pb_cuda_check(pb_cu.cuCtxGetId(primary, &id), "use the CUDA context");
	if (ret)
		return ret;

	scope->epoch = id + 1;
	epochs[scope->gpu] = scope->epoch;
	primaries[scope->gpu] = primary;
	return 0;
}

/* The usual case, in two cheap calls: @gpu's epoch if its primary context is current, else 0. */
static uint64_t current_epoch(int gpu)
{
	CUcontext primary = primaries[gpu], current;
	unsigned long long id;

	if (!primary || !pb_cuda_usable() || pb_cu.cuCtxGetCurrent(&current) ||
	    current != primary || pb_cu.cuCtxGetId(current, &id))
		return 0;
	return epochs[gpu] == id + 1 ? id + 1 : 0;
}

static int make_current(struct pb_cuda_scope *scope, int gpu, bool keep_foreign)
{
	CUcontext current;
	int ret;

	*scope = (struct pb_cuda_scope){ .gpu = gpu };
	if (gpu >= 0 && gpu < PB_GPUS_MAX) {
		scope->epoch = current_epoch(gpu);
		if (scope->epoch)
			return 0;
		scope->epoch = pb_cuda_epoch(gpu);
	}
	if (!scope->epoch) {
		ret = retain(scope);
		if (ret)
			return ret;
	}

	ret = pb_cuda_check(pb_cu.cuCtxGetCurrent(&current), "find the current CUDA context");
	if (ret || current == primaries[gpu])
		return ret;
	if (keep_foreign && current) {
		CUdevice its_gpu;
		CUresult result = pb_cu.cuCtxGetDevice(&its_gpu);

		/* A reset leaves another GPU's context current, with no work to come after. */
		if (result && result != CUDA_ERROR_CONTEXT_IS_DESTROYED &&
		    result != CUDA_ERROR_INVALID_CONTEXT)
			return pb_cuda_fail(result, "find the current CUDA context's GPU");
		scope->foreign = !result && its_gpu == gpu;
		if (scope->foreign)
			return 0;
	}

	ret = pb_cuda_check(pb_cu.cuCtxPushCurrent(primaries[gpu]), "use the CUDA context");
	scope->pushed = !ret;
	return ret;
}

static int enter(struct pb_cuda_scope *scope, int gpu, bool keep_foreign)
{
	int state = pb_cancel_disable(), ret = make_current(scope, gpu, keep_foreign);

	scope->cancel_state = state;
	scope->entered = !ret;
	if (ret)
		pb_cancel_restore(&state);
	return ret;
}

int pb_cuda_enter(struct pb_cuda_scope *scope, int gpu)
{
	return enter(scope, gpu, false);
}

int pb_cuda_enter_callers(struct pb_cuda_scope *scope, int gpu)
{
	return enter(scope, gpu, true);
}

void pb_cuda_leave(const struct pb_cuda_scope *scope)
{
	CUcontext popped;

	if (scope->pushed)
		pb_cu.cuCtxPopCurrent(&popped);
	if (scope->entered)
		pb_cancel_restore(&scope->cancel_state);
}

/*
 * cuCtxSynchronize() invalidates any graph capture in the context, in every capture mode. Freeing
 * memory waits for the same work, and is allowed in relaxed mode.
 */
int pb_cuda_drain(void)
{
	PB_RELAX_CAPTURE();
	CUdeviceptr address;

	if (!pb_cu.cuMemAlloc(&address, 1) && !pb_cu.cuMemFree(address))
		return 0;
	return pb_cuda_check(pb_cu.cuCtxSynchronize(), "wait for the GPU");
}

/* The driver keeps small allocations in blocks, and takes 70 us to map and unmap an empty one. */
void pb_cuda_prepare_drain(const struct pb_cuda_scope *scope)
{
	static _Atomic uint64_t prepared[PB_GPUS_MAX];
	PB_RELAX_CAPTURE();
	CUdeviceptr kept;

	if (!scope->foreign && atomic_exchange(&prepared[scope->gpu], scope->epoch) != scope->epoch)
		pb_cu.cuMemAlloc(&kept, 1);
}

/* Find the GPU that work on @stream runs on. For a default stream, *@gpu stays as it is. */
static int find_gpu(struct CUstream_st *stream, int *gpu)
{
	CUcontext context;
	CUresult result;

	if (pb_is_default_stream(stream) || gpu_count == 1)
		return 0;
	if (pb_cuda_active_gpu() < 0)
		return pb_fail(-ENODEV,
			       "CUDA is not running, so there is no stream; start it first");

	result = pb_cu.cuStreamGetCtx(stream, &context) ?: pb_cu.cuCtxPushCurrent(context);
	if (!result) {
		result = pb_cu.cuCtxGetDevice(gpu);
		pb_cu.cuCtxPopCurrent(&context);
	}
	return pb_cuda_check(result, "find the stream's GPU");
}

static int leave_with(struct pb_cuda_scope *scope, int error)
{
	pb_cuda_leave(scope);
	scope->entered = scope->pushed = false;
	return error;
}

int pb_enter_any_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu)
{
	CUstreamCaptureStatus status;
	int ret = find_gpu(stream, &gpu) ?: enter(scope, gpu, true);

	if (ret)
		return ret;
	ret = pb_cuda_check(pb_cu.cuStreamIsCapturing(stream, &status), "use the stream");
	return ret ? leave_with(scope, ret) : status != CU_STREAM_CAPTURE_STATUS_NONE;
}

int pb_enter_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu)
{
	int ret = pb_enter_any_stream(scope, stream, gpu);

	if (ret <= 0)
		return ret;
	return pb_fail(leave_with(scope, -EOPNOTSUPP),
		       "the stream is capturing a graph, which could not replay the CPU's "
		       "part of this call; make the call outside the capture");
}

static int attribute(int gpu, CUdevice_attribute which)
{
	int value;

	return pb_cu.cuDeviceGetAttribute(&value, which, gpu) == CUDA_SUCCESS ? value : 0;
}

int pb_cuda_describe(int gpu, struct pb_cuda_device *device)
{
	int ret = start_gpu(gpu);
	CUresult result;
	size_t memory;
	char pci[32];

	if (ret)
		return ret;

	*device = (struct pb_cuda_device){
		.copy_engines = attribute(gpu, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
		.integrated = attribute(gpu, CU_DEVICE_ATTRIBUTE_INTEGRATED),
		.can_register = attribute(gpu, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED),
		.host_page_tables = attribute(
			gpu, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES),
		.gpudirect_rdma = attribute(gpu, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED),
		.dmabuf = attribute(gpu, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED),
	};
	result = pb_cu.cuDeviceGetName(device->name, sizeof(device->name), gpu);
	result = result ?: pb_cu.cuDriverGetVersion(&device->driver_version);
	result = result ?: pb_cu.cuDeviceTotalMem(&memory, gpu);
	result = result ?: pb_cu.cuDeviceGetPCIBusId(pci, sizeof(pci), gpu);
	if (result)
		return pb_cuda_fail(result, "ask about the GPU");

	device->memory = memory;
	return pb_parse_pci_name(pci, device->pci);
}

bool pb_cuda_can_reach_peer(int gpu, int peer)
{
	int can;

	return pb_cuda_usable() && pb_cu.cuDeviceCanAccessPeer(&can, gpu, peer) == CUDA_SUCCESS &&
	       can;
}

int pb_cuda_uuid(int gpu, char uuid[PB_UUID_SIZE])
{
	int ret = start_gpu(gpu);

	return ret ?: pb_cuda_check(pb_cu.cuDeviceGetUuid((CUuuid *)uuid, gpu), "identify the GPU");
}
