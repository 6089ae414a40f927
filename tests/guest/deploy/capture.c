/* SPDX-License-Identifier: MIT */
/*
 * capture SPEC CARD [/dev/vfio/GROUP]
 * Has the card copy the first block of a buffer to its last, knowing only the first bus address.
 */
#include <linux/vfio.h>
#include <physbuf.h>
#include <string.h>
#include <sys/ioctl.h>

#include "edu.h"
#include "support/pattern.h"

#define IOVA 0x10000000

static void must(int ret)
{
	if (ret)
		errx(1, "%s", physbuf_error());
}

static int open_container(const char *card, const char *group_path)
{
	int container = open("/dev/vfio/vfio", O_RDWR), group = open(group_path, O_RDWR);

	if (group < 0 || ioctl(group, VFIO_GROUP_SET_CONTAINER, &container) ||
	    ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU) ||
	    ioctl(group, VFIO_GROUP_GET_DEVICE_FD, card) < 0)
		err(1, "%s", group_path);
	return container;
}

int main(int argc, char **argv)
{
	struct physbuf_extent extent;
	struct physbuf *buf;
	struct edu *edu;
	size_t last;
	char *data;

	if (argc < 3)
		errx(2, "usage: capture SPEC CARD [/dev/vfio/GROUP]");
	must(physbuf_open(&buf, argv[1]));
	if (argc > 3)
		must(physbuf_vfio_map(buf, argv[2], open_container(argv[2], argv[3]), IOVA));
	must(physbuf_bus_extent(buf, argv[2], 0, &extent));
	if (extent.size != physbuf_size(buf))
		errx(1, "the buffer has several extents");

	data = physbuf_data(buf);
	last = physbuf_size(buf) - EDU_BLOCK;
	pattern_fill(data, EDU_BLOCK, (uint64_t)getpid());
	memset(data + last, 0, EDU_BLOCK);
	edu = edu_start(argv[2]);
	edu_transfer(edu, extent.address, false);
	edu_transfer(edu, extent.address + last, true);
	if (memcmp(data, data + last, EDU_BLOCK) != 0)
		errx(1, "the card's data did not arrive");

	printf("user %u got the card's data in %zu MiB\n", getuid(), physbuf_size(buf) >> 20);
	physbuf_close(buf);
	return 0;
}
