// SPDX-License-Identifier: MIT
/*
 * Frames go from a ring buffer to the GPU, through a kernel, and back. The host-to-device copy, the
 * kernel and the device-to-host copy overlap, each on a different frame.
 * A thread simulates the card. For one that writes by DMA, create the ring with
 * PHYSBUF_WRITER_CARD, so that it makes the sync calls.
 *
 *	nvcc pipeline.cu $(pkg-config --cflags --libs physbuf) -o pipeline
 */
#include <cuda_runtime.h>
#include <err.h>
#include <errno.h>
#include <physbuf.h>
#include <pthread.h>
#include <stdio.h>

#define FRAME_SIZE ((size_t)4 << 20)
#define FRAME_SAMPLES (FRAME_SIZE / sizeof(uint32_t))
#define FRAMES 64

static struct physbuf_ring *ring;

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

static void *card(void *unused)
{
	for (size_t frame = 0; frame < FRAMES; frame++) {
		struct physbuf_span span;

		must(physbuf_ring_claim(ring, &span, FRAME_SIZE, 10000));
		for (size_t i = 0; i < FRAME_SAMPLES; i++)
			((uint32_t *)span.data)[i] = frame * FRAME_SAMPLES + i;
		must(physbuf_ring_publish(ring, span.position + span.size));
	}
	must(physbuf_ring_finish(ring));
	return unused;
}

static __global__ void calibrate(uint32_t *samples)
{
	uint32_t *sample = &samples[blockIdx.x * blockDim.x + threadIdx.x];

	*sample = 3 * *sample + 1;
}

/* Two streams alternate, so that a kernel need not wait for the previous frame's copy back. */
static void process(struct physbuf_feed *feed, char *results)
{
	struct physbuf_span span;
	cudaStream_t streams[2];
	int ret;

	for (cudaStream_t &stream : streams)
		must(cudaStreamCreate(&stream));

	for (size_t n = 0; (ret = physbuf_feed_acquire(feed, &span, 10000)) == 0; n++) {
		cudaStream_t stream = streams[n % 2];

		calibrate<<<FRAME_SAMPLES / 256, 256, 0, stream>>>((uint32_t *)span.data);
		must(cudaGetLastError());
		must(physbuf_copy_async(results + span.position, span.data, span.size, stream));
		must(physbuf_feed_release(feed, &span, stream));
	}
	if (ret != -ENODATA)
		must(ret);

	for (cudaStream_t stream : streams) {
		must(cudaStreamSynchronize(stream));
		must(cudaStreamDestroy(stream));
	}
}

int main(void)
{
	struct physbuf *buf, *results;
	struct physbuf_reader *reader;
	struct physbuf_feed *feed;
	pthread_t thread;
	int gpus;

	if (cudaGetDeviceCount(&gpus) != cudaSuccess || !gpus)
		errx(77, "this example needs a GPU, and CUDA finds none");

	must(physbuf_openf(&buf, "%zu", 8 * FRAME_SIZE));
	must(physbuf_openf(&results, "%zu", FRAMES * FRAME_SIZE));
	must(physbuf_prepare(results, 0));
	must(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	must(physbuf_reader_open(&reader, ring, FRAME_SIZE, PHYSBUF_READER_HOLDS));
	must(physbuf_feed_open(&feed, reader, 0, 4));

	if (pthread_create(&thread, NULL, card, NULL))
		errx(1, "cannot start the card");
	process(feed, (char *)physbuf_data(results));
	pthread_join(thread, NULL);

	for (uint32_t i = 0; i < FRAMES * FRAME_SAMPLES; i++)
		if (((uint32_t *)physbuf_data(results))[i] != 3 * i + 1)
			errx(1, "sample %u is wrong", i);
	printf("%d frames went through the GPU and came back correct\n", FRAMES);

	physbuf_feed_close(feed);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_close(results);
	physbuf_close(buf);
	return 0;
}
