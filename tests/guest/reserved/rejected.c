/* SPDX-License-Identifier: MIT */
/* An unsafe range is rejected, and its owner named, however /dev/mem is opened. */
#include "common.h"

static void assert_rejected(uint64_t address, uint64_t size, const char *force, int error,
			    const char *words)
{
	int fd = open_devmem(O_RDWR);
	struct physbuf *buf;
	char options[96];

	assert_fails(
		physbuf_openf(&buf, "reserved:%" PRIu64 "@0x%" PRIx64 "%s", size, address, force),
		error, words);
	assert_contains(physbuf_error(), "nearest safe range is " WHOLE);

	(void)snprintf(options, sizeof(options), "offset=0x%" PRIx64 ",size=%" PRIu64 "%s", address,
		       size, force);
	assert_fails(physbuf_openf(&buf, "file:/dev/mem,%s", options), error, words);
	assert_fails(physbuf_open_fd(&buf, fd, options), error, words);
	assert_contains(physbuf_error(), "nearest safe range is " WHOLE);
	close(fd);
}

static void assert_never(uint64_t address, uint64_t size, int error, const char *words)
{
	assert_rejected(address, size, "", error, words);
	assert_rejected(address, size, ",force", error, words);
}

Test(one, system_ram_is_rejected_by_a_page_or_a_byte)
{
	assert_never(MIB, 4 * KIB, -EBUSY, "0x100000 is System RAM");
	assert_never(BASE - 4 * KIB, SIZE, -EBUSY, "0x11ffff000 is System RAM");
	assert_never(BASE + 4 * KIB, SIZE, -EBUSY, "0x130000000 is System RAM");
	assert_never(BASE, SIZE + 1, -EBUSY, "0x130000000 is System RAM");
}

Test(one, the_kernel_image_is_rejected)
{
	assert_never(iomem_start("Kernel code"), 4 * KIB, -EBUSY, "Kernel code");
}

Test(one, page_zero_and_the_bios_are_rejected)
{
	assert_never(0, 4 * KIB, -EBUSY, "0x0 is in the first megabyte");
	assert_never(0xf0000, 4 * KIB, -EBUSY, "firmware");
}

Test(one, devices_are_rejected)
{
	assert_never(iomem_start(": 0000:00:01.0"), 4 * KIB, -EBUSY, "\"0000:00:01.0\"");
	assert_never(iomem_start("IOAPIC"), 4 * KIB, -EBUSY, "IOAPIC");
}

Test(one, holes_are_rejected)
{
	assert_never(0x200000000, 4 * KIB, -ENXIO, "in the window \"PCI Bus");
	assert_never(0xf000000000, 4 * KIB, -ENXIO, "a hole");
}

Test(one, what_the_firmware_reserved_needs_force)
{
	assert_rejected(0x7ffff000, 4 * KIB, "", -EPERM, "kept by the firmware");
	assert_ok(try_open("reserved:4K@0x7ffff000,force,readonly"));
}

Test(one, a_wrapped_hole_has_no_address)
{
	struct physbuf_extent extent;
	struct physbuf *buf;

	assert_ok(physbuf_wrap(&buf, map_by_hand(0, 0x200000000, MIB), MIB, NULL));
	cr_assert_lt(physbuf_physical_extent(buf, 0, &extent), 0);
	assert_contains(physbuf_error(), "PCI Bus");
}
