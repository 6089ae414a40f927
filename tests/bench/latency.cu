// SPDX-License-Identifier: MIT
/* bench-latency: measures a mailbox's round trip. It fails only if data is wrong. */
#include <algorithm>
#include <stdio.h>
#include <vector>

#include "bench/common.cuh"
#include "gpu/stream/resident.h"
#include "support/bar.h"

static const size_t WORD = sizeof(uint64_t);

static cudaStream_t stream;

static double percentile(std::vector<double> &values, size_t percent)
{
	auto at = values.begin() + values.size() * percent / 100;

	std::nth_element(values.begin(), at, values.end());
	return *at;
}

/* Messages */

static bool irregular; /* whether to wait 2 to 4 us, untimed, before each trip */

/* Prints the times of @count calls of @trip, and returns their median. */
template <typename Trip>
static double time_trips(const char *name, uint32_t count, double baseline, Trip trip)
{
	std::vector<double> us(count);
	double median;

	for (uint32_t n = 0; n < count; n++) {
		double start = now(), due = irregular ? start + 2e-6 * (1 + drand48()) : start;
		uint64_t answer;

		while (start < due)
			start = now();
		answer = trip(NUMBERED(n + 1));
		us[n] = (now() - start) * 1e6;
		if (answer != NUMBERED(n + 1))
			errx(1, "%s: answer %u is wrong", name, n + 1);
	}
	median = percentile(us, 50);
	printf("%-36s %7u trips, median %5.2f us, p99 %5.2f us, %.2f x\n", name, count, median,
	       percentile(us, 99), baseline ? baseline / median : 1);
	return median;
}

static __global__ void echo_once(uint64_t *answer, const uint64_t *question)
{
	*answer = *question;
}

/* The kernel answers into mapped memory, which spares the baseline a second copy. */
static double time_launches(void)
{
	uint64_t *host, *gpu;
	double median;

	must(cudaHostAlloc(&host, 2 * WORD, cudaHostAllocMapped));
	must(cudaMalloc(&gpu, WORD));
	median = time_trips("copy, launch and synchronize", 50000, 0, [&](uint64_t message) {
		host[0] = message;
		must(cudaMemcpyAsync(gpu, host, WORD, cudaMemcpyHostToDevice, stream));
		echo_once<<<1, 1, 0, stream>>>(host + 1, gpu);
		must(cudaStreamSynchronize(stream));
		return host[1];
	});
	must(cudaFree(gpu));
	must(cudaFreeHost(host));
	return median;
}

/* Closes @buf. @alias is its address for kernels, if CUDA did not make the mapping. */
static void time_mailbox(const char *name, uint32_t count, double baseline, struct physbuf *buf,
			 void *alias)
{
	struct physbuf *answers = open_prepared("", 4096);
	struct physbuf_mailbox *in, *out;
	void *for_answers;

	must(physbuf_mailbox_create(&in, buf, 64));
	must(physbuf_mailbox_create(&out, answers, 64));
	must(alias ? 0 : physbuf_gpu_pointer(buf, 0, &alias));
	must(physbuf_gpu_pointer(answers, 0, &for_answers));
	must(launch_echo(alias, for_answers, 1, stream));
	time_trips(name, count, baseline, [&](uint64_t message) {
		must(physbuf_mailbox_send(in, message));
		must(physbuf_mailbox_receive(out, &message, 10000));
		return message;
	});
	physbuf_mailbox_close(in);
	must(cudaStreamSynchronize(stream));
	physbuf_mailbox_close(out);
	physbuf_close(answers);
	physbuf_close(buf);
}

static void time_messages(void)
{
	double baseline = time_launches();
	struct physbuf *buf;
	struct bar bar;

	time_mailbox("mailbox in host memory", 1000000, baseline, open_prepared("", 4096), NULL);
	time_mailbox("mailbox in GPU memory, by copies", 50000, baseline,
		     open_prepared("gpu:", 4096), NULL);
	if (bar_open(&bar, 2 << 20))
		errx(1, "there is no BAR memory to send PCIe writes to");
	must(physbuf_wrap(&buf, bar.host, 4096, NULL));
	time_mailbox("mailbox in GPU memory, PCIe writes", 1000000, baseline, buf, bar.device);

	irregular = true;
	time_mailbox("irregular, host memory", 100000, baseline, open_prepared("", 4096), NULL);
	must(physbuf_wrap(&buf, bar.host, 4096, NULL));
	time_mailbox("irregular, PCIe writes", 100000, baseline, buf, bar.device);
	bar_close(&bar);
}

int main(void)
{
	struct cudaDeviceProp gpu;

	if (cudaGetDeviceProperties(&gpu, 0) != cudaSuccess)
		errx(77, "this needs a GPU, and CUDA finds none");
	setlinebuf(stdout);
	puts(gpu.name);
	must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

	time_messages();
	return 0;
}
