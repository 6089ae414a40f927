/* SPDX-License-Identifier: MIT */
/* The kernel command line: what each spelling reserves, and what is wrong with the damaged ones. */
#include <stdio.h>

#include "setup/setup.h"
#include "support/memory_map.h"
#include "support/pattern.h"

TestSuite(cmdline, .fini = memory_map_end);

static char reservations[1024], findings[4096];

/* Fills in reservations and findings. Returns whether the command line is harmful. */
static bool run_check(void)
{
	struct physbuf_report *report;
	size_t used = 0;
	bool harmful;

	*reservations = *findings = '\0';
	for (struct pb_reservation next = { 0 }; pb_predict_reservation(&memory_map, &next);)
		used += (size_t)snprintf(reservations + used, sizeof(reservations) - used, "%s%s",
					 used ? " " : "", strchr(next.spec, ':') + 1);

	assert_ok(pb_report_new(&report));
	harmful = pb_check_cmdline(report, &memory_map);
	cr_assert_eq(harmful, pb_report_has(report, PHYSBUF_SEVERITY_PROBLEM));
	used = 0;
	for (const struct pb_finding *finding = report->first; finding; finding = finding->next)
		used += (size_t)snprintf(findings + used, sizeof(findings) - used, "[%s] %s; %s\n",
					 finding->id, finding->cause.data, finding->remedy.data);
	physbuf_report_free(report);
	return harmful;
}

#define AT_5G "1G@0x140000000"
#define ABOVE_1G "1048448K@0x40000000 4G@0x100000000"

Test(cmdline, valid_parameters_reserve_the_range_given)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "quiet iomem=relaxed efi_fake_mem=1G@4G:0x1 memmap mem", "" },
		{ "memmap=1G$5G", AT_5G },
		{ "\t memmap=0X40000000$5120m\r\n", AT_5G },
		{ "memmap=1g!0x140000000", AT_5G },
		{ "memmap=1G%5G-1+2", AT_5G },
		{ "memmap=1G%5G-1", AT_5G },
		{ "memmap=1G%5G", AT_5G },
		{ "\"memmap=1G$5G\"", AT_5G },
		{ "a=\"b -- c\" memmap=\"1G$5G\"", AT_5G },
		{ "quiet\xa0memmap=1G$5G", AT_5G },
		{ "memmap=512M$5G,512M$5632M", AT_5G },
		{ "memmap=1G$5G memmap=1G!6G", AT_5G " 1G@0x180000000" },
		{ "memmap=1G$5G memmap=1G@5G", AT_5G },
		{ "memmap=1G$5G memmap=1G%5G-2", "" },
		{ "mem=7GB", "1G@0x1c0000000" },
		{ "mem=5G memmap=2G@6G", AT_5G },
		{ "memmap=2G@6G mem=5G", "3G@0x140000000" },
		{ "memmap=18446744074783293440$5G", AT_5G },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		memory_map_boot(cases[i][0], "");
		cr_expect_not(run_check(), "%s: %s", cases[i][0], findings);
		cr_expect_str_eq(reservations, cases[i][1], "%s: %s", cases[i][0], reservations);
		if (!strchr(cases[i][0], '@') && !strstr(cases[i][0], "-2"))
			cr_expect_str_empty(findings, "%s: %s", cases[i][0], findings);
	}
}

