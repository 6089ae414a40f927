/* SPDX-License-Identifier: MIT */
#include "source/reserved/cmdline_check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"

#define HEX "0x%" PRIx64

/* Where the kernel is unpacked unless KASLR moves it, and the least that it starts with. */
#define KERNEL_START (16 * MIB)
#define KERNEL_END (80 * MIB)
#define RAM_NEEDED (192 * MIB)

#define KASLR_RANGES 4 /* how many ranges it steers the kernel round */

#define PROPOSE "use the line that \"physbuf reserve SIZE\" prints"

enum fault {
	EATEN,
	OVER_ESCAPED,
	BAD_SIZE,
	CEILING_JUNK,
	IGNORED,
	UNSEEN,
	JUNK,
	OCTAL,
	NOT_RAM,
	INVENTED,
	ADDS_RAM,
	EMPTY,
	UNALIGNED,
	KERNEL,
	KASLR,
	BUSY,
	PADDED,
	EXACTMAP,
	STARVED,
	TRUNCATED,
	NO_MEMMAP,
};

static const struct {
	const char *id;
	bool harmful;
	const char *remedy;
} faults[] = {
	[EATEN] = { "memmap-no-address", true,
		    "escape the '$' as \"physbuf reserve SIZE\" shows; write mem= if a ceiling is meant" },
	[OVER_ESCAPED] = { "memmap-no-address", true,
			   "escape the '$' only as far as \"physbuf reserve SIZE\" shows for that file" },
	[BAD_SIZE] = { "memmap-no-address", true,
		       "write the size as a whole number and one letter, such as 1536M" },
	[CEILING_JUNK] = { "mem-misread", true,
			   "write a whole number and one letter, as in mem=4608M" },
	[IGNORED] = { "memmap-unreadable", false, PROPOSE },
	[UNSEEN] = { "memmap-unseen", false,
		     "write it in lower case, as a word of its own, with no quotes and before any \"--\"" },
	[JUNK] = { "memmap-trailing-text", false,
		   "write whole numbers with at most one letter, and 0x before hexadecimal" },
	[OCTAL] = { "memmap-octal", false, "drop the 0, or write 0x for hexadecimal" },
	[NOT_RAM] = { "memmap-not-ram", true, PROPOSE },
	[INVENTED] = { "memmap-invents-ram", true, "remove it; '$' reserves, and '@' adds RAM" },
	[ADDS_RAM] = { "memmap-adds-ram", false,
		       "to reserve the range, write '$' in place of '@'" },
	[EMPTY] = { "memmap-no-effect", false, PROPOSE },
	[UNALIGNED] = { "memmap-unaligned", false, "use multiples of 4K" },
	[KERNEL] = { "memmap-over-kernel", true, PROPOSE },
	[KASLR] = { "memmap-kaslr", false,
		    "use at most four ranges, each with '$', or add nokaslr" },
	[BUSY] = { "memmap-busy-type", false, "reserve it as memmap=SIZE$ADDRESS" },
	[PADDED] = { "mem-padding", false, "end RAM at a multiple of 64 MiB" },
	[EXACTMAP] = { "memmap-exactmap", false, PROPOSE },
	[STARVED] = { "mem-too-little", true, "reserve less, or higher up" },
	[TRUNCATED] = { "line-too-long", false, "shorten it" },
	[NO_MEMMAP] = { "memmap-unsupported", false,
			"add a no-map node under /reserved-memory in the device tree" },
};

struct review {
	const struct pb_memory_map *memory_map;
	void (*report)(const struct pb_line_fault *fault, void *context);
	void *context;
	const struct pb_mem_item *item;
	unsigned int avoided;
	bool harmful;
};

