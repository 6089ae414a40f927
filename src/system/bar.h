/* SPDX-License-Identifier: MIT */
/* The base address registers of PCI devices, as sysfs lists them. No register is read. */
#pragma once

#include <physbuf.h>

#include "base/name.h"
#include "system/read.h"

struct pb_bar {
	char pci[PB_PCI_NAME_SIZE];
	unsigned int index;
	struct physbuf_extent range; /* as the CPU sees it; the size is 0 if it has no address */
	bool memory;		     /* as opposed to I/O ports */
	bool prefetchable;
};

int pb_bar_read(struct pb_bar *bar, const char *root, const char *pci, unsigned int index);

/* pb_bar_parse() - Parse line @index of a device's "resource" file. */
int pb_bar_parse(struct pb_bar *bar, const char *text, unsigned int index);

/* pb_bar_find() - Find a memory BAR that overlaps @range. Returns whether there is one. */
bool pb_bar_find(struct pb_bar *bar, const char *root, struct physbuf_extent range);
