/* SPDX-License-Identifier: MIT */
/* Conversions to and from a GPU, on machines and with failures that only the stand-in can show. */
#include "cuda/driver.h"
#include "machine.h"
#include "support/fake_io.h"
#include "support/process.h"

#define PACKED (12 * KIB)
#define CONVERTED (32 * KIB)

static struct physbuf_converter *converter;
static struct physbuf *device, *host;
static char *on_gpu, plain[CONVERTED], expected[CONVERTED];
static uint64_t seed;

static void set_up(void)
{
	load_driver();
	assert_ok(physbuf_converter_open(&converter, "ri12_le", "f32", "scale=0.25"));
}

TestSuite(conversion, .init = set_up, .timeout = 300);

static void new_samples(const char *src)
{
	char *bytes = driver->peek(src);

	pattern_fill(bytes, PACKED, ++seed);
	UNHARMED(require(!physbuf_convert(converter, expected, bytes, PACKED)));
}

static bool has_results(const char *dst)
{
	return !memcmp(driver->peek(dst), expected, CONVERTED);
}

static void wait_for_gpu(void)
{
	PB_CUDA_SCOPE(scope);

	require(!pb_cuda_enter_callers(&scope, 0) && !pb_cuda_drain());
}

static void convert_twice(char *dst, const char *src)
{
	new_samples(src);
	assert_ok(physbuf_convert(converter, dst, src, PACKED));
	cr_assert(has_results(dst));

	new_samples(src);
	assert_ok(physbuf_convert_async(converter, dst, src, PACKED, NULL));
	wait_for_gpu();
	cr_assert(has_results(dst));
}

Test(conversion, without_its_kernel_only_a_destination_on_the_host_works)
{
	driver->rejects_kernel = true;
	on_gpu = open_data(&device, "gpu:64K");
	assert_fails(physbuf_convert(converter, on_gpu, plain, PACKED), -EOPNOTSUPP,
		     "the conversion kernel");
	assert_contains(physbuf_error(), "with a toolkit");
	convert_twice(plain, on_gpu);
}

Test(conversion, bad_ranges_are_rejected_before_anything_is_queued)
{
	on_gpu = driver->start_as_application(CONVERTED);
	assert_fails(physbuf_convert(converter, on_gpu + 4, plain, PACKED), -ERANGE,
		     "physbuf_converted_size()");
	assert_fails(physbuf_convert(converter, plain, on_gpu + CONVERTED - 2, 3), -ERANGE,
		     "source");
	assert_fails(physbuf_convert_async(converter, on_gpu, on_gpu + 7, 3, NULL), -EINVAL,
		     "overlaps");
	assert_fails(physbuf_convert_async(converter, on_gpu, plain, 4, NULL), -EINVAL, "groups");
	assert_fails(physbuf_convert_async(NULL, on_gpu, plain, 3, NULL), -EINVAL, "NULL");
	cr_assert(!driver->launches && !driver->holds.queued);
}

Test(conversion, on_the_host_it_follows_the_stream)
{
	char *data = open_data(&host, "anon:64K");

	on_gpu = open_data(&device, "gpu:64K");
	new_samples(on_gpu);
	assert_ok(copy_async(data, on_gpu, PACKED));
	assert_ok(physbuf_convert_async(converter, plain, data, PACKED, NULL));
	cr_assert(has_results(plain));
}

#if PB_HAVE_GATHER

/* As an application does, this waits for the GPU after a failure too. */
static void try_twice(char *dst, const char *src)
{
	bool worked;

	new_samples(src);
	if (WORKS(physbuf_convert(converter, dst, src, PACKED)))
		require(has_results(dst));
	UNHARMED(wait_for_gpu());

	new_samples(src);
	worked = WORKS(physbuf_convert_async(converter, dst, src, PACKED, NULL));
	UNHARMED(wait_for_gpu());
	require(!worked || has_results(dst));
}

static void every_route(void)
{
	device = host = NULL;
	if (WORKS(physbuf_open(&device, "gpu:64K")) && WORKS(physbuf_open(&host, "anon:32K"))) {
		on_gpu = physbuf_data(device);
		try_twice(on_gpu, physbuf_data(host));
		try_twice(on_gpu, plain);
		try_twice(on_gpu, on_gpu + CONVERTED);
		try_twice(physbuf_data(host), on_gpu);
	}
	close_buffer(host);
	close_buffer(device);
}

Test(conversion, every_route_under_failing_calls)
{
	sweep(every_route);
}

