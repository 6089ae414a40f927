// SPDX-License-Identifier: MIT
/*
 * A resident (persistent) kernel answers each message within microseconds, with no new launch.
 *
 *	nvcc mailbox.cu $(pkg-config --cflags --libs physbuf) -o mailbox
 *	./mailbox [SPEC]
 *
 * SPEC is the memory for the questions, by default "4K" of host memory. With "gpu:4K,mapped" the
 * CPU writes them through the GPU's BAR, and the kernel's polls do not cross PCIe.
 */
#include <chrono>
#include <cuda_runtime.h>
#include <err.h>
#include <physbuf.h>
#include <physbuf_mailbox.cuh>
#include <stdio.h>

#define SLOTS 64
#define MESSAGES 100000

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

static __global__ void square(void *questions, void *answers)
{
	struct physbuf_port in, out;
	uint64_t message;

	if (!physbuf_port_open(&in, questions) || !physbuf_port_open(&out, answers))
		return;
	while (physbuf_port_receive(&in, &message))
		physbuf_port_send(&out, message * message);
}

struct channel {
	struct physbuf *buf;
	struct physbuf_mailbox *mailbox;
	void *for_kernel;
};

static struct channel open_channel(const char *spec)
{
	struct channel channel;

	must(physbuf_open(&channel.buf, spec));
	must(physbuf_gpu_pointer(channel.buf, 0, &channel.for_kernel));
	must(physbuf_mailbox_create(&channel.mailbox, channel.buf, SLOTS));
	return channel;
}

/* Returns the mean round-trip latency in microseconds. */
static double converse(struct physbuf_mailbox *questions, struct physbuf_mailbox *answers)
{
	auto start = std::chrono::steady_clock::now();

	for (uint64_t i = 0; i < MESSAGES; i++) {
		uint64_t answer;

		must(physbuf_mailbox_send(questions, i));
		must(physbuf_mailbox_receive(answers, &answer, 10000));
		if (answer != i * i)
			errx(1, "answer %llu is wrong", (unsigned long long)i);
	}
	return (std::chrono::steady_clock::now() - start) / std::chrono::nanoseconds(1) / 1e3 /
	       MESSAGES;
}

int main(int argc, char **argv)
{
	struct channel questions, answers;
	cudaStream_t stream;
	int gpus;

	if (cudaGetDeviceCount(&gpus) != cudaSuccess || !gpus)
		errx(77, "this example needs a GPU, and CUDA finds none");
	questions = open_channel(argc > 1 ? argv[1] : "4K");
	answers = open_channel("4K");

	/*
	 * The default stream must not wait for the resident kernel. CUDA loads a kernel at its
	 * first launch, which may also wait for it, so load others first with
	 * cudaFuncGetAttributes().
	 */
	must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	square<<<1, 1, 0, stream>>>(questions.for_kernel, answers.for_kernel);
	must(cudaGetLastError());

	printf("%d correct answers, with a mean latency of %.2f us\n", MESSAGES,
	       converse(questions.mailbox, answers.mailbox));

	/* The kernel must exit before any buffer is closed. */
	must(physbuf_mailbox_stop(questions.mailbox));
	must(cudaStreamSynchronize(stream));
	must(cudaStreamDestroy(stream));

	physbuf_mailbox_close(answers.mailbox);
	physbuf_mailbox_close(questions.mailbox);
	physbuf_close(answers.buf);
	physbuf_close(questions.buf);
	return 0;
}
