/* SPDX-License-Identifier: MIT */
/* How the kernel command line modifies the firmware's E820 map, one address at a time. */
#include "source/reserved/reserved.h"

#define OTHER 63 /* stands for every type from here up, such as "Soft Reserved" */

static const char *const names[] = {
	[PB_E820_RAM] = "System RAM",
	[PB_E820_RESERVED] = "Reserved",
	[PB_E820_ACPI] = "ACPI Tables",
	[4] = "ACPI Non-volatile Storage",
	[5] = "Unusable memory",
	[7] = "Persistent Memory",
	[PB_E820_PRAM] = "Persistent Memory (legacy)",
};

const char *pb_e820_name(uint32_t type)
{
	return type < ARRAY_SIZE(names) && names[type] ? names[type] : "Unknown E820 type";
}

static uint32_t type_by_name(const char *name)
{
	for (uint32_t type = 0; type < ARRAY_SIZE(names); type++)
		if (names[type] && !strcasecmp(names[type], name))
			return type;
	return OTHER;
}

/*
 * Entries overlap until the kernel has read the whole command line, and only then does the highest
 * type win. So an address has a set of types, and removing one can uncover another.
 */
static uint64_t bit(uint32_t type)
{
	return 1ULL << MIN(type, OTHER);
}

static uint32_t highest_type(uint64_t types)
{
	return types ? OTHER - (uint32_t)__builtin_clzll(types) : PB_E820_NONE;
}

static uint64_t apply(const struct pb_mem_item *item, uint64_t types)
{
	switch (item->action) {
	case PB_MEM_CEILING:
		return types & ~bit(PB_E820_RAM);
	case PB_MEM_ADD:
		return types | bit(item->to);
	case PB_MEM_CHANGE:
		return types & bit(item->from) ? (types & ~bit(item->from)) | bit(item->to) : types;
	case PB_MEM_REMOVE:
		return item->from ? types & ~bit(item->from) : 0;
	case PB_MEM_EXACTMAP:
		return 0;
	default:
		return types;
	}
}

struct pb_e820_region pb_e820_lookup(const struct pb_memory_map *map, uint64_t address,
				     uint64_t *until)
{
	struct pb_e820_region region = { 0 };
	uint64_t types = 0;

	for (size_t i = 0; i < map->firmware.count; i++) {
		const struct pb_region *entry = &map->firmware.at[i];

		if (!pb_covers(entry->start, entry->end, address, until))
			continue;
		types |= bit(type_by_name(entry->name));
		if (highest_type(types) == type_by_name(entry->name))
			region.firmware = entry;
	}
	region.type = highest_type(types);
	region.ram = region.type == PB_E820_RAM;

	for (size_t i = 0; i < map->cmdline.count; i++) {
		const struct pb_mem_item *item = &map->cmdline.items[i];

		if (pb_covers(item->start, item->end, address, until))
			types = apply(item, types);
		if (highest_type(types) != region.type) {
			region.type = highest_type(types);
			region.item = item;
		}
	}
	return region;
}