Test(conversion, a_registered_source_takes_one_launch_and_its_close_waits)
{
	char *data = open_data(&host, "anon:64K");

	driver->own_addresses = true;
	on_gpu = open_data(&device, "gpu:64K");
	new_samples(data + 1);
	assert_ok(physbuf_convert_async(converter, on_gpu, data + 1, PACKED, NULL));
	cr_assert_eq(driver->holds.queued, 1);
	physbuf_converter_close(converter);
	physbuf_close(host);
	cr_assert(has_results(on_gpu));
}

Test(conversion, a_source_that_the_gpu_does_not_snoop_is_flushed)
{
	driver->rejects_plain = true;
	on_gpu = open_data(&device, "gpu:64K");
	assert_ok(open_as_io(&host, "anon:64K,cuda=io", PHYSBUF_CACHE_WRITE_BACK));
	pattern_fill(physbuf_data(host), PACKED, 1);
	assert_ok(physbuf_convert(converter, expected, physbuf_data(host), PACKED));
	assert_ok(physbuf_convert(converter, on_gpu, physbuf_data(host), PACKED));
	cr_assert(has_results(on_gpu));
}

Test(conversion, streams_share_gpu_memory_only_once_they_are_done_with_it)
{
	struct CUstream_st *streams[3];
	PB_CUDA_SCOPE(scope);

	on_gpu = open_data(&device, "gpu:128K");
	assert_ok(pb_cuda_enter(&scope, 0));
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		assert_ok(pb_cuda_stream_create(&streams[i]));
	for (size_t i = 0; i < 4; i++)
		assert_ok(physbuf_convert_async(converter, on_gpu, plain, PACKED, streams[0]));
	cr_assert_eq(driver->holds.allocations, 2);

	new_samples(plain);
	assert_ok(physbuf_convert_async(converter, on_gpu, plain, PACKED, streams[0]));
	memset(plain, 0, PACKED);
	assert_ok(physbuf_convert_async(converter, on_gpu + CONVERTED, plain, PACKED, streams[1]));
	wait_for_gpu();
	cr_assert(has_results(on_gpu));
	assert_ok(physbuf_convert_async(converter, on_gpu, plain, PACKED, streams[2]));
	cr_assert_eq(driver->holds.allocations, 3);
}

Test(conversion, a_graph_captures_only_the_kernel)
{
	char *data = open_data(&host, "anon:64K");

	on_gpu = open_data(&device, "gpu:64K");
	new_samples(data);
	driver->streams_capture = driver->capturing = true;
	assert_fails(physbuf_convert_async(converter, on_gpu, plain, PACKED, NULL), -EOPNOTSUPP,
		     "registered buffer");
	assert_fails(physbuf_convert_async(converter, data, on_gpu, PACKED, NULL), -EOPNOTSUPP,
		     "outside the capture");
	assert_fails(physbuf_convert_async(converter, plain, data, PACKED, NULL), -EOPNOTSUPP,
		     "outside the capture");
	assert_ok(physbuf_convert_async(converter, on_gpu, data, PACKED, NULL));
	cr_assert_eq(driver->holds.queued, 1);

	/* Now the capture is another thread's. */
	driver->streams_capture = false;
	physbuf_close(host);
	cr_assert(has_results(on_gpu));
	convert_twice(on_gpu, plain);
	convert_twice(plain, on_gpu);
	cr_assert_not(driver->capture_invalidated);
}

static int convert_in_child(void)
{
	return physbuf_convert(converter, on_gpu, plain, PACKED) >= 0 ||
	       physbuf_convert_async(converter, expected, plain, PACKED, NULL);
}

Test(conversion, a_reset_another_context_and_a_fork)
{
	on_gpu = open_data(&device, "gpu:64K");
	convert_twice(on_gpu, plain);
	cr_assert_eq(in_child(convert_in_child), 0);

	driver->reset(0);
	assert_fails(physbuf_convert(converter, on_gpu, plain, PACKED), -ENODEV, "reset");
	physbuf_close(device);
	on_gpu = open_data(&device, "gpu:64K");
	convert_twice(on_gpu, plain);

	driver->push_own_context(0);
	convert_twice(on_gpu, plain);
	convert_twice(on_gpu, open_data(&host, "anon:64K"));
	cr_assert_eq(driver->context_depth(), 1);
}

Test(conversion, between_two_gpus_the_destinations_unpacks)
{
	struct CUstream_st *stream;
	PB_CUDA_SCOPE(scope);
	char *other;

	driver->gpus = 2;
	on_gpu = open_data(&device, "gpu:64K");
	other = open_data(&host, "gpu:64K,gpu=1");
	convert_twice(on_gpu, other);

	assert_ok(pb_cuda_enter(&scope, 1));
	assert_ok(pb_cuda_stream_create(&stream));
	assert_fails(physbuf_convert_async(converter, on_gpu, other, PACKED, stream), -EINVAL,
		     "destination's GPU");
}

#endif
