/* SPDX-License-Identifier: MIT */
/* Finding the buffer that a pointer is in. */
#include "buffer/buffer.h"

#include "support/check.h"
#include "support/fake_io.h"
#include "support/pattern.h"

#define BUFFERS 1000
#define SIZE 1000

TestSuite(registry, .timeout = 300);

static struct physbuf *holder(const char *start, size_t size)
{
	uintptr_t gap_start, gap_end;
	struct physbuf *buf = pb_registry_hold((uintptr_t)start, size, &gap_start, &gap_end);

	cr_assert(buf || (gap_start <= (uintptr_t)start && (uintptr_t)start + size <= gap_end));
	pb_registry_release(buf);
	return buf;
}

static unsigned int lookup(const void *dst, const void *src, size_t size)
{
	return pb_registry_fast_lookup((uintptr_t)dst, (uintptr_t)src, size);
}

/* @buf is NULL if the one that was at @data is closed. */
static void check_place(const char *data, const struct physbuf *buf)
{
	cr_assert_eq(holder(data - pb_page_size(), 1), buf);
	cr_assert_eq(holder(data, SIZE), buf);
	cr_assert_eq(holder(data + 2 * pb_page_size() - 1, 1), buf);
	cr_assert_eq(lookup(data, data, SIZE), buf ? 0 : PB_DST_OUTSIDE | PB_SRC_OUTSIDE);
	cr_assert_eq(!!(lookup(data, data + 1, SIZE) & PB_NEEDS_FULL_LOOKUP), !!buf);
	cr_assert_eq(!!(lookup(data - 1, data, 1) & PB_NEEDS_FULL_LOOKUP), !!buf);
}

Test(registry, finds_each_of_a_thousand_buffers_as_they_close_in_any_order)
{
	static struct physbuf *bufs[BUFFERS];
	static char *places[BUFFERS];

	for (size_t i = 0; i < BUFFERS; i++) {
		assert_ok(physbuf_openf(&bufs[i], "anon:%d", SIZE));
		places[i] = physbuf_data(bufs[i]);
	}
	for (size_t closed = 0; closed <= BUFFERS; closed++) {
		size_t next = closed * 337 % BUFFERS;

		if (closed % 200 == 0 || closed > BUFFERS - 4)
			for (size_t i = 0; i < BUFFERS; i++)
				check_place(places[i], bufs[i]);
		physbuf_close(bufs[next]);
		bufs[next] = NULL;
	}
}

Test(registry, stays_sorted_as_buffers_come_and_go_at_any_address)
{
	static struct physbuf fakes[64];
	bool listed[ARRAY_SIZE(fakes)] = { 0 };
	struct physbuf *other;
	uint64_t seed = 0;

	for (int round = 0; round < 2000; round++) {
		size_t i = random_below(&seed, ARRAY_SIZE(fakes));

		fakes[i].mem = (struct pb_memory){ .data = (char *)(i + 1), .size = 1, .gpu = -1 };
		if (listed[i])
			pb_registry_remove(&fakes[i]);
		else
			assert_ok(pb_registry_add(&fakes[i], &other));
		listed[i] = !listed[i];
		for (i = 0; i < ARRAY_SIZE(fakes); i++)
			cr_assert_eq(holder((char *)(i + 1), 1), listed[i] ? &fakes[i] : NULL);
	}
}

/* As a program does that always opens a new buffer before it closes the old one. */
Test(registry, works_when_its_entries_drift_to_either_end_of_the_array)
{
	static struct physbuf fakes[4];
	uintptr_t address = GIB;
	struct physbuf *other;

	for (size_t i = 0; i < 5 * (size_t)PB_BUFFERS_MAX; i++) {
		struct physbuf *fake = &fakes[i % ARRAY_SIZE(fakes)];

		address += i < 2 * (size_t)PB_BUFFERS_MAX ? (uintptr_t)-1 : 8;
		pb_registry_remove(fake);
		fake->mem = (struct pb_memory){ .data = (char *)address, .size = 1, .gpu = -1 };
		if (pb_registry_add(fake, &other) || holder(fake->mem.data, 1) != fake)
			cr_assert_fail("round %zu", i);
	}
}

Test(registry, lets_memcpy_do_only_what_it_does_right)
{
	struct physbuf *readonly, *uncached;
	char plain;

	assert_ok(physbuf_open(&readonly, "anon:4K,readonly"));
	assert_ok(open_as_io(&uncached, "anon:4K", PHYSBUF_CACHE_WRITE_COMBINING));
	cr_assert_eq(lookup(&plain, physbuf_data(readonly), 1), PB_DST_OUTSIDE);
	cr_assert(lookup(physbuf_data(readonly), &plain, 1) & PB_NEEDS_FULL_LOOKUP);
	cr_assert(lookup(physbuf_data(uncached), &plain, 1) & PB_NEEDS_FULL_LOOKUP);
	cr_assert(lookup(&plain, physbuf_data(uncached), 1) & PB_NEEDS_FULL_LOOKUP);
	physbuf_close(uncached);
	physbuf_close(readonly);
}

Test(registry, rejects_one_buffer_more_than_its_limit)
{
	struct physbuf filler = { .mem = { .size = 1, .gpu = -1 } }, *other, *last, *extra = NULL;

	/* The registry keeps its own copy of a range, so one handle can take every place. */
	for (uintptr_t address = 1; address < PB_BUFFERS_MAX; address++) {
		filler.mem.data = (void *)address;
		assert_ok(pb_registry_add(&filler, &other));
	}
	assert_ok(physbuf_open(&last, "anon:4K"));
	assert_fails(physbuf_open(&extra, "anon:4K"), -EMFILE, "16384 buffers are open");
	cr_assert_null(extra);
	cr_assert_eq(holder(physbuf_data(last), 1), last);

	physbuf_close(last);
	assert_ok(physbuf_open(&extra, "anon:4K"));
	physbuf_close(extra);
}
