/* SPDX-License-Identifier: MIT */
#include "setup/setup.h"

/* The kernel is decompressed below this, and the firmware and boot loader work just under 4 GiB. */
#define LOWEST (256 * MIB)
#define LOW_HEADROOM (256 * MIB)

#define GAP (2 * MIB) /* from another reservation, which it would otherwise merge with */

struct search {
	const struct pb_memory_map *memory_map;
	struct pb_boot_allocations taken;
	uint64_t size, limit;
	uint64_t address;  /* the highest that fits so far, or 0 */
	uint64_t largest;  /* the largest size that fits anywhere */
	uint64_t gigantic; /* the 1 GiB pages of the command line, which must still fit */
};

/* Whether the firmware and the command line leave @address to Linux, which has no table there. */
static bool is_plain_ram(const struct pb_memory_map *memory_map, uint64_t address, uint64_t *until)
{
	struct pb_e820_region e820 = pb_e820_lookup(memory_map, address, until);
	bool plain = e820.ram && e820.type == PB_E820_RAM;

	for (size_t i = 0; i < memory_map->iomem.count; i++) {
		const struct pb_region *entry = &memory_map->iomem.at[i];

		if (pb_covers(entry->start, entry->end, address, until) && !entry->depth)
			plain &= !strcmp(entry->name, pb_e820_name(PB_E820_RAM));
	}
	return plain;
}

static bool is_reserved_ram(const struct pb_memory_map *memory_map, uint64_t address)
{
	uint64_t until = UINT64_MAX;
	struct pb_e820_region e820 = pb_e820_lookup(memory_map, address, &until);

	return e820.ram && e820.type != PB_E820_RAM;
}

static bool leaves_gigantic_pages(const struct search *search, uint64_t address)
{
	return !search->gigantic || pb_count_gigantic(search->memory_map, address,
						      address + search->size) >= search->gigantic;
}

/* Tries a block's top, at the largest alignment that fits, to keep Linux's huge pages whole. */
static void try_block(struct search *search, uint64_t start, uint64_t end)
{
	static const uint64_t alignments[] = { GIB, 128 * MIB, 2 * MIB };

	if (end < LOWEST + LOW_HEADROOM)
		return;
	if (end <= 4ULL * GIB)
		end -= LOW_HEADROOM;
	else if (is_reserved_ram(search->memory_map, end))
		end -= GAP;
	if (start && is_reserved_ram(search->memory_map, start - 1))
		start += GAP;
	start = pb_round_up(MAX(start, LOWEST), 2 * MIB);
	end = pb_round_down(MIN(end, search->limit), pb_page_size());
	if (start >= end)
		return;

	search->largest = MAX(search->largest, end - start);
	if (search->size > end - start)
		return;
	for (size_t i = search->size < GIB; i < ARRAY_SIZE(alignments); i++) {
		uint64_t address = pb_round_down(end - search->size, alignments[i]);

		if (address >= start && leaves_gigantic_pages(search, address)) {
			search->address = address;
			return;
		}
	}
}

static void try_blocks(struct search *search)
{
	uint64_t start = 0, until;

	for (uint64_t at = 0; at < UINT64_MAX; at = until) {
		until = UINT64_MAX;
		if (!pb_covers(search->taken.crash_start, search->taken.crash_end, at, &until) &&
		    is_plain_ram(search->memory_map, at, &until))
			continue;
		try_block(search, start, at);
		start = until;
	}
}

int pb_check_has_memmap(const struct pb_memory_map *memory_map)
{
	if (memory_map->firmware.count)
		return 0;
	if (memory_map->tree.present)
		return pb_fail(-EOPNOTSUPP,
			       "only x86 has memmap=, and " PB_DT_MEM_LIMIT
			       "; add a no-map node under "
			       "/reserved-memory, as physbuf-reserved(7) shows, or use "
			       "dmaheap:cma or \"physbuf reserve SIZE --huge\"");
	return pb_fail(-EOPNOTSUPP,
		       "there is no /sys/firmware/memmap to show where RAM is; run this on "
		       "the x86 machine itself, outside any container");
}

static int fail_too_large(const struct search *search, uint64_t ram, uint64_t spare)
{
	if (search->size <= MIN(spare, search->largest))
		return pb_fail(-ENOMEM,
			       "%s does not fit: it would take one of the %" PRIu64
			       " aligned blocks of RAM that the pool of 1 GiB pages needs",
			       PB_SIZE(search->size), search->gigantic);

	pb_set_message("%s does not fit: of the %s of RAM that Linux has, ", PB_SIZE(search->size),
		       PB_SIZE(ram));
	if (search->taken.size)
		pb_append_message("%s is set aside for %s, and ", PB_SIZE(search->taken.size),
				  search->taken.names);
	return pb_fail(-ENOMEM, "%sthe most that can be reserved in one piece%s is %s",
		       physbuf_error(),
		       search->limit < UINT64_MAX ? " that the card can address" : "",
		       PB_SIZE_SPEC(pb_round_down(MIN(spare, search->largest), MIB)));
}

