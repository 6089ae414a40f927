/* SPDX-License-Identifier: MIT */
/*
 * file_formats [DIRECTORY [MIB [ROUNDS]]]
 * Compares "physbuf replay" of a WAV, a DADA and a .npy file with "physbuf replay --raw" of the
 * same file, whose reads are all aligned. The runs alternate. See physbuf-performance(7).
 */
#include <endian.h>
#include <fcntl.h>

#include "base/base.h"
#include "command.h"
#include "median.h"
#include "must.h"
#include "support/pattern.h"

#define TARGET 0.95
#define ROUNDS_MAX 99
#define BLOCK (16 * MIB)

/* Each writes the header of @size bytes of samples, and returns its size. */
static size_t wav_header(char *header, size_t size)
{
	static const char format[] =
		"RIFF....WAVEfmt \20\0\0\0\1\0\2\0\x40\x1f\0\0\0\x7d\0\0\4\0\20\0data";
	const uint32_t whole = htole32((uint32_t)size + 36), data = htole32((uint32_t)size);

	memcpy(header, format, sizeof(format));
	memcpy(header + 4, &whole, sizeof(whole));
	memcpy(header + 40, &data, sizeof(data));
	return 44;
}

static size_t dada_header(char *header, size_t size)
{
	sprintf(header, "HDR_SIZE 4096\nNBIT 8\nNDIM 2\nNPOL 2\nFILE_SIZE %zu\n", size);
	return 4096;
}

static size_t npy_header(char *header, size_t size)
{
	memset(header, ' ', 128);
	sprintf(header,
		"\x93NUMPY\1%c\x76%c{'descr': '<c8', 'fortran_order': False, 'shape': (%zu,)}", 0,
		0, size / 8);
	return 128;
}

static const struct format {
	const char *name;
	size_t (*header)(char *header, size_t size);
} formats[] = { { "WAV", wav_header }, { "DADA", dada_header }, { ".npy", npy_header } };

static char name[32];

static void make_file(const struct format *format, size_t size)
{
	char header[4096] = "", *block = malloc(BLOCK);
	struct physbuf_file *file;

	if (!block)
		err(1, "malloc");
	pattern_fill(block, BLOCK, 1);
	must(physbuf_file_open(&file, name, O_WRONLY | O_CREAT | O_TRUNC));
	must(physbuf_file_write(file, header, format->header(header, size), NULL));
	for (size_t at = 0; at < size; at += BLOCK)
		must(physbuf_file_write(file, block, BLOCK, NULL));
	must(physbuf_file_close(file));
	free(block);
}

static double replay(bool raw)
{
	char arguments[200];

	snprintf(arguments, sizeof(arguments), "replay --readers 0 %s %s %s", raw ? "--raw" : "",
		 name, name);
	return end_command(start_command(arguments));
}

static bool compare(const struct format *format, size_t size, size_t rounds)
{
	double throughputs[2][ROUNDS_MAX], ratios[ROUNDS_MAX], ratio;

	make_file(format, size);
	for (size_t round = 0; round < rounds; round++) {
		for (size_t i = 0; i < 2; i++)
			throughputs[(round + i) % 2][round] = replay((round + i) % 2);
		ratios[round] = throughputs[0][round] / throughputs[1][round];
	}
	unlink(name);
	ratio = sort_for_median(ratios, rounds);
	printf("  %-6s %6.2f %6.2f %6.2f %6.2f-%.2f%s\n", format->name,
	       sort_for_median(throughputs[0], rounds), sort_for_median(throughputs[1], rounds),
	       ratio, ratios[0], ratios[rounds - 1], ratio < TARGET ? " short" : "");
	return ratio >= TARGET;
}

int main(int argc, char **argv)
{
	size_t size = argc > 2 ? pb_round_down(strtoul(argv[2], NULL, 10) * MIB, BLOCK) : GIB;
	size_t rounds = argc > 3 ? strtoul(argv[3], NULL, 10) : 9;
	bool met = true;

	if (!size || !rounds || rounds > ROUNDS_MAX || chdir(argc > 1 ? argv[1] : "/var/tmp"))
		errx(2, "usage: file_formats [DIRECTORY [MIB, at least 16 [ROUNDS, 1 to 99]]]");
	snprintf(name, sizeof(name), "physbuf-bench-%d", getpid());
	printf("%-8s %6s %6s %6s %11s\n", "replay", "GB/s", "raw", "ratio", "range");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		met &= compare(&formats[i], size, rounds);
	return !met;
}
