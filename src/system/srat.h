/* SPDX-License-Identifier: MIT */
/* The NUMA node of physical memory that the kernel does not manage. */
#pragma once

#include "system/regions.h"

/* pb_node_of_range() - Return the node that holds all of a range, or -1 if that is unknown. */
int pb_node_of_range(const char *root, uint64_t address, uint64_t size);

/* pb_srat_parse() - Add the memory in ACPI's SRAT. Each range is named for its proximity domain. */
int pb_srat_parse(struct pb_regions *regions, const void *table, size_t size);
