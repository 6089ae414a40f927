// SPDX-License-Identifier: MIT
/* Pools, cgroups and nodes: what fits, and what the user is told when it does not. */
#include "source/pages/pages.h"
#include "support/check.h"
#include "support/scratch_tree.h"

#define POOL "/sys/kernel/mm/hugepages/hugepages-2048kB/"
#define NODE "/sys/devices/system/node/node1/"
#define NODE_POOL NODE "hugepages/hugepages-2048kB/"
#define THP "/sys/kernel/mm/transparent_hugepage/"
#define PAGE (2 * MIB)

static void make_machine(void)
{
	tree_create();
	tree_put(POOL "nr_hugepages", "2048\n");
	tree_put(POOL "free_hugepages", "600\n");
	tree_put(POOL "resv_hugepages", "100\n");
	tree_put(POOL "surplus_hugepages", "0\n");
	tree_put(POOL "nr_overcommit_hugepages", "0\n");
	tree_put("/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages", "0\n");
	tree_put(NODE_POOL "nr_hugepages", "1024\n");
	tree_put(NODE_POOL "free_hugepages", "12\n");
	tree_put(NODE_POOL "surplus_hugepages", "0\n");
	tree_put("/sys/devices/system/node/has_memory", "0-1,4\n");
	tree_put(NODE "meminfo", "Node 1 MemFree:    1024 kB\nNode 1 Inactive(file):  2048 kB\n");
	tree_put("/proc/meminfo", "MemAvailable:    4194304 kB\nHugepagesize:       2048 kB\n");
	tree_put("/proc/self/cgroup", "0::/pod/app\n");
}

TestSuite(capacity, .init = make_machine, .fini = tree_remove);

Test(capacity, reserved_pages_are_not_free)
{
	assert_ok(pb_check_pool_capacity(tree, 500 * PAGE, PAGE, -1));
	assert_fails(pb_check_pool_capacity(tree, 501 * PAGE, PAGE, -1), -ENOMEM,
		     "needs 501 free 2 MiB pages, has 500; echo 2049 > " POOL "nr_hugepages");
}

Test(capacity, overcommit_counts_until_it_is_used)
{
	tree_put(POOL "nr_overcommit_hugepages", "30\n");
	tree_put(POOL "surplus_hugepages", "10\n");
	assert_ok(pb_check_pool_capacity(tree, 520 * PAGE, PAGE, -1));
	assert_fails(pb_check_pool_capacity(tree, 521 * PAGE, PAGE, -1), -ENOMEM, "echo 2039 >");
}

Test(capacity, a_node_has_its_own_pool_and_memory)
{
	assert_ok(pb_check_pool_capacity(tree, 12 * PAGE, PAGE, 1));
	assert_fails(pb_check_pool_capacity(tree, GIB, PAGE, 1), -ENOMEM,
		     "on node 1, has 12; echo 1524 > " NODE_POOL "nr_hugepages; if that gives");
	assert_ok(pb_check_memory_capacity(tree, 3 * MIB, 1));
	assert_fails(pb_check_memory_capacity(tree, 3 * MIB + 1, 1), -ENOMEM, "on node 1");
}

Test(capacity, the_ancestor_with_least_available_is_named)
{
	tree_put("/sys/fs/cgroup/pod/app/hugetlb.2MB.max", "8388608\n");
	tree_put("/sys/fs/cgroup/pod/app/hugetlb.2MB.current", "0\n");
	tree_put("/sys/fs/cgroup/pod/hugetlb.2MB.max", "16777216\n");
	tree_put("/sys/fs/cgroup/pod/hugetlb.2MB.current", "14680064\n");
	assert_ok(pb_check_pool_capacity(tree, PAGE, PAGE, -1));
	assert_fails(pb_check_pool_capacity(tree, 2 * PAGE, PAGE, -1), -ENOMEM,
		     "echo 18874368 > /sys/fs/cgroup/pod/hugetlb.2MB.max");
}

