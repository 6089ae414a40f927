/* SPDX-License-Identifier: MIT */
/* The stand-in's GPU memory and registrations. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "state.h"

#define LINE 64
#define REGISTER_MAX (512 * GIB)

static struct range {
	uintptr_t start;
	size_t size; /* 0 if the entry is free */
	int gpu;
	bool on_gpu;
	char *bytes;	     /* what the GPU sees */
	char *clean;	     /* for an I/O registration: the CPU's view when it was last flushed */
	bool allocated;	     /* host memory that the driver owns */
	unsigned int chunks; /* if not 0, a bit for each DRIVER_CHUNK that is mapped */
} ranges[256];

#define END (ranges + ARRAY_SIZE(ranges))

static struct range *touched_by(uintptr_t start, size_t size)
{
	for (struct range *range = ranges; range < END; range++)
		if (range->size && start < range->start + range->size &&
		    range->start < start + size)
			return range;
	return NULL;
}

static bool holds(uintptr_t start, size_t size, uintptr_t address, size_t length)
{
	return address >= start && address + length <= start + size;
}

void map_in_chunks(const void *start, unsigned int mapped)
{
	LOCK();
	touched_by((uintptr_t)start, 1)->chunks = mapped;
}

static bool is_mapped(const struct range *range, uintptr_t address)
{
	return !range->chunks || range->chunks >> (address - range->start) / DRIVER_CHUNK & 1;
}

/* Outside the CPU's addresses, and running backwards from one registration to the next. */
static uintptr_t kernel_start(const struct range *range, int gpu)
{
	if (range->on_gpu || !driver_controls.own_addresses)
		return range->start;
	return range->start + ((uintptr_t)((END - range) * GPUS + gpu) << 52);
}

enum reach reach_of(CUdeviceptr address, size_t size)
{
	const struct range *range = touched_by(address, size);

	if (!range)
		return REACH_PAGEABLE;
	return holds(range->start, range->size, address, size) ? REACH_DIRECT : REACH_INVALID;
}

char *engine_bytes(CUdeviceptr address, size_t size)
{
	const struct range *range = touched_by(address, size);

	return range ? range->bytes + (address - range->start) : (char *)address;
}

char *kernel_bytes(CUdeviceptr address, size_t size, int gpu)
{
	for (const struct range *range = ranges; range < END; range++)
		if (holds(kernel_start(range, gpu), range->size, address, size) &&
		    (!range->on_gpu || range->gpu == gpu))
			return range->bytes + (address - kernel_start(range, gpu));
	misuse("a kernel was given an address that its GPU cannot reach");
}

char *peek(const void *pointer)
{
	LOCK();
	return engine_bytes((CUdeviceptr)pointer, 1);
}

void flush(const void *start, size_t size)
{
	LOCK();
	const struct range *range = touched_by((uintptr_t)start, size);

	if (!range || !range->clean)
		return;
	for (size_t at = pb_round_down((uintptr_t)start - range->start, LINE);
	     at < (uintptr_t)start - range->start + size; at += LINE) {
		char *cached = (char *)range->start + at;

		if (memcmp(cached, range->clean + at, LINE))
			memcpy(range->bytes + at, cached, LINE);
		memcpy(cached, range->bytes + at, LINE);
		memcpy(range->clean + at, cached, LINE);
	}
}

static struct range *add(void *start, size_t size, bool on_gpu)
{
	struct range *range = ranges;

	while (range->size)
		if (++range == END)
			misuse("allocations or registrations pile up");
	*range = (struct range){ (uintptr_t)start, size, current_context()->gpu, on_gpu,
				 .bytes = start };
	++*(on_gpu ? &driver_controls.holds.allocations : &driver_controls.holds.registrations);
	return range;
}

/* The addresses, and after them the bytes. */
static CUdeviceptr allocate(size_t size, int flags, int fd)
{
	char *space = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (space == MAP_FAILED || mmap(space + size, size, PROT_READ | PROT_WRITE,
					flags | MAP_FIXED, fd, 0) == MAP_FAILED)
		abort();
	add(space, size, true)->bytes += size;
	return (CUdeviceptr)space;
}

static void drop(struct range *range)
{
	if (range->on_gpu) {
		munmap((void *)range->start, 2 * range->size);
		driver_controls.holds.allocations--;
	} else {
		if (range->allocated)
			munmap((void *)range->start, range->size);
		free(range->clean);
		driver_controls.holds.registrations--;
	}
	range->size = 0;
}

void drop_memory(int gpu)
{
	for (struct range *range = ranges; range < END; range++)
		if (range->size && range->gpu == gpu)
			drop(range);
}

/* As in the real driver, freeing and unregistering wait for the GPU. */
static void release(uintptr_t start, bool on_gpu)
{
	struct range *range = ranges;

	while (!range->size || range->start != start || range->on_gpu != on_gpu)
		if (++range == END)
			misuse("something is freed or unregistered that is not held");
	if (msync((void *)pb_round_down(start, pb_page_size()), 1, MS_ASYNC))
		misuse("memory was unmapped before it was unregistered");
	run_all(on_gpu ? current_context() : NULL);
	drop(range);
}

