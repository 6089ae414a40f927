/* SPDX-License-Identifier: MIT */
/*
 * feed [JOB...] - A feed's bandwidth and CPU use by block size, as a tab-separated table. See
 * physbuf-performance(7). A JOB is the start of a job's name, such as "staged".
 *
 * It also runs with release 1.0's library, and then leaves out what that lacks.
 */
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "must.h"

#define RING GIB
#define WINDOW (64 * MIB)
#define BURST (16 * MIB)
#define PACE 10e9
#define SAMPLES 3

struct job {
	const char *name;
	bool staged;
	bool many;
	bool paced;
	bool each_block; /* the writer publishes each block, and not BURST at a time */
	size_t first_block, last_block;
};

static const struct job jobs[] = {
	{ "registered", .first_block = 4 * KIB, BURST },
	{ "registered-many", .many = true, .first_block = 4 * KIB, 64 * KIB },
	{ "staged", .staged = true, .first_block = 4 * KIB, BURST },
	{ "staged-many", .staged = true, .many = true, .first_block = 4 * KIB, 64 * KIB },
	{ "paced-staged", .staged = true, .paced = true, .first_block = 256 * KIB, BURST },
	{ "paced-staged-each", .staged = true, .paced = true, .each_block = true, 256 * KIB,
	  4 * MIB },
	{ "paced-registered", .paced = true, .first_block = MIB, MIB },
};

struct run {
	const struct job *job;
	size_t block;
	struct physbuf_ring *ring;
	uint64_t start_ns, end_ns;
	double writer_cpu;
};

struct result {
	double bandwidth, cores;
	uint64_t lost;
};

static typeof(physbuf_feed_acquire_many) *acquire_many;
static cudaStream_t stream;

static void must_cuda(cudaError_t error)
{
	if (error != cudaSuccess)
		errx(1, "%s", cudaGetErrorString(error));
}

static double cpu_seconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The best of several copies of 1 GiB from cudaHostAlloc() memory. */
static double pinned_bandwidth(void)
{
	double best = 0;
	void *host, *gpu;

	must_cuda(cudaHostAlloc(&host, RING, 0));
	must_cuda(cudaMalloc(&gpu, RING));
	memset(host, 0x5a, RING);
	for (int i = 0; i < 8; i++) {
		uint64_t start = pb_now_ns();
		double seconds;

		must_cuda(cudaMemcpyAsync(gpu, host, RING, cudaMemcpyHostToDevice, stream));
		must_cuda(cudaStreamSynchronize(stream));
		seconds = pb_seconds_since(start);
		best = MAX(best, RING / seconds);
	}
	must_cuda(cudaFree(gpu));
	must_cuda(cudaFreeHost(host));
	return best;
}

/* It only publishes, as for a card, so the data is not in the CPU's cache. */
static void *writer(void *argument)
{
	struct run *run = argument;
	size_t step = run->job->each_block ? run->block : BURST;
	struct physbuf_span claim;

	for (uint64_t end = step; pb_now_ns() < run->end_ns; end += step) {
		if (!run->job->paced)
			must(physbuf_ring_claim(run->ring, &claim, step, 60000));
		while (run->job->paced &&
		       pb_now_ns() < run->start_ns + (uint64_t)(end * 1e9 / PACE))
			pb_relax();
		must(physbuf_ring_publish(run->ring, end));
	}
	must(physbuf_ring_finish(run->ring));
	run->writer_cpu = cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
	return NULL;
}

/* Returns the bytes that were delivered. An unpaced run stops on time, and leaves the rest. */
static uint64_t consume(const struct run *run, struct physbuf_feed *feed)
{
	struct physbuf_span span;
	uint64_t bytes = 0;

	while (run->job->paced || pb_now_ns() < run->end_ns) {
		int ret = run->job->many ? acquire_many(feed, &span, BURST / run->block, 60000) :
					   physbuf_feed_acquire(feed, &span, 60000);

		if (ret == -ENODATA)
			break;
		must(ret);
		must(physbuf_feed_release(feed, &span, stream));
		bytes += span.size;
	}
	return bytes;
}

