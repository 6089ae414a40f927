/* SPDX-License-Identifier: MIT */
/* BARs, UIO and dma-buf. The ivshmem card's BAR 2 is the file $WORK/bar, outside. */
#include <linux/pci_regs.h>
#include <sys/ioctl.h>

#include "buffer/buffer.h"
#include "common.h"

#define CARD "0000:00:10.0"
#define DISPLAY "0000:00:11.0"
#define NETWORK "0000:00:12.0"
#define SYSFS "/sys/bus/pci/devices/"
#define BAR SYSFS CARD "/resource2"
#define SIZE (4 * MIB)
#define NOBODY 65534

static struct physbuf *open_as(const char *spec, enum physbuf_cache type, const char *words)
{
	struct physbuf *buf;

	assert_ok(physbuf_open(&buf, spec));
	cr_assert_eq(physbuf_cache_type(buf), type, "%s", physbuf_cache_evidence(buf));
	assert_contains(physbuf_cache_evidence(buf), words);
	return buf;
}

/* The bytes reach the card at @offset, and are also at the address that the library gave. */
static void assert_on_card(struct physbuf *buf, size_t offset, uint64_t seed)
{
	struct physbuf_extent extent = extent_at(buf, 0);
	size_t size = physbuf_size(buf), lead = extent.address % 4096;
	char *again = map_by_hand("/dev/mem", O_SYNC, extent.address - lead, lead + size, NULL);

	cr_assert_eq(extent.size, size);
	pattern_fill(physbuf_data(buf), size, seed);
	cr_assert_eq(pattern_check(again + lead, size, seed), size);
	munmap(again, lead + size);
	cr_assert_eq(outside_run("guest-ram pattern %" PRIu64 " %zu | cmp -n %zu - $WORK/bar 0 %zu",
				 seed, size, size, offset),
		     0);
}

Test(bar, resource_is_uncached_and_at_its_address)
{
	struct physbuf *buf = open_as("file:" BAR, PHYSBUF_CACHE_UNCACHED, "is BAR 2 of " CARD);

	cr_assert_eq(physbuf_size(buf), SIZE);
	cr_assert_eq(physbuf_flags(buf), PHYSBUF_LOCKED | PHYSBUF_STABLE);
	assert_fails(physbuf_open(&buf, "file:" BAR "_wc"), -EBUSY, "is held");
	physbuf_close(buf);
	assert_fails(physbuf_open(&buf, "file:" BAR ",offset=1,size=4M"), -ERANGE, "do not fit");

	buf = open_as("file:" BAR ",offset=8197,size=70000", PHYSBUF_CACHE_UNCACHED, "PAT");
	assert_on_card(buf, 8197, 1);
	physbuf_close(buf);
}

Test(bar, resource_wc_is_write_combining)
{
	struct physbuf *buf =
		open_as("file:" BAR "_wc,cache=wc,offset=1M,size=64K",
			PHYSBUF_CACHE_WRITE_COMBINING, "PAT list says write-combining");

	assert_on_card(buf, MIB, 2);
	physbuf_close(buf);
	assert_fails(physbuf_open(&buf, "file:" BAR ",cache=wc"), -EOPNOTSUPP, "resource2_wc");
	assert_fails(physbuf_open(&buf, "file:" SYSFS CARD "/resource0,cache=wc"), -EOPNOTSUPP,
		     "not prefetchable");
}

Test(bar, the_granted_type_is_told_from_the_one_asked_for)
{
	char *first = map_by_hand(BAR, 0, 0, SIZE, NULL);
	struct physbuf *buf =
		open_as("file:" BAR "_wc", PHYSBUF_CACHE_UNCACHED, "though write-combining was");
	struct pb_cache_info info = cache_of(0, physbuf_data(buf));

	cr_assert_eq(info.cause, PB_CAUSE_OVERLAP);
	cr_assert(info.overlap_count == 1 && info.overlaps[0].start == (uintptr_t)first);
	physbuf_close(buf);
	assert_fails(physbuf_open(&buf, "file:" BAR "_wc,cache=wc"), -EOPNOTSUPP, "overlaps");
}

Test(bar, it_is_known_by_descriptor_and_wrapped_and_through_dev_mem)
{
	struct pb_cache_info info;
	struct physbuf *buf;
	struct pb_bar bar;
	int fd;
	char *data = map_by_hand(BAR, 0, MIB, MIB, &fd);

	assert_ok(physbuf_wrap(&buf, data + 5000, 9000, "cache=uc"));
	assert_on_card(buf, MIB + 5000, 3);
	physbuf_close(buf);

	assert_ok(physbuf_open_fd(&buf, fd, "offset=2M,size=4K"));
	assert_on_card(buf, 2 * MIB, 4);
	physbuf_close(buf);

	assert_ok(pb_bar_read(&bar, PB_LIVE, CARD, 2));
	info = cache_of(0, map_by_hand("/dev/mem", O_SYNC, bar.range.address, 4096, NULL));
	cr_assert(info.cause == PB_CAUSE_BAR && info.prefetchable, "%s", info.evidence);
}

