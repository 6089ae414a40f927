/* SPDX-License-Identifier: MIT */
/* Telling a file's format from its first bytes. Signatures are long, as samples can be anything. */
#include "stream/formats/formats.h"

struct signature {
	size_t offset, size;
	const char *bytes;
};

#define AT(offset, literal)                              \
	{                                                \
		(offset), sizeof(literal) - 1, (literal) \
	}

static const struct {
	struct signature parts[2];
	struct pb_format format;
} known[] = {
	{ { AT(0, "RIFF"), AT(8, "WAVE") }, { "a WAV file", pb_wav_describe } },
	{ { AT(0, "RIFX"), AT(8, "WAVE") }, { "a WAV file", pb_wav_describe } },
	{ { AT(0, "RF64"), AT(8, "WAVE") }, { "a WAV file", pb_wav_describe } },
	{ { AT(0, "\x93NUMPY") }, { "a NumPy file", pb_npy_describe } },
	{ { AT(0, "fLaC") }, { .name = "compressed with FLAC" } },
	{ { AT(0, "\x1f\x8b\x08\x00") }, { .name = "compressed with gzip" } },
	{ { AT(0, "\x1f\x8b\x08\x04") }, { .name = "compressed with gzip" } }, /* by bgzip */
	{ { AT(0, "\x1f\x8b\x08\x08") }, { .name = "compressed with gzip" } }, /* with its name */
	{ { AT(0, "BZh"), AT(4, "1AY&SY") }, { .name = "compressed with bzip2" } },
	{ { AT(0, "\3757zXZ\0") }, { .name = "compressed with xz" } },
	{ { AT(0, "\x28\xb5\x2f\xfd") }, { .name = "compressed with zstd" } },
	{ { AT(0, "\x04\x22\x4d\x18") }, { .name = "compressed with lz4" } },
	{ { AT(0, "PK\3\4") }, { .name = "a zip archive" } },
	{ { AT(0, "7z\xbc\xaf\x27\x1c") }, { .name = "a 7z archive" } },
	{ { AT(257, "ustar") }, { .name = "a tar archive" } },
};

static const struct pb_format dada = { "a DADA file", pb_dada_describe };

static bool has(const char *head, size_t size, const struct signature *part)
{
	return !part->size || (part->offset + part->size <= size &&
			       !memcmp(head + part->offset, part->bytes, part->size));
}

const struct pb_format *pb_format_find(const char *head, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (has(head, size, &known[i].parts[0]) && has(head, size, &known[i].parts[1]))
			return &known[i].format;
	return pb_is_dada(head) ? &dada : NULL;
}
