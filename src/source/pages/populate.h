/* SPDX-License-Identifier: MIT */
/* Turning a new mapping into pages: where they come from, and faulting them in. */
#pragma once

#include "source/source.h"

/* pb_choose_node() - The node that @spec demands, checked; or -1 if it leaves that open. */
int pb_choose_node(int *node, const char *root, const struct pb_spec *spec);

/*
 * pb_place() - Keep @mem from children, and take its pages from @node. Call it before any touch.
 *
 * With @node at -1 it prefers the caller's. Sets @mem->node if no other outcome is possible.
 */
int pb_place(struct pb_memory *mem, int node);

/* pb_mlock() - Lock @mem where that is allowed, and set @mem->locked. Faults nothing in. */
void pb_mlock(struct pb_memory *mem);

/*
 * pb_populate() - Fault in all of @mem on several threads, and find out @mem->node.
 *
 * If @thp is not 0, it is the size of the transparent huge pages that this untouched mapping asked
 * for, and becomes @mem->page_size if every page has it.
 *
 * Return: 0; -ENOMEM where a touch would have raised SIGBUS. The caller knows the likely cause.
 */
int pb_populate(struct pb_memory *mem, size_t thp);

/* pb_node_of() - The node that all of these mapped pages are on, or -1. */
int pb_node_of(char *start, size_t size, size_t page);
