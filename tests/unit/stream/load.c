/* SPDX-License-Identifier: MIT */
/* When send says that encryption is holding the stream back. */
#include <criterion/criterion.h>

#include "stream/network/load.h"

static bool blames(unsigned int waited_percent, bool has_skipped, uint64_t near, uint64_t far)
{
	const struct pb_load load = { near, .period_ns = 2 * PB_NS_PER_SECOND };
	const struct pb_strain strain = { load.period_ns / 100 * waited_percent, has_skipped, far };

	return pb_blames_encryption(&load, &strain);
}

Test(load, a_saturated_thread_at_either_end_is_blamed)
{
	cr_expect(blames(80, false, 99, 90));
	cr_expect(blames(80, false, 99, 40), "the sender has the slower CPU");
	cr_expect(blames(90, false, 40, 99), "the receiver has the slower CPU");
	cr_expect(blames(0, true, 99, 90), "a lossy receiver is never waited for");
}

Test(load, a_slow_link_or_reader_is_not_blamed_on_encryption)
{
	cr_expect_not(blames(99, false, 2, 2));
	cr_expect_not(blames(90, false, 70, 70), "it takes two thirds of what encryption can do");
	cr_expect_not(blames(0, true, 70, 70));
}

Test(load, a_stream_that_keeps_up_is_not_held_back)
{
	cr_expect_not(blames(0, false, 95, 95));
	cr_expect_not(blames(10, false, 95, 95), "a burst filled the window");
}
