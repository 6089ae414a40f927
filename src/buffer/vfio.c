/* SPDX-License-Identifier: MIT */
/* Mapping a buffer in the application's VFIO type 1 container. */
#include "buffer/buffer.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <linux/vfio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "thread/thread.h"

struct pb_vfio_mapping {
	struct pb_vfio_mapping *next;
	char device[PB_PCI_NAME_SIZE];
	uint64_t iova; /* of mem.data */
	int container; /* our own descriptor; -1 if the mapping was made for another device */
};

/* The bytes of the first page that come before the data. */
static size_t page_offset(const struct pb_memory *mem)
{
	return (uintptr_t)mem->data % pb_page_size();
}

/* The device gets the base pages that hold data, and not the rest of a huge page. */
static size_t mapped_size(const struct pb_memory *mem)
{
	return pb_round_up(page_offset(mem) + mem->size, pb_page_size());
}

static uint64_t find_address(const struct physbuf *buf, const char *device)
{
	for (const struct pb_vfio_mapping *mapping = buf->vfio; mapping; mapping = mapping->next)
		if (!strcmp(mapping->device, device))
			return mapping->iova;
	return 0;
}

uint64_t pb_vfio_address(struct physbuf *buf, const char *device)
{
	uint64_t iova;

	pthread_mutex_lock(&buf->lock);
	iova = find_address(buf, device);
	pthread_mutex_unlock(&buf->lock);
	return iova;
}

static int check_iova(const struct physbuf *buf, uint64_t iova)
{
	const struct pb_memory *mem = &buf->mem;

	if (!iova)
		return pb_fail(-EINVAL,
			       "the address 0 is where a card writes before it is set up, and "
			       "is best left to fault; choose another, such as 0x100000");
	if (iova % pb_page_size() != page_offset(mem))
		return pb_fail(-EINVAL,
			       "the address %#" PRIx64
			       " is not %zu bytes into a page of %s, as the "
			       "buffer's first byte is; use %#" PRIx64,
			       iova, page_offset(mem), PB_SIZE(pb_page_size()),
			       pb_round_up(iova, pb_page_size()) + page_offset(mem));
	if (iova > UINT64_MAX - mapped_size(mem))
		return pb_fail(-ERANGE, "%s at %#" PRIx64 " pass 64 bits; choose a lower address",
			       PB_SIZE(mem->size), iova);
	return pb_bus_check_width(&(struct physbuf_extent){ iova, mem->size }, buf->dma_bits);
}

static int check_device(const char *name)
{
	struct pb_pci_device device;
	int ret = pb_pci_read(&device, PB_LIVE, name);

	if (ret || device.iommu == PB_IOMMU_VFIO)
		return ret;
	if (device.iommu == PB_IOMMU_NONE)
		return pb_fail(-EOPNOTSUPP,
			       "%s is behind no IOMMU, so there is nothing to map; call "
			       "physbuf_bus_extent() alone, or turn the IOMMU on (intel_iommu=on)",
			       name);
	return pb_fail(-EINVAL,
		       "%s is bound to %s, so it would not see the container; "
		       "driverctl set-override %s vfio-pci",
		       name, pb_pci_driver(&device), name);
}

/* VFIO maps any PFN mapping, so it must not bypass the range check of a wrapped /dev/mem. */
static int check_frames(struct pb_memory *mem)
{
	struct physbuf_extent first;
	int ret = mem->io && mem->source->extent ? mem->source->extent(mem, 0, &first) : 0;

	/* A driver that does not show its addresses is no error. */
	return ret == -EOPNOTSUPP || mem->ram ? 0 : ret;
}

static const char *remedy(int error)
{
	switch (error) {
	case EEXIST:
		return "something else is mapped there, so choose another address";
	case ENOMEM:
		return "VFIO counts it against RLIMIT_MEMLOCK, so raise that with ulimit -l";
	case ENOSPC:
		return "raise /sys/module/vfio_iommu_type1/parameters/dma_entry_limit";
	case EFAULT:
	case EOPNOTSUPP:
		return "VFIO cannot pin this memory, so use a huge, anon or reserved buffer";
	default:
		return "call VFIO_SET_IOMMU first, and choose an address within the ranges of "
		       "VFIO_IOMMU_GET_INFO (x86 keeps 0xfee00000-0xfeefffff for interrupts)";
	}
}

