/* SPDX-License-Identifier: MIT */
/* Every type of the grammar, to every target that holds it, with seeded options. */
#pragma once

#include <stdio.h>

#include "sample/unpack/unpack.h"
#include "support/check.h"
#include "support/pattern.h"

#define FLOAT_TYPES (3 * (3 + 2 + 2 * 2))
#define INTEGER_TYPES (3 * (32 + 2 * 16 + 2 * 32) + 5) /* of each kind */

static uint64_t seed;

/* The test defines this. @name is for its messages. */
static void check_converter(struct physbuf_converter *converter, const char *name);

static void check_conversion(const char *type, const char *target, const char *options)
{
	struct physbuf_converter *converter;
	int ret = physbuf_converter_open(&converter, type, target, options);
	char name[256];

	if (ret == -ERANGE)
		return;
	if (ret)
		cr_assert_fail("%s", physbuf_error());
	snprintf(name, sizeof(name), "%s to %s, %s", type, target, options);
	check_converter(converter, name);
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
