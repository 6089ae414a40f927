/* SPDX-License-Identifier: MIT */
#include "source/source.h"

#include <stdio.h>

#include "cuda/cuda.h"

/* The granularity at which GPU memory is mapped for peer devices, and exported. */
#define GPU_PAGE (64 * KIB)

/* The driver packs smaller allocations together, and aligns them to only 512 bytes. */
#define GPU_BLOCK (2 * MIB)

/* @mem->allocation, for memory with the option "mapped". */
struct mapped {
	struct pb_vulkan_memory vulkan;
	struct CUextMemory_st *imported;
};

/* @mem->state holds the epoch of the CUDA context that owns the memory. */
int pb_gpu_check(const struct pb_memory *mem)
{
	if (mem->gpu < 0 || pb_cuda_epoch(mem->gpu) == (uintptr_t)mem->state)
		return 0;
	return pb_fail(-ENODEV,
		       "this buffer's memory was freed when GPU %d was reset; close the "
		       "buffer and open it again",
		       mem->gpu);
}

static void close_gpu(struct pb_memory *mem, bool inherited)
{
	struct pb_cuda_scope scope;

	if (inherited || pb_gpu_check(mem) || pb_cuda_enter(&scope, mem->gpu))
		return;
	pb_cuda_free(mem->allocation);
	pb_cuda_leave(&scope);
}

/* A reset ends only CUDA's import. The memory is Vulkan's, and stays until it is freed here. */
static void close_mapped(struct pb_memory *mem, bool inherited)
{
	struct mapped *mapped = mem->allocation;
	struct pb_cuda_scope scope;

	if (!inherited && !pb_gpu_check(mem) && !pb_cuda_enter(&scope, mem->gpu)) {
		pb_cuda_drain(); /* freeing an import is not promised to wait for kernels */
		pb_cuda_unimport(mem->data, mapped->imported);
		pb_cuda_leave(&scope);
	}
	if (!inherited)
		pb_vulkan_free(&mapped->vulkan);
	free(mapped);
}

static const struct pb_source allocated_source = { .name = "gpu", .close = close_gpu };
static const struct pb_source mapped_source = { .name = "gpu", .close = close_mapped };
static const struct pb_source host_source = { .name = "mapped gpu" };
static const struct pb_source wrapped_source = { .name = "wrap" };

static void describe(struct pb_memory *mem, const struct pb_cuda_scope *scope, size_t size)
{
	mem->state = (void *)(uintptr_t)scope->epoch;
	mem->gpu = scope->gpu;
	mem->size = size;
	mem->map = mem->data;
	mem->page_size = GPU_PAGE;
	mem->locked = true;
	mem->cache = mem->host ? PHYSBUF_CACHE_WRITE_COMBINING : PHYSBUF_CACHE_UNKNOWN;
	snprintf(mem->cache_evidence, sizeof(mem->cache_evidence), "%s",
		 mem->host ? "Vulkan lists it as GPU memory that the CPU maps and does not cache" :
			     "the CPU has no mapping of GPU memory");
}

static int allocate(struct pb_memory *mem, size_t size)
{
	int ret;

	mem->map_size = pb_round_up(size, GPU_PAGE);
	ret = pb_cuda_alloc(&mem->allocation,
			    mem->map_size + (mem->map_size < GPU_BLOCK ? GPU_PAGE : 0));
	if (ret)
		return ret;

	mem->source = &allocated_source;
	mem->data = mem->allocation;
	if (mem->map_size < GPU_BLOCK)
		mem->data = (void *)pb_round_up((uintptr_t)mem->allocation, GPU_PAGE);
	return 0;
}

static int allocate_mapped(struct pb_memory *mem, size_t size, int gpu)
{
	struct mapped *mapped = malloc(sizeof(*mapped));
	int fd, ret;

	if (!mapped)
		return pb_fail(-ENOMEM, "out of memory for a buffer's handle");
	mem->map_size = pb_round_up(size, GPU_BLOCK);
	ret = pb_vulkan_alloc(&mapped->vulkan, &fd, gpu, mem->map_size);
	if (ret)
		goto err_free;
	ret = pb_cuda_import(&mem->data, &mapped->imported, fd, mem->map_size);
	if (ret)
		goto err_vulkan;

	mem->source = &mapped_source;
	mem->allocation = mapped;
	mem->host = mapped->vulkan.host;
	return 0;

err_vulkan:
	pb_vulkan_free(&mapped->vulkan);
err_free:
	free(mapped);
	return ret;
}

int pb_gpu_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	struct pb_cuda_scope scope;
	int gpu = spec->gpu >= 0 ? spec->gpu : pb_cuda_active_gpu();
	int ret = pb_cuda_enter(&scope, MAX(gpu, 0));

	if (ret)
		return ret;
	ret = spec->mapped ? allocate_mapped(mem, spec->size, scope.gpu) :
			     allocate(mem, spec->size);
	pb_cuda_leave(&scope);
	if (ret)
		return ret;

	mem->allocated = true;
	describe(mem, &scope, spec->size);
	return 0;
}

struct pb_memory pb_gpu_host_memory(const struct pb_memory *mem)
{
	struct pb_memory host = *mem;

	host.source = &host_source;
	host.data = host.map = mem->host;
	host.state = host.allocation = host.host = NULL;
	host.gpu = -1;
	host.ram = host.io = host.gpu_bar = true;
	return host;
}

int pb_gpu_wrap(struct pb_memory *mem, const struct pb_spec *spec)
{
	struct pb_cuda_pointer pointer;
	struct pb_cuda_scope scope;
	size_t available;
	int ret;

	/* Treat a pointer that CUDA does not know as GPU memory as a host mapping. */
	if (pb_cuda_locate_range(spec->data, spec->size, &pointer) || pointer.type != PB_MEMORY_GPU)
		return 1;

	available = pointer.end - (uintptr_t)spec->data;
	if (spec->size > available)
		return pb_fail(-EFAULT,
			       "cannot wrap %zu bytes at %p: the GPU allocation ends after "
			       "%zu; wrap less",
			       (size_t)spec->size, spec->data, available);
	if (spec->gpu >= 0 && spec->gpu != pointer.gpu)
		return pb_fail(-EINVAL, "%p is on GPU %d, not on gpu=%d; leave the option out",
			       spec->data, pointer.gpu, spec->gpu);
	if (spec->cuda == PB_CUDA_OFF || spec->cuda == PB_CUDA_IO)
		return pb_fail(-EINVAL,
			       "the option \"cuda\" does not apply to GPU memory; remove it");

	ret = pb_cuda_enter(&scope, pointer.gpu);
	if (ret)
		return ret;
	pb_cuda_leave(&scope);

	mem->source = &wrapped_source;
	mem->data = spec->data;
	mem->map_size = spec->size;
	describe(mem, &scope, spec->size);
	return 0;
}
