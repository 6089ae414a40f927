// SPDX-License-Identifier: MIT
/* The harness itself, without the library: both sides see the same physical memory. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "outside.h"

/* What smoke.sh reserves. */
#define BASE 0x120000000UL
#define SIZE (1UL << 20)

static char *memory;

static void map_reservation(void)
{
	int fd = open("/dev/mem", O_RDWR | O_CLOEXEC);

	cr_assert_geq(fd, 0);
	memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, BASE);
	cr_assert_neq(memory, MAP_FAILED);
	close(fd);
}

TestSuite(outside, .init = map_reservation);

Test(outside, writes_what_the_guest_then_reads)
{
	cr_assert_eq(outside_fill(BASE, SIZE, 1), 0);
	cr_assert_eq(pattern_check(memory, SIZE, 1), SIZE);
}

Test(outside, follows_extents_and_notices_one_wrong_bit)
{
	const struct physbuf_extent extents[] = { { BASE + 8192, 4099 }, { BASE, 100 } };

	pattern_fill(memory + 8192, 4099, 2);
	pattern_fill_at(memory, 100, 2, 4099);
	cr_assert_eq(outside_check_extents(extents, 2, 2), 0);
	memory[99] ^= 1;
	cr_assert_eq(outside_check_extents(extents, 2, 2), 1);
}

/* One of each outcome, for smoke.sh to count. */
Test(outcomes, passes)
{
	cr_assert_eq(outside_run("exit %d", 3), 3);
}

Test(outcomes, fails)
{
	cr_assert_fail("as intended");
}

Test(outcomes, skips)
{
	cr_skip_test("as intended");
}
