/* SPDX-License-Identifier: MIT */
/* What reserve --dax and --huge propose, and which of them plain reserve advises. */
#include "setup/setup.h"

#include "support/memory_map.h"
#include "support/scratch_tree.h"

#define MODULES "/lib/modules/6.1.0/modules."

static struct pb_boot loader = { .root = tree };
static struct pb_deploy_request request = { .boot = &loader, .memory_map = &memory_map };
static struct pb_deployment plan;

static void put_pool(const char *size, const char *count)
{
	static const char *const files[] = { "nr", "free", "resv", "surplus", "nr_overcommit" };
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		snprintf(path, sizeof(path), "/sys/kernel/mm/hugepages/hugepages-%skB/%s_hugepages",
			 size, files[i]);
		tree_put(path, i < 2 ? count : "0");
	}
}

static void boot(const char *line, uint64_t size)
{
	memory_map_boot(line, "");
	tree_put("/proc/cmdline", line);
	pb_boot_free(&loader);
	pb_boot_read_machine(&loader, memory_map.cmdline.text);
	request.size = size;
}

static void begin(void)
{
	tree_create();
	tree_put("/proc/sys/kernel/osrelease", "6.1.0\n");
	tree_put("/proc/meminfo", "MemTotal: 6000000 kB\nHugepagesize: 2048 kB\n");
	tree_put(MODULES "dep", "a/nd_e820.ko.xz:\nb/dax_pmem.ko.xz:\n");
	tree_put(MODULES "builtin", "c/device_dax.ko\n");
	put_pool("2048", "0");
	put_pool("1048576", "0");
}

static void finish(void)
{
	pb_boot_free(&loader);
	memory_map_end();
	tree_remove();
}

TestSuite(deploy, .init = begin, .fini = finish);

Test(deploy, a_dax_device_is_large_enough_and_is_found_after_the_reboot)
{
	for (uint64_t size = 1; size <= 4 * GIB - 2 * MIB; size += size / 2 + 1) {
		char parameter[64];

		boot("", size);
		assert_ok(pb_deploy_dax(&plan, &request));
		cr_assert(!plan.booted && plan.usable >= size && plan.size <= size + 18 * MIB);
		cr_assert_eq((plan.address | plan.size) % (16 * MIB), 0, "%s", plan.parameter);

		boot(strcpy(parameter, plan.parameter), size);
		cr_assert_not(pb_check_cmdline(NULL, &memory_map), "%s", parameter);
		assert_ok(pb_deploy_dax(&plan, &request));
		cr_assert(plan.booted && !strcmp(plan.parameter, parameter), "%s", parameter);
	}
}

Test(deploy, the_size_that_an_error_advises_is_the_largest_that_fits)
{
	static const char *const lines[] = { "", "memmap=4K$6G", "hugepages=1500" };

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		boot(lines[i], 4 * GIB);
		assert_fails(pb_deploy_dax(&plan, &request), -ENOMEM, "M or less");
		request.size = strtoull(strstr(physbuf_error(), "ask for ") + 8, NULL, 10) * MIB;
		assert_ok(pb_deploy_dax(&plan, &request));
		request.size += MIB;
		assert_fails(pb_deploy_dax(&plan, &request), -ENOMEM, "M or less");
	}

	request.dma_bits = 28;
	assert_fails(pb_deploy_dax(&plan, &request), -ENOMEM, "; use huge: memory");
}

Test(deploy, a_dax_device_never_takes_the_place_of_a_reservation)
{
	boot("memmap=1G$7G", GIB);
	assert_ok(pb_deploy_dax(&plan, &request));
	cr_assert(!*plan.remove && plan.address + plan.size < 7 * GIB);

	boot("memmap=3G$5G", 3 * GIB);
	assert_fails(pb_deploy_dax(&plan, &request), -ENOMEM, "if nothing uses memmap=3G$5G");
}

static void expect_plan(int (*deploy)(struct pb_deployment *, const struct pb_deploy_request *),
			const char *line, uint64_t size, const char *parameter, const char *remove)
{
	boot(line, size);
	assert_ok(deploy(&plan, &request));
	cr_expect_str_eq(plan.parameter, parameter, "%s: %s", line, plan.parameter);
	cr_expect_str_eq(plan.remove, remove, "%s: %s", line, plan.remove);
}

#define expect_reserved(...) expect_plan(pb_deploy_reserved, __VA_ARGS__)
#define expect_huge(...) expect_plan(pb_deploy_huge, __VA_ARGS__)

Test(deploy, only_a_harmful_parameter_is_removed_and_the_ram_that_it_reserved_stays)
{
	expect_reserved("memmap=1GG", GIB, "memmap=1G$0x1c0000000", "memmap=1GG");
	expect_reserved("memmap=1G$7G memmap=6GG", GIB, "memmap=1G$0x140000000", "memmap=6GG");
	expect_reserved("memmap=2G$7G", GIB, "memmap=1G$0x1c0000000 memmap=1G$0x140000000",
			"memmap=2G$7G");
}

Test(deploy, a_fifth_range_does_not_expose_another_to_kaslr)
{
	expect_reserved("memmap=1M$4G,1M$5G,1M$6G", GIB, "memmap=1G$0x1c0000000", "");
	expect_reserved("memmap=1M$1G,1M$4G,1M$5G,1M$6G", GIB, "memmap=1G$0x1c0000000 nokaslr", "");
}

