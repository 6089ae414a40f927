/* SPDX-License-Identifier: MIT */
/* Heaps on host memory, against a model that has one owner for each 256 bytes. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/base.h"
#include "support/check.h"
#include "support/pattern.h"
#include "support/stream.h"

#define GRANULE 256
#define SIZE MIB

static struct physbuf *buf;
static struct physbuf_heap *heap;

static void close_all(void)
{
	physbuf_heap_close(heap);
	physbuf_close(buf);
	heap = NULL;
	buf = NULL;
}

TestSuite(heap, .fini = close_all, .timeout = 300);

/* The memory is inaccessible from then on, so a heap that touched it would crash. */
static char *create(size_t size)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu", size));
	assert_ok(physbuf_heap_create(&heap, buf));
	cr_assert_eq(mprotect(physbuf_data(buf), size, PROT_NONE), 0);
	return physbuf_data(buf);
}

static struct physbuf_heap_stats stats(void)
{
	struct physbuf_heap_stats result;

	assert_ok(physbuf_heap_get_stats(heap, &result));
	return result;
}

static char *alloc(size_t size, size_t alignment)
{
	void *data;

	assert_ok(physbuf_heap_alloc(heap, &data, size, alignment));
	return data;
}

static bool taken[SIZE / GRANULE];

/* The longest free run of the model, in bytes, that starts at a multiple of @alignment. */
static size_t longest_run(const char *base, size_t alignment)
{
	size_t longest = 0, run = 0;

	for (size_t i = ARRAY_SIZE(taken); i--;) {
		run = taken[i] ? 0 : run + GRANULE;
		if ((uintptr_t)(base + i * GRANULE) % alignment == 0)
			longest = MAX(longest, run);
	}
	return longest;
}

static void mark(size_t offset, size_t size, bool value)
{
	require(offset + size <= SIZE);
	for (size_t i = offset / GRANULE; i < pb_div_up(offset + size, GRANULE); i++) {
		require(taken[i] != value);
		taken[i] = value;
	}
}

Test(heap, agrees_with_a_model_and_fails_only_when_nothing_fits)
{
	static struct {
		char *data;
		size_t size;
	} live[1500];
	size_t used = 0, failures = 0;
	char *base = create(SIZE);
	uint64_t seed = 1;

	for (int step = 0; step < 20000; step++) {
		typeof(&live[0]) entry = &live[random_below(&seed, ARRAY_SIZE(live))];
		size_t size = 1 + random_below(&seed, (size_t)64 << random_below(&seed, 10));
		size_t alignment =
			random_below(&seed, 4) ? 0 : (size_t)1 << random_below(&seed, 15);
		int ret;

		if (entry->data) {
			require(!physbuf_heap_free(heap, entry->data));
			mark((size_t)(entry->data - base), entry->size, false);
			used -= pb_round_up(entry->size, GRANULE);
			entry->data = NULL;
			continue;
		}
		ret = physbuf_heap_alloc(heap, (void **)&entry->data, size, alignment);
		if (ret) {
			require(ret == -ENOMEM &&
				longest_run(base, MAX(alignment, GRANULE)) < size);
			require(stats().largest_free == longest_run(base, GRANULE) &&
				stats().used == used);
			failures++;
			continue;
		}
		require((uintptr_t)entry->data % MAX(alignment, GRANULE) == 0);
		mark((size_t)(entry->data - base), entry->size = size, true);
		used += pb_round_up(size, GRANULE);
	}
	cr_assert_gt(failures, 100, "the heap was never full");

	for (size_t i = 0; i < ARRAY_SIZE(live); i++)
		assert_ok(physbuf_heap_free(heap, live[i].data));
	cr_assert_eq(stats().allocations, 0);
	cr_assert_eq(alloc(SIZE, 0), base);
}

