/* SPDX-License-Identifier: MIT */
/* Pool blocks that are returned on a CUDA stream, and files and rings that involve a GPU. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "kernels.h"
#include "memory.h"
#include "support/eventually.h"
#include "support/pattern.h"
#include "support/stream.h"

static struct physbuf *buf;
static struct physbuf_pool *pool;
static cudaStream_t stream;
static _Atomic bool stream_may_run;

static void start_cuda(void)
{
	assert_cuda(cudaSetDevice(0));
	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

static void close_all(void)
{
	stream_may_run = true;
	physbuf_pool_close(pool);
	physbuf_close(buf);
}

TestSuite(streaming, .init = start_cuda, .fini = close_all, .timeout = 120);

static void block_stream(void *unused)
{
	(void)unused;
	eventually(stream_may_run);
}

static void *only_block(const char *spec)
{
	void *block;

	assert_ok(physbuf_open(&buf, spec));
	assert_ok(physbuf_pool_create(&pool, buf, physbuf_size(buf)));
	assert_ok(physbuf_pool_get(pool, &block, 0));
	return block;
}

static void check_block_waits_for_stream(const char *spec)
{
	void *block = only_block(spec), *again;

	for (int round = 0; round < 2; round++) {
		stream_may_run = false;
		assert_cuda(cudaLaunchHostFunc(stream, block_stream, NULL));
		assert_ok(physbuf_pool_put_async(pool, block, stream));
		assert_fails(physbuf_pool_get(pool, &again, 50), -ETIMEDOUT, "became free");
		assert_fails(physbuf_pool_put(pool, block), -EINVAL, "not in use");
		stream_may_run = true;
		assert_ok(physbuf_pool_get(pool, &again, 30000));
		cr_assert_eq(again, block);
	}
	assert_cuda(cudaGetLastError());
}

Test(streaming, a_host_block_waits_for_its_stream)
{
	check_block_waits_for_stream("1M");
}

Test(streaming, a_gpu_block_waits_for_its_stream)
{
	check_block_waits_for_stream("gpu:1M");
}

Test(streaming, no_block_is_refilled_while_it_is_being_copied)
{
	const size_t size = 4 * MIB, count = 64;
	char *back = malloc(size), *device;
	void *block;

	assert_cuda(cudaMalloc((void **)&device, count * size));
	assert_ok(physbuf_open(&buf, "8M,cuda=on"));
	assert_ok(physbuf_pool_create(&pool, buf, size));
	for (size_t i = 0; i < count; i++) {
		assert_ok(physbuf_pool_get(pool, &block, 30000));
		/* Overwrite the end first, because a copy that is still in flight reads it last. */
		memset((char *)block + size - 4096, 0, 4096);
		pattern_fill(block, size, i);
		assert_ok(physbuf_copy_async(device + i * size, block, size, stream));
		assert_ok(physbuf_pool_put_async(pool, block, stream));
	}
	assert_cuda(cudaStreamSynchronize(stream));
	for (size_t i = 0; i < count; i++) {
		assert_cuda(cudaMemcpy(back, device + i * size, size, cudaMemcpyDeviceToHost));
		cr_assert_eq(pattern_check(back, size, i), size, "block %zu", i);
	}
	assert_cuda(cudaFree(device));
	free(back);
}

Test(streaming, a_capturing_stream_is_rejected_and_the_block_stays_in_use)
{
	void *block = only_block("1M");
	cudaGraph_t graph;

	assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
	cr_assert_eq(physbuf_pool_put_async(pool, block, stream), -EOPNOTSUPP);
	assert_cuda(cudaStreamEndCapture(stream, &graph));
	assert_cuda(cudaGraphDestroy(graph));
	assert_ok(physbuf_pool_put(pool, block));
}

Test(streaming, a_device_reset_frees_pending_blocks)
{
	void *block = only_block("1M");

	assert_ok(physbuf_pool_put_async(pool, block, stream));
	assert_cuda(cudaDeviceReset());
	assert_ok(physbuf_pool_get(pool, &block, 0));

	start_cuda();
	assert_ok(physbuf_pool_put_async(pool, block, stream));
	assert_ok(physbuf_pool_get(pool, &block, 30000));
}

