/* SPDX-License-Identifier: MIT */
/* Which of the driver's failures are tried again, and what is said about the others. */
#include <cuda.h>

#include "copy/copy.h"
#include "machine.h"
#include "support/fake_io.h"

#define SIZE (64 * KIB)

static struct physbuf *device, *buf;
static char *on_gpu;
static const char *failing = "none";
static unsigned int failures;

static bool is_failing(const char *call)
{
	bool fails = !strncmp(call, failing, strlen(failing));

	failures += fails;
	return fails;
}

static void fail_calls(const char *prefix, int result)
{
	failing = prefix;
	failures = 0;
	driver->failure = result;
	driver->should_fail = is_failing;
}

static void set_up(void)
{
	load_driver();
	on_gpu = open_data(&device, "gpu:1M");
}

static void tear_down(void)
{
	fail_calls("none", 0);
	physbuf_close(buf);
	physbuf_close(device);
}

TestSuite(failures, .init = set_up, .fini = tear_down, .timeout = 300);

/* A copy of this size needs no staging buffers, which would be registered too. */
static void copy_often(const char *data, int count)
{
	while (count--)
		assert_ok(physbuf_copy(on_gpu, data, 4 * KIB));
}

Test(failures, a_registration_that_failed_once_is_made_by_the_next_copy)
{
	char *data;

	fail_calls("cuMemHostRegister", CUDA_ERROR_OUT_OF_MEMORY);
	data = open_data(&buf, "anon:64K");
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_STAGED);
	fail_calls("none", 0);
	copy_often(data, 1);
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED);
	cr_assert_str_empty(buf->cuda.error);
	check_copies(0, on_gpu, data, SIZE);
}

Test(failures, a_registration_that_keeps_failing_is_tried_ever_more_rarely)
{
	fail_calls("cuMemHostRegister", CUDA_ERROR_OUT_OF_MEMORY);
	copy_often(open_data(&buf, "anon:64K"), 1000);
	cr_assert_eq(failures, 1 + 10);
}

Test(failures, a_rejected_registration_is_tried_again_only_by_prepare)
{
	fail_calls("cuMemHostRegister", CUDA_ERROR_INVALID_VALUE);
	copy_often(open_data(&buf, "anon:64K"), 10);
	cr_assert_eq(failures, 1);
	fail_calls("none", 0);
	assert_ok(physbuf_prepare(buf, 0));
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_REGISTERED);
}

Test(failures, no_copy_registers_after_prepare)
{
	char *data;

	open_data(&buf, "anon:64K,cuda=off");
	assert_ok(physbuf_prepare(buf, 0)); /* so that the staging buffers exist */
	cr_assert_eq(physbuf_cuda_state(buf), PHYSBUF_CUDA_STAGED);
	physbuf_close(buf);

	fail_calls("cuMemHostRegister", CUDA_ERROR_OUT_OF_MEMORY);
	data = open_data(&buf, "anon:64K");
	assert_ok(physbuf_prepare(buf, 0));
	copy_often(data, 10);
	cr_assert_eq(failures, 2);
}

Test(failures, error_801_for_io_memory_gives_the_alternatives)
{
	fail_calls("cuMemHostRegister", CUDA_ERROR_NOT_SUPPORTED);
	assert_fails(open_as_io(&buf, "anon:64K,cuda=io", PHYSBUF_CACHE_UNCACHED), -EOPNOTSUPP,
		     "(801)");
	assert_contains(physbuf_error(), "device DAX or huge pages");
	assert_contains(physbuf_error(), "let copies be staged");
	cr_assert_null(strstr(physbuf_error(), "doctor"));
}

Test(failures, every_sticky_error_is_a_fault_and_not_a_reset)
{
	static const int sticky[] = { 226, 700, 702, 710, 714, 715, 716,
				      717, 718, 719, 721, 810, 911 };

	for (size_t i = 0; i < ARRAY_SIZE(sticky); i++) {
		fail_calls("cuCtxGet", sticky[i]);
		assert_fails(physbuf_fill(on_gpu, 0, SIZE), -EIO, "until the program is restarted");
	}
}

#if PB_HAVE_GATHER

Test(failures, a_kernel_that_failed_to_load_once_is_loaded_by_the_next_batch)
{
	char *data = open_data(&buf, "anon:64K");

	fail_calls("cuLibraryGetKernel", CUDA_ERROR_OUT_OF_MEMORY);
	assert_ok(copy_pieces(on_gpu, data, SIZE));
	assert_contains(pb_gather_error(0), "free some memory");
	fail_calls("none", 0);
	assert_ok(copy_pieces(on_gpu, data, SIZE));
	cr_assert_eq(driver->launches, 1);
	cr_assert_null(pb_gather_error(0));
}

Test(failures, a_kernel_that_cannot_run_is_loaded_again_only_by_prepare)
{
	char *data = open_data(&buf, "anon:64K");

	fail_calls("cuKernelGetFunction", CUDA_ERROR_NO_BINARY_FOR_GPU);
	check_copies(0, on_gpu, data, SIZE);
	cr_assert_eq(failures, 1);

	fail_calls("cuKernelGetFunction", CUDA_ERROR_OUT_OF_MEMORY);
	assert_ok(physbuf_prepare(buf, 0));
	check_copies(0, on_gpu, data, SIZE);
	cr_assert_eq(failures, 1, "a batch loaded the kernel after prepare");

	fail_calls("none", 0);
	assert_ok(physbuf_prepare(buf, 0));
	cr_assert_null(pb_gather_error(0));
}

Test(failures, the_kernel_loads_on_a_jetson_orin)
{
	driver->ptx_version = 87;
	assert_ok(physbuf_prepare(device, 0));
	cr_assert_null(pb_gather_error(0), "%s", pb_gather_error(0));
}

#endif
