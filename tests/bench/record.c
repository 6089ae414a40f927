/* SPDX-License-Identifier: MIT */
/*
 * record [DIRECTORY [MIB [ROUNDS]]]
 * Compares recording and reading back with dd, using O_DIRECT at its best block size. Each
 * write creates a new file and includes the flush. The runs alternate, and their medians are
 * compared.
 */
#include <err.h>
#include <fcntl.h>
#include <physbuf.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/base.h"
#include "median.h"
#include "must.h"
#include "support/pattern.h"

#define TARGET 0.9
#define ROUNDS_MAX 99
#define BUFFER (64 * MIB)

struct contender {
	const char *name;
	void (*run)(const struct contender *self, bool write);
	size_t block;
	size_t skew; /* the pointer's misalignment; nonzero forces the bounce buffer */
	double throughputs[2][ROUNDS_MAX];
};

static char path[4096];
static size_t total = GIB;
static char *memory;

static void run_dd(const struct contender *self, bool write)
{
	char file[sizeof(path) + 3], size[32], count[32];
	const char *argv[] = { "dd",
			       file,
			       size,
			       count,
			       "status=none",
			       write ? "if=/dev/zero" : "of=/dev/null",
			       write ? "oflag=direct" : "iflag=direct",
			       write ? "conv=fdatasync" : NULL,
			       NULL };
	int status;
	pid_t child;

	snprintf(file, sizeof(file), "%s=%s", write ? "of" : "if", path);
	snprintf(size, sizeof(size), "bs=%zu", self->block);
	snprintf(count, sizeof(count), "count=%zu", total / self->block);
	if (posix_spawnp(&child, "dd", NULL, NULL, (char **)argv, environ) ||
	    waitpid(child, &status, 0) < 0 || status)
		errx(1, "dd failed; does %s support O_DIRECT?", path);
}

static void run_library(const struct contender *self, bool write)
{
	struct physbuf_file *file;

	must(physbuf_file_open(&file, path, write ? O_WRONLY | O_CREAT : O_RDONLY));
	for (size_t at = 0; at < total; at += self->block) {
		char *data = memory + self->skew + at % BUFFER;

		must(write ? physbuf_file_write(file, data, self->block, NULL) :
			     physbuf_file_read(file, data, self->block, NULL));
	}
	must(physbuf_file_close(file));
}

static struct contender contenders[] = {
	{ .name = "dd, 1 MiB", .run = run_dd, .block = MIB },
	{ .name = "dd, 16 MiB", .run = run_dd, .block = 16 * MIB },
	{ .name = "dd, 64 MiB", .run = run_dd, .block = 64 * MIB },
	{ .name = "physbuf, 16 MiB", .run = run_library, .block = 16 * MIB },
	{ .name = "physbuf, 64 MiB", .run = run_library, .block = 64 * MIB },
	{ .name = "physbuf, 64 MiB, bounced", .run = run_library, .block = 64 * MIB, .skew = 8 },
};

static void measure(struct contender *contender, size_t round)
{
	for (int write = 1; write >= 0; write--) {
		uint64_t start = pb_now_ns();

		contender->run(contender, write);
		contender->throughputs[write][round] =
			(double)total / (double)(pb_now_ns() - start);
	}
	unlink(path);
	sync(); /* so that the next run's time excludes freeing this file's blocks */
}

static bool report(bool write, size_t rounds)
{
	double baseline = 0;
	bool met = true;

	printf("%-26s %6s %13s %9s\n", write ? "Recording" : "Reading back", "GB/s", "range",
	       "to best dd");
	for (size_t i = 0; i < ARRAY_SIZE(contenders); i++) {
		double *throughputs = contenders[i].throughputs[write], median;

		median = sort_for_median(throughputs, rounds);
		printf("  %-24s %6.2f %6.2f-%-6.2f", contenders[i].name, median, throughputs[0],
		       throughputs[rounds - 1]);
		if (contenders[i].run == run_dd) {
			baseline = MAX(baseline, median);
			putchar('\n');
			continue;
		}
		met &= median >= TARGET * baseline;
		printf(" %9.2f%s\n", median / baseline, median < TARGET * baseline ? " short" : "");
	}
	return met;
}

int main(int argc, char **argv)
{
	size_t rounds = argc > 3 ? strtoul(argv[3], NULL, 10) : 5;
	struct physbuf *buf;
	bool met;

	if (argc > 2)
		total = pb_round_down(strtoul(argv[2], NULL, 10) * MIB, BUFFER);
	if (!total || !rounds || rounds > ROUNDS_MAX)
		errx(2, "usage: record [DIRECTORY [MIB, at least 64 [ROUNDS, 1 to 99]]]");
	snprintf(path, sizeof(path), "%s/physbuf-bench-%d", argc > 1 ? argv[1] : "/var/tmp",
		 getpid());

	must(physbuf_openf(&buf, "%zu", BUFFER + MIB));
	memory = physbuf_data(buf);
	pattern_fill(memory, physbuf_size(buf), 1);

	for (size_t round = 0; round < rounds; round++)
		for (size_t i = 0; i < ARRAY_SIZE(contenders); i++)
			measure(&contenders[(round + i) % ARRAY_SIZE(contenders)], round);

	met = report(true, rounds);
	report(false, rounds);
	physbuf_close(buf);
	return !met;
}
