/* SPDX-License-Identifier: MIT */
/* Every conversion routine that this CPU can run, against the portable one, for every type. */
#include "copy/cpu/routine.h"
#include "support/conversions.h"
#include "support/guarded.h"

#define AREA_SIZE (64 * KIB)
#define MARGIN 64
#define BLANK 0xee

static char *from, *to, expected[AREA_SIZE];

static void set_up(void)
{
	from = guarded(AREA_SIZE, 0);
	to = guarded(AREA_SIZE, 0);
}

TestSuite(unpack, .init = set_up, .timeout = 300);

/* Where @size bytes touch one guard page or the other, or have any alignment. */
static size_t place(size_t size)
{
	size_t choices[] = { 0, AREA_SIZE - size, 1 + (size_t)random_below(&seed, 64) };

	return choices[random_below(&seed, ARRAY_SIZE(choices))];
}

/* Blanks around the output show a store that a guard page does not. */
static bool agrees(const struct pb_unpacker *unpacker, const char *src, size_t size)
{
	size_t converted = pb_unpacked_size(unpacker, size), at = place(converted);
	size_t start = at - MIN(at, MARGIN), end = MIN(at + converted + MARGIN, AREA_SIZE);
	uint64_t streaming = random_below(&seed, 6);

	memset(to + start, BLANK, end - start);
	pb_cpu_convert(pb_best_routine(), unpacker, to + at, src, size,
		       streaming > (PB_STREAM_SRC | PB_STREAM_DST) ? 0 : (unsigned int)streaming);
	if (memcmp(to + at, expected, converted) != 0)
		return false;
	memset(to + at, BLANK, converted);
	return to[start] == (char)BLANK && !memcmp(to + start, to + start + 1, end - start - 1);
}

static void check_converter(struct physbuf_converter *converter, const char *name)
{
	static const uint64_t most_values[] = { 40, 200, 1100 };
	struct pb_unpacker portable, unpacker;

	pb_unpacker_init(&portable, &converter->unpacker.how, &pb_unpack_portable);
	for (const struct pb_unpack_routine *const *routine = pb_unpack_routines; *routine;
	     routine++) {
		if (!(*routine)->usable())
			continue;
		pb_unpacker_init(&unpacker, &portable.how, *routine);
		for (size_t i = 0; i < ((*routine)->window ? ARRAY_SIZE(most_values) : 1); i++) {
			uint64_t groups =
				random_below(&seed, most_values[i]) / portable.period.values;
			size_t size = (size_t)((groups + 1) * portable.period.size);
			char *src = from + place(size);

			pattern_fill(src, size, seed);
			pb_unpack(&portable, expected, src, size);
			if (!agrees(&unpacker, src, size))
				cr_assert_fail("%s: %zu bytes of %s", (*routine)->name, size, name);
		}
	}
}

Test(unpack, every_integer_type)
{
	for (const char *kind = "iuo"; *kind; kind++)
		cr_assert_eq(check_kind(*kind), INTEGER_TYPES);
}

Test(unpack, every_float_type)
{
	for (int round = 0; round < 10; round++)
		cr_assert_eq(check_kind('f'), FLOAT_TYPES);
}
