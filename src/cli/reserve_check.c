/* SPDX-License-Identifier: MIT */
/* physbuf reserve --check: what a kernel command line or a boot loader's file would do here. */
#include "cli/reserve_check.h"

#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "setup/boot/boot.h"
#include "setup/setup.h"

/* The entry with the highest of these is reported in full, and gives the exit status. */
enum verdict {
	RESERVES_NOTHING,
	RESERVES,
	HARMFUL
};

struct check {
	struct pb_memory_map *memory_map; /* with the command line of the entry last loaded */
	struct pb_boot boot;
	const struct pb_boot_entry *chosen;
	enum verdict verdicts[PB_BOOT_ENTRIES_MAX], verdict;
	struct physbuf_report *report; /* unsorted, so in the order of the parameters */
};

static int load_entry(struct pb_memory_map *memory_map, const struct pb_boot_entry *entry)
{
	pb_cmdline_free(&memory_map->cmdline);
	return pb_cmdline_parse(&memory_map->cmdline, entry->cmdline);
}

static int choose_entry(struct check *check)
{
	enum verdict *verdict = check->verdicts;
	const struct pb_boot_entry *entry = check->boot.entries;

	check->chosen = entry;
	do {
		struct pb_reservation first = { 0 };
		int ret = load_entry(check->memory_map, entry);

		if (ret)
			return ret;
		if (pb_check_cmdline(NULL, check->memory_map))
			*verdict = HARMFUL;
		else if (pb_predict_reservation(check->memory_map, &first))
			*verdict = RESERVES;
		if (*verdict > check->verdict) {
			check->verdict = *verdict;
			check->chosen = entry;
		}
		verdict++;
	} while ((entry = entry->next));
	return load_entry(check->memory_map, check->chosen);
}

/* The format of the file is known here, so a remedy about escaping a '$' can be exact. */
static void name_spelling(struct pb_finding *finding, const struct pb_boot *boot)
{
	if (finding->id != pb_catalogue[PB_FINDING_MEMMAP_NO_ADDRESS].id || !boot->dollar ||
	    !strchr(pb_strbuf_string(&finding->remedy), '$'))
		return;
	pb_strbuf_free(&finding->remedy);
	pb_remedy(finding, "in %s, %s; for an upper limit, write mem=", boot->format, boot->dollar);
}

static int find_faults(struct check *check)
{
	const struct pb_boot_override *override = &check->boot.override;
	struct pb_finding *finding;

	pb_check_cmdline(check->report, check->memory_map);
	for (finding = check->report->first; finding; finding = finding->next)
		name_spelling(finding, &check->boot);

	if (override->parameter) {
		finding = pb_report_add(check->report, PB_FINDING_MEMMAP_OVERRIDDEN);
		pb_cause(finding, "%s (%s) never reaches the kernel, because %s sets %s again",
			 override->parameter, override->where, override->winner,
			 override->variable);
		pb_remedy(finding, "move the parameter there, or start that value with $%s",
			  override->variable);
	}
	return pb_report_check(check->report);
}

static void json_entries(struct pb_json *json, const struct check *check)
{
	const enum verdict *verdict = check->verdicts;

	pb_json_array(json, "entries");
	for (const struct pb_boot_entry *entry = check->boot.entries; entry; entry = entry->next) {
		pb_json_object(json, NULL);
		pb_json_string(json, "title", entry->title);
		pb_json_string(json, "kernel_line", entry->cmdline);
		pb_json_bool(json, "harmful", *verdict == HARMFUL);
		pb_json_bool(json, "reserves", *verdict++ == RESERVES);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);
}

static void json_faults(struct pb_json *json, const struct physbuf_report *report)
{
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
}

static void json_check(struct pb_json *json, const struct check *check)
{
	uint64_t ram = pb_cmdline_ram(check->memory_map);

	pb_json_object(json, NULL);
	pb_json_string(json, "kernel_line", check->chosen->cmdline);
	pb_json_uint(json, "ram", ram);
	pb_json_uint(json, "set_aside", pb_boot_allocations(&check->memory_map->cmdline, ram).size);

	pb_json_array(json, "reservations");
	for (struct pb_reservation reservation = { 0 };
	     pb_predict_reservation(check->memory_map, &reservation);) {
		pb_json_object(json, NULL);
		pb_cli_json_reservation(json, &reservation);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);

	json_faults(json, check->report);
	json_entries(json, check);
	pb_json_bool(json, "harmful", check->verdict == HARMFUL);
	pb_json_end_object(json);
}

