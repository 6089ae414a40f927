/* SPDX-License-Identifier: MIT */
/* Each call fails in turn, the driver's among them, on every route to a GPU. */
#include <fcntl.h>

#include "copy/staging/staging.h"
#include "cuda/driver.h"
#include "machine.h"
#include "support/fake_io.h"

#define SMALL (16 * KIB)

static char plain[SMALL];
static uint64_t seed;

TestSuite(gpu, .init = load_driver, .timeout = 300);

/* As an application does before it reuses memory, whether or not its copy failed. */
static void wait_for_gpu(void)
{
	struct pb_cuda_scope scope;

	UNHARMED({
		require(!pb_cuda_enter_callers(&scope, 0) && !pb_cuda_drain());
		pb_cuda_leave(&scope);
	});
}

static void there_and_back(copier *copy, void *on_gpu, void *host, size_t size)
{
	bool worked;

	pattern_fill(host, size, ++seed);
	worked = WORKS(copy(on_gpu, host, size));
	if (!worked || is_queued(copy))
		wait_for_gpu();
	require(!worked || pattern_check(driver->peek(on_gpu), size, seed) == size);

	pattern_fill(driver->peek(on_gpu), size, ++seed);
	worked = WORKS(copy(host, on_gpu, size));
	if (!worked || is_queued(copy))
		wait_for_gpu();
	require(!worked || pattern_check(host, size, seed) == size);
}

static struct physbuf *device, *host;

static void with_buffers(const char *spec, void (*use)(void *on_gpu, void *data))
{
	device = host = NULL;
	if (WORKS(physbuf_open(&device, "gpu:16K")) && (!spec || WORKS(physbuf_open(&host, spec))))
		use(physbuf_data(device), spec ? physbuf_data(host) : plain);
	close_buffer(host);
	close_buffer(device);
}

static void use_directly(void *on_gpu, void *data)
{
	void *pointer;
	int fd;

	there_and_back(physbuf_copy, on_gpu, data, SMALL);
	there_and_back(copy_async, on_gpu, data, SMALL);
	if (WORKS(physbuf_fill(on_gpu, 7, SMALL)))
		require(driver->peek(on_gpu)[SMALL - 1] == 7);
	if (WORKS(physbuf_gpu_pointer(host, 0, &pointer)))
		require(pointer == data);
	/* A child inherits this descriptor, which is the application's. */
	delay_forks(1);
	if (WORKS(physbuf_export_dmabuf(device, &fd)))
		UNHARMED(require(fcntl(fd, F_GETFD) == FD_CLOEXEC && !close(fd)));
	delay_forks(-1);
	try_explain(on_gpu, data, SMALL);
}

static void direct(void)
{
	with_buffers("anon:16K", use_directly);
}

Test(gpu, direct_copies)
{
	sweep(direct);
}

/* Many chunks on two threads, which the planner would want a much larger copy for. */
static int copy_staged(void *dst, const void *src, size_t size)
{
	const struct pb_plan plan = { PB_ROUTE_STAGED,	 .threads = 2,
				      .chunk = size / 6, .to_gpu = dst == physbuf_data(device),
				      .pieces = 2,	 .backlog_per_thread = 1 };
	const struct pb_rows rows = pb_one_row(dst, src, size);

	return pb_staged_setup(0, false) ?: pb_staged_copy(&rows, &plan, 0);
}

static void use_plain_memory(void *on_gpu, void *data)
{
	there_and_back(copy_staged, on_gpu, data, SMALL);
	there_and_back(physbuf_copy, on_gpu, data, 64);
	there_and_back(copy_rows, on_gpu, data, 64);
}

static void staged(void)
{
	with_buffers(NULL, use_plain_memory);
}

Test(gpu, staged_copies)
{
	sweep(staged);
}

static void use_in_background(void *on_gpu, void *data)
{
	bool worked;

	/* The stand-in's stream is busy until something waits for it. */
	pattern_fill(data, SMALL / 2, ++seed);
	UNHARMED(require(!physbuf_copy_async((char *)on_gpu + SMALL / 2, on_gpu, 1, NULL)));
	worked = WORKS(copy_async(on_gpu, data, SMALL / 2)) &&
		 WORKS(copy_async((char *)data + SMALL / 2, on_gpu, SMALL / 2));
	wait_for_gpu();
	require(!worked || pattern_check((char *)data + SMALL / 2, SMALL / 2, seed) == SMALL / 2);
}

static void background(void)
{
	with_buffers("anon:16K,cuda=off", use_in_background);
}

Test(gpu, staged_copies_in_the_background)
{
	sweep(background);
}

/* Whatever fails, each write that was accepted is published intact or counted. */
static void write_to_ring(void *on_gpu, void *data)
{
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_span span;
	size_t accepted = 0, got = 0;

	(void)data;
	UNHARMED({
		require(!physbuf_ring_create(&ring, host, NULL, PHYSBUF_WRITER_CPU, 0));
		require(!physbuf_reader_open(&reader, ring, SMALL / 4, PHYSBUF_READER_HOLDS));
	});
	pattern_fill(driver->peek(on_gpu), SMALL / 4, ++seed);
	for (int i = 0; i < 2; i++)
		if (WORKS(physbuf_ring_write_async(ring, on_gpu, SMALL / 4, NULL, NULL, 0)))
			accepted += SMALL / 4;
	{
		PB_DEFER_CANCEL();

		WORKS(physbuf_ring_flush(ring, -1));
	}
	wait_for_gpu();
	UNHARMED({
		require(!physbuf_ring_finish(ring));
		for (; !physbuf_reader_acquire(reader, &span, 0); got += span.size) {
			require(pattern_check(span.data, span.size, seed) == SMALL / 4);
			require(!physbuf_reader_release(reader, &span));
		}
		require(got + physbuf_reader_lost(reader) == accepted);
		physbuf_reader_close(reader);
		physbuf_ring_close(ring);
	});
}

