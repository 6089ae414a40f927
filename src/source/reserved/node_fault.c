/* SPDX-License-Identifier: MIT */
#include "source/reserved/reserved.h"

#define LISTED_MAX 4

/* A board has many pools that belong to drivers, so they are named last. */
enum fault {
	FAULT_OF_NODE,
	FAULT_DRIVER_POOL,
	FAULT_NONE
};

static enum fault fault_of(const struct pb_dt_node *node)
{
	if (!node->honoured || node->reusable || !node->reg.count)
		return FAULT_OF_NODE;
	return pb_dt_driver_may_use(node) ? FAULT_DRIVER_POOL : FAULT_NONE;
}

static void add_cma_pool(const struct pb_dt_node *node)
{
	uint64_t size = node->reg.count ? node->reg.at->end - node->reg.at->start : node->size;

	pb_append_message(" is a reusable (CMA) pool, which holds other programs' pages; ");
	if (!node->default_cma)
		pb_append_message("add linux,cma-default to it, and ");
	pb_append_message("allocate up to %s from it as dmaheap:cma,size=SIZE", PB_SIZE(size));
}

void pb_node_add_fault(const struct pb_devicetree *tree, const struct pb_dt_node *node)
{
	pb_append_message("the node %s", node->name);
	if (tree->ignored.cause[0])
		pb_append_message(" reserves nothing, because %s, so the kernel ignores all of its "
				  "nodes; %s",
				  tree->ignored.cause, tree->ignored.remedy);
	else if (node->disabled)
		pb_append_message(
			" is disabled, so it reserves nothing; set its status to \"okay\"");
	else if (!node->honoured)
		pb_append_message(" has %zu bytes in reg, so the kernel ignores it; write pairs of "
				  "%u address and %u size cells",
				  node->reg_size, tree->cells.address, tree->cells.size);
	else if (node->reusable)
		add_cma_pool(node);
	else if (!node->reg.count)
		pb_append_message(" has no reg, so the kernel places it anew at each boot and does "
				  "not say where; give it a reg in place of its size");
	else
		pb_append_message(" is a \"%s\" that a driver may be using; if it is yours, remove "
				  "its compatible and linux,dma-default, or add force to its spec",
				  node->compatible);
}

/* The kernel does not say where it has put a node without a reg, but /proc/iomem shows a range. */
static bool may_be_at(const struct pb_memory_map *map, const struct pb_dt_node *node,
		      uint64_t address)
{
	struct pb_region_info region = pb_memory_map_lookup(map, address, NULL);
	const struct pb_region *entry = region.inner;

	if (node->reg.count || !node->honoured)
		return pb_regions_find(&node->reg, address, &region.until);
	if (region.node || node->no_map == (region.state == PB_REGION_SYSTEM_RAM))
		return false;
	return entry && !strcmp(entry->name, "reserved") && entry->end - entry->start >= node->size;
}

bool pb_nodes_add_faults(const struct pb_memory_map *map, const uint64_t *address)
{
	const struct pb_devicetree *tree = &map->tree;
	size_t count = 0, most = tree->ignored.cause[0] ? 1 : LISTED_MAX;

	for (enum fault fault = 0; fault < FAULT_NONE; fault++) {
		for (size_t i = 0; i < tree->count && count < most; i++) {
			const struct pb_dt_node *node = &tree->nodes[i];

			if (fault_of(node) != fault || (address && !may_be_at(map, node, *address)))
				continue;
			pb_append_message(
				"; %s", address && !node->reg.count ? "it may be in a node: " : "");
			pb_node_add_fault(tree, node);
			count++;
		}
	}
	return count;
}
