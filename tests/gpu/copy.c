/* SPDX-License-Identifier: MIT */
/* Every pair of memory kinds, exact and in order. */
#include <pthread.h>
#include <stdlib.h>

#include "kernels.h"
#include "memory.h"
#include "support/pattern.h"

#define THREADS 4
#define SHARE (6 * MIB) /* of each memory, for one thread */
#define MARGIN 256

TestSuite(copy, .timeout = 100);

static struct memory sources[KINDS], targets[KINDS];
static char *source_bytes, *target_bytes;

static void open_all(size_t size)
{
	source_bytes = new_pattern(size, 1);
	target_bytes = new_pattern(size, 2);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		memory_open(&sources[kind], kind, size);
		memory_open(&targets[kind], kind, size);
		memory_write(&sources[kind], 0, source_bytes, size);
	}
}

static void close_all(void)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		memory_close(&sources[kind]);
		memory_close(&targets[kind]);
	}
	assert_cuda(cudaGetLastError());
}

static void copy_once(enum kind to, enum kind from, size_t base, size_t size, uint64_t *state,
		      cudaStream_t stream)
{
	size_t at = 1 + random_below(state, 128), source = base + random_below(state, 128);
	char *expected = malloc(size + MARGIN), *dst = targets[to].data + base + at;
	const char *src = sources[from].data + source;

	memcpy(expected, target_bytes, size + MARGIN);
	memory_write(&targets[to], base, expected, size + MARGIN);
	memcpy(expected + at, source_bytes + source, size);

	if (random_below(state, 2)) {
		assert_ok(physbuf_copy(dst, src, size));
	} else {
		assert_ok(physbuf_copy_async(dst, src, size, stream));
		assert_cuda(cudaStreamSynchronize(stream));
	}
	cr_assert(memory_equals(&targets[to], base, expected, size + MARGIN), "%zu bytes, %s to %s",
		  size, kind_names[from], kind_names[to]);
	free(expected);
}

static void *copy_every_pair(void *number)
{
	static const size_t sizes[] = { 1, 4099, 70001, 300001, 900001, MIB + 5, 5 * MIB + 77 };
	uint64_t state = (uintptr_t)number << 32;
	cudaStream_t stream = cudaStreamPerThread;

	if ((uintptr_t)number % 2)
		assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	for (enum kind to = 0; to < KINDS; to++)
		for (enum kind from = 0; from < KINDS; from++)
			for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
				copy_once(to, from, (uintptr_t)number * SHARE, sizes[i], &state,
					  stream);
	return NULL;
}

Test(copy, every_pair_is_exact_from_several_threads)
{
	pthread_t threads[THREADS];

	open_all(THREADS * SHARE);
	cr_expect_eq(physbuf_cuda_state(sources[BUFFER].buf), PHYSBUF_CUDA_REGISTERED);
	cr_expect_eq(physbuf_cuda_state(sources[WRAPPED].buf), PHYSBUF_CUDA_REGISTERED);
	cr_expect_eq(physbuf_cuda_state(sources[WRAPPED_BAR].buf), PHYSBUF_CUDA_STAGED);
	cr_expect_eq(physbuf_cuda_state(sources[GPU_BUFFER].buf), PHYSBUF_CUDA_DEVICE);

	for (uintptr_t i = 0; i < THREADS; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, copy_every_pair, (void *)i), 0);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	close_all();
}

/* GPU, to @first, to @second, and back to the GPU, between two slow kernels. NULL blocks. */
static void relay(const struct memory *first, const struct memory *second, size_t size,
		  cudaStream_t stream, cudaStream_t kernels)
{
	char *hops[] = { NULL, first->data, second->data, NULL },
	     *expected = new_pattern(size, size);
	struct memory start, end;

	memory_open(&start, CUDA_MALLOC, size);
	memory_open(&end, CUDA_MALLOC, size);
	hops[0] = start.data;
	hops[3] = end.data;
	memory_write(&start, 0, expected, size);
	memory_write(first, 0, target_bytes, size);

	assert_cuda(launch_late_add(start.data, size, 1, 1500, kernels));
	for (size_t i = 0; i < 3; i++)
		assert_ok(stream ? physbuf_copy_async(hops[i + 1], hops[i], size, stream) :
				   physbuf_copy(hops[i + 1], hops[i], size));
	assert_cuda(launch_late_add(end.data, size, 2, 0, kernels));
	assert_cuda(cudaStreamSynchronize(kernels));

	for (size_t i = 0; i < size; i++)
		expected[i] = (char)(expected[i] + 3);
	cr_assert(memory_equals(&end, 0, expected, size), "%zu bytes through %s and %s", size,
		  kind_names[first->kind], kind_names[second->kind]);
	memory_close(&start);
	memory_close(&end);
	free(expected);
}

