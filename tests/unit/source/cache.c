/* SPDX-License-Identifier: MIT */
/* Cache types and their causes, from what a kernel shows of a process that is not running. */
#include "source/cache/cache.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include "support/check.h"
#include "support/scratch_tree.h"

#define MAPPED "7f3c52000000-7f3c56000000 rw-s 120000000 00:05 3                          "
#define ENTRY "PAT: [mem 0x0000000120000000-0x0000000124000000] "
#define ADDRESS ((void *)0x7f3c52001000)
#define PLAIN "pos:\t0\nflags:\t0100002\nmnt_id:\t21\nino:\t3\n"
#define SYNC "pos:\t0\nflags:\t04110002\nmnt_id:\t21\nino:\t3\n"
#define CARD "/sys/bus/pci/devices/0000:17:00.0"

static const struct physbuf_extent range = { 0x120000000, 64 * MIB };

TestSuite(cache, .init = tree_create, .fini = tree_remove);

static void put_descriptor(const char *name, const char *target)
{
	cr_assert_eq(symlink(target, tree_prepare(name)), 0);
}

/* A process that maps /dev/mem, and holds it open as descriptor 3 unless @fdinfo is NULL. */
static void add_process(pid_t pid, const char *fdinfo)
{
	char name[64];

	(void)snprintf(name, sizeof(name), "/proc/%d/maps", pid);
	tree_put(name, MAPPED "/dev/mem\n");
	(void)snprintf(name, sizeof(name), "/proc/%d/comm", pid);
	tree_put(name, "capture\033[2J\n");
	(void)snprintf(name, sizeof(name), "/proc/%d/fd/3", pid);
	put_descriptor(name, fdinfo ? "/dev/mem" : "/dev/memory");
	(void)snprintf(name, sizeof(name), "/proc/%d/fdinfo/3", pid);
	tree_put(name, fdinfo ?: SYNC);
}

static struct pb_cache_info expect(enum pb_arch arch, enum physbuf_cache type,
				   enum pb_cache_cause cause, const char *words)
{
	struct pb_cache_query query = { tree, arch, 100, ADDRESS, .may_read = true };
	struct pb_cache_info info;

	assert_ok(pb_cache_find(&info, &query));
	cr_assert(info.type == type && info.cause == cause, "%d, %d: %s", info.type, info.cause,
		  info.evidence);
	assert_contains(info.evidence, words);
	cr_assert_eq(info.likely, strstr(info.evidence, "probably") != NULL);
	return info;
}

static struct pb_cache_info expect_uncached(enum pb_cache_cause cause, const char *words)
{
	return expect(PB_ARCH_X86, PHYSBUF_CACHE_UNCACHED, cause, words);
}

Test(cache, o_sync_is_a_fact_only_if_no_other_descriptor_could_have_mapped_it)
{
	tree_put(PB_PAT_LIST, "PAT memtype list:\n" ENTRY "uncached-minus\n");
	add_process(100, SYNC);
	cr_assert_eq(expect_uncached(PB_CAUSE_O_SYNC, "minus, because").o_sync_fd, 3);

	put_descriptor("/proc/100/fd/4", "/dev/mem");
	tree_put("/proc/100/fdinfo/4", "flags:\t0100000\n");
	expect_uncached(PB_CAUSE_O_SYNC, "minus, because");
	tree_put("/proc/100/fdinfo/4", PLAIN);
	expect_uncached(PB_CAUSE_O_SYNC, "probably");
}

Test(cache, the_pat_list_outranks_the_flags)
{
	add_process(100, SYNC);
	expect_uncached(PB_CAUSE_O_SYNC, "it is a mapping of /dev/mem");
	tree_put(PB_PAT_LIST, ENTRY "write-back\n");
	expect(PB_ARCH_X86, PHYSBUF_CACHE_WRITE_BACK, PB_CAUSE_NONE, "says write-back");
	tree_put(PB_PAT_LIST, "PAT memtype list:\n");
	expect(PB_ARCH_X86, PHYSBUF_CACHE_WRITE_BACK, PB_CAUSE_NONE, "System RAM");
	tree_put(PB_PAT_LIST, ENTRY "write-through\n");
	expect(PB_ARCH_X86, PHYSBUF_CACHE_UNKNOWN, PB_CAUSE_NONE, "says write-through");

	tree_put(PB_PAT_LIST, ENTRY "write-combining\n" ENTRY "write-combining\n");
	cr_assert(
		expect(PB_ARCH_X86, PHYSBUF_CACHE_WRITE_COMBINING, PB_CAUSE_OVERLAP, "of a driver")
			.hidden_overlap);
}

Test(cache, another_process_is_never_timed_so_may_stay_unknown)
{
	add_process(100, PLAIN);
	expect(PB_ARCH_X86, PHYSBUF_CACHE_UNKNOWN, PB_CAUSE_NONE, PB_PAT_LIST);
}

