// SPDX-License-Identifier: MIT
#include "explain/explain.h"

#define CUDA_MEMCPY_UNCACHED 13.2e6

/* What each thread adds, and the most that any number of threads reached. */
struct scaling {
	double thread, most;
};

/* A staged feed of 10 GB/s keeps about 1.7 cores busy. */
static const struct scaling cached = { 6e9, 56e9 };
static const struct scaling streaming_read = { 0.77e9, 9.7e9 };
static const struct scaling combined_write = { 11e9, 33e9 };

/* Streaming loads gain nothing on an uncached BAR. This is memcpy's figure, on each thread. */
static const struct scaling plain_read = { PB_MEMCPY_UNCACHED, 9e9 };

static const struct scaling unmeasured = { 0, 0 };

/* The mean of the two directions. */
#define MEASURED_LINK 53e9

/* The part of the link's bandwidth that staging reaches. */
#define STAGED_SHARE_TO_GPU 0.77
#define STAGED_SHARE_FROM_GPU 0.94

/* The seconds to start a copy and wait for it, and only to queue one. */
#define COPY_LATENCY 8e-6
#define QUEUE_LATENCY 3e-6

/* Opening and preparing 1 GiB of huge pages takes 45 ms. Base pages were not measured. */
#define HUGE_PAGE_REGISTRATION (GIB / 45e-3)
#define BASE_PAGE_REGISTRATION 10e9

static bool is_uncached_bar(const struct pb_endpoint_facts *endpoint)
{
	return endpoint->cache.pci[0] && endpoint->cache.type != PHYSBUF_CACHE_WRITE_COMBINING;
}

static const struct scaling *scaling_of(const struct pb_facts *facts)
{
	if (facts->src.streamed)
		return is_uncached_bar(&facts->src) ? &plain_read : &streaming_read;
	if (facts->dst.cache.type == PHYSBUF_CACHE_WRITE_COMBINING)
		return &combined_write;
	if (facts->dst.streamed || pb_is_slow_cache(facts->dst.cache.type))
		return &unmeasured;
	return &cached;
}

double pb_estimate_thread(const struct pb_facts *facts)
{
	return scaling_of(facts)->thread;
}

double pb_estimate_link(const struct pb_facts *facts)
{
	const struct pb_endpoint_facts *gpu =
		facts->dst.type == PB_MEMORY_GPU ? &facts->dst : &facts->src;

	return pb_link_bandwidth(pb_link_generation(&gpu->gpu.link), gpu->gpu.link.width);
}

static double assumed_link(const struct pb_facts *facts)
{
	double known = pb_estimate_link(facts);

	return known > 0 ? known : MEASURED_LINK;
}

/* Returns 0 for writes to uncached memory, of which there is no measurement. */
static double estimate_copy(const struct pb_facts *facts)
{
	const struct scaling *scaling = scaling_of(facts);
	double cpu = MIN(facts->plan.threads * scaling->thread, scaling->most);
	bool to_gpu = facts->dst.type == PB_MEMORY_GPU;

	/* The planner does not know that the source is uncached, so the baseline call reads it. */
	if (pb_is_slow_cache(facts->src.cache.type) && !facts->src.streamed)
		return to_gpu ? CUDA_MEMCPY_UNCACHED : PB_MEMCPY_UNCACHED;
	if (to_gpu)
		return MIN(cpu, STAGED_SHARE_TO_GPU * assumed_link(facts));
	if (facts->src.type == PB_MEMORY_GPU)
		return MIN(cpu, STAGED_SHARE_FROM_GPU * assumed_link(facts));
	return scaling == &cached ? MAX(cpu, PB_MEMCPY_CACHED) : cpu;
}

double pb_estimate_small_copies(const struct pb_facts *facts, bool wait_for_each)
{
	double size = (double)facts->size;

	return size / ((wait_for_each ? COPY_LATENCY : QUEUE_LATENCY) + size / assumed_link(facts));
}

double pb_estimate_registration(const struct pb_endpoint_facts *endpoint)
{
	return (double)endpoint->size /
	       (endpoint->small_pages ? BASE_PAGE_REGISTRATION : HUGE_PAGE_REGISTRATION);
}

void pb_cost_of_uncached_reads(struct pb_finding *finding)
{
	pb_cost(finding, "memcpy reads uncached memory at about %s, and cudaMemcpy at %s",
		PB_BANDWIDTH(PB_MEMCPY_UNCACHED), PB_BANDWIDTH(CUDA_MEMCPY_UNCACHED));
}

bool pb_add_measured_cost(struct pb_finding *finding, const struct pb_check *check)
{
	if (!check->endpoint->bandwidth)
		return false;
	finding->measured = true;
	finding->bandwidth = (double)check->endpoint->bandwidth;
	pb_cost(finding, "the last large copy %s it ran at %s", check->written ? "to" : "from",
		PB_BANDWIDTH(finding->bandwidth));
	return true;
}

void pb_add_bandwidth_cost(struct pb_finding *finding, const struct pb_check *check)
{
	if (pb_add_measured_cost(finding, check))
		return;
	finding->bandwidth = estimate_copy(check->facts);
	if (finding->bandwidth > 0)
		pb_cost(finding, "copies run at about %s", PB_BANDWIDTH(finding->bandwidth));
	else
		pb_cost(finding, "each store goes to the memory separately, which slows copies");
}
