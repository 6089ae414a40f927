/* SPDX-License-Identifier: MIT */
/* physbuf reserve --check: what a kernel command line or a boot loader's file would do here. */
#include "cli/reserve_check.h"

#include <inttypes.h>

#include "base/size.h"
#include "cli/cli.h"
#include "setup/bootloader.h"
#include "setup/cmdline_check.h"
#include "setup/proposal.h"

static void json_check(struct pb_json *json, const struct pb_memory_map *memory_map,
		       const char *cmdline, const struct physbuf_report *report)
{
	pb_json_object(json, NULL);
	pb_json_string(json, "kernel_line", cmdline);
	pb_json_uint(json, "ram", pb_cmdline_ram(memory_map));

	pb_json_array(json, "reservations");
	for (struct pb_reservation reservation = { 0 };
	     pb_predict_reservation(memory_map, &reservation);) {
		pb_json_object(json, NULL);
		pb_cli_json_reservation(json, &reservation);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);

	pb_json_array(json, "faults");
	for (const struct pb_finding *finding = report->first; finding; finding = finding->next) {
		pb_json_object(json, NULL);
		pb_json_string(json, "id", finding->id);
		pb_json_bool(json, "harmful", finding->severity == PHYSBUF_SEVERITY_PROBLEM);
		pb_json_string(json, "cause", finding->cause.data);
		pb_json_string(json, "remedy", finding->remedy.data);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);
	pb_json_bool(json, "harmful", pb_report_has(report, PHYSBUF_SEVERITY_PROBLEM));
	pb_json_end_object(json);
}

static void print_check(struct pb_strbuf *out, const struct pb_memory_map *memory_map,
			const char *cmdline, const struct physbuf_report *report)
{
	struct pb_reservation reservation = { 0 };

	pb_strbuf_addf(out, "The kernel gets  ");
	pb_strbuf_add_escaped(out, cmdline);
	pb_strbuf_addf(out, "\nLinux keeps      %s of RAM\n", PB_SIZE(pb_cmdline_ram(memory_map)));
	while (pb_predict_reservation(memory_map, &reservation))
		pb_strbuf_addf(out, "%-16s %s at %#" PRIx64 ", as %s\n",
			       reservation.item->action == PB_MEM_CEILING ? "It cuts off" :
									    "It reserves",
			       PB_SIZE(reservation.size), reservation.address, reservation.spec);

	for (const struct pb_finding *finding = report->first; finding; finding = finding->next) {
		bool harmful = finding->severity == PHYSBUF_SEVERITY_PROBLEM;

		pb_strbuf_addf(out, "\n%s [%s]: ", harmful ? "harmful" : "warning", finding->id);
		pb_strbuf_add_escaped(out, finding->cause.data);
		pb_strbuf_addf(out, "\n  remedy: %s\n", finding->remedy.data);
	}

	if (pb_report_has(report, PHYSBUF_SEVERITY_PROBLEM))
		pb_strbuf_addf(out, "\nDo not boot with this command line.\n");
	else if (!reservation.size)
		pb_strbuf_addf(out, "\nIt reserves nothing; try \"physbuf reserve SIZE\".\n");
	else
		pb_strbuf_addf(out, "\nNothing in it is harmful on this machine.\n");
}

/* The report is left unsorted, so that its findings follow the order of the parameters. */
int pb_cli_reserve_check(struct pb_json *out, struct pb_memory_map *memory_map, const char *input)
{
	struct pb_reservation first = { 0 };
	struct physbuf_report *report;
	struct pb_boot_line line;
	bool harmful;
	int ret;

	pb_cmdline_free(&memory_map->cmdline);
	ret = pb_check_has_memmap(memory_map) ?: pb_boot_line_resolve(&line, input);
	ret = ret ?: pb_cmdline_parse(&memory_map->cmdline, line.text) ?: pb_report_new(&report);
	if (ret)
		return ret;

	harmful = pb_check_cmdline(report, memory_map);
	ret = pb_report_check(report);
	if (!ret && pb_cli.json)
		json_check(out, memory_map, line.text, report);
	else if (!ret)
		print_check(&out->text, memory_map, line.text, report);
	physbuf_report_free(report);
	if (ret)
		return ret;
	return harmful || !pb_predict_reservation(memory_map, &first) ? PB_EXIT_FAILED : PB_EXIT_OK;
}
