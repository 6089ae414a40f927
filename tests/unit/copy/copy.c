/* SPDX-License-Identifier: MIT */
/* Copies and fills on host memory, against a model that plain loops keep. */
#include <stdio.h>
#include <stdlib.h>

#include "copy/copy.h"
#include "copy/cpu/routine.h"
#include "support/check.h"
#include "support/fake_io.h"
#include "support/pattern.h"

enum {
	PLAIN,
	ANON,
	WRAPPED,
	UNCACHED,
	COMBINING,
	KINDS
};

static struct area {
	struct physbuf *buf;
	char *heap, *data, *model;
} areas[KINDS];

static size_t area_size;
static uint64_t seed;

static void open_areas(size_t size)
{
	char spec[32];

	area_size = size;
	snprintf(spec, sizeof(spec), "anon:%zu", size);
	areas[PLAIN].heap = malloc(size);
	areas[WRAPPED].heap = malloc(size);
	assert_ok(physbuf_open(&areas[ANON].buf, spec));
	assert_ok(physbuf_wrap(&areas[WRAPPED].buf, areas[WRAPPED].heap, size, NULL));
	assert_ok(open_as_io(&areas[UNCACHED].buf, spec, PHYSBUF_CACHE_UNCACHED));
	assert_ok(open_as_io(&areas[COMBINING].buf, spec, PHYSBUF_CACHE_WRITE_COMBINING));

	for (struct area *area = areas; area < areas + KINDS; area++) {
		area->data = area->heap ?: physbuf_data(area->buf);
		area->model = malloc(size);
		pattern_fill(area->model, size, (uint64_t)(area - areas));
		memcpy(area->data, area->model, size);
	}
}

static void close_areas(void)
{
	for (struct area *area = areas; area < areas + KINDS; area++) {
		physbuf_close(area->buf);
		free(area->heap);
		free(area->model);
	}
}

TestSuite(copy, .fini = close_areas, .timeout = 300);

static void check_area(const struct area *area, int round)
{
	cr_assert(!memcmp(area->data, area->model, area_size), "kind %td, round %d", area - areas,
		  round);
}

/* Every order of magnitude is as likely as any other. */
static size_t random_size(size_t most)
{
	size_t scale = most >> random_below(&seed, 64 - __builtin_clzl(most));

	return scale - random_below(&seed, scale / 2 + 1);
}

/* An offset for @size bytes in one half of an area, which often touches an end of that half. */
static size_t random_place(size_t size, bool upper)
{
	size_t slack = area_size / 2 - size, choice = random_below(&seed, 4);

	return (upper ? area_size - area_size / 2 : 0) +
	       (choice < 2 ? choice * slack : random_below(&seed, slack + 1));
}

/* Sources get fresh bytes, or fills and copies would soon make everything alike. */
static void renew(struct area *area, size_t offset, size_t size)
{
	pattern_fill(area->model + offset, size, seed);
	memcpy(area->data + offset, area->model + offset, size);
}

static void copy_once(int round, size_t size)
{
	struct area *dst = &areas[round % KINDS], *src = &areas[round / KINDS % KINDS];
	bool up = random_below(&seed, 2);
	size_t to = random_place(size, up), from = random_place(size, !up);

	renew(src, from, size);
	if (random_below(&seed, 2))
		assert_ok(physbuf_copy(dst->data + to, src->data + from, size));
	else
		assert_ok(physbuf_copy_async(dst->data + to, src->data + from, size, NULL));
	memcpy(dst->model + to, src->model + from, size);
	check_area(dst, round);
}

static void copy_rows_once(int round, size_t width, size_t height)
{
	struct area *dst = &areas[round % KINDS], *src = &areas[round / KINDS % KINDS];
	size_t gap = area_size / 2 / height - width + 1;
	size_t dst_pitch = width + (round % 3 ? random_below(&seed, gap) : 0);
	size_t src_pitch = width + (round % 4 ? random_below(&seed, gap) : 0);
	size_t src_span = (height - 1) * src_pitch + width;
	size_t to = random_place((height - 1) * dst_pitch + width, true);
	size_t from = random_place(src_span, false);

	renew(src, from, src_span);
	if (random_below(&seed, 2))
		assert_ok(physbuf_copy_2d(dst->data + to, dst_pitch, src->data + from, src_pitch,
					  width, height));
	else
		assert_ok(physbuf_copy_2d_async(dst->data + to, dst_pitch, src->data + from,
						src_pitch, width, height, NULL));
	for (size_t y = 0; y < height; y++)
		memcpy(dst->model + to + y * dst_pitch, src->model + from + y * src_pitch, width);
	check_area(dst, round);
}