static PB_PRINTF(3, 4) void flag(struct review *review, enum fault kind, const char *format, ...)
{
	struct pb_line_fault fault = { faults[kind].id, faults[kind].harmful, review->item, "",
				       faults[kind].remedy };
	int used = 0;
	va_list args;

	if (review->item)
		used = snprintf(fault.cause, sizeof(fault.cause), "%s ", review->item->text);
	va_start(args, format);
	vsnprintf(fault.cause + used, sizeof(fault.cause) - (size_t)used, format, args);
	va_end(args);

	review->harmful |= fault.harmful;
	if (review->report)
		review->report(&fault, review->context);
}

/* What a range consists of, in bytes. */
struct census {
	uint64_t ram;	   /* by the firmware */
	uint64_t kept;	   /* RAM that Linux still has */
	uint64_t invented; /* RAM by the line alone */
	uint64_t gap;	   /* the first address that is not RAM */
};

static struct census take_census(const struct pb_memory_map *memory_map, uint64_t start,
				 uint64_t end)
{
	struct census census = { .gap = end };

	for (uint64_t at = start, until; at < end; at = until) {
		struct pb_e820_region spot;

		until = end;
		spot = pb_e820_lookup(memory_map, at, &until);
		if (spot.ram)
			census.ram += until - at;
		else
			census.gap = MIN(census.gap, at);
		if (spot.type == PB_E820_RAM)
			*(spot.ram ? &census.kept : &census.invented) += until - at;
	}
	return census;
}

uint64_t pb_line_ram(const struct pb_memory_map *memory_map, uint64_t limit)
{
	return take_census(memory_map, 0, limit).kept;
}

static void review_padding(struct review *review, uint64_t end)
{
	uint64_t until = UINT64_MAX;
	struct pb_e820_region spot = pb_e820_lookup(review->memory_map, end, &until);

	if (end % PB_RAM_PADDING && end > KERNEL_START && spot.ram && spot.type == PB_E820_NONE &&
	    take_census(review->memory_map, end - 1, end).kept)
		flag(review, PADDED,
		     "ends RAM at " HEX ", and the kernel marks the rest up to " HEX " as a busy "
		     "\"RAM buffer\", which it may refuse to map",
		     end, pb_round_up(end, PB_RAM_PADDING));
}

/* "4GB" and "4GiB" mean what the kernel takes them for. */
static bool junk_is_unit(const struct pb_mem_item *item)
{
	const char *value = strchr(item->text, '=') + 1;

	value += strspn(value, "0123456789");
	return *value && strchr("KMGTkmgt", *value) &&
	       (!strcasecmp(value + 1, "B") || !strcasecmp(value + 1, "iB"));
}

static void review_ceiling(struct review *review, const struct pb_mem_item *item)
{
	uint64_t lost = take_census(review->memory_map, item->start, item->end).ram;
	const char *why = "a shell or the boot loader has probably eaten a '$'";
	enum fault kind = EATEN;

	if (item->junk == '\\') {
		why = "the backslash is for a shell or GRUB, and must not reach the kernel";
		kind = OVER_ESCAPED;
	} else if (item->junk && strpbrk(item->text, "$@!#%")) {
		why = "the kernel's sizes are whole numbers with at most one letter";
		kind = BAD_SIZE;
	}

	if (item->memmap)
		flag(review, kind, "has no address, so it drops all RAM from " HEX " up (%s): %s",
		     item->start, PB_SIZE(lost), why);
	else if (item->junk && !junk_is_unit(item))
		flag(review, CEILING_JUNK,
		     "is read only in part, and drops all RAM from " HEX " up", item->start);
	else if (!lost)
		flag(review, EMPTY, "is above the end of RAM, and cuts nothing off");
	review_padding(review, item->start);
}

