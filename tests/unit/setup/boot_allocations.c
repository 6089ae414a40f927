/* SPDX-License-Identifier: MIT */
/* The RAM that other kernel parameters set aside. guest/reserve-verb.sh asks a real kernel. */
#include "setup/setup.h"

#include <inttypes.h>
#include <stdio.h>

#include "support/memory_map.h"

TestSuite(boot_allocations, .fini = memory_map_end);

Test(boot_allocations, each_parameter_is_counted_by_the_kernels_rules)
{
	static const struct {
		const char *line;
		uint64_t mib;
	} cases[] = {
		{ "quiet hugepagesz=1G swiotlb=force -- hugepages=4", 0 },
		{ "hugepages=1536", 3072 },
		{ "hugepagesz=1G hugepages=2 hugepagesz=2M hugepages=8", 2064 },
		{ "default-hugepagesz=1G hugepages=2", 2048 },
		{ "hugepages=2 default_hugepagesz=1g", 2048 },
		{ "hugepages=2 hugepagesz=1G", 4 },
		{ "hugepages=2 hugepagesz=2M hugepages=100", 4 },
		{ "hugepages=2 hugepages=100", 4 },
		{ "hugepagesz=3M hugepages=100 hugepages=2", 4 },
		{ "hugepagesz=1G hugepages=0:1,1:2", 3072 },
		{ "hugepages=2 sysctl.vm.nr_hugepages=10", 20 },
		{ "hugetlb_cma=0:1G,1:2G hugepagesz=1G hugepages=1 cma=64M@1G", 3136 },
		{ "crashkernel=1G crashkernel=128M@16M", 128 },
		{ "crashkernel=1G-4G:192M,4G-64G:256M,64G-:512M", 256 },
		{ "crashkernel=1G,high", 1280 },
		{ "crashkernel=1G,high crashkernel=0,low", 1024 },
		{ "reserve_mem=2M:4096:a reserve_mem=4M:4096:b swiotlb=65536 log_buf_len=8M", 142 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t size;

		memory_map_boot(cases[i].line, "");
		size = pb_boot_allocations(&memory_map.cmdline, 6 * GIB).size;
		cr_expect_eq(size, cases[i].mib * MIB, "%s: %" PRIu64, cases[i].line, size);
	}
}

static bool is_harmful(const char *line)
{
	memory_map_boot(line, "");
	return pb_check_cmdline(NULL, &memory_map);
}

Test(boot_allocations, a_line_that_leaves_too_little_is_harmful_until_the_fix_is_applied)
{
	struct physbuf_report *report;

	cr_expect(is_harmful("hugepagesz=1G hugepages=3 memmap=3G$5G"));
	cr_expect(is_harmful("hugepagesz=1G hugepages=18446744073709551615"));
	cr_expect(is_harmful("hugepages=1536 memmap=3G$5G"));
	assert_ok(pb_report_new(&report));
	pb_check_cmdline(report, &memory_map);
	assert_contains(report->first->cause.data, "3 GiB aside for hugepages=");
	assert_contains(report->first->cause.data, "give up at least 242M");
	physbuf_report_free(report);

	cr_expect_not(is_harmful("hugepages=1415 memmap=3G$5G"));
	cr_expect_not(is_harmful("hugepages=1536 memmap=2830M$5G"));
}

Test(boot_allocations, a_proposal_leaves_them_their_ram)
{
	struct pb_proposal proposal;
	char line[64];

	memory_map_boot("hugepages=1536", "");
	assert_fails(pb_propose(&memory_map, 3 * GIB, 0, &proposal), -ENOMEM,
		     "3 GiB is set aside for hugepages=");
	assert_contains(physbuf_error(), "is 2511M");
	assert_ok(pb_propose(&memory_map, 2511 * MIB, 0, &proposal));
	(void)snprintf(line, sizeof(line), "hugepages=1536 memmap=2511M$%" PRIu64,
		       proposal.address);
	cr_expect_not(is_harmful(line));

	memory_map_boot("crashkernel=256M@1408M", "");
	assert_ok(pb_propose(&memory_map, 256 * MIB, 32, &proposal));
	cr_expect_leq(proposal.address + proposal.size, 1408 * MIB);
}
