// SPDX-License-Identifier: MIT
/*
 * bench-stream [SECONDS]: measures a feed's throughput, and then simulates a card at 10 GB/s for
 * SECONDS (default 60). It fails only if data is wrong or lost.
 */
#include <algorithm>
#include <atomic>
#include <cuda_runtime.h>
#include <err.h>
#include <errno.h>
#include <physbuf.h>
#include <stdio.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "bench/common.cuh"

static const size_t RING = (size_t)1 << 30, BLOCK = 16 << 20, WORD = sizeof(uint64_t);
static const unsigned int DEPTH = 4, CARD_THREADS = 6;
static const double CARD_THROUGHPUT = 10e9;

static cudaStream_t streams[2];

static __host__ __device__ uint64_t word_at(uint64_t position)
{
	return (position + 1) * 0x9e3779b97f4a7c15;
}

static void fill(void *data, size_t size, uint64_t position)
{
	for (size_t i = 0; i < size / WORD; i++)
		((uint64_t *)data)[i] = word_at(position + i * WORD);
}

static __device__ unsigned long long right_words;

static __global__ void check(const uint64_t *words, size_t count, uint64_t position)
{
	unsigned long long right = 0;

	for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
	     i += gridDim.x * blockDim.x)
		right += words[i] == word_at(position + i * WORD);
	for (int lanes = 16; lanes; lanes /= 2)
		right += __shfl_down_sync(~0U, right, lanes);
	if (threadIdx.x % 32 == 0)
		atomicAdd(&right_words, right);
}

static void launch_check(const void *block, uint64_t position, cudaStream_t stream)
{
	check<<<256, 256, 0, stream>>>((const uint64_t *)block, BLOCK / WORD, position);
	must(cudaGetLastError());
}

static void require_checked(uint64_t bytes)
{
	unsigned long long right, zero = 0;

	must(cudaDeviceSynchronize());
	must(cudaMemcpyFromSymbol(&right, right_words, WORD));
	must(cudaMemcpyToSymbol(right_words, &zero, WORD));
	must(cudaDeviceSynchronize());
	if (right * WORD != bytes)
		errx(1, "only %llu of %zu bytes arrived correct", right * WORD, (size_t)bytes);
}

struct path {
	struct physbuf_ring *ring;
	struct physbuf_reader *reader;
	struct physbuf_feed *feed;

	/* A card with a lead is free-running, so its reader is lossy. */
	path(struct physbuf *buf, size_t lead, unsigned int depth)
	{
		must(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, lead));
		must(physbuf_reader_open(&reader, ring, BLOCK,
					 lead ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS));
		must(physbuf_feed_open(&feed, reader, 0, depth));
	}

	~path()
	{
		physbuf_feed_close(feed);
		physbuf_reader_close(reader);
		physbuf_ring_close(ring);
	}

	/* Calls @work with each block and a stream for it, and waits for the last. */
	template <typename Work> void drain(Work work)
	{
		struct physbuf_span span;
		int ret;

		for (size_t n = 0; !(ret = physbuf_feed_acquire(feed, &span, 10000)); n++) {
			work(span, streams[n % 2]);
			must(physbuf_feed_release(feed, &span, streams[n % 2]));
		}
		must(ret == -ENODATA ? 0 : ret);
		must(cudaDeviceSynchronize());
	}
};

/* The best of several copies of 1 GiB from cudaHostAlloc() memory. */
static double pinned_throughput(void)
{
	double best = 0;
	void *host, *gpu;

	must(cudaHostAlloc(&host, RING, 0));
	must(cudaMalloc(&gpu, RING));
	fill(host, RING, 0);
	for (int i = 0; i < 8; i++) {
		double start = now();

		must(cudaMemcpyAsync(gpu, host, RING, cudaMemcpyHostToDevice, streams[0]));
		must(cudaStreamSynchronize(streams[0]));
		best = std::max(best, RING / (now() - start));
	}
	must(cudaFree(gpu));
	must(cudaFreeHost(host));
	return best;
}

/* No CPU fills memory that fast, so the card publishes the same data repeatedly. */
static double unpaced_throughput(struct physbuf *buf, unsigned int depth, char *results)
{
	const uint64_t total = 32 * RING;
	struct path path(buf, 0, depth);
	double start = now(), seconds;
	std::thread card([&] {
		struct physbuf_span span;

		for (uint64_t at = 0; at < total; at += BLOCK) {
			must(physbuf_ring_claim(path.ring, &span, BLOCK, 10000));
			must(physbuf_ring_publish(path.ring, at + BLOCK));
		}
		must(physbuf_ring_finish(path.ring));
	});

	path.drain([&](const struct physbuf_span &span, cudaStream_t stream) {
		launch_check(span.data, span.offset, stream);
		if (results)
			must(physbuf_copy_async(results + span.offset, span.data, BLOCK, stream));
	});
	seconds = now() - start;
	card.join();
	require_checked(total);
	return total / seconds;
}