Test(heap, rejects_bad_input_and_says_what_is_left)
{
	char *base = create(SIZE), *first = alloc(SIZE / 4, 0);
	void *data = NULL;

	assert_fails(physbuf_heap_alloc(heap, &data, SIZE, 0), -ENOMEM, "the largest has 786432");
	assert_fails(physbuf_heap_alloc(heap, &data, 0, 0), -EINVAL, "at least 1");
	assert_fails(physbuf_heap_alloc(heap, &data, 8, 24), -EINVAL, "power of two");
	assert_fails(physbuf_heap_alloc(heap, &data, SIZE_MAX, 0), -ENOMEM, "negative");
	assert_fails(physbuf_heap_alloc(heap, NULL, 8, 0), -EINVAL, "NULL");
	assert_fails(physbuf_heap_alloc(NULL, &data, 8, 0), -EINVAL, "NULL");
	cr_assert_null(data);

	assert_fails(physbuf_heap_free(heap, first + GRANULE), -EINVAL, "not allocated");
	assert_fails(physbuf_heap_free(heap, base + SIZE / 4), -EINVAL, "not allocated");
	assert_fails(physbuf_heap_free(heap, &data), -EINVAL, "not allocated");
	assert_ok(physbuf_heap_free_async(heap, first, NULL));
	assert_fails(physbuf_heap_free(heap, first), -EINVAL, "once");
	assert_fails(physbuf_heap_create(&heap, NULL), -EINVAL, "NULL");
	assert_fails(physbuf_heap_open(&heap, "1 X"), -EINVAL, "X");
}

Test(heap, uses_only_aligned_blocks_of_wrapped_memory)
{
	static _Alignas(GRANULE) char memory[4 * GRANULE];

	assert_ok(physbuf_wrap(&buf, memory + 1, GRANULE, NULL));
	assert_fails(physbuf_heap_create(&heap, buf), -EINVAL, "larger buffer");
	physbuf_close(buf);
	assert_ok(physbuf_wrap(&buf, memory + 1, 3 * GRANULE, NULL));
	assert_ok(physbuf_heap_create(&heap, buf));
	cr_assert_eq(stats().size, 2 * GRANULE);
	cr_assert_eq(alloc(2 * GRANULE, 1), memory + GRANULE);
}

Test(heap, grows_and_is_trimmed)
{
	struct physbuf *found[2];
	char *small[2], *large, *aligned;
	size_t offset;

	assert_ok(physbuf_heap_open(&heap, "anon:1M"));
	for (int i = 0; i < 2; i++) {
		small[i] = memset(alloc(600 * KIB, 0), 1, 600 * KIB);
		assert_ok(physbuf_find(&found[i], &offset, small[i] + 5));
		cr_assert(physbuf_size(found[i]) == MIB && offset == 5);
	}
	cr_assert_neq(found[0], found[1]);
	large = memset(alloc(3 * MIB + 1, 0), 1, 3 * MIB + 1);
	aligned = alloc(MIB, 16 * MIB);
	cr_assert_eq((uintptr_t)aligned % (16 * MIB), 0);
	cr_assert_eq(stats().buffers, 4);

	assert_ok(physbuf_heap_free(heap, large));
	assert_ok(physbuf_heap_free(heap, small[0]));
	assert_ok(physbuf_heap_free(heap, aligned));
	assert_ok(physbuf_heap_trim(heap));
	cr_assert(stats().buffers == 1 && stats().size == MIB);
	assert_fails(physbuf_find(found, &offset, large), -ENOENT, "no open buffer");

	assert_ok(physbuf_heap_free(heap, small[1]));
	assert_ok(physbuf_heap_trim(heap));
	cr_assert_eq(stats().buffers, 0);
	memset(alloc(1, 0), 1, 1);
	assert_fails(physbuf_heap_alloc(heap, (void **)&large, 1024 * GIB, 0), -ENOMEM,
		     "cannot grow");
}