static void answer(CUpointer_attribute question, void *result, const struct range *range,
		   CUdeviceptr pointer)
{
	uintptr_t start =
		kernel_start(range, current_context() ? current_context()->gpu : range->gpu);

	if (!is_mapped(range, pointer) && question != CU_POINTER_ATTRIBUTE_RANGE_START_ADDR &&
	    question != CU_POINTER_ATTRIBUTE_RANGE_SIZE)
		return;
	if (question == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
		*(unsigned int *)result = range->on_gpu ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
	else if (question == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
		*(int *)result = range->gpu;
	else if (question == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
		*(CUdeviceptr *)result = start;
	else if (question == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
		*(size_t *)result = range->size;
	else if (question == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
		*(CUdeviceptr *)result = start + (pointer - range->start);
	else if (question == CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR)
		*(CUdeviceptr *)result =
			range->chunks ? start + pb_round_down(pointer - start, DRIVER_CHUNK) :
					start;
	else if (question == CU_POINTER_ATTRIBUTE_MAPPING_SIZE)
		*(size_t *)result = range->chunks ? DRIVER_CHUNK : range->size;
	else if (question == CU_POINTER_ATTRIBUTE_MAPPED)
		*(bool *)result = true;
	else if (question != CU_POINTER_ATTRIBUTE_IS_MANAGED)
		misuse("the stand-in does not know this attribute");
}

static bool is_present(char *data, size_t size)
{
	unsigned char resident = 1;

	for (size_t at = 0; at < size && resident & 1; at += pb_page_size())
		if (mincore(data + at, 1, &resident))
			return false;
	return resident & 1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
	BEGIN(NEEDS_CONTEXT);
	if (size > GIB)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*address = allocate(pb_round_up(size, pb_page_size()), MAP_PRIVATE | MAP_ANONYMOUS, -1);
	return CUDA_SUCCESS;
}

/* The handle is the descriptor plus 1. See vulkan.c for what the file holds. */
CUresult cuImportExternalMemory(CUexternalMemory *handle,
				const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *exported)
{
	BEGIN(NEEDS_CONTEXT);
	char gpu;

	if (pread(exported->handle.fd, &gpu, 1, (off_t)exported->size) != 1 ||
	    gpu != current_context()->gpu)
		misuse("memory is imported with the wrong size, or from another GPU");
	*handle = (CUexternalMemory)((uintptr_t)exported->handle.fd + 1);
	driver_controls.holds.imports++;
	return CUDA_SUCCESS;
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory handle,
					 const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part)
{
	BEGIN(NEEDS_CONTEXT);
	*address = allocate(part->size, MAP_SHARED, (int)(uintptr_t)handle - 1);
	return CUDA_SUCCESS;
}

CUresult cuDestroyExternalMemory(CUexternalMemory handle)
{
	BEGIN_RELEASE(NEEDS_CONTEXT);
	if (close((int)(uintptr_t)handle - 1))
		misuse("an import is destroyed that does not exist");
	driver_controls.holds.imports--;
	return begun;
}

CUresult cuMemFree(CUdeviceptr address)
{
	BEGIN_RELEASE(NEEDS_CONTEXT);
	release(address, true);
	return begun;
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
	BEGIN(NEEDS_CONTEXT);
	*available = *total = GIB;
	return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *data, size_t size, unsigned int flags)
{
	BEGIN(NEEDS_CONTEXT);
	bool io = flags & CU_MEMHOSTREGISTER_IOMEMORY;
	struct range *range;

	++*(io ? &driver_controls.io_tries : &driver_controls.plain_tries);
	if (touched_by((uintptr_t)data, size))
		return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
	if (driver_controls.cannot_register)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (size >= REGISTER_MAX)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (io && driver_controls.rejects_io)
		return CUDA_ERROR_NOT_PERMITTED;
	if (io && driver_controls.needs_present && !is_present(data, size))
		return CUDA_ERROR_INVALID_VALUE;
	if (!io && driver_controls.rejects_plain && !DRIVER_IS_STAGING(size))
		return CUDA_ERROR_INVALID_VALUE;

	range = add(data, size, false);
	if (io && !driver_controls.snoops_io) {
		range->clean = malloc(2 * size);
		if (!range->clean)
			abort();
		range->bytes = mempcpy(range->clean, data, size);
		memcpy(range->bytes, data, size);
	}
	return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **data, size_t size, unsigned int flags)
{
	BEGIN(NEEDS_CONTEXT);
	*data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (*data == MAP_FAILED || !(flags & CU_MEMHOSTALLOC_DEVICEMAP))
		abort();
	add(*data, size, false)->allocated = true;
	return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *data)
{
	BEGIN_RELEASE(NEEDS_CONTEXT);
	release((uintptr_t)data, false);
	return begun;
}

CUresult cuMemHostUnregister(void *data)
{
	BEGIN_RELEASE(NEEDS_CONTEXT);
	release((uintptr_t)data, false);
	return begun;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *data, unsigned int flags)
{
	BEGIN(NEEDS_CONTEXT);
	const struct range *range = touched_by((uintptr_t)data, 1);

	if (!range || range->on_gpu || flags)
		return CUDA_ERROR_INVALID_VALUE;
	answer(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address, range, (CUdeviceptr)data);
	return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned int count, CUpointer_attribute *questions, void **results,
				CUdeviceptr pointer)
{
	BEGIN(NEEDS_START);
	const struct range *range = touched_by(pointer, 1);

	for (unsigned int i = 0; range && i < count; i++)
		answer(questions[i], results[i], range, pointer);
	return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
			       CUdeviceptr pointer)
{
	BEGIN(NEEDS_CONTEXT);
	return value && attribute && touched_by(pointer, 1) ? CUDA_SUCCESS :
							      CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr address, size_t size,
				       CUmemRangeHandleType type, unsigned long long flags)
{
	BEGIN(NEEDS_CONTEXT);
	if (reach_of(address, size) != REACH_DIRECT || !type || flags)
		return CUDA_ERROR_INVALID_VALUE;
	*(int *)handle = memfd_create("dma-buf", 0);
	return CUDA_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
