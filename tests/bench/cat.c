/* SPDX-License-Identifier: MIT */
/*
 * cat [DIRECTORY [ROUNDS]]
 * Compares "physbuf cat" of a ring with cat(1) of a cached file, into one pipe. See
 * physbuf-performance(7).
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/base.h"
#include "median.h"
#include "must.h"
#include "support/pattern.h"

#define TARGET 1.0
#define ROUNDS_MAX 99
#define SIZE (512 * MIB)
#define LAPS 4
#define BLOCK (16 * MIB)

static char name[32];
static struct physbuf *buf;
static int ends[2];

/* Empties the pipe while the command runs. The time includes its start. */
static double time_command(const char *const *argv)
{
	static char block[128 * KIB];
	posix_spawn_file_actions_t actions;
	uint64_t start = pb_now_ns();
	int status;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (posix_spawnp(&child, argv[0], &actions, NULL, (char **)argv, environ))
		errx(1, "%s is not in PATH", argv[0]);
	posix_spawn_file_actions_destroy(&actions);
	for (uint64_t left = (uint64_t)LAPS * SIZE; left;) {
		ssize_t size = read(ends[0], block, sizeof(block));

		if (size <= 0)
			err(1, "cannot read the pipe");
		left -= (uint64_t)size;
	}
	start = pb_now_ns() - start;
	if (waitpid(child, &status, 0) < 0 || status)
		errx(1, "%s failed", argv[0]);
	return LAPS * (double)SIZE / (double)start;
}

/* The writer only publishes. */
static void *publish(void *ring)
{
	struct physbuf_span span;

	must(physbuf_ring_wait_readers(ring, 1, 10000));
	for (uint64_t at = 0; at < (uint64_t)LAPS * SIZE; at += BLOCK) {
		must(physbuf_ring_claim(ring, &span, BLOCK, -1));
		must(physbuf_ring_publish(ring, at + BLOCK));
	}
	must(physbuf_ring_finish(ring));
	return NULL;
}

static double time_ring(void)
{
	struct physbuf_ring *ring;
	double throughput;
	pthread_t writer;

	must(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	if (pthread_create(&writer, NULL, publish, ring))
		errx(1, "cannot start a thread");
	throughput = time_command((const char *[]){ "physbuf", "cat", name, NULL });
	pthread_join(writer, NULL);
	physbuf_ring_close(ring);
	return throughput;
}

int main(int argc, char **argv)
{
	size_t rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 9;
	double baselines[ROUNDS_MAX], throughputs[ROUNDS_MAX], baseline, median;
	FILE *file;

	if (!rounds || rounds > ROUNDS_MAX || chdir(argc > 1 ? argv[1] : "/var/tmp"))
		errx(2, "usage: cat [DIRECTORY [ROUNDS, 1 to 99]]");
	snprintf(name, sizeof(name), "physbuf-bench-%d", getpid());
	must(physbuf_openf(&buf, "anon:%zu,name=%s", SIZE, name));
	pattern_fill(physbuf_data(buf), SIZE, 1);
	file = fopen(name, "wxe");
	if (!file || !fwrite(physbuf_data(buf), SIZE, 1, file) || fsync(fileno(file)) ||
	    fclose(file) || pipe2(ends, O_CLOEXEC))
		err(1, "cannot make %s and a pipe", name);

	/* The command enlarges the pipe, and the baseline gains from that too. */
	for (size_t round = 0; round < rounds; round++) {
		throughputs[round] = time_ring();
		baselines[round] =
			time_command((const char *[LAPS + 2]){ "cat", name, name, name, name });
	}
	baseline = sort_for_median(baselines, rounds);
	median = sort_for_median(throughputs, rounds);
	printf("%-12s %6s %13s %6s %6s\n", "", "GB/s", "range", "cat", "ratio");
	printf("%-12s %6.2f %6.2f-%-6.2f %6.2f %6.2f%s\n", "physbuf cat", median, throughputs[0],
	       throughputs[rounds - 1], baseline, median / baseline,
	       median < TARGET * baseline ? " short" : "");
	unlink(name);
	physbuf_close(buf);
	must(physbuf_unlink(name));
	return median < TARGET * baseline;
}
