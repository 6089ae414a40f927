/* SPDX-License-Identifier: MIT */
/*
 * Machines that were booted in other ways. reserved.sh has the kernel command line of each suite.
 */
#include "common.h"

Test(none, reserved_finds_nothing_and_says_how_to_reserve)
{
	assert_fails(try_open("reserved"), -ENOENT, "physbuf reserve SIZE");
	assert_fails(try_open("reserved:1M,force"), -ENOENT, "memmap=");
	assert_fails(try_open(WHOLE), -EBUSY, "0x120000000 is System RAM");
	assert_contains(physbuf_error(), "physbuf reserve SIZE");
	assert_fails(try_open("reserved:/reserved-memory/adc@0"), -ENOENT, "no device tree");
}

Test(tail, the_padding_is_explained_and_the_rest_is_offered)
{
	struct physbuf *buf;

	assert_fails(try_open("reserved:96M@0x1fa000000"), -EPERM, "RAM buffer");
	assert_contains(physbuf_error(), "nearest safe range is reserved:64M@0x1fc000000");
	assert_fails(try_open("reserved:1G@0x1fa000000"), -ENXIO, "0x200000000 is a hole");
	assert_contains(physbuf_error(), "RAM buffer");
	assert_contains(physbuf_error(), "reserved:64M@0x1fc000000");

	buf = must_open("reserved");
	cr_assert_eq(physbuf_size(buf), 64 * MIB);
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_WRITE_BACK);
	exchange(buf, 0x1fc000000);
}

Test(forms, several_reservations_are_listed)
{
	assert_fails(try_open("reserved:1M"), -EINVAL,
		     "reserved:4M@0x120000000, reserved:4M@0x128000000, reserved:4M@0x130000000, "
		     "reserved:4M@0x138000000, reserved:128M@0x140000000, reserved:1G@0x1c0000000");
}

Test(forms, each_opens)
{
	exchange(must_open("reserved:4M@0x120000000"), 0x120000000);
	exchange(must_open("reserved:4M@0x128000000"), 0x128000000);
	exchange(must_open("reserved:4M@0x138000000"), 0x138000000);
	exchange(must_open("reserved:4M@0x140000000"), 0x140000000);
	exchange(must_open("reserved:4M@0x1ffc00000"), 0x1ffc00000);
}

Test(forms, acpi_data_is_busy)
{
	assert_fails(try_open("reserved:4M@0x130000000"), -EPERM, "memmap=4M#0x130000000");
}

Test(forms, a_reservation_over_a_hole_is_still_a_hole)
{
	assert_fails(try_open("reserved:4M@0xf000000000,force"), -ENXIO, "in spite of memmap=");
}

Test(forms, the_crash_kernel_is_rejected)
{
	struct physbuf *buf;

	assert_fails(physbuf_openf(&buf, "reserved:4K@%" PRIu64, iomem_start("Crash kernel")),
		     -EBUSY, "Crash kernel");
}

Test(forms, a_kernel_inside_a_reservation_splits_it)
{
	assert_fails(try_open("reserved:88M@8M,force"), -EBUSY, "Kernel code");
	assert_contains(physbuf_error(), "took it back from memmap=88M$8M");
	assert_contains(physbuf_error(), "is reserved:8M@0x800000, then reserved:");
	exchange(must_open("reserved:8M@8M"), 8 * MIB);
}

Test(pmem, a_range_that_a_driver_has_bound_is_rejected)
{
	assert_fails(try_open("reserved:4M@0x140000000,force"), -EBUSY, "namespace0.0");
}