Test(bar, one_that_a_driver_holds_names_the_driver_and_the_remedy_works)
{
	const char *spec = "file:" SYSFS DISPLAY "/resource0";
	struct physbuf *buf;
	const char *remedy;

	run("modprobe bochs");
	assert_fails(physbuf_open(&buf, spec), -EBUSY, "the driver bochs-drm holds BAR 0");
	assert_contains(physbuf_error(), "iomem=relaxed");
	remedy = strstr(physbuf_error(), "echo ");
	run("%.*s", (int)strcspn(remedy, ","), remedy);
	assert_ok(physbuf_open(&buf, spec));
	physbuf_close(buf);
}

/* The network card's interrupt causes are set through one register, and cleared by any read. */
#define CAUSES 0xc0
#define SET_CAUSES 0xc8

Test(bar, opening_wrapping_and_explaining_read_no_register)
{
	char *range = mmap(NULL, 2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open(SYSFS NETWORK "/resource0", O_RDWR | O_CLOEXEC);
	volatile uint32_t *causes = (uint32_t *)(range + CAUSES);
	struct physbuf_report *report;
	struct physbuf *buf;

	/* Only a large copy times its source, so repeat the BAR. */
	for (char *at = range; at < range + 2 * MIB; at += 128 * KIB)
		cr_assert_eq(
			mmap(at, 128 * KIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0),
			at);
	*(volatile uint32_t *)(range + SET_CAUSES) = 4;

	assert_ok(physbuf_explain(&report, NULL, range + CAUSES, MIB));
	assert_contains(physbuf_report_text(report), "route     uncached");
	assert_ok(physbuf_wrap(&buf, range + CAUSES, MIB, NULL));
	assert_ok(physbuf_explain(&report, NULL, range + CAUSES, MIB));
	assert_ok(physbuf_open_fd(&buf, fd, "offset=0xc0"));
	cr_assert_eq(*causes & 4, 4);
	cr_assert_eq(*causes & 4, 0);
}

/* A word that is written through the buffer can be read at @offset in the network card's BAR. */
static void assert_word_in_bar(struct physbuf *buf, unsigned int index, size_t offset)
{
	const volatile char *again;
	struct pb_bar bar;

	assert_ok(pb_bar_read(&bar, PB_LIVE, NETWORK, index));
	cr_assert_eq(extent_at(buf, 0).address, bar.range.address + offset);
	again = map_by_hand("/dev/mem", O_SYNC, bar.range.address, bar.range.size, NULL);
	*(volatile uint32_t *)physbuf_data(buf) = 0x5a5a1234;
	cr_assert_eq(*(const volatile uint32_t *)(again + offset), 0x5a5a1234);
}

Test(uio, a_map_is_chosen_by_offset_or_by_its_directory)
{
	struct physbuf *table = open_as("file:/dev/uio0,offset=0x2008", PHYSBUF_CACHE_UNCACHED,
					"BAR 3 of " NETWORK);
	struct physbuf *buf = open_as("file:/sys/class/uio/uio0/maps/map0,offset=0x5604,size=4",
				      PHYSBUF_CACHE_UNCACHED, "PAT");

	cr_assert_eq(physbuf_size(table), 16 * KIB - 8);
	assert_word_in_bar(table, 3, 8);    /* an MSI-X message */
	assert_word_in_bar(buf, 0, 0x5604); /* a VLAN filter */
	physbuf_close(buf);
	physbuf_close(table);

	assert_fails(physbuf_open(&buf, "file:/dev/uio0,offset=1M"), -ENXIO, "map0,offset=1048576");
	assert_fails(physbuf_open(&buf, "file:/dev/uio0,size=1M"), -ERANGE, "do not fit");
}

/* As a card's program does, which need not use the library or hold any lock. */
static void set_bus_master(bool on)
{
	uint8_t command = PCI_COMMAND_MEMORY | (on ? PCI_COMMAND_MASTER : 0);
	int config = open(SYSFS NETWORK "/config", O_WRONLY | O_CLOEXEC);

	cr_assert_eq(pwrite(config, &command, 1, PCI_COMMAND), 1);
	close(config);
}

static bool is_bus_master(void)
{
	int config = open(SYSFS NETWORK "/config", O_RDONLY | O_CLOEXEC);
	uint8_t command;

	cr_assert_eq(pread(config, &command, 1, PCI_COMMAND), 1);
	close(config);
	return command & PCI_COMMAND_MASTER;
}

Test(uio, only_the_owner_s_close_stops_the_card)
{
	struct physbuf *owner, *buf;

	set_bus_master(false);
	assert_ok(physbuf_open(&owner, "file:/dev/uio0"));
	set_bus_master(true);
	assert_fails(physbuf_open(&buf, "file:/dev/uio0,nonexclusive"), -EBUSY, "is held");
	assert_ok(physbuf_open(&buf, "file:/dev/uio0,offset=0x2000"));
	physbuf_close(buf);
	cr_assert(is_bus_master());
	physbuf_close(owner);
	cr_assert_not(is_bus_master());
}

Test(uio, a_running_card_is_mapped_and_keeps_running)
{
	struct physbuf *buf;

	set_bus_master(true);
	buf = open_as("file:/dev/uio0,offset=0x2008", PHYSBUF_CACHE_UNCACHED, "BAR 3 of " NETWORK);
	cr_assert_eq(physbuf_size(buf), 16 * KIB - 8);
	assert_word_in_bar(buf, 3, 8);
	physbuf_close(buf);
	assert_fails(physbuf_open(&buf, "file:/dev/uio0,cache=wb"), -EOPNOTSUPP, "uncached");
	run("physbuf info file:/dev/uio0 >/dev/null");
	run("physbuf info file:/sys/class/uio/uio0/maps/map2 >/dev/null");
	run("physbuf why file:/dev/uio0 | grep -q uncached-bar");
	run("physbuf copy --size 16 file:/dev/uio0,offset=0x2000 /tmp/registers");
	cr_assert(is_bus_master());
}

Test(uio, a_card_that_starts_beside_another_opener_keeps_running)
{
	static const char *const specs[] = { "file:/dev/uio0", "file:/dev/uio0,readonly",
					     "file:/dev/uio0,nonexclusive" };

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		struct physbuf *buf;
		struct pb_spec spec;

		assert_ok(pb_spec_parse(&spec, specs[i]));
		spec.inspect = !i;
		set_bus_master(false);
		assert_ok(pb_buffer_open(&buf, &spec));
		set_bus_master(true);
		physbuf_close(buf);
		cr_assert(is_bus_master(), "%s", specs[i]);
	}
}