/* Each allocation is larger than all before it, and replaces the oldest of @live. */
static void check_rising_sizes(size_t live, size_t step, bool keeps_small_ones)
{
	char *held[8] = { 0 };
	size_t peak = 0;

	assert_ok(physbuf_heap_open(&heap, "anon:64K"));
	for (size_t size = 64 * KIB, i = 0; size < 2 * MIB; size += step, i++) {
		assert_ok(physbuf_heap_free(heap, held[i % live]));
		held[i % live] = alloc(size, 0);
		if (keeps_small_ones)
			alloc(1, 0);
		peak = MAX(peak, stats().used);
		cr_assert_leq(stats().size, 5 * peak, "%zu bytes for %zu", stats().size, peak);
	}
	close_all();
}

Test(heap, stays_bounded_when_sizes_keep_rising)
{
	for (size_t live = 1; live <= 8; live *= 2) {
		check_rising_sizes(live, GRANULE, false);
		check_rising_sizes(live, 4 * KIB, true);
		check_rising_sizes(live, 100 * KIB, false);
	}
}

Test(heap, never_grows_on_memory_with_a_name)
{
	char spec[64];
	void *data;

	snprintf(spec, sizeof(spec), "anon:1M,name=heap-%d", getpid());
	assert_ok(physbuf_heap_open(&heap, spec));
	assert_ok(physbuf_unlink(strchr(spec, '=') + 1));
	assert_ok(physbuf_heap_trim(heap));
	alloc(MIB, 0);
	assert_fails(physbuf_heap_alloc(heap, &data, 1, 0), -ENOMEM, "the largest has 0");
}

Test(heap, keeps_its_buffer_alive_and_a_child_can_only_close_it)
{
	size_t offset;
	char *data;
	int status;

	assert_ok(physbuf_open(&buf, "anon:1M"));
	assert_ok(physbuf_heap_create(&heap, buf));
	physbuf_close(buf);
	buf = NULL;
	data = memset(alloc(MIB, 0), 1, MIB);
	if (!fork()) {
		require(physbuf_heap_free(heap, data) == -EPERM);
		close_all();
		_exit(0);
	}
	cr_assert(wait(&status) > 0 && !status);
	close_all();
	assert_fails(physbuf_find(&buf, &offset, data), -ENOENT, "no open buffer");
}

Test(heap, find_is_exact_to_the_byte_and_sees_through_a_mirror)
{
	int fd = memfd_create("find", MFD_CLOEXEC);
	struct physbuf_ring *ring;
	struct physbuf_span span;
	struct physbuf *found;
	size_t offset;

	assert_ok(physbuf_open(&buf, "anon:1000"));
	assert_ok(physbuf_find(&found, NULL, (char *)physbuf_data(buf) + 999));
	assert_fails(physbuf_find(&found, &offset, (char *)physbuf_data(buf) + 1000), -ENOENT,
		     "no open");
	assert_fails(physbuf_find(&found, &offset, (char *)physbuf_data(buf) - 1), -ENOENT,
		     "no open");
	assert_fails(physbuf_find(&found, &offset, NULL), -ENOENT, "no open");
	assert_fails(physbuf_find(NULL, &offset, physbuf_data(buf)), -EINVAL, "NULL");
	physbuf_close(buf);

	cr_assert_eq(ftruncate(fd, SIZE), 0);
	assert_ok(physbuf_open_fd(&buf, fd, NULL));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_ring_claim(ring, &span, SIZE - 8, 0));
	assert_ok(physbuf_ring_publish(ring, SIZE - 8));
	assert_ok(physbuf_ring_claim(ring, &span, 100, 0));
	assert_ok(physbuf_find(&found, &offset, span.data));
	cr_assert(found == buf && offset == SIZE - 8);
	assert_ok(physbuf_find(&found, &offset, (char *)span.data + 10));
	cr_assert(found == buf && offset == 2);
	physbuf_ring_close(ring);
	close(fd);
}
