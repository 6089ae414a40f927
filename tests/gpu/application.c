/* SPDX-License-Identifier: MIT */
/* What an application does beside the library: graph capture, its own allocators, and closing. */
#include <cuda.h>
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "buffer/buffer.h"
#include "copy/copy.h"
#include "kernels.h"
#include "memory.h"
#include "support/close_order.h"
#include "support/eventually.h"
#include "support/pattern.h"

#define SIZE (8 * MIB)
#define PIECES 16

TestSuite(application, .timeout = 60);

static cudaStream_t new_stream(void)
{
	cudaStream_t stream;

	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	return stream;
}

static int copy_pieces(char *dst, const char *src, size_t piece)
{
	struct physbuf_copy_op ops[PIECES];

	for (size_t i = 0; i < PIECES; i++)
		ops[i] = (struct physbuf_copy_op){ dst + i * piece, src + i * piece, piece };
	return physbuf_copy_batch_async(ops, PIECES, NULL);
}

/* Only the library is used, so this may run during a capture. @size is at least 64 KiB. */
static void round_trip(char *gpu, char *host, size_t size)
{
	static uint64_t seed;

	pattern_fill(host, size, ++seed);
	assert_ok(physbuf_copy(gpu, host, size));
	assert_ok(physbuf_fill(gpu, 0, 64 * KIB));
	assert_ok(physbuf_copy(gpu, host, 32 * KIB));
	assert_ok(copy_pieces(gpu + 32 * KIB, host + 32 * KIB, 2 * KIB));
	assert_ok(physbuf_copy(host, gpu, 4 * KIB)); /* this waits for the batch */
	memset(host + 4 * KIB, 0, size - 4 * KIB);
	assert_ok(physbuf_copy(host + 4 * KIB, gpu + 4 * KIB, size - 4 * KIB));
	cr_assert_eq(pattern_check(host, size, seed), size);
}

static struct {
	cudaStream_t stream;
	void *data;
	pthread_t thread;
	sem_t begun, may_end;
	cudaError_t result;
	cudaGraph_t graph;
} capture;

static void *run_capture(void *unused)
{
	cudaError_t begun = cudaStreamBeginCapture(capture.stream, cudaStreamCaptureModeGlobal);
	cudaError_t queued = begun ?: cudaMemsetAsync(capture.data, 7, 1, capture.stream);

	sem_post(&capture.begun);
	sem_wait(&capture.may_end);
	capture.result = queued ?: cudaStreamEndCapture(capture.stream, &capture.graph);
	return unused;
}

static void begin_capture(void)
{
	capture.stream = new_stream();
	assert_cuda(cudaMalloc(&capture.data, 1));
	cr_assert(!sem_init(&capture.begun, 0, 0) && !sem_init(&capture.may_end, 0, 0));
	cr_assert_eq(pthread_create(&capture.thread, NULL, run_capture, NULL), 0);
	sem_wait(&capture.begun);
}

static void assert_still_capturing(const char *after)
{
	enum cudaStreamCaptureStatus status;

	assert_cuda(cudaStreamIsCapturing(capture.stream, &status));
	cr_assert_eq(status, cudaStreamCaptureStatusActive, "invalidated by %s", after);
}

static void end_capture(void)
{
	enum cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
	size_t nodes = 0;

	sem_post(&capture.may_end);
	pthread_join(capture.thread, NULL);
	assert_cuda(capture.result);
	assert_cuda(cudaGraphGetNodes(capture.graph, NULL, &nodes));
	cr_assert_eq(nodes, 1);
	assert_cuda(cudaThreadExchangeStreamCaptureMode(&mode));
	cr_assert_eq(mode, cudaStreamCaptureModeGlobal, "the thread's own mode was not restored");
}

Test(application, another_threads_capture_survives_open_prepare_and_copies)
{
	struct physbuf *gpu, *direct, *staged;

	begin_capture();
	assert_ok(physbuf_open(&gpu, "gpu:8M"));
	assert_ok(physbuf_open(&direct, "8M,cuda=on"));
	assert_ok(physbuf_open(&staged, "8M,cuda=off"));
	assert_still_capturing("open");
	assert_ok(physbuf_prepare(direct, 0));
	assert_ok(physbuf_prepare(staged, 0));
	cr_assert_null(pb_gather_error(0), "%s", pb_gather_error(0));
	assert_still_capturing("prepare");
	round_trip(physbuf_data(gpu), physbuf_data(direct), SIZE);
	assert_still_capturing("direct copies");
	round_trip(physbuf_data(gpu), physbuf_data(staged), SIZE);
	assert_ok(physbuf_copy_async(physbuf_data(gpu), physbuf_data(staged), KIB, NULL));
	assert_still_capturing("staged copies");
	end_capture();
}

