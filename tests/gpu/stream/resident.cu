// SPDX-License-Identifier: MIT
#include "resident.h"

#include <physbuf_mailbox.cuh>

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
