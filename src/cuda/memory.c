/* SPDX-License-Identifier: MIT */
/* Registrations and GPU memory. */
#include <fcntl.h>

#include "cuda/driver.h"

/* From driver 580 on, a larger registration fails as "out of memory", however much is free. */
#define REGISTER_MAX (512 * GIB)

int pb_cuda_device_address(const void *host, uintptr_t *device_address)
{
	CUdeviceptr address;
	int ret = pb_cuda_check(pb_cu.cuMemHostGetDevicePointer(&address, (void *)host, 0),
				"map registered memory for kernels");

	if (!ret)
		*device_address = address;
	return ret;
}

int pb_cuda_register(void *data, size_t size, unsigned int flags, uintptr_t *device_address)
{
	PB_RELAX_CAPTURE();
	unsigned int how = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
	int ret;

	if (flags & PB_REGISTER_IO)
		how |= CU_MEMHOSTREGISTER_IOMEMORY;
	if (flags & PB_REGISTER_READONLY)
		how |= CU_MEMHOSTREGISTER_READ_ONLY;

	ret = pb_cuda_check(pb_cu.cuMemHostRegister(data, size, how),
			    flags & PB_REGISTER_IO ? "register it as I/O memory" :
						     "register it as pageable memory");
	if (ret == -ENOMEM && size >= REGISTER_MAX)
		return pb_fail(ret,
			       "cannot register %s: the driver takes less than %s in one "
			       "call; open the memory as several buffers",
			       PB_SIZE(size), PB_SIZE(REGISTER_MAX));
	if (ret)
		return ret;

	ret = pb_cuda_device_address(data, device_address);
	if (ret)
		pb_cuda_unregister(data);
	return ret;
}

void pb_cuda_unregister(void *data)
{
	PB_RELAX_CAPTURE();

	pb_cu.cuMemHostUnregister(data);
}

int pb_cuda_alloc_host(void **data, size_t size, uintptr_t *device_address)
{
	PB_RELAX_CAPTURE();
	unsigned int how = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
	void *host;
	int ret = pb_cuda_check(pb_cu.cuMemHostAlloc(&host, size, how), "allocate pinned memory");

	if (ret)
		return ret;
	ret = pb_cuda_device_address(host, device_address);
	if (ret)
		pb_cuda_free_host(host);
	else
		*data = host;
	return ret;
}

void pb_cuda_free_host(void *data)
{
	PB_RELAX_CAPTURE();

	pb_cu.cuMemFreeHost(data);
}

int pb_cuda_alloc(void **data, size_t size)
{
	PB_RELAX_CAPTURE();
	size_t available, total;
	CUdeviceptr address;
	CUresult result = pb_cu.cuMemAlloc(&address, size);

	if (result == CUDA_ERROR_OUT_OF_MEMORY && !pb_cu.cuMemGetInfo(&available, &total))
		return pb_fail(-ENOMEM,
			       "needs %s of GPU memory, has %s free of %s; ask for less, "
			       "or see what holds it with nvidia-smi",
			       PB_SIZE(size), PB_SIZE(available), PB_SIZE(total));
	if (result)
		return pb_cuda_fail(result, "allocate GPU memory");

	*data = (void *)address;
	return 0;
}

void pb_cuda_free(void *data)
{
	PB_RELAX_CAPTURE();

	pb_cu.cuMemFree((CUdeviceptr)data);
}

int pb_cuda_export_dmabuf(void *data, size_t size, int *fd)
{
	PB_RELAX_CAPTURE();
	unsigned int on = 1;
	int exported, ret;

	ret = pb_cuda_check(pb_cu.cuMemGetHandleForAddressRange(&exported, (CUdeviceptr)data, size,
								CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
								0),
			    "export GPU memory as a dma-buf");
	if (ret)
		return ret;

	/*
	 * Make the application's synchronous copies complete before they return, as a peer device
	 * needs. Memory from the virtual memory API rejects this, and is exported all the same.
	 */
	pb_cu.cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)data);
	if (fcntl(exported, F_SETFD, FD_CLOEXEC)) {
		ret = pb_fail(-errno, "cannot keep the dma-buf from programs that are run: %m");
		pb_close(exported);
		return ret;
	}
	*fd = exported;
	return 0;
}

int pb_cuda_import(void **data, struct CUextMemory_st **handle, int fd, size_t size)
{
	PB_RELAX_CAPTURE();
	const CUDA_EXTERNAL_MEMORY_HANDLE_DESC exported = {
		.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, .handle.fd = fd, .size = size
	};
	const CUDA_EXTERNAL_MEMORY_BUFFER_DESC whole = { .size = size };
	CUdeviceptr address;
	int ret = pb_cuda_check(pb_cu.cuImportExternalMemory(handle, &exported),
				"import GPU memory from Vulkan");

	if (ret) {
		pb_close(fd); /* the driver takes it only on success */
		return ret;
	}
	ret = pb_cuda_check(pb_cu.cuExternalMemoryGetMappedBuffer(&address, *handle, &whole),
			    "map GPU memory from Vulkan");
	if (ret)
		pb_cu.cuDestroyExternalMemory(*handle);
	else
		*data = (void *)address;
	return ret;
}

void pb_cuda_unimport(void *data, struct CUextMemory_st *handle)
{
	PB_RELAX_CAPTURE();

	pb_cuda_free(data);
	pb_cu.cuDestroyExternalMemory(handle);
}