static void review_addition(struct review *review, const struct pb_mem_item *item)
{
	struct census census = take_census(review->memory_map, item->start, item->end);
	struct pb_memory_map before = *review->memory_map;

	before.cmdline.count = (size_t)(item - before.cmdline.items);
	if (census.invented)
		flag(review, INVENTED,
		     "tells the kernel to use %s where the firmware has no RAM, "
		     "from " HEX,
		     PB_SIZE(census.invented), census.gap);
	else if (take_census(&before, item->start, item->end).kept == census.ram)
		flag(review, ADDS_RAM,
		     "adds RAM that the kernel already has, and reserves nothing");
	review_padding(review, item->end);
}

static void review_reservation(struct review *review, const struct pb_mem_item *item)
{
	struct census census = take_census(review->memory_map, item->start, item->end);
	uint64_t size = item->end - item->start;

	if (census.ram < size)
		flag(review, NOT_RAM,
		     "asks for a size of %s at the start address " HEX ", but %s of that is not "
		     "RAM, from " HEX,
		     PB_SIZE(size), item->start, PB_SIZE(size - census.ram), census.gap);
	if (item->start < MIB || (item->start < KERNEL_END && item->end > KERNEL_START))
		flag(review, KERNEL,
		     "covers low memory that the kernel starts in, as its start "
		     "address is " HEX,
		     item->start);
	if (item->start % pb_page_size() || size % pb_page_size())
		flag(review, UNALIGNED, "is not whole pages, and the odd bytes cannot be used");
	if (pb_e820_is_busy(item->to))
		flag(review, BUSY, "makes the range \"%s\", which the kernel may refuse to map",
		     pb_e820_name(item->to));

	/* KASLR does not know the % form, and takes its size for a ceiling. */
	if (item->sign == '%' ? item->start < size : ++review->avoided > KASLR_RANGES)
		flag(review, KASLR, "is not avoided by KASLR, so the kernel may land in it");
}

static void review_range(struct review *review, const struct pb_mem_item *item)
{
	if (item->junk)
		flag(review, JUNK, "is read only in part, as %s at " HEX,
		     PB_SIZE(item->end - item->start), item->start);

	if (item->start == item->end)
		flag(review, EMPTY, "has a size of 0");
	else if (item->to == PB_E820_RAM)
		review_addition(review, item);
	else
		review_reservation(review, item);
}

static void review_item(struct review *review, const struct pb_mem_item *item)
{
	if (item->octal)
		flag(review, OCTAL,
		     "has a number that starts with 0, which is octal to the kernel");

	switch (item->action) {
	case PB_MEM_IGNORED:
		flag(review, IGNORED, "is ignored, as the kernel cannot read its value");
		break;
	case PB_MEM_UNSEEN:
		flag(review, UNSEEN, "is not a memory parameter to the kernel, and does nothing");
		break;
	case PB_MEM_EXACTMAP:
		flag(review, EXACTMAP, "makes the kernel forget all that the firmware reserved");
		break;
	case PB_MEM_CEILING:
		review_ceiling(review, item);
		break;
	default:
		review_range(review, item);
	}
}

bool pb_line_review(const struct pb_memory_map *memory_map,
		    void (*report)(const struct pb_line_fault *fault, void *context), void *context)
{
	struct review review = { .memory_map = memory_map, .report = report, .context = context };
	struct census low = take_census(memory_map, 0, 4 * GIB);

	for (size_t i = 0; i < memory_map->cmdline.count; i++) {
		review.item = &memory_map->cmdline.items[i];
		if (memory_map->firmware.count)
			review_item(&review, review.item);
		else if (memory_map->tree.present && review.item->memmap)
			flag(&review, NO_MEMMAP, "does nothing here, as only x86 has memmap=");
	}

	review.item = NULL;
	if (low.kept < RAM_NEEDED && low.kept + MIB < low.ram)
		flag(&review, STARVED, "the line leaves Linux %s below 4 GiB, too little to start",
		     PB_SIZE(low.kept));
	if (memory_map->cmdline.truncated)
		flag(&review, TRUNCATED, "the kernel reads only the first %d bytes of the line",
		     PB_CMDLINE_MAX);
	return review.harmful;
}
