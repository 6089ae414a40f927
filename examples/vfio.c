// SPDX-License-Identifier: MIT
/*
 * DMA through VFIO: the IOMMU makes any buffer one extent, and stops the card if the program dies.
 *
 *	vfio DEVICE [SPEC]		such as: vfio 0000:17:00.0 huge:1G
 *
 * DEVICE must be bound to vfio-pci. With QEMU's edu card (-device intel-iommu -device edu), the
 * program sends data to the card and back, which overwrites the buffer's first page. It never
 * starts DMA on any other card.
 */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <physbuf.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define IOVA 0x100000 /* the program chooses this; it is low, for cards with few address bits */

#define EDU_ID 0x11e81234
#define EDU_REGISTERS 4096
#define EDU_MEMORY 0x40000
#define EDU_RUN 1
#define EDU_TO_HOST 2
#define BLOCK ((size_t)2048)

struct edu {
	char other[0x80];
	uint64_t source, destination, count, command;
};

static void check(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

static int sys(long ret, const char *what)
{
	if (ret < 0)
		err(1, "%s", what);
	return (int)ret;
}

/* Put the device's group in @container, and return the device's descriptor. */
static int attach(int container, const char *name)
{
	char path[PATH_MAX], link[PATH_MAX] = "";
	int group;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/iommu_group", name);
	sys(readlink(path, link, sizeof(link) - 1), path);
	snprintf(path, sizeof(path), "/dev/vfio%.32s", strrchr(link, '/'));
	group = sys(open(path, O_RDWR | O_CLOEXEC), path);

	sys(ioctl(group, VFIO_GROUP_SET_CONTAINER, &container), "VFIO_GROUP_SET_CONTAINER");
	sys(ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU), "VFIO_SET_IOMMU");
	return sys(ioctl(group, VFIO_GROUP_GET_DEVICE_FD, name), "VFIO_GROUP_GET_DEVICE_FD");
}

static off_t region(int device, uint32_t index)
{
	struct vfio_region_info info = { .argsz = sizeof(info), .index = index };

	sys(ioctl(device, VFIO_DEVICE_GET_REGION_INFO, &info), "VFIO_DEVICE_GET_REGION_INFO");
	return (off_t)info.offset;
}

static void transfer(volatile struct edu *edu, uint64_t from, uint64_t to, uint64_t direction)
{
	edu->source = from;
	edu->destination = to;
	edu->count = BLOCK;
	edu->command = EDU_RUN | direction;
	while (edu->command & EDU_RUN)
		usleep(1000);
}

static void echo_through_edu(int device, struct physbuf *buf, uint64_t address)
{
	uint16_t command = htole16(PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	off_t config = region(device, VFIO_PCI_CONFIG_REGION_INDEX);
	unsigned char *data = physbuf_data(buf);
	struct edu *edu;

	if (physbuf_size(buf) < 2 * BLOCK || physbuf_flags(buf) & PHYSBUF_READONLY)
		errx(1, "the buffer must have %zu writable bytes", 2 * BLOCK);
	sys(pwrite(device, &command, sizeof(command), config + PCI_COMMAND), "enabling DMA");
	edu = mmap(NULL, EDU_REGISTERS, PROT_READ | PROT_WRITE, MAP_SHARED, device,
		   region(device, VFIO_PCI_BAR0_REGION_INDEX));
	if (edu == MAP_FAILED)
		err(1, "mapping the registers");

	check(physbuf_sync_for_cpu(buf, 0, 2 * BLOCK, PHYSBUF_BIDIRECTIONAL));
	for (size_t i = 0; i < 2 * BLOCK; i++)
		data[i] = i < BLOCK ? (unsigned char)(i % 251 + 1) : 0;
	check(physbuf_sync_for_device(buf, 0, 2 * BLOCK, PHYSBUF_BIDIRECTIONAL));
	transfer(edu, address, EDU_MEMORY, 0);
	transfer(edu, EDU_MEMORY, address + BLOCK, EDU_TO_HOST);
	check(physbuf_sync_for_cpu(buf, 0, 2 * BLOCK, PHYSBUF_BIDIRECTIONAL));

	if (memcmp(data, data + BLOCK, BLOCK) != 0)
		errx(1, "the card returned different data; look for IOMMU faults in dmesg");
	printf("%zu bytes went to the card and back\n", BLOCK);
	munmap(edu, EDU_REGISTERS);
}

int main(int argc, char **argv)
{
	struct physbuf_extent where;
	int container, device;
	struct physbuf *buf;
	uint32_t id;

	if (argc < 2 || argc > 3) {
		fprintf(stderr, "usage: %s DEVICE [SPEC]\n", argv[0]);
		return argc < 2 ? 77 : 2;
	}
	container = sys(open("/dev/vfio/vfio", O_RDWR | O_CLOEXEC), "/dev/vfio/vfio");
	device = attach(container, argv[1]);

	check(physbuf_open(&buf, argc > 2 ? argv[2] : "16M"));
	check(physbuf_vfio_map(buf, argv[1], container, IOVA));
	check(physbuf_bus_extent(buf, argv[1], 0, &where));
	printf("%s can access %" PRIu64 " bytes at %#" PRIx64 "\n", argv[1], where.size,
	       where.address);

	sys(pread(device, &id, sizeof(id), region(device, VFIO_PCI_CONFIG_REGION_INDEX)), argv[1]);
	if (le32toh(id) == EDU_ID)
		echo_through_edu(device, buf, where.address);

	physbuf_close(buf); /* unmaps it from the container, then frees the pages */
	return 0;
}
