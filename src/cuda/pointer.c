/* SPDX-License-Identifier: MIT */
/* Asking the driver what a pointer is, and how far its memory goes. */
#include <sys/mman.h>

#include "cuda/driver.h"

/* What the driver says about an address. It leaves out what does not apply. */
struct answers {
	unsigned int type;
	int gpu;
	CUdeviceptr start;
	size_t size;
	CUdeviceptr device_address;
	CUdeviceptr mapping; /* one cuMemMap() call's part of the range */
	size_t mapping_size;
	uint64_t mapped, managed; /* Booleans, whose width is not documented */
};

/* Each kind of query asks for that many of the attributes, since every one takes time. */
enum query {
	QUERY_RANGE = 4,
	QUERY_DEVICE_ADDRESS = 5,
	QUERY_MAPPING = 7,
	QUERY_ALL = 9,
};

static CUresult ask(struct answers *answers, uintptr_t address, enum query count)
{
	CUpointer_attribute attributes[QUERY_ALL] = {
		CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
		CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
		CU_POINTER_ATTRIBUTE_DEVICE_POINTER,   CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
		CU_POINTER_ATTRIBUTE_MAPPING_SIZE,     CU_POINTER_ATTRIBUTE_MAPPED,
		CU_POINTER_ATTRIBUTE_IS_MANAGED,
	};
	void *values[QUERY_ALL] = {
		&answers->type,		  &answers->gpu,
		&answers->start,	  &answers->size,
		&answers->device_address, &answers->mapping,
		&answers->mapping_size,	  &answers->mapped,
		&answers->managed,
	};

	*answers = (struct answers){ .gpu = -1 };
	return pb_cu.cuPointerGetAttributes(count, attributes, values, address);
}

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

static int locate(const void *pointer, struct pb_cuda_pointer *where, struct answers *answers,
		  enum query query)
{
	uintptr_t address = (uintptr_t)pointer, start;
	CUresult result;

	*where = (struct pb_cuda_pointer){ .type = PB_MEMORY_PAGEABLE,
					   .gpu = -1,
					   .end = UINTPTR_MAX };
	if (!pb_cuda_usable()) {
		int ret = pb_cuda_present() ? check_accessible(pointer) : 0;

		if (ret <= 0)
			return ret;
	}

	/* The later values depend on the kind of memory, and on a context that may be missing. */
	result = ask(answers, address, query);
	if (result && result != CUDA_ERROR_NOT_INITIALIZED && query > QUERY_DEVICE_ADDRESS)
		result = ask(answers, address, QUERY_DEVICE_ADDRESS);
	if (result && result != CUDA_ERROR_NOT_INITIALIZED)
		result = ask(answers, address, QUERY_RANGE);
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
	if (!answers->type)
		return 0;

	where->type = answers->type == CU_MEMORYTYPE_HOST ? PB_MEMORY_PINNED : PB_MEMORY_GPU;
	where->gpu = answers->gpu;
	where->device_address = answers->device_address;

	/* The range is in device addresses where a registration has ones of its own. */
	start = answers->start;
	if (answers->device_address && address - start >= answers->size)
		start += address - answers->device_address;
	if (address - start < answers->size) {
		where->start = start;
		where->end = start + answers->size;
	}
	return 0;
}

int pb_cuda_locate(const void *pointer, struct pb_cuda_pointer *where)
{
	struct answers answers;

	return locate(pointer, where, &answers, QUERY_DEVICE_ADDRESS);
}

static bool in_mapping(const struct answers *answers, uintptr_t address)
{
	return address - answers->mapping < answers->mapping_size;
}

/* Follow adjacent mappings from @at to @wanted. Where the driver cannot say, trust the range. */
static uintptr_t find_mapped_end(uintptr_t at, uintptr_t wanted)
{
	struct answers answers;

	while (at < wanted) {
		if (ask(&answers, at, QUERY_ALL) || answers.managed)
			return wanted;
		if (!answers.mapped)
			break;
		at = in_mapping(&answers, at) ? answers.mapping + answers.mapping_size : wanted;
	}
	return at;
}

int pb_cuda_locate_range(const void *pointer, size_t size, struct pb_cuda_pointer *where)
{
	uintptr_t start = (uintptr_t)pointer, end = start, wanted;
	struct answers answers = { 0 };
	int ret = locate(pointer, where, &answers, QUERY_MAPPING);

	if (ret)
		return ret;
	if (where->type == PB_MEMORY_PAGEABLE && start - answers.start < answers.size &&
	    !is_accessible(pointer))
		return pb_fail(-EFAULT,
			       "%p is in a range from cuMemAddressReserve(), but no memory is "
			       "mapped there; check the pointer",
			       pointer);
	if (where->type != PB_MEMORY_GPU)
		return 0;

	wanted = MIN(start + size, where->end);
	if (in_mapping(&answers, start)) {
		start = answers.mapping;
		end = start + answers.mapping_size;
	}
	where->start = MAX(where->start, start);
	end = find_mapped_end(end, wanted);
	where->end = MIN(where->end, end);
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
