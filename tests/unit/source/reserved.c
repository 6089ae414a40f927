/* SPDX-License-Identifier: MIT */
/* The safety check, on machines that cannot be booted here. */
#include "source/reserved/reserved.h"
#include "support/memory_map.h"
#include "support/scratch_tree.h"

#define BASE 0x120000000UL
#define DT "/sys/firmware/devicetree/base"
#define NODES DT "/reserved-memory"

static void finish(void)
{
	memory_map_end();
	tree_remove();
}

TestSuite(reserved, .init = tree_create, .fini = finish);

static int check(uint64_t address, uint64_t size, bool force)
{
	struct pb_range_request request = { .address = address, .size = size, .force = force };

	return pb_range_request_check(&memory_map, &request);
}

Test(reserved, one_byte_past_either_end_is_rejected)
{
	assert_ok(pb_range_check(Q35, BASE, 256 * MIB, false));
	assert_ok(pb_range_check(Q35, BASE, 256 * MIB, true));
	assert_fails(pb_range_check(Q35, BASE, 256 * MIB + 1, true), -EBUSY,
		     "0x130000000 is System RAM");
	assert_fails(pb_range_check(Q35, BASE - 1, 2, true), -EBUSY, "reserved:256M@0x120000000");
	assert_fails(pb_range_check(Q35, UINT64_MAX, 2, true), -EINVAL, "not a range");
}

Test(reserved, a_kernel_inside_the_reservation_is_named_with_the_safe_ranges)
{
	memory_map_boot("memmap=79G$82G", "100000000-147fffffff : System RAM\n"
					  "1480000000-1aab3fffff : Reserved\n"
					  "1aab400000-1aae42ffff : System RAM\n"
					  "  1aab400000-1aac401ccf : Kernel code\n"
					  "1aae430000-283fffffff : Reserved\n");
	memory_map_set_firmware("100000000-287fffffff : System RAM\n");

	assert_fails(check(82 * GIB, 79 * GIB, true), -EBUSY,
		     "System RAM (0x1aab400000-0x1aae42ffff), which holds \"Kernel code\"");
	assert_contains(physbuf_error(), "reserved:25268M@0x1480000000");
	assert_contains(physbuf_error(), "reserved:56913728K@0x1aae430000");
	assert_ok(check(82 * GIB, 25268 * MIB, false));
}

Test(reserved, a_table_that_the_kernel_keeps_is_not_a_reservation)
{
	memory_map_boot("memmap=1M$1G", "40000000-401fffff : reserved\n");
	assert_ok(check(GIB, MIB, false));
	assert_fails(check(GIB, 2 * MIB, true), -EBUSY, "0x40100000 is System RAM");
}

Test(reserved, ranges_in_use_above_a_mem_limit_are_rejected)
{
	struct pb_reservation found;

	memory_map_boot("mem=5G", "100000000-13fffffff : System RAM\n"
				  "140000000-17fffffff : System RAM (kmem)\n"
				  "180000000-1bfffffff : PCI Bus 0000:01\n"
				  "  180000000-18fffffff : 0000:01:00.0\n"
				  "1c0000000-1c0000fff : Reserved\n");
	assert_fails(check(5 * GIB, 1, true), -EBUSY, "System RAM");
	assert_fails(check(6 * GIB, 1, true), -EBUSY, "0000:01:00.0");
	assert_fails(check(7 * GIB - 1, 1, true), -EBUSY, "PCI Bus");
	assert_fails(check(7 * GIB, 1, true), -EBUSY, "Reserved");
	assert_ok(pb_reservation_only(&memory_map, &found));
	cr_assert_eq(found.address, 7 * GIB + pb_page_size());
}

Test(reserved, the_command_line_cannot_reserve_firmware_memory)
{
	memory_map_boot("memmap=1M%1G-4+2 memmap=1M$0", "00000000-000fffff : Reserved\n"
							"40000000-400fffff : Reserved\n");
	memory_map_set_firmware(
		"0-3fffffff : System RAM\n40000000-400fffff : ACPI Non-volatile Storage\n");
	assert_fails(check(GIB, 1, true), -EBUSY, "ACPI Non-volatile Storage");
	assert_fails(check(64 * KIB, 1, true), -EBUSY, "first megabyte");
}

