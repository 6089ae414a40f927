/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "base/base.h"
#include "support/check.h"
#include "support/pattern.h"

Test(size, reads_what_people_type)
{
	static const char *const one_gib[] = {
		"1G",	   "1g",       "1GiB",	      "1GB",	       "1gb",
		"1Gi",	   "1 GiB",    "1024M",	      "0x4000_0000",   "0X40000000",
		" 1G\r\n", "\t1G ",    "1073741824",  "1_073_741_824", "1.0G",
		"0x400M",  "1048576k", "1073741824B", "0.0009765625T",
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(one_gib); i++) {
		assert_ok(pb_parse_size("size", one_gib[i], &value));
		cr_expect_eq(value, GIB, "%s", one_gib[i]);
	}
	assert_ok(pb_parse_size("size", "1.5G", &value));
	cr_expect_eq(value, 1536 * MIB);
	assert_ok(pb_parse_size("size", "0x1B", &value));
	cr_expect_eq(value, 27);
}

Test(size, rejects_what_is_ambiguous_or_too_large)
{
	static const char *const bad[][2] = {
		{ "010M", "octal" },
		{ "0_1", "octal" },
		{ "1fc000000", "0x1fc000000" },
		{ "", "not a number" },
		{ "-1", "not a number" },
		{ "G", "not a number" },
		{ "0x", "not a number" },
		{ "1GG", "not a number" },
		{ "1 024M", "not a number" },
		{ "1.024", "not a number" },
		{ "1.000", "not a number" },
		{ "1__0", "\"1__0\"" },
		{ "0.1G", "whole number of bytes" },
		{ "16384P", "64 bits" },
		{ "18446744073709551616", "64 bits" },
		{ "0x1_0000_0000_0000_0000", "64 bits" },
	};
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(pb_parse_size("size", bad[i][0], &value), -EINVAL, bad[i][1]);
}

Test(size, what_is_printed_reads_back)
{
	uint64_t state = 1, value;

	for (int i = 0; i < 10000; i++) {
		uint64_t size = random_below(&state, 1 << 20) << random_below(&state, 44);

		assert_ok(pb_parse_size("size", PB_SIZE_SPEC(size), &value));
		cr_assert_eq(value, size);
	}
	cr_expect(!strcmp(PB_SIZE(1536 * MIB), "1.5 GiB"));
	cr_expect(!strcmp(PB_SIZE(2 * MIB), "2 MiB"));
	cr_expect(!strcmp(PB_SIZE(12), "12 bytes"));
}

struct settings {
	char name[PB_NAME_MAX + 1];
	int frames;
	int writer;
	uint64_t lead;
	bool quiet;
};

static int parse_settings(struct settings *settings, const char *text, const char *allowed)
{
	static const struct pb_spec_option options[] = {
		{ "name", offsetof(struct settings, name), .parse = pb_option_name },
		{ "frames", offsetof(struct settings, frames), pb_option_number, .min = 1,
		  .max = 9 },
		{ "writer", offsetof(struct settings, writer), pb_option_word, .min = 1,
		  .words = "cpu card watched" },
		{ "lead", offsetof(struct settings, lead), .parse = pb_option_size },
		{ "quiet", .field = offsetof(struct settings, quiet) },
		{ 0 },
	};
	struct pb_items items;

	*settings = (struct settings){ 0 };
	return pb_items_begin(&items, text) ?:
		       pb_options_parse(settings, &items, options, allowed, "a ring");
}

Test(options, any_table_fills_in_its_own_struct)
{
	struct settings got;

	assert_ok(
		parse_settings(&got, " name=adc, frames = 8,writer=card,lead=1M,quiet\r\n", NULL));
	cr_expect_str_eq(got.name, "adc");
	cr_expect(got.frames == 8 && got.writer == 2 && got.lead == MIB && got.quiet);

	assert_fails(parse_settings(&got, "writer=car", NULL), -EINVAL, "use cpu, card or watched");
	assert_fails(parse_settings(&got, "frames=0", NULL), -EINVAL, "from 1 to 9");
	assert_fails(parse_settings(&got, "frame=1", NULL), -EINVAL, "are name, frames, writer");
	assert_ok(parse_settings(&got, "lead=1", "name lead"));
	assert_fails(parse_settings(&got, "quiet", "name lead"), -EINVAL, "not apply to a ring");
}