/* A container sees the host's path, and its own group at the top of the mount. */
Test(capacity, cgroup_v1_limits_are_found_in_a_container)
{
	tree_put("/proc/self/cgroup", "0::/\n5:cpu,cpuacct:/x\n4:hugetlb:/docker/1f\n");
	tree_put("/sys/fs/cgroup/hugetlb/hugetlb.2MB.limit_in_bytes", "0\n");
	tree_put("/sys/fs/cgroup/hugetlb/hugetlb.2MB.usage_in_bytes", "0\n");
	assert_fails(pb_check_pool_capacity(tree, PAGE, PAGE, -1), -ENOMEM,
		     "> /sys/fs/cgroup/hugetlb/hugetlb.2MB.limit_in_bytes");
}

Test(capacity, a_memory_limit_ignores_page_cache_and_by_default_huge_pages)
{
	tree_put("/sys/fs/cgroup/pod/app/memory.max", "max\n");
	tree_put("/sys/fs/cgroup/pod/memory.max", "104857600\n");
	tree_put("/sys/fs/cgroup/pod/memory.current", "104857600\n");
	tree_put("/sys/fs/cgroup/pod/memory.stat", "inactive_file 3145728\nactive_file 1048576\n");

	/* Of those 4 MiB, 1 MiB and the size again are headroom, and 1/256 is for page tables. */
	assert_ok(pb_check_memory_capacity(tree, 1532 * KIB, -1));
	assert_fails(pb_check_memory_capacity(tree, 1536 * KIB, -1), -ENOMEM, "pod/memory.max");

	assert_ok(pb_check_pool_capacity(tree, 8 * MIB, PAGE, -1));
	tree_put("/proc/self/mounts", "none /sys/fs/cgroup cgroup2 rw,memory_hugetlb_accounting\n");
	assert_fails(pb_check_pool_capacity(tree, 8 * MIB, PAGE, -1), -ENOMEM, "pod/memory.max");
}

Test(capacity, is_checked_again_when_others_could_have_used_what_is_spare)
{
	_Atomic uint64_t due_ns = 0;
	uint64_t before = pb_now_ns();

	tree_put("/sys/fs/cgroup/pod/memory.max", "268435456\n");
	tree_put("/sys/fs/cgroup/pod/memory.current", "0\n");
	assert_ok(pb_recheck_memory_capacity(tree, 200 * MIB, &due_ns));
	cr_assert(due_ns > before && due_ns < pb_now_ns() + 1000000);

	tree_put("/sys/fs/cgroup/pod/memory.current", "104857600\n");
	usleep(1000);
	assert_fails(pb_recheck_memory_capacity(tree, 150 * MIB, &due_ns), -ENOMEM, "ran short");
	due_ns = UINT64_MAX;
	assert_ok(pb_recheck_memory_capacity(tree, 150 * MIB, &due_ns));
}

Test(capacity, broken_cgroup_lines_are_skipped)
{
	char directory[PATH_MAX];

	cr_assert_eq(
		pb_parse_cgroup("\n:\n::\n1:memory\n2:memory:x\n3:memoryx:/", "memory", directory),
		0);
	cr_assert_eq(pb_parse_cgroup("junk\n0::/a:b", "memory", directory), 2);
	cr_assert_str_eq(directory, "/sys/fs/cgroup/a:b");
}

Test(capacity, page_sizes_are_sorted)
{
	struct pb_huge_sizes sizes;

	assert_ok(pb_huge_read_sizes(&sizes, tree));
	cr_assert(sizes.count == 2 && sizes.page[0] == PAGE && sizes.page[1] == GIB);
	cr_assert_eq(sizes.default_page, PAGE);
}

Test(capacity, the_thp_setting_of_one_size_overrides_the_general_one)
{
	struct pb_thp thp;

	pb_thp_read(&thp, tree);
	cr_assert(!thp.page && !thp.enabled);

	tree_put(THP "hpage_pmd_size", "2097152\n");
	tree_put(THP "enabled", "always [madvise] never\n");
	tree_put(THP "hugepages-2048kB/enabled", "always [inherit] madvise never\n");
	pb_thp_read(&thp, tree);
	cr_assert(thp.page == PAGE && thp.enabled);

	tree_put(THP "hugepages-2048kB/enabled", "always inherit madvise [never]\n");
	pb_thp_read(&thp, tree);
	cr_assert_not(thp.enabled);
	cr_assert_str_eq(thp.path, THP "hugepages-2048kB/enabled");
}

