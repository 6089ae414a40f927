/* SPDX-License-Identifier: MIT */
/* NUMA placement of a new mapping, and faulting its pages in. */
#pragma once

#include "source/source.h"

/* pb_choose_node() - Set *@node to the node that @spec requires, after checking it, or to -1. */
int pb_choose_node(int *node, const char *root, const struct pb_spec *spec);

/*
 * pb_set_placement() - Set MADV_DONTFORK on @mem and bind it to @node, before any access.
 *
 * If @node is -1, it prefers the caller's node. Sets @mem->node if the node is certain.
 */
int pb_set_placement(struct pb_memory *mem, int node);

/* pb_mlock() - Lock @mem where that is allowed, and set @mem->locked. Faults nothing in. */
void pb_mlock(struct pb_memory *mem);

/*
 * pb_populate() - Fault in all of @mem on several threads, and find out @mem->node.
 *
 * If @thp is not 0, it is the size of the transparent huge pages that this untouched mapping asked
 * for, and becomes @mem->page_size if every page has it. With @allocates, none of the pages exists
 * yet, and it stops if the rest no longer fits in the machine's or the cgroup's memory.
 *
 * Return: 0; -ENOMEM where an access would have raised SIGBUS. The caller knows the likely cause.
 */
int pb_populate(struct pb_memory *mem, size_t thp, bool allocates);

/* pb_node_of() - Return the node that holds all of these mapped pages, or -1. */
int pb_node_of(char *start, size_t size, size_t page);
