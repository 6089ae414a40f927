/* SPDX-License-Identifier: MIT */
#include "source/source.h"

#if PB_HAVE_VULKAN

#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include "base/dlopen_note.h"
#include "cuda/cuda.h"

#define LOADER "libvulkan.so.1"
PB_DLOPEN_NOTE(LOADER, "vulkan", "suggested", "GPU memory that the CPU maps");

#define HANDLE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT

#define CHECK_DRIVER                                                                        \
	"check that vulkaninfo lists the GPU; NVIDIA's Vulkan driver needs libEGL, and in " \
	"a container NVIDIA_DRIVER_CAPABILITIES must include graphics"

#define INSTANCE_CALLS(X)                      \
	X(vkAllocateMemory)                    \
	X(vkCreateDevice)                      \
	X(vkDestroyDevice)                     \
	X(vkDestroyInstance)                   \
	X(vkEnumeratePhysicalDevices)          \
	X(vkFreeMemory)                        \
	X(vkGetDeviceProcAddr)                 \
	X(vkGetPhysicalDeviceMemoryProperties) \
	X(vkGetPhysicalDeviceProperties2)      \
	X(vkMapMemory)

#define MEMBER(name) PFN_##name name;
#define LOOK_UP(name) vk->name = (PFN_##name)look_up(vk->instance, #name);

struct pb_vulkan_device {
	VkInstance instance;
	VkPhysicalDevice gpu;
	VkDevice device;
	uint32_t memory_type;
	uint64_t bar_size;
	INSTANCE_CALLS(MEMBER)
	MEMBER(vkGetMemoryFdKHR)
};

/* Kept until the process exits, because starting Vulkan takes 0.2 seconds. */
static struct pb_vulkan_device *_Atomic devices[PB_GPUS_MAX];

static int create_instance(struct pb_vulkan_device *vk)
{
	static const VkApplicationInfo application = { VK_STRUCTURE_TYPE_APPLICATION_INFO,
						       .apiVersion = VK_API_VERSION_1_1 };
	static const VkInstanceCreateInfo request = { VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
						      .pApplicationInfo = &application };
	void *loader = dlopen(LOADER, RTLD_LAZY);
	PFN_vkGetInstanceProcAddr look_up = loader ? dlsym(loader, "vkGetInstanceProcAddr") : NULL;
	VkInstance instance;
	VkResult result;

	if (!look_up)
		return pb_fail(-EOPNOTSUPP,
			       "the option \"mapped\" needs the Vulkan loader, which did not load "
			       "(%s); install libvulkan1 or vulkan-loader",
			       dlerror());

	result = ((PFN_vkCreateInstance)look_up(NULL, "vkCreateInstance"))(&request, NULL,
									   &instance);
	if (result)
		return pb_fail(-EOPNOTSUPP,
			       "the option \"mapped\" needs Vulkan 1.1, which did not start "
			       "(VkResult %d); " CHECK_DRIVER,
			       result);
	vk->instance = instance;
	INSTANCE_CALLS(LOOK_UP)
	return 0;
}

/* The two APIs number GPUs differently, and only CUDA obeys CUDA_VISIBLE_DEVICES. */
static int find_gpu(struct pb_vulkan_device *vk, int gpu)
{
	VkPhysicalDevice found[PB_GPUS_MAX];
	uint32_t count = ARRAY_SIZE(found);
	char uuid[PB_UUID_SIZE];
	int ret = pb_cuda_uuid(gpu, uuid);

	if (ret)
		return ret;
	if (vk->vkEnumeratePhysicalDevices(vk->instance, &count, found) < 0)
		count = 0;
	for (uint32_t i = 0; i < count; i++) {
		VkPhysicalDeviceIDProperties id = {
			.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES
		};
		VkPhysicalDeviceProperties2 properties = {
			.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &id
		};

		vk->vkGetPhysicalDeviceProperties2(found[i], &properties);
		if (!memcmp(id.deviceUUID, uuid, sizeof(uuid))) {
			vk->gpu = found[i];
			return 0;
		}
	}
	return pb_fail(-EOPNOTSUPP,
		       "the option \"mapped\" needs Vulkan, and GPU %d is not among its %u "
		       "devices; " CHECK_DRIVER,
		       gpu, count);
}

static int find_memory_type(struct pb_vulkan_device *vk, int gpu)
{
	const VkFlags wanted = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT |
			       VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
			       VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
	VkPhysicalDeviceMemoryProperties memory;

	vk->vkGetPhysicalDeviceMemoryProperties(vk->gpu, &memory);
	for (uint32_t i = 0; i < memory.memoryTypeCount; i++) {
		const VkMemoryType *type = &memory.memoryTypes[i];

		if ((type->propertyFlags & (wanted | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)) ==
		    wanted) {
			vk->memory_type = i;
			vk->bar_size = memory.memoryHeaps[type->heapIndex].size;
			return 0;
		}
	}
	return pb_fail(-EOPNOTSUPP,
		       "GPU %d exposes none of its memory to the CPU through a BAR; use a host "
		       "buffer with physbuf_gpu_pointer()",
		       gpu);
}

