// SPDX-License-Identifier: MIT
/* QEMU's edu card does real DMA at the addresses that the library gives. */
#include <fcntl.h>
#include <limits.h>
#include <linux/vfio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"
#include "edu.h"

#define RESERVED "reserved:16M@0x120000000"
#define DEVICES "/sys/bus/pci/devices/"
#define IOVA 0x1000000
#define BLOCK EDU_BLOCK

static const char *const specs[] = { RESERVED, "huge:8M", "anon:8M", "anon:1M,page=4K" };

/* Has the card read a block near the start and write it at the end. Says if it arrived. */
static bool echoes(const char *card, struct physbuf *buf)
{
	size_t end = physbuf_size(buf) - BLOCK;
	struct edu *edu = edu_start(card);
	struct physbuf_extent from, to;
	char *data = physbuf_data(buf);
	static uint64_t seed;

	assert_ok(physbuf_bus_extent(buf, card, 100, &from));
	assert_ok(physbuf_bus_extent(buf, card, end, &to));
	cr_assert_eq(to.size, BLOCK);

	pattern_fill(data + 100, BLOCK, ++seed);
	memset(data + end, 0, BLOCK);
	edu_transfer(edu, from.address, false);
	edu_transfer(edu, to.address, true);
	return pattern_check(data + end, BLOCK, seed) == BLOCK;
}

Test(direct, the_card_reads_and_writes_each_kind_of_buffer)
{
	for (size_t i = 0; i < sizeof(specs) / sizeof(*specs); i++) {
		struct physbuf *buf = must_open(specs[i]);

		cr_assert(echoes(CARD, buf), "%s", specs[i]);
		physbuf_close(buf);
	}
}

Test(direct, addresses_beyond_the_cards_width_are_rejected)
{
	struct physbuf *buf = must_open(RESERVED ",dma_bits=28");
	struct physbuf_extent extent;

	assert_fails(physbuf_bus_extent(buf, NARROW_CARD, 0, &extent), -ERANGE, "dma_bits=28");
	assert_ok(physbuf_physical_extent(buf, 0, &extent));
	assert_fails(physbuf_bus_extent(buf, "0000:7f:00.0", 0, &extent), -ENODEV, "lspci");
	physbuf_close(buf);
}

Test(translated, a_physical_address_is_never_a_bus_address)
{
	struct physbuf *buf = must_open("huge:2M");
	struct physbuf_extent extent = { 0 };

	assert_fails(physbuf_bus_extent(buf, CARD, 0, &extent), -EOPNOTSUPP, "iommu.passthrough=1");
	assert_contains(physbuf_error(), "physbuf_vfio_map()");
	cr_assert_eq(extent.address, 0);
	assert_fails(physbuf_vfio_map(buf, CARD, 0, IOVA), -EINVAL, "vfio-pci");

	put_text(DEVICES CARD "/iommu_group/type", "identity");
	cr_assert(echoes(CARD, buf));
	put_text(DEVICES CARD "/iommu_group/type", "DMA");
	assert_fails(physbuf_bus_extent(buf, CARD, 0, &extent), -EOPNOTSUPP, "type DMA");
	physbuf_close(buf);
}

static int container;

static void attach(const char *card, bool first)
{
	char path[PATH_MAX], group_path[PATH_MAX];
	int group;

	snprintf(path, sizeof(path), DEVICES "%s/iommu_group", card);
	cr_assert_not_null(realpath(path, group_path));
	snprintf(path, sizeof(path), "/dev/vfio%.32s", strrchr(group_path, '/'));
	group = open(path, O_RDWR);
	cr_assert_eq(ioctl(group, VFIO_GROUP_SET_CONTAINER, &container), 0, "%s", path);
	if (first)
		cr_assert_eq(ioctl(container, VFIO_SET_IOMMU, VFIO_TYPE1v2_IOMMU), 0);
	cr_assert_geq(ioctl(group, VFIO_GROUP_GET_DEVICE_FD, card), 0);
}

static void open_container(void)
{
	container = open("/dev/vfio/vfio", O_RDWR);
	attach(CARD, true);
}

TestSuite(vfio, .init = open_container);

