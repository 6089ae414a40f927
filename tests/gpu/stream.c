/* SPDX-License-Identifier: MIT */
/* Pool blocks that go back behind a stream, and files and rings with a GPU on one side. */
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/util.h"
#include "support/check.h"
#include "support/pattern.h"
#include "support/stream.h"

#define cuda_ok(call) cr_assert_eq((call), cudaSuccess, "%s", #call)

static struct physbuf *buf;
static struct physbuf_pool *pool;
static cudaStream_t stream;
static _Atomic bool gate_open;

static void start_cuda(void)
{
	cuda_ok(cudaSetDevice(0));
	cuda_ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

static void close_all(void)
{
	gate_open = true;
	physbuf_pool_close(pool);
	physbuf_close(buf);
}

TestSuite(streaming, .init = start_cuda, .fini = close_all, .timeout = 120);

static void wait_at_gate(void *unused)
{
	(void)unused;
	while (!gate_open)
		usleep(1000);
}

static void *only_block(const char *spec)
{
	void *block;

	assert_ok(physbuf_open(&buf, spec));
	assert_ok(physbuf_pool_create(&pool, buf, physbuf_size(buf)));
	assert_ok(physbuf_pool_get(pool, &block, 0));
	return block;
}

static void held_until_the_stream_passes(const char *spec)
{
	void *block = only_block(spec), *again;

	for (int round = 0; round < 2; round++) {
		gate_open = false;
		cuda_ok(cudaLaunchHostFunc(stream, wait_at_gate, NULL));
		assert_ok(physbuf_pool_put_async(pool, block, stream));
		assert_fails(physbuf_pool_get(pool, &again, 50), -ETIMEDOUT, "came back");
		assert_fails(physbuf_pool_put(pool, block), -EINVAL, "not out");
		gate_open = true;
		assert_ok(physbuf_pool_get(pool, &again, 30000));
		cr_assert_eq(again, block);
	}
	cuda_ok(cudaGetLastError());
}

Test(streaming, a_host_block_waits_for_its_stream)
{
	held_until_the_stream_passes("1M");
}

Test(streaming, a_gpu_block_waits_for_its_stream)
{
	held_until_the_stream_passes("gpu:1M");
}

Test(streaming, no_block_is_refilled_while_it_is_being_copied)
{
	const size_t size = 4 * MIB, count = 64;
	char *back = malloc(size), *device;
	void *block;

	cuda_ok(cudaMalloc((void **)&device, count * size));
	assert_ok(physbuf_open(&buf, "8M,cuda=on"));
	assert_ok(physbuf_pool_create(&pool, buf, size));
	for (size_t i = 0; i < count; i++) {
		assert_ok(physbuf_pool_get(pool, &block, 30000));
		/* The end first, which is what a copy in flight has yet to read. */
		memset((char *)block + size - 4096, 0, 4096);
		pattern_fill(block, size, i);
		assert_ok(physbuf_copy_async(device + i * size, block, size, stream));
		assert_ok(physbuf_pool_put_async(pool, block, stream));
	}
	cuda_ok(cudaStreamSynchronize(stream));
	for (size_t i = 0; i < count; i++) {
		cuda_ok(cudaMemcpy(back, device + i * size, size, cudaMemcpyDeviceToHost));
		cr_assert_eq(pattern_check(back, size, i), size, "block %zu", i);
	}
	cuda_ok(cudaFree(device));
	free(back);
}

Test(streaming, a_capturing_stream_is_refused_and_the_block_stays_out)
{
	void *block = only_block("1M");
	cudaGraph_t graph;

	cuda_ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
	cr_assert_eq(physbuf_pool_put_async(pool, block, stream), -EOPNOTSUPP);
	cuda_ok(cudaStreamEndCapture(stream, &graph));
	cuda_ok(cudaGraphDestroy(graph));
	assert_ok(physbuf_pool_put(pool, block));
}

Test(streaming, a_device_reset_gives_blocks_back)
{
	void *block = only_block("1M");

	assert_ok(physbuf_pool_put_async(pool, block, stream));
	cuda_ok(cudaDeviceReset());
	assert_ok(physbuf_pool_get(pool, &block, 0));

	start_cuda();
	assert_ok(physbuf_pool_put_async(pool, block, stream));
	assert_ok(physbuf_pool_get(pool, &block, 30000));
}

Test(streaming, gpu_memory_goes_to_a_file_and_back)
{
	const size_t size = 50 * MIB + 77;
	int fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600);
	char *host = malloc(size), *plain;
	struct physbuf_file *file;

	if (fd < 0)
		fd = memfd_create("recording", 0);
	assert_ok(physbuf_openf(&buf, "gpu:%zu", size));
	pattern_fill(host, size, 9);
	cuda_ok(cudaMemcpy(physbuf_data(buf), host, size, cudaMemcpyHostToDevice));

	assert_ok(physbuf_file_open_fd(&file, fd));
	assert_ok(physbuf_file_seek(file, 5));
	assert_ok(physbuf_file_write(file, physbuf_data(buf), size, NULL));
	assert_contains(physbuf_file_route(file), "a GPU's");
	memset(host, 0, size);
	cr_assert_eq(pread(fd, host, size, 5), (ssize_t)size);
	cr_assert_eq(pattern_check(host, size, 9), size);

	/* Back into memory that has no handle. */
	cuda_ok(cudaMalloc((void **)&plain, size + 1));
	assert_ok(physbuf_file_seek(file, 5));
	assert_ok(physbuf_file_read(file, plain + 1, size, NULL));
	memset(host, 0, size);
	cuda_ok(cudaMemcpy(host, plain + 1, size, cudaMemcpyDeviceToHost));
	cr_assert_eq(pattern_check(host, size, 9), size);

	assert_ok(physbuf_file_close(file));
	cuda_ok(cudaFree(plain));
	free(host);
}

Test(streaming, a_span_across_the_wrap_is_pinned_and_reaches_the_gpu)
{
	const size_t size = 3 * MIB;
	int fd = memfd_create("ring", 0);
	struct cudaPointerAttributes seen;
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_span span;
	void *device, *back = malloc(size);

	cuda_ok(cudaMalloc(&device, size));
	cr_assert_eq(ftruncate(fd, 16 * MIB), 0);
	assert_ok(physbuf_open_fd(&buf, fd, "cuda=on"));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 0));
	assert_ok(physbuf_reader_open(&reader, ring, size, PHYSBUF_READER_HOLDS));
	for (int i = 0; i < 12; i++) {
		assert_ok(physbuf_ring_claim(ring, &span, size, 0));
		card_write(buf, span.position, span.position + size);
		assert_ok(physbuf_ring_publish(ring, span.position + size));

		assert_ok(physbuf_reader_acquire(reader, &span, 0));
		cuda_ok(cudaPointerGetAttributes(&seen, span.data));
		cr_assert_eq(seen.type, cudaMemoryTypeHost, "block %d", i);
		assert_ok(physbuf_copy(device, span.data, size));
		assert_ok(physbuf_reader_release(reader, &span));
		cuda_ok(cudaMemcpy(back, device, size, cudaMemcpyDeviceToHost));
		cr_assert(stream_matches(back, size, span.position), "block %d", i);
	}
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	cuda_ok(cudaFree(device));
	free(back);
}
