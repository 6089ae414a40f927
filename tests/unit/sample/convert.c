/* SPDX-License-Identifier: MIT */
/* The public calls of a converter: known values, options, errors, and large conversions. */
#include <math.h>
#include <stdio.h>

#include "copy/copy.h"
#include "copy/cpu/routine.h"
#include "support/check.h"
#include "support/pattern.h"

static struct physbuf_converter *converter;

static void close_converter(void)
{
	physbuf_converter_close(converter);
	converter = NULL;
}

TestSuite(convert, .fini = close_converter, .timeout = 300);

static int reopen(const char *from, const char *to, const char *options)
{
	close_converter();
	return physbuf_converter_open(&converter, from, to, options);
}

/* The layouts of physbuf-samples(7), worked out from their makers' descriptions. */
static const struct example {
	const char *type, *bytes;
	float values[8];
	const char *options;
} examples[] = {
	{ "ru10_le", "12 34 56 78 9a", { 18, 397, 901, 617 }, NULL },
	{ "ru12_le", "12 34 56", { 1042, 1379 }, NULL },
	{ "ru14_le", "12 34 56 78 9a bc de", { 13330, 8536, 2471, 14255 }, NULL },
	{ "ru10_gige", "12 34 56", { 72, 347 }, NULL },
	{ "ru12_gige", "12 34 56", { 292, 1379 }, NULL },
	{ "ru10lo32_le", "12 34 56 78", { 18, 397, 901 }, NULL },
	{ "ru10_be", "12 34 56 78 9a", { 72, 837, 414, 154 }, NULL },
	{ "ru12_be", "12 34 56", { 291, 1110 }, NULL },
	{ "ru10_mipi", "12 34 56 78 9a", { 74, 210, 345, 482 }, NULL },
	{ "ru12_mipi", "12 34 56", { 294, 837 }, NULL },
	{ "ru14_mipi", "12 34 56 78 9a bc de", { 1178, 3378, 5547, 7735 }, NULL },
	{ "ru12lo16_le", "9b 0e", { 3739 }, NULL },
	{ "ci12_uhd",
	  "12 34 56 78 9a bc de f0 81 42 c3 e7",
	  { 1925, 1588, 303, 222, -1079, -1305, -972, 641 },
	  NULL },
	{ "ci12_be", "9a bc de", { -1621, -802 }, NULL },
	{ "ci16_uhd", "12 34 de f0", { -3874, 13330 }, NULL },
	{ "ci16hi32_le", "12 34 de f0", { -3874, 13330 }, NULL },
	{ "ci16_be", "12 34 de f0", { 4660, -8464 }, NULL },
	{ "ci16_le", "12 34 de f0", { 13330, -3874 }, NULL },
	{ "ci12_le", "9a bc de", { -870, -533 }, NULL },
	{ "ci16_le", "00 f8 ff 07", { -2048, 2047 }, NULL },
	{ "ci12lo16_le", "00 f8 ff 07", { -2048, 2047 }, NULL },
	{ "ci8", "9a 12", { -102, 18 }, NULL },
	{ "co8", "9a 12", { 26, -110 }, NULL },
	{ "cu8", "9a 12", { 26.5F, -109.5F }, "zero=127.5" },
	{ "ri10_be", "9a bc de f0 81", { -406, -51, -68, 129 }, NULL },
	{ "ru1_le", "1e", { -1, 1, 1, 1, 1, -1, -1, -1 }, "levels=-1:1" },
	{ "ru2_le", "1e", { 1, 3.316505F, -1, -3.316505F }, "levels=-3.316505:-1:1:3.316505" },
	{ "ro4_le", "1e", { 6, -7 }, NULL },
	{ "co4_le", "1e", { 6, -7 }, NULL },
	{ "ru2_le", "1e", { -1, 3.316505F, 1, -3.316505F }, "levels=-3.316505:1:-1:3.316505" },
	{ "co4_be", "1e", { -7, 6 }, NULL },
	{ "ci4_be", "1e", { 1, -2 }, NULL },
	{ "ri4_be", "1e", { 1, -2 }, NULL },
	{ "ri4_le", "1e", { -2, 1 }, NULL },
	{ "ri14hi16_le", "9b de", { -2138 }, NULL },
	{ "ro14hi16_le", "9b de", { 6054 }, NULL },
	{ "ri14lo16_le", "9b f2", { -3429 }, NULL },
	{ "ru14lo16_le", "9b f2", { 12955 }, NULL },
	{ "ro16_be", "9b de", { 7134 }, NULL },
	{ "ri24_le", "9a bc de", { -2179942 }, NULL },
	{ "ri24_be", "9a bc de", { -6636322 }, NULL },
	{ "ri24lo32_le", "9a bc de 00", { -2179942 }, NULL },
	{ "ri24hi32_le", "00 9a bc de", { -2179942 }, NULL },
};

