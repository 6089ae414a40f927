/* SPDX-License-Identifier: MIT */
/* Why a child of /reserved-memory gives no memory that can be opened, and what to do about it. */
#pragma once

#include "source/reserved/memory_map.h"

/* People copy mem= from instructions for x86. */
#define PB_DT_MEM_LIMIT                                                                     \
	"with a device tree, mem= limits the amount of RAM but reserves no range, and the " \
	"boot loader may leave the tree itself in the rest"

/* pb_node_add_fault() - Append the cause and the fix for @node to the message. */
void pb_node_add_fault(const struct pb_devicetree *tree, const struct pb_dt_node *node);

/* pb_nodes_add_faults() - Do that for the nodes that have a fault. Returns whether any has. */
bool pb_nodes_add_faults(const struct pb_devicetree *tree);

/* pb_nodes_add_faults_at() - The same, for the nodes that are, or may be, at @address. */
bool pb_nodes_add_faults_at(const struct pb_memory_map *map, uint64_t address);
