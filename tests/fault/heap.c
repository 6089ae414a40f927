/* SPDX-License-Identifier: MIT */
/* Heaps under failing calls, and with the stand-in driver, which runs work as late as it may. */
#include "support/pattern.h"
#include "sweep.h"

static void grow_free_and_trim(void)
{
	struct physbuf_heap_stats stats;
	struct physbuf_heap *heap;
	void *data[3] = { 0 };

	if (!WORKS(physbuf_heap_open(&heap, "anon:64K")))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(data); i++)
		if (WORKS(physbuf_heap_alloc(heap, &data[i], (i + 1) * 30000, 0)))
			memset(data[i], 1, (i + 1) * 30000);
	for (size_t i = 0; i < ARRAY_SIZE(data); i++)
		if (!WORKS(physbuf_heap_free_async(heap, data[i], NULL)))
			require(!physbuf_heap_free(heap, data[i]));
	require(!physbuf_heap_get_stats(heap, &stats) && stats.used == stats.pending);
	WORKS(physbuf_heap_trim(heap));
	UNHARMED(physbuf_heap_close(heap));
}

Test(heap, grows_frees_and_trims)
{
	sweep(grow_free_and_trim);
}

#if PB_HAVE_CUDA

Test(heap, memory_is_not_reused_before_its_stream_has_read_it)
{
	struct physbuf_heap *heap;
	struct physbuf *gpu;
	char *on_gpu;

	load_driver();
	assert_ok(physbuf_open(&gpu, "gpu:4M"));
	assert_ok(physbuf_heap_open(&heap, "anon:128K"));
	on_gpu = physbuf_data(gpu);
	for (size_t i = 0; i < 64; i++) {
		void *data;

		assert_ok(physbuf_heap_alloc(heap, &data, 64 * KIB, 0));
		pattern_fill(data, 64 * KIB, i);
		assert_ok(physbuf_copy_async(on_gpu + i * 64 * KIB, data, 64 * KIB, NULL));
		assert_ok(physbuf_heap_free_async(heap, data, NULL));
		assert_fails(physbuf_heap_free_async(heap, data, NULL), -EINVAL, "once");
	}
	physbuf_heap_close(heap);
	for (size_t i = 0; i < 64; i++)
		cr_assert_eq(pattern_check(driver->peek(on_gpu + i * 64 * KIB), 64 * KIB, i),
			     64 * KIB);
	cr_assert_eq(driver->holds.events, 0);
	physbuf_close(gpu);
}

#endif
