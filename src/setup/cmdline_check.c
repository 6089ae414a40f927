/* SPDX-License-Identifier: MIT */
#include "setup/setup.h"

#define HEX "0x%" PRIx64

#define KERNEL_START (16 * MIB)
#define RAM_NEEDED (192 * MIB) /* to boot */

#define USE_PROPOSAL "use the parameter that \"physbuf reserve SIZE\" prints"

struct cmdline_check {
	struct physbuf_report *report;
	const struct pb_memory_map *memory_map;
	const struct pb_mem_item *item; /* NULL while checking the command line as a whole */
	unsigned int kaslr_ranges;
	bool harmful;
};

/* The cause is the text of the current parameter, if there is one, and then @format. */
static PB_PRINTF(4, 5) void add_finding(struct cmdline_check *check, enum pb_finding_id id,
					const char *remedy, const char *format, ...)
{
	struct pb_finding *finding;
	va_list arguments;

	check->harmful |= pb_catalogue[id].severity == PHYSBUF_SEVERITY_PROBLEM;
	if (!check->report)
		return;
	finding = pb_report_add(check->report, id);
	if (check->item)
		pb_cause(finding, "%s ", check->item->text);
	va_start(arguments, format);
	pb_strbuf_vaddf(&finding->cause, format, arguments);
	va_end(arguments);
	pb_remedy(finding, "%s", remedy);
}

/* What a physical range consists of, in bytes. */
struct ram_totals {
	uint64_t ram;	   /* RAM according to the firmware */
	uint64_t kept;	   /* the part of it that Linux still has */
	uint64_t invented; /* RAM according to the command line alone */
	uint64_t gap;	   /* the first address that is not RAM */
};

static struct ram_totals count_ram(const struct pb_memory_map *memory_map, uint64_t start,
				   uint64_t end)
{
	struct ram_totals totals = { .gap = end };

	for (uint64_t at = start, until; at < end; at = until) {
		struct pb_e820_region e820;

		until = end;
		e820 = pb_e820_lookup(memory_map, at, &until);
		if (e820.ram)
			totals.ram += until - at;
		else
			totals.gap = MIN(totals.gap, at);
		if (e820.type == PB_E820_RAM)
			*(e820.ram ? &totals.kept : &totals.invented) += until - at;
	}
	return totals;
}

uint64_t pb_cmdline_ram(const struct pb_memory_map *memory_map)
{
	return count_ram(memory_map, 0, UINT64_MAX).kept;
}

/* The kernel's struct pages and other early allocations take the top of RAM, before any pool. */
uint64_t pb_count_gigantic(const struct pb_memory_map *memory_map, uint64_t start, uint64_t end)
{
	uint64_t ram = pb_cmdline_ram(memory_map) - (end - start), above = ram, count = 0;

	for (uint64_t at = 0; above > ram / 64 && above <= ram && at < PB_RANGE_MAX; at += GIB) {
		uint64_t kept = count_ram(memory_map, at, at + GIB).kept;

		if (start < at + GIB && end > at)
			kept -= MIN(end, at + GIB) - MAX(start, at);
		above -= kept;
		count += kept == GIB && above > ram / 64;
	}
	return count;
}

static void check_padding(struct cmdline_check *check, uint64_t end)
{
	uint64_t until = UINT64_MAX;
	struct pb_e820_region e820 = pb_e820_lookup(check->memory_map, end, &until);

	if (end % PB_RAM_PADDING && end > KERNEL_START && e820.ram && e820.type == PB_E820_NONE &&
	    count_ram(check->memory_map, end - 1, end).kept)
		add_finding(check, PB_FINDING_MEM_PADDING, "end RAM at a multiple of 64 MiB",
			    "ends RAM at " HEX ", and the kernel marks the rest up to " HEX
			    " as a busy \"RAM buffer\", which it may not allow to be mapped",
			    end, pb_round_up(end, PB_RAM_PADDING));
}

/* The kernel ignores the end of "4GB" and "4GiB", but still reads the intended size. */
static bool junk_is_unit(const struct pb_mem_item *item)
{
	const char *value = strchr(item->text, '=') + 1;

	value += strspn(value, "0123456789");
	return *value && strchr("KMGTkmgt", *value) &&
	       (!strcasecmp(value + 1, "B") || !strcasecmp(value + 1, "iB"));
}

