/* SPDX-License-Identifier: MIT */
/* A converter's two types and its options, each on a line, and then the samples. */
#include "sample/unpack/unpack.h"
#include "target.h"

/* Each range is an allocation of its exact size, so that a sanitizer sees any access past it. */
static void compare_routines(struct physbuf_converter *converter, const char *samples, size_t size)
{
	size_t converted = physbuf_converted_size(converter, size);
	char *src = malloc(size), *expected = malloc(converted), *dst = malloc(converted);
	struct pb_unpacker unpacker;

	holds(src && expected && dst);
	holds(!physbuf_convert(converter, expected, memcpy(src, samples, size), size));
	for (size_t i = 0; pb_unpack_routines[i]; i++) {
		if (!pb_unpack_routines[i]->usable())
			continue;
		pb_unpacker_init(&unpacker, &converter->unpacker.how, pb_unpack_routines[i]);
		pb_unpack(&unpacker, memset(dst, 0, converted), src, size);
		holds(!memcmp(dst, expected, converted));
	}
	free(dst);
	free(expected);
	free(src);
}

static void convert(const void *data, size_t size)
{
	char *text = memcpy(calloc(1, size + 1), data, size), *rest = text, *lines[3];
	struct physbuf_converter *converter;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		lines[i] = strsep(&rest, "\n");
	if (ACCEPTS(physbuf_converter_open(&converter, lines[0], lines[1], lines[2]))) {
		size = rest ? pb_round_down(size - (size_t)(rest - text), converter->group_size) :
			      0;
		if (size)
			compare_routines(converter, rest, size);
		physbuf_converter_close(converter);
	}
	free(text);
}

#define SAMPLES \
	"\x12\x34\x56\x78\x9a\xbc\xde\xf0\x7f\x80\0\0\xff\xff\xff\xff\0\1\x7c\0\3\xff\x38\x80"

const struct target converter_target = {
	"converter",
	.bytes = convert,
	.seeds =
		(const struct seed[]){
			SEED("ci12_uhd\nf32\nzero=-0.5,scale=4.8e-4\n" SAMPLES SAMPLES),
			SEED("ru2_le\ni8\nlevels=-3:-1:1:3\n" SAMPLES),
			SEED("ro14hi16_be\ni16\n\n" SAMPLES),
			SEED("ru10_mipi\nf16\nscale=1e-7\n" SAMPLES SAMPLES),
			SEED("cf64_be\nf16\nscale=0\n" SAMPLES SAMPLES SAMPLES),
			{ 0 },
		},
};
