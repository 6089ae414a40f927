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
	uint64_t address; /* the highest that fits so far, or 0 */
	uint64_t largest; /* the largest size that fits anywhere */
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

		if (address >= start) {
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
	struct pb_memory_map base = *memory_map;
	struct search search = {
		.memory_map = &base,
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

	proposal->replaces = pb_check_cmdline(NULL, memory_map);
	if (proposal->replaces)
		base.cmdline.count = base.iomem.count = 0;
	proposal->joins = pb_predict_reservation(&base, &other);

	ram = pb_cmdline_ram(&base);
	search.taken = pb_boot_allocations(&base.cmdline, ram);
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
