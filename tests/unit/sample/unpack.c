/* SPDX-License-Identifier: MIT */
/* Every conversion routine that this CPU can run, against the portable one, for every type. */
#include "sample/unpack/unpack.h"

#include <stdio.h>

#include "copy/cpu/routine.h"
#include "support/check.h"
#include "support/guarded.h"
#include "support/pattern.h"

#define AREA_SIZE (64 * KIB)
#define MARGIN 64
#define BLANK 0xee

static char *from, *to, expected[AREA_SIZE];
static uint64_t seed;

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

static void check_conversion(const char *type, const char *target, const char *options)
{
	static const uint64_t most_values[] = { 40, 200, 1100 };
	struct pb_unpacker portable, unpacker;
	struct physbuf_converter *converter;
	int ret = physbuf_converter_open(&converter, type, target, options);

	if (ret == -ERANGE)
		return;
	if (ret)
		cr_assert_fail("%s", physbuf_error());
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
				cr_assert_fail("%s: %zu bytes of %s to %s, %s", (*routine)->name,
					       size, type, target, options);
		}
	}
	physbuf_converter_close(converter);
}

static void check_type(const char *type, unsigned int bits)
{
	static const char *const targets[] = {
		"f16", "f32", "i8", "i16", "i32", "u8", "u16", "u32"
	};
	static const char *const scalings[] = { "", "scale=3e-5", "scale=-1.3e-37", "zero=-0.3",
						"zero=127.5,scale=-7" };
	struct pb_strbuf levels = { 0 };

	for (unsigned int code = 0; bits <= 4 && code < 1U << bits; code++)
		pb_strbuf_addf(&levels, "%s%d", code ? ":" : "levels=", 100 - 13 * (int)code);
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		check_conversion(
			type, targets[i],
			scalings[*targets[i] == 'f' ? random_below(&seed, ARRAY_SIZE(scalings)) :
						      0]);
		if (levels.data)
			check_conversion(type, targets[i], levels.data);
	}
	pb_strbuf_free(&levels);
}

/* Returns how many types the grammar has for @kind. */
static size_t check_kind(char kind)
{
	static const char *const words[] = { "", "lo16", "hi16", "lo32", "hi32" };
	static const char *const orders[] = { "le", "be", "uhd", "mipi", "gige" };
	struct pb_datatype parsed;
	size_t count = 0;
	char type[32];

	for (unsigned int bits = 1; bits <= 64; bits++) {
		for (size_t i = 0; i < ARRAY_SIZE(words) * ARRAY_SIZE(orders); i++) {
			snprintf(type, sizeof(type), "r%c%u%s_%s", kind, bits,
				 words[i / ARRAY_SIZE(orders)], orders[i % ARRAY_SIZE(orders)]);
			if (!pb_parse_datatype(&parsed, type))
				continue;
			cr_assert_eq(PB_COMMON_PERIOD % pb_group(&parsed, PB_LANES_MAX).values, 0);
			check_type(type, bits);
			count++;
		}
	}
	return count;
}

Test(unpack, every_integer_type)
{
	for (const char *kind = "iuo"; *kind; kind++)
		cr_assert_eq(check_kind(*kind), 3 * (32 + 2 * 16 + 2 * 32) + 5);
}

Test(unpack, every_float_type)
{
	for (int round = 0; round < 10; round++)
		cr_assert_eq(check_kind('f'), 3 * (3 + 2 + 2 * 2));
}
