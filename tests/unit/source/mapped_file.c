/* SPDX-License-Identifier: MIT */
/* Files and descriptors. A plain file stands in for a device node, beside that device's sysfs. */
#include "source/file/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "buffer/buffer.h"
#include "support/check.h"
#include "support/pattern.h"
#include "support/privilege.h"
#include "support/scratch_tree.h"

#define ADC "/sys/class/u-dma-buf/adc"
#define DAX "/sys/bus/dax/devices/dax0.0"
#define CARD "/sys/bus/pci/devices/0000:17:00.0"
#define SOC "/sys/firmware/devicetree/base/soc"

TestSuite(file, .init = tree_create, .fini = tree_remove);

static char node[PATH_MAX];

static int make_file(size_t size)
{
	int fd;

	assert_ok(pb_path(node, tree, "/node"));
	fd = open(node, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	cr_assert_eq(ftruncate(fd, (off_t)size), 0);
	return fd;
}

static size_t count_descriptors(void)
{
	size_t count = 0;

	for (int fd = 0; fd < 256; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static int open_device(struct physbuf **buf, enum pb_backing_kind kind, const char *sysfs,
		       const char *options)
{
	struct pb_backing backing = { .kind = kind, .page_size = pb_page_size() };
	struct pb_memory mem = { .fd = -1, .node = -1, .gpu = -1 };
	int ret, fd = make_file(8 * MIB);
	struct pb_spec spec;

	if (kind == PB_BACKING_BAR)
		cr_assert(pb_parse_bar_path(&backing, sysfs));
	else
		assert_ok(pb_path(backing.sysfs, "", "%s", sysfs));
	assert_ok(pb_spec_parse_options(&spec, PB_KIND_FD, options));
	ret = pb_file_open_as(&mem, &spec, fd, tree, &backing);
	close(fd);
	return ret ? ret : pb_buffer_adopt(buf, &mem, &spec);
}

static void assert_extent(struct physbuf *buf, size_t offset, uint64_t address, uint64_t size)
{
	struct physbuf_extent extent;

	assert_ok(physbuf_physical_extent(buf, offset, &extent));
	cr_assert_eq(extent.address, address);
	cr_assert_eq(extent.size, size);
}

Test(file, an_unaligned_part_shares_its_bytes_and_leaves_the_rest_alone)
{
	static char before[20000], after[20001];
	int fd = make_file(0);
	struct physbuf *buf;

	pattern_fill(before, sizeof(before), 1);
	cr_assert_eq(write(fd, before, sizeof(before)), sizeof(before));
	assert_ok(physbuf_openf(&buf, "file:%s/node,offset=4099", tree));
	cr_assert_eq(physbuf_size(buf), sizeof(before) - 4099);
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_WRITE_BACK);
	cr_assert_arr_eq(physbuf_data(buf), before + 4099, physbuf_size(buf));

	before[4099] = ++*(char *)physbuf_data(buf);
	physbuf_close(buf);
	cr_assert_eq(pread(fd, after, sizeof(after), 0), sizeof(before));
	cr_assert_arr_eq(after, before, sizeof(before));
}

Test(file, each_error_says_why_and_leaks_no_descriptor)
{
	int fd = make_file(0);
	size_t descriptors = count_descriptors();
	struct physbuf *buf;

	assert_fails(physbuf_open_fd(&buf, fd, "size=1"), -ERANGE, "is empty");
	cr_assert_eq(ftruncate(fd, 5000), 0);
	assert_fails(physbuf_open_fd(&buf, fd, "offset=5000"), -ERANGE, "past the end");
	assert_fails(physbuf_open_fd(&buf, fd, "offset=1,size=5000"), -ERANGE, "size=4999");
	assert_fails(physbuf_open_fd(&buf, fd, "cache=wc"), -EOPNOTSUPP, "write-back");
	assert_fails(physbuf_open_fd(&buf, 999, NULL), -EBADF, "999");
	assert_fails(physbuf_openf(&buf, "file:%s", tree), -EISDIR, "directory");
	assert_fails(physbuf_openf(&buf, "file:%s/none", tree), -ENOENT, "check the path");
	assert_fails(physbuf_openf(&buf, "dax:%s/node", tree), -ENODEV, "file:");
	assert_fails(physbuf_open(&buf, "file:/dev/zero"), -EINVAL, "size=");
	assert_fails(physbuf_open(&buf, "file:/dev/null,size=1"), -ENODEV, "can be mapped");
	assert_fails(physbuf_open(&buf, "file:/dev/zero,offset=1M,size=1"), -EFAULT, "no memory");

	/* Opening it would wake, or wait for, whoever is at the other end. */
	cr_assert_eq(mkfifo(tree_prepare("/pipe"), 0600), 0);
	assert_fails(physbuf_openf(&buf, "file:%s/pipe,readonly", tree), -ENODEV, "pipe");
	cr_assert_eq(count_descriptors(), descriptors);
}

Test(file, a_descriptor_stays_the_caller_s_and_may_be_closed_at_once)
{
	int fd = memfd_create("frames", MFD_CLOEXEC);
	struct physbuf *first, *second;

	cr_assert(!ftruncate(fd, MIB) && lseek(fd, 7, SEEK_SET) == 7);
	assert_ok(physbuf_open_fd(&first, fd, NULL));
	assert_ok(physbuf_open_fd(&second, fd, "readonly"));
	cr_assert_eq(lseek(fd, 0, SEEK_CUR), 7);
	cr_assert_eq(close(fd), 0);
	cr_assert_eq(fcntl(first->mem.fd, F_GETFD), FD_CLOEXEC);

	pattern_fill(physbuf_data(first), MIB, 2);
	physbuf_close(first);
	cr_assert_eq(pattern_check(physbuf_data(second), MIB, 2), MIB);
	physbuf_close(second);
}

Test(file, what_cannot_be_written_needs_readonly)
{
	int sealed = memfd_create("frames", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct physbuf *buf;

	close(make_file(MIB));
	assert_fails(physbuf_open_fd(&buf, open(node, O_RDONLY), NULL), -EACCES, "add readonly");
	assert_fails(physbuf_open_fd(&buf, open(node, O_WRONLY), NULL), -EACCES, "O_RDWR");
	cr_assert(!ftruncate(sealed, MIB) && !fcntl(sealed, F_ADD_SEALS, F_SEAL_WRITE));
	assert_fails(physbuf_open_fd(&buf, sealed, NULL), -EPERM, "add readonly");
	assert_ok(physbuf_open_fd(&buf, open(node, O_RDONLY), "readonly"));
	cr_assert(physbuf_flags(buf) & PHYSBUF_READONLY);
	physbuf_close(buf);
}

Test(file, holes_that_memory_cannot_fill_are_rejected)
{
	int fd = memfd_create("frames", MFD_CLOEXEC);
	struct physbuf *buf;

	cr_assert_eq(ftruncate(fd, (off_t)1 << 46), 0);
	assert_fails(physbuf_open_fd(&buf, fd, NULL), -ENOMEM, "64 TiB");
	assert_ok(physbuf_open_fd(&buf, fd, "offset=1T,size=1M"));
	physbuf_close(buf);
}

Test(file, an_unknown_device_with_pages_is_timed)
{
	struct physbuf *buf;

	assert_ok(physbuf_open(&buf, "file:/dev/zero,size=100000"));
	assert_contains(physbuf_cache_evidence(buf), "timed re-read");
	physbuf_close(buf);
}

Test(file, dax_ranges_follow_their_offsets_and_not_their_names)
{
	char page[32];
	struct physbuf *buf;

	(void)snprintf(page, sizeof(page), "%#zx\n", 2 * MIB / pb_page_size());
	tree_put(DAX "/size", "6291456\n");
	tree_put(DAX "/align", "2097152\n");
	tree_put(DAX "/numa_node", "-1\n");
	tree_put(DAX "/mapping", "");
	tree_put(DAX "/mapping0/start", "0x500000000\n");
	tree_put(DAX "/mapping0/end", "0x5003fffff\n");
	tree_put(DAX "/mapping0/page_offset", page);
	tree_put(DAX "/mapping3/start", "0x500400000\n");
	tree_put(DAX "/mapping3/end", "0x5005fffff\n");
	tree_put(DAX "/mapping3/page_offset", "0x0\n");

	assert_fails(open_device(&buf, PB_BACKING_DAX, DAX, NULL), -ENXIO, "modprobe device_dax");
	tree_link(DAX "/driver", "/sys/bus/dax/drivers/kmem");
	assert_fails(pb_dax_absent(tree, "/dev/dax0.0"), -EBUSY, "--mode=devdax dax0.0");

	tree_link(DAX "/driver", "/sys/bus/dax/drivers/device_dax");
	assert_ok(open_device(&buf, PB_BACKING_DAX, DAX, "offset=1M,size=2M"));
	cr_assert(physbuf_held_size(buf) == 4 * MIB && physbuf_node(buf) == -1);
	cr_assert_eq((uintptr_t)physbuf_data(buf) % (2 * MIB), MIB);
	assert_extent(buf, 1, 0x500500001, MIB - 1);
	assert_extent(buf, MIB, 0x500000000, MIB);
	physbuf_close(buf);
}

Test(file, a_bar_smaller_than_a_page_starts_inside_one)
{
	struct physbuf *buf;

	tree_put(CARD "/resource", "0x00000000feb00400 0x00000000feb004ff 0x0000000000040200\n"
				   "0x000000000000c000 0x000000000000c01f 0x0000000000040101\n"
				   "0x0000000000000000 0x00000000ffffffff 0x000000002014220c\n");
	assert_ok(open_device(&buf, PB_BACKING_BAR, CARD "/resource0", "offset=16"));
	cr_assert_eq((uintptr_t)physbuf_data(buf) % pb_page_size(), 0x410);
	assert_extent(buf, 0, 0xfeb00410, 240);
	physbuf_close(buf);

	assert_fails(open_device(&buf, PB_BACKING_BAR, CARD "/resource1", NULL), -ENODEV, "ports");
	assert_fails(open_device(&buf, PB_BACKING_BAR, CARD "/resource2", NULL), -ENXIO, "realloc");
}

Test(file, a_uio_map_of_kernel_pages_starts_at_its_offset_and_shows_no_kernel_pointer)
{
	const struct pb_file *file;
	struct physbuf *buf;

	tree_put("/uio0/maps/map0/addr", "0xffff9a0c41238000\n");
	tree_put("/uio0/maps/map0/size", "0x0000000000020000\n");
	tree_put("/uio0/maps/map0/offset", "0x80\n");
	assert_ok(open_device(&buf, PB_BACKING_UIO, "/uio0", NULL));
	file = buf->mem.state;
	cr_assert_eq(physbuf_size(buf), 0x20000 - 0x80);
	cr_assert_eq((uintptr_t)physbuf_data(buf) % pb_page_size(), 0x80);
	cr_assert(!file->extents.count && !pb_uio_is_physical(&file->uio, true));
	physbuf_close(buf);
}

static void add_udmabuf(void)
{
	static const char *const controls[] = { ADC "/sync_for_cpu", ADC "/sync_for_device",
						ADC "/sync_offset", ADC "/sync_size",
						ADC "/sync_direction" };

	tree_put(ADC "/size", "4194305\n");
	tree_put(ADC "/phys_addr", "0x0000000070000000\n");
	tree_put(ADC "/sync_mode", "1\n");
	tree_put(ADC "/dma_coherent", "0\n");
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		tree_put(controls[i], "0");
}

static uint64_t written(const char *name)
{
	uint64_t value;

	assert_ok(pb_read_u64(&value, tree, ADC "/%s", name));
	return value;
}

Test(file, u_dma_buf_syncs_the_range_rounded_to_lines_and_never_past_its_end)
{
	static struct pb_file large = { .root = tree,
					.backing.sysfs = ADC,
					.udmabuf.size = 8 * GIB };
	struct pb_memory mem = { .state = &large };
	struct physbuf *buf;

	add_udmabuf();
	assert_ok(open_device(&buf, PB_BACKING_UDMABUF, ADC, "offset=1M"));
	cr_assert(physbuf_flags(buf) & PHYSBUF_NEEDS_SYNC);

	assert_ok(physbuf_sync_for_cpu(buf, 130, 127, PHYSBUF_FROM_DEVICE));
	cr_assert_eq(written("sync_for_cpu"), 0x0010008000000109);
	assert_ok(physbuf_sync_for_device(buf, 0, 2 * MIB, PHYSBUF_TO_DEVICE));
	cr_assert_eq(written("sync_for_device"), 0x0010000000200005);

	/* Its last byte makes a size that one write cannot carry. */
	assert_ok(physbuf_sync_for_cpu(buf, 2 * MIB, MIB + 1, PHYSBUF_FROM_DEVICE));
	cr_assert(written("sync_offset") == 3 * MIB && written("sync_size") == MIB + 1);
	cr_assert(written("sync_direction") == 2 && written("sync_for_cpu") == 1);

	tree_prepare(ADC "/sync_for_cpu"); /* removes it */
	assert_fails(physbuf_sync_for_cpu(buf, 0, 1, PHYSBUF_FROM_DEVICE), -EOPNOTSUPP, "as root");
	physbuf_close(buf);

	assert_ok(pb_udmabuf_kind.sync(&mem, 4 * GIB, GIB, 0, PB_FOR_DEVICE));
	cr_assert_eq(written("sync_offset"), 4 * GIB);
}

Test(file, coherent_u_dma_buf_is_not_synced)
{
	struct physbuf *buf;

	add_udmabuf();
	tree_put(ADC "/dma_coherent", "1\n");
	assert_ok(open_device(&buf, PB_BACKING_UDMABUF, ADC, NULL));
	assert_ok(physbuf_sync_for_cpu(buf, 0, MIB, PHYSBUF_FROM_DEVICE));
	cr_assert_eq(written("sync_for_cpu"), 0);
	assert_fails(open_device(&buf, PB_BACKING_UDMABUF, ADC, "size=1"), -EBUSY, "nonexclusive");
	physbuf_close(buf);
}

Test(file, u_dma_buf_gets_o_sync_only_on_request_or_where_dma_is_not_coherent)
{
	static const struct {
		const char *coherent, *options;
		int flags;
	} cases[] = {
		{ "1", "", 0 },
		{ "1", "cache=uc", O_SYNC },
		{ "0", "", O_SYNC },
		{ "0", "cache=wb", 0 },
	};
	static struct pb_file file = { .root = tree, .backing.sysfs = ADC };
	struct pb_spec spec;

	add_udmabuf();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		tree_put(ADC "/dma_coherent", cases[i].coherent);
		assert_ok(pb_spec_parse_options(&spec, PB_KIND_FD, cases[i].options));
		file.flags = 0;
		assert_ok(pb_udmabuf_kind.describe(&file, &spec));
		cr_assert_eq(file.flags, cases[i].flags, "case %zu", i);
	}
	spec.cache = PHYSBUF_CACHE_WRITE_COMBINING;
	assert_fails(pb_udmabuf_kind.describe(&file, &spec), -EOPNOTSUPP, "echo 2 > " ADC);
}

static void assert_only_a_bus_address(void)
{
	struct physbuf_extent extent;
	struct physbuf *buf;

	assert_ok(open_device(&buf, PB_BACKING_UDMABUF, ADC, "offset=5"));
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EOPNOTSUPP, "address 0x70000000");
	cr_assert_eq(buf->mem.source->bus_extent(&buf->mem, "0000:18:00.0", 0, &extent), 1);
	assert_ok(buf->mem.source->bus_extent(&buf->mem, "0000:17:00.0", 2, &extent));
	cr_assert_eq(extent.address, 0x70000007);
	physbuf_close(buf);
}

Test(file, a_dma_address_is_physical_only_if_nothing_translates_it)
{
	struct physbuf *buf;

	add_udmabuf();
	tree_link(ADC "/device", CARD);
	tree_put(CARD "/iommu_group/type", "DMA-FQ\n");
	assert_only_a_bus_address();

	tree_put(CARD "/iommu_group/type", "identity\n");
	tree_link("/sys/bus/pci/of_node", SOC "/pcie");
	tree_put(SOC "/pcie/name", "pcie");
	tree_put(SOC "/dma-ranges", "cells");
	assert_only_a_bus_address();

	tree_put(SOC "/dma-ranges", "");
	assert_ok(open_device(&buf, PB_BACKING_UDMABUF, ADC, "offset=5"));
	assert_extent(buf, 2, 0x70000007, 4194298);
	physbuf_close(buf);
}

Test(file, descriptors_that_cannot_be_opened_again_lock_each_its_own_file)
{
	int first = memfd_create("first", 0), second = memfd_create("second", 0);
	struct pb_lock locks[3] = { { .size = MIB }, { .size = MIB }, { .size = 1 } };

	cr_assert(!fchmod(first, 0) && !fchmod(second, 0));
	drop_capabilities();
	assert_ok(pb_lock_take(&locks[0], first, NULL));
	cr_assert(locks[0].borrowed);
	assert_ok(pb_lock_take(&locks[1], second, NULL));
	assert_fails(pb_lock_take(&locks[2], first, NULL), -EBUSY, "another handle");
	pb_lock_release(&locks[1]);
	pb_lock_release(&locks[0]);
}
