/* SPDX-License-Identifier: MIT */
#include "source/reserved/reserved.h"

#include <stdio.h>

#define LISTED_MAX 16

/* Look up @address as if the caller had named the device-tree node that covers it. */
static struct pb_region_info lookup_as_owner(const struct pb_memory_map *map, uint64_t address)
{
	struct pb_region_info region = pb_memory_map_lookup(map, address, NULL);

	return region.node ? pb_memory_map_lookup(map, address, region.node) : region;
}

static bool is_unused(const struct pb_region_info *region)
{
	return region->state == PB_REGION_FREE ||
	       (region->state == PB_REGION_UNCONFIRMED && !region->padded);
}

/* Adjacent regions form one reservation if the kernel treats them alike. */
static bool continues(const struct pb_region_info *first, const struct pb_region_info *next)
{
	return is_unused(next) && next->node == first->node &&
	       (!first->item || first->item->to == next->item->to);
}

static void write_spec(struct pb_reservation *found)
{
	if (found->node && found->node->reg.count == 1)
		snprintf(found->spec, sizeof(found->spec), "reserved:" PB_DT_RESERVED "%s",
			 found->node->name);
	else
		snprintf(found->spec, sizeof(found->spec), "reserved:%s@%#" PRIx64 "%s",
			 PB_SIZE_SPEC(found->size), found->address, found->node ? ",force" : "");
}

bool pb_reservation_next(const struct pb_memory_map *map, struct pb_reservation *found)
{
	uint64_t page = pb_page_size(), end;

	for (uint64_t start = found->address + found->size; start < INT64_MAX; start = end) {
		struct pb_region_info first = lookup_as_owner(map, start), next = first;

		end = first.until;
		if (!is_unused(&first))
			continue;
		while (end < INT64_MAX &&
		       (next = lookup_as_owner(map, end), continues(&first, &next)))
			end = next.until;
		if (pb_round_up(start, page) >= pb_round_down(end, page))
			continue;

		*found = (struct pb_reservation){
			.address = pb_round_up(start, page),
			.size = pb_round_down(end, page) - pb_round_up(start, page),
			.confirmed = first.state == PB_REGION_FREE,
			.item = first.item,
			.node = first.node,
		};
		write_spec(found);
		return true;
	}
	return false;
}

/* With nothing to open, point to the nodes that were meant to reserve memory, or say how to. */
static int add_fix(const struct pb_memory_map *map, int error)
{
	const char *fix = "boot with the memmap= that \"physbuf reserve SIZE\" prints";

	if (pb_nodes_add_faults(map, NULL) && !pb_cmdline_mem_limit(&map->cmdline))
		return pb_negative(error);
	if (map->tree.present && pb_cmdline_mem_limit(&map->cmdline))
		fix = PB_DT_MEM_LIMIT "; remove mem= and add a no-map node under /reserved-memory, "
				      "as physbuf-reserved(7) shows";
	else if (map->tree.present)
		fix = "add a no-map node under /reserved-memory in the device tree, as "
		      "physbuf-reserved(7) shows";
	else if (!map->firmware.count)
		fix = "with neither /sys/firmware/memmap nor a device tree, none can be found: let "
		      "the container see /sys/firmware";
	return pb_fail(error, "%s; %s, or use huge: memory", physbuf_error(), fix);
}

static int add_list(const struct pb_memory_map *map, int error)
{
	size_t count = 0;

	for (struct pb_reservation found = { 0 }; pb_reservation_next(map, &found); count++) {
		if (count == LISTED_MAX)
			return pb_fail(error, "%s, and more that physbuf doctor lists",
				       physbuf_error());
		pb_append_message("%s %s", count ? "," : "; choose from", found.spec);
	}
	if (!count)
		return add_fix(map, error);
	pb_nodes_add_faults(map, NULL);
	return pb_negative(error);
}

int pb_reservation_suggest_dax(const struct pb_memory_map *map, const struct pb_mem_item *item,
			       int error)
{
	const struct pb_pmem *pmem = pb_pmem_find(&map->pmem, item->start, item->end);

	pb_append_message("; %s is persistent memory, so ", item->text);
	if (pmem && pmem->dax)
		pb_append_message("open it as dax:/dev/%s", pmem->name);
	else if (pmem && pmem->mounted)
		pb_append_message("open a file in the file system that is mounted from it");
	else
		pb_append_message("open it as dax:, with the device or the conversion that "
				  "physbuf doctor shows");
	return pb_negative(error);
}

