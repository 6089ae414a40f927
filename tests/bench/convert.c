/* SPDX-License-Identifier: MIT */
/*
 * convert [JOB-PREFIX...]
 *
 * physbuf_convert() to f32, beside VOLK if it was found, and each kind of type beside ri12_le. The
 * table is that of "copy", but a size counts values.
 */
#include <stdio.h>

#if WITH_VOLK
#include <volk/volk.h>
#endif

#include "base/base.h"
#include "measure.h"
#include "support/pattern.h"

/* This fits a core's own caches, and is whole groups of any type. */
#define CACHED (32 * KIB * 15 / 16)
#define COLD (4096 * CACHED)
#define CHECKED (CACHED / 16)

static struct physbuf_converter *converter, *reference;
static size_t group_size, group_values;
static float *dst;
static char *src;

static size_t source_size(size_t values)
{
	return values / group_values * group_size;
}

static void by_physbuf(size_t values)
{
	must(physbuf_convert(converter, dst, src, source_size(values)));
}

static void by_ri12_le(size_t values)
{
	must(physbuf_convert(reference, dst, src, values / 2 * 3));
}

#if WITH_VOLK
static void by_volk(size_t values)
{
	volk_16i_s32f_convert_32f(dst, (const int16_t *)src, 32768, (unsigned int)values);
}
#endif

static void spoil(size_t values)
{
	memset(dst + values - CHECKED, 0x55, CHECKED * sizeof(*dst));
}

static bool check(size_t values)
{
	static char end[CHECKED * sizeof(*dst)];

	must(physbuf_convert(converter, end, src + source_size(values - CHECKED),
			     source_size(CHECKED)));
	return !memcmp(end, (char *)(dst + values - CHECKED), sizeof(end));
}

static void run(const char *prefix, const char *type, const char *options, size_t values,
		struct way baseline)
{
	struct physbuf_header *header;
	char text[64];

	snprintf(text, sizeof(text), "datatype=%s", type);
	must(physbuf_header_parse(&header, text));
	group_size = header->sample_size;
	group_values = header->group_samples << header->is_complex;
	physbuf_header_free(header);

	snprintf(text, sizeof(text), "%s-%s", prefix, type);
	must(physbuf_converter_open(&converter, type, "f32", options));
	sweep(&(struct job){ text, .ways = { { "physbuf", by_physbuf }, baseline }, spoil, check,
			     .only = values,
			     .close_race = values < COLD || baseline.run != by_ri12_le });
	physbuf_converter_close(converter);
}

/* In any float type, these bytes are ordinary numbers. Subnormal ones slow every routine. */
static void *allocate(size_t size)
{
	struct physbuf *buf;
	uint64_t *words;

	must(physbuf_openf(&buf, "anon:%zu", size));
	words = physbuf_data(buf);
	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = 0x3f3f3f3f3f3f3f3f + (pattern_word(1, i) & 0x0101010101010101);
	return words;
}

int main(int argc, char **argv)
{
	/* One of each path through the tables. The widest with the most steps are the slowest. */
	static const char *const types[] = {
		"ru1_le",    "ru2_le",	    "co4_be",	   "ri8",	  "ri10_be", "ru10_mipi",
		"ru12_gige", "ru10lo32_le", "ci12_uhd",	   "ro14hi16_le", "ri24_le", "ri31_le",
		"ri31_uhd",  "ru32_be",	    "ri6hi32_uhd", "rf16_le",	  "rf32_be", "rf64_be",
	};
	const char *scale = "scale=3.0517578125e-5";
	struct way volk = { 0 }, packed = { "ri12_le", by_ri12_le };

#if WITH_VOLK
	volk = (struct way){ "volk", by_volk };
#else
	warnx("VOLK was not found, so the jobs for ri16_le have no baseline");
#endif
	set_filter(argv + 1, argc - 1);
	dst = allocate(COLD * sizeof(*dst));
	src = allocate(COLD * sizeof(double));
	must(physbuf_converter_open(&reference, "ri12_le", "f32", scale));
	puts("job\tvalues\tway\tmedian_us\tspread_percent\tcpu_us\tGvalues/s\ttime_ratio");

	run("threads", "ri16_le", scale, COLD, volk);
	physbuf_set_thread_limit(1);
	run("cold", "ri16_le", scale, COLD, volk);
	run("cached", "ri16_le", scale, CACHED, volk);
	run("cached", "ri16_le", scale, CACHED / 8, volk);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		const char *options = strcmp(types[i], "ru2_le") ? scale : "levels=-3.3:-1:1:3.3";

		run("cached", types[i], options, CACHED, packed);
		run("cold", types[i], options, COLD, packed);
	}
	return 0;
}
