// SPDX-License-Identifier: MIT
#include "resident.h"

#include <physbuf_mailbox.cuh>
#include <physbuf_ring.cuh>

static __global__ void echo(void *inbox, void *outbox, uint32_t first)
{
	struct physbuf_port in, out;
	uint64_t message;

	if (!physbuf_port_open(&out, outbox))
		return;
	if (physbuf_port_open(&in, inbox)) {
		in.next = out.next = first;
		while (physbuf_port_receive(&in, &message))
			physbuf_port_send(&out, message);
		physbuf_port_send(&out, in.missed);
	}
	physbuf_port_stop(&out);
}

static __global__ void flood(void *outbox, uint32_t count)
{
	struct physbuf_port out;

	if (!physbuf_port_open(&out, outbox))
		return;
	for (uint32_t n = 1; n <= count; n++)
		physbuf_port_send(&out, NUMBERED(n));
	physbuf_port_stop(&out);
}

/* Every thread of the block checks some words. The loads are ordinary ones, which L1 may cache. */
static __device__ bool differs(const struct physbuf_span *span)
{
	const uint64_t *words = static_cast<const uint64_t *>(span->data);
	bool found = false;

	for (size_t i = threadIdx.x; i < span->size / 8; i += blockDim.x)
		found |= words[i] != span->position + 8 * i + 1;
	return __syncthreads_or(found);
}

static __device__ void delay(struct habits habits, uint64_t n, volatile struct tally *tally)
{
	if (habits.waits_for_host && !n)
		for (tally->waiting = true; tally->waiting;)
			continue;
	if (habits.dawdles && n % 8 == 0)
		for (long long end = clock64() + n / 8 % 100 * 1000; clock64() < end;)
			continue;
}

static __global__ void read_ring(void *descriptor, struct habits habits, struct tally *result)
{
	__shared__ struct physbuf_span span;
	const bool leader = threadIdx.x == 0;
	struct physbuf_gpu_reader reader = {};
	struct tally tally = {};

	if (leader) {
		tally.status = physbuf_gpu_reader_open(&reader, descriptor);
		static_cast<volatile struct tally *>(result)->started = tally.started = true;
	}
	for (uint64_t n = 0; !habits.blocks || n < habits.blocks; n++) {
		if (leader && !tally.status) {
			tally.status = physbuf_gpu_reader_acquire(&reader, &span);
			delay(habits, n, result);
		}
		if (__syncthreads_or(tally.status))
			break;

		bool bad = differs(&span);

		if (leader) {
			bool stale = physbuf_gpu_reader_release(&reader, &span);

			(stale ? tally.stale : tally.good) += span.size;
			(stale ? tally.torn : tally.wrong) += bad;
			tally.skipped += span.skipped;
		}
	}
	if (leader)
		*result = tally;
}

cudaError_t launch_echo(void *in, void *out, uint32_t first, cudaStream_t stream)
{
	echo<<<1, 1, 0, stream>>>(in, out, first);
	return cudaGetLastError();
}

cudaError_t launch_flood(void *out, uint32_t count, cudaStream_t stream)
{
	flood<<<1, 1, 0, stream>>>(out, count);
	return cudaGetLastError();
}

cudaError_t launch_reader(void *descriptor, struct habits habits, struct tally *tally,
			  cudaStream_t stream)
{
	read_ring<<<1, 256, 0, stream>>>(descriptor, habits, tally);
	return cudaGetLastError();
}