static int nothing_reserved(const struct pb_memory_map *map)
{
	struct pb_region_info region;

	pb_set_message("no memory is reserved on this machine");
	for (uint64_t address = 0; address < UINT64_MAX; address = region.until) {
		region = pb_memory_map_lookup(map, address, NULL);
		if (!region.item || region.state == PB_REGION_LOW_MEMORY)
			continue;
		if (region.state != PB_REGION_BUSY) {
			pb_set_message("no memory is reserved on this machine, as %s leaves no "
				       "whole page of unused RAM",
				       region.item->text);
			continue;
		}
		pb_set_message("no reserved memory is free: \"%s\" has what %s sets aside",
			       region.entry->name, region.item->text);
		if (region.item->to == PB_E820_PRAM)
			return pb_reservation_suggest_dax(map, region.item, -ENOENT);
	}
	return add_fix(map, -ENOENT);
}

int pb_reservation_only(const struct pb_memory_map *map, struct pb_reservation *found)
{
	struct pb_reservation second;

	*found = (struct pb_reservation){ 0 };
	if (!pb_reservation_next(map, found))
		return nothing_reserved(map);

	second = *found;
	if (found->node)
		pb_set_message("a device-tree reservation must be named, since those of firmware "
			       "and coprocessors look the same");
	else if (pb_reservation_next(map, &second))
		pb_set_message("this machine has several reservations");
	else
		return 0;
	return add_list(map, -EINVAL);
}

/* Return the NAME in "/reserved-memory/NAME", which may start with the mount point of the tree. */
static const char *node_name(const char *path)
{
	static const char *const mounts[] = { "/proc/device-tree", PB_DT_BASE };

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++)
		if (!strncmp(path, mounts[i], strlen(mounts[i])))
			path += strlen(mounts[i]);
	if (strncmp(path, PB_DT_RESERVED, strlen(PB_DT_RESERVED)) != 0)
		return "";
	return path + strlen(PB_DT_RESERVED);
}

static const struct pb_dt_node *find_node(const struct pb_devicetree *tree, const char *name)
{
	size_t length = strcspn(name, "/");

	if (name[length + strspn(name + length, "/")])
		return NULL;
	for (size_t i = 0; i < tree->count; i++)
		if (!strncmp(tree->nodes[i].name, name, length) && !tree->nodes[i].name[length])
			return &tree->nodes[i];
	return NULL;
}

int pb_reservation_by_node(const struct pb_memory_map *map, const char *path,
			   struct pb_reservation *found)
{
	const struct pb_dt_node *node = find_node(&map->tree, node_name(path));

	if (!node) {
		pb_set_message("%.300s is not a node under /reserved-memory%s", path,
			       map->tree.present ? "" : ", as this machine has no device tree");
		return add_list(map, -ENOENT);
	}
	if (!node->honoured || !node->reg.count) {
		pb_set_message("cannot open %.300s: ", path);
		pb_node_add_fault(&map->tree, node);
		return -ENOENT;
	}
	if (node->reg.count > 1) {
		pb_set_message("the node %s has %zu ranges", node->name, node->reg.count);
		return add_list(map, -EINVAL);
	}

	*found = (struct pb_reservation){
		.address = node->reg.at->start,
		.size = node->reg.at->end - node->reg.at->start,
		.node = node,
	};
	write_spec(found);
	return 0;
}

static uint64_t distance(const struct pb_reservation *found, uint64_t address, uint64_t size)
{
	if (!found->size)
		return UINT64_MAX;
	if (found->address >= address + size)
		return found->address - (address + size) + 1;
	if (address >= found->address + found->size)
		return address - (found->address + found->size) + 1;
	return 0;
}

/* A driver may take persistent memory at any time, and the kernel marks the other types busy. */
static bool is_plain(const struct pb_reservation *found)
{
	return !found->item || found->item->to <= PB_E820_RESERVED;
}

int pb_reservation_suggest(const struct pb_memory_map *map, uint64_t address, uint64_t size,
			   int error)
{
	struct pb_region_info region = pb_memory_map_lookup(map, address, NULL);
	struct pb_reservation first = { 0 }, second = { 0 };

	if (region.state == PB_REGION_BUSY && region.item && region.item->to == PB_E820_PRAM)
		return pb_reservation_suggest_dax(map, region.item, error);
	if (pb_nodes_add_faults(map, &address))
		return pb_negative(error);

	for (struct pb_reservation found = { 0 }; pb_reservation_next(map, &found);) {
		if (!is_plain(&found))
			continue;
		if (distance(&found, address, size) < distance(&first, address, size)) {
			second = first;
			first = found;
		} else if (distance(&found, address, size) < distance(&second, address, size)) {
			second = found;
		}
	}

	if (!first.size) {
		pb_append_message(", and no safe range exists");
		return add_fix(map, error);
	}
	pb_append_message("; the nearest safe range is %s%s%s", first.spec,
			  second.size ? ", then " : "", second.spec);
	if (first.node)
		pb_append_message(", but only if the node is yours: those of firmware and "
				  "coprocessors look the same");
	return pb_negative(error);
}