/* Under iommu=pt too, where sysfs goes on calling the group's domain "identity". */
Test(vfio, takes_the_card_so_only_mapped_buffers_have_an_address)
{
	for (size_t i = 0; i < sizeof(specs) / sizeof(*specs); i++) {
		struct physbuf *buf = must_open(specs[i]);
		struct physbuf_extent extent;

		assert_fails(physbuf_bus_extent(buf, CARD, 0, &extent), -EOPNOTSUPP, "VFIO has");
		assert_ok(physbuf_vfio_map(buf, CARD, container, IOVA));
		assert_ok(physbuf_bus_extent(buf, "00:02.0", 0, &extent));
		cr_assert(extent.address == IOVA && extent.size == physbuf_size(buf));
		cr_assert(echoes(CARD, buf), "%s", specs[i]);
		physbuf_close(buf);
		assert_pool_is_free();
	}
}

Test(vfio, after_close_the_card_cannot_reach_the_next_owner)
{
	struct physbuf *buf = must_open("huge:2M");
	uint64_t frame = frame_of(physbuf_data(buf));

	assert_ok(physbuf_vfio_map(buf, CARD, container, IOVA));
	cr_assert(echoes(CARD, buf));
	close(container);
	physbuf_close(buf);

	buf = must_open("huge:2M");
	cr_assert_eq(frame_of(physbuf_data(buf)), frame);
	pattern_fill(physbuf_data(buf), BLOCK, 99);
	edu_transfer(edu_start(CARD), IOVA, true);
	cr_assert_eq(pattern_check(physbuf_data(buf), BLOCK, 99), BLOCK);
	physbuf_close(buf);
}

static struct physbuf *inherited;

static void close_inherited(void)
{
	physbuf_close(inherited);
}

Test(vfio, a_childs_close_leaves_the_mapping)
{
	inherited = must_open("anon:4M");
	assert_ok(physbuf_vfio_map(inherited, CARD, container, IOVA));
	kill_holder(start_holder(close_inherited));
	cr_assert(echoes(CARD, inherited));
	physbuf_close(inherited);
}

Test(vfio, two_cards_share_a_mapping_within_the_narrower_dma_mask)
{
	struct physbuf *buf = must_open(RESERVED ",dma_bits=28");
	struct physbuf_extent extent;

	attach(NARROW_CARD, false);
	assert_fails(physbuf_vfio_map(buf, CARD, container, 241 * MIB), -ERANGE, "dma_bits=28");
	assert_ok(physbuf_vfio_map(buf, CARD, container, 240 * MIB));
	assert_fails(physbuf_bus_extent(buf, NARROW_CARD, 0, &extent), -EOPNOTSUPP, "VFIO has");
	assert_ok(physbuf_vfio_map(buf, NARROW_CARD, container, 240 * MIB));
	cr_assert(echoes(NARROW_CARD, buf));
	physbuf_close(buf);
}

static int map_wrapped(uint64_t address, int flags)
{
	int fd = open("/dev/mem", O_RDWR), ret;
	void *map = mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, fd, (off_t)address);
	struct physbuf *buf;

	assert_ok(physbuf_wrap(&buf, map, 4096, NULL));
	ret = physbuf_vfio_map(buf, CARD, container, IOVA);
	physbuf_close(buf);
	return ret;
}

Test(vfio, a_wrapped_range_must_pass_the_safety_check)
{
	assert_ok(map_wrapped(0x120000000, MAP_SHARED));
	assert_fails(map_wrapped(0x7ffff000, MAP_SHARED), -EPERM, "kept by the firmware");
	assert_fails(map_wrapped(0xf000000000, MAP_SHARED), -ENXIO, "a hole");
	assert_fails(map_wrapped(0xf000000000, MAP_PRIVATE), -ENXIO, "a hole");
}

Test(vfio, mistakes_are_named)
{
	struct physbuf *buf = must_open("1M"), *other = must_open("1M,readonly");
	int null = open("/dev/null", O_RDWR);

	assert_fails(physbuf_vfio_map(buf, CARD, -1, IOVA), -EBADF, "/dev/vfio/vfio");
	assert_fails(physbuf_vfio_map(buf, CARD, null, IOVA), -EINVAL, "no VFIO container");
	assert_fails(physbuf_vfio_map(buf, CARD, container, 0xfee00000), -EINVAL, "interrupts");
	assert_ok(physbuf_vfio_map(buf, CARD, container, IOVA));
	assert_fails(physbuf_vfio_map(buf, CARD, container, 2 * IOVA), -EEXIST, "0x1000000");
	assert_fails(physbuf_vfio_map(other, CARD, container, IOVA), -EEXIST, "another address");
	assert_ok(physbuf_vfio_map(other, CARD, container, 2 * IOVA));
	physbuf_close(other);
	physbuf_close(buf);
}
