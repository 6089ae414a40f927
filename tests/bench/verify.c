/* SPDX-License-Identifier: MIT */
/*
 * verify [MIB [ROUNDS]]
 * Compares "physbuf verify" of a ring with memcpy() of the same memory. See physbuf-performance(7).
 */
#include <stdio.h>

#include "base/base.h"
#include "command.h"
#include "median.h"
#include "must.h"
#include "support/counter.h"

#define TARGET 1.0
#define ROUNDS_MAX 99
#define LAPS 8
#define BLOCK (16 * MIB)

static const struct counter counters[] = { { .width = 4 },
					   { .width = 1 },
					   { 8, .big_endian = true } };

static char name[32];
static size_t size = GIB;
static struct physbuf *buf;

static double run_memcpy(void *copy)
{
	uint64_t start = pb_now_ns();

	for (int lap = 0; lap < LAPS; lap++) {
		memcpy(copy, physbuf_data(buf), size);
		__asm__ volatile("" : : "r"(copy) : "memory");
	}
	return LAPS * (double)size / (double)(pb_now_ns() - start);
}

/* The writer only publishes. So the counter restarts with each lap, which a drop accounts for. */
static double run_verify(const char *pattern)
{
	struct physbuf_ring *ring;
	struct physbuf_span span;
	char arguments[100];
	FILE *output;

	must(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	snprintf(arguments, sizeof(arguments), "verify --pattern %s %s", pattern, name);
	output = start_command(arguments);
	must(physbuf_ring_wait_readers(ring, 1, 10000));
	for (uint64_t at = 0; at < (uint64_t)LAPS * size; at += BLOCK) {
		if (at && at % size == 0)
			must(physbuf_ring_drop(ring, 8, true));
		must(physbuf_ring_claim(ring, &span, BLOCK, -1));
		must(physbuf_ring_publish(ring, at + BLOCK));
	}
	must(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	return end_command(output);
}

static bool compare(struct counter counter, void *copy, size_t rounds)
{
	double baselines[ROUNDS_MAX], throughputs[ROUNDS_MAX], baseline, median;
	char pattern[16];

	snprintf(pattern, sizeof(pattern), "counter%u%s", 8 * counter.width,
		 counter.big_endian ? "_be" : "");
	counter_fill_at(physbuf_data(buf), size, counter, 0);
	for (size_t round = 0; round < rounds; round++) {
		baselines[round] = run_memcpy(copy);
		throughputs[round] = run_verify(pattern);
	}
	baseline = sort_for_median(baselines, rounds);
	median = sort_for_median(throughputs, rounds);
	printf("%-14s %6.2f %6.2f-%-6.2f %6.2f %6.2f%s\n", pattern, median, throughputs[0],
	       throughputs[rounds - 1], baseline, median / baseline,
	       median < TARGET * baseline ? " short" : "");
	return median >= TARGET * baseline;
}

int main(int argc, char **argv)
{
	size_t rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 3;
	struct physbuf *copy;
	bool met = true;

	if (argc > 1)
		size = pb_round_down(strtoul(argv[1], NULL, 10) * MIB, BLOCK);
	if (!size || !rounds || rounds > ROUNDS_MAX)
		errx(2, "usage: verify [MIB, at least 16 [ROUNDS, 1 to 99]]");
	snprintf(name, sizeof(name), "physbuf-bench-%d", getpid());
	must(physbuf_openf(&buf, "anon:%zu,name=%s", size, name));
	must(physbuf_openf(&copy, "anon:%zu", size));

	printf("%-14s %6s %13s %6s %6s\n", "verify", "GB/s", "range", "memcpy", "ratio");
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		met &= compare(counters[i], physbuf_data(copy), rounds);
	physbuf_close(copy);
	physbuf_close(buf);
	must(physbuf_unlink(name));
	return !met;
}