/* A mem=, or a memmap= without an address, sets an upper limit on RAM. */
static void check_limit(struct cmdline_check *check, const struct pb_mem_item *item)
{
	uint64_t lost = count_ram(check->memory_map, item->start, item->end).ram;
	const char *why = "a shell or the boot loader has probably removed a '$'";
	const char *remedy = "escape the '$' as \"physbuf reserve SIZE\" shows, or write mem= if "
			     "an upper limit is intended";

	if (item->junk == '\\') {
		why = "the backslash is for a shell or GRUB, and must not reach the kernel";
		remedy =
			"escape the '$' only as far as \"physbuf reserve SIZE\" shows for that file";
	} else if (item->junk && strpbrk(item->text, "$@!#%")) {
		why = "the kernel's sizes are whole numbers with at most one letter";
		remedy = "write the size as a whole number and one letter, such as 1536M";
	}

	if (item->memmap)
		add_finding(check, PB_FINDING_MEMMAP_NO_ADDRESS, remedy,
			    "has no address, so it drops all RAM from " HEX " up (%s): %s",
			    item->start, PB_SIZE(lost), why);
	else if (item->junk && !junk_is_unit(item))
		add_finding(check, PB_FINDING_MEM_MISREAD,
			    "write a whole number and one letter, as in mem=4608M",
			    "is read only in part, and drops all RAM from " HEX " up", item->start);
	else if (!lost)
		add_finding(check, PB_FINDING_MEMMAP_NO_EFFECT, USE_PROPOSAL,
			    "is above the end of RAM, so it removes nothing");
	check_padding(check, item->start);
}

static void check_addition(struct cmdline_check *check, const struct pb_mem_item *item)
{
	struct ram_totals totals = count_ram(check->memory_map, item->start, item->end);
	struct pb_memory_map before = *check->memory_map;

	before.cmdline.count = (size_t)(item - before.cmdline.items);
	if (totals.invented)
		add_finding(check, PB_FINDING_MEMMAP_INVENTS_RAM,
			    "remove it; '$' reserves RAM, and '@' adds RAM",
			    "tells the kernel to use %s where the firmware has no RAM, from " HEX,
			    PB_SIZE(totals.invented), totals.gap);
	else if (count_ram(&before, item->start, item->end).kept == totals.ram)
		add_finding(check, PB_FINDING_MEMMAP_ADDS_RAM,
			    "to reserve the range, write '$' in place of '@'",
			    "adds RAM that the kernel already has, and reserves nothing");
	check_padding(check, item->end);
}

static void check_reservation(struct cmdline_check *check, const struct pb_mem_item *item)
{
	struct ram_totals totals = count_ram(check->memory_map, item->start, item->end);
	uint64_t size = item->end - item->start;

	if (totals.ram < size)
		add_finding(check, PB_FINDING_MEMMAP_NOT_RAM, USE_PROPOSAL,
			    "asks for a size of %s at the start address " HEX
			    ", but %s of that is not RAM, from " HEX,
			    PB_SIZE(size), item->start, PB_SIZE(size - totals.ram), totals.gap);
	if (item->start < MIB || (item->start < PB_KERNEL_END && item->end > KERNEL_START))
		add_finding(check, PB_FINDING_MEMMAP_OVER_KERNEL, USE_PROPOSAL,
			    "covers low memory that the kernel boots in: its start address is " HEX,
			    item->start);
	if (item->start % pb_page_size() || size % pb_page_size())
		add_finding(check, PB_FINDING_MEMMAP_UNALIGNED, "use multiples of 4K",
			    "is not page-aligned, and the partial pages cannot be used");
	if (pb_e820_is_busy(item->to))
		add_finding(check, PB_FINDING_MEMMAP_BUSY_TYPE, "reserve it as memmap=SIZE$ADDRESS",
			    "makes the range \"%s\", which the kernel may not allow to be mapped",
			    pb_e820_name(item->to));

	/* KASLR does not know the % form, and reads its size as an upper limit. */
	if (!check->memory_map->cmdline.nokaslr &&
	    (item->sign == '%' ? item->start < size : ++check->kaslr_ranges > PB_KASLR_RANGES))
		add_finding(check, PB_FINDING_MEMMAP_KASLR,
			    "use at most four ranges, each with '$', or add nokaslr",
			    "is not avoided by KASLR, so the kernel may be loaded into it");
}

static void check_range(struct cmdline_check *check, const struct pb_mem_item *item)
{
	if (item->junk)
		add_finding(
			check, PB_FINDING_MEMMAP_TRAILING_TEXT,
			"write whole numbers with at most one letter, and 0x before hexadecimal",
			"is read only in part, as %s at " HEX, PB_SIZE(item->end - item->start),
			item->start);

	if (item->start == item->end)
		add_finding(check, PB_FINDING_MEMMAP_NO_EFFECT, USE_PROPOSAL, "has a size of 0");
	else if (item->to == PB_E820_RAM)
		check_addition(check, item);
	else
		check_reservation(check, item);
}