static void *relay_through_every_pair(void *mode)
{
	cudaStream_t stream = NULL, kernels = NULL;
	size_t base = (uintptr_t)mode * SHARE;

	/* The default stream also follows the application's blocking streams. */
	if (mode)
		assert_cuda(cudaStreamCreateWithFlags(
			&kernels, (uintptr_t)mode == 1 ? 0 : cudaStreamNonBlocking));
	if ((uintptr_t)mode >= 2)
		stream = kernels;

	for (enum kind a = 0; a < KINDS; a++) {
		for (enum kind b = 0; b < KINDS; b++) {
			struct memory first = sources[a], second = targets[b];

			first.data += base;
			first.for_cuda += base;
			second.data += base;
			relay(&first, &second, 3000, stream, kernels);
			relay(&first, &second, 2 * MIB + 1, stream, kernels);
		}
	}
	return NULL;
}

Test(copy, every_pair_is_ordered_against_kernels)
{
	pthread_t threads[2];

	open_all(THREADS * SHARE);
	relay_through_every_pair((void *)0);
	relay_through_every_pair((void *)1);
	for (uintptr_t i = 0; i < 2; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, relay_through_every_pair,
					    (void *)(i + 2)),
			     0);
	for (size_t i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	close_all();
}

#define FETCHERS 24 /* more than there are bounce buffers */

static cudaEvent_t added;

static void *fetch_after_kernel(void *gpu)
{
	char bytes[64] = { 0 };
	cudaStream_t stream;

	assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	assert_cuda(cudaStreamWaitEvent(stream, added, 0));
	assert_ok(physbuf_copy_async(bytes, gpu, sizeof(bytes), stream));
	assert_cuda(cudaStreamSynchronize(stream));
	return (void *)(uintptr_t)bytes[sizeof(bytes) - 1];
}

Test(copy, many_small_fetches_wait_at_once_for_their_streams)
{
	pthread_t threads[FETCHERS];
	struct memory gpu;
	void *last;

	memory_open(&gpu, CUDA_MALLOC, 4096);
	for (size_t i = 0; i < FETCHERS; i++)
		assert_ok(physbuf_fill(gpu.data + 64 * i, (int)i, 64));
	assert_cuda(cudaEventCreate(&added));
	assert_cuda(launch_late_add(gpu.data, 4096, 1, 200000, NULL));
	assert_cuda(cudaEventRecord(added, NULL));
	for (size_t i = 0; i < FETCHERS; i++)
		cr_assert(
			!pthread_create(&threads[i], NULL, fetch_after_kernel, gpu.data + 64 * i));
	for (size_t i = 0; i < FETCHERS; i++) {
		pthread_join(threads[i], &last);
		cr_expect_eq((uintptr_t)last, i + 1);
	}
}

static void CUDART_CB fill_late(void *data)
{
	usleep(5000);
	memset(data, 0x5a, 4096);
}

Test(copy, a_pageable_source_is_read_after_earlier_host_functions)
{
	char source[4096], expected[4096];
	struct memory gpu;

	memory_open(&gpu, CUDA_MALLOC, sizeof(source));
	memset(expected, 0x5a, sizeof(expected));
	for (int async = 0; async < 2; async++) {
		memset(source, 0, sizeof(source));
		assert_cuda(cudaLaunchHostFunc(NULL, fill_late, source));
		assert_ok(async ? physbuf_copy_async(gpu.data, source, sizeof(source), NULL) :
				  physbuf_copy(gpu.data, source, sizeof(source)));
		cr_expect(memory_equals(&gpu, 0, expected, sizeof(expected)), "async %d", async);
	}
}

Test(copy, pitched_copies_and_fills_are_exact_for_every_kind)
{
	static const size_t shapes[][2] = { { 37, 11 }, { 4001, 700 }, { 2 * MIB + 9, 2 } };
	char *expected = malloc(SHARE);

	open_all(SHARE);
	for (size_t n = 0; n < (size_t)KINDS * KINDS * ARRAY_SIZE(shapes); n++) {
		const struct memory *to = &targets[n % KINDS], *from = &sources[n / KINDS % KINDS];
		size_t width = shapes[n / KINDS / KINDS][0], height = shapes[n / KINDS / KINDS][1];
		size_t span = (width + 100) * height + 8;

		memcpy(expected, target_bytes, span);
		memory_write(to, 0, expected, span);
		for (size_t y = 0; y < height; y++)
			memcpy(expected + 3 + y * (width + 100), source_bytes + 5 + y * (width + 7),
			       width);

		assert_ok(n % 2 ? physbuf_copy_2d(to->data + 3, width + 100, from->data + 5,
						  width + 7, width, height) :
				  physbuf_copy_2d_async(to->data + 3, width + 100, from->data + 5,
							width + 7, width, height, NULL));
		if (n % 2 == 0)
			assert_cuda(cudaStreamSynchronize(NULL));
		cr_assert(memory_equals(to, 0, expected, span), "%zu x %zu, %s to %s", width,
			  height, kind_names[from->kind], kind_names[to->kind]);

		memset(expected + 1, (int)n, span - 2);
		assert_ok(physbuf_fill(to->data + 1, (int)n, span - 2));
		cr_assert(memory_equals(to, 0, expected, span), "fill of %s", kind_names[to->kind]);
	}
	free(expected);
	close_all();
}

