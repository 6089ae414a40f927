/* SPDX-License-Identifier: MIT */
#include "source/reserved/reserved.h"

/* Where /proc/iomem is hidden, sysfs still shows that a driver has taken persistent memory. */
static int read_pmem(struct pb_memory_map *map, const char *root)
{
	bool read = false;

	for (size_t i = 0; i < map->cmdline.count; i++) {
		const struct pb_mem_item *item = &map->cmdline.items[i];
		const struct pb_pmem *pmem;
		int ret;

		if (item->to != PB_E820_PRAM)
			continue;
		ret = read ? 0 : pb_pmem_read(&map->pmem, root);
		if (ret)
			return ret;
		read = true;
		pmem = pb_pmem_find(&map->pmem, item->start, item->end);
		if (pmem && !map->iomem.count)
			pb_cmdline_add_owner(&map->cmdline, pmem->name, item->start,
					     item->end - item->start);
	}
	return 0;
}

int pb_memory_map_read(struct pb_memory_map *map, const char *root)
{
	int ret;

	*map = (struct pb_memory_map){ 0 };
	ret = pb_cmdline_read(&map->cmdline, root);
	ret = ret ?: pb_firmware_map_read(&map->firmware, root);
	ret = ret ?: pb_iomem_read(&map->iomem, root);
	if (!ret && !map->firmware.count)
		ret = pb_devicetree_read(&map->tree, root);
	ret = ret ?: read_pmem(map, root);
	if (ret)
		pb_memory_map_free(map);
	return ret;
}

void pb_memory_map_free(struct pb_memory_map *map)
{
	pb_pmem_free(&map->pmem);
	pb_devicetree_free(&map->tree);
	pb_regions_free(&map->iomem);
	pb_regions_free(&map->firmware);
	pb_cmdline_free(&map->cmdline);
}

/* The deepest /proc/iomem entry of each kind that covers one address. */
struct entries {
	const struct pb_region *ram, *padding, *expected, *other;
};