static int create_device(struct pb_vulkan_device *vk, int gpu)
{
	static const char *const extension = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
	static const float priority = 0;
	/* Nothing is ever submitted, but a device must have a queue. */
	static const VkDeviceQueueCreateInfo queue = { VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
						       .queueCount = 1,
						       .pQueuePriorities = &priority };
	static const VkDeviceCreateInfo request = { VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
						    .queueCreateInfoCount = 1,
						    .pQueueCreateInfos = &queue,
						    .enabledExtensionCount = 1,
						    .ppEnabledExtensionNames = &extension };
	VkDevice device;
	VkResult result = vk->vkCreateDevice(vk->gpu, &request, NULL, &device);

	if (result)
		return pb_fail(-EOPNOTSUPP,
			       "Vulkan cannot open GPU %d with %s (VkResult %d); " CHECK_DRIVER,
			       gpu, extension, result);
	vk->device = device;
	vk->vkGetMemoryFdKHR =
		(PFN_vkGetMemoryFdKHR)vk->vkGetDeviceProcAddr(device, "vkGetMemoryFdKHR");
	return 0;
}

static void destroy(struct pb_vulkan_device *vk)
{
	if (vk->device)
		vk->vkDestroyDevice(vk->device, NULL);
	if (vk->instance)
		vk->vkDestroyInstance(vk->instance, NULL);
	free(vk);
}

/* No lock is held around dlopen(). If two threads start at once, one discards its work. */
static int start(int gpu)
{
	struct pb_vulkan_device *vk = calloc(1, sizeof(*vk)), *none = NULL;
	int ret;

	if (!vk)
		return pb_fail(-ENOMEM, "out of memory for a Vulkan device's handle");
	ret = create_instance(vk);
	ret = ret ?: find_gpu(vk, gpu);
	ret = ret ?: find_memory_type(vk, gpu);
	ret = ret ?: create_device(vk, gpu);
	if (ret || !atomic_compare_exchange_strong(&devices[gpu], &none, vk))
		destroy(vk);
	return ret;
}

static VkResult allocate(const struct pb_vulkan_device *vk, VkDeviceMemory *handle, size_t size)
{
	static const VkExportMemoryAllocateInfo exportable = {
		VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, .handleTypes = HANDLE_TYPE
	};
	const VkMemoryAllocateInfo request = { VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &exportable,
					       size, vk->memory_type };

	/* Vulkan leaves the result of a request that is larger than the heap undefined. */
	if (size > vk->bar_size)
		return VK_ERROR_OUT_OF_DEVICE_MEMORY;
	return vk->vkAllocateMemory(vk->device, &request, NULL, handle);
}

int pb_vulkan_alloc(struct pb_vulkan_memory *memory, int *fd, int gpu, size_t size)
{
	VkMemoryGetFdInfoKHR request = { VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
					 .handleType = HANDLE_TYPE };
	int ret = devices[gpu] ? 0 : start(gpu);
	const struct pb_vulkan_device *vk = devices[gpu];
	VkResult result;

	if (ret)
		return ret;
	result = allocate(vk, &request.memory, size);
	if (result)
		return pb_fail(
			-ENOMEM,
			"cannot allocate %s of the %s that GPU %d can map (VkResult %d); ask "
			"for less, see what holds it with nvidia-smi -q -d MEMORY, or enable "
			"Resizable BAR in the firmware",
			PB_SIZE(size), PB_SIZE(vk->bar_size), gpu, result);

	*memory = (struct pb_vulkan_memory){ vk, (unsigned long long)request.memory, NULL };
	result = vk->vkMapMemory(vk->device, request.memory, 0, size, 0, &memory->host);
	result = result ?: vk->vkGetMemoryFdKHR(vk->device, &request, fd);
	if (!result)
		return 0;
	pb_vulkan_free(memory);
	return pb_fail(-ENOMEM,
		       "cannot map and export %s of GPU %d's memory (VkResult %d); check ulimit -v "
		       "and -n, and the free BAR1 memory with nvidia-smi -q -d MEMORY",
		       PB_SIZE(size), gpu, result);
}

void pb_vulkan_free(const struct pb_vulkan_memory *memory)
{
	const struct pb_vulkan_device *vk = memory->device;

	vk->vkFreeMemory(vk->device, (VkDeviceMemory)memory->handle, NULL);
}

#else

/* NOLINTNEXTLINE(readability-non-const-parameter) */
int pb_vulkan_alloc(struct pb_vulkan_memory *memory, int *fd, int gpu, size_t size)
{
	(void)memory, (void)fd, (void)gpu, (void)size;
	return pb_fail(-EOPNOTSUPP, "the option \"mapped\" needs Vulkan, and this libphysbuf was "
				    "built without its headers; install libvulkan-dev, and build "
				    "again with -Dvulkan=enabled");
}

void pb_vulkan_free(const struct pb_vulkan_memory *memory)
{
	(void)memory;
}

#endif
