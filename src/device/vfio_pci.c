/* SPDX-License-Identifier: MIT */
/* A device that vfio-pci has, in a type 1 container of its own. */
#include <linux/vfio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "device/device.h"

#define FIRST_IOVA MIB /* below it, a card that was given no address faults */
#define IOMMU_HUGE_PAGE (2 * MIB)

/* @device->config is VFIO's descriptor of the device. */
struct vfio_device {
	int container, group; /* or -1 */

	struct vfio_iova_range *unused; /* in ascending order. Each shrinks from its start */
	size_t unused_count;

	uint32_t irq_index;   /* VFIO_PCI_*_IRQ_INDEX, once there are @vectors */
	unsigned int vectors; /* how many are enabled */
	int *events;	      /* for each, an eventfd or -1 */
};

static int vfio_error(const struct physbuf_device *device, const char *request)
{
	return pb_fail(-errno, "%s failed for %s: %m; dmesg may say why", request,
		       device->pci.name);
}

/* An ioctl() whose failure has no better explanation than its name. */
#define VFIO(device, fd, request, argument) \
	(ioctl(fd, request, argument) < 0 ? vfio_error(device, #request) : 0)

static int open_node(int *fd, const struct physbuf_device *device, const char *path)
{
	*fd = PB_CLOFORK(open(path, O_RDWR | O_CLOEXEC));
	if (*fd >= 0)
		return 0;
	if (errno == EBUSY)
		return pb_fail(-EBUSY,
			       "%s or another device of IOMMU group %d is open already, in this "
			       "process or another; close that, and every buffer of its registers",
			       device->pci.name, device->pci.iommu_group);
	return pb_fail(-errno, "cannot open %s for %s: %m; %s", path, device->pci.name,
		       pb_device_open_remedy());
}

static int attach_group(const struct physbuf_device *device, struct vfio_device *vfio)
{
	struct vfio_group_status status = { .argsz = sizeof(status) };
	int ret = VFIO(device, vfio->group, VFIO_GROUP_GET_STATUS, &status);

	if (!ret && !(status.flags & VFIO_GROUP_FLAGS_VIABLE))
		return pb_fail(
			-EBUSY,
			"%s shares IOMMU group %d with a device that another driver has; bind "
			"all in /sys/kernel/iommu_groups/%d/devices but bridges to " PB_VFIO_DRIVER,
			device->pci.name, device->pci.iommu_group, device->pci.iommu_group);
	ret = ret ?: VFIO(device, vfio->group, VFIO_GROUP_SET_CONTAINER, &vfio->container);
	if (ret || !ioctl(vfio->container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU))
		return ret;
	return pb_fail(-errno, "VFIO cannot use the IOMMU of %s: %m; %s", device->pci.name,
		       errno == EPERM ? "turn on interrupt remapping in the firmware, or load "
					"vfio_iommu_type1 with allow_unsafe_interrupts=1" :
					"modprobe vfio_iommu_type1");
}

static int keep_ranges(struct vfio_device *vfio, const void *ranges, size_t count)
{
	vfio->unused = calloc(count, sizeof(*vfio->unused));
	if (!vfio->unused)
		return pb_fail(-ENOMEM, "out of memory for a device's handle");
	memcpy(vfio->unused, ranges, count * sizeof(*vfio->unused));
	vfio->unused_count = count;
	return 0;
}

/* Find the addresses that the IOMMU translates, less those for MSIs and for the firmware. */
static int parse_ranges(struct vfio_device *vfio, const struct vfio_iommu_type1_info *info)
{
	struct vfio_iommu_type1_info_cap_iova_range cap;

	/* Capabilities need not be aligned. */
	for (uint32_t at = info->cap_offset; at; at = cap.header.next) {
		const char *bytes = (const char *)info + at;

		memcpy(&cap.header, bytes, sizeof(cap.header));
		if (cap.header.id == VFIO_IOMMU_TYPE1_INFO_CAP_IOVA_RANGE) {
			memcpy(&cap, bytes, sizeof(cap));
			return keep_ranges(vfio, bytes + sizeof(cap), cap.nr_iovas);
		}
	}
	return keep_ranges(vfio, &(struct vfio_iova_range){ 0, PB_RANGE_MAX - 1 }, 1);
}

static int read_ranges(const struct physbuf_device *device, struct vfio_device *vfio)
{
	struct vfio_iommu_type1_info fixed = { .argsz = sizeof(fixed) }, *info;
	int ret = VFIO(device, vfio->container, VFIO_IOMMU_GET_INFO, &fixed);

	if (ret)
		return ret;
	info = calloc(1, fixed.argsz); /* the kernel has added the size of the capabilities */
	if (!info)
		return pb_fail(-ENOMEM, "out of memory for a device's handle");
	info->argsz = fixed.argsz;
	ret = VFIO(device, vfio->container, VFIO_IOMMU_GET_INFO, info) ?: parse_ranges(vfio, info);
	free(info);
	return ret;
}

static int find_region(const struct physbuf_device *device, uint32_t index,
		       struct vfio_region_info *region)
{
	*region = (struct vfio_region_info){ .argsz = sizeof(*region), .index = index };
	return VFIO(device, device->config, VFIO_DEVICE_GET_REGION_INFO, region);
}

static int open_device(struct physbuf_device *device, const struct vfio_device *vfio)
{
	struct vfio_region_info config;
	int ret;

	device->config = PB_CLOFORK(ioctl(vfio->group, VFIO_GROUP_GET_DEVICE_FD, device->pci.name));
	if (device->config < 0)
		return vfio_error(device, "VFIO_GROUP_GET_DEVICE_FD");
	ret = find_region(device, VFIO_PCI_CONFIG_REGION_INDEX, &config);
	device->config_offset = (off_t)config.offset;
	return ret;
}

static int vfio_open(struct physbuf_device *device)
{
	struct vfio_device *vfio = device->state = malloc(sizeof(*vfio));
	char path[PATH_MAX];
	int ret;

	if (!vfio)
		return pb_fail(-ENOMEM, "out of memory for a device's handle");
	*vfio = (struct vfio_device){ .container = -1, .group = -1 };

	ret = pb_path(path, PB_LIVE, "/dev/vfio/%d", device->pci.iommu_group);
	ret = ret ?: open_node(&vfio->container, device, "/dev/vfio/vfio");
	ret = ret ?: open_node(&vfio->group, device, path);
	ret = ret ?: attach_group(device, vfio);
	ret = ret ?: read_ranges(device, vfio);
	return ret ?: open_device(device, vfio);
}

/* Do an @action that has no data on the first @count vectors. Returns what ioctl() does. */
static int irq_action(const struct physbuf_device *device, uint32_t action, uint32_t count)
{
	const struct vfio_device *vfio = device->state;
	struct vfio_irq_set set = { .argsz = sizeof(set),
				    .flags = VFIO_IRQ_SET_DATA_NONE | action,
				    .index = vfio->irq_index,
				    .count = count };

	return ioctl(device->config, VFIO_DEVICE_SET_IRQS, &set);
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		pb_close(fd);
}

/* A buffer of registers may keep the device open, so leave nothing to the kernel's clean-up. */
static void vfio_close(struct physbuf_device *device, bool inherited)
{
	struct vfio_device *vfio = device->state;

	if (!vfio)
		return;
	if (!inherited) {
		if (vfio->vectors)
			irq_action(device, VFIO_IRQ_SET_ACTION_TRIGGER, 0);
		for (unsigned int i = 0; i < vfio->vectors; i++)
			close_if_open(vfio->events[i]);
		for (struct pb_mapped_buffer *mapped = device->mapped; mapped;
		     mapped = mapped->next)
			pb_vfio_unmap(mapped->buf, device->pci.name);
		close_if_open(device->config);
		close_if_open(vfio->group);
		close_if_open(vfio->container);
	}
	free(vfio->events);
	free(vfio->unused);
	free(vfio);
}

static void unmap_registers(struct pb_memory *mem, bool inherited)
{
	(void)inherited;
	pb_unmap(mem);
}

static const struct pb_source registers_source = { .name = "file", .close = unmap_registers };

static int vfio_bar(struct physbuf_device *device, unsigned int bar, struct physbuf **registers)
{
	struct pb_memory mem = { .source = &registers_source,
				 .fd = -1,
				 .page_size = pb_page_size(),
				 .node = device->pci.node,
				 .gpu = -1,
				 .cache = PHYSBUF_CACHE_UNCACHED,
				 .cache_evidence = PB_VFIO_DRIVER " maps every BAR uncached",
				 .io = true,
				 .locked = true,
				 .fixed = true };
	struct vfio_region_info region;
	int ret = find_region(device, VFIO_PCI_BAR0_REGION_INDEX + bar, &region);

	if (ret)
		return ret;
	if (!(region.flags & VFIO_REGION_INFO_FLAG_MMAP))
		return pb_fail(
			-EOPNOTSUPP,
			"VFIO will not map BAR %u of %s, as when it shares a page; boot with "
			"pci=resource_alignment=%s",
			bar, device->pci.name, device->pci.name);

	ret = pb_map(&mem, pb_clamp_size(pb_round_up64(region.size, mem.page_size)), mem.page_size,
		     MAP_SHARED, device->config, (off_t)region.offset);
	if (ret)
		return pb_fail(ret, "for BAR %u of %s, %s", bar, device->pci.name, physbuf_error());
	mem.data = mem.map;
	mem.size = (size_t)region.size;
	/*
	 * A child's mapping would keep the device open, and running, after its parent was killed.
	 */
	pb_map_dontfork(&mem);
	return pb_buffer_adopt(registers, &mem, &(struct pb_spec){ .cuda = PB_CUDA_OFF });
}

/*
 * Take the lowest addresses, for cards with few address bits. An overrun faults in the gap after.
 */
static int vfio_map(struct physbuf_device *device, struct physbuf *buf)
{
	const struct vfio_device *vfio = device->state;
	size_t page = pb_page_size(), offset = (uintptr_t)buf->mem.data % page;
	uint64_t size = pb_round_up64(offset + buf->mem.size, page);

	for (size_t i = 0; i < vfio->unused_count; i++) {
		struct vfio_iova_range *range = &vfio->unused[i];
		uint64_t start = pb_round_up64(MAX(range->start, FIRST_IOVA),
					       size < IOMMU_HUGE_PAGE ? page : IOMMU_HUGE_PAGE);
		int ret;

		if (start + size - 1 > range->end)
			continue;
		ret = physbuf_vfio_map(buf, device->pci.name, vfio->container, start + offset);
		if (!ret)
			range->start = start + size + page;
		return ret;
	}
	return pb_fail(-ENOSPC, "the IOMMU of %s has no range of %s left; map less",
		       device->pci.name, PB_SIZE(size));
}

/* Connect @count vectors from @first to @events. Returns 0, or how many the kernel could enable. */
static int set_events(const struct physbuf_device *device, unsigned int first, unsigned int count,
		      const int *events)
{
	const struct vfio_device *vfio = device->state;
	size_t size = sizeof(struct vfio_irq_set) + count * sizeof(*events);
	struct vfio_irq_set *set = malloc(size);
	int ret;

	if (!set)
		return pb_fail(-ENOMEM, "out of memory for a device's interrupts");
	*set = (struct vfio_irq_set){ .argsz = (uint32_t)size,
				      .flags = VFIO_IRQ_SET_DATA_EVENTFD |
					       VFIO_IRQ_SET_ACTION_TRIGGER,
				      .index = vfio->irq_index,
				      .start = first,
				      .count = count };
	memcpy(set->data, events, count * sizeof(*events));
	ret = ioctl(device->config, VFIO_DEVICE_SET_IRQS, set);
	if (ret < 0)
		ret = vfio_error(device, "VFIO_DEVICE_SET_IRQS");
	free(set);
	return ret;
}

/* Enable every vector of the best kind. Before Linux 6.5, none can be added later. */
static int enable_vectors(const struct physbuf_device *device, struct vfio_device *vfio)
{
	static const uint32_t kinds[] = { VFIO_PCI_MSIX_IRQ_INDEX, VFIO_PCI_MSI_IRQ_INDEX,
					  VFIO_PCI_INTX_IRQ_INDEX };
	struct vfio_irq_info info = { 0 };
	int ret = 0, *events;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !ret && !info.count; i++) {
		info = (struct vfio_irq_info){ .argsz = sizeof(info), .index = kinds[i] };
		ret = VFIO(device, device->config, VFIO_DEVICE_GET_IRQ_INFO, &info);
	}
	if (ret || !info.count)
		return ret;

	events = malloc(info.count * sizeof(*events));
	if (!events)
		return pb_fail(-ENOMEM, "out of memory for a device's interrupts");
	memset(events, -1, info.count * sizeof(*events));
	vfio->irq_index = info.index;
	while ((ret = set_events(device, 0, info.count, events)) > 0)
		info.count = MIN((uint32_t)ret, info.count - 1);
	if (ret) {
		free(events);
		return ret;
	}
	vfio->events = events;
	vfio->vectors = info.count;
	return 0;
}

static int connect_vector(struct physbuf_device *device, unsigned int vector)
{
	struct vfio_device *vfio = device->state;
	int ret, fd = PB_CLOFORK(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));

	if (fd < 0)
		return pb_fail(-errno, "cannot create an eventfd: %m; raise ulimit -n");
	ret = set_events(device, vector, 1, &fd);
	/* An MSI is a write by the device. The IOMMU still blocks what has not been mapped. */
	if (!ret && vfio->irq_index != VFIO_PCI_INTX_IRQ_INDEX)
		ret = pb_bus_master_on(device);
	if (ret)
		pb_close(fd);
	else
		vfio->events[vector] = fd;
	return ret;
}

static int vfio_irq(struct physbuf_device *device, unsigned int vector)
{
	struct vfio_device *vfio = device->state;
	int ret = vfio->vectors ? 0 : enable_vectors(device, vfio);
	eventfd_t count;

	if (ret)
		return ret;
	if (vector >= vfio->vectors)
		return pb_fail(-ENXIO, "%s has no vector %u, as it has %u in all; count from 0",
			       device->pci.name, vector, vfio->vectors);
	ret = vfio->events[vector] < 0 ? connect_vector(device, vector) : 0;

	/* Clearing the event loses nothing: a line that is still asserted fires again. */
	if (!ret && vfio->irq_index == VFIO_PCI_INTX_IRQ_INDEX) {
		(void)eventfd_read(vfio->events[0], &count);
		if (irq_action(device, VFIO_IRQ_SET_ACTION_UNMASK, 1))
			return vfio_error(device, "VFIO_DEVICE_SET_IRQS");
	}
	return ret ?: vfio->events[vector];
}

const struct pb_device_ops pb_vfio_pci_ops = {
	.open = vfio_open,
	.close = vfio_close,
	.bar = vfio_bar,
	.map = vfio_map,
	.irq = vfio_irq,
};
