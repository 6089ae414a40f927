/* SPDX-License-Identifier: MIT */
/* The mem= and memmap= kernel parameters, parsed exactly as x86 Linux does, with its quirks. */
#pragma once

#include "system/regions.h"

#define PB_CMDLINE_MAX 2047 /* the kernel drops the bytes that follow */
#define PB_OWNERS_MAX 16

enum pb_e820_type {
	PB_E820_NONE = 0,
	PB_E820_RAM = 1,
	PB_E820_RESERVED = 2,
	PB_E820_ACPI = 3,
	PB_E820_PRAM = 12,
};

#define PB_E820_SOFT_RESERVED 0xefffffffU

enum pb_mem_action {
	PB_MEM_IGNORED,	 /* the kernel cannot read the value */
	PB_MEM_UNSEEN,	 /* the kernel does not recognize it as mem= or memmap= */
	PB_MEM_CEILING,	 /* drops the RAM from @start up */
	PB_MEM_ADD,	 /* adds the range as type @to */
	PB_MEM_CHANGE,	 /* turns type @from into @to */
	PB_MEM_REMOVE,	 /* drops type @from, or every type if that is 0 */
	PB_MEM_EXACTMAP, /* drops everything */
};

/* One mem=, or one entry in the list of a memmap=. */
struct pb_mem_item {
	enum pb_mem_action action;
	uint64_t start, end; /* @end is exclusive, and UINT64_MAX if the range would wrap */
	uint32_t from, to;
	bool memmap; /* not mem= */
	char sign;   /* between the size and the address, or 0 */
	char junk;   /* the first byte that the kernel did not read, or 0 */
	bool octal;  /* a number has a leading 0 */
	char text[96];
};

struct pb_cmdline {
	struct pb_mem_item *items;
	size_t count;
	char *text; /* as much as the kernel reads */
	bool truncated;
	bool lockdown; /* lockdown= enables kernel lockdown */

	/* The ranges that drivers are told to use, which /proc/iomem need not show. */
	struct pb_region owners[PB_OWNERS_MAX];
	size_t owner_count;
	bool hidden_owner; /* ramoops has a range that only root can read */
};

/* pb_cmdline_free() is safe after either of the first two, even if it failed. */
int pb_cmdline_parse(struct pb_cmdline *line, const char *text);
int pb_cmdline_read(struct pb_cmdline *line, const char *root);
void pb_cmdline_free(struct pb_cmdline *line);

/* pb_cmdline_for_each() - Visit each NAME=VALUE before any "--", with '_' for '-' in the name. */
void pb_cmdline_for_each(const struct pb_cmdline *line,
			 void (*visit)(void *data, const char *name, const char *value),
			 void *data);

/* pb_cmdline_size() - Read a size at *@cursor and skip it, as the kernel's memparse() does. */
uint64_t pb_cmdline_size(const char **cursor);

/* pb_cmdline_add_owner() - Record that the driver @name uses a range. */
void pb_cmdline_add_owner(struct pb_cmdline *line, const char *name, uint64_t start, uint64_t size);

/* pb_cmdline_mem_limit() - Return the last mem= that sets a limit, or NULL. */
const struct pb_mem_item *pb_cmdline_mem_limit(const struct pb_cmdline *line);
