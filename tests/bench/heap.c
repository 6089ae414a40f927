/* SPDX-License-Identifier: MIT */
/* heap - The time to allocate and free, and how full a heap gets. See physbuf-performance(7). */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#if WITH_GPU
#include <cuda_runtime.h>
#endif

#include "base/base.h"
#include "must.h"
#include "support/pattern.h"

#define PAIRS 1000000
#define LIVE 100000
#define CHURN_STEPS 1000000

static struct physbuf_heap *heap;
static size_t sizes[1024]; /* from 4 KiB to 1 MiB */
static uint64_t seed = 1;

/* Each power of two is equally likely. */
static size_t log_uniform(size_t least, size_t most)
{
	return (size_t)(least *
			pow((double)most / least, random_below(&seed, 1 << 20) / 1048576.0));
}

static void report(const char *job, uint64_t start_ns, size_t pairs, double baseline_ns)
{
	double ns = pb_seconds_since(start_ns) * 1e9 / pairs;

	printf("%-52s %6.1f ns", job, ns);
	if (baseline_ns)
		printf(", %.1f x", baseline_ns / ns);
	putchar('\n');
}

/* Returns the time of CUDA's pool of pinned host memory, or 0 if there is none. */
static double time_cuda_pool(void)
{
#if WITH_GPU
	const struct cudaMemPoolProps properties = { .allocType = cudaMemAllocationTypePinned,
						     .location.type = cudaMemLocationTypeHostNuma };
	uint64_t keep = UINT64_MAX, start = 0;
	cudaStream_t stream;
	cudaMemPool_t pool;
	void *data;

	if (cudaStreamCreate(&stream) || cudaMemPoolCreate(&pool, &properties) ||
	    cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep))
		return 0;
	for (long i = -(long)ARRAY_SIZE(sizes); i < PAIRS / 10; i++) {
		if (!i)
			start = pb_now_ns();
		if (cudaMallocFromPoolAsync(&data, sizes[(size_t)i % ARRAY_SIZE(sizes)], pool,
					    stream) ||
		    cudaFreeAsync(data, stream))
			errx(1, "CUDA's pool failed");
	}
	report("CUDA's host memory pool", start, PAIRS / 10, 0);
	return pb_seconds_since(start) * 1e10 / PAIRS;
#else
	return 0;
#endif
}

static void time_pairs(const char *job, double baseline_ns)
{
	uint64_t start = pb_now_ns();
	void *data;

	for (size_t i = 0; i < PAIRS; i++) {
		must(physbuf_heap_alloc(heap, &data, sizes[i % ARRAY_SIZE(sizes)], 0));
		must(physbuf_heap_free(heap, data));
	}
	report(job, start, PAIRS, baseline_ns);
}

static void time_with_live_allocations(double baseline_ns)
{
	static uint32_t order[PAIRS];
	static void *live[LIVE];
	uint64_t start;

	for (size_t i = 0; i < LIVE; i++)
		must(physbuf_heap_alloc(heap, &live[i], log_uniform(4 * KIB, 12 * KIB), 0));
	for (size_t i = 0; i < PAIRS; i++)
		order[i] = (uint32_t)random_below(&seed, LIVE);

	start = pb_now_ns();
	for (size_t i = 0; i < PAIRS; i++) {
		must(physbuf_heap_free(heap, live[order[i]]));
		must(physbuf_heap_alloc(heap, &live[order[i]],
					4 * KIB + sizes[i % ARRAY_SIZE(sizes)] % (8 * KIB), 0));
	}
	report("replace one of 100,000 live allocations at random", start, PAIRS, baseline_ns);
	time_pairs("allocate and free, with 100,000 live", baseline_ns);
	for (size_t i = 0; i < LIVE; i++)
		must(physbuf_heap_free(heap, live[i]));
}

/* Whether every allocation succeeds, while random frees keep the requested bytes below @limit. */
static bool survives_churn(size_t limit, bool uniform, bool powers_of_two)
{
	static struct {
		void *data;
		size_t size;
	} live[LIVE];
	size_t count = 0, requested = 0, step = 0;

	for (; step < CHURN_STEPS; step++) {
		size_t size = uniform ? 256 + random_below(&seed, 4 * MIB - 255) :
					log_uniform(256, 4 * MIB);
		size_t rounded =
			powers_of_two ? (size_t)2 << (63 - __builtin_clzll(size - 1)) : size;

		while (requested + size > limit) {
			size_t victim = random_below(&seed, count);

			must(physbuf_heap_free(heap, live[victim].data));
			requested -= live[victim].size;
			live[victim] = live[--count];
		}
		if (physbuf_heap_alloc(heap, &live[count].data, rounded, 0))
			break;
		requested += live[count++].size = size;
	}
	while (count)
		must(physbuf_heap_free(heap, live[--count].data));
	return step == CHURN_STEPS;
}

static int highest_fill_percent(bool uniform, bool powers_of_two)
{
	int percent = 99;

	while (!survives_churn(GIB / 100 * percent, uniform, powers_of_two))
		percent--;
	return percent;
}

int main(void)
{
	struct physbuf *buf;
	double baseline;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		sizes[i] = log_uniform(4 * KIB, MIB);
	baseline = time_cuda_pool();
	must(physbuf_open(&buf, "1G"));
	must(physbuf_heap_create(&heap, buf));
	time_pairs("allocate and free", baseline);
	time_with_live_allocations(baseline);

	for (int uniform = 0; uniform < 2; uniform++) {
		int percent = highest_fill_percent(uniform, false);

		printf("highest fill with no failure, %-11s sizes %8d%%; %d%% with powers of two\n",
		       uniform ? "uniform" : "log-uniform", percent,
		       highest_fill_percent(uniform, true));
	}
	physbuf_heap_close(heap);
	physbuf_close(buf);
	return 0;
}