Test(reserved, persistent_memory_with_a_driver_is_sent_to_dax)
{
	struct pb_reservation found;

	memory_map_boot("memmap=1G!5G", "140000000-17fffffff : Persistent Memory (legacy)\n"
					"  140000000-1401fffff : namespace0.0\n"
					"  140200000-17fffffff : dax0.0\n");
	assert_fails(pb_reservation_only(&memory_map, &found), -ENOENT, "dax:");
	assert_fails(check(5 * GIB + 2 * MIB, 1, true), -EBUSY, "dax0.0");
}

Test(reserved, persistent_memory_and_acpi_data_are_not_offered_as_safe)
{
	static const char iomem[] = "130000000-13fffffff : ACPI Tables\n"
				    "140000000-17fffffff : Persistent Memory (legacy)\n"
				    "1c0000000-1ffffffff : Reserved\n";

	memory_map_boot("memmap=256M#0x130000000,1G!5G,1G$7G", iomem);
	assert_fails(check(5 * GIB - 512 * MIB, 1, false), -EBUSY,
		     "nearest safe range is reserved:1G@0x1c0000000");
	cr_assert_null(strstr(physbuf_error(), "then"), "%s", physbuf_error());
	assert_ok(check(5 * GIB, GIB, false));

	memory_map_boot("memmap=1G!5G", "");
	assert_fails(check(4 * GIB, 1, false), -EBUSY, "no safe range exists");
}

Test(reserved, zeros_in_iomem_mean_unknown)
{
	memory_map_boot("memmap=1G$5G",
			"00000000-00000000 : System RAM\n00000000-00000000 : Reserved\n");
	assert_fails(check(5 * GIB, GIB, false), -EPERM, "CAP_SYS_ADMIN");
	cr_assert_eq(check(5 * GIB, GIB, true), 1);
	assert_fails(check(5 * GIB, GIB + 1, false), -EBUSY, "System RAM");
	assert_fails(pb_iomem_parse(&memory_map.iomem, "1000-1fff System RAM\n"), -EINVAL,
		     "not a range");
}

static void put_board(const char *line, const char *iomem)
{
	tree_put("/proc/cmdline", line);
	tree_put("/proc/iomem", iomem);
	tree_put_cells(DT "/#address-cells", 2);
	tree_put_cells(DT "/#size-cells", 1);
	tree_put(DT "/memory@0/device_type", "memory");
	tree_put_cells(DT "/memory@0/reg", 0, 0, 0x80000000);
	tree_put_cells(NODES "/#address-cells", 2);
	tree_put_cells(NODES "/#size-cells", 1);
	tree_put(NODES "/ranges", "");
}

static void read_tree(void)
{
	memory_map_end();
	assert_ok(pb_memory_map_read(&memory_map, tree));
}

static void boot_board(const char *line, const char *iomem)
{
	put_board(line, iomem);
	tree_put_cells(NODES "/adc/reg", 0, 0x70000000, 0x100000);
	tree_put(NODES "/adc/no-map", "");
	tree_put_cells(NODES "/pair/reg", 0, 0x71000000, 0x100000, 0, 0x72000000, 0x100000);
	tree_put_cells(NODES "/dsp/reg", 0, 0x73000000, 0x100000);
	tree_put(NODES "/dsp/compatible", "shared-dma-pool");
	tree_put_cells(NODES "/dsp/phandle", 7);
	tree_put_cells(NODES "/off/reg", 0, 0x74000000, 0x100000);
	tree_put(NODES "/off/status", "disabled");
	tree_put_cells(NODES "/floating/size", 0x100000);
	read_tree();
}

static int open_only(void)
{
	struct pb_reservation found;

	return pb_reservation_only(&memory_map, &found);
}

static int check_node(const char *path)
{
	struct pb_reservation found;
	int ret = pb_reservation_by_node(&memory_map, path, &found);

	if (ret)
		return ret;
	return pb_range_request_check(
		&memory_map,
		&(struct pb_range_request){ found.address, found.size, found.node, false });
}

Test(reserved, each_kind_of_device_tree_node_has_its_answer)
{
	boot_board("", "00000000-6fffffff : System RAM\n70000000-73ffffff : reserved\n");
	assert_ok(check_node("/reserved-memory/adc"));
	assert_fails(check_node("/reserved-memory/ad"), -ENOENT, "reserved:/reserved-memory/adc");
	assert_fails(check_node("/reserved-memory/adc/reg"), -ENOENT, "not a node");
	assert_fails(check_node("/reserved-memory/pair"), -EINVAL, "reserved:1M@0x72000000,force");
	assert_fails(check_node("/reserved-memory/dsp"), -EPERM, "a driver may be using");
	assert_fails(check_node("/reserved-memory/off"), -ENOENT, "disabled");
	assert_fails(check_node("/reserved-memory/floating"), -ENOENT, "no reg");

	boot_board("", "70000000-700fffff : reserved\n  70080000-700fffff : a0000000.dma\n");
	assert_fails(check_node("/reserved-memory/adc"), -EBUSY, "a0000000.dma");
}

