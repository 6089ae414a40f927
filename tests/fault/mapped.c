/* SPDX-License-Identifier: MIT */
/* GPU memory that the CPU maps, with stand-ins for both CUDA and Vulkan. */
#include <dlfcn.h>

#include "machine.h"
#include "support/process.h"

#define SIZE (2 * MIB)

static struct physbuf *mapped, *registered;
static char *on_gpu, *through_bar, plain[SIZE];

static void open_mapped(const char *spec)
{
	on_gpu = open_data(&mapped, spec);
	assert_ok(physbuf_host_pointer(mapped, (void **)&through_bar));
}

static void close_buffers(void)
{
	physbuf_close(mapped);
	physbuf_close(registered);
	mapped = registered = NULL;
}

TestSuite(mapped, .init = load_driver, .fini = close_buffers, .timeout = 300);

Test(mapped, both_pointers_reach_the_same_bytes_on_each_gpu)
{
	driver->gpus = 2;
	for (int gpu = 0; gpu < 2; gpu++) {
		open_mapped(gpu ? "gpu:2M,mapped,gpu=1" : "gpu:2M,mapped");
		cr_assert_eq(physbuf_cache_type(mapped), PHYSBUF_CACHE_WRITE_COMBINING);
		for (size_t size = 16; size <= MIB; size *= 16) {
			check_copies(gpu, on_gpu + 3, plain + 1, size);
			assert_ok(physbuf_fill(through_bar, 0, SIZE));
			assert_ok(physbuf_copy(through_bar + 5, plain, size));
			cr_assert_arr_eq(driver->peek(on_gpu + 5), plain, size);
		}
		close_buffers();
	}
}

Test(mapped, a_copy_between_both_pointers_must_not_overlap)
{
	open_mapped("gpu:2M,mapped");
	assert_fails(physbuf_copy(on_gpu + 99, through_bar, 100), -EINVAL, "the same memory");
	assert_fails(physbuf_copy(through_bar + 1, on_gpu, MIB), -EINVAL, "the same memory");
	pattern_fill(driver->peek(on_gpu), 100, 1);
	assert_ok(physbuf_copy(on_gpu + 100, through_bar, 100));
	cr_assert_eq(pattern_check(driver->peek(on_gpu + 100), 100, 1), 100);
}

Test(mapped, a_conversion_takes_the_host_pointer_too)
{
	struct physbuf_converter *converter;

	open_mapped("gpu:2M,mapped");
	assert_ok(physbuf_converter_open(&converter, "ru8", "u8", NULL));
	pattern_fill(plain, MIB, 1);
	assert_fails(physbuf_convert(converter, on_gpu, through_bar + 4, 8), -EINVAL,
		     "same memory");
	assert_ok(physbuf_convert(converter, through_bar + 3, plain, MIB));
	cr_assert_eq(pattern_check(driver->peek(on_gpu + 3), MIB, 1), MIB);
	assert_ok(physbuf_convert(converter, plain + MIB, through_bar + 3, MIB));
	cr_assert_eq(pattern_check(plain + MIB, MIB, 1), MIB);
	physbuf_converter_close(converter);
}

Test(mapped, vulkan_is_loaded_only_for_the_option)
{
	void *pointer;

	open_data(&mapped, "gpu:4K");
	assert_fails(physbuf_host_pointer(mapped, &pointer), -EOPNOTSUPP, "gpu:4096,mapped");
	cr_assert_null(dlopen("libvulkan.so.1", RTLD_NOW | RTLD_NOLOAD));
	assert_fails(physbuf_open(&registered, "gpu:512M,mapped"), -ENOMEM, "of the 256 MiB");
}

Test(mapped, a_small_copy_comes_after_the_default_stream)
{
	char *data;

	open_mapped("gpu:2M,mapped");
	data = open_data(&registered, "anon:4K");
	memset(data, 1, 4 * KIB);
	assert_ok(copy_async(on_gpu, data, 4 * KIB));
	cr_assert_eq(driver->holds.queued, 1, "an asynchronous copy did not return at once");
	assert_ok(physbuf_copy(on_gpu + 1, "\2", 1));
	cr_assert_arr_eq(through_bar, "\1\2\1", 3);
	cr_assert_eq(driver->holds.queued, 0);
}

Test(mapped, the_mapping_has_the_buffers_bounds)
{
	struct physbuf *wrapped, *found;
	size_t offset;

	open_mapped("gpu:4K,mapped");
	assert_ok(physbuf_find(&found, &offset, through_bar + 5));
	cr_assert(found == mapped && offset == 5);
	assert_fails(physbuf_copy(through_bar + 1, plain, 4 * KIB), -ERANGE, "mapped gpu buffer");
	assert_fails(physbuf_fill(through_bar + 4 * KIB, 0, 1), -ERANGE, "mapped gpu buffer");
	assert_fails(physbuf_wrap(&wrapped, through_bar, 64, NULL), -EBUSY, "use that handle");
}

Test(mapped, it_cannot_be_exported_as_a_dmabuf)
{
	int fd;

	open_mapped("gpu:4K,mapped");
	assert_fails(physbuf_export_dmabuf(mapped, &fd), -EOPNOTSUPP, "without the option");
}

Test(mapped, a_report_gives_the_route_and_the_better_pointer)
{
	open_mapped("gpu:2M,mapped");
	assert_explained(on_gpu, plain, 64, "\"route\": \"mapped\"");
	assert_explained(on_gpu, plain, 64, "\"findings\": []");
	assert_explained(on_gpu, plain, SIZE, "\"route\": \"staged\"");
	assert_explained(through_bar, plain, 64, "\"type\": \"write-combining\"");
	assert_explained(through_bar, plain, 64, "\"findings\": []");
	assert_explained(plain, through_bar, 64 * KIB, "pass the pointer from physbuf_data()");
}

Test(mapped, a_mailbox_there_needs_no_copies)
{
	struct physbuf_mailbox *box;
	unsigned int calls;
	uint64_t message;

	open_mapped("gpu:4K,mapped");
	assert_ok(physbuf_mailbox_create(&box, mapped, 4));
	calls = driver->calls;
	assert_ok(physbuf_mailbox_send(box, 7));
	cr_assert_eq(driver->peek(on_gpu)[64], 7);
	assert_ok(physbuf_mailbox_receive(box, &message, 0));
	cr_assert_eq(message, 7);
	cr_assert_eq(driver->calls, calls);
	physbuf_mailbox_close(box);
}

static int use_inherited(void)
{
	long held = driver->holds.vulkan;

	require(physbuf_copy(through_bar, plain, 8) == -EPERM);
	close_buffers();
	return driver->holds.vulkan != held;
}

Test(mapped, a_child_leaves_the_memory_alone_and_a_reset_does_not_leak_it)
{
	long held;

	open_mapped("gpu:4K,mapped");
	held = driver->holds.vulkan;
	cr_assert_eq(in_child(use_inherited), 0);

	driver->reset(0);
	assert_fails(physbuf_copy(on_gpu, plain, 8), -ENODEV, "reset");
	close_buffers();
	cr_assert_eq(driver->holds.vulkan, held - 1);
}

static void open_and_copy(void)
{
	struct physbuf *buf;

	if (!WORKS(physbuf_open(&buf, "gpu:4K,mapped")))
		return;
	pattern_fill(plain, 64, 1);
	if (WORKS(physbuf_copy(physbuf_data(buf), plain, 64)))
		require(pattern_check(driver->peek(physbuf_data(buf)), 64, 1) == 64);
	close_buffer(buf);
}

Test(mapped, each_call_fails_in_turn)
{
	sweep(open_and_copy);
}