Test(deploy, what_the_next_boot_sets_aside_is_kept_and_a_second_run_gives_the_same)
{
	tree_put("/etc/default/grub", "GRUB_CMDLINE_LINUX='memmap=1G\\$7G hugepages=64'\n");
	expect_reserved("", GIB, "memmap=1G$0x1c0000000", "");
	expect_reserved("", 2 * GIB, "memmap=2G$0x100000000", "");
	expect_huge("", 100 * MIB, "hugepagesz=2M hugepages=139", "hugepages=64");

	tree_put("/etc/default/grub", "GRUB_CMDLINE_LINUX='hugepagesz=2M hugepages=139'\n");
	expect_huge("hugepages=64", 200 * MIB + 1, "hugepagesz=1G hugepages=1", "");
	put_pool("2048", "64");
	tree_put("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages", "0");
	expect_huge("hugepages=64", 100 * MIB, "hugepagesz=2M hugepages=139", "hugepages=64");
}

Test(deploy, a_pool_that_a_sysctl_fills_keeps_its_pages)
{
	struct pb_strbuf script = { 0 };

	put_pool("2048", "1536");
	boot("", 3 * GIB);
	assert_fails(pb_deploy_reserved(&plan, &request), -ENOMEM, "3 GiB is set aside");
	expect_huge("", 100 * MIB, "hugepagesz=2M hugepages=1611", "");

	tree_put("/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages", "0");
	expect_huge("hugepagesz=2M hugepages=1611", 100 * MIB, "hugepagesz=2M hugepages=1611", "");
	cr_expect(plan.booted);
	pb_deploy_script(&script, &plan, NULL);
	assert_contains(script.data, "pages=1611\n");
	pb_strbuf_free(&script);
}

Test(deploy, huge_pages_add_to_the_pools_that_the_command_line_has)
{
	expect_huge("", 2 * MIB, "hugepagesz=2M hugepages=1", "");
	expect_huge("", 1536 * MIB, "hugepagesz=1G hugepages=2", "");
	expect_huge("hugepages=64", GIB, "hugepagesz=1G hugepages=1", "");
	expect_huge("hugepages=8", 100 * MIB, "hugepagesz=2M hugepages=83", "hugepages=8");
	expect_huge("hugepages=1 hugepagesz=1G hugepages=1", GIB,
		    "hugepagesz=2M hugepages=1 hugepagesz=1G hugepages=2",
		    "hugepages=1 hugepagesz=1G");
	expect_huge("default_hugepagesz=1G hugepages=1", GIB, "hugepagesz=1G hugepages=2",
		    "hugepages=1");
	expect_huge("hugepagesz=1G hugepages=1 memmap=128M$0x1f8000000", 2 * GIB,
		    "hugepagesz=1G hugepages=3", "hugepagesz=1G hugepages=1");
	expect_huge("hugepagesz=1G", GIB, "hugepagesz=1G hugepages=1", "hugepagesz=1G");
	expect_huge("hugepagesz=1G hugepages=3", GIB, "hugepagesz=2M hugepages=768", "");

	put_pool("1048576", "2");
	expect_huge("", GIB, "hugepagesz=1G hugepages=1", "");
	cr_expect_not(plan.booted, "a pool that was filled by hand is gone after a reboot");
	expect_huge("hugepagesz=1G hugepages=0:1,1:1", 2 * GIB, "hugepagesz=1G hugepages=0:1,1:1",
		    "");
	cr_expect(plan.booted);
}

Test(deploy, a_run_of_huge_pages_stays_on_one_node)
{
	tree_put("/sys/devices/system/node/has_memory", "1-2\n");
	expect_huge("", 2 * GIB, "hugepagesz=1G hugepages=1:2", "");
	tree_put("/proc/sys/kernel/osrelease", "5.14.0-427.el9\n");
	expect_huge("", 2 * GIB, "hugepagesz=1G hugepages=4", "");
}

Test(deploy, huge_pages_that_cannot_work_are_rejected)
{
	boot("", 5 * GIB);
	assert_fails(pb_deploy_huge(&plan, &request), -ENOMEM, "does not fit");
	request.dma_bits = 32;
	assert_fails(pb_deploy_huge(&plan, &request), -ERANGE, "use --dax");
}

static void expect_advice(const char *memory, const char *reason, const char *existing)
{
	struct pb_advice advice;

	pb_advise(&advice, &request);
	cr_expect_str_eq(advice.memory, memory);
	cr_expect_str_eq(advice.existing, existing);
	assert_contains(advice.reason.data, reason);
	pb_strbuf_free(&advice.reason);
}

Test(deploy, the_advice_follows_the_kernel_and_what_is_reserved)
{
	boot("memmap=1G$7G", GIB);
	expect_advice("dax", "CPU copy", "reserved:1G@0x1c0000000");
	boot("memmap=1G$7G lockdown=integrity", GIB + 1);
	expect_advice("dax", "locked down", "");

	boot("", GIB);
	tree_put(MODULES "builtin", "");
	expect_advice("huge", "lacks one of the drivers", "");
	request.dma_bits = 32;
	expect_advice("reserved", "32-bit", "");
	tree_prepare(MODULES "builtin");
	expect_advice("dax", "is unknown", "");
}

Test(deploy, a_group_cannot_add_to_the_script)
{
	static const char *const bad[] = { "", "a b", "a'b", "$(id)", "-R", "a\n", "100%" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(pb_deploy_check_group(bad[i]), -EINVAL, "number");
	assert_ok(pb_deploy_check_group("daq-users.2_"));
}
