/* SPDX-License-Identifier: MIT */
/* GPU memory that the CPU can map through the GPU's BAR. Vulkan offers it, and CUDA does not. */
#pragma once

#include <stddef.h>

struct pb_vulkan_device;

struct pb_vulkan_memory {
	const struct pb_vulkan_device *device;
	unsigned long long handle; /* a VkDeviceMemory */
	void *host;		   /* the write-combining mapping */
};

/*
 * pb_vulkan_alloc() - Allocate and map @size bytes on CUDA device @gpu.
 *
 * The first call for a GPU loads and starts Vulkan. On success the caller owns *@fd, through which
 * CUDA can import the memory.
 */
int pb_vulkan_alloc(struct pb_vulkan_memory *memory, int *fd, int gpu, size_t size);
void pb_vulkan_free(const struct pb_vulkan_memory *memory);
