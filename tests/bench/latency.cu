// SPDX-License-Identifier: MIT
/*
 * bench-latency: measures the latency of messages, of a ring's blocks and of small copies to a GPU.
 * Each group starts with its baseline. It fails only if data is wrong.
 */
#include <algorithm>
#include <physbuf_ring.cuh>
#include <stdio.h>
#include <string.h>
#include <vector>

#include "bench/common.cuh"
#include "gpu/stream/resident.h"

static const size_t WORD = sizeof(uint64_t), RING = 16 << 20;
static const unsigned int THREADS = 256, BATCH = 16, TRIPS = 20000;

static cudaStream_t stream;
static volatile uint64_t *answer; /* pinned, for kernels to write */

static double percentile(std::vector<double> &values, size_t percent)
{
	auto at = values.begin() + values.size() * percent / 100;

	std::nth_element(values.begin(), at, values.end());
	return *at;
}

/* Waits for @us to twice as long, so that a trip does not keep step with a kernel's polls. */
static void idle(double us)
{
	for (double due = now() + us * 1e-6 * (1 + drand48()); now() < due;)
		continue;
}

/* Times @count calls of @trip, each after an untimed @prepare. Returns their median. */
template <typename Prepare, typename Trip>
static double time_trips(const char *name, size_t size, uint32_t count, double baseline,
			 Prepare prepare, Trip trip)
{
	std::vector<double> us(count);
	double median;

	for (uint32_t n = 0; n < count; n++) {
		prepare(n + 1);

		double start = now();
		bool right = trip(n + 1);

		us[n] = (now() - start) * 1e6;
		if (!right)
			errx(1, "%s: answer %u is wrong", name, n + 1);
	}
	median = percentile(us, 50);
	printf("%-44s %6zu B, median %5.2f us, p99 %5.2f us, %5.2f x\n", name, size, median,
	       percentile(us, 99), baseline ? baseline / median : 1);
	return median;
}

static void nothing(uint32_t)
{
}

/* Messages */

static __global__ void echo_once(volatile uint64_t *reply, const uint64_t *question)
{
	*reply = *question;
}

/* The kernel answers into mapped memory, which spares the baseline a second copy. */
static double time_launches(void)
{
	struct physbuf *host = open_prepared("", WORD), *gpu = open_prepared("gpu:", WORD);
	uint64_t *question = (uint64_t *)physbuf_data(host), *copy = (uint64_t *)physbuf_data(gpu);
	double median = time_trips(
		"copy, launch and synchronize", WORD, 50000, 0, nothing, [&](uint32_t n) {
			*question = NUMBERED(n);
			must(cudaMemcpyAsync(copy, question, WORD, cudaMemcpyHostToDevice, stream));
			echo_once<<<1, 1, 0, stream>>>(answer, copy);
			must(cudaStreamSynchronize(stream));
			return *answer == NUMBERED(n);
		});

	physbuf_close(gpu);
	physbuf_close(host);
	return median;
}

static void time_mailbox(const char *name, const char *spec, uint32_t count, double baseline,
			 void (*prepare)(uint32_t))
{
	struct physbuf *questions, *answers = open_prepared("", 4096);
	void *for_questions, *for_answers;
	struct physbuf_mailbox *in, *out;

	must(physbuf_open(&questions, spec));
	must(physbuf_gpu_pointer(questions, 0, &for_questions));
	must(physbuf_gpu_pointer(answers, 0, &for_answers));
	must(physbuf_mailbox_create(&in, questions, 64));
	must(physbuf_mailbox_create(&out, answers, 64));
	must(launch_echo(for_questions, for_answers, 1, stream));
	time_trips(name, WORD, count, baseline, prepare, [&](uint32_t n) {
		uint64_t message;

		must(physbuf_mailbox_send(in, NUMBERED(n)));
		must(physbuf_mailbox_receive(out, &message, 10000));
		return message == NUMBERED(n);
	});
	physbuf_mailbox_close(in);
	must(cudaStreamSynchronize(stream));
	physbuf_mailbox_close(out);
	physbuf_close(answers);
	physbuf_close(questions);
}

static void time_messages(void)
{
	double baseline = time_launches();
	auto pause = [](uint32_t) { idle(2); };

	time_mailbox("mailbox in mapped GPU memory", "gpu:4K,mapped", 500000, baseline, nothing);
	time_mailbox("  at irregular times", "gpu:4K,mapped", 100000, baseline, pause);
	time_mailbox("mailbox in host memory", "4K", 500000, baseline, nothing);
	time_mailbox("  at irregular times", "4K", 100000, baseline, pause);
	time_mailbox("mailbox in GPU memory, by copies", "gpu:4K", 50000, baseline, nothing);
}

