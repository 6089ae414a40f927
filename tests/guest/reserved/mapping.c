/* SPDX-License-Identifier: MIT */
/* The properties of an open reservation, and that it maps the right physical memory. */
#include "common.h"

#define PAT_LIST "/sys/kernel/debug/x86/pat_memtype_list"

Test(one, a_card_and_the_library_exchange_the_whole_reservation)
{
	struct physbuf *buf = must_open("reserved");

	cr_assert_eq(physbuf_size(buf), SIZE);
	cr_assert_str_eq(physbuf_source(buf), "reserved");
	cr_assert_eq(physbuf_flags(buf), PHYSBUF_LOCKED | PHYSBUF_STABLE);
	cr_assert_eq(physbuf_node(buf), 0);
	exchange(buf, BASE);
}

Test(one, the_kernel_lists_it_as_write_back_until_close)
{
	struct physbuf *buf = must_open(WHOLE ",contiguous,cache=wb");

	assert_contains(line_with(PAT_LIST, "120000000-0x0000000130000000"), "write-back");
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_WRITE_BACK);
	physbuf_close(buf);
	cr_assert_null(line_with(PAT_LIST, "120000000-"));
}

Test(one, an_odd_address_and_size_are_kept)
{
	struct physbuf *buf = must_open("reserved:8190@0x120000ffd");
	struct physbuf_extent extent;

	cr_assert_eq(physbuf_size(buf), 8190);
	cr_assert_eq(physbuf_held_size(buf), 12 * KIB);
	exchange(buf, BASE + 0xffd);
	assert_ok(physbuf_physical_extent(buf, 5000, &extent));
	cr_assert_eq(extent.address, BASE + 0xffd + 5000);
	cr_assert_eq(extent.size, 3190);
}

Test(one, a_copy_may_not_overlap_itself_through_another_mapping)
{
	struct physbuf *first, *others[2];

	assert_ok(physbuf_open(&first, WHOLE ",nonexclusive"));
	assert_ok(physbuf_open(&others[0], WHOLE ",nonexclusive"));
	assert_ok(physbuf_wrap(&others[1], map_by_hand(0, BASE, MIB), MIB, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		char *again = physbuf_data(others[i]);

		assert_fails(physbuf_copy(again + 1, physbuf_data(first), 4096), -EINVAL,
			     "the same memory");
		assert_ok(physbuf_copy(again + 4096, physbuf_data(first), 4096));
	}
}

Test(one, a_card_reaches_each_allocation_of_a_heap_at_its_bus_address)
{
	static const size_t sizes[] = { 256, 5000, MIB, 40000 };
	void *data[ARRAY_SIZE(sizes)], *too_large;
	struct physbuf_heap *heap;

	assert_ok(physbuf_heap_open(&heap, "reserved:2M@0x120000ffd"));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct physbuf_extent extent;
		struct physbuf *buf;
		size_t offset;

		assert_ok(physbuf_heap_alloc(heap, &data[i], sizes[i], i % 2 * 4096));
		assert_ok(physbuf_find(&buf, &offset, data[i]));
		assert_ok(physbuf_bus_extent(buf, "0000:00:01.0", offset, &extent));
		cr_assert_geq(extent.size, sizes[i]);
		cr_assert_eq(outside_fill(extent.address, sizes[i], i), 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		cr_assert_eq(pattern_check(data[i], sizes[i], i), sizes[i], "allocation %zu", i);
	assert_fails(physbuf_heap_alloc(heap, &too_large, MIB, 0), -ENOMEM, "the largest has");
	physbuf_heap_close(heap);
}

Test(one, opening_leaves_the_contents_alone)
{
	cr_assert_eq(outside_fill(BASE, MIB, 3), 0);
	assert_ok(try_open("reserved"));
	cr_assert_eq(outside_check(BASE, MIB, 3), 0);
}

Test(one, readonly_maps_without_write_access)
{
	struct physbuf *buf = must_open("reserved:4K,readonly");

	assert_contains(line_with("/proc/self/maps", "/dev/mem"), "r--s");
	cr_assert_eq(physbuf_fill(physbuf_data(buf), 0, 1), -EACCES);
}

Test(one, a_file_and_a_descriptor_reach_the_same_bytes)
{
	struct physbuf *buf = must_open("file:/dev/mem,offset=0x120100000,size=64K");
	int fd = open_devmem(O_RDWR);

	exchange(buf, BASE + MIB);
	assert_ok(physbuf_open_fd(&buf, fd, "offset=0x120200000,size=64K"));
	close(fd);
	exchange(buf, BASE + 2 * MIB);
	assert_fails(try_open("file:/dev/mem"), -EINVAL, "size=");
}

Test(one, a_required_cache_type_is_given_or_rejected)
{
	struct physbuf *buf = must_open("reserved:64K,cache=uc");

	assert_contains(line_with(PAT_LIST, "120000000-"), "uncached");
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_UNCACHED);
	exchange(buf, BASE);
	physbuf_close(buf);
	assert_fails(try_open("reserved,cache=wc"), -EOPNOTSUPP, "write-combining");
}

Test(one, an_uncached_neighbour_is_named_and_its_type_reported)
{
	void *first = map_by_hand(O_SYNC, BASE, 4 * KIB);
	struct physbuf *buf = must_open("reserved:1M");

	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_UNCACHED);
	assert_contains(physbuf_cache_evidence(buf), "overlap");
	physbuf_close(buf);
	assert_fails(try_open("reserved:1M,cache=wb"), -EOPNOTSUPP, "overlap");

	munmap(first, 4 * KIB);
	assert_ok(try_open("reserved:1M,cache=wb"));
}

Test(one, a_cached_neighbour_rules_out_uncached)
{
	map_by_hand(0, BASE, 4 * KIB);
	assert_fails(try_open("reserved:1M,cache=uc"), -EBUSY, "another cache type");
	assert_ok(try_open("reserved:1M"));
}

Test(one, a_wrapped_o_sync_mapping_is_uncached_and_has_its_address)
{
	struct physbuf *buf;

	assert_ok(physbuf_wrap(&buf, map_by_hand(O_SYNC, BASE, MIB), MIB, NULL));
	cr_assert_eq(physbuf_cache_type(buf), PHYSBUF_CACHE_UNCACHED);
	assert_contains(physbuf_cache_evidence(buf), "O_SYNC");
	exchange(buf, BASE);
}

Test(one, a_part_stays_within_the_reservation_and_dma_bits)
{
	assert_fails(try_open("reserved:268435457"), -ENOMEM, WHOLE);
	assert_fails(try_open("reserved:1M,dma_bits=32"), -ERANGE, "--dma-bits 32");
	assert_ok(try_open("reserved:1M,dma_bits=33"));
}