Test(cmdline, damaged_parameters_are_predicted_and_reported)
{
	static const struct {
		const char *line, *reserves, *fault;
		bool harmful;
	} cases[] = {
		{ "memmap=1G", ABOVE_1G, "removed a '$'", true },
		{ "memmap=1GG", ABOVE_1G, "memmap-no-address", true },
		{ "memmap=1Gx140000000", ABOVE_1G, "drops all RAM from 0x40000000 up", true },
		{ "memmap=1G\\$5G", ABOVE_1G, "backslash", true },
		{ "memmap=1GB$5G", ABOVE_1G, "at most one letter", true },
		{ "memmap=1.5G$5G", NULL, "write the size as a whole number", true },
		{ "memmap=1G\\$5G", ABOVE_1G, "only as far as", true },
		{ "memmap=1G $5G", ABOVE_1G, "memmap-no-address", true },
		{ "memmap=128M", NULL, "removed a '$'", true },
		{ "memmap=128MG", NULL, "mem-too-little", true },
		{ "memmap=G", NULL, "from 0x0 up", true },
		{ "mem=1.5G", NULL, "mem-misread", true },
		{ "mem=1G$5G", ABOVE_1G, "mem-misread", true },
		{ "memmap=1G$4.5G", NULL, "memmap-over-kernel", true },
		{ "memmap=1G$140000000", NULL, "memmap-unaligned", false },
		{ "memmap=5G$1G", NULL, "memmap-not-ram", true },
		{ "memmap=1G$0x1E", NULL, "start address is 0x1e", true },
		{ "memmap=1G@8G", "", "memmap-invents-ram", true },
		{ "memmap=exactmap", NULL, "mem-too-little", true },
		{ "memmap=1G@5G", "", "memmap-adds-ram", false },
		{ "memmap=1G$5GB", AT_5G, "memmap-trailing-text", false },
		{ "memmap=010M$5G", "8M@0x140000000", "memmap-octal", false },
		{ "memmap=1G#5G", AT_5G, "memmap-busy-type", false },
		{ "memmap=1G%5G-1+2x", "", "memmap-unreadable", false },
		{ "memmap='1G$5G'", "", "memmap-unreadable", false },
		{ "memmap=$5G mem=0", "", "memmap-unreadable", false },
		{ "memmap=0$5G", "", "memmap-no-effect", false },
		{ "mem=64G", "", "memmap-no-effect", false },
		{ "-- memmap=1G$5G", "", "memmap-unseen", false },
		{ "'memmap=1G$5G'", "", "memmap-unseen", false },
		{ "MEMMAP=1G$5G", "", "memmap-unseen", false },
		{ "a=\"b memmap=1G$5G\"", "", "memmap-unseen", false },
		{ "memmap=1M$4G,1M$5G,1M$6G,1M$7G memmap=1M$1G", NULL, "memmap-kaslr", false },
		{ "memmap=1G%512M-1+2", NULL, "memmap-kaslr", false },
		{ "hugepagesz=1G hugepages=1 hugepages=64", NULL, "hugepages-ignored", false },
		{ "mem=4000M memmap=4000M@4096M", "64M@0x1fc000000", "mem-padding", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		memory_map_boot(cases[i].line, "");
		cr_expect_eq(run_check(), cases[i].harmful, "%s: %s", cases[i].line, findings);
		cr_expect_not_null(strstr(findings, cases[i].fault), "%s: %s", cases[i].line,
				   findings);
		if (cases[i].reserves)
			cr_expect_str_eq(reservations, cases[i].reserves, "%s: %s", cases[i].line,
					 reservations);
	}
}

Test(cmdline, a_reservation_past_the_end_of_ram_gives_the_overshoot)
{
	memory_map_boot("memmap=1G!1G", "");
	memory_map_set_firmware("00100000-7affffff : System RAM\n");
	cr_assert(run_check());
	assert_contains(findings, "a size of 1 GiB at the start address 0x40000000");
	assert_contains(findings, "80 MiB of that is not RAM, from 0x7b000000");
}

Test(cmdline, the_kernel_cuts_a_long_line_in_mid_word)
{
	char line[PB_CMDLINE_MAX + 16];

	(void)snprintf(line, sizeof(line), "%*s$5G", PB_CMDLINE_MAX, "memmap=1G");
	memory_map_boot(line, "");
	cr_assert(run_check());
	cr_assert_str_eq(reservations, ABOVE_1G);
	assert_contains(findings, "line-too-long");
}

Test(cmdline, any_text_is_safe_to_check)
{
	static const char *const pieces[] = { " memmap=", " mem=", "\"", ",",	   "$", "@",
					      "%",	  "!",	   "-",	 "+",	   "=", "0",
					      "7",	  "G",	   "E",	 "0xfffff" };
	uint64_t seed = 1;

	memory_map_boot("", "");
	for (int round = 0; round < 3000; round++) {
		char line[256], *end = line;
		uint64_t last = 0;

		for (int i = 0; i < 20; i++)
			end = stpcpy(end, pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
		pb_cmdline_free(&memory_map.cmdline);
		assert_ok(pb_cmdline_parse(&memory_map.cmdline, line));
		pb_check_cmdline(NULL, &memory_map);

		for (struct pb_reservation next = { 0 };
		     pb_predict_reservation(&memory_map, &next);) {
			cr_assert_geq(next.address, MAX(last, MIB), "%s", line);
			last = next.address + next.size;
			cr_assert(last <= 0x7ffe0000 ||
					  (next.address >= 4 * GIB && last <= 8 * GIB),
				  "%s", line);
		}
	}
}