/* The same three steps, one after another. */
static double serial_throughput(const char *data, char *results)
{
	double start, seconds;
	void *gpu;

	must(cudaMalloc(&gpu, BLOCK));
	start = now();
	for (size_t at = 0; at < RING; at += BLOCK) {
		must(cudaMemcpyAsync(gpu, data + at, BLOCK, cudaMemcpyDefault, streams[0]));
		launch_check(gpu, at, streams[0]);
		must(cudaMemcpyAsync(results + at, gpu, BLOCK, cudaMemcpyDefault, streams[0]));
	}
	must(cudaStreamSynchronize(streams[0]));
	seconds = now() - start;
	must(cudaFree(gpu));
	require_checked(RING);
	return RING / seconds;
}

static void print_throughput(const char *name, double throughput, double baseline)
{
	printf("%-36s %5.1f GB/s, %.2f x\n", name, throughput / 1e9, throughput / baseline);
}

static void time_feeds(struct physbuf *buf)
{
	struct physbuf *out = open_prepared("", RING);
	char *results = (char *)physbuf_data(out);
	double baseline = pinned_throughput();

	fill(physbuf_data(buf), RING, 0);
	print_throughput("pinned copy", baseline, baseline);
	print_throughput("feed and kernel, 2 deep", unpaced_throughput(buf, 2, NULL), baseline);
	print_throughput("feed and kernel, 4 deep", unpaced_throughput(buf, DEPTH, NULL), baseline);

	baseline = serial_throughput((char *)physbuf_data(buf), results);
	print_throughput("in, kernel and out on one stream", baseline, baseline);
	must(physbuf_fill(results, 0, RING));
	print_throughput("feed, kernel and out, 4 deep", unpaced_throughput(buf, DEPTH, results),
			 baseline);
	if (memcmp(results, physbuf_data(buf), RING))
		errx(1, "what was copied out is wrong");
	physbuf_close(out);
}

/* The threads write interleaved blocks, and publish them in order when they are due. */
static void simulate_card(struct physbuf_ring *ring, char *data, uint64_t total, double start)
{
	std::atomic<uint64_t> published(0);
	std::vector<std::thread> threads;

	for (unsigned int i = 0; i < CARD_THREADS; i++)
		threads.emplace_back([&, i] {
			for (uint64_t at = i * BLOCK; at < total; at += CARD_THREADS * BLOCK) {
				fill(data + at % RING, BLOCK, at);
				while (published != at ||
				       now() < start + (at + BLOCK) / CARD_THROUGHPUT)
					usleep(100);
				must(physbuf_ring_publish(ring, at + BLOCK));
				published = at + BLOCK;
			}
		});
	for (std::thread &thread : threads)
		thread.join();
}

static void print_memory(const char *when)
{
	FILE *statm = fopen("/proc/self/statm", "re");
	size_t pages, available, total;
	char line[128];

	if (!statm || !fgets(line, sizeof(line), statm))
		err(1, "/proc/self/statm");
	fclose(statm);
	pages = strtoul(strchr(line, ' '), NULL, 10);
	must(cudaMemGetInfo(&available, &total));
	printf("memory %-29s %zu KiB resident, %zu KiB on the GPU\n", when,
	       pages * getpagesize() >> 10, (total - available) >> 10);
}

static void keep_pace(struct physbuf *buf, double seconds)
{
	const uint64_t total = (uint64_t)(seconds * CARD_THROUGHPUT / BLOCK + 1) * BLOCK;
	struct path path(buf, CARD_THREADS * BLOCK, DEPTH);
	double start = now();
	std::thread card([&] {
		simulate_card(path.ring, (char *)physbuf_data(buf), total, start);
		must(physbuf_ring_finish(path.ring));
	});

	path.drain([&](const struct physbuf_span &span, cudaStream_t stream) {
		launch_check(span.data, span.position, stream);
		if (span.position == 2 * RING)
			print_memory("after two wraparounds");
	});
	seconds = now() - start;
	print_memory("at the end");
	card.join();
	printf("%-36s %5.2f GB/s for %.1f s, %zu bytes, %zu lost\n", "a free-running card",
	       total / seconds / 1e9, seconds, (size_t)total,
	       (size_t)physbuf_reader_lost(path.reader));
	require_checked(total);
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? strtod(argv[1], NULL) : 60;
	struct cudaDeviceProp gpu;
	struct physbuf *buf;

	if (argc > 2 || !(seconds >= 1 && seconds <= 1e6))
		errx(2, "usage: %s [SECONDS], where SECONDS is from 1 to 1000000", argv[0]);
	if (cudaGetDeviceProperties(&gpu, 0) != cudaSuccess)
		errx(77, "this needs a GPU, and CUDA finds none");
	setlinebuf(stdout);
	puts(gpu.name);
	for (cudaStream_t &stream : streams)
		must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

	buf = open_prepared("", RING);
	time_feeds(buf);
	keep_pace(buf, seconds);
	physbuf_close(buf);
	return 0;
}