static void print_line(struct pb_strbuf *out, const char *label, const char *text)
{
	pb_strbuf_addf(out, "%-16s ", label);
	pb_strbuf_add_escaped(out, text);
	pb_strbuf_addf(out, "\n");
}

static void print_memory(struct pb_strbuf *out, const struct pb_memory_map *memory_map)
{
	uint64_t ram = pb_cmdline_ram(memory_map);
	struct pb_boot_allocations allocations = pb_boot_allocations(&memory_map->cmdline, ram);
	struct pb_reservation reservation = { 0 };

	pb_strbuf_addf(out, "Linux keeps      %s of RAM\n", PB_SIZE(ram));
	if (allocations.size)
		pb_strbuf_addf(out, "It sets aside    %s of that, for %s\n",
			       PB_SIZE(allocations.size), allocations.names);
	while (pb_predict_reservation(memory_map, &reservation))
		pb_strbuf_addf(out, "%-16s %s at %#" PRIx64 ", as %s\n",
			       reservation.item->action == PB_MEM_CEILING ? "It cuts off" :
									    "It reserves",
			       PB_SIZE(reservation.size), reservation.address, reservation.spec);
}

static void print_faults(struct pb_strbuf *out, const struct physbuf_report *report)
{
	for (const struct pb_finding *finding = report->first; finding; finding = finding->next) {
		bool harmful = finding->severity == PHYSBUF_SEVERITY_PROBLEM;

		pb_strbuf_addf(out, "\n%s [%s]: ", harmful ? "harmful" : "warning", finding->id);
		pb_strbuf_add_escaped(out, finding->cause.data);
		pb_strbuf_addf(out, "\n  remedy: %s\n", finding->remedy.data);
	}
}

static void print_entries(struct pb_strbuf *out, const struct check *check)
{
	static const char *const labels[] = { "  no reservation", "  reserves", "  harmful" };
	const enum verdict *verdict = check->verdicts;

	pb_strbuf_addf(out, "\nAll %zu entries:\n", check->boot.entry_count);
	for (const struct pb_boot_entry *entry = check->boot.entries; entry; entry = entry->next)
		print_line(out, labels[*verdict++], entry->title ?: "");
}

static void print_check(struct pb_strbuf *out, const struct check *check)
{
	static const char *const conclusions[] = {
		[RESERVES_NOTHING] = "It reserves nothing; try \"physbuf reserve SIZE\".",
		[RESERVES] = "Nothing in it is harmful on this machine.",
		[HARMFUL] = "Do not boot with this command line.",
	};
	bool several = check->boot.entry_count > 1;

	print_line(out, "Read as", check->boot.format);
	if (several)
		print_line(out, "Entry", check->chosen->title ?: "");
	print_line(out, "The kernel gets", check->chosen->cmdline);
	print_memory(out, check->memory_map);
	print_faults(out, check->report);
	if (several)
		print_entries(out, check);
	if (check->verdict == RESERVES_NOTHING && strstr(check->chosen->cmdline, "hugepages="))
		pb_strbuf_addf(out,
			       "\nIts huge pages fit, but it reserves nothing with memmap=.\n");
	else
		pb_strbuf_addf(out, "\n%s\n", conclusions[check->verdict]);
}

int pb_cli_reserve_check(struct pb_json *out, struct pb_memory_map *memory_map, const char *input)
{
	struct check check = { .memory_map = memory_map, .boot.root = PB_LIVE };
	int ret = pb_check_has_memmap(memory_map) ?: pb_boot_resolve(&check.boot, input);

	ret = ret ?: choose_entry(&check) ?: pb_report_new(&check.report) ?: find_faults(&check);
	if (!ret && pb_cli.json)
		json_check(out, &check);
	else if (!ret)
		print_check(&out->text, &check);
	physbuf_report_free(check.report);
	pb_boot_free(&check.boot);
	return ret ?: check.verdict == RESERVES ? PB_EXIT_OK : PB_EXIT_FAILED;
}