static void registered_writes(void)
{
	with_buffers("anon:16K", write_to_ring);
}

static void staged_writes(void)
{
	with_buffers("anon:16K,cuda=off", write_to_ring);
}

Test(gpu, writes_into_a_registered_ring)
{
	sweep(registered_writes);
}

Test(gpu, writes_into_a_staged_ring)
{
	sweep(staged_writes);
}

Test(gpu, a_driver_that_cannot_wait_on_a_word_blocks_and_is_explained)
{
	char *on_gpu = open_data(&device, "gpu:4M"), *data = open_data(&host, "4M,cuda=off");

	driver->cannot_wait_on_words = true;
	pattern_fill(data, 4 * MIB, 1);
	assert_ok(copy_async(on_gpu, data, 4 * MIB));
	cr_assert_eq(pattern_check(driver->peek(on_gpu), 4 * MIB, 1), 4 * MIB);
	assert_explained(on_gpu, data, 4 * MIB, "async-blocks");
}

Test(gpu, a_staged_copy_of_many_chunks_waits_for_its_stream_without_the_drivers_lock)
{
	char *on_gpu = open_data(&device, "gpu:40M"), *data = open_data(&host, "80M,cuda=off");

	assert_ok(copy_async(on_gpu, data, 40 * MIB));
	assert_ok(copy_async(data + 40 * MIB, on_gpu, 40 * MIB));
	if (pb_thread_limit() == 1)
		cr_skip_test("a single CPU copies at once");
	usleep(100000); /* a thread that does not wait has read the first chunk by now */
	pattern_fill(data, 40 * MIB, 1);
	drain(0);
	cr_assert_eq(pattern_check(data + 40 * MIB, 40 * MIB, 1), 40 * MIB);

	pattern_fill(data, 40 * MIB, 2);
	assert_ok(copy_async(on_gpu, data, 40 * MIB));
	physbuf_close(host);
	cr_assert_eq(pattern_check(driver->peek(on_gpu), 40 * MIB, 2), 40 * MIB);
}

Test(gpu, a_blocking_copy_of_any_size_reads_its_source_after_the_default_stream)
{
	char *on_gpu = open_data(&device, "gpu:8M"), *data = open_data(&host, "4M,cuda=off");

	for (size_t size = KIB; size <= 4 * MIB; size *= 2) {
		pattern_fill(driver->peek(on_gpu), 4 * MIB, size);
		assert_ok(copy_async(data, on_gpu, 4 * MIB));
		assert_ok(physbuf_copy(on_gpu + 4 * MIB, data, size));
		cr_assert_eq(pattern_check(driver->peek(on_gpu + 4 * MIB), size, size), size);
	}
}

static void use_batches(void *on_gpu, void *data)
{
	WORKS(physbuf_prepare(host, 0));
	there_and_back(copy_pieces, on_gpu, data, SMALL);
	there_and_back(copy_pieces, on_gpu, plain, SMALL);
}

static void batches(void)
{
	with_buffers("anon:16K,cuda=on", use_batches);
}

Test(gpu, prepare_and_batches)
{
	sweep(batches);
}

static void use_io_mapping(void *on_gpu, void *data)
{
	(void)data;
	if (WORKS(open_as_io(&host, "anon:16K,cuda=io", PHYSBUF_CACHE_WRITE_BACK)))
		there_and_back(copy_async, on_gpu, physbuf_data(host), SMALL);
}

static void io_memory(void)
{
	with_buffers(NULL, use_io_mapping);
}

Test(gpu, io_memory)
{
	driver->rejects_plain = true;
	sweep(io_memory);
}

/* An application on the driver's own interface, with its context and its memory. */
static void own_context(void)
{
	CUcontext context;
	void *on_gpu;

	UNHARMED({
		require(pb_cuda_start() > 0);
		driver->push_own_context(0);
		require(!pb_cuda_alloc(&on_gpu, SMALL));
	});
	device = host = NULL;
	if (WORKS(physbuf_wrap(&device, on_gpu, SMALL, NULL)) &&
	    WORKS(physbuf_open(&host, "anon:16K")))
		there_and_back(copy_async, on_gpu, physbuf_data(host), SMALL);
	close_buffer(host);
	close_buffer(device);
	UNHARMED({
		pb_cuda_free(on_gpu);
		pb_cu.cuCtxPopCurrent(&context);
	});
}

Test(gpu, the_applications_context)
{
	sweep(own_context);
}

/* The library meets a driver that it did not load, with memory that is in no buffer. */
static void unknown_pointer(void)
{
	static void *on_gpu;

	if (!on_gpu)
		on_gpu = driver->start_as_application(SMALL);
	pattern_fill(plain, SMALL, ++seed);
	if (WORKS(physbuf_copy(on_gpu, plain, SMALL)))
		require(pattern_check(driver->peek(on_gpu), SMALL, seed) == SMALL);
}

Test(gpu, finding_the_applications_driver)
{
	sweep(unknown_pointer);
}
