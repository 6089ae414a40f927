/* SPDX-License-Identifier: MIT */
/* GPU memory that the CPU maps through the GPU's BAR. */
#include "kernels.h"
#include "memory.h"
#include "support/pattern.h"
#include "support/process.h"

#define SIZE (8 * MIB)

static struct memory gpu;
static char *through_bar;

static void open_mapped(void)
{
	memory_open(&gpu, MAPPED_BUFFER, SIZE);
	assert_ok(physbuf_host_pointer(gpu.buf, (void **)&through_bar));
}

static void close_mapped(void)
{
	memory_close(&gpu);
}

TestSuite(mapped, .init = open_mapped, .fini = close_mapped, .timeout = 30);

Test(mapped, its_data_is_a_device_pointer_and_its_mapping_is_not)
{
	struct cudaPointerAttributes seen;

	assert_cuda(cudaPointerGetAttributes(&seen, gpu.data));
	cr_assert_eq(seen.type, cudaMemoryTypeDevice);
	cr_assert_eq((uintptr_t)gpu.data % physbuf_page_size(gpu.buf), 0);
	assert_cuda(cudaPointerGetAttributes(&seen, through_bar));
	cr_assert_eq(seen.type, cudaMemoryTypeUnregistered);
	cr_assert_eq(physbuf_cuda_state(gpu.buf), PHYSBUF_CUDA_DEVICE);
	cr_assert_eq(physbuf_cache_type(gpu.buf), PHYSBUF_CACHE_WRITE_COMBINING);
}

static void there_and_back(char *pointer, const struct memory *other, size_t size)
{
	static uint64_t seed;
	char *bytes = new_pattern(size, ++seed);

	memory_write(other, 1, bytes, size);
	assert_ok(physbuf_copy(pointer + 3, other->data + 1, size));
	cr_assert(memory_equals(&gpu, 3, bytes, size), "%zu from %s", size,
		  kind_names[other->kind]);

	pattern_fill(bytes, size, ++seed);
	memory_write(&gpu, 3, bytes, size);
	assert_ok(physbuf_copy(other->data + 1, pointer + 3, size));
	cr_assert(memory_equals(other, 1, bytes, size), "%zu to %s", size, kind_names[other->kind]);
	free(bytes);
}

Test(mapped, copies_by_either_pointer_are_exact)
{
	const enum kind kinds[] = { MALLOC, BUFFER, CUDA_MALLOC };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct memory other;

		memory_open(&other, kinds[i], SIZE);
		for (size_t size = 1; size < SIZE; size *= 4) {
			there_and_back(gpu.data, &other, size);
			there_and_back(through_bar, &other, size);
		}
		memory_close(&other);
	}
}

Test(mapped, a_small_copy_is_in_order_with_kernels)
{
	char bytes[64], back[64];

	for (int round = 0; round < 200; round++) {
		memset(bytes, round, sizeof(bytes));
		assert_cuda(launch_late_add(gpu.data, 64, 100, 200, NULL));
		assert_ok(physbuf_copy(gpu.data, bytes, 64));
		assert_cuda(launch_late_add(gpu.data, 64, 1, round % 2 * 200, NULL));
		assert_ok(physbuf_copy(back, gpu.data, 64));
		memset(bytes, round + 1, sizeof(bytes));
		cr_assert_arr_eq(back, bytes, 64, "round %d", round);
	}
}

Test(mapped, closing_gives_the_memory_back)
{
	size_t before, after, total;
	struct physbuf *big;

	assert_fails(physbuf_open(&big, "gpu:16T,mapped"), -ENOMEM, "can map");
	assert_cuda(cudaMemGetInfo(&before, &total));
	for (int i = 0; i < 8; i++) {
		assert_ok(physbuf_open(&big, "gpu:128M,mapped"));
		physbuf_close(big);
	}
	assert_cuda(cudaMemGetInfo(&after, &total));
	cr_assert_gt(after + 128 * MIB, before);
}

static int close_inherited(void)
{
	int ret = physbuf_copy(through_bar, "x", 1);

	physbuf_close(gpu.buf);
	return ret != -EPERM;
}

Test(mapped, it_survives_a_child_and_can_be_opened_again_after_a_reset)
{
	struct memory plain;

	memory_open(&plain, MALLOC, 4 * KIB);
	cr_assert_eq(in_child(close_inherited), 0);
	there_and_back(through_bar, &plain, 64);

	assert_cuda(cudaDeviceReset());
	assert_fails(physbuf_copy(gpu.data, plain.data, 64), -ENODEV, "reset");
	close_mapped();
	open_mapped();
	there_and_back(through_bar, &plain, 64);
	memory_close(&plain);
}