Test(uio, access_to_the_node_alone_opens_an_idle_card_but_not_a_running_one)
{
	struct physbuf *buf;

	run("chmod 666 /dev/uio0");
	set_bus_master(true);
	cr_assert_eq(seteuid(NOBODY), 0);
	assert_fails(physbuf_open(&buf, "file:/dev/uio0"), -EACCES, NETWORK "/resource0");
	cr_assert(is_bus_master());

	cr_assert_eq(seteuid(0), 0);
	set_bus_master(false);
	run("setpriv --reuid %d physbuf info file:/dev/uio0 >/dev/null", NOBODY);
	run("chmod 666 " SYSFS NETWORK "/resource0");
	set_bus_master(true);
	run("setpriv --reuid %d physbuf info file:/dev/uio0 >/dev/null", NOBODY);
	cr_assert(is_bus_master());
}

/* DRM's headers are in a package of their own, and two calls are all that is needed. */
struct dumb_buffer {
	uint32_t height, width, bits, flags, handle, pitch;
	uint64_t size;
};

struct prime_handle {
	uint32_t handle, flags;
	int32_t fd;
};

static int make_dmabuf(void)
{
	struct dumb_buffer dumb = { .height = 256, .width = 1024, .bits = 32 };
	struct prime_handle prime = { .flags = O_RDWR | O_CLOEXEC };
	int card = open("/dev/dri/card0", O_RDWR | O_CLOEXEC);

	cr_assert_eq(ioctl(card, _IOWR('d', 0xb2, struct dumb_buffer), &dumb), 0);
	prime.handle = dumb.handle;
	cr_assert_eq(ioctl(card, _IOWR('d', 0x2d, struct prime_handle), &prime), 0);
	return prime.fd;
}

Test(dmabuf, has_a_size_and_syncs_through_its_exporter)
{
	int fd = make_dmabuf();
	char *again = mmap(NULL, MIB, PROT_READ, MAP_SHARED, fd, 0);
	struct physbuf_extent extent;
	struct physbuf *buf;

	assert_ok(physbuf_open_fd(&buf, fd, "offset=4099"));
	close(fd);
	cr_assert_eq(physbuf_size(buf), MIB - 4099);
	cr_assert(physbuf_flags(buf) & PHYSBUF_NEEDS_SYNC);
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_UNKNOWN);

	for (enum physbuf_direction way = 0; way <= PHYSBUF_FROM_DEVICE; way++) {
		assert_ok(physbuf_sync_for_cpu(buf, 0, 100, way));
		pattern_fill(physbuf_data(buf), physbuf_size(buf), way);
		assert_ok(physbuf_sync_for_device(buf, 0, 100, way));
		cr_assert_eq(pattern_check(again + 4099, MIB - 4099, way), MIB - 4099);
	}
	assert_fails(physbuf_physical_extent(buf, 0, &extent), -EOPNOTSUPP, "exporter");
	physbuf_close(buf);

	assert_ok(physbuf_wrap(&buf, again, MIB, NULL));
	assert_fails(physbuf_sync_for_cpu(buf, 0, MIB, PHYSBUF_FROM_DEVICE), -EOPNOTSUPP,
		     "physbuf_open_fd");
	physbuf_close(buf);
}
