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
#include <err.h>
#include <inttypes.h>
#include <physbuf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EDU_IDS "PCI_ID=1234:11E8\n"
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

static void transfer(volatile struct edu *edu, uint64_t from, uint64_t to, uint64_t direction)
{
	edu->source = from;
	edu->destination = to;
	edu->count = BLOCK;
	edu->command = EDU_RUN | direction;
	while (edu->command & EDU_RUN)
		usleep(1000);
}

static bool is_edu(const char *name)
{
	char path[64], line[128];
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/uevent", name);
	file = fopen(path, "re");
	if (!file)
		err(1, "%s", path);
	while (!found && fgets(line, sizeof(line), file))
		found = !strcmp(line, EDU_IDS);
	fclose(file);
	return found;
}

static void echo_through_edu(struct physbuf_device *card, struct physbuf *buf, uint64_t address)
{
	unsigned char *data = physbuf_data(buf);
	struct physbuf *registers;

	if (physbuf_size(buf) < 2 * BLOCK || physbuf_flags(buf) & PHYSBUF_READONLY)
		errx(1, "the buffer must have %zu writable bytes", 2 * BLOCK);
	check(physbuf_device_bar(card, 0, &registers));

	check(physbuf_sync_for_cpu(buf, 0, 2 * BLOCK, PHYSBUF_BIDIRECTIONAL));
	for (size_t i = 0; i < 2 * BLOCK; i++)
		data[i] = i < BLOCK ? (unsigned char)(i % 251 + 1) : 0;
	check(physbuf_sync_for_device(buf, 0, 2 * BLOCK, PHYSBUF_BIDIRECTIONAL));
	transfer(physbuf_data(registers), address, EDU_MEMORY, 0);
	transfer(physbuf_data(registers), EDU_MEMORY, address + BLOCK, EDU_TO_HOST);
	check(physbuf_sync_for_cpu(buf, 0, 2 * BLOCK, PHYSBUF_BIDIRECTIONAL));

	if (memcmp(data, data + BLOCK, BLOCK) != 0)
		errx(1, "the card returned different data; look for IOMMU faults in dmesg");
	printf("%zu bytes went to the card and back\n", BLOCK);
	physbuf_close(registers);
}

int main(int argc, char **argv)
{
	struct physbuf_extent where;
	struct physbuf_device *card;
	struct physbuf *buf;

	if (argc < 2 || argc > 3) {
		fprintf(stderr, "usage: %s DEVICE [SPEC]\n", argv[0]);
		return argc < 2 ? 77 : 2;
	}
	check(physbuf_device_open(&card, argv[1]));
	check(physbuf_open(&buf, argc > 2 ? argv[2] : "16M"));
	check(physbuf_device_map(card, buf));
	check(physbuf_bus_extent(buf, argv[1], 0, &where));
	printf("%s can access %" PRIu64 " bytes at %#" PRIx64 "\n", argv[1], where.size,
	       where.address);

	if (is_edu(argv[1]))
		echo_through_edu(card, buf, where.address);

	physbuf_close(buf);
	physbuf_device_close(card); /* stops its DMA, and only then lets the pages be freed */
	return 0;
}
