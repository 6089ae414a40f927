// SPDX-License-Identifier: MIT
/* From physical to bus addresses, on machines that cannot be booted here. */
#include "source/source.h"

#include "support/check.h"
#include "support/scratch_tree.h"

#define CARD "0000:01:00.0"
#define HOST "/sys/devices/platform/scb/fd500000.pcie"
#define DEVICE HOST "/pci0000:00/0000:00:00.0/" CARD
#define GROUP "/sys/kernel/iommu_groups/7"
#define BASE "/sys/firmware/devicetree/base"
#define BRIDGE BASE "/scb/pcie@7d500000"

static void make_machine(void)
{
	tree_create();
	tree_put(DEVICE "/numa_node", "-1\n");
	tree_link("/sys/bus/pci/devices/" CARD, DEVICE);
}

static void add_group(const char *type)
{
	tree_put(GROUP "/type", type);
	tree_link(GROUP "/devices/" CARD, DEVICE);
	tree_link(DEVICE "/iommu_group", GROUP);
}

static void add_device_tree(void)
{
	tree_put_cells(BASE "/#address-cells", 2);
	tree_put_cells(BASE "/scb/#address-cells", 1);
	tree_put_cells(BASE "/scb/#size-cells", 1);
	tree_put_cells(BRIDGE "/#address-cells", 3);
	tree_put_cells(BRIDGE "/#size-cells", 2);
	tree_link(HOST "/of_node", BRIDGE);
}

static int translate(struct physbuf_extent *extent, uint64_t address, uint64_t size)
{
	struct pb_bus bus;
	int ret = pb_bus_find(&bus, tree, CARD);

	*extent = (struct physbuf_extent){ address, size };
	return ret ? ret : pb_bus_translate(&bus, extent);
}

static void assert_maps(uint64_t address, uint64_t size, uint64_t bus, uint64_t bus_size)
{
	struct physbuf_extent extent;

	assert_ok(translate(&extent, address, size));
	cr_assert(extent.address == bus && extent.size == bus_size, "%#llx, %#llx",
		  (unsigned long long)extent.address, (unsigned long long)extent.size);
}

static void assert_rejected(uint64_t address, int error, const char *words)
{
	struct physbuf_extent extent;

	assert_fails(translate(&extent, address, 1), error, words);
}

TestSuite(bus, .init = make_machine, .fini = tree_remove);

Test(bus, only_identity_or_no_iommu_passes)
{
	static const char *const others[] = { "DMA", "DMA-FQ", "unmanaged", "blocked", "unknown" };

	assert_maps(8 * GIB, MIB, 8 * GIB, MIB);
	add_group("identity\n");
	assert_maps(8 * GIB, MIB, 8 * GIB, MIB);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		add_group(others[i]);
		assert_rejected(GIB, -EOPNOTSUPP, "echo identity > " GROUP "/type");
	}
	tree_prepare(GROUP "/type");
	assert_rejected(GIB, -EOPNOTSUPP, "type unknown");
}

Test(bus, vfio_anywhere_in_the_group_translates)
{
	add_group("identity\n");
	tree_link("/sys/bus/pci/devices/0000:01:00.1/driver", "/sys/bus/pci/drivers/vfio-pci");
	tree_link(GROUP "/devices/0000:01:00.1", "/sys/bus/pci/devices/0000:01:00.1");
	assert_rejected(GIB, -EOPNOTSUPP, "VFIO has IOMMU group 7");

	tree_put(GROUP "/name", "vfio-noiommu\n");
	assert_maps(GIB, MIB, GIB, MIB);
}

Test(bus, a_paravirtual_xen_domain_is_rejected)
{
	tree_put("/sys/hypervisor/guest_type", "PVH\n");
	assert_maps(GIB, MIB, GIB, MIB);
	tree_put("/sys/hypervisor/guest_type", "PV\n");
	assert_rejected(GIB, -EOPNOTSUPP, "Xen");
}

Test(bus, a_host_bridge_translates_and_bounds_addresses)
{
	add_device_tree();
	assert_maps(GIB, MIB, GIB, MIB);
	tree_put(BASE "/scb/dma-ranges", "");

	/* 3 GiB from 0 at 16 GiB on the bus. */
	tree_put_cells(BRIDGE "/dma-ranges", 0x02000000, 4, 0, 0, 0, 0xc0000000);
	assert_maps(GIB, MIB, 17 * GIB, MIB);
	assert_maps(3 * GIB - 1, MIB, 19 * GIB - 1, 1);
	assert_rejected(3 * GIB, -ERANGE, "within the 3 GiB at 0");

	/* The bus above shows only its second GiB, which is at 32 GiB. */
	tree_put_cells(BASE "/scb/dma-ranges", 0x40000000, 8, 0, 0x40000000);
	assert_maps(32 * GIB + 5, 2 * GIB, 17 * GIB + 5, GIB - 5);
	assert_rejected(GIB, -ERANGE, "dma-ranges");
}

Test(bus, a_bar_behind_a_boards_bridge_is_not_where_the_cpu_sees_it)
{
	struct physbuf_extent in_bar = { 0x600001000, 4096 }, beyond = { 0x600100000, 4096 };

	tree_put(DEVICE "/resource", "0x600000000 0x6000fffff 0x40200\n");
#ifdef __x86_64__
	assert_ok(pb_bus_check_peer(tree, &in_bar));
#endif
	add_device_tree();
	assert_fails(pb_bus_check_peer(tree, &in_bar), -EOPNOTSUPP, "BAR 0 of " CARD);
	assert_ok(pb_bus_check_peer(tree, &beyond));
}

Test(bus, a_hidden_device_tree_is_not_taken_for_none)
{
	tree_link("/proc/device-tree", BASE);
	assert_rejected(GIB, -EOPNOTSUPP, "see /sys/firmware");

	/* Newer kernels make an empty tree on any machine. */
	tree_put("/sys/bus/acpi/uevent", "");
	assert_maps(GIB, MIB, GIB, MIB);
}

Test(bus, a_malformed_device_tree_is_an_error)
{
	add_device_tree();
	tree_put_cells(BRIDGE "/dma-ranges", 0x02000000, 4, 0, 0, 0);
	assert_rejected(GIB, -EINVAL, "pcie@7d500000");
}

Test(bus, the_last_byte_decides_the_width)
{
	struct physbuf_extent extent = { 4 * GIB - MIB, MIB };

	assert_ok(pb_bus_check_width(&extent, 32));
	extent.size++;
	assert_fails(pb_bus_check_width(&extent, 32), -ERANGE, "below 4 GiB");
	assert_ok(pb_bus_check_width(&extent, 64));
	assert_ok(pb_bus_check_width(&extent, 0));
}

Test(bus, the_driver_and_the_link_are_read)
{
	struct pb_pci_device device;
	struct pb_pci_link link;

	tree_link(DEVICE "/driver", "/sys/bus/pci/drivers/xdma");
	tree_put(DEVICE "/current_link_speed", "2.5 GT/s PCIe\n");
	tree_put(DEVICE "/max_link_speed", "Unknown\n");
	tree_put(DEVICE "/current_link_width", "8\n");
	tree_put(DEVICE "/max_link_width", "255\n");

	assert_ok(pb_pci_read(&device, tree, "01:00.0"));
	cr_assert_str_eq(device.driver, "xdma");
	pb_pci_read_link(&link, tree, &device);
	cr_assert(link.speed == 2.5 && link.max_speed == 0 && link.width == 8 && !link.max_width);
}
