/* SPDX-License-Identifier: MIT */
/* How much pageable memory is available, and on which NUMA nodes. */
#pragma once

#include "base/util.h"

#define PB_NODES "/sys/devices/system/node"
#define PB_NODES_MAX 1024 /* the most that a kernel can be built for */

/* pb_parse_counter() - Return the value of @key in meminfo or memory.stat in bytes, or 0. */
uint64_t pb_parse_counter(const char *text, const char *key);

/* pb_read_available() - Read the free or reclaimable bytes on @node, or on all nodes for -1. */
int pb_read_available(uint64_t *bytes, const char *root, int node);

/* pb_read_memory_nodes() - List the nodes with memory, such as "0-1,4"; "0" without NUMA. */
int pb_read_memory_nodes(char *list, size_t size, const char *root);

/* pb_list_has() - Whether such a @list has @number. */
bool pb_list_has(const char *list, int number);