Test(reserved, a_node_is_not_called_safe_without_a_warning)
{
	boot_board("", "");
	assert_fails(check(0x6ff00000, 1, false), -EBUSY, "adc");
	assert_contains(physbuf_error(), "only if the node is yours");
}

Test(reserved, a_board_without_iomem_still_knows_its_ram)
{
	boot_board("", "");
	assert_fails(check_node("/reserved-memory/adc"), -EPERM, "/proc/iomem hides");
	assert_fails(check(GIB, 1, true), -EBUSY, "System RAM");
}

Test(reserved, ram_above_a_mem_limit_on_a_board_needs_force)
{
	boot_board("mem=1G", "00000000-3fffffff : System RAM\n");
	assert_fails(check(GIB, MIB, false), -EPERM, "add force");
	cr_assert_eq(check(GIB, MIB, true), 1);
}

Test(reserved, a_malformed_reg_is_an_error_for_that_node_alone)
{
	tree_put(NODES "/bad/reg", "12345");
	boot_board("", "70000000-700fffff : reserved\n");
	assert_fails(check_node("/reserved-memory/bad"), -ENOENT, "node bad has 5 bytes");
	assert_ok(check_node("/reserved-memory/adc"));
}

Test(reserved, nodes_that_the_kernel_ignores_are_never_listed_or_opened)
{
	static const char *const properties[] = { "ranges", "#size-cells", "#address-cells" };
	char path[96];

	for (size_t i = 0; i < ARRAY_SIZE(properties); i++) {
		boot_board("mem=1984M", "");
		snprintf(path, sizeof(path), NODES "/%s", properties[i]);
		tree_prepare(path);
		read_tree();
		assert_fails(open_only(), -ENOENT, properties[i]);
		assert_fails(check_node("/reserved-memory/adc"), -ENOENT, properties[i]);
		assert_fails(check(0x70000000, MIB, true), -EBUSY, properties[i]);
	}
}

Test(reserved, without_iomem_only_the_first_range_of_a_reg_is_listed)
{
	boot_board("", "");
	assert_fails(open_only(), -EINVAL, "reserved:1M@0x71000000");
	cr_assert_null(strstr(physbuf_error(), "0x72000000"), "%s", physbuf_error());
}

Test(reserved, the_only_node_is_named_with_its_fault_until_that_is_fixed)
{
	put_board("", "0-6fffffff : System RAM\n70000000-700fffff : reserved\n"
		      "  70000000-700fffff : reserved\n");
	tree_put_cells(NODES "/adc/size", 0x100000);
	tree_put(NODES "/adc/no-map", "");
	read_tree();
	assert_fails(open_only(), -ENOENT, "node adc has no reg");
	assert_fails(check(0x70000000, MIB, false), -EPERM, "node adc has no reg");

	tree_put_cells(NODES "/adc/reg", 0, 0x70000000, 0x100000);
	tree_put(NODES "/adc/status", "disabled");
	read_tree();
	assert_fails(open_only(), -ENOENT, "node adc is disabled");
	cr_assert_null(strstr(physbuf_error(), "add a no-map node"), "%s", physbuf_error());

	tree_put(NODES "/adc/status", "okay");
	tree_put(NODES "/adc/compatible", "shared-dma-pool");
	tree_put_cells(NODES "/adc/phandle", 7);
	read_tree();
	assert_fails(open_only(), -ENOENT, "node adc is a \"shared-dma-pool\"");

	tree_prepare(NODES "/adc/compatible");
	read_tree();
	assert_ok(check_node("/reserved-memory/adc"));
}

Test(reserved, a_cma_pool_without_a_reg_leads_to_its_heap)
{
	put_board("", "0-7fffffff : System RAM\n  70000000-73ffffff : reserved\n");
	tree_put_cells(NODES "/linux,cma/size", 0x4000000);
	tree_put(NODES "/linux,cma/reusable", "");
	tree_put(NODES "/linux,cma/linux,cma-default", "");
	read_tree();
	assert_fails(open_only(), -ENOENT, "up to 64 MiB from it as dmaheap:cma");
	assert_fails(check(0x70000000, MIB, true), -EBUSY, "dmaheap:cma");
	assert_fails(check_node("/reserved-memory/linux,cma"), -ENOENT, "dmaheap:cma");
	cr_assert_null(strstr(physbuf_error(), "give it a reg"), "%s", physbuf_error());
}