Test(streaming, a_fault_is_reported_and_frees_the_block)
{
	void *block = only_block("1M");

	assert_cuda(launch_late_fault(200000, stream));
	assert_ok(physbuf_pool_put_async(pool, block, stream));
	assert_fails(physbuf_pool_get(pool, &block, 30000), -EIO, "faulted");
	assert_ok(physbuf_pool_get(pool, &block, 0));
}

static void to_a_file_and_back(enum kind kind, size_t size, const char *route)
{
	int fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600);
	char *first = new_pattern(size, 1), *second = new_pattern(size, 2), *seen = malloc(size);
	struct physbuf_file *file;
	struct memory memory;

	if (fd < 0)
		fd = memfd_create("recording", 0);
	memory_open(&memory, kind, 64 * MIB);
	memory_write(&memory, 0, first, size);
	assert_ok(physbuf_file_open_fd(&file, fd));

	assert_ok(physbuf_file_write(file, memory.data, size, NULL));
	assert_contains(physbuf_file_route(file), route);
	cr_assert_eq(pread(fd, seen, size, 0), (ssize_t)size);
	cr_assert(!memcmp(seen, first, size), "%zu bytes from %s", size, kind_names[kind]);

	cr_assert_eq(pwrite(fd, second, size, 5), (ssize_t)size);
	assert_ok(physbuf_file_seek(file, 5));
	assert_ok(physbuf_file_read(file, memory.data + 1, size, NULL));
	assert_contains(physbuf_file_route(file), route);
	cr_assert(memory_equals(&memory, 1, second, size), "%zu bytes to %s", size,
		  kind_names[kind]);

	assert_ok(physbuf_file_close(file));
	memory_close(&memory);
	close(fd);
	free(first);
	free(second);
	free(seen);
}

Test(streaming, gpu_memory_goes_to_a_file_and_back)
{
	to_a_file_and_back(GPU_BUFFER, 50 * MIB + 77, "a GPU's");
	to_a_file_and_back(CUDA_MALLOC, 50 * MIB + 77, "a GPU's");
}

Test(streaming, a_bar_uses_the_bounce_buffer_at_every_size)
{
	to_a_file_and_back(WRAPPED_BAR, 64 * KIB - 1, "not cached");
	to_a_file_and_back(WRAPPED_BAR, 64 * KIB, "not cached");
	to_a_file_and_back(WRAPPED_BAR, 20 * MIB, "not cached");
}

Test(streaming, a_span_that_wraps_around_is_pinned_and_reaches_the_gpu)
{
	const size_t size = 3 * MIB;
	int fd = memfd_create("ring", 0);
	struct cudaPointerAttributes seen;
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_span span;
	void *device, *back = malloc(size);

	assert_cuda(cudaMalloc(&device, size));
	cr_assert_eq(ftruncate(fd, 16 * MIB), 0);
	assert_ok(physbuf_open_fd(&buf, fd, "cuda=on"));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 0));
	assert_ok(physbuf_reader_open(&reader, ring, size, PHYSBUF_READER_HOLDS));
	for (int i = 0; i < 12; i++) {
		assert_ok(physbuf_ring_claim(ring, &span, size, 0));
		card_write(buf, span.position, span.position + size);
		assert_ok(physbuf_ring_publish(ring, span.position + size));

		assert_ok(physbuf_reader_acquire(reader, &span, 0));
		assert_cuda(cudaPointerGetAttributes(&seen, span.data));
		cr_assert_eq(seen.type, cudaMemoryTypeHost, "block %d", i);
		assert_ok(physbuf_copy(device, span.data, size));
		assert_ok(physbuf_reader_release(reader, &span));
		assert_cuda(cudaMemcpy(back, device, size, cudaMemcpyDeviceToHost));
		cr_assert(stream_matches(back, size, span.position), "block %d", i);
	}
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	assert_cuda(cudaFree(device));
	free(back);
}
