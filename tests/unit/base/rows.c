/* SPDX-License-Identifier: MIT */
/* The geometry of pitched copies, against byte maps. */
#include "base/base.h"

#include <stdlib.h>

#include "support/check.h"
#include "support/pattern.h"

static char frame[512];

static struct pb_rows random_rows(uint64_t *seed)
{
	struct pb_rows rows;

	rows.width = 1 + random_below(seed, 12);
	rows.height = 1 + random_below(seed, 8);
	rows.dst_pitch = rows.width + random_below(seed, 20);
	rows.src_pitch = rows.width + random_below(seed, 20);
	rows.dst = frame + random_below(seed, 100);
	rows.src = frame + random_below(seed, 100);
	return rows;
}

static void mark(int *map, const char *start, size_t pitch, const struct pb_rows *rows, int step)
{
	for (size_t y = 0; y < rows->height; y++)
		for (size_t x = 0; x < rows->width; x++)
			map[start + y * pitch + x - frame] += step;
}

/* Gives each byte of the destination a number for the byte that it comes from. */
static void trace(int *map, const struct pb_rows *rows, int sign)
{
	for (size_t y = 0; y < rows->height; y++)
		for (size_t x = 0; x < rows->width; x++)
			map[rows->dst + y * rows->dst_pitch + x - frame] +=
				sign * (int)(1000 + rows->src + y * rows->src_pitch + x - frame);
}

static const int untouched[sizeof(frame)];

Test(rows, chunks_cover_each_byte_once)
{
	uint64_t seed = 0;

	for (int round = 0; round < 3000; round++) {
		struct pb_rows rows = random_rows(&seed);
		size_t chunk = 1 + random_below(&seed, 40);
		int map[sizeof(frame)] = { 0 };

		trace(map, &rows, 1);
		for (size_t i = 0; i < pb_rows_chunks(&rows, chunk); i++) {
			struct pb_rows part = pb_rows_chunk(&rows, chunk, i);

			cr_assert(part.width && part.height && part.width * part.height <= chunk);
			trace(map, &part, -1);
		}
		cr_assert(!memcmp(map, untouched, sizeof(map)), "round %d", round);
	}
}

Test(rows, are_rejected_exactly_when_they_share_a_byte)
{
	unsigned int rejected = 0, interleaved = 0;
	uint64_t seed = 0;

	for (int round = 0; round < 10000; round++) {
		struct pb_rows rows = random_rows(&seed), checked = rows;
		int map[sizeof(frame)] = { 0 };
		bool shared = false;

		mark(map, rows.dst, rows.dst_pitch, &rows, 1);
		mark(map, rows.src, rows.src_pitch, &rows, 1);
		for (size_t i = 0; i < ARRAY_SIZE(map); i++)
			shared |= map[i] > 1;

		cr_assert_eq(pb_rows_check(&checked), shared ? -EINVAL : 0, "round %d", round);
		rejected += shared;
		interleaved += !shared && rows.src > rows.dst &&
			       rows.src < rows.dst + pb_rows_span(&rows, rows.dst_pitch);
	}
	cr_assert(rejected > 100 && interleaved > 100, "%u and %u", rejected, interleaved);
}

Test(rows, without_gaps_become_one)
{
	struct pb_rows rows = { frame, frame + 256, 16, 16, 16, 8 };

	assert_ok(pb_rows_check(&rows));
	cr_assert(rows.width == 128 && rows.height == 1);

	rows = (struct pb_rows){ frame, frame + 256, 16, 17, 16, 8 };
	assert_ok(pb_rows_check(&rows));
	cr_assert(rows.width == 16 && rows.height == 8);
}

/* A walk over the rows of any of these would take hours. */
Test(rows, overlap_is_decided_without_visiting_each_row)
{
	char *base = (char *)4096;
	size_t far = (size_t)1 << 30;

	for (int round = 0; round < 1000; round++) {
		struct pb_rows columns = { base, base + 8, 16, 16, 8, 2 * far };
		struct pb_rows drifting = { base, base + far + 7, 2 * far + 1, 2 * far, 8, far };

		assert_ok(pb_rows_check(&columns));
		columns.src--;
		cr_assert_eq(pb_rows_check(&columns), -EINVAL);

		/*
		 * The gap between the rows shrinks by a byte a row, and is gone in row number far.
		 */
		assert_ok(pb_rows_check(&drifting));
		drifting.height++;
		cr_assert_eq(pb_rows_check(&drifting), -EINVAL);
	}
}

Test(rows, narrow_rows_with_unrelated_pitches_match_a_comparison_of_every_pair)
{
	unsigned int rejected = 0;
	uint64_t seed = 0;

	for (int round = 0; round < 5000; round++) {
		struct pb_rows rows = { .width = 1 + random_below(&seed, 3),
					.height = 2 + random_below(&seed, 40) };
		bool shared = false;

		rows.dst_pitch = 4 + random_below(&seed, 300);
		rows.src_pitch = 4 + random_below(&seed, 300);
		rows.dst = (char *)(uintptr_t)(1 + random_below(&seed, 1000));
		rows.src = (char *)(uintptr_t)(1 + random_below(&seed, 1000));
		for (size_t i = 0; i < rows.height; i++)
			for (size_t j = 0; j < rows.height; j++)
				shared |=
					(size_t)labs(rows.dst + i * rows.dst_pitch -
						     (rows.src + j * rows.src_pitch)) < rows.width;
		cr_assert_eq(pb_rows_check(&rows), shared ? -EINVAL : 0, "round %d", round);
		rejected += shared;
	}
	cr_assert(rejected > 500 && rejected < 4500, "%u", rejected);
}