static int choose_node(int *node, const char *text)
{
	struct pb_spec spec;

	assert_ok(pb_spec_parse(&spec, text));
	return pb_choose_node(node, tree, &spec);
}

Test(capacity, a_node_is_chosen_by_number_or_by_device)
{
	int node;

	tree_put("/sys/bus/pci/devices/0000:17:00.0/numa_node", "4\n");
	tree_put("/sys/bus/pci/devices/0000:18:00.0/numa_node", "-1\n");
	tree_put("/sys/bus/pci/devices/0000:19:00.0/numa_node", "3\n");
	cr_assert(!choose_node(&node, "1M,near=17:00.0") && node == 4);
	cr_assert(!choose_node(&node, "1M,near=18:00.0") && node == -1);
	assert_fails(choose_node(&node, "1M,near=19:00.0"), -EINVAL, "3, that of 0000:19:00.0");
	assert_fails(choose_node(&node, "1M,near=1a:00.0"), -ENODEV, "0000:1a:00.0");
	assert_fails(choose_node(&node, "1M,node=2"), -EINVAL, "one of 0-1,4");
}

static void assert_ranks(const char *text, size_t default_page, size_t first, size_t second)
{
	struct pb_huge_sizes sizes = { 2, { PAGE, GIB }, default_page };
	size_t ranked[PB_HUGE_SIZES_MAX] = { 0 };
	struct pb_spec spec;

	assert_ok(pb_spec_parse(&spec, text));
	cr_assert_eq(pb_huge_rank(ranked, &sizes, &spec), (size_t)(!!first + !!second), "%s", text);
	cr_assert(ranked[0] == first && ranked[1] == second, "%s", text);
}

Test(capacity, a_small_request_does_not_take_a_gigantic_page)
{
	assert_ranks("1M", GIB, 0, 0);
	assert_ranks("64M", GIB, PAGE, 0);
	assert_ranks("1.5G", PAGE, PAGE, 0);
	assert_ranks("1G", PAGE, GIB, PAGE);
	assert_ranks("1M,contiguous", PAGE, PAGE, 0);
	assert_ranks("huge:64K", PAGE, PAGE, 0);
	assert_ranks("huge:64K", GIB, PAGE, GIB);
	assert_ranks("huge:1.5G", PAGE, PAGE, GIB);
	assert_ranks("huge:64M,contiguous", PAGE, PAGE, GIB);
	assert_ranks("huge:64K,page=1G", PAGE, GIB, 0);
}

Test(capacity, a_pool_that_cannot_grow_now_gets_a_boot_parameter_that_keeps_the_others)
{
	char text[PB_HUGE_ADVICE_MAX];

	tree_put("/proc/cmdline", "hugepages=64\n");
	assert_contains(pb_huge_boot_advice(text, tree, GIB, -1, 3),
			"with hugepagesz=1G hugepages=3 at the end");
	assert_contains(pb_huge_boot_advice(text, tree, 2 * MIB, -1, 70),
			"with hugepages=70 in place of hugepages=64");
	cr_expect_str_empty(pb_huge_boot_advice(text, tree, 2 * MIB, -1, 64));

	tree_put("/proc/cmdline", "hugepagesz=1G hugepages=2\n");
	assert_contains(pb_huge_boot_advice(text, tree, GIB, -1, 3),
			"with hugepagesz=1G hugepages=3 in place of hugepagesz=1G hugepages=2");

	tree_put("/proc/sys/kernel/osrelease", "6.1.0\n");
	tree_put("/sys/devices/system/node/has_memory", "0-1\n");
	assert_contains(pb_huge_boot_advice(text, tree, 2 * MIB, 1, 5), "hugepages=1:5 at the end");
}
