/* SPDX-License-Identifier: MIT */
/* Two GPUs, a GPU that rejects the kernel, and what a process does around the driver. */
#include <dlfcn.h>

#include "machine.h"
#include "support/eventually.h"
#include "support/process.h"

#define SIZE (2 * MIB)

static struct physbuf *devices[2], *buf;
static char *on_gpu[2], *data, plain[SIZE];

static void set_up(void)
{
	load_driver();
	driver->gpus = 2;
	driver->own_addresses = true;
	on_gpu[0] = open_data(&devices[0], "gpu:2M,gpu=0");
	on_gpu[1] = open_data(&devices[1], "gpu:2M,gpu=1");
	data = open_data(&buf, "anon:2M,gpu=0");
}

static void tear_down(void)
{
	physbuf_close(buf);
	physbuf_close(devices[1]);
	physbuf_close(devices[0]);
}

TestSuite(gpus, .init = set_up, .fini = tear_down, .timeout = 300);

Test(gpus, each_reaches_one_buffer_at_its_own_address)
{
	struct physbuf *third;
	void *pointers[2];

	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED);
	for (int gpu = 0; gpu < 2; gpu++) {
		check_copies(gpu, on_gpu[gpu], data, SIZE);
		check_copies(gpu, on_gpu[gpu], plain, SIZE);
		check_copies(gpu, on_gpu[gpu] + 5, plain + 2, 4000);
		assert_ok(physbuf_gpu_pointer(buf, gpu, &pointers[gpu]));
	}
	cr_assert_neq(pointers[0], pointers[1]);
	cr_assert_eq(driver->context_depth(), 0);
	assert_fails(physbuf_gpu_pointer(devices[1], 0, pointers), -EOPNOTSUPP, "on GPU 1, not 0");
	assert_fails(physbuf_open(&third, "gpu:1M,gpu=2"), -ENODEV, "CUDA sees 2");
}

Test(gpus, a_copy_between_them_comes_after_the_work_of_both)
{
	for (int from = 0; from < 2; from++) {
		pattern_fill(data, SIZE, (uint64_t)from + 1);
		assert_ok(copy_async(on_gpu[from], data, SIZE));
		assert_ok(copy_async(on_gpu[!from], data + SIZE / 2, SIZE / 2));
		assert_ok(physbuf_copy(on_gpu[!from], on_gpu[from], SIZE));
		cr_assert_eq(driver->holds.queued, 0);
		cr_assert_arr_eq(driver->peek(on_gpu[!from]), data, SIZE);
	}
}

/* The stand-in aborts if a kernel is given the other GPU's memory. */
Test(gpus, one_stream_orders_copies_to_both)
{
	struct physbuf_copy_op ops[PIECES];
	struct CUstream_st *stream;
	struct pb_cuda_scope scope;

	pattern_fill(data, SIZE, 1);
	for (size_t i = 0; i < PIECES; i++)
		ops[i] = (struct physbuf_copy_op){ on_gpu[i % 2] + i * KIB, data + i * KIB, KIB };
	assert_ok(pb_cuda_enter(&scope, 1));
	assert_ok(pb_cuda_stream_create(&stream));
	pb_cuda_leave(&scope);

	assert_ok(physbuf_copy_batch_async(ops, PIECES, stream));
	assert_ok(physbuf_copy_async(on_gpu[0] + MIB, data, MIB, stream));
	assert_ok(physbuf_copy_async(plain, on_gpu[0] + MIB, MIB, stream));
	drain(1);
	cr_assert_arr_eq(plain, data, MIB);
	for (size_t i = 0; i < PIECES; i++)
		cr_assert_arr_eq(driver->peek(ops[i].dst), ops[i].src, KIB, "piece %zu", i);
}

/* With GPU 0 current, copy the one @block there is to GPU 1, on that GPU's default stream. */
static void queue_copy_to_other_gpu(void *block, struct pb_cuda_scope *current)
{
	assert_ok(pb_cuda_enter(current, 0));
	pattern_fill(block, SIZE, 1);
	assert_ok(copy_async(on_gpu[1], block, SIZE));
	cr_assert_eq(driver->holds.queued, 1);
}

