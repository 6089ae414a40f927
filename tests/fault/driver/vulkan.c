/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for libvulkan.so.1, whose memory is a memfd. It lists the GPUs in the opposite order
 * to CUDA's, and takes its settings from the stand-in for CUDA.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include "state.h"

#define BAR_SIZE (256 * MIB)
#define BAR_TYPE 1

/* A child inherits a driver's descriptors, so keep these above the numbers that the tests check. */
#define FIRST_FD 512

#define MAY_FAIL()                                                                \
	if (driver_controls.should_fail && driver_controls.should_fail(__func__)) \
	return VK_ERROR_OUT_OF_HOST_MEMORY

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-inconsistent-declaration-parameter-name) */

struct VkDeviceMemory_T {
	int fd;
	void *map;
	size_t size;
};

/* A handle to a GPU or to its device is the GPU's number plus 1. */
static int gpu_of(const void *handle)
{
	return (int)(uintptr_t)handle - 1;
}

VkResult vkCreateInstance(const VkInstanceCreateInfo *request, const VkAllocationCallbacks *unused,
			  VkInstance *instance)
{
	MAY_FAIL();
	*instance = (VkInstance)1;
	driver_controls.holds.vulkan++;
	return VK_SUCCESS;
}

void vkDestroyInstance(VkInstance instance, const VkAllocationCallbacks *unused)
{
	driver_controls.holds.vulkan--;
}

VkResult vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *gpus)
{
	MAY_FAIL();
	*count = GPUS;
	for (uintptr_t i = 0; i < GPUS; i++)
		gpus[i] = (VkPhysicalDevice)(GPUS - i);
	return VK_SUCCESS;
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2 *properties)
{
	VkPhysicalDeviceIDProperties *id = properties->pNext;

	memset(id->deviceUUID, UUID_BYTE(gpu_of(gpu)), VK_UUID_SIZE);
}

void vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice gpu,
					 VkPhysicalDeviceMemoryProperties *memory)
{
	*memory = (VkPhysicalDeviceMemoryProperties){
		.memoryTypeCount = 2,
		.memoryTypes = { { VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0 },
				 [BAR_TYPE] = { VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT |
							VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
							VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
						1 } },
		.memoryHeapCount = 2,
		.memoryHeaps = { { .size = GIB }, { .size = BAR_SIZE } },
	};
}

VkResult vkCreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo *request,
			const VkAllocationCallbacks *unused, VkDevice *device)
{
	MAY_FAIL();
	*device = (VkDevice)gpu;
	driver_controls.holds.vulkan++;
	return VK_SUCCESS;
}

void vkDestroyDevice(VkDevice device, const VkAllocationCallbacks *unused)
{
	driver_controls.holds.vulkan--;
}

VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *request,
			  const VkAllocationCallbacks *unused, VkDeviceMemory *memory)
{
	const char gpu = (char)gpu_of(device);
	int fd;

	MAY_FAIL();
	if (request->memoryTypeIndex != BAR_TYPE || request->allocationSize > BAR_SIZE)
		misuse("Vulkan is asked for memory that it cannot map");
	*memory = malloc(sizeof(**memory));
	if (!*memory)
		abort();
	fd = memfd_create("bar", MFD_CLOEXEC);
	**memory = (struct VkDeviceMemory_T){ .fd = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FD),
					      .size = request->allocationSize };
	close(fd);
	/* The byte after the memory tells CUDA which GPU it is on. */
	if (pwrite((*memory)->fd, &gpu, 1, (off_t)(*memory)->size) != 1)
		abort();
	driver_controls.holds.vulkan++;
	return VK_SUCCESS;
}

VkResult vkMapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
		     VkMemoryMapFlags flags, void **data)
{
	MAY_FAIL();
	*data = memory->map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, 0);
	return VK_SUCCESS;
}

VkResult vkGetMemoryFdKHR(VkDevice device, const VkMemoryGetFdInfoKHR *request, int *fd)
{
	MAY_FAIL();
	*fd = fcntl(request->memory->fd, F_DUPFD_CLOEXEC, FIRST_FD);
	return VK_SUCCESS;
}

void vkFreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *unused)
{
	if (memory->map)
		munmap(memory->map, memory->size);
	close(memory->fd);
	free(memory);
	driver_controls.holds.vulkan--;
}

#define OFFER(call)               \
	if (!strcmp(name, #call)) \
	return (PFN_vkVoidFunction)(call)

PFN_vkVoidFunction vkGetDeviceProcAddr(VkDevice device, const char *name)
{
	OFFER(vkGetMemoryFdKHR);
	misuse("the stand-in lacks this Vulkan call");
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name)
{
	OFFER(vkAllocateMemory);
	OFFER(vkCreateDevice);
	OFFER(vkCreateInstance);
	OFFER(vkDestroyDevice);
	OFFER(vkDestroyInstance);
	OFFER(vkEnumeratePhysicalDevices);
	OFFER(vkFreeMemory);
	OFFER(vkGetDeviceProcAddr);
	OFFER(vkGetPhysicalDeviceMemoryProperties);
	OFFER(vkGetPhysicalDeviceProperties2);
	OFFER(vkMapMemory);
	misuse("the stand-in lacks this Vulkan call");
}

/* NOLINTEND(misc-unused-parameters, readability-inconsistent-declaration-parameter-name) */
