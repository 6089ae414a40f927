/* SPDX-License-Identifier: MIT */
#include "source/source.h"

static int check_iommu(const struct pb_pci_device *device)
{
	if (device->iommu == PB_IOMMU_VFIO)
		return pb_fail(
			-EOPNOTSUPP,
			"VFIO has IOMMU group %d, so %s reaches only what is mapped in its "
			"container; call physbuf_device_map() or physbuf_vfio_map() for this buffer first",
			device->iommu_group, device->name);
	if (device->iommu == PB_IOMMU_TRANSLATED)
		return pb_fail(
			-EOPNOTSUPP,
			"an IOMMU translates for %s (group %d, type %s), so a physical address "
			"would fault or hit other memory; bind it to vfio-pci and call "
			"physbuf_device_map() or physbuf_vfio_map(), or boot with iommu.passthrough=1, or with its "
			"driver unbound: echo identity > /sys/kernel/iommu_groups/%d/type",
			device->name, device->iommu_group, device->iommu_type, device->iommu_group);
	return 0;
}

/* In a paravirtual domain, Xen translates addresses although sysfs shows no IOMMU. */
static bool is_xen_pv(const char *root)
{
	char type[8];

	return !pb_read_line(type, sizeof(type), root, "/sys/hypervisor/guest_type") &&
	       !strcmp(type, "PV");
}

int pb_check_dma_ranges(const char *root)
{
	char target[NAME_MAX + 1];

	if (pb_has_acpi(root) || pb_exists(root, PB_DT_BASE) ||
	    pb_read_link(target, sizeof(target), root, "/proc/device-tree"))
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "the device tree's dma-ranges may translate addresses, and " PB_DT_BASE
		       " is hidden; let the container see /sys/firmware (for Docker, "
		       "--security-opt systempaths=unconfined)");
}

int pb_bus_find(struct pb_bus *bus, const char *root, const char *device)
{
	struct pb_pci_device found;
	int ret = pb_pci_read(&found, root, device);

	ret = ret ?: check_iommu(&found);
	ret = ret ?: pb_check_dma_ranges(root);
	if (ret)
		return ret;
	if (is_xen_pv(root))
		return pb_fail(
			-EOPNOTSUPP,
			"in a paravirtual Xen domain, physical addresses are not those that %s "
			"uses; take the buffer from its driver, or use an HVM domain",
			found.name);

	memcpy(bus->device, found.name, sizeof(bus->device));
	return pb_windows_read(&bus->windows, root, found.name);
}

int pb_bus_translate(const struct pb_bus *bus, struct physbuf_extent *extent)
{
	const struct pb_window *first = bus->windows.window;

	for (size_t i = 0; i < bus->windows.count; i++) {
		const struct pb_window *window = first + i;
		uint64_t offset = extent->address - window->physical;

		if (extent->address >= window->physical && offset < window->size) {
			extent->address = window->bus + offset;
			extent->size = MIN(extent->size, window->size - offset);
			return 0;
		}
	}
	if (!bus->windows.count)
		return pb_fail(-ERANGE,
			       "the dma-ranges above %s lead to no memory; check the device tree",
			       bus->device);
	return pb_fail(-ERANGE,
		       "%s cannot reach %#" PRIx64
		       ", which is outside its host bridge's dma-ranges; "
		       "reserve memory within the %s at %#" PRIx64,
		       bus->device, extent->address, PB_SIZE(first->size), first->physical);
}

static bool is_pc(const char *root)
{
#ifdef __x86_64__
	return !pb_exists(root, "/sys/firmware/devicetree/base");
#else
	(void)root;
	return false;
#endif
}

int pb_bus_check_peer(const char *root, const struct physbuf_extent *extent)
{
	struct pb_bar bar;

	if (is_pc(root) || !pb_bar_find(&bar, root, *extent))
		return 0;
	return pb_fail(
		-EOPNOTSUPP,
		"%#" PRIx64 " is in BAR %u of %s, which a host bridge may show to devices at "
		"another address; lspci -b -v -s %s prints that one, or call physbuf_vfio_map()",
		extent->address, bar.index, bar.pci, bar.pci);
}

int pb_bus_check_width(const struct physbuf_extent *extent, unsigned int bits)
{
	uint64_t last = extent->address + extent->size - 1;

	if (!bits || bits >= 64 || !(last >> bits))
		return 0;
	return pb_fail(-ERANGE,
		       "the bus addresses %#" PRIx64 "-%#" PRIx64
		       " exceed dma_bits=%u, so the card "
		       "would use other memory; use reserved memory below %s, or give "
		       "physbuf_vfio_map() an address below that",
		       extent->address, last, bits, PB_SIZE((uint64_t)1 << bits));
}