static bool is_on_gpu(const struct physbuf_span *span)
{
	static uint64_t copy[CLOSE_BLOCK / 8];

	return !physbuf_copy(copy, span->data, span->size) &&
	       stream_matches(copy, span->size, span->position);
}

Test(application, another_threads_capture_survives_a_feed)
{
	begin_capture();
	check_close_order("cuda=on", is_on_gpu, 0);
	assert_still_capturing("a direct feed");
	check_close_order("cuda=off", is_on_gpu, 0);
	assert_still_capturing("a staged feed");
	end_capture();
}

/* The first buffer's registration is borrowed, so only the library's own wait holds close back. */
Test(application, another_threads_capture_survives_a_close_that_waits)
{
	struct memory host, direct, gpu;
	cudaStream_t stream = new_stream();
	struct physbuf *wrapped;

	memory_open(&host, HOST_ALLOC, SIZE);
	memory_open(&direct, BUFFER, SIZE);
	memory_open(&gpu, GPU_BUFFER, SIZE);
	assert_ok(physbuf_wrap(&wrapped, host.data, SIZE, NULL));
	assert_ok(physbuf_fill(gpu.data, 1, SIZE));
	memset(host.data, 0, SIZE);
	assert_cuda(launch_late_add(gpu.data, SIZE, 1, 500000, stream));

	begin_capture();
	assert_ok(physbuf_copy_async(host.data, gpu.data, SIZE, stream));
	assert_ok(physbuf_copy_async(direct.data, gpu.data, SIZE, stream));
	cr_assert_eq(host.data[SIZE - 1], 0, "the copy ran before the close");
	physbuf_close(wrapped);
	cr_expect_eq(host.data[SIZE - 1], 2);
	assert_still_capturing("waiting for queued copies");
	physbuf_close(direct.buf);
	assert_still_capturing("unregistering");
	physbuf_close(gpu.buf);
	assert_still_capturing("freeing");
	end_capture();
}

