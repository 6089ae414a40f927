/* SPDX-License-Identifier: MIT */
/* What physbuf reserve proposes. */
#include "setup/setup.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/memory_map.h"

TestSuite(proposal, .fini = memory_map_end);

static struct pb_proposal proposal;

Test(proposal, goes_to_the_top_of_ram_or_of_what_the_card_can_address)
{
	memory_map_boot("quiet", "");
	assert_ok(pb_propose(&memory_map, GIB, 0, &proposal));
	cr_assert_eq(proposal.address, 7 * GIB);
	cr_assert_not(proposal.joins);

	assert_ok(pb_propose(&memory_map, 256 * MIB, 32, &proposal));
	cr_assert_eq(proposal.address, 1408 * MIB);
	assert_fails(pb_propose(&memory_map, MIB, 28, &proposal), -ENOMEM, "the card can address");
	assert_fails(pb_propose(&memory_map, 4 * GIB + 1, 0, &proposal), -ENOMEM,
		     "one piece is 4G");
}

Test(proposal, every_size_that_fits_boots_into_exactly_that_reservation)
{
	for (uint64_t size = 1; size <= 4 * GIB; size += size / 2 + 1) {
		struct pb_reservation found = { 0 };
		char line[64];

		memory_map_boot("", "");
		assert_ok(pb_propose(&memory_map, size, 0, &proposal));
		(void)snprintf(line, sizeof(line), "memmap=%" PRIu64 "$%" PRIu64, proposal.size,
			       proposal.address);
		memory_map_boot(line, "");
		cr_assert_not(pb_check_cmdline(NULL, &memory_map), "%s", line);
		assert_ok(pb_reservation_only(&memory_map, &found));
		cr_assert_eq(found.size, pb_round_up(size, pb_page_size()), "%s", line);
	}
}

Test(proposal, ends_inside_a_short_block_and_leaves_linux_enough)
{
	memory_map_boot("", "");
	memory_map_set_firmware("00100000-7affffff : System RAM\n");
	assert_ok(pb_propose(&memory_map, GIB, 0, &proposal));
	cr_assert_leq(proposal.address + GIB, 0x7b000000);
	assert_fails(pb_propose(&memory_map, 1536 * MIB, 0, &proposal), -ENOMEM, "is 1455M");
	assert_ok(pb_propose(&memory_map, 1455 * MIB, 0, &proposal));
}

Test(proposal, keeps_clear_of_reservations_and_the_kernels_tables)
{
	memory_map_boot("memmap=1G$7G", "");
	assert_ok(pb_propose(&memory_map, 128 * MIB, 0, &proposal));
	cr_assert(proposal.joins);
	cr_assert_lt(proposal.address + proposal.size, 7 * GIB);

	memory_map_boot("", "100000000-1efffffff : System RAM\n1f0000000-1f0000fff : Reserved\n");
	assert_ok(pb_propose(&memory_map, GIB, 0, &proposal));
	cr_assert_eq(proposal.address, 6 * GIB);
}

Test(proposal, leaves_the_blocks_that_a_pool_of_gigantic_pages_needs)
{
	memory_map_boot("hugepagesz=1G hugepages=2", "");
	assert_ok(pb_propose(&memory_map, GIB, 0, &proposal));
	cr_assert_eq(proposal.address, 7 * GIB);

	memory_map_boot("hugepagesz=1G hugepages=3", "");
	assert_ok(pb_propose(&memory_map, 512 * MIB, 0, &proposal));
	cr_assert_geq(proposal.address, 7 * GIB);
	assert_ok(pb_propose(&memory_map, GIB, 0, &proposal));
	cr_assert_lt(proposal.address, GIB);
	assert_fails(pb_propose(&memory_map, 2 * GIB, 0, &proposal), -ENOMEM,
		     "one of the 3 aligned blocks");
}

Test(proposal, a_machine_with_a_device_tree_needs_a_node)
{
	memory_map_boot("", "");
	memory_map_set_firmware("");
	memory_map.tree.present = true;
	assert_fails(pb_propose(&memory_map, GIB, 0, &proposal), -EOPNOTSUPP, "no-map");
}
