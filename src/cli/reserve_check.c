/* SPDX-License-Identifier: MIT */
/* physbuf reserve --check: what a kernel command line or a boot loader's file would do here. */
#include "cli/cli.h"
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
	const char *running; /* the command line of the running kernel */
	const struct pb_boot_entry *chosen;
	struct pb_boot_unapplied unapplied;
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
		if (pb_check_cmdline(NULL, check->memory_map) ||
		    pb_boot_loss(&check->boot, check->running, entry->cmdline).cancelled)
			*verdict = HARMFUL;
		else if (pb_predict_reservation(check->memory_map, &first))
			*verdict = RESERVES;
		if (*verdict > check->verdict) {
			check->verdict = *verdict;
			check->chosen = entry;
		}
		verdict++;
	} while ((entry = entry->next));

	/*
	 * Harmless defaults count only as far as the BLS entries, which are what boots, have them.
	 */
	if (check->verdict != HARMFUL)
		check->unapplied = pb_boot_unapplied(&check->boot, check->running);
	if (check->unapplied.words) {
		check->chosen = &check->unapplied.entry;
		check->verdict = check->verdicts[0] = RESERVES_NOTHING;
	}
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

static void find_losses(struct check *check)
{
	const struct pb_boot_unapplied *unapplied = &check->unapplied;
	struct pb_boot_loss loss =
		pb_boot_loss(&check->boot, check->running, check->chosen->cmdline);
	struct pb_finding *finding;

	if (*loss.words) {
		finding = pb_report_add(check->report, PB_FINDING_MEMMAP_DROPPED);
		if (loss.cancelled)
			finding->severity = PHYSBUF_SEVERITY_PROBLEM;
		pb_cause(finding, "the running kernel has %s, which this command line %s",
			 loss.words, loss.cancelled ? "cancels" : "drops or shrinks");
		pb_remedy(finding, "keep it, unless no card or program uses that memory");
	}
	if (!unapplied->words)
		return;
	finding = pb_report_add(check->report, PB_FINDING_MEMMAP_NOT_IN_ENTRIES);
	pb_cause(finding,
		 "GRUB_ENABLE_BLSCFG=true, so GRUB boots the entries in /boot/loader/entries, "
		 "not its defaults, and ");
	if (unapplied->entry.title)
		pb_cause(finding, "\"%s\" lacks %s", unapplied->entry.title, unapplied->words);
	else
		pb_cause(finding,
			 "the running kernel lacks %s; no entry could be read, which may "
			 "take root",
			 unapplied->words);
	pb_remedy(finding, "%s", unapplied->command);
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
	find_losses(check);
	return pb_boot_check(&check->boot) ?: pb_report_check(check->report);
}

static void out_memory(struct pb_out *out, const struct pb_memory_map *memory_map)
{
	uint64_t ram = pb_cmdline_ram(memory_map);
	struct pb_boot_allocations allocations = pb_boot_allocations(&memory_map->cmdline, ram);

	out_size(out, "ram", ram, "Linux keeps      {} of RAM\n");
	out_size(out, "set_aside", allocations.size,
		 allocations.size ? "It sets aside    {}" : NULL);
	if (allocations.size)
		out_text(out, " of that, for %s\n", allocations.names);

	out_array(out, "reservations");
	for (struct pb_reservation found = { 0 }; pb_predict_reservation(memory_map, &found);) {
		out_object(out, NULL);
		out_size(out, "size", found.size,
			 found.item->action == PB_MEM_CEILING ? "It cuts off      {}" :
								"It reserves      {}");
		out_address(out, "address", found.address, " at {}");
		out_string(out, "spec", found.spec, ", as {}\n");
		out_end(out);
	}
	out_end(out);
}

static void out_faults(struct pb_out *out, const struct physbuf_report *report)
{
	out_array(out, "faults");
	for (const struct pb_finding *finding = report->first; finding; finding = finding->next) {
		out_object(out, NULL);
		out_bool(out, "harmful", finding->severity == PHYSBUF_SEVERITY_PROBLEM,
			 "\nharmful|\nwarning");
		out_string(out, "id", finding->id, " [{}]");
		out_string(out, "cause", finding->cause.data, ": {}\n");
		out_string(out, "remedy", finding->remedy.data, "  remedy: {}\n");
		out_end(out);
	}
	out_end(out);
}

static void out_entries(struct pb_out *out, const struct check *check, bool shown)
{
	static const char *const patterns[] = {
		[RESERVES_NOTHING] = "  no reservation {}\n|  no reservation\n",
		[RESERVES] = "  reserves       {}\n|  reserves\n",
		[HARMFUL] = "  harmful        {}\n|  harmful\n",
	};
	const enum verdict *verdict = check->verdicts;

	if (shown)
		out_text(out, "\nAll %zu entries:\n", check->boot.entry_count);
	out_array(out, "entries");
	for (const struct pb_boot_entry *entry = check->boot.entries; entry; entry = entry->next) {
		out_object(out, NULL);
		out_string(out, "title", entry->title, shown ? patterns[*verdict] : NULL);
		out_string(out, "kernel_line", entry->cmdline, NULL);
		out_bool(out, "harmful", *verdict == HARMFUL, NULL);
		out_bool(out, "reserves", *verdict++ == RESERVES, NULL);
		out_end(out);
	}
	out_end(out);
}

static void out_check(struct pb_out *out, const struct check *check)
{
	bool several = check->boot.entry_count > 1;

	out_text(out, "Read as          %s\n", check->boot.format);
	if (several) {
		out_text(out, "Entry            ");
		pb_strbuf_add_escaped(&out->text, check->chosen->title ?: "");
		out_text(out, "\n");
	}
	out_string(out, "kernel_line", check->chosen->cmdline, "The kernel gets  {}\n");
	out_memory(out, check->memory_map);
	out_faults(out, check->report);
	out_entries(out, check, several);

	out_bool(out, "harmful", check->verdict == HARMFUL,
		 "\nDo not boot with this command line.\n");
	if (check->unapplied.words)
		out_text(out, "\nThe boot entries do not get it from this file.\n");
	else if (check->verdict == RESERVES)
		out_text(out, "\nNothing in it is harmful on this machine.\n");
	else if (check->verdict != HARMFUL && strstr(check->chosen->cmdline, "hugepages="))
		out_text(out, "\nIts huge pages fit, but it reserves nothing with memmap=.\n");
	else if (check->verdict != HARMFUL)
		out_text(out, "\nIt reserves nothing; try \"physbuf reserve SIZE\".\n");
}

int pb_cli_reserve_check(struct pb_out *out, struct pb_memory_map *memory_map, const char *input)
{
	struct check check = { .memory_map = memory_map, .boot.root = PB_LIVE };
	int ret = pb_check_has_memmap(memory_map) ?: pb_boot_resolve(&check.boot, input);

	check.running = pb_boot_format(&check.boot, "%s", memory_map->cmdline.text);
	ret = ret ?: choose_entry(&check) ?: pb_report_new(&check.report) ?: find_faults(&check);
	if (!ret)
		out_check(out, &check);
	physbuf_report_free(check.report);
	pb_boot_free(&check.boot);
	return ret ?: check.verdict == RESERVES ? PB_EXIT_OK : PB_EXIT_FAILED;
}