static struct result measure(const struct job *job, struct physbuf *buf, size_t block)
{
	size_t depth = job->many ? WINDOW / block : MIN(MAX(WINDOW / block, 4), 256);
	struct run run = { .job = job, .block = block };
	struct physbuf_reader *reader;
	struct physbuf_feed *feed;
	struct result result;
	double cpu, seconds;
	pthread_t thread;
	uint64_t bytes;

	must(physbuf_ring_create(&run.ring, buf, NULL, PHYSBUF_WRITER_CARD,
				 job->paced ? BURST : 0));
	must(physbuf_reader_open(&reader, run.ring, block,
				 job->paced ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS));
	must(physbuf_feed_open(&feed, reader, 0, (unsigned int)depth));

	cpu = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID);
	run.start_ns = pb_now_ns();
	run.end_ns = run.start_ns + (job->paced ? 500000000 : 200000000);
	if (pthread_create(&thread, NULL, writer, &run))
		errx(1, "cannot start the writer");
	bytes = consume(&run, feed);
	seconds = pb_seconds_since(run.start_ns);
	cpu = cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
	result.lost = physbuf_reader_lost(reader);

	physbuf_feed_close(feed);
	physbuf_reader_close(reader);
	pthread_join(thread, NULL);
	physbuf_ring_close(run.ring);
	result.bandwidth = (double)bytes / seconds;
	result.cores = (cpu - run.writer_cpu) / seconds;
	return result;
}

static int by_cost(const void *a, const void *b, void *paced)
{
	const struct result *x = a, *y = b;
	double difference = *(bool *)paced ? x->cores - y->cores : y->bandwidth - x->bandwidth;

	return (difference > 0) - (difference < 0);
}

/* Prints the median sample, and the loss of all the samples. */
static void run_job(const struct job *job, struct physbuf *buf, double pinned)
{
	for (size_t block = job->first_block; block <= job->last_block; block *= 4) {
		struct result results[SAMPLES], *median = &results[SAMPLES / 2];
		uint64_t lost = 0;

		for (size_t i = 0; i < SAMPLES; i++) {
			results[i] = measure(job, buf, block);
			lost += results[i].lost;
		}
		qsort_r(results, SAMPLES, sizeof(*results), by_cost, (void *)&job->paced);
		printf("%s\t%zu\t%.1f\t%.3f\t%.2f\t%zu\n", job->name, block,
		       median->bandwidth / 1e9, median->bandwidth / pinned, median->cores,
		       (size_t)lost);
	}
}

static bool is_chosen(const struct job *job, char **names)
{
	bool chosen = !*names;

	for (; *names; names++)
		chosen |= !strncmp(job->name, *names, strlen(*names));
	return chosen && (!job->many || acquire_many);
}

int main(int argc, char **argv)
{
	struct physbuf *buffers[2];
	double pinned;

	(void)argc;
	setlinebuf(stdout);
	acquire_many = dlsym(RTLD_DEFAULT, "physbuf_feed_acquire_many");
	must_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	for (size_t staged = 0; staged < 2; staged++) {
		must(physbuf_openf(&buffers[staged], "%zu,cuda=%s", RING, staged ? "off" : "on"));
		must(physbuf_fill(physbuf_data(buffers[staged]), 0x5a, RING));
	}

	pinned = pinned_bandwidth();
	puts("job\tbytes\tGB/s\tratio\tcores\tlost");
	printf("pinned\t%zu\t%.1f\t1.000\t\t\n", RING, pinned / 1e9);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		if (is_chosen(&jobs[i], argv + 1))
			run_job(&jobs[i], buffers[jobs[i].staged], pinned);
	physbuf_close(buffers[0]);
	physbuf_close(buffers[1]);
	return 0;
}