Test(cache, an_overlap_is_named_in_plain_text)
{
	tree_put(PB_PAT_LIST, ENTRY "uncached-minus\n" ENTRY "uncached-minus\n");
	add_process(100, PLAIN);
	add_process(200, SYNC);
	cr_assert_not(expect_uncached(PB_CAUSE_OVERLAP, "minus, because it overlaps a mapping in "
							"process 200 (capture?[2J), though")
			      .hidden_overlap);

	add_process(100, NULL);
	expect_uncached(PB_CAUSE_OVERLAP, "probably");
	add_process(200, NULL);
	cr_assert_eq(expect_uncached(PB_CAUSE_O_SYNC, "probably").overlap_count, 1);

	for (pid_t pid = 201; pid < 220; pid++)
		add_process(pid, NULL);
	cr_assert_eq(expect_uncached(PB_CAUSE_O_SYNC, "probably").overlap_count, PB_OVERLAPS_MAX);
}

Test(cache, what_dropping_o_sync_would_not_fix_comes_first)
{
	tree_put(PB_PAT_LIST, ENTRY "uncached-minus\n");
	add_process(100, SYNC);
	tree_put("/proc/mtrr",
		 "reg02: base=0x123f00000 ( 4671MB), size=  512KB, count=1: uncachable\n");
	cr_assert(expect_uncached(PB_CAUSE_MTRR, "MTRR 2").o_sync);

	tree_put(CARD "/resource", "0x000000000000c000 0x000000000000c01f 0x0000000000040101\n"
				   "0x0000000120000000 0x000000012fffffff 0x000000000014220c\n");
	cr_assert(expect_uncached(PB_CAUSE_BAR, "BAR 1 of 0000:17:00.0").prefetchable);
}

Test(cache, ram_that_the_write_back_mtrrs_leave_out_is_a_likely_cause)
{
	tree_put(PB_PAT_LIST, ENTRY "uncached-minus\n");
	add_process(100, PLAIN);
	tree_put("/proc/mtrr", "reg00: base=0x00000000 (   0MB), size=4608MB: write-back, count=1");
	expect_uncached(PB_CAUSE_MTRR, "probably because no write-back MTRR");
	tree_put("/proc/mtrr", "reg00: base=0x00000000 (   0MB), size=4609MB: write-back, count=1");
	expect_uncached(PB_CAUSE_OVERLAP, "probably because it overlapped");
}

Test(cache, the_arm64_type_depends_on_whether_the_range_is_system_ram)
{
	add_process(100, SYNC);
	tree_put("/proc/iomem", "00000000-00000000 : System RAM\n");
	expect(PB_ARCH_ARM64, PHYSBUF_CACHE_UNKNOWN, PB_CAUSE_NONE, "only to root");
	tree_put("/proc/iomem",
		 "40000000-11fffffff : System RAM\n120000000-12fffffff : reserved\n");
	expect(PB_ARCH_ARM64, PHYSBUF_CACHE_UNCACHED, PB_CAUSE_DEVICE_MEMORY, "Device memory");
	tree_put("/proc/iomem", "40000000-12fffffff : System RAM\n");
	expect(PB_ARCH_ARM64, PHYSBUF_CACHE_WRITE_COMBINING, PB_CAUSE_O_SYNC, "O_SYNC");
	add_process(100, PLAIN);
	expect(PB_ARCH_ARM64, PHYSBUF_CACHE_WRITE_BACK, PB_CAUSE_NONE, "/dev/mem");
}

Test(cache, a_resource_file_gets_what_it_asks_for_unless_it_comes_second)
{
	tree_put("/proc/100/maps", MAPPED "/sys/devices/pci0000:16/0000:17:00.0/resource2_wc\n");
	expect(PB_ARCH_ARM64, PHYSBUF_CACHE_WRITE_COMBINING, PB_CAUSE_WC_REQUESTED, "asked for");
	tree_put(PB_PAT_LIST, ENTRY "uncached-minus\n" ENTRY "uncached-minus\n");
	cr_assert_eq(expect_uncached(PB_CAUSE_OVERLAP, "though write-combining was").asked,
		     PHYSBUF_CACHE_WRITE_COMBINING);
}

Test(cache, u_dma_buf_follows_sync_mode_except_on_x86)
{
	tree_put("/proc/100/maps", MAPPED "/dev/adc\n");
	tree_put("/proc/100/smaps", MAPPED "/dev/adc\nVmFlags: rd wr sh pf io \n");
	put_descriptor("/proc/100/fd/3", "/dev/adc");
	tree_put("/proc/100/fdinfo/3", SYNC);
	tree_put("/sys/class/u-dma-buf/adc/size", "67108864\n");
	tree_put("/sys/class/u-dma-buf/adc/phys_addr", "0x0000000070000000\n");
	tree_put("/sys/class/u-dma-buf/adc/sync_mode", "1\n");
	expect(PB_ARCH_ARM64, PHYSBUF_CACHE_UNCACHED, PB_CAUSE_O_SYNC, "O_SYNC");
	expect(PB_ARCH_X86, PHYSBUF_CACHE_WRITE_BACK, PB_CAUSE_NONE, "though uncached was");

	tree_put("/proc/100/fdinfo/3", PLAIN);
	expect(PB_ARCH_ARM64, PHYSBUF_CACHE_UNKNOWN, PB_CAUSE_NONE, "could not be timed");
	tree_put("/sys/class/u-dma-buf/adc/sync_mode", "6\n");
	expect(PB_ARCH_ARM64, PHYSBUF_CACHE_WRITE_COMBINING, PB_CAUSE_WC_REQUESTED, "u-dma-buf");
}

