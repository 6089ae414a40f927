/* SPDX-License-Identifier: MIT */
/* Kernels that the GPU tests put around the library's copies. Each returns the launch's error. */
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* After about @delay_us, add @amount to every byte. A copy that is out of order misses that. */
cudaError_t launch_late_add(void *data, size_t size, int amount, int delay_us, cudaStream_t stream);

/* Set flags[1], then stay resident until the host sets flags[0]. */
cudaError_t launch_resident(volatile int *flags, cudaStream_t stream);

/* After about @delay_us, store to an address that does not exist. */
cudaError_t launch_late_fault(int delay_us, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
