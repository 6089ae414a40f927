/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "base/size.h"
#include "base/spec.h"
#include "base/util.h"
#include "support/check.h"
#include "support/pattern.h"

static struct pb_spec spec;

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

Test(size, refuses_what_is_ambiguous_or_too_large)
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

Test(spec, reads_each_source)
{
	assert_ok(pb_spec_parse(&spec, "\xef\xbb\xbf 1G\r\n"));
	cr_expect(spec.kind == PB_KIND_BEST && spec.size == GIB && spec.gpu == -1);

	assert_ok(pb_spec_parse(&spec, "reserved:1G@0x1fc000000, contiguous ,dma_bits = 40"));
	cr_expect(spec.kind == PB_KIND_RESERVED && spec.has_address && spec.contiguous);
	cr_expect(spec.address == 0x1fc000000 && spec.size == GIB && spec.dma_bits == 40);

	assert_ok(pb_spec_parse(&spec, "reserved"));
	cr_expect(!spec.size && !spec.has_address && !spec.path[0]);

	assert_ok(pb_spec_parse(&spec, "reserved:/reserved-memory/adc@70000000,cache=uc"));
	cr_expect_str_eq(spec.path, "/reserved-memory/adc@70000000");
	cr_expect_eq(spec.cache, PHYSBUF_CACHE_UNCACHED);

	assert_ok(pb_spec_parse(&spec, "file:/a\\,b\\\\c:d=e,offset=4K,size=1M,readonly,force"));
	cr_expect_str_eq(spec.path, "/a,b\\c:d=e");
	cr_expect(spec.offset == 4 * KIB && spec.size == MIB && spec.readonly && spec.force);

	assert_ok(pb_spec_parse(&spec, "huge:1G,page=2M,near=1A:00.0,name=adc,cuda=off"));
	cr_expect(spec.page == 2 * MIB && spec.cuda == PB_CUDA_OFF);
	cr_expect_str_eq(spec.near, "0000:1a:00.0");
	cr_expect_str_eq(spec.name, "adc");

	assert_ok(pb_spec_parse(&spec, "gpu:1M,gpu=3"));
	cr_expect(spec.kind == PB_KIND_GPU && spec.gpu == 3);
}

Test(spec, names_what_is_wrong)
{
	static const char *const bad[][2] = {
		{ "", "empty" },
		{ "\"1G\"", "quotes" },
		{ "1\xc2\xa0GiB", "no-break space" },
		{ "hugee:1G", "\"hugee\"" },
		{ "huge", "needs a size" },
		{ "huge:", "nothing follows" },
		{ "file", "needs a path" },
		{ "0", "out of range" },
		{ "5P", "out of range" },
		{ "1G,", "extra comma" },
		{ "1,5G", "1.5G" },
		{ "1G,colour=red", "\"colour\"" },
		{ "1G,node=0,node=0", "\"node\" is repeated" },
		{ "1G,offset=4K", "\"offset\" does not apply" },
		{ "gpu:1G,cache=wb", "\"cache\"" },
		{ "1G,node", "needs a value" },
		{ "1G,readonly=0", "takes no value" },
		{ "1G,node=-1", "node=-1" },
		{ "1G,gpu=64", "0 to 63" },
		{ "1G,page=3M", "page=3M" },
		{ "1G,cache=wt", "wb, wc or uc" },
		{ "1G,cuda=yes", "cuda=yes" },
		{ "1G,name=../x", "valid name" },
		{ "1G,near=../..", "PCI address" },
		{ "1G,near=0:0:20.0", "PCI address" },
		{ "1G,node=0,near=0:0.0", "only one" },
		{ "file:/a\\b", "backslash" },
		{ "file:/a\\", "backslash" },
		{ "reserved:1G$4G", "SIZE@ADDRESS" },
		{ "reserved:1G@", "the address" },
		{ "reserved:1G@0xffffffffffff0000", "beyond" },
		{ "1G,dma_bits=65", "12 to 64" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(pb_spec_parse(&spec, bad[i][0]), -EINVAL, bad[i][1]);
	assert_fails(pb_spec_parse(&spec, NULL), -EINVAL, "empty");
}

Test(spec, has_a_length_limit)
{
	static char text[PB_SPEC_MAX + 2];

	memset(text, ' ', PB_SPEC_MAX);
	text[0] = '1';
	assert_ok(pb_spec_parse(&spec, text));
	text[PB_SPEC_MAX] = ' ';
	assert_fails(pb_spec_parse(&spec, text), -EINVAL, "8192");
}

Test(spec, options_alone_may_be_missing)
{
	assert_ok(pb_spec_parse_options(&spec, PB_KIND_WRAP, NULL));
	assert_ok(pb_spec_parse_options(&spec, PB_KIND_FD, " \n"));
	assert_fails(pb_spec_parse_options(&spec, PB_KIND_WRAP, "page=2M"), -EINVAL, "wrapped");
}

Test(spec, any_mix_of_its_words_is_read_or_refused_with_a_reason)
{
	static const char *const words[] = {
		"huge", "reserved", "file", "gpu",  ":",     ":",    ",",  ",",
		"=",	"@",	    "1G",   "0x",   "1.",    "5",    "\\", " ",
		"/",	"size",	    "name", "near", "force", "\xff",
	};
	uint64_t state = 2;
	int accepted = 0;

	for (int i = 0; i < 20000; i++) {
		char text[128], *end = text;
		int ret;

		for (uint64_t n = 1 + random_below(&state, 8); n; n--)
			end = stpcpy(end, words[random_below(&state, ARRAY_SIZE(words))]);
		ret = pb_spec_parse(&spec, text);
		cr_assert(ret == 0 || (ret == -EINVAL && *physbuf_error()), "%s", text);
		cr_assert(ret || spec.size || spec.path[0] || spec.kind == PB_KIND_RESERVED ||
				  spec.name[0],
			  "%s", text);
		accepted += !ret;
	}
	cr_expect_gt(accepted, 100);
}