/* Reserve 8 chunks, and map those whose bit is set in @mapped, each with a handle of its own. */
static char *reserve(size_t *chunk, unsigned int mapped)
{
	const CUmemAllocationProp kind = { .type = CU_MEM_ALLOCATION_TYPE_PINNED,
					   .location.type = CU_MEM_LOCATION_TYPE_DEVICE };
	const CUmemAccessDesc access = { kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
	CUmemGenericAllocationHandle handle;
	CUdeviceptr start;

	assert_cuda(cudaFree(NULL));
	cr_assert(!DRIVER(cuMemGetAllocationGranularity)(chunk, &kind,
							 CU_MEM_ALLOC_GRANULARITY_MINIMUM));
	cr_assert(!DRIVER(cuMemAddressReserve)(&start, 8 * *chunk, 0, 0, 0));
	for (CUdeviceptr at = start; mapped; mapped >>= 1, at += *chunk)
		cr_assert(!(mapped & 1) || (!DRIVER(cuMemCreate)(&handle, *chunk, &kind, 0) &&
					    !DRIVER(cuMemMap)(at, *chunk, 0, handle, 0) &&
					    !DRIVER(cuMemSetAccess)(at, *chunk, &access, 1)));
	return (char *)start;
}

Test(application, a_copy_may_span_the_chunks_of_cumemmap)
{
	struct physbuf *wrapped;
	struct memory host;
	size_t chunk;
	char *gpu = reserve(&chunk, 0x17);

	memory_open(&host, BUFFER, 3 * chunk);
	round_trip(gpu, host.data, 3 * chunk);
	round_trip(gpu + chunk - 33 * KIB, host.data, 64 * KIB); /* one piece crosses the join */
	round_trip(gpu + 4 * chunk, host.data, chunk);
	assert_ok(physbuf_wrap(&wrapped, gpu, 3 * chunk, NULL));
	physbuf_close(wrapped);
}

Test(application, a_copy_may_not_leave_what_cumemmap_has_mapped)
{
	struct physbuf *wrapped;
	struct memory host;
	size_t chunk;
	char *gpu = reserve(&chunk, 0x17);

	memory_open(&host, BUFFER, 5 * chunk);
	assert_fails(physbuf_copy(gpu + 1, host.data, 3 * chunk), -ERANGE, "GPU allocation");
	assert_fails(physbuf_copy(host.data, gpu, 5 * chunk), -ERANGE, "GPU allocation");
	assert_fails(physbuf_fill(gpu + 4 * chunk, 0, chunk + 1), -ERANGE, "GPU allocation");
	assert_fails(physbuf_wrap(&wrapped, gpu, 4 * chunk, NULL), -EFAULT, "ends after");

	/* The gather kernel would fault on the last piece, which starts in the gap. */
	cr_assert_lt(copy_pieces(gpu + 3 * chunk - (PIECES - 1) * KIB, host.data, KIB), 0);
	assert_cuda(cudaDeviceSynchronize());
}

Test(application, pooled_memory_is_accepted_to_its_end)
{
	size_t size = 100 * MIB + 8;
	void *first, *pooled;
	struct memory host;

	memory_open(&host, BUFFER, size);
	assert_cuda(cudaMallocAsync(&first, MIB, NULL));
	assert_cuda(cudaMallocAsync(&pooled, size, NULL));
	round_trip(pooled, host.data, size);
}

#define SOURCES 8

static struct physbuf *sources[SOURCES];

/* A buffer that a copy has been queued on has a bit in @gpus, so the batch is under way by then. */
static void *close_first_source(void *unused)
{
	eventually(sources[SOURCES - 1]->gpus);
	physbuf_close(sources[0]);
	return unused;
}

/* The pageable piece makes the batch wait for the stream, with the other pieces not yet queued. */
Test(application, a_close_waits_for_a_batch_that_has_moved_on_to_other_buffers)
{
	struct physbuf_copy_op ops[SOURCES + 1];
	cudaStream_t stream = new_stream();
	char *pattern = new_pattern((SOURCES + 1) * KIB, 1);
	struct memory gpu, scratch;
	pthread_t closer;

	memory_open(&gpu, GPU_BUFFER, MIB);
	memory_open(&scratch, CUDA_MALLOC, KIB);
	assert_ok(physbuf_prepare(gpu.buf, 0));
	for (size_t i = 0; i <= SOURCES; i++) {
		ops[i] = (struct physbuf_copy_op){ gpu.data + i * KIB, pattern + i * KIB, KIB };
		if (i == SOURCES)
			break;
		assert_ok(physbuf_open(&sources[i], "64K,cuda=on"));
		ops[i].src = memcpy(physbuf_data(sources[i]), ops[i].src, KIB);
	}

	assert_cuda(launch_late_add(scratch.data, KIB, 1, 300000, stream));
	cr_assert_eq(pthread_create(&closer, NULL, close_first_source, NULL), 0);
	assert_ok(physbuf_copy_batch_async(ops, ARRAY_SIZE(ops), stream));
	pthread_join(closer, NULL);
	assert_cuda(cudaStreamSynchronize(stream));
	cr_assert(memory_equals(&gpu, 0, pattern, (SOURCES + 1) * KIB));
	free(pattern);
}

/* A perf event's control page is a PFN mapping of cached RAM, as reserved memory is. */
Test(application, ram_that_the_driver_rejects_as_io_memory_gets_the_alternatives)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(event),
					 .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0UL);
	void *page = mmap(NULL, pb_page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct physbuf *buf;

	cr_assert_neq(page, MAP_FAILED, "%s", strerror(errno));
	assert_fails(physbuf_wrap(&buf, page, pb_page_size(), "cuda=io"), -EOPNOTSUPP,
		     "as I/O memory: CUDA_ERROR_NOT_SUPPORTED (801)");
	assert_contains(physbuf_error(), "device DAX or huge pages");
	cr_assert_null(strstr(physbuf_error(), "doctor"), "%s", physbuf_error());
}

/* This makes the driver ignore all machine code, which is of no use to a Jetson either. */
Test(application, the_gather_kernel_runs_from_its_ptx)
{
	struct physbuf *gpu, *host;

	cr_assert_eq(setenv("CUDA_FORCE_PTX_JIT", "1", 1), 0);
	assert_ok(physbuf_open(&gpu, "gpu:1M"));
	assert_ok(physbuf_open(&host, "1M,cuda=on"));
	round_trip(physbuf_data(gpu), physbuf_data(host), MIB);
	cr_assert_null(pb_gather_error(0), "%s", pb_gather_error(0));
}

Test(application, a_registration_pins_unless_the_gpu_uses_the_hosts_page_tables)
{
	struct memory host;
	int shared;

	memory_open(&host, BUFFER, MIB);
	assert_cuda(cudaDeviceGetAttribute(&shared,
					   cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0));
	cr_assert_eq(pb_registration_pins(host.buf), !shared);
}