Test(convert, the_makers_layouts_give_their_values)
{
	for (const struct example *example = examples; example < examples + ARRAY_SIZE(examples);
	     example++) {
		size_t size = (strlen(example->bytes) + 1) / 3;
		float values[ARRAY_SIZE(example->values)] = { 0 };
		uint8_t bytes[12];

		for (size_t i = 0; i < size; i++)
			bytes[i] = (uint8_t)strtoul(example->bytes + 3 * i, NULL, 16);
		assert_ok(reopen(example->type, "f32", example->options));
		assert_ok(physbuf_convert(converter, values, bytes, size));
		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			cr_expect_eq(values[i], example->values[i], "%s: value %zu is %g",
				     example->type, i, values[i]);
	}
}

#define assert_converts(from, to, options, bytes, type, ...)                              \
	do {                                                                              \
		const type expected_[] = { __VA_ARGS__ };                                 \
		type values_[ARRAY_SIZE(expected_)];                                      \
                                                                                          \
		assert_ok(reopen(from, to, options));                                     \
		cr_assert_eq(physbuf_converted_size(converter, sizeof(bytes) - 1),        \
			     sizeof(values_));                                            \
		assert_ok(physbuf_convert(converter, values_, bytes, sizeof(bytes) - 1)); \
		cr_assert_arr_eq(values_, expected_, sizeof(values_));                    \
	} while (0)

Test(convert, each_output_type_and_option)
{
	assert_converts("ri4_be", "i8", NULL, "\x87", int8_t, -8, 7);
	assert_converts("ru4_le", "u8", "", "\x8f", uint8_t, 15, 8);
	assert_converts("co8", "i16", "zero=0,scale=1", "\x00\xff", int16_t, -128, 127);
	assert_converts("ru16_be", "u16", NULL, "\xff\x01", uint16_t, 0xff01);
	assert_converts("ro32_le", "i32", NULL, "\0\0\0\0", int32_t, INT32_MIN);
	assert_converts("ru32_le", "u32", NULL, "\xff\xff\xff\xff", uint32_t, UINT32_MAX);
	assert_converts("ru32_le", "f32", NULL, "\xff\xff\xff\xff", float, 0x1p32F);
	assert_converts("ru8", "f32", " scale = 0.5, zero=1.5", "\0\4", float, -0.75F, 1.25F);
	assert_converts("ri2_be", "i8", "levels=-3: -1 :1:3", "\x1b", int8_t, -3, -1, 1, 3);
	assert_converts("ru1lo16_be", "u8", "levels=7:9", "\x80\1", uint8_t, 9, 7, 7, 7, 7, 7, 7, 7,
			7, 7, 7, 7, 7, 7, 7, 9);
	assert_converts("ru2_be", "f32", "levels=1:2:4:8,zero=1,scale=2", "\x1b", float, 0, 2, 6,
			14);

	/* 2049 and 2051 are ties, and 65520 is the first that rounds to infinity. */
	assert_converts("ru16_be", "f16", NULL, "\x08\x01\x08\x03\xff\xef\xff\xf0", uint16_t,
			0x6800, 0x6802, 0x7bff, 0x7c00);
	assert_converts("rf16_be", "f32", NULL, "\x80\x01\xfc\0", float, -0x1p-24F, -INFINITY);
	assert_converts("rf64_be", "f32", NULL, "\xbf\xf8\0\0\0\0\0\1", float, -1.5F);
	assert_converts("rf32_be", "f32", NULL, "\xff\x80\0\1", uint32_t, 0x7fffffff);
}