static struct entries find_entries(const struct pb_memory_map *map, uint64_t address,
				   const char *expected, struct pb_region_info *region)
{
	struct entries found = { 0 };

	for (size_t i = 0; i < map->iomem.count; i++) {
		const struct pb_region *entry = &map->iomem.at[i];

		if (!pb_covers(entry->start, entry->end, address, &region->until))
			continue;
		region->inner = entry;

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
	for (size_t i = 0; i < map->cmdline.owner_count; i++) {
		const struct pb_region *owner = &map->cmdline.owners[i];

		if (pb_covers(owner->start, owner->end, address, &region->until))
			found.other = owner;
	}
	return found;
}

int pb_is_system_ram(const char *root, uint64_t address)
{
	struct pb_region_info region = { .until = UINT64_MAX };
	struct pb_memory_map map = { 0 };
	int ret = pb_iomem_read(&map.iomem, root);

	if (!ret)
		ret = map.iomem.count ? !!find_entries(&map, address, "", &region).ram : -EPERM;
	pb_memory_map_free(&map);
	return ret;
}

int pb_is_devicetree_ram(const char *root, uint64_t address)
{
	uint64_t until = UINT64_MAX;
	struct pb_memory_map map;
	int ret = pb_memory_map_read(&map, root);

	if (ret)
		return ret;
	if (pb_regions_find(&map.tree.ram, address, &until))
		ret = pb_cmdline_mem_limit(&map.cmdline) ? -ENODATA : 1;
	pb_memory_map_free(&map);
	return ret;
}

static enum pb_region_state decided_by(struct pb_region_info *region, const struct pb_region *entry,
				       enum pb_region_state state)
{
	region->entry = entry;
	return state;
}

static bool is_pci_window(const struct pb_region *entry)
{
	return !strncmp(entry->name, "PCI Bus", strlen("PCI Bus"));
}

/* Classify an address that the firmware does not list as RAM. */
static enum pb_region_state classify_not_ram(const struct pb_e820_region *e820,
					     const struct entries *live,
					     struct pb_region_info *region)
{
	if (e820->firmware && strcasecmp(e820->firmware->name, "Reserved") != 0)
		return decided_by(region, e820->firmware, PB_REGION_FIRMWARE);
	if (live->other && (e820->firmware || !is_pci_window(live->other)))
		return decided_by(region, live->other, PB_REGION_BUSY);
	if (e820->firmware)
		return decided_by(region, e820->firmware, PB_REGION_FIRMWARE_RESERVED);
	return decided_by(region, live->other, PB_REGION_HOLE);
}

/* Whether RAM ends between @address and the last multiple of 64 MiB, so the kernel pads it. */
static bool follows_ram(const struct pb_memory_map *map, uint64_t address, uint64_t *until)
{
	uint64_t start = pb_round_down(address, PB_RAM_PADDING), next;

	for (uint64_t at = start; at < address; at = next) {
		next = address;
		if (pb_e820_lookup(map, at, &next).type == PB_E820_RAM)
			return pb_covers(start, start + PB_RAM_PADDING, address, until);
	}
	return false;
}

static enum pb_region_state classify_e820(const struct pb_memory_map *map, uint64_t address,
					  struct pb_region_info *region)
{
	struct pb_e820_region e820 = pb_e820_lookup(map, address, &region->until);
	struct entries live =
		find_entries(map, address, e820.type ? pb_e820_name(e820.type) : "", region);

	region->item = e820.type == PB_E820_RAM ? NULL : e820.item;
	if (live.ram)
		return decided_by(region, live.ram, PB_REGION_SYSTEM_RAM);
	if (pb_covers(0, MIB, address, &region->until))
		return PB_REGION_LOW_MEMORY;

	/* This catches the tables that the kernel itself turns from RAM into "Reserved". */
	if (e820.type == PB_E820_RAM)
		return decided_by(region, e820.ram ? e820.firmware : NULL, PB_REGION_SYSTEM_RAM);
	if (!e820.ram)
		return classify_not_ram(&e820, &live, region);
	if (live.other)
		return decided_by(region, live.other, PB_REGION_BUSY);
	if (map->iomem.count && !map->cmdline.hidden_owner)
		return decided_by(region, live.padding,
				  live.padding ? PB_REGION_PADDING : PB_REGION_FREE);

	region->padded = !e820.type && follows_ram(map, address, &region->until);
	return PB_REGION_UNCONFIRMED;
}

/* Where nodes overlap, prefer one that the caller did not name. */
static const struct pb_dt_node *find_node(const struct pb_devicetree *tree, uint64_t address,
					  const struct pb_dt_node *named, uint64_t *until)
{
	const struct pb_dt_node *found = NULL;

	for (size_t i = 0; i < tree->count; i++) {
		const struct pb_dt_node *node = &tree->nodes[i];

		if (node->honoured && pb_regions_find(&node->reg, address, until) &&
		    (!found || found == named))
			found = node;
	}
	return found;
}

/* Whether a node that the kernel has ignored covers @address. */
static bool is_in_ignored_node(const struct pb_devicetree *tree, uint64_t address, uint64_t *until)
{
	for (size_t i = 0; i < tree->count; i++)
		if (!tree->nodes[i].honoured &&
		    pb_regions_find(&tree->nodes[i].reg, address, until))
			return true;
	return false;
}

/*
 * Without the firmware's map, only a device-tree node shows that an address is unused RAM. A mem=
 * limit does not: the boot loader may have left the device tree itself above it, unlisted.
 */
static enum pb_region_state classify_devicetree(const struct pb_memory_map *map, uint64_t address,
						const struct pb_dt_node *named,
						struct pb_region_info *region)
{
	const struct pb_dt_node *node = find_node(&map->tree, address, named, &region->until);
	const struct pb_region *ram = pb_regions_find(&map->tree.ram, address, &region->until);
	struct entries live = find_entries(map, address, "reserved", region);
	bool hidden = !map->iomem.count;

	region->node = node;
	if (node && node->reusable)
		return decided_by(region, live.ram, PB_REGION_SYSTEM_RAM);
	if (live.ram && !(node && node == named && live.expected && !live.other))
		return decided_by(region, live.ram, PB_REGION_SYSTEM_RAM);
	if (live.other)
		return decided_by(region, live.other, PB_REGION_BUSY);
	if (!node && hidden && ram &&
	    (!pb_cmdline_mem_limit(&map->cmdline) ||
	     is_in_ignored_node(&map->tree, address, &region->until)))
		return decided_by(region, ram, PB_REGION_SYSTEM_RAM);
#if defined(__x86_64__)
	if (pb_covers(0, MIB, address, &region->until))
		return PB_REGION_LOW_MEMORY;
#endif

	if (!node)
		return decided_by(region, live.expected,
				  live.expected ? PB_REGION_FIRMWARE_RESERVED : PB_REGION_UNLISTED);
	if (node != named)
		return PB_REGION_OTHER_NODE;
	if (pb_dt_driver_may_use(node))
		return PB_REGION_DRIVER_POOL;

	/* Linux 7.3 reserves only the first range of a reg, and earlier kernels all of them. */
	if (hidden)
		return pb_covers(node->reg.at->start, node->reg.at->end, address, &region->until) ?
			       PB_REGION_UNCONFIRMED :
			       PB_REGION_UNLISTED;
	return live.expected || ram ? PB_REGION_FREE : PB_REGION_UNLISTED;
}

struct pb_region_info pb_memory_map_lookup(const struct pb_memory_map *map, uint64_t address,
					   const struct pb_dt_node *named)
{
	struct pb_region_info region = { .until = UINT64_MAX };

	region.state = map->firmware.count ? classify_e820(map, address, &region) :
					     classify_devicetree(map, address, named, &region);
	return region;
}

bool pb_is_reserved_ram(const char *root, uint64_t address, uint64_t size)
{
	uint64_t at = address, end = address + size;
	struct pb_memory_map map;

	if (pb_memory_map_read(&map, root))
		return false;
	while (at < end) {
		struct pb_region_info region = pb_memory_map_lookup(&map, at, NULL);

		if (region.state > PB_REGION_UNCONFIRMED)
			break;
		at = region.until;
	}
	pb_memory_map_free(&map);
	return at >= end;
}
