/* SPDX-License-Identifier: MIT */
/* Telling a file's format from its first bytes. Signatures are long, as samples can be anything. */
#include "stream/formats/formats.h"

#define TAR_BLOCK 512
#define TAR_SUM_AT 148
#define TAR_SUM_SIZE 8

#define AUDIO_FRAMES 3	  /* as many of the largest as start within PB_SIGNATURE_SIZE */
#define AUDIO_SYNC_SIZE 4 /* the part of a frame's header that hardly changes */
#define SAMPLE_PERIOD 24  /* a multiple of the usual sizes of a sample */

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
	{ { AT(0, "BW64"), AT(8, "WAVE") }, { "a WAV file", pb_wav_describe } },
	{ { AT(0, "\x93NUMPY") }, { "a NumPy file", pb_npy_describe } },
	{ { AT(0, "riff\x2e\x91\xcf\x11") }, { .name = "a Wave64 file" } },
	{ { AT(0, "FORM"), AT(8, "AIF") }, { .name = "an AIFF file" } },
	{ { AT(0, "caff\0\1") }, { .name = "a CAF file" } },
	{ { AT(0, ".snd\0\0") }, { .name = "an AU file" } },
	{ { AT(0, "\x89HDF\r\n") }, { .name = "an HDF5 file" } },
	{ { AT(0, "ID3\2\0") }, { .name = "compressed audio with an ID3 tag" } },
	{ { AT(0, "ID3\3\0") }, { .name = "compressed audio with an ID3 tag" } },
	{ { AT(0, "ID3\4\0") }, { .name = "compressed audio with an ID3 tag" } },
	{ { AT(0, "\0\0"), AT(4, "ftyp") }, { .name = "compressed in an MP4 file" } },
	{ { AT(0, "fLaC") }, { .name = "compressed with FLAC" } },
	{ { AT(0, "OggS\0") }, { .name = "compressed in an Ogg file" } },
	{ { AT(0, "\x1f\x8b\x08") }, { .name = "compressed with gzip" } },
	{ { AT(0, "\x1f\x9d\x90") }, { .name = "compressed with compress" } },
	{ { AT(0, "BZh"), AT(4, "1AY&SY") }, { .name = "compressed with bzip2" } },
	{ { AT(0, "\3757zXZ\0") }, { .name = "compressed with xz" } },
	{ { AT(0, "\x28\xb5\x2f\xfd") }, { .name = "compressed with zstd" } },
	{ { AT(0, "\x50\x2a\x4d\x18") }, { .name = "compressed with zstd" } }, /* by pzstd */
	{ { AT(0, "\x04\x22\x4d\x18") }, { .name = "compressed with lz4" } },
	{ { AT(0, "\x02\x21\x4c\x18") }, { .name = "compressed with lz4" } }, /* its first format */
	{ { AT(0, "LZIP\1") }, { .name = "compressed with lzip" } },
	{ { AT(0, "\x89LZO\0") }, { .name = "compressed with lzop" } },
	{ { AT(0, "\x5d\0\0"), AT(5, "\xff\xff\xff\xff\xff\xff\xff\xff") },
	  { .name = "compressed with lzma" } },
	{ { AT(0, "PK\3\4") }, { .name = "a zip archive" } },
	{ { AT(0, "PK\5\6") }, { .name = "a zip archive" } },  /* that is empty */
	{ { AT(0, "PK\7\10") }, { .name = "a zip archive" } }, /* that is split */
	{ { AT(0, "7z\xbc\xaf\x27\x1c") }, { .name = "a 7z archive" } },
	{ { AT(0, "Rar!\x1a\7") }, { .name = "a RAR archive" } },
	{ { AT(0, "070701") }, { .name = "a cpio archive" } },
	{ { AT(257, "ustar") }, { .name = "a tar archive" } },
};

static const struct pb_format tar = { .name = "a tar archive" };
static const struct pb_format mp3 = { .name = "compressed with MP3" };
static const struct pb_format aac = { .name = "compressed with AAC" };
static const struct pb_format dada = { "a DADA file", pb_dada_describe };

static bool has(const char *head, size_t size, const struct signature *part)
{
	return !part->size || (part->offset + part->size <= size &&
			       !memcmp(head + part->offset, part->bytes, part->size));
}

bool pb_format_may_start(const char *head, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		const struct signature *parts = known[i].parts;

		if (!parts[0].offset &&
		    size < MAX(parts[0].size, parts[1].offset + parts[1].size) &&
		    !memcmp(head, parts[0].bytes, MIN(size, parts[0].size)))
			return true;
	}
	return false;
}

/* The oldest tar format has no signature, but every one has a checksum. */
static bool is_tar(const char *head, size_t size)
{
	unsigned long sum = 0;

	if (size < TAR_BLOCK)
		return false;
	for (size_t i = 0; i < TAR_BLOCK; i++)
		sum += i - TAR_SUM_AT < TAR_SUM_SIZE ? ' ' : (unsigned char)head[i];
	return strtoul(head + TAR_SUM_AT, NULL, 8) == sum;
}

/* The size of the MPEG audio frame of layer III that starts with @header, or 0. */
static size_t mp3_frame_size(const unsigned char *header)
{
	static const unsigned short kbits[2][16] = {
		{ 0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160 },
		{ 0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320 },
	};
	static const unsigned int rates[4] = { 44100, 48000, 32000 };
	unsigned int version = header[1] >> 3U & 3U, rate = rates[header[2] >> 2 & 3];
	unsigned int bits = 1000U * kbits[version == 3][header[2] >> 4];

	if (header[0] != 0xff || (header[1] & 0xe6) != 0xe2 || version == 1 || !rate || !bits)
		return 0;
	return (version ? 144U : 288U) * bits / rate + (header[2] & 2 ? 1U : 0U);
}

/* The same for AAC in ADTS. */
static size_t aac_frame_size(const unsigned char *header)
{
	if (header[0] != 0xff || (header[1] & 0xf6) != 0xf0 || (header[2] >> 2 & 15) > 12)
		return 0;
	return (header[3] & 3U) << 11 | (size_t)header[4] << 3 | (size_t)header[5] >> 5;
}

/* Such audio has no signature, but each frame leads to the next. So can constant samples. */
static bool has_audio_frames(const char *head, size_t size,
			     size_t (*frame_size)(const unsigned char *header))
{
	size_t at = 0, frame = 1;

	if (size < SAMPLE_PERIOD + AUDIO_SYNC_SIZE ||
	    !memcmp(head, head + SAMPLE_PERIOD, AUDIO_SYNC_SIZE))
		return false;
	for (int i = 0; i < AUDIO_FRAMES && frame; i++, at += frame)
		frame = at + SAMPLE_PERIOD <= size ? frame_size((const unsigned char *)head + at) :
						     0;
	return frame;
}

const struct pb_format *pb_format_find(const char *head, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (has(head, size, &known[i].parts[0]) && has(head, size, &known[i].parts[1]))
			return &known[i].format;
	if (is_tar(head, size))
		return &tar;
	if (has_audio_frames(head, size, mp3_frame_size))
		return &mp3;
	if (has_audio_frames(head, size, aac_frame_size))
		return &aac;
	return pb_is_dada(head) ? &dada : NULL;
}