Test(convert, a_bad_type_or_option_is_answered_with_what_works)
{
	static const struct {
		const char *from, *to, *options;
		int error;
		const char *words;
	} cases[] = {
		{ "ri12", "f32", "", -EINVAL, "\"ri12\"; use a data type such as" },
		{ NULL, "f32", "", -EINVAL, "ru8" },
		{ "ri8", NULL, "", -EINVAL, "NULL" },
		{ "ri8", "float32", "", -EINVAL, "use f16, f32, i8" },
		{ "ri12_le", "i8", "", -ERANGE, "from -2048 to 2047; convert to i16" },
		{ "ro8", "u32", "", -ERANGE, "from -128 to 127; convert to i8" },
		{ "ru16_le", "i16", "", -ERANGE, "convert to u16" },
		{ "ru32_le", "i32", "", -ERANGE, "convert to u32" },
		{ "rf16_le", "i32", "", -ERANGE, "convert to f32" },
		{ "ru1_le", "u8", "levels=-1:1", -ERANGE, "convert to i8" },
		{ "ru1_le", "i32", "levels=-1:4e9", -ERANGE, "convert to f32" },
		{ "ru1_le", "i8", "levels=0:0.5", -ERANGE, "convert to f32" },
		{ "ri8", "i16", "scale=2", -EINVAL, "are for floats" },
		{ "ri8", "i16", "zero=1", -EINVAL, "are for floats" },
		{ "ri8", "f32", "scale=1/128", -EINVAL, "not a number" },
		{ "ri8", "f32", "zero=nan", -EINVAL, "not a number" },
		{ "ri8", "f32", "scale=1e39", -EINVAL, "range of a float" },
		{ "ri8", "f32", "scale=1e-50", -EINVAL, "range of a float" },
		{ "ri8", "f32", "gain=2", -EINVAL, "zero, scale, levels" },
		{ "ru5_le", "f32", "levels=0:1", -EINVAL, "up to 4 bits" },
		{ "ru2_le", "f32", "levels=0:1", -EINVAL, "4 codes" },
		{ "ru1_le", "f32", "levels=0:1:", -EINVAL, "not a number" },
		{ "ru4_le", "f32", "levels=0:1:2:3:4:5:6:7:8:9:0:1:2:3:4:5:6", -EINVAL, "than 16" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_fails(reopen(cases[i].from, cases[i].to, cases[i].options), cases[i].error,
			     cases[i].words);
		cr_assert_null(converter);
	}
	assert_fails(physbuf_converter_open(NULL, "ri8", "i8", NULL), -EINVAL, "NULL");
}

Test(convert, nothing_is_written_after_a_bad_range)
{
	struct physbuf *buf, *again;
	char name[32], *data, *alias;

	snprintf(name, sizeof(name), "convert-%d", getpid());
	assert_ok(physbuf_openf(&buf, "anon:64K,name=%s", name));
	assert_ok(physbuf_openf(&again, "anon,name=%s", name));
	assert_ok(physbuf_unlink(name));
	data = physbuf_data(buf);
	alias = physbuf_data(again);
	pattern_fill(data, 64 * KIB, 1);

	/* 30 bytes become 80. */
	assert_ok(reopen("ci12_le", "f32", NULL));
	assert_fails(physbuf_convert(converter, data, data + 999, 31), -EINVAL, "30 or 33 bytes");
	assert_fails(physbuf_convert(converter, data + 64 * KIB - 79, data, 30), -ERANGE,
		     "80 bytes");
	assert_fails(physbuf_convert(converter, data, data + 64 * KIB - 29, 30), -ERANGE, "source");
	assert_fails(physbuf_convert(converter, data, data + 79, 30), -EINVAL, "second buffer");
	assert_fails(physbuf_convert(converter, data + 29, data, 30), -EINVAL, "second buffer");
	assert_fails(physbuf_convert(converter, data, alias + 79, 30), -EINVAL, "second buffer");
	assert_fails(physbuf_convert(converter, alias + 29, data, 30), -EINVAL, "second buffer");
	assert_fails(physbuf_convert(converter, data, data + 99, SIZE_MAX / 9 * 3), -ERANGE,
		     "negative size");
	assert_fails(physbuf_convert(converter, NULL, data, 30), -EINVAL, "NULL");
	assert_fails(physbuf_convert(converter, data, NULL, 30), -EINVAL, "NULL");
	assert_fails(physbuf_convert(NULL, data, data + 99, 30), -EINVAL, "NULL");
	assert_ok(physbuf_convert(converter, NULL, NULL, 0));
	cr_assert_eq(pattern_check(data, 64 * KIB, 1), 64 * KIB);

	assert_ok(physbuf_convert(converter, data, alias + 80, 30));
	assert_ok(physbuf_convert(converter, data + 30, alias, 30));
	assert_ok(physbuf_convert(converter, data + 64 * KIB - 80, data, 30));
	cr_assert_eq(physbuf_converted_size(converter, 32), 80);
	cr_assert_eq(physbuf_converted_size(converter, SIZE_MAX), SIZE_MAX);
	cr_assert_eq(physbuf_converted_size(NULL, 30), 0);
	physbuf_close(again);
	physbuf_close(buf);
}

/* One size takes threads, and the other streaming stores too. */
Test(convert, a_large_conversion_equals_its_small_parts)
{
	enum {
		PART = 4 * 1001,
		CONVERTED = 3 * PART
	};
	static const size_t counts[] = { 333, 2801 };
	char *src = malloc(counts[1] * PART), *dst = malloc(counts[1] * CONVERTED + 5);
	char part[CONVERTED];

	assert_ok(reopen("ri10lo32_be", "f32", NULL));
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		pattern_fill(src, counts[i] * PART, i);
		assert_ok(physbuf_convert(converter, dst + 5, src, counts[i] * PART));
		for (size_t k = 0; k < counts[i]; k++)
			if (physbuf_convert(converter, part, src + k * PART, PART) ||
			    memcmp(part, dst + 5 + k * CONVERTED, CONVERTED) != 0)
				cr_assert_fail("part %zu of %zu differs", k, counts[i]);
	}
	free(dst);
	free(src);
}

static struct pb_plan plan(size_t dst_size, bool dst_uncached, size_t src_size, bool src_uncached,
			   unsigned int threads)
{
	const struct pb_endpoint dst = { .uncached = dst_uncached };
	const struct pb_endpoint src = { .uncached = src_uncached };

	return pb_plan_conversion(
		&(struct pb_copy){ pb_one_row(NULL, NULL, src_size), &dst, &src, .wait = true },
		dst_size, threads);
}

Test(convert, the_planner_goes_by_the_slower_endpoint)
{
	cr_assert(plan(MIB, false, KIB, false, 8).threads == 1);
	cr_assert(plan(8 * MIB, false, MIB, false, 8).threads == 8);
	cr_assert(plan(8 * MIB, false, MIB, false, 8).streaming == 0);
	cr_assert(plan(32 * MIB, false, MIB, false, 1).streaming == PB_STREAM_DST);
	cr_assert(plan(64, true, 8, false, 8).streaming == PB_STREAM_DST);
	cr_assert(plan(MIB, false, 64 * KIB, true, 8).streaming == PB_STREAM_SRC);
	cr_assert(plan(MIB, false, 64 * KIB, true, 8).threads == 4);
}
