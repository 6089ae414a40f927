/* SPDX-License-Identifier: MIT */
/* Kernels that stay on the GPU and use mailboxes. Each function returns the launch's error. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The high half follows from the low one, so halves of two messages do not pass for one. */
#define NUMBERED(n) ((uint64_t)(uint32_t)((n)*0x9e3779b1U) << 32 | (uint32_t)(n))

/*
 * Send each message back until @in is stopped. Then send the count of missed ones, and stop @out.
 * If @in is no mailbox, only stop @out. The first message is number @first, in both.
 */
cudaError_t launch_echo(void *in, void *out, uint32_t first, cudaStream_t stream);

/* Send NUMBERED(1) to NUMBERED(@count) at full speed, then stop @out. */
cudaError_t launch_flood(void *out, uint32_t count, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