static int map_dma(const struct pb_memory *mem, struct pb_vfio_mapping *mapping, int container)
{
	struct vfio_iommu_type1_dma_map map = {
		.argsz = sizeof(map),
		.flags = VFIO_DMA_MAP_FLAG_READ | (mem->readonly ? 0 : VFIO_DMA_MAP_FLAG_WRITE),
		.vaddr = (uintptr_t)mem->data - page_offset(mem),
		.iova = mapping->iova - page_offset(mem),
		.size = mapped_size(mem),
	};
	int ret, fd = PB_CLOFORK(fcntl(container, F_DUPFD_CLOEXEC, 0));

	if (fd < 0)
		return pb_fail(-errno,
			       "cannot keep the container, descriptor %d: %m; pass an open "
			       "/dev/vfio/vfio",
			       container);

	if (ioctl(fd, VFIO_GET_API_VERSION) != VFIO_API_VERSION) {
		ret = pb_fail(-EINVAL,
			      "descriptor %d is no VFIO container; pass the one of "
			      "/dev/vfio/vfio, not a group's or a device's",
			      container);
	} else if (ioctl(fd, VFIO_IOMMU_MAP_DMA, &map)) {
		ret = pb_fail(-errno, "VFIO cannot map %s at %#" PRIx64 " for %s: %m; %s",
			      PB_SIZE(mapped_size(mem)), mapping->iova, mapping->device,
			      remedy(errno));
	} else {
		mapping->container = fd;
		return 0;
	}
	pb_close(fd);
	return ret;
}

/* Devices in one container share its mappings. */
static bool is_mapped(const struct physbuf *buf, int container, uint64_t iova)
{
	long self = syscall(SYS_gettid);

	for (const struct pb_vfio_mapping *mapping = buf->vfio; mapping; mapping = mapping->next)
		if (mapping->iova == iova && mapping->container >= 0 &&
		    !syscall(SYS_kcmp, self, self, KCMP_FILE, mapping->container, container))
			return true;
	return false;
}

static int add_mapping(struct physbuf *buf, const char *device, int container, uint64_t iova)
{
	uint64_t earlier = find_address(buf, device);
	struct pb_vfio_mapping *mapping;
	int ret;

	if (earlier)
		return pb_fail(-EEXIST,
			       "this buffer is mapped for %s already, at %#" PRIx64
			       "; use that address",
			       device, earlier);
	mapping = malloc(sizeof(*mapping));
	if (!mapping)
		return pb_fail(-ENOMEM, "out of memory for a VFIO mapping");
	*mapping = (struct pb_vfio_mapping){ .next = buf->vfio, .iova = iova, .container = -1 };
	memcpy(mapping->device, device, strlen(device) + 1);

	ret = is_mapped(buf, container, iova) ? 0 : map_dma(&buf->mem, mapping, container);
	if (ret)
		free(mapping);
	else
		buf->vfio = mapping;
	return ret;
}

int physbuf_vfio_map(struct physbuf *buf, const char *device, int container, uint64_t iova)
{
	PB_DEFER_CANCEL();
	char name[PB_PCI_NAME_SIZE];
	int ret = pb_check_dma(buf, device, name);

	if (!ret)
		ret = check_iova(buf, iova);
	if (!ret)
		ret = check_frames(&buf->mem);
	if (!ret)
		ret = check_device(name);
	if (ret)
		return ret;

	pthread_mutex_lock(&buf->lock);
	ret = add_mapping(buf, name, container, iova);
	pthread_mutex_unlock(&buf->lock);
	return ret;
}

static void remove_mapping(struct physbuf *buf, struct pb_vfio_mapping **link, bool inherited)
{
	struct pb_vfio_mapping *mapping = *link;
	struct vfio_iommu_type1_dma_unmap unmap = {
		.argsz = sizeof(unmap),
		.iova = mapping->iova - page_offset(&buf->mem),
		.size = mapped_size(&buf->mem),
	};

	*link = mapping->next;
	if (mapping->container >= 0 && !inherited) {
		/* This fails if the container has no group left, and so no mapping. */
		ioctl(mapping->container, VFIO_IOMMU_UNMAP_DMA, &unmap);
		pb_close(mapping->container);
	}
	free(mapping);
}

void pb_vfio_unmap(struct physbuf *buf, const char *device)
{
	struct pb_vfio_mapping **link = &buf->vfio;

	pthread_mutex_lock(&buf->lock);
	while (strcmp((*link)->device, device) != 0)
		link = &(*link)->next;
	remove_mapping(buf, link, false);
	pthread_mutex_unlock(&buf->lock);
}

void pb_vfio_unmap_all(struct physbuf *buf, bool inherited)
{
	while (buf->vfio)
		remove_mapping(buf, &buf->vfio, inherited);
}