Test(gpus, a_pool_waits_for_the_default_stream_of_the_gpu_that_copies)
{
	PB_CUDA_SCOPE(current);
	struct physbuf_pool *pool;
	void *block;

	assert_ok(physbuf_pool_create(&pool, buf, SIZE));
	assert_ok(physbuf_pool_get(pool, &block, 0));
	queue_copy_to_other_gpu(block, &current);
	assert_ok(physbuf_pool_put_async(pool, block, NULL));
	assert_ok(physbuf_pool_get(pool, &block, 60000));
	cr_assert_eq(pattern_check(driver->peek(on_gpu[1]), SIZE, 1), SIZE);
	cr_assert_eq(driver->context_depth(), 1);
	physbuf_pool_close(pool);
}

Test(gpus, a_heap_waits_for_the_default_stream_of_the_gpu_that_copies)
{
	PB_CUDA_SCOPE(current);
	struct physbuf_heap *heap;
	void *block;

	assert_ok(physbuf_heap_create(&heap, buf));
	assert_ok(physbuf_heap_alloc(heap, &block, SIZE, 0));
	queue_copy_to_other_gpu(block, &current);
	assert_ok(physbuf_heap_free_async(heap, block, NULL));
	eventually(!physbuf_heap_alloc(heap, &block, SIZE, 0));
	cr_assert_eq(pattern_check(driver->peek(on_gpu[1]), SIZE, 1), SIZE);
	physbuf_heap_close(heap);
}

Test(gpus, a_feed_to_the_other_waits_for_a_copy_to_the_current_one)
{
	const size_t block = SIZE / 64;
	PB_CUDA_SCOPE(current);
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_feed *feed;
	struct physbuf_span span;

	assert_ok(pb_cuda_enter(&current, 0));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open(&feed, reader, 1, 32));
	assert_ok(physbuf_ring_claim(ring, &span, SIZE, 0));
	stream_fill(span.data, SIZE, 0);
	assert_ok(physbuf_ring_publish(ring, SIZE));
	for (size_t at = 0; at < SIZE; at += block) {
		assert_ok(physbuf_feed_acquire(feed, &span, 60000));
		assert_ok(copy_async(on_gpu[0] + at, span.data, block));
		if (at / block % 32 < 16)
			assert_ok(physbuf_feed_release(feed, &span, NULL));
		else
			assert_ok(physbuf_feed_release_context(feed, &span));
	}
	drain(0);
	cr_assert(stream_matches(driver->peek(on_gpu[0]), SIZE, 0));
	physbuf_feed_close(feed);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
}

Test(gpus, a_reset_of_one_spares_the_other)
{
	check_copies(0, on_gpu[0], plain, SIZE);
	driver->reset(0);
	assert_fails(physbuf_copy(on_gpu[0], data, 1), -ENODEV, "GPU 0 was reset");

	/* The registration went with the context that made it. */
	check_copies(1, on_gpu[1], data, SIZE);
	assert_explained(on_gpu[1], data, SIZE, "\"direct\"");

	physbuf_close(devices[0]);
	on_gpu[0] = open_data(&devices[0], "gpu:2M,gpu=0");
	check_copies(0, on_gpu[0], data, SIZE);
	check_copies(0, on_gpu[0], plain, SIZE);
}

Test(gpus, batches_work_without_the_kernel_and_the_report_says_so)
{
	driver->rejects_kernel = true;
	assert_ok(physbuf_prepare(buf, 0));
	check_copies(0, on_gpu[0], data, 64 * KIB);
	check_copies(0, on_gpu[0], plain, 64 * KIB);
	cr_assert_eq(driver->launches, 0);
	assert_explained(on_gpu[0], data, 4 * KIB, "gather kernel");
}

/* None of them runs before the library waits, so a descriptor buffer that was reused too soon would
 * show. */
