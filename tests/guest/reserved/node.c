/* SPDX-License-Identifier: MIT */
/* Device-tree reservations, on arm64. */
#include "common.h"

#define ADC "reserved:/reserved-memory/adc@70000000"

Test(node, opens_by_its_name_and_has_one_owner)
{
	struct physbuf *buf = must_open(ADC);

	cr_assert_eq(physbuf_size(buf), 16 * MIB);
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_UNCACHED);
	cr_assert_not(physbuf_flags(buf) & PHYSBUF_NEEDS_SYNC);
	exchange(buf, 0x70000000);
	assert_fails(try_open(ADC), -EBUSY, "held by another");
	physbuf_close(buf);
	assert_ok(try_open("reserved:/proc/device-tree/reserved-memory/adc@70000000/"));
}

Test(node, is_never_guessed)
{
	assert_fails(try_open("reserved"), -EINVAL, ADC);
	assert_fails(try_open("reserved:/reserved-memory/dac@0"), -ENOENT, ADC);
	assert_fails(try_open("reserved:1M@0x70000000"), -EPERM, ADC);
	exchange(must_open("reserved:4099@0x70000001,force"), 0x70000001);
}

Test(node, cannot_be_cached)
{
	assert_fails(try_open(ADC ",cache=wb"), -EOPNOTSUPP, "Device memory");
}

Test(node, without_no_map_is_explained)
{
	assert_fails(try_open("reserved:/reserved-memory/mapped@72000000"), -EPERM, "add no-map");
}

Test(node, that_is_reusable_is_system_ram)
{
	assert_fails(try_open("reserved:/reserved-memory/pool@74000000,force"), -EBUSY, "reusable");
}

Test(node, has_neighbours_that_are_rejected)
{
	assert_fails(try_open("reserved:16388K@0x70000000,force"), -EBUSY,
		     "0x71000000 is System RAM");
	assert_fails(try_open("reserved:4K@0x9000000,force"), -EBUSY, "pl011");
	assert_fails(try_open("reserved:4K@0xf0000000"), -EPERM, "in no device-tree reservation");
}