Test(copy, batches_are_exact_for_every_pair)
{
	static struct physbuf_copy_op ops[30000];
	char *expected = malloc(SHARE);
	uint64_t state = 7;

	open_all(SHARE);
	for (size_t n = 0; n < (size_t)KINDS * KINDS; n++) {
		const struct memory *to = &targets[n % KINDS], *from = &sources[n / KINDS];
		size_t count =
			to->kind == GPU_BUFFER && from->kind == BUFFER ? ARRAY_SIZE(ops) : 200;
		size_t at = 0;

		memcpy(expected, target_bytes, SHARE);
		memory_write(to, 0, expected, SHARE);
		for (size_t i = 0; i < count; i++) {
			size_t size = i == 9  ? MIB + 1 :
				      i == 20 ? 100000 :
						random_below(&state, count > 200 ? 100 : 9000);
			size_t source = random_below(&state, SHARE - size);

			at += random_below(&state, 20);
			ops[i] = (struct physbuf_copy_op){ to->data + at, from->data + source,
							   size };
			memcpy(expected + at, source_bytes + source, size);
			at += size;
		}
		assert_ok(physbuf_copy_batch_async(ops, count, cudaStreamPerThread));
		memset(ops, 0xff, sizeof(ops));
		assert_cuda(cudaStreamSynchronize(cudaStreamPerThread));
		cr_assert(memory_equals(to, 0, expected, SHARE), "%s to %s", kind_names[from->kind],
			  kind_names[to->kind]);
	}
	free(expected);
	close_all();
}

Test(copy, is_split_where_registrations_meet)
{
	static const size_t ranges[][2] = { { 0, 16 * MIB },
					    { 4 * MIB - 100, 200 },
					    { 8 * MIB - 100, 200 },
					    { 12 * MIB - 100, 200 } };
	char *host = aligned_alloc(4096, 16 * MIB), *expected = new_pattern(16 * MIB, 3);
	struct physbuf *buf = NULL;
	struct memory gpu;
	void *pointer;

	memory_open(&gpu, CUDA_MALLOC, 16 * MIB);
	assert_cuda(cudaHostRegister(host, 4 * MIB, 0));
	assert_cuda(cudaHostRegister(host + 4 * MIB, 4 * MIB, 0));
	assert_cuda(cudaHostRegister(host + 12 * MIB, 4 * MIB, 0));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(ranges); i++) {
		size_t at = ranges[i % ARRAY_SIZE(ranges)][0],
		       size = ranges[i % ARRAY_SIZE(ranges)][1];

		if (i == ARRAY_SIZE(ranges))
			assert_ok(physbuf_wrap(&buf, host, 16 * MIB, NULL));
		memcpy(host, expected, 16 * MIB);
		assert_ok(physbuf_copy(gpu.data, host + at, size));
		cr_assert(memory_equals(&gpu, 0, expected + at, size), "range %zu", i);
		memset(host, 0, 16 * MIB);
		assert_ok(physbuf_copy(host + at, gpu.data, size));
		cr_assert(!memcmp(host + at, expected + at, size), "range %zu", i);
	}

	cr_expect_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_BORROWED);
	assert_fails(physbuf_gpu_pointer(buf, 0, &pointer), -EOPNOTSUPP, "no one registration");
	physbuf_close(buf);
	assert_cuda(cudaGetLastError());
	assert_cuda(cudaHostUnregister(host)); /* so close left it alone */
	free(expected);
}

Test(copy, errors_come_before_anything_is_queued)
{
	struct physbuf_copy_op ops[8];
	struct memory gpu, plain, host;
	char *before = new_pattern(MIB, 4);

	memory_open(&gpu, GPU_BUFFER, MIB);
	memory_open(&plain, CUDA_MALLOC, 4096);
	memory_open(&host, BUFFER, 2 * MIB);
	memory_write(&gpu, 0, before, MIB);
	for (size_t i = 0; i < 8; i++)
		ops[i] = (struct physbuf_copy_op){ gpu.data + i * 4096, host.data, 4096 };

	assert_fails(physbuf_copy(gpu.data + 1, host.data, MIB), -ERANGE, "edge of the gpu buffer");
	assert_fails(physbuf_copy(plain.data, host.data, MIB), -ERANGE, "GPU allocation");
	assert_fails(physbuf_copy(gpu.data, gpu.data + 8, 16), -EINVAL, "overlap");
	ops[7].size = MIB;
	assert_fails(physbuf_copy_batch_async(ops, 8, NULL), -ERANGE, "copy 7 of the batch");

	assert_cuda(cudaDeviceSynchronize());
	cr_expect(memory_equals(&gpu, 0, before, MIB));
	free(before);
}
