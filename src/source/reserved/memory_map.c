/* SPDX-License-Identifier: MIT */
#include "source/reserved/memory_map.h"

#include <string.h>

int pb_memory_map_read(struct pb_memory_map *memory_map, const char *root)
{
	int ret;

	*memory_map = (struct pb_memory_map){ 0 };
	ret = pb_cmdline_read(&memory_map->line, root);
	if (!ret)
		ret = pb_firmware_map_read(&memory_map->firmware, root);
	if (!ret)
		ret = pb_iomem_read(&memory_map->iomem, root);
	if (!ret && !memory_map->firmware.count)
		ret = pb_devicetree_read(&memory_map->tree, root);
	if (ret)
		pb_memory_map_free(memory_map);
	return ret;
}

void pb_memory_map_free(struct pb_memory_map *memory_map)
{
	pb_devicetree_free(&memory_map->tree);
	pb_regions_free(&memory_map->iomem);
	pb_regions_free(&memory_map->firmware);
	pb_cmdline_free(&memory_map->line);
}

/* The entries of /proc/iomem over one address. Of each kind, the deepest. */
struct entries {
	const struct pb_region *ram, *padding, *expected, *other;
};

static struct entries find_entries(const struct pb_memory_map *memory_map, uint64_t address,
				   const char *expected, struct pb_spot *spot)
{
	struct entries found = { 0 };

	for (size_t i = 0; i < memory_map->iomem.count; i++) {
		const struct pb_region *entry = &memory_map->iomem.at[i];

		if (!pb_covers(entry->start, entry->end, address, &spot->until))
			continue;
		spot->inner = entry;

		/* Also "System RAM (kmem)" and the like, which drivers add. */
		if (!strncmp(entry->name, "System RAM", strlen("System RAM")))
			found.ram = entry;
		else if (!strcmp(entry->name, "RAM buffer"))
			found.padding = entry;
		else if (!strcasecmp(entry->name, expected))
			found.expected = entry;
		else
			found.other = entry;
	}
	return found;
}

static enum pb_use because(struct pb_spot *spot, const struct pb_region *region, enum pb_use use)
{
	spot->region = region;
	return use;
}

static bool is_pci_window(const struct pb_region *entry)
{
	return !strncmp(entry->name, "PCI Bus", strlen("PCI Bus"));
}

/* An address that the firmware does not call RAM. */
static enum pb_use judge_not_ram(const struct pb_e820_spot *map, const struct entries *live,
				 struct pb_spot *spot)
{
	if (map->firmware && strcasecmp(map->firmware->name, "Reserved") != 0)
		return because(spot, map->firmware, PB_USE_FIRMWARE);
	if (live->other && (map->firmware || !is_pci_window(live->other)))
		return because(spot, live->other, PB_USE_CLAIMED);
	if (map->firmware)
		return because(spot, map->firmware, PB_USE_WITHHELD);
	return because(spot, live->other, PB_USE_HOLE);
}

/* Whether RAM ends between @address and the last multiple of 64 MiB, so the kernel pads it. */
static bool follows_ram(const struct pb_memory_map *memory_map, uint64_t address, uint64_t *until)
{
	uint64_t start = pb_round_down(address, PB_RAM_PADDING), next;

	for (uint64_t at = start; at < address; at = next) {
		next = address;
		if (pb_e820_spot(memory_map, at, &next).type == PB_E820_RAM)
			return pb_covers(start, start + PB_RAM_PADDING, address, until);
	}
	return false;
}

static enum pb_use judge_pc(const struct pb_memory_map *memory_map, uint64_t address,
			    struct pb_spot *spot)
{
	struct pb_e820_spot map = pb_e820_spot(memory_map, address, &spot->until);
	struct entries live =
		find_entries(memory_map, address, map.type ? pb_e820_name(map.type) : "", spot);