/* Blocks. Every word of block n is n, and a kernel answers with their sum. */

/* The result is valid in thread 0. */
static __device__ uint64_t add_up(const void *data, size_t size)
{
	__shared__ uint64_t sums[THREADS / 32];
	const unsigned int count = size / sizeof(ulonglong2);
	const ulonglong2 *pairs = static_cast<const ulonglong2 *>(data);
	unsigned int next = threadIdx.x;
	uint64_t sum = 0;

	/* Each load is a round trip over PCIe, so start a whole batch before using any. */
	for (; next + (BATCH - 1) * THREADS < count; next += BATCH * THREADS) {
		ulonglong2 batch[BATCH];

#pragma unroll
		for (unsigned int i = 0; i < BATCH; i++)
			batch[i] = pairs[next + i * THREADS];
#pragma unroll
		for (unsigned int i = 0; i < BATCH; i++)
			sum += batch[i].x + batch[i].y;
	}
#pragma unroll 1
	for (; next < count; next += THREADS) {
		ulonglong2 pair = pairs[next];

		sum += pair.x + pair.y;
	}
	for (int lanes = 16; lanes; lanes /= 2)
		sum += __shfl_down_sync(~0U, sum, lanes);
	if (threadIdx.x % 32 == 0)
		sums[threadIdx.x / 32] = sum;
	__syncthreads();
#pragma unroll
	for (unsigned int i = 1; i < THREADS / 32; i++)
		sum += sums[i];
	return sum;
}

static __global__ void answer_once(const void *data, size_t size, volatile uint64_t *reply)
{
	uint64_t sum = add_up(data, size);

	if (!threadIdx.x)
		*reply = sum;
}

/* Nothing overwrites a holding reader's block, so it need not wait for the overrun check. */
static __global__ void answer_each(void *descriptor, bool holds, volatile uint64_t *reply)
{
	__shared__ struct physbuf_span span;
	struct physbuf_gpu_reader reader = {};
	int ret = threadIdx.x ? 0 : physbuf_gpu_reader_open(&reader, descriptor);

	for (;;) {
		if (!threadIdx.x && !ret)
			ret = physbuf_gpu_reader_acquire(&reader, &span);
		if (__syncthreads_or(ret))
			return;

		uint64_t sum = add_up(span.data, span.size);

		if (threadIdx.x)
			continue;
		if (holds)
			*reply = sum;
		ret = physbuf_gpu_reader_release(&reader, &span);
		if (!holds && !ret)
			*reply = sum;
	}
}

struct source {
	struct physbuf *buf;
	struct physbuf_ring *ring;
	struct physbuf_reader *reader;
	std::vector<uint64_t> words;
	const size_t size;