Test(cache, pfn_mappings_of_an_unknown_driver_are_unknown)
{
	tree_put("/proc/100/maps", MAPPED "/dev/xdma0_bypass\n");
	tree_put("/proc/100/smaps", MAPPED "/dev/xdma0_bypass\nVmFlags: rd wr sh pf io \n");
	cr_assert(expect(PB_ARCH_X86, PHYSBUF_CACHE_UNKNOWN, PB_CAUSE_NONE, "driver's mapping").io);
}

Test(cache, dma_is_coherent_with_acpi)
{
	tree_put("/sys/bus/acpi/uevent", "");
	cr_assert_not(pb_needs_sync(tree, PHYSBUF_CACHE_WRITE_BACK));
}

Test(cache, cached_memory_on_a_board_needs_sync_unless_its_tree_is_seen_to_deny_that)
{
	cr_assert(pb_needs_sync(tree, PHYSBUF_CACHE_WRITE_BACK));
	tree_put("/proc/device-tree/compatible", "xlnx,zynqmp");
	cr_assert(pb_needs_sync(tree, PHYSBUF_CACHE_WRITE_BACK));
	cr_assert(pb_needs_sync(tree, PHYSBUF_CACHE_UNKNOWN));
	cr_assert_not(pb_needs_sync(tree, PHYSBUF_CACHE_WRITE_COMBINING));
	tree_put("/proc/device-tree/dma-coherent", "");
	cr_assert_not(pb_needs_sync(tree, PHYSBUF_CACHE_WRITE_BACK));
}

Test(cache_parsers, pat_entries_end_before_their_last_address_in_both_formats)
{
	struct pb_pat pat;

	pb_pat_parse(&pat,
		     "PAT memtype list:\n"
		     "PAT: [mem 0x0000000110000000-0x0000000120000000] write-back\n"
		     "uncached-minus @ 0x123fff000-0x124001000\n"
		     "write-back @ 0x124000000-0x125000000\n"
		     "PAT: [mem 0x0000000120000000-\n",
		     range);
	cr_assert(pat.entries == 1 && pat.type == PHYSBUF_CACHE_UNCACHED);
	cr_assert_str_eq(pat.name, "uncached-minus");

	pb_pat_parse(&pat, ENTRY "write-back\n" ENTRY "uncached\n" ENTRY "write-back", range);
	cr_assert(pat.entries == 3 && pat.type == PHYSBUF_CACHE_UNKNOWN);
}

static int keep(const struct pb_vma *vma, void *context)
{
	*(*(struct pb_vma **)context)++ = *vma;
	return 0;
}

Test(cache_parsers, smaps_gives_flags_page_sizes_and_paths_with_spaces)
{
	struct pb_vma vmas[3], *next = vmas;

	assert_ok(pb_maps_parse("00400000-00600000 r--p 00001000 103:0a 77  /a b (deleted)\n"
				"KernelPageSize:     2048 kB\n"
				"VmFlags: rd mr ht \n"
				"7f0000000000-7f0000400000 rw-p 00000000 00:00 0 \n"
				"Rss:                4096 kB\n"
				"AnonHugePages:      2048 kB\n" MAPPED "/dev/mem",
				keep, &next));
	cr_assert_eq(next - vmas, 3);
	cr_assert_str_eq(vmas[0].path, "/a b");
	cr_assert(vmas[0].deleted && !vmas[0].writable && vmas[0].flags == PB_VMA_HUGETLB);
	cr_assert(vmas[0].page_size == 2 * MIB && vmas[0].filesystem == makedev(259, 10));
	cr_assert(vmas[1].resident == 4 * MIB && vmas[1].in_huge_pages == 2 * MIB);
	cr_assert(!vmas[1].path[0] && vmas[2].shared && vmas[2].offset == range.address);

	assert_fails(pb_maps_parse("2000-1000 rw-p 0 00:00 0", keep, &next), -EINVAL, "2000-1000");
	assert_fails(pb_maps_parse("1000-2000 rw", keep, &next), -EINVAL, "not a line");
}

Test(cache_parsers, only_a_bar_has_a_bar_s_path)
{
	static const char *const others[] = { CARD "/resource",	 CARD "/resource0_resize",
					      CARD "/resource6", "/sys/dax0.0/resource0",
					      "/resource0",	 "resource0" };
	struct pb_backing backing;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		cr_assert_not(pb_parse_bar_path(&backing, others[i]), "%s", others[i]);
	cr_assert(pb_parse_bar_path(&backing, CARD "/resource5_wc"));
	cr_assert(backing.bar == 5 && backing.combining);
	cr_assert_str_eq(backing.sysfs, CARD);
}
