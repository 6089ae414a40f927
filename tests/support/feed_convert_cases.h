/* SPDX-License-Identifier: MIT */
/* Feeds that convert. They run wherever those of feed_cases.h do. */
#pragma once

#include "support/feed_cases.h"

static struct physbuf_converter *converter;

static void use_converter(const char *from, const char *to)
{
	physbuf_converter_close(converter);
	assert_ok(physbuf_converter_open(&converter, from, to, NULL));
}

Test(merging, a_converting_feed_needs_whole_groups)
{
	use_converter("ri12_le", "f32");
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_feed_open_ex(&feed, reader, 0, 2, converter), -EINVAL,
		     "blocks of 65535 bytes");
	assert_ok(physbuf_feed_open_ex(&feed, reader, 0, 2, NULL));
}

#if PB_HAVE_GATHER

/* Whether @block has what the CPU makes of the @size bytes that are at its place in the ring. */
static bool is_converted(const struct physbuf_span *block, size_t size)
{
	char *packed = malloc(size + 2 * block->size), *expected = packed + size;
	const char *data = physbuf_data(buf);
	size_t first = MIN(size, physbuf_size(buf) - block->offset);
	bool right;

	memcpy(mempcpy(packed, data + block->offset, first), data, size - first);
	right = block->size == physbuf_converted_size(converter, size) &&
		!physbuf_convert(converter, expected, packed, size) &&
		!physbuf_copy(expected + block->size, block->data, block->size) &&
		!memcmp(expected, expected + block->size, block->size);
	free(packed);
	return right;
}

static void check_and_release(uint64_t position, size_t size, uint64_t skipped)
{
	cr_assert(span.position == position && span.skipped == skipped, "at %zu, after %zu",
		  (size_t)span.position, (size_t)span.skipped);
	cr_assert(is_converted(&span, size), "%zu bytes from %zu", span.size, (size_t)position);
	cr_assert_eq((uintptr_t)span.data % 256, 0);
	assert_ok(physbuf_feed_release(feed, &span, NULL));
}

static void take_converted(uint64_t position, size_t size, uint64_t skipped)
{
	assert_ok(physbuf_feed_acquire_many(feed, &span, SIZE_MAX, 0));
	check_and_release(position, size, skipped);
}

static void open_converting_feed(const char *route, size_t size, const char *options, size_t block)
{
	open_memory(route, size);
	pattern_fill(physbuf_data(buf), size, block);
	assert_ok(physbuf_ring_create_ex(&ring, buf, options, NULL));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open_ex(&feed, reader, 0, 16, converter));
}

/* Whatever the ring holds there is published. */
static void publish(size_t size, bool is_frame)
{
	struct physbuf_span claim;

	assert_ok(physbuf_ring_claim(ring, &claim, size, 0));
	if (is_frame)
		assert_ok(physbuf_ring_publish_frame(
			ring, &(struct physbuf_frame){ claim.position, .size = size }));
	else
		assert_ok(physbuf_ring_publish(ring, claim.position + size));
}

/* Returns how many spans 24 blocks came in. */
static size_t convert_laps(const char *route, size_t block)
{
	size_t spans = 0, blocks;

	open_converting_feed(route, pb_round_up(9 * block + 1, 64 * KIB), NULL, block);
	for (size_t done = 0; done < 24; done += blocks, spans++) {
		if (done % 4 == 0)
			publish(4 * block, false);
		assert_ok(physbuf_feed_acquire_many(feed, &span, 4, 0));
		blocks = span.size / physbuf_converted_size(converter, block);
		check_and_release(done * block, blocks * block, 0);
	}
	return spans;
}

/* Blocks that are merged, that leave gaps on the GPU, that shrink, and that are staged in parts. */
Test(merging, blocks_of_any_size_are_converted_around_the_ring)
{
	static const struct {
		const char *from, *to;
		size_t block;
		bool merges;
	} cases[] = {
		{ "ri12_le", "f32", 3 * SMALL, true },
		{ "ri12_le", "f32", 96, true },
		{ "ru10_mipi", "u16", 5005, false },
		{ "rf64_be", "f16", 4 * KIB + 256, false },
		{ "ci31_uhd", "i32", (size_t)124 * 4001, false },
	};

	for_each_route(route) {
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			use_converter(cases[i].from, cases[i].to);
			cr_assert_eq(convert_laps(*route, cases[i].block) < 24, cases[i].merges);
			close_feed();
		}
	}
}

Test(merging, a_feed_outlives_its_converter_and_loses_a_last_part_of_a_group)
{
	for_each_route(route) {
		use_converter("ri12_le", "f32");
		open_converting_feed(*route, RING, NULL, 3 * SMALL);
		use_converter("ru8", "u8");
		publish(3 * SMALL + 7, false);
		assert_ok(physbuf_ring_finish(ring));
		assert_ok(physbuf_feed_acquire(feed, &span, 0));
		use_converter("ri12_le", "f32");
		cr_assert(is_converted(&span, 3 * SMALL));
		take_converted(3 * SMALL, 6, 0);
		cr_assert_eq(physbuf_feed_acquire(feed, &span, 0), -ENODATA);
		cr_assert_eq(physbuf_reader_lost(reader), 1);
		close_feed();
	}
}

Test(merging, each_frame_is_converted_from_its_own_start)
{
	static const size_t sizes[] = { 3000, 1001, 2, 6001, 3 };
	struct physbuf_frame frame;

	use_converter("ru12_gige", "f16");
	for_each_route(route) {
		open_converting_feed(*route, RING, "frames=32,max_frame=6001", 0);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			publish(sizes[i], true);
		take_converted(0, 3000, 0);
		take_converted(3000, 999, 0);
		take_converted(4003, 6000, 2 + 2);
		take_converted(10004, 3, 1);
		assert_ok(physbuf_reader_frame(reader, span.position, &frame));
		cr_assert(frame.size == 3 && physbuf_reader_lost(reader) == 5);
		close_feed();
	}
}

Test(merging, an_overrun_of_a_converting_feed_is_counted_in_the_rings_bytes)
{
	use_converter("co4_be", "f32");
	for_each_route(route) {
		open_overrun_feed(*route, converter);
		take_converted(3 * SMALL, 5 * SMALL, 3 * SMALL);
		cr_assert_eq(physbuf_reader_lost(reader), 3 * SMALL);
		close_feed();
	}
}

#endif
