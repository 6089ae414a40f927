/* SPDX-License-Identifier: MIT */
/* The syntax and the options of each source. */
#include "source/source.h"

#include "support/check.h"
#include "support/pattern.h"

static struct pb_spec spec;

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
	cr_expect(pb_spec_allocates(&spec) && spec.size == MIB && spec.gpu == 3);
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

Test(spec, any_mix_of_its_words_is_read_or_rejected_with_a_reason)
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
