/* SPDX-License-Identifier: MIT */
/* What the device tree says about RAM and about reserved memory. */
#pragma once

#include <limits.h>

#include "system/regions.h"

#define PB_DT_CELL sizeof(uint32_t)
#define PB_DT_BASE "/sys/firmware/devicetree/base"
#define PB_DT_RESERVED "/reserved-memory/"

/* The number of 32-bit cells in an address and in a size. */
struct pb_dt_cells {
	uint32_t address, size;
};

/* A child of /reserved-memory. */
struct pb_dt_node {
	char name[NAME_MAX + 1];
	char compatible[64];   /* the first string, or "" */
	struct pb_regions reg; /* empty if the kernel places the node at boot */
	size_t reg_size;       /* the bytes in that property */
	uint64_t size;	       /* of a node that the kernel places */
	bool honoured;	       /* the kernel reserves its memory */
	bool disabled;
	bool no_map;
	bool reusable;
	bool default_pool; /* linux,dma-default */
	bool default_cma;  /* linux,cma-default */
	bool referable;	   /* it has a phandle, so a device may name it */
};

struct pb_devicetree {
	bool present;
	struct pb_regions ram;
	struct pb_dt_node *nodes;
	size_t count;
	struct pb_dt_cells cells; /* of the root */

	/* Why the kernel ignores all of /reserved-memory. Both are "" if it does not. */
	struct {
		char cause[96], remedy[96];
	} ignored;
};

/* pb_devicetree_read() - Read @tree. pb_devicetree_free() is safe even if this fails. */
int pb_devicetree_read(struct pb_devicetree *tree, const char *root);
void pb_devicetree_free(struct pb_devicetree *tree);

/* pb_dt_driver_may_use() - Whether a driver may have taken the memory of @node. */
bool pb_dt_driver_may_use(const struct pb_dt_node *node);

/* pb_dt_parse_reg() - Add the ranges in the @size bytes of the reg property of node @name. */
int pb_dt_parse_reg(struct pb_regions *regions, const char *name, const void *reg, size_t size,
		    struct pb_dt_cells cells);

/* pb_dt_read_cells() - Read a number of @cells cells and advance. Only the last two count. */
uint64_t pb_dt_read_cells(const unsigned char **cursor, uint32_t cells);

/* pb_dt_read_count() - Read a one-cell @property in directory @node; 0 if it has another size. */
int pb_dt_read_count(uint32_t *count, const char *node, const char *property);
