/* SPDX-License-Identifier: MIT */
/* What the driver's results mean to a caller. */
#include "cuda/driver.h"

#define NO_GPU "check that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it"
#define UNUSABLE "CUDA stays unusable until the program is restarted"
#define FAULTED "a kernel has faulted, and " UNUSABLE
#define CAPTURING "end the graph capture first"

/* CUDA 12.0's header has no names for these. */
#define ERROR_CONTAINED 226
#define ERROR_TENSOR_MEMORY_LEAK 721

static const struct {
	CUresult result;
	int error;
	const char *remedy;
} meanings[] = {
	{ CUDA_ERROR_INVALID_VALUE, EINVAL, NULL },
	{ CUDA_ERROR_INVALID_HANDLE, EINVAL, "check that the stream exists and is on this GPU" },
	{ CUDA_ERROR_OUT_OF_MEMORY, ENOMEM, "free some memory, or ask for less" },
	{ CUDA_ERROR_NO_DEVICE, ENODEV, NO_GPU },
	{ CUDA_ERROR_INVALID_DEVICE, ENODEV, NO_GPU },
	{ CUDA_ERROR_STUB_LIBRARY, ENODEV, "take the toolkit's stubs out of the library path" },
	{ CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, ENODEV, "the driver was upgraded, so reboot" },
	{ CUDA_ERROR_CONTEXT_IS_DESTROYED, ENODEV, "the GPU was reset while it was in use" },
	{ CUDA_ERROR_MPS_CLIENT_TERMINATED, EIO,
	  "the MPS server ended this client, and " UNUSABLE },
	{ CUDA_ERROR_EXTERNAL_DEVICE, EIO, "another device signalled an error, and " UNUSABLE },
	{ CUDA_ERROR_NOT_SUPPORTED, EOPNOTSUPP, NULL },
	{ CUDA_ERROR_NOT_PERMITTED, EPERM, NULL },
	{ CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, EEXIST, NULL },
	{ CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, EOPNOTSUPP, CAPTURING },
	{ CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, EOPNOTSUPP, CAPTURING },
};

bool pb_cuda_is_fault(CUresult result)
{
	switch ((int)result) {
	case ERROR_CONTAINED:
	case ERROR_TENSOR_MEMORY_LEAK:
	case CUDA_ERROR_MPS_CLIENT_TERMINATED:
	case CUDA_ERROR_EXTERNAL_DEVICE:
	case CUDA_ERROR_ASSERT:
	case CUDA_ERROR_HARDWARE_STACK_ERROR:
	case CUDA_ERROR_ILLEGAL_ADDRESS:
	case CUDA_ERROR_ILLEGAL_INSTRUCTION:
	case CUDA_ERROR_INVALID_ADDRESS_SPACE:
	case CUDA_ERROR_INVALID_PC:
	case CUDA_ERROR_LAUNCH_FAILED:
	case CUDA_ERROR_LAUNCH_TIMEOUT:
	case CUDA_ERROR_MISALIGNED_ADDRESS:
		return true;
	default:
		return false;
	}
}

int pb_cuda_fail(CUresult result, const char *what)
{
	const char *name, *remedy = "the kernel log (dmesg) may say more";
	int error = EIO;

	if (pb_cu.cuGetErrorName(result, &name) != CUDA_SUCCESS)
		name = "an unknown error";
	if (pb_cuda_is_fault(result))
		remedy = FAULTED;
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		if (meanings[i].result == result) {
			error = meanings[i].error;
			remedy = meanings[i].remedy;
		}
	}
	return pb_fail(-error, "cannot %s: %s (%d)%s%s", what, name, (int)result,
		       remedy ? "; " : "", remedy ? remedy : "");
}
