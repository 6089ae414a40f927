/* SPDX-License-Identifier: MIT */
/* Events, and locating memory that CUDA allocated. */
#include "kernels.h"
#include "memory.h"

#define DELAY_US 100000

static cudaStream_t first, second;
static unsigned char *on_gpu, *pinned;

static void start_cuda(void)
{
	assert_cuda(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
	assert_cuda(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
	assert_cuda(cudaMalloc((void **)&on_gpu, 2 * MIB));
	assert_cuda(cudaMallocHost((void **)&pinned, 1));
	assert_cuda(cudaMemsetAsync(on_gpu, 0, 1, first));
	assert_cuda(launch_late_add(on_gpu, 1, 7, DELAY_US, first));
	*pinned = 0;
}

TestSuite(event, .init = start_cuda, .timeout = 60);

Test(event, orders_another_stream_after_its_own_is_destroyed)
{
	struct physbuf_event *event;

	assert_ok(physbuf_event_record(&event, -1, first));
	assert_cuda(cudaStreamDestroy(first));
	assert_ok(physbuf_event_wait_async(event, -1, second));
	physbuf_event_close(event);
	assert_ok(physbuf_copy_async(pinned, on_gpu, 1, second));
	assert_ok(physbuf_gpu_wait(0));
	cr_assert_eq(*pinned, 7);
}

Test(event, a_later_wait_for_the_gpu_waits_too_though_its_free_unmaps_nothing)
{
	assert_ok(physbuf_gpu_wait(0));
	assert_cuda(launch_late_add(on_gpu, 1, 1, DELAY_US, second));
	assert_ok(physbuf_gpu_wait(0));
	assert_cuda(cudaStreamQuery(second));
}

Test(event, leaves_a_graph_capture_valid)
{
	struct physbuf_event *before, *during;
	cudaGraph_t graph;

	assert_ok(physbuf_copy_async(pinned, on_gpu, 1, first));
	assert_ok(physbuf_event_record(&before, 0, first));
	assert_cuda(cudaStreamBeginCapture(second, cudaStreamCaptureModeGlobal));
	assert_ok(physbuf_event_record(&during, 0, second));
	cr_assert_null(during);
	assert_ok(physbuf_event_wait_async(before, 0, second));
	cr_assert_eq(*pinned, 7);
	assert_ok(physbuf_event_query(before));
	physbuf_event_close(before);
	assert_ok(physbuf_gpu_wait(0));
	assert_cuda(cudaStreamEndCapture(second, &graph));
}

Test(event, memory_from_cuda_is_located)
{
	struct physbuf_location where;

	assert_ok(physbuf_locate(on_gpu + 1, 2 * MIB - 1, &where));
	cr_assert(!where.buf && where.gpu == 0 && !where.pinned);
	assert_fails(physbuf_locate(on_gpu + 1, 2 * MIB, &where), -ERANGE, "GPU allocation");
	assert_ok(physbuf_locate(pinned, 1, &where));
	cr_assert(!where.buf && where.gpu == -1 && where.pinned);
}