int pb_propose(const struct pb_memory_map *memory_map, uint64_t size, unsigned int dma_bits,
	       struct pb_proposal *proposal)
{
	struct search search = {
		.memory_map = memory_map,
		.size = pb_round_up(size, pb_page_size()),
		.limit = dma_bits && dma_bits < 64 ? 1ULL << dma_bits : UINT64_MAX,
	};
	struct pb_reservation other = { 0 };
	uint64_t ram, spare;
	int ret = pb_check_has_memmap(memory_map);

	if (ret)
		return ret;
	if (!size || size > PB_RANGE_MAX)
		return pb_fail(-EINVAL, "the size is out of range; ask for 1 byte to %s",
			       PB_SIZE(PB_RANGE_MAX));

	proposal->joins = pb_predict_reservation(memory_map, &other);
	search.gigantic = pb_boot_pool(memory_map->cmdline.text, GIB).count;
	if (search.gigantic)
		search.gigantic = MIN(search.gigantic, pb_count_gigantic(memory_map, 0, 0));

	ram = pb_cmdline_ram(memory_map);
	search.taken = pb_boot_allocations(&memory_map->cmdline, ram);
	spare = ram - MIN(ram, PB_RAM_TO_LEAVE + search.taken.cost);
	try_blocks(&search);
	if (!search.address || search.size > spare)
		return fail_too_large(&search, ram, spare);

	proposal->address = search.address;
	proposal->size = search.size;
	return 0;
}

bool pb_predict_reservation(const struct pb_memory_map *memory_map,
			    struct pb_reservation *reservation)
{
	struct pb_memory_map future = *memory_map;

	future.iomem.count = 0;
	return pb_reservation_next(&future, reservation);
}

static void add_range(struct pb_deployment *plan, struct pb_boot *boot, uint64_t size, char sign,
		      uint64_t address)
{
	const char *word =
		pb_boot_format(boot, "memmap=%s%c%#" PRIx64, PB_SIZE_SPEC(size), sign, address);

	plan->parameter = pb_boot_join(boot, plan->parameter, word);
}

/* A card may be using the part of a harmful range that is RAM, so that part is reserved again. */
static void keep_ram_of(struct pb_deployment *plan, struct pb_boot *boot,
			const struct pb_memory_map *memory_map, const struct pb_mem_item *item)
{
	struct pb_memory_map firmware = { .firmware = memory_map->firmware };

	for (uint64_t at = MAX(item->start, PB_KERNEL_END), until; at < item->end; at = until) {
		until = item->end;
		if (pb_e820_lookup(&firmware, at, &until).ram)
			add_range(plan, boot, until - at, item->to == PB_E820_PRAM ? '!' : '$', at);
	}
}

/* Return the parameter that stands for the default pool, which a sysctl may fill at each boot. */
static const char *default_pool(struct pb_boot *boot)
{
	struct pb_huge_sizes sizes;
	struct pb_huge_pool pool;
	PB_KEEP_ERROR();

	if (pb_huge_read_sizes(&sizes, boot->root) ||
	    pb_huge_read_pool(&pool, boot->root, sizes.default_page, -1))
		return "";
	return pb_boot_format(boot, "sysctl.vm.nr_hugepages=%" PRIu64, pool.total);
}

struct pb_memory_map pb_plan_begin(struct pb_deployment *plan,
				   const struct pb_deploy_request *request, uint64_t size,
				   uint32_t type)
{
	struct pb_boot *boot = request->boot;
	struct pb_memory_map map = *request->memory_map;
	const char *running = map.cmdline.text;
	const char *pending = pb_boot_other_ranges(boot, boot->entries, running, "");
	size_t pending_count = pb_boot_parse(boot, pending).count;

	*plan = (struct pb_deployment){ .parameter = "", .remove = "" };
	map.cmdline =
		pb_boot_parse(boot, pb_boot_format(boot, "%s %s %s %s", pending,
						   pb_boot_other_pools(boot, boot->entries, ""),
						   default_pool(boot), running));

	for (size_t i = 0; i < map.cmdline.count; i++) {
		struct pb_mem_item *item = &map.cmdline.items[i];

		/* A pending range of this size is the same proposal, which has been applied. */
		if (i < pending_count && item->to == type && item->end - item->start == size)
			*item = (struct pb_mem_item){ .action = PB_MEM_IGNORED };
		if (i < pending_count || !pb_is_harmful(&map, item))
			continue;

		plan->remove = pb_boot_join(boot, plan->remove, item->text);
		map.iomem.count = 0;
		if (pb_is_reservation(item))
			keep_ram_of(plan, boot, &map, item);
		else
			*item = (struct pb_mem_item){ .action = PB_MEM_IGNORED };
	}
	return map;
}

void pb_plan_add_range(struct pb_deployment *plan, struct pb_boot *boot,
		       const struct pb_memory_map *memory_map, char sign)
{
	const struct pb_cmdline *line = &memory_map->cmdline;
	size_t avoided = 0;

	add_range(plan, boot, plan->size, sign, plan->address);

	/* With one range too many, the kernel could be loaded into whichever comes last. */
	for (size_t i = 0; i < line->count; i++)
		avoided += pb_is_reservation(&line->items[i]) && line->items[i].sign != '%';
	if (avoided >= PB_KASLR_RANGES && !line->nokaslr)
		plan->parameter = pb_boot_join(boot, plan->parameter, "nokaslr");
}
