/* SPDX-License-Identifier: MIT */
/*
 * Each call fails in turn, for the memory that only a guest has. Emulation is slow, so do little.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/vfio.h>
#include <sys/ioctl.h>

#include "sweep.h"

#define CARD "0000:00:02.0" /* as in pages.sh and device.sh */
#define IOVA 0x1000000

static char spec[PATH_MAX];
static uint64_t address;

/* The second run shows that no range lock was left behind. */
static void open_physical_range(void)
{
	struct physbuf_extent extent;
	struct physbuf *buf;

	if (!WORKS(physbuf_open(&buf, spec)))
		return;
	require(physbuf_cache_type(buf) == PHYSBUF_CACHE_WRITE_BACK ||
		(injected() && physbuf_cache_type(buf) == PHYSBUF_CACHE_UNKNOWN));
	require(!physbuf_fill(physbuf_data(buf), 1, 64));
	if (WORKS(physbuf_physical_extent(buf, 5, &extent)))
		require(extent.address == address + 5 && extent.size == 2 * MIB - 5);
	physbuf_close(buf);
}

Test(privileged, reserved_memory)
{
	address = 0x120000000;
	snprintf(spec, sizeof(spec), "reserved:2M@%#" PRIx64, address);
	sweep(open_physical_range);
}

Test(privileged, dax_memory)
{
	address = 0x140200000;
	snprintf(spec, sizeof(spec), "dax:%s,size=2M", getenv("DAX"));
	sweep(open_physical_range);
}

/* A lock or a descriptor that was left would make the next open fail with -EBUSY. */
static void drive_card(void)
{
	struct physbuf_device *card;
	int fd;

	if (!WORKS(physbuf_device_open(&card, CARD)))
		return;
	if (WORKS(physbuf_device_irq(card, 0, &fd)))
		require(fd >= 0);
	physbuf_device_close(card);
}

/* A sweep's time grows with the square of its calls, so each of these leaves out the others. */
static void map_registers(void)
{
	struct physbuf_device *card;
	struct physbuf *registers;

	UNHARMED(require(!physbuf_device_open(&card, CARD)));
	if (WORKS(physbuf_device_bar(card, 0, &registers))) {
		require((*(volatile uint32_t *)physbuf_data(registers) & 0xff) == 0xed);
		physbuf_close(registers);
	}
	UNHARMED(physbuf_device_close(card));
}

static void map_memory(void)
{
	struct physbuf_device *card;
	struct physbuf_extent extent;
	struct physbuf *buf;

	UNHARMED(require(!physbuf_device_open(&card, CARD) && !physbuf_open(&buf, "anon:4K")));
	if (WORKS(physbuf_device_map(card, buf)))
		UNHARMED(require(!physbuf_bus_extent(buf, CARD, 0, &extent)));
	UNHARMED(physbuf_close(buf));
	physbuf_device_close(card);
}

Test(privileged, device_handles)
{
	sweep(drive_card);
}

Test(privileged, device_registers)
{
	sweep(map_registers);
}

Test(privileged, device_mappings)
{
	sweep(map_memory);
}

static int container;

static void open_container(void)
{
	char group_path[PATH_MAX], path[64];

	container = open("/dev/vfio/vfio", O_RDWR);
	cr_assert_not_null(realpath("/sys/bus/pci/devices/" CARD "/iommu_group", group_path));
	snprintf(path, sizeof(path), "/dev/vfio%.32s", strrchr(group_path, '/'));
	cr_assert_eq(ioctl(open(path, O_RDWR), VFIO_GROUP_SET_CONTAINER, &container), 0);
	cr_assert_eq(ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU), 0);
}

/* A mapping that was left in the container would make the next one fail with -EEXIST. */
static void map_for_card(void)
{
	struct physbuf_extent extent;
	struct physbuf *buf;

	UNHARMED(require(!physbuf_open(&buf, "anon:4K")));
	if (WORKS(physbuf_vfio_map(buf, CARD, container, IOVA)) &&
	    WORKS(physbuf_bus_extent(buf, CARD, 5, &extent)))
		require(extent.address == IOVA + 5);

	/* Like munmap(), the ioctl that unmaps is not failed: nothing could then be given back. */
	UNHARMED(physbuf_close(buf));
}

Test(privileged, vfio_mappings, .init = open_container)
{
	sweep(map_for_card);
}