	source(const char *options, size_t ring_size, size_t block, enum physbuf_reader_mode mode)
	    : words(block / WORD), size(block)
	{
		must(physbuf_openf(&buf, "%s%zu%s", *options ? "gpu:" : "", ring_size, options));
		must(physbuf_prepare(buf, 0));
		must(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
		must(physbuf_reader_open(&reader, ring, size, mode));
		*answer = 0;
	}

	~source()
	{
		physbuf_reader_close(reader);
		physbuf_ring_close(ring);
		physbuf_close(buf);
	}

	void start_kernel(bool holds)
	{
		void *descriptor;

		must(physbuf_reader_gpu_descriptor(reader, 0, &descriptor));
		answer_each<<<1, THREADS, 0, stream>>>(descriptor, holds, answer);
		must(cudaGetLastError());
	}

	void write(uint32_t n)
	{
		struct physbuf_span span;

		std::fill(words.begin(), words.end(), n);
		must(physbuf_ring_claim(ring, &span, size, 10000));
		must(physbuf_copy(span.data, words.data(), size));
	}

	void publish(uint32_t n)
	{
		must(physbuf_ring_publish(ring, n * size));
	}

	bool answered(uint32_t n)
	{
		for (double due = now() + 10; *answer != n * words.size();)
			if (now() > due)
				return false;
		return true;
	}
};

/* The CPU polls for the answer, which is sooner than a synchronization would return. */
static double time_feed(size_t size)
{
	struct source source("", RING, size, PHYSBUF_READER_HOLDS);
	struct physbuf_feed *feed;
	struct physbuf_span span;
	double median;

	must(physbuf_feed_open(&feed, source.reader, 0, 4));
	median = time_trips(
		"an idle feed, and a launch", size, TRIPS, 0,
		[&](uint32_t n) {
			must(n > 1 ? physbuf_feed_release(feed, &span, stream) : 0);
			source.write(n);
			idle(10);
		},
		[&](uint32_t n) {
			source.publish(n);
			must(physbuf_feed_acquire(feed, &span, 10000));
			answer_once<<<1, THREADS, 0, stream>>>(span.data, span.size, answer);
			return source.answered(n);
		});
	physbuf_feed_close(feed);
	return median;
}

static void time_resident(const char *name, const char *options, size_t size, bool holds,
			  double baseline)
{
	struct source source(options, RING, size,
			     holds ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY);

	source.start_kernel(holds);
	time_trips(
		name, size, TRIPS, baseline,
		[&](uint32_t n) {
			source.write(n);
			idle(10);
		},
		[&](uint32_t n) {
			source.publish(n);
			return source.answered(n);
		});
}

/* Each trip fills the ring, so that its first claim waits until the kernel has released a block. */
static void time_back_pressure(size_t size, uint32_t blocks)
{
	struct source source("", blocks * size, size, PHYSBUF_READER_HOLDS);

	source.start_kernel(true);
	time_trips("a writer that fills a holding kernel's ring", blocks * size, 2000, 0, nothing,
		   [&](uint32_t trip) {
			   for (uint32_t n = (trip - 1) * blocks + 1; n <= trip * blocks; n++) {
				   source.write(n);
				   source.publish(n);
			   }
			   return true;
		   });
	if (!source.answered(2000 * blocks))
		errx(1, "the last answer is wrong");
}

static void time_blocks(size_t size)
{
	double baseline = time_feed(size);

	time_resident("resident kernel, holding", "", size, true, baseline);
	time_resident("resident kernel, lossy", "", size, false, baseline);
	time_resident("resident kernel, holding, mapped ring", ",mapped", size, true, baseline);
}

/* Small copies */

static void time_copies(size_t size, bool to_gpu)
{
	struct physbuf *host = open_prepared("", size), *gpu;
	void *data = physbuf_data(host), *on_gpu, *through_bar;
	std::vector<char> back(size);
	double baseline;

	must(physbuf_openf(&gpu, "gpu:%zu,mapped", size));
	must(physbuf_host_pointer(gpu, &through_bar));
	on_gpu = physbuf_data(gpu);

	auto time = [&](const char *name, double slower, auto copy, void *there) {
		void *dst = to_gpu ? there : data, *src = to_gpu ? data : there;
		double median;

		must(physbuf_fill(src, name[0] + name[strlen(name) / 2], size));
		must(physbuf_fill(dst, 0, size));
		median = time_trips(name, size, TRIPS / 4, slower, nothing, [&](uint32_t) {
			copy(dst, src);
			return true;
		});
		must(cudaMemcpy(back.data(), on_gpu, size, cudaMemcpyDeviceToHost));
		if (memcmp(back.data(), data, size))
			errx(1, "%s: the copy is wrong", name);
		return median;
	};
	auto by_physbuf = [&](void *dst, void *src) { must(physbuf_copy(dst, src, size)); };

	baseline = time(
		to_gpu ? "pinned cudaMemcpyAsync to GPU, and wait" :
			 "pinned cudaMemcpyAsync from GPU, and wait",
		0,
		[&](void *dst, void *src) {
			must(cudaMemcpyAsync(dst, src, size, cudaMemcpyDefault, stream));
			must(cudaStreamSynchronize(stream));
		},
		on_gpu);
	time("physbuf_copy, device pointer", baseline, by_physbuf, on_gpu);
	time("physbuf_copy, host pointer", baseline, by_physbuf, through_bar);
	physbuf_close(gpu);
	physbuf_close(host);
}

/* CUDA and Vulkan each start once in a process, so each of these times is one sample. */
static void time_starts(void)
{
	struct cudaDeviceProp gpu;
	struct physbuf *mapped;
	double start = now();

	if (cudaGetDeviceProperties(&gpu, 0) != cudaSuccess)
		errx(77, "this needs a GPU, and CUDA finds none");
	must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	printf("%s\nstarting CUDA, %.0f ms\n", gpu.name, (now() - start) * 1e3);

	start = now();
	must(physbuf_open(&mapped, "gpu:4K,mapped"));
	printf("opening the first mapped buffer, %.0f ms\n", (now() - start) * 1e3);
	physbuf_close(mapped);
}

int main(void)
{
	setlinebuf(stdout);
	time_starts();
	must(cudaHostAlloc((void **)&answer, WORD, cudaHostAllocMapped));

	time_messages();
	for (size_t size : { 256, 4096, 65536 })
		time_blocks(size);
	time_back_pressure(4096, 4);
	for (size_t size : { 64, 4096, 16384, 65536, 131072 })
		time_copies(size, true);
	for (size_t size : { 64, 1024, 4096 })
		time_copies(size, false);
	return 0;
}
