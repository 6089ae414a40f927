/* SPDX-License-Identifier: MIT */
#include "support/bar.h"

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define NVIDIA 0x10de
#define HANDLE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT

struct bar_handles {
	VkInstance instance;
	VkPhysicalDevice gpu;
	VkDevice device;
	VkDeviceMemory memory;
	cudaExternalMemory_t imported;
};

static const char *open_device(struct bar_handles *h)
{
	const char *extension = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
	const VkInstanceCreateInfo instance = {
		.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		.pApplicationInfo =
			&(VkApplicationInfo){ .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
					      .apiVersion = VK_API_VERSION_1_1 },
	};
	const VkDeviceCreateInfo device = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		.queueCreateInfoCount = 1,
		.pQueueCreateInfos =
			&(VkDeviceQueueCreateInfo){
				.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
				.queueCount = 1,
				.pQueuePriorities = &(float){ 1 },
			},
		.enabledExtensionCount = 1,
		.ppEnabledExtensionNames = &extension,
	};
	VkPhysicalDevice gpus[16];
	uint32_t count = 16;

	if (vkCreateInstance(&instance, NULL, &h->instance) ||
	    vkEnumeratePhysicalDevices(h->instance, &count, gpus) < 0)
		return "Vulkan does not start; check VK_DRIVER_FILES";
	for (uint32_t i = 0; i < count && !h->gpu; i++) {
		VkPhysicalDeviceProperties properties;

		vkGetPhysicalDeviceProperties(gpus[i], &properties);
		if (properties.vendorID == NVIDIA)
			h->gpu = gpus[i];
	}
	if (!h->gpu || vkCreateDevice(h->gpu, &device, NULL, &h->device))
		return "Vulkan has no NVIDIA GPU";
	return NULL;
}

static const char *map_memory(struct bar *bar, struct bar_handles *h)
{
	const unsigned int wanted =
		VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
	VkMemoryAllocateInfo request = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		.pNext =
			&(VkExportMemoryAllocateInfo){
				.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
				.handleTypes = HANDLE_TYPE },
		.allocationSize = bar->size,
	};
	VkPhysicalDeviceMemoryProperties kinds;

	vkGetPhysicalDeviceMemoryProperties(h->gpu, &kinds);
	while ((kinds.memoryTypes[request.memoryTypeIndex].propertyFlags & wanted) != wanted)
		if (++request.memoryTypeIndex == kinds.memoryTypeCount)
			return "the GPU shows none of its memory to the CPU";

	if (vkAllocateMemory(h->device, &request, NULL, &h->memory) ||
	    vkMapMemory(h->device, h->memory, 0, bar->size, 0, &bar->host))
		return "the BAR has no room";
	return NULL;
}

static const char *import_memory(struct bar *bar, struct bar_handles *h)
{
	PFN_vkGetMemoryFdKHR get_fd =
		(PFN_vkGetMemoryFdKHR)vkGetDeviceProcAddr(h->device, "vkGetMemoryFdKHR");
	const VkMemoryGetFdInfoKHR request = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
		.memory = h->memory,
		.handleType = HANDLE_TYPE,
	};
	struct cudaExternalMemoryHandleDesc handle = { .type = cudaExternalMemoryHandleTypeOpaqueFd,
						       .size = bar->size };
	const struct cudaExternalMemoryBufferDesc whole = { .size = bar->size };

	if (!get_fd || get_fd(h->device, &request, &handle.handle.fd) ||
	    cudaImportExternalMemory(&h->imported, &handle) ||
	    cudaExternalMemoryGetMappedBuffer(&bar->device, h->imported, &whole))
		return "CUDA does not import the memory";
	return NULL;
}

/* Measured here, not by the library: the fixture must not depend on what it tests. */
static bool reads_slowly(const volatile char *byte)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < 1000; i++)
		(void)*byte;
	clock_gettime(CLOCK_MONOTONIC, &end);
	return (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec > 100000;
}

int bar_open(struct bar *bar, size_t size)
{
	struct bar_handles *h = calloc(1, sizeof(*h));
	const char *failure = h ? open_device(h) : "out of memory";

	*bar = (struct bar){ .size = size, .handles = h };
	if (!failure)
		failure = map_memory(bar, h);
	if (!failure)
		failure = import_memory(bar, h);
	if (!failure && !reads_slowly(bar->host))
		failure = "the mapping is cached";
	if (!failure)
		return 0;

	fprintf(stderr, "no uncached memory: %s\n", failure);
	bar_close(bar);
	return -1;
}

void bar_close(struct bar *bar)
{
	struct bar_handles *h = bar->handles;

	if (!h)
		return;
	if (bar->device)
		cudaFree(bar->device);
	if (h->imported)
		cudaDestroyExternalMemory(h->imported);
	if (h->device) {
		vkFreeMemory(h->device, h->memory, NULL);
		vkDestroyDevice(h->device, NULL);
	}
	if (h->instance)
		vkDestroyInstance(h->instance, NULL);
	free(h);
	*bar = (struct bar){ 0 };
}