	spot->item = map.type == PB_E820_RAM ? NULL : map.item;
	if (live.ram)
		return because(spot, live.ram, PB_USE_SYSTEM_RAM);
	if (pb_covers(0, MIB, address, &spot->until))
		return PB_USE_LOW;

	/* This catches the tables that the kernel itself turns from RAM into "Reserved". */
	if (map.type == PB_E820_RAM)
		return because(spot, map.ram ? map.firmware : NULL, PB_USE_SYSTEM_RAM);
	if (!map.ram)
		return judge_not_ram(&map, &live, spot);
	if (live.other)
		return because(spot, live.other, PB_USE_CLAIMED);
	if (memory_map->iomem.count)
		return because(spot, live.padding, live.padding ? PB_USE_PADDING : PB_USE_NONE);

	spot->padded = !map.type && follows_ram(memory_map, address, &spot->until);
	return PB_USE_UNCONFIRMED;
}

static bool driver_may_use(const struct pb_dt_node *node)
{
	return node->default_pool || !strcmp(node->compatible, "ramoops") ||
	       (node->compatible[0] && node->referable);
}

/* Where nodes overlap, one that the caller did not name decides. */
static const struct pb_dt_node *find_node(const struct pb_devicetree *tree, uint64_t address,
					  const struct pb_dt_node *named, uint64_t *until)
{
	const struct pb_dt_node *found = NULL;

	for (size_t i = 0; i < tree->count; i++) {
		const struct pb_dt_node *node = &tree->nodes[i];

		if (!node->disabled && pb_regions_find(&node->reg, address, until) &&
		    (!found || found == named))
			found = node;
	}
	return found;
}

static bool has_mem_limit(const struct pb_cmdline *line)
{
	for (size_t i = 0; i < line->count; i++)
		if (!line->items[i].memmap && line->items[i].action == PB_MEM_CEILING)
			return true;
	return false;
}

/*
 * Without the firmware's map, only a device-tree node shows that an address is spare RAM. What mem=
 * cuts off does not: the boot loader may have left the device tree itself there, unlisted.
 */
static enum pb_use judge_board(const struct pb_memory_map *memory_map, uint64_t address,
			       const struct pb_dt_node *named, struct pb_spot *spot)
{
	const struct pb_dt_node *node = find_node(&memory_map->tree, address, named, &spot->until);
	const struct pb_region *ram = pb_regions_find(&memory_map->tree.ram, address, &spot->until);
	struct entries live = find_entries(memory_map, address, "reserved", spot);
	bool hidden = !memory_map->iomem.count;

	spot->node = node;
	if (node && node->reusable)
		return because(spot, live.ram, PB_USE_SYSTEM_RAM);
	if (live.ram && !(node && node == named && live.expected && !live.other))
		return because(spot, live.ram, PB_USE_SYSTEM_RAM);
	if (live.other)
		return because(spot, live.other, PB_USE_CLAIMED);
	if (!node && hidden && ram && !has_mem_limit(&memory_map->line))
		return because(spot, ram, PB_USE_SYSTEM_RAM);
#if defined(__x86_64__)
	if (pb_covers(0, MIB, address, &spot->until))
		return PB_USE_LOW;
#endif

	if (!node)
		return because(spot, live.expected,
			       live.expected ? PB_USE_WITHHELD : PB_USE_UNCHARTED);
	if (node != named)
		return PB_USE_OTHER_NODE;
	if (driver_may_use(node))
		return PB_USE_POOL;
	if (hidden)
		return PB_USE_UNCONFIRMED;
	return live.expected || ram ? PB_USE_NONE : PB_USE_UNCHARTED;
}

struct pb_spot pb_memory_map_lookup(const struct pb_memory_map *memory_map, uint64_t address,
				    const struct pb_dt_node *named)
{
	struct pb_spot spot = { .until = UINT64_MAX };

	spot.use = memory_map->firmware.count ? judge_pc(memory_map, address, &spot) :
						judge_board(memory_map, address, named, &spot);
	return spot;
}
