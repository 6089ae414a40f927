/* SPDX-License-Identifier: MIT */
/* Pointers, registrations and GPU memory. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/fork.h"
#include "base/size.h"
#include "cuda/driver.h"

/* From driver 580 on, a larger registration fails as "out of memory", however much is free. */
#define REGISTER_MAX (512 * GIB)

/* Where the driver cannot be asked, the kernel can still say that memory is not a GPU's. */
static bool is_accessible(const void *pointer)
{
	void *page = (void *)pb_round_down((uintptr_t)pointer, pb_page_size());

	return !madvise(page, 1, MADV_POPULATE_READ);
}

/* For a forked child, or a driver that is too old. Returns 1 if it can be asked after all. */
static int check_accessible(const void *pointer)
{
	int ret;

	if (is_accessible(pointer))
		return 0;
	ret = pb_cuda_start();
	if (ret > 0)
		return 1;
	return pb_fail(ret,
		       "%p is not pageable memory, and %s; if it is a device's mapping, wrap it",
		       pointer, physbuf_error());
}

int pb_cuda_locate(const void *pointer, struct pb_cuda_pointer *where)
{
	CUpointer_attribute attributes[] = {
		CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
		CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
		CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
	};
	CUdeviceptr start = 0, device_address = 0;
	unsigned int type = 0;
	size_t size = 0;
	int gpu = -1;
	void *values[] = { &type, &gpu, &start, &size, &device_address };
	CUresult result;

	*where = (struct pb_cuda_pointer){ .type = PB_MEMORY_PAGEABLE,
					   .gpu = -1,
					   .end = UINTPTR_MAX };
	if (!pb_cuda_usable()) {
		int ret = pb_cuda_present() ? check_accessible(pointer) : 0;

		if (ret <= 0)
			return ret;
	}

	result = pb_cu.cuPointerGetAttributes(ARRAY_SIZE(attributes), attributes, values,
					      (CUdeviceptr)pointer);
	/* The last value depends on the current context, which may be missing or out of reach. */
	if (result && result != CUDA_ERROR_NOT_INITIALIZED)
		result = pb_cu.cuPointerGetAttributes(ARRAY_SIZE(attributes) - 1, attributes,
						      values, (CUdeviceptr)pointer);
	switch (result) {
	case CUDA_SUCCESS:
		break;
	case CUDA_ERROR_NOT_INITIALIZED:
	case CUDA_ERROR_DEINITIALIZED:
	case CUDA_ERROR_NO_DEVICE:
	case CUDA_ERROR_STUB_LIBRARY:
	case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
		return 0; /* CUDA is not running, so no pointer is a GPU's */
	default:
		/* A fault or a reset must not stop copies of host memory. */
		if (is_accessible(pointer))
			return 0;
		return pb_cuda_fail(result, "ask CUDA what a pointer is");
	}
	if (!type)
		return 0;

	where->type = type == CU_MEMORYTYPE_HOST ? PB_MEMORY_PINNED : PB_MEMORY_GPU;
	where->gpu = gpu;
	where->device_address = device_address;

	/* The range is in device addresses where a registration has ones of its own. */
	if (device_address && (uintptr_t)pointer - start >= size)
		start += (uintptr_t)pointer - device_address;
	if ((uintptr_t)pointer - start < size) {
		where->start = start;
		where->end = start + size;
	}
	return 0;
}

enum pb_memory_type pb_cuda_memory_type(const void *pointer)
{
	CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
	unsigned int type = 0;
	void *value = &type;
	CUresult result;

	if (!pb_cuda_usable())
		return PB_MEMORY_GPU;
	result = pb_cu.cuPointerGetAttributes(1, &attribute, &value, (CUdeviceptr)pointer);
	if (result)
		return result == CUDA_ERROR_NOT_INITIALIZED ? PB_MEMORY_PAGEABLE : PB_MEMORY_GPU;
	if (!type)
		return PB_MEMORY_PAGEABLE;
	return type == CU_MEMORYTYPE_HOST ? PB_MEMORY_PINNED : PB_MEMORY_GPU;
}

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
	pb_cu.cuMemHostUnregister(data);
}

int pb_cuda_alloc(void **data, size_t size)
{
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
	pb_cu.cuMemFree((CUdeviceptr)data);
}

int pb_cuda_export_dmabuf(void *data, size_t size, int *fd)
{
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
