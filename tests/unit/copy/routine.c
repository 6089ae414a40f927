/* SPDX-License-Identifier: MIT */
/* Every copy routine that this CPU can run, in every streaming mode. */
#include "copy/cpu/routine.h"

#include <sys/mman.h>

#include "base/base.h"
#include "support/check.h"
#include "support/guarded.h"
#include "support/pattern.h"

#define SMALL (3 * PB_LINE + 8) /* a head, two whole lines and a tail, at any alignment */
#define MODES ((PB_STREAM_SRC | PB_STREAM_DST) + 1)
#define FILL MODES /* tried as one more mode */
#define BLANK 0xee
#define BYTE 0x35
#define AREA_SIZE (64 * KIB)

static const struct pb_copy_routine *usable[8]; /* ends with NULL */
static char *to, *from, *filled, *blank;

static void set_up(void)
{
	size_t count = 0;

	for (const struct pb_copy_routine *const *routine = pb_routines; *routine; routine++)
		if ((*routine)->usable())
			usable[count++] = *routine;
	cr_assert_gt(count, 0);

	to = guarded(AREA_SIZE, BLANK);
	from = guarded(AREA_SIZE, 0);
	filled = guarded(AREA_SIZE, BYTE);
	blank = guarded(AREA_SIZE, BLANK);
	pattern_fill(from, AREA_SIZE, 1);
	cr_assert_eq(mprotect(from, AREA_SIZE, PROT_READ), 0);
}

TestSuite(routine, .init = set_up, .timeout = 300);

static void try(const struct pb_copy_routine *routine, unsigned int mode, size_t dst, size_t src,
		size_t size)
{
	size_t before = MIN(dst, PB_LINE), after = MIN(AREA_SIZE - dst - size, PB_LINE);
	struct pb_rows rows = pb_one_row(to + dst, from + src, size);

	if (mode == FILL)
		pb_cpu_fill(routine, rows.dst, BYTE, size);
	else
		pb_cpu_copy(routine, &rows, mode);

	if (memcmp(rows.dst, mode == FILL ? filled : rows.src, size) ||
	    memcmp(rows.dst - before, blank, before) || memcmp(rows.dst + size, blank, after))
		cr_assert_fail("%s, mode %u: %zu bytes from %zu to %zu", routine->name, mode, size,
			       src, dst);
	memset(rows.dst, BLANK, size);
}

/* Each endpoint meets every alignment at every size, and the two meet at every distance. */
static void try_alignments(const struct pb_copy_routine *routine, unsigned int mode, size_t size)
{
	for (size_t at = 0; at < PB_LINE; at++)
		try(routine, mode, PB_LINE + at, (at + size) % PB_LINE, size);
}

Test(routine, is_exact_at_every_small_size_and_alignment)
{
	for (size_t m = 0; usable[m]; m++)
		for (unsigned int mode = 0; mode <= FILL; mode++)
			for (size_t size = 0; size <= SMALL; size++)
				try_alignments(usable[m], mode, size);
	cr_assert_arr_eq(to, blank, AREA_SIZE);
}

static void try_edges(const struct pb_copy_routine *routine, unsigned int mode, size_t size)
{
	const size_t places[] = { 0, 1, AREA_SIZE - size - 1, AREA_SIZE - size };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		for (size_t j = 0; j < ARRAY_SIZE(places); j++)
			try(routine, mode, places[i], places[j], size);
}

Test(routine, neither_reads_nor_writes_the_pages_around_its_range)
{
	for (size_t m = 0; usable[m]; m++)
		for (unsigned int mode = 0; mode <= FILL; mode++) {
			for (size_t size = 0; size <= SMALL; size++)
				try_edges(usable[m], mode, size);
			try(usable[m], mode, 0, 0, AREA_SIZE);
		}
}

Test(routine, is_exact_over_several_pages)
{
	uint64_t seed = 0;

	for (size_t m = 0; usable[m]; m++)
		for (unsigned int round = 0; round < 200; round++) {
			size_t size = random_below(&seed, AREA_SIZE);
			size_t dst = random_below(&seed, AREA_SIZE - size + 1);

			try(usable[m], round % (FILL + 1), dst,
			    random_below(&seed, AREA_SIZE - size + 1), size);
		}
	cr_assert_arr_eq(to, blank, AREA_SIZE);
}

Test(routine, leaves_the_gaps_between_rows)
{
	const struct pb_rows rows = { to + 3, from + 9, 211, 300, 150, 7 };

	for (size_t m = 0; usable[m]; m++)
		for (unsigned int mode = 0; mode < MODES; mode++) {
			pb_cpu_copy(usable[m], &rows, mode);
			for (size_t y = 0; y < rows.height; y++) {
				char *row = rows.dst + y * rows.dst_pitch;

				cr_assert_arr_eq(row, rows.src + y * rows.src_pitch, rows.width);
				memset(row, BLANK, rows.width);
			}
			cr_assert_arr_eq(to, blank, AREA_SIZE, "%s, mode %u", usable[m]->name,
					 mode);
		}
}

/* A guard page cannot catch a stray access within a line, nor one that comes twice. */
static struct {
	const char *next, *end; /* the whole lines that are still to come */
} loads, stores;

static void watch_load(char *dst, const char *src, size_t size)
{
	if (size && (src != loads.next || size % PB_LINE || (loads.next += size) > loads.end))
		cr_assert_fail("a load of %zu bytes at %td", size, src - from);
	memcpy(dst, src, size);
}

static void watch_store(char *dst, const char *src, size_t size)
{
	if (size && (dst < stores.next || ((uintptr_t)dst | size) % PB_LINE ||
		     (stores.next = dst + size) > stores.end))
		cr_assert_fail("a store of %zu bytes at %td", size, dst - to);
	memcpy(dst, src, size);
}

Test(routine, gets_whole_aligned_lines_inside_the_range_and_each_once)
{
	const struct pb_copy_routine watcher = { .name = "watcher",
						 .load = watch_load,
						 .store = watch_store };
	uint64_t seed = 0;

	for (unsigned int round = 0; round < 4000; round++) {
		size_t size = random_below(&seed, round % 3 ? SMALL : AREA_SIZE / 4);
		size_t dst = random_below(&seed, AREA_SIZE / 4),
		       src = random_below(&seed, AREA_SIZE / 4);
		unsigned int mode = 1 + round % FILL;

		loads.next = from + pb_round_up(src, PB_LINE);
		loads.end = from + pb_round_down(src + size, PB_LINE);
		stores.next = to + dst;
		stores.end = to + dst + size;
		try(&watcher, mode, dst, src, size);
		if (mode != FILL && mode & PB_STREAM_SRC)
			cr_assert_geq(loads.next, loads.end, "lines were left to the word loop");
	}
}

Test(routine, the_best_is_the_first_that_is_usable)
{
	cr_assert_eq(pb_best_routine(), usable[0]);
}