static void fill_once(int round, size_t size)
{
	struct area *dst = &areas[round % KINDS];
	size_t to = random_place(size, random_below(&seed, 2));
	int byte = (int)random_below(&seed, 1024) - 512; /* cut to 8 bits, as memset() does */

	assert_ok(physbuf_fill(dst->data + to, byte, size));
	memset(dst->model + to, byte, size);
	check_area(dst, round);
}

Test(copy, small_ones_are_exact_for_every_pair)
{
	open_areas(20001);
	for (int round = 0; round < 1500; round++) {
		size_t width = random_size(area_size / 2);

		copy_once(round, random_size(area_size / 2));
		copy_rows_once(round, width, random_size(area_size / 2 / width));
		fill_once(round, random_size(area_size / 2));
	}
}

Test(copy, large_ones_are_exact_for_every_pair)
{
	open_areas(6 * MIB + 77);
	for (int round = 0; round < KINDS * KINDS; round++)
		copy_once(round, area_size / 2 - random_below(&seed, MIB / 2));
	for (int round = 0; round < KINDS; round++) {
		size_t width = random_size(MIB);

		copy_rows_once(round * (KINDS + 1), width, area_size / 2 / (width + 1));
		fill_once(round, area_size / 2 - random_below(&seed, MIB / 2));
	}
}

/* Whatever this machine's CPUs and the planner's thresholds are. */
Test(copy, is_exact_under_any_plan)
{
	struct area *dst = &areas[PLAIN], *src = &areas[ANON];

	open_areas(256 * KIB);
	for (int round = 0; round < 200; round++) {
		size_t width = random_size(area_size / 2),
		       height = random_size(area_size / (width + 5));
		struct pb_rows rows = { dst->data, src->data, width + 5, width + 2, width, height };
		struct pb_plan plan = {
			.threads = 1 + (unsigned int)round % 5,
			.chunk = random_size(area_size / 4) + 64,
			.streaming = (unsigned int)round % 4,
		};

		renew(src, 0, area_size);
		pb_host_copy(&rows, &plan);
		for (size_t y = 0; y < height; y++)
			memcpy(dst->model + y * rows.dst_pitch, src->model + y * rows.src_pitch,
			       width);
		check_area(dst, round);

		pb_host_fill(dst->data + round, round, width, &plan);
		memset(dst->model + round, round, width);
		check_area(dst, round);
	}
}

Test(copy, batches_are_exact)
{
	struct physbuf_copy_op ops[300];

	open_areas(2 * ARRAY_SIZE(ops) * 100);
	for (int round = 0; round < 60; round++) {
		size_t count = round < 8 ? (size_t)round : random_size(ARRAY_SIZE(ops));

		for (size_t i = 0; i < count; i++) {
			struct area *dst = &areas[random_below(&seed, KINDS)];
			struct area *src = &areas[random_below(&seed, KINDS)];
			size_t size = random_below(&seed, 101), from = random_place(size, true);

			ops[i] = (struct physbuf_copy_op){ dst->data + 100 * i, src->data + from,
							   size };
			memcpy(dst->model + 100 * i, src->model + from, size);
		}
		assert_ok(physbuf_copy_batch_async(ops, count, NULL));
		for (size_t i = 0; i < KINDS; i++)
			check_area(&areas[i], round);
	}
}

Test(copy, even_one_byte_of_uncached_memory_is_streamed)
{
	struct pb_preview preview;
	struct physbuf *unknown;

	open_areas(4 * KIB);
	assert_ok(pb_copy_preview(&preview, areas[PLAIN].data, areas[ANON].data, 1, false));
	cr_assert_eq(preview.plan.route, PB_ROUTE_MEMCPY);
	assert_ok(pb_copy_preview(&preview, areas[COMBINING].data, areas[UNCACHED].data, 1, false));
	cr_assert_eq(preview.plan.streaming, PB_STREAM_SRC | PB_STREAM_DST);

	assert_ok(open_as_io(&unknown, "anon:4K", PHYSBUF_CACHE_UNKNOWN));
	assert_ok(pb_copy_preview(&preview, NULL, physbuf_data(unknown), 1, false));
	cr_assert_eq(preview.plan.streaming, PB_STREAM_SRC);
	physbuf_close(unknown);
}
