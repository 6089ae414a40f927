/* SPDX-License-Identifier: MIT */
/*
 * Writes from a GPU into a cold ring, and a stream from one ring through a kernel into another, as
 * a tab-separated table. Each run takes turns with pinned copies of 1 GiB in the same directions.
 */
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <physbuf.h>
#include <vector>

#include "bench/common.cuh"

static const size_t mib = 1 << 20, ring_size = 1024 * mib;
static const int rounds = 5;

static char *gpu, *gpu_in, *pinned, *pinned_in;
static cudaStream_t stream, stream_in, second_stream;

static __global__ void invert(uint4 *out, const uint4 *in)
{
	size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
	uint4 v = in[i];

	out[i] = make_uint4(~v.x, ~v.y, ~v.z, ~v.w);
}

/* Bytes a second, each way. */
static double time_pinned(bool both_ways)
{
	double start = now();

	if (both_ways)
		must(cudaMemcpyAsync(gpu_in, pinned_in, ring_size, cudaMemcpyDefault, stream_in));
	must(cudaMemcpyAsync(pinned, gpu, ring_size, cudaMemcpyDefault, stream));
	must(cudaDeviceSynchronize());
	return ring_size / (now() - start);
}

static double time_writes(physbuf_ring *ring, size_t block)
{
	size_t total = std::min(ring_size, 8192 * block);
	double start = now();

	for (size_t at = 0; at < total; at += block)
		must(physbuf_ring_write_async(ring, gpu + at, block, nullptr, stream, -1));
	must(physbuf_ring_flush(ring, -1));
	return total / (now() - start);
}

/* The first ring's writer only publishes. On one stream, the link idles while a kernel runs. */
static double time_pipeline(physbuf_ring *from, physbuf_feed *feed, physbuf_ring *to, size_t block,
			    size_t streams)
{
	double start = now();
	physbuf_span span;

	must(physbuf_ring_claim(from, &span, ring_size, -1));
	must(physbuf_ring_publish(from, span.position + span.size));
	for (size_t at = 0; at < ring_size; at += block) {
		cudaStream_t turn = at / block % streams ? second_stream : stream;

		must(physbuf_feed_acquire(feed, &span, -1));
		invert<<<block / sizeof(uint4) / 256, 256, 0, turn>>>((uint4 *)(gpu + at),
								      (uint4 *)span.data);
		must(physbuf_feed_release(feed, &span, turn));
		must(physbuf_ring_write_async(to, gpu + at, block, nullptr, turn, -1));
	}
	must(physbuf_ring_flush(to, -1));
	return ring_size / (now() - start);
}

template <typename Run> static void report(const char *job, size_t block, bool both_ways, Run run)
{
	struct sample {
		double rate, ratio, cores;
	};
	std::vector<sample> samples;

	run();
	for (int i = 0; i < rounds; i++) {
		double baseline = time_pinned(both_ways), start = now(), cpu = std::clock();
		double rate = run();

		cpu = (std::clock() - cpu) / CLOCKS_PER_SEC;
		samples.push_back({ rate, rate / baseline, cpu / (now() - start) });
	}
	std::sort(samples.begin(), samples.end(),
		  [](const sample &a, const sample &b) { return a.ratio < b.ratio; });
	const sample &median = samples[rounds / 2];
	printf("%s\t%zu\t%.1f\t%.3f\t%.1f\n", job, block, median.rate / 1e9, median.ratio,
	       median.cores);
}

static physbuf_ring *new_ring(const char *cuda)
{
	physbuf_ring *ring;
	physbuf *buf;

	must(physbuf_openf(&buf, "%zu,cuda=%s", ring_size, cuda));
	must(physbuf_prepare(buf, 0));
	must(physbuf_ring_create(&ring, buf, nullptr, PHYSBUF_WRITER_CPU, 0));
	physbuf_close(buf);
	return ring;
}

int main()
{
	const size_t block = 4 * mib;
	physbuf_ring *registered = new_ring("on"), *staged = new_ring("off"), *in = new_ring("on");
	physbuf_reader *reader;
	physbuf_feed *feed;

	must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	must(cudaStreamCreateWithFlags(&stream_in, cudaStreamNonBlocking));
	must(cudaStreamCreateWithFlags(&second_stream, cudaStreamNonBlocking));
	must(cudaMalloc(&gpu, ring_size));
	must(cudaMalloc(&gpu_in, ring_size));
	must(cudaHostAlloc(&pinned, ring_size, 0));
	must(cudaHostAlloc(&pinned_in, ring_size, 0));
	must(cudaMemset(gpu, 0x5a, ring_size));
	must(physbuf_reader_open(&reader, in, block, PHYSBUF_READER_HOLDS));
	must(physbuf_feed_open(&feed, reader, 0, 16));

	setlinebuf(stdout);
	puts("job\tbytes\tGB/s\tratio\tcores");
	for (size_t size = 4096; size <= 16 * mib; size *= 4) {
		report("registered", size, false, [&] { return time_writes(registered, size); });
		report("staged", size, false, [&] { return time_writes(staged, size); });
	}
	report("ring-kernel-ring", block, true,
	       [&] { return time_pipeline(in, feed, registered, block, 1); });
	report("ring-kernel-ring-two-streams", block, true,
	       [&] { return time_pipeline(in, feed, registered, block, 2); });
	return 0;
}
