// SPDX-License-Identifier: MIT
/*
 * A resident (persistent) kernel is a ring's reader. It finds the peak of each block of samples,
 * microseconds after the block is published, with no launch and no copy.
 *
 *	nvcc resident.cu $(pkg-config --cflags --libs physbuf) -o resident
 */
#include <chrono>
#include <cuda_runtime.h>
#include <err.h>
#include <physbuf.h>
#include <physbuf_mailbox.cuh>
#include <physbuf_ring.cuh>
#include <stdio.h>

#define SAMPLES 1024 /* in a block; the kernel has a thread for each */
#define BLOCK (SAMPLES * sizeof(uint32_t))
#define BLOCKS 20000

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

static void must(cudaError_t error)
{
	if (error != cudaSuccess)
		errx(1, "%s", cudaGetErrorString(error));
}

static __global__ void __launch_bounds__(SAMPLES) find_peaks(void *descriptor, void *answers)
{
	__shared__ struct physbuf_span span;
	__shared__ uint32_t peak;
	const bool leader = threadIdx.x == 0; /* only this thread uses the reader and the port */
	struct physbuf_gpu_reader reader = {};
	struct physbuf_port port;
	int ret = 0;

	if (leader)
		ret = physbuf_port_open(&port, answers) ?
			      physbuf_gpu_reader_open(&reader, descriptor) :
			      -EINVAL;
	for (;;) {
		if (leader && !ret) {
			peak = 0;
			ret = physbuf_gpu_reader_acquire(&reader, &span);
		}
		if (__syncthreads_or(ret))
			return;
		if (threadIdx.x < span.size / sizeof(uint32_t))
			atomicMax(&peak, static_cast<const uint32_t *>(span.data)[threadIdx.x]);
		__syncthreads();

		/* A result counts only if the release says that the block was not overwritten. */
		if (leader && !physbuf_gpu_reader_release(&reader, &span))
			physbuf_port_send(&port, peak);
	}
}

/* Plays the card. Returns the mean time from a publish to its answer, in microseconds. */
static double write_blocks(struct physbuf_ring *ring, struct physbuf_mailbox *answers)
{
	std::chrono::nanoseconds waited(0);

	for (uint32_t n = 1; n <= BLOCKS; n++) {
		struct physbuf_span span;
		uint64_t peak;

		must(physbuf_ring_claim(ring, &span, BLOCK, 10000));
		for (uint32_t i = 0; i < SAMPLES; i++)
			static_cast<uint32_t *>(span.data)[i] = i == n % SAMPLES ? n : 0;

		auto start = std::chrono::steady_clock::now();
		must(physbuf_ring_publish(ring, span.position + BLOCK));
		must(physbuf_mailbox_receive(answers, &peak, 10000));
		waited += std::chrono::steady_clock::now() - start;
		if (peak != n)
			errx(1, "the peak of block %u is wrong", n);
	}
	return waited.count() / 1e3 / BLOCKS;
}

int main(void)
{
	struct physbuf *samples, *results;
	struct physbuf_mailbox *answers;
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	void *descriptor, *for_answers;
	cudaStream_t stream;
	double latency;
	int gpus;

	if (cudaGetDeviceCount(&gpus) != cudaSuccess || !gpus)
		errx(77, "this example needs a GPU, and CUDA finds none");
	must(physbuf_open(&results, "4K"));
	must(physbuf_gpu_pointer(results, 0, &for_answers));
	must(physbuf_mailbox_create(&answers, results, 64));

	must(physbuf_open(&samples, "2M"));
	must(physbuf_ring_create(&ring, samples, NULL, PHYSBUF_WRITER_CPU, 0));
	must(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	must(physbuf_reader_gpu_descriptor(reader, 0, &descriptor));

	/* The default stream must not wait for the resident kernel. */
	must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	find_peaks<<<1, SAMPLES, 0, stream>>>(descriptor, for_answers);
	must(cudaGetLastError());
	latency = write_blocks(ring, answers);

	/* The end of the stream ends the kernel. */
	must(physbuf_ring_finish(ring));
	must(cudaStreamSynchronize(stream));
	must(cudaStreamDestroy(stream));
	printf("%d correct peaks, %llu bytes lost, and a mean latency of %.2f us\n", BLOCKS,
	       (unsigned long long)physbuf_reader_lost(reader), latency);

	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_mailbox_close(answers);
	physbuf_close(samples);
	physbuf_close(results);
	return 0;
}
