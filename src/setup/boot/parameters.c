/* SPDX-License-Identifier: MIT */
/*
 * The reservations and huge page pools of kernel command lines: what to repeat, and what is lost.
 */
#include "setup/boot/boot.h"

struct pb_cmdline pb_boot_parse(struct pb_boot *boot, const char *text)
{
	struct pb_cmdline parsed, copy = { 0 };
	int ret = pb_cmdline_parse(&parsed, text);
	size_t size = parsed.count * sizeof(*parsed.items), length = strlen(text) + 1;
	char *memory;

	if (ret)
		pb_boot_fail(boot, ret, "%s", physbuf_error());
	memory = pb_boot_alloc(boot, size + length);
	if (memory) {
		copy = parsed;
		copy.items = memcpy(memory, parsed.items, size);
		copy.text = memcpy(memory + size, text, length);
	}
	pb_cmdline_free(&parsed);
	return copy;
}

const char *pb_boot_respell(struct pb_boot *boot, const char *parameters, const char *sign,
			    const char *suffix)
{
	const char *done = "";

	for (const char *dollar; (dollar = strchr(parameters, '$'));) {
		const char *end = dollar + 1;

		/* The kernel passes over junk after the address, except in the form with '%'. */
		pb_cmdline_size(&end);
		done = pb_boot_format(boot, "%s%.*s%s%.*s%s", done, (int)(dollar - parameters),
				      parameters, sign, (int)(end - dollar - 1), dollar + 1,
				      suffix);
		parameters = strchrnul(end, ' ');
	}
	return pb_boot_format(boot, "%s%s", done, parameters);
}

bool pb_boot_needs_dollar(struct pb_boot *boot, const char *parameters)
{
	struct pb_cmdline line = pb_boot_parse(boot, parameters);

	for (const struct pb_mem_item *item = line.items; line.count--; item++)
		if (item->sign == '$' && item->start < item->end - item->start && !line.nokaslr)
			return true;
	return false;
}

/* Whether @line has @item, or has reserved some of its range in another way. */
static bool is_superseded(const struct pb_mem_item *item, struct pb_cmdline line)
{
	for (const struct pb_mem_item *other = line.items; line.count--; other++)
		if (!strcmp(item->text, other->text) ||
		    (pb_is_reservation(item) && pb_is_reservation(other) &&
		     item->start < other->end && other->start < item->end))
			return true;
	return false;
}

const char *pb_boot_other_ranges(struct pb_boot *boot, const struct pb_boot_entry *entries,
				 const char *cmdline, const char *remove)
{
	const char *words = "";

	for (const struct pb_boot_entry *entry = entries; entry; entry = entry->next) {
		struct pb_cmdline from = pb_boot_parse(boot, entry->cmdline);
		struct pb_cmdline have = pb_boot_parse(boot, pb_boot_join(boot, words, cmdline));

		for (const struct pb_mem_item *item = from.items; from.count--; item++) {
			bool sound = pb_is_reservation(item) && !item->junk;
			bool effective =
				item->action != PB_MEM_IGNORED && item->action != PB_MEM_UNSEEN;

			if ((entry == entries ? effective : sound) &&
			    !pb_is_listed(item->text, remove) && !is_superseded(item, have))
				words = pb_boot_join(boot, words, item->text);
		}
	}
	return words;
}

const char *pb_boot_pool_words(struct pb_boot *boot, uint64_t page, const char *value)
{
	return pb_boot_format(boot, "hugepagesz=%s hugepages=%s", PB_SIZE_SPEC(page), value);
}

struct pb_boot_pool pb_boot_largest_pool(const struct pb_boot_entry *entries, uint64_t page)
{
	struct pb_boot_pool largest = { 0 };
	bool named = false;

	for (; entries; entries = entries->next) {
		struct pb_boot_pool pool = pb_boot_pool(entries->cmdline, page);

		named |= pool.named;
		if (pool.count > largest.count || !*largest.value)
			largest = pool;
	}
	largest.named = named;
	return largest;
}

const char *pb_boot_other_pools(struct pb_boot *boot, const struct pb_boot_entry *entries,
				const char *cmdline)
{
	const char *words = "";

	for (uint64_t page = PB_HUGE_PAGE_MIN; page <= PB_HUGE_PAGE_MAX; page *= 2) {
		struct pb_boot_pool pool = pb_boot_largest_pool(entries, page);

		if (pool.count && !*pb_boot_pool(cmdline, page).value)
			words = pb_boot_join(boot, words,
					     pb_boot_pool_words(boot, page, pool.value));
	}
	return words;
}

static bool is_covered(const struct pb_mem_item *item, struct pb_cmdline line)
{
	for (const struct pb_mem_item *other = line.items; line.count--; other++)
		if ((pb_is_reservation(other) || other->action == PB_MEM_CEILING) &&
		    other->to == item->to && other->start <= item->start && other->end >= item->end)
			return true;
	return false;
}

static bool ignores_count(const char *cmdline, const char *value)
{
	for (uint64_t page = PB_HUGE_PAGE_MIN; page <= PB_HUGE_PAGE_MAX; page *= 2)
		if (!strcmp(pb_boot_pool(cmdline, page).ignored, value))
			return true;
	return false;
}

struct pb_boot_loss pb_boot_loss(struct pb_boot *boot, const char *before, const char *after)
{
	struct pb_cmdline old = pb_boot_parse(boot, before), new = pb_boot_parse(boot, after);
	struct pb_boot_loss loss = { .words = "" };

	for (const struct pb_mem_item *item = old.items; old.count--; item++)
		if ((pb_is_reservation(item) ||
		     (item->action == PB_MEM_CEILING && !item->memmap)) &&
		    !is_covered(item, new))
			loss.words = pb_boot_join(boot, loss.words, item->text);

	for (uint64_t page = PB_HUGE_PAGE_MIN; page <= PB_HUGE_PAGE_MAX; page *= 2) {
		struct pb_boot_pool pool = pb_boot_pool(before, page);

		if (pool.count <= pb_boot_pool(after, page).count)
			continue;
		loss.words =
			pb_boot_join(boot, loss.words, pb_boot_pool_words(boot, page, pool.value));
		loss.cancelled |= ignores_count(after, pool.value);
	}
	return loss;
}