Test(reserved, a_range_that_the_command_line_gives_to_a_driver_is_rejected)
{
	static const char *const cases[][2] = {
		{ "ramoops.mem_address=0x120000000 ramoops.mem_size=0x100000", "\"ramoops\"" },
		{ "ramoops.mem-size=1048576 ramoops.mem-address=4831838208", "\"ramoops\"" },
		{ "trace_instance=boot^traceoff@0x120000000:1M,sched", "\"trace_instance\"" },
		{ "phram.phram=log,0x120000000,1Mi", "\"phram\"" },
	};
	char line[160];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(line, sizeof(line), "memmap=1M$0x120000000 %s", cases[i][0]);
		memory_map_boot(line, i % 2 ? "" : "120000000-1200fffff : Reserved\n");
		assert_fails(open_only(), -ENOENT, cases[i][1]);
		assert_fails(check(BASE + MIB - 1, 1, true), -EBUSY, cases[i][1]);

		snprintf(line, sizeof(line), "memmap=2M$0x120000000 %s", cases[i][0]);
		memory_map_boot(line, "120000000-1201fffff : Reserved\n");
		assert_ok(check(BASE + MIB, MIB, false));
	}
}

Test(reserved, each_reason_that_devmem_will_not_open_has_its_own_message)
{
	tree_put("/sys/dev/char/1:3", "");
	assert_fails(pb_devmem_open_error(tree, "/dev/mem", -ENOENT), -ENODEV, "CONFIG_DEVMEM");
	tree_put("/sys/dev/char/1:1", "");
	assert_fails(pb_devmem_open_error(tree, "/dev/mem", -ENOENT), -ENODEV, "mknod");

	tree_put("/proc/self/status", "Name:\ttest\nCapEff:\t0000000000020000\n");
	assert_fails(pb_devmem_open_error(tree, "/dev/mem", -EACCES), -EACCES, "the mode of");
	assert_fails(pb_devmem_open_error(tree, "/dev/mem", -EPERM), -EPERM, "mount securityfs");
	tree_put("/sys/kernel/security/lockdown", "[none] integrity confidentiality\n");
	assert_fails(pb_devmem_open_error(tree, "/dev/mem", -EPERM), -EPERM, "allow the device");
	tree_put("/proc/self/uid_map", "         0       1000          1\n");
	assert_fails(pb_devmem_open_error(tree, "/dev/mem", -EPERM), -EPERM, "needs CAP_SYS_RAWIO");
	tree_put("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
	assert_fails(pb_devmem_open_error(tree, "/dev/mem", -EPERM), -EPERM, "lockdown forbids");
}

static void put_affinity(uint8_t entry[40], uint8_t domain, uint64_t address, uint64_t size)
{
	entry[0] = entry[28] = 1;
	entry[1] = 40;
	entry[2] = domain;
	memcpy(entry + 8, &address, sizeof(address));
	memcpy(entry + 16, &size, sizeof(size));
}

Test(reserved, the_node_comes_from_the_firmwares_table_and_the_kernels_numbering)
{
	uint8_t srat[48 + 2 * 40] = { 0 };

	tree_put("/sys/devices/system/node/possible", "0-1\n");
	cr_assert_eq(pb_node_of_range(tree, 7 * GIB, GIB), -1);

	put_affinity(srat + 48, 2, 0, 4 * GIB);
	put_affinity(srat + 88, 7, 4 * GIB, 4 * GIB);
	tree_put_bytes("/sys/firmware/acpi/tables/SRAT", srat, sizeof(srat));
	tree_put("/sys/devices/system/memory/block_size_bytes", "8000000\n");
	tree_put("/sys/devices/system/memory/memory0/node0", "");
	tree_put("/sys/devices/system/memory/memory33/node1", "");

	cr_assert_eq(pb_node_of_range(tree, GIB, GIB), 0);
	cr_assert_eq(pb_node_of_range(tree, 7 * GIB, GIB), 1);
	cr_assert_eq(pb_node_of_range(tree, 3 * GIB, 2 * GIB), -1);
	cr_assert_eq(pb_node_of_range(tree, 7 * GIB, 2 * GIB), -1);
}