Test(gpus, more_batches_than_descriptor_buffers_can_be_queued)
{
	pattern_fill(data, SIZE, 1);
	for (size_t at = 0; at < SIZE; at += 16 * KIB)
		assert_ok(copy_pieces(on_gpu[0] + at, data + at, 16 * KIB));
	drain(0);
	cr_assert_arr_eq(driver->peek(on_gpu[0]), data, SIZE);
	cr_assert_eq(driver->launches, PB_HAVE_GATHER ? SIZE / (16 * KIB) : 0);
}

static char *unwrapped;

/* The stand-in aborts at any call in a child. */
static int use_inherited(void)
{
	struct physbuf *own;

	require(physbuf_cuda_state(buf) == PHYSBUF_CUDA_REGISTERED);
	require(physbuf_copy(on_gpu[0], plain, 8) == -EPERM && strstr(physbuf_error(), "fork"));
	require(physbuf_copy(plain, unwrapped, 8) == -EPERM && strstr(physbuf_error(), "fork"));
	require(physbuf_open(&own, "gpu:1M") == -EPERM && strstr(physbuf_error(), "fork"));
	require(!physbuf_open(&own, "anon:4K") && !copy_async(physbuf_data(own), plain, 8));
	require(!copy_pieces(plain, physbuf_data(own), 4 * KIB));
	physbuf_close(own);
	tear_down();
	return 0;
}

#define NESTED 20 /* more than there are bounce buffers */

/* Each fetch is interrupted by another while it holds its bounce buffer, as on as many threads. */
static bool fetch_within(const char *call)
{
	static size_t depth;

	if (depth == NESTED || (call && strcmp(call, "cuStreamSynchronize") != 0))
		return false;
	data[depth] = (char)(depth + 1);
	assert_ok(copy_async(on_gpu[0] + depth, data + depth, 1));
	depth++;
	assert_ok(physbuf_copy(plain + depth - 1, on_gpu[0] + depth - 1, 1));
	return false;
}

Test(gpus, a_small_fetch_is_in_order_even_with_every_bounce_buffer_taken)
{
	driver->should_fail = fetch_within;
	fetch_within(NULL);
	for (size_t i = 0; i < NESTED; i++)
		cr_expect_eq(plain[i], (char)(i + 1), "fetch %zu", i);
}

Test(gpus, a_forked_child_never_calls_the_driver)
{
	unwrapped = driver->start_as_application(4 * KIB);
	check_copies(0, on_gpu[0], data, SIZE);
	cr_assert_eq(in_child(use_inherited), 0);
	check_copies(0, on_gpu[0], data, SIZE);
}

Test(gpus, exit_with_a_copy_queued_is_clean, .exit_code = 3)
{
	check_copies(0, on_gpu[0], plain, SIZE);
	assert_ok(copy_async(on_gpu[1], data, SIZE));
	exit(3);
}

static void work_on_host(void)
{
	struct physbuf *wrapped;

	data = open_data(&buf, "8M");
	assert_ok(physbuf_fill(data, 1, 8 * MIB));
	assert_ok(copy_async(data, data + 4 * MIB, 4 * MIB));
	assert_ok(copy_pieces(plain, data, SIZE));
	assert_ok(copy_rows(data, plain, SIZE));
	assert_ok(physbuf_wrap(&wrapped, plain, SIZE, NULL));
	assert_explained(plain, data, SIZE, "route");
	physbuf_close(wrapped);
	physbuf_close(buf);
}

Test(driver, is_not_loaded_by_work_on_the_host)
{
	work_on_host();
	cr_assert_null(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
	open_data(&buf, "gpu:1M");
	cr_assert_not_null(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
	physbuf_close(buf);
}

Test(driver, is_not_started_by_work_on_the_host)
{
	load_driver();
	work_on_host();
	cr_assert_not(driver->started);
}

Test(driver, that_is_too_old_is_named_and_host_copies_go_on)
{
	load_driver();
	unwrapped = driver->start_as_application(4 * KIB);
	missing_symbol = "cuCtxGetId";
	assert_fails(physbuf_copy(unwrapped, plain, 8), -ENODEV, "version 525");
	work_on_host();
}
