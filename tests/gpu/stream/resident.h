/* SPDX-License-Identifier: MIT */
/* Resident kernels that use mailboxes and rings. Each function returns the error of its launch. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The high half is a hash of the low half, so a mix of two messages is detected. */
#define NUMBERED(n) ((uint64_t)(uint32_t)((n)*0x9e3779b1U) << 32 | (uint32_t)(n))

/*
 * Echo each message until @in is stopped. Then send the count of missed messages, and stop @out. If
 * @in is not a mailbox, only stop @out. In both, the first sequence number is @first.
 */
cudaError_t launch_echo(void *in, void *out, uint32_t first, cudaStream_t stream);

/* Send NUMBERED(1) to NUMBERED(@count) at full speed, then stop @out. */
cudaError_t launch_flood(void *out, uint32_t count, cudaStream_t stream);

/* How a kernel reads a ring. */
struct habits {
	uint64_t blocks;     /* exit after so many; 0 for no limit */
	bool dawdles;	     /* pause for up to 50 us before reading some blocks */
	bool waits_for_host; /* set tally.waiting before reading the first, until it is cleared */
};

/* What it saw. The counts are valid once it has exited. */
struct tally {
	uint64_t good, stale, skipped; /* bytes */
	uint64_t torn, wrong; /* blocks with a bad word, that were stale, and that were not */
	int status;	      /* of the last acquire */
	bool started, waiting;
};

/* Read a ring until acquire fails, and check it against the stream of support/stream.h. */
cudaError_t launch_reader(void *descriptor, struct habits habits, struct tally *tally,
			  cudaStream_t stream);

#ifdef __cplusplus
}
#endif