static void check_item(struct cmdline_check *check, const struct pb_mem_item *item)
{
	if (item->octal)
		add_finding(check, PB_FINDING_MEMMAP_OCTAL,
			    "drop the 0, or write 0x for hexadecimal",
			    "has a number that starts with 0, which the kernel reads as octal");

	if (item->action == PB_MEM_IGNORED)
		add_finding(check, PB_FINDING_MEMMAP_UNREADABLE, USE_PROPOSAL,
			    "is ignored, because the kernel cannot parse its value");
	else if (item->action == PB_MEM_UNSEEN)
		add_finding(
			check, PB_FINDING_MEMMAP_UNSEEN,
			"write it in lower case, as a separate word, unquoted and before any \"--\"",
			"does nothing, because the kernel does not see it as a parameter");
	else if (item->action == PB_MEM_EXACTMAP)
		add_finding(check, PB_FINDING_MEMMAP_EXACTMAP, USE_PROPOSAL,
			    "makes the kernel discard all of the firmware's reservations");
	else if (item->action == PB_MEM_CEILING)
		check_limit(check, item);
	else
		check_range(check, item);
}

bool pb_is_harmful(const struct pb_memory_map *memory_map, const struct pb_mem_item *item)
{
	struct cmdline_check check = { .memory_map = memory_map, .item = item };

	check_item(&check, item);
	return check.harmful;
}

static void check_pools(struct cmdline_check *check)
{
	for (uint64_t page = PB_HUGE_PAGE_MIN; page <= PB_HUGE_PAGE_MAX; page *= 2) {
		struct pb_boot_pool pool = pb_boot_pool(check->memory_map->cmdline.text, page);

		if (*pool.ignored)
			add_finding(
				check, PB_FINDING_HUGEPAGES_IGNORED,
				"give each page size once, as hugepagesz=SIZE hugepages=COUNT",
				"the kernel ignores hugepages=%s as a repeat for the pool of %s "
				"pages, which gets %" PRIu64,
				pool.ignored, PB_SIZE(page), pool.count);
	}
}

/* The kernel takes huge pages until no RAM is left, and then panics at its next allocation. */
static void check_ram_left(struct cmdline_check *check)
{
	struct ram_totals low = count_ram(check->memory_map, 0, 4ULL * GIB);
	uint64_t ram = pb_cmdline_ram(check->memory_map);
	struct pb_boot_allocations taken = pb_boot_allocations(&check->memory_map->cmdline, ram);

	if (low.kept < RAM_NEEDED && low.kept + MIB < low.ram)
		add_finding(check, PB_FINDING_MEM_TOO_LITTLE,
			    "reserve less, or at a higher address",
			    "the command line leaves Linux %s below 4 GiB, too little to boot",
			    PB_SIZE(low.kept));
	else if (taken.size && ram && ram < taken.cost + RAM_NEEDED)
		add_finding(
			check, PB_FINDING_MEM_TOO_LITTLE, "reserve less, or lower those parameters",
			"the command line leaves Linux %s and sets %s aside for %s, so too little "
			"is left to boot: give up at least %s",
			PB_SIZE(ram), PB_SIZE(taken.size), taken.names,
			PB_SIZE_SPEC(pb_round_up(taken.cost + RAM_NEEDED - ram, 2 * MIB)));
}

bool pb_check_cmdline(struct physbuf_report *report, const struct pb_memory_map *memory_map)
{
	struct cmdline_check check = { .report = report, .memory_map = memory_map };

	for (size_t i = 0; i < memory_map->cmdline.count; i++) {
		check.item = &memory_map->cmdline.items[i];
		if (memory_map->firmware.count)
			check_item(&check, check.item);
		else if (memory_map->tree.present && check.item->memmap)
			add_finding(&check, PB_FINDING_MEMMAP_UNSUPPORTED,
				    "add a no-map node under /reserved-memory in the device tree",
				    "does nothing here, because only x86 has memmap=");
	}

	check.item = NULL;
	check_pools(&check);
	check_ram_left(&check);
	if (memory_map->cmdline.truncated)
		add_finding(&check, PB_FINDING_LINE_TOO_LONG, "shorten it",
			    "the kernel reads only the first %d bytes of its command line",
			    PB_CMDLINE_MAX);
	return check.harmful;
}
