/* SPDX-License-Identifier: MIT */
/*
 * commands [DIRECTORY [MIB [ROUNDS]]]
 * Compares "physbuf record" with physbuf_file_write(), and "physbuf replay" with
 * physbuf_file_read(), on the same blocks of the same memory. See physbuf-performance(7).
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"
#include "command.h"
#include "median.h"
#include "must.h"
#include "support/pattern.h"

#define TARGET 0.9
#define ROUNDS_MAX 99
#define RING (64 * MIB)
#define BLOCK (16 * MIB)
#define SMALL_FRAME 64
#define SMALL_COUNT 10000000
#define SMALL_SECONDS 2.5

struct contender {
	const char *name;
	const char *options; /* of the ring; NULL for the baseline */
	size_t frame;	     /* 0 for a ring without frames */
	double throughputs[2][ROUNDS_MAX];
};

/* The card's claims cover its lead too, so that nothing is lost. */
static struct contender contenders[] = {
	{ .name = "physbuf_file_*" },
	{ .name = "blocks", .options = "" },
	{ .name = "blocks of a card", .options = ",writer=card,lead=4K" },
	{ .name = "frames of 1 MB", .options = ",frames=4096", .frame = 1000000 },
	{ .name = "frames of 9 kB", .options = ",frames=8192", .frame = 9000 },
};

static char name[32];
static size_t total = 2 * GIB;
static struct physbuf *buf;

static double run_baseline(bool write)
{
	uint64_t start = pb_now_ns();
	struct physbuf_file *file;

	must(physbuf_file_open(&file, name, write ? O_WRONLY | O_CREAT : O_RDONLY));
	for (size_t at = 0; at < total; at += BLOCK) {
		char *data = (char *)physbuf_data(buf) + at % RING;

		must(write ? physbuf_file_write(file, data, BLOCK, NULL) :
			     physbuf_file_read(file, data, BLOCK, NULL));
	}
	must(physbuf_file_close(file));
	return (double)total / (double)(pb_now_ns() - start);
}

static FILE *start_verb(const char *verb)
{
	char arguments[200];

	snprintf(arguments, sizeof(arguments), "%s %s %s", verb, name, name);
	return start_command(arguments);
}

static double run_record(const struct contender *self)
{
	struct physbuf_ring *ring;
	struct physbuf_span span;
	char options[100];
	FILE *output;

	snprintf(options, sizeof(options), "name=%s%s", name, self->options);
	must(physbuf_ring_create_ex(&ring, buf, options, NULL));
	output = start_verb("record");
	must(physbuf_ring_wait_readers(ring, 1, 10000));
	if (strstr(options, "lead"))
		must(physbuf_ring_claim(ring, &span, 4 * KIB, -1));
	for (size_t at = 0; at < total; at += span.size) {
		must(physbuf_ring_claim(ring, &span, self->frame ?: BLOCK, -1));
		must(self->frame ? physbuf_ring_publish_frame(
					   ring, &(struct physbuf_frame){ at, .size = span.size }) :
				   physbuf_ring_publish(ring, at + span.size));
	}
	must(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	return end_command(output);
}

static void measure(struct contender *self, size_t round)
{
	static const char *const suffixes[] = { "", ".sigmf-data", ".sigmf-meta",
						".physbuf-frames" };
	char path[64];

	self->throughputs[1][round] = self->options ? run_record(self) : run_baseline(true);
	self->throughputs[0][round] =
		self->options ? end_command(start_verb("replay --readers 0")) : run_baseline(false);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		snprintf(path, sizeof(path), "%s%s", name, suffixes[i]);
		unlink(path);
	}
	sync(); /* so that the next run's time excludes freeing these blocks */
}

static bool report(bool write, size_t rounds)
{
	double baseline = 0;
	bool met = true;

	printf("%-20s %6s %13s %6s\n", write ? "record" : "replay", "GB/s", "range", "ratio");
	for (size_t i = 0; i < ARRAY_SIZE(contenders); i++) {
		double *throughputs = contenders[i].throughputs[write], median;

		median = sort_for_median(throughputs, rounds);
		baseline = i ? baseline : median;
		met &= median >= TARGET * baseline;
		printf("  %-18s %6.2f %6.2f-%-6.2f %6.2f%s\n", contenders[i].name, median,
		       throughputs[0], throughputs[rounds - 1], median / baseline,
		       median < TARGET * baseline ? " short" : "");
	}
	return met;
}

/* These cost by their number. The baseline moves as many bytes as their data and their records. */
static bool compare_small_frames(size_t rounds)
{
	struct contender baseline = { 0 },
			 frames = { .options = ",frames=65536", .frame = SMALL_FRAME };
	const size_t data = (size_t)SMALL_COUNT * SMALL_FRAME;
	const size_t stored = pb_round_up(data + (size_t)SMALL_COUNT * 48, BLOCK);
	bool met = true;

	for (size_t round = 0; round < rounds; round++) {
		total = stored;
		measure(&baseline, round);
		total = data;
		measure(&frames, round);
	}
	printf("%-20s %6s %13s %6s\n", "10^7 frames of 64 B", "s", "baseline", "ratio");
	for (int write = 1; write >= 0; write--) {
		double ours =
			(double)data / 1e9 / sort_for_median(frames.throughputs[write], rounds);
		double theirs =
			(double)stored / 1e9 / sort_for_median(baseline.throughputs[write], rounds);

		met &= ours <= SMALL_SECONDS;
		printf("  %-18s %6.2f %13.2f %6.2f%s\n", write ? "record" : "replay", ours, theirs,
		       theirs / ours, ours > SMALL_SECONDS ? " short" : "");
	}
	return met;
}

int main(int argc, char **argv)
{
	size_t rounds = argc > 3 ? strtoul(argv[3], NULL, 10) : 5;
	bool met;

	if (argc > 2)
		total = pb_round_down(strtoul(argv[2], NULL, 10) * MIB, RING);
	if (!total || !rounds || rounds > ROUNDS_MAX || chdir(argc > 1 ? argv[1] : "/var/tmp"))
		errx(2, "usage: commands [DIRECTORY [MIB, at least 64 [ROUNDS, 1 to 99]]]");
	snprintf(name, sizeof(name), "physbuf-bench-%d", getpid());
	must(physbuf_openf(&buf, "anon:%zu,name=%s", RING, name));
	pattern_fill(physbuf_data(buf), RING, 1);

	for (size_t round = 0; round < rounds; round++)
		for (size_t i = 0; i < ARRAY_SIZE(contenders); i++)
			measure(&contenders[(round + i) % ARRAY_SIZE(contenders)], round);

	met = report(true, rounds);
	met &= report(false, rounds);
	met &= compare_small_frames(rounds);
	physbuf_close(buf);
	must(physbuf_unlink(name));
	return !met;
}
