/* SPDX-License-Identifier: MIT */
/*
 * feed [JOB...] - A feed's bandwidth and CPU use by block size, as a tab-separated table. See
 * physbuf-performance(7). A JOB is the start of a job's name, such as "staged".
 */
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "must.h"

#define RING GIB
#define SAMPLES 3

struct job {
	const char *name;
	bool staged;
	bool many;
	bool paced;
	bool each_block; /* the writer publishes each block, and not PB_FEED_BURST at a time */
	size_t first_block, last_block;
};

static const struct job jobs[] = {
	{ "registered", .first_block = 4 * KIB, PB_FEED_BURST },
	{ "registered-many", .many = true, .first_block = 4 * KIB, 64 * KIB },
	{ "staged", .staged = true, .first_block = 4 * KIB, PB_FEED_BURST },
	{ "staged-many", .staged = true, .many = true, .first_block = 4 * KIB, 64 * KIB },
	{ "paced-staged", .staged = true, .paced = true, .first_block = 256 * KIB, PB_FEED_BURST },
	{ "paced-staged-each", .staged = true, .paced = true, .each_block = true, 256 * KIB,
	  4 * MIB },
	{ "paced-registered", .paced = true, .first_block = MIB, MIB },
};

static cudaStream_t stream;

static void must_cuda(cudaError_t error)
{
	if (error != cudaSuccess)
		errx(1, "%s", cudaGetErrorString(error));
}

static void *pinned_host, *pinned_gpu;

/* The better of two copies of 1 GiB from cudaHostAlloc() memory. */
static double pinned_bandwidth(void)
{
	double best = 0;

	for (int i = 0; i < 2; i++) {
		uint64_t start = pb_now_ns();
		double seconds;

		must_cuda(cudaMemcpyAsync(pinned_gpu, pinned_host, RING, cudaMemcpyHostToDevice,
					  stream));
		must_cuda(cudaStreamSynchronize(stream));
		seconds = pb_seconds_since(start);
		best = MAX(best, RING / seconds);
	}
	return best;
}

struct sample {
	struct pb_feed_timing feed;
	double ratio; /* to the pinned copy just before it */
};

static int by_cost(const void *a, const void *b, void *paced)
{
	const struct sample *x = a, *y = b;
	double difference = *(bool *)paced ? x->feed.cores - y->feed.cores : y->ratio - x->ratio;

	return (difference > 0) - (difference < 0);
}

/* Prints the median sample, and the loss of all the samples. */
static void run_job(const struct job *job, struct physbuf *buf)
{
	for (size_t block = job->first_block; block <= job->last_block; block *= 4) {
		struct sample results[SAMPLES], *median = &results[SAMPLES / 2];
		const struct pb_feed_run run = { .buf = buf,
						 .stream = stream,
						 .block_size = block,
						 .step = job->each_block ? block : PB_FEED_BURST,
						 .paced = job->paced,
						 .many = job->many };
		uint64_t lost = 0;

		for (size_t i = 0; i < SAMPLES; i++) {
			double pinned = pinned_bandwidth();

			must(pb_time_feed(&results[i].feed, &run));
			results[i].ratio = results[i].feed.bandwidth / pinned;
			lost += results[i].feed.lost;
		}
		qsort_r(results, SAMPLES, sizeof(*results), by_cost, (void *)&job->paced);
		printf("%s\t%zu\t%.1f\t%.3f\t%.2f\t%zu\n", job->name, block,
		       median->feed.bandwidth / 1e9, median->ratio, median->feed.cores,
		       (size_t)lost);
	}
}

static bool is_chosen(const struct job *job, char **names)
{
	bool chosen = !*names;

	for (; *names; names++)
		chosen |= !strncmp(job->name, *names, strlen(*names));
	return chosen;
}

int main(int argc, char **argv)
{
	struct physbuf *buffers[2];

	(void)argc;
	setlinebuf(stdout);
	must_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	for (size_t staged = 0; staged < 2; staged++) {
		must(physbuf_openf(&buffers[staged], "%zu,cuda=%s", RING, staged ? "off" : "on"));
		must(physbuf_fill(physbuf_data(buffers[staged]), 0x5a, RING));
	}

	must_cuda(cudaHostAlloc(&pinned_host, RING, 0));
	must_cuda(cudaMalloc(&pinned_gpu, RING));
	memset(pinned_host, 0x5a, RING);
	puts("job\tbytes\tGB/s\tratio\tcores\tlost");
	printf("pinned\t%zu\t%.1f\t1.000\t\t\n", RING, pinned_bandwidth() / 1e9);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		if (is_chosen(&jobs[i], argv + 1))
			run_job(&jobs[i], buffers[jobs[i].staged]);
	physbuf_close(buffers[0]);
	physbuf_close(buffers[1]);
	return 0;
}
