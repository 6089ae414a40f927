/* SPDX-License-Identifier: MIT */
/* How a PCI host bridge, and the buses above it, show memory to devices: dma-ranges. */
#pragma once

#include "base/util.h"

#define PB_WINDOWS_MAX 16

/* Devices reach the @size bytes at @physical by using the address @bus. */
struct pb_window {
	uint64_t bus, physical, size;
};

struct pb_windows {
	size_t count;
	struct pb_window window[PB_WINDOWS_MAX];
};

/* How many 32-bit words make each part of an entry. */
struct pb_range_cells {
	uint32_t child, parent, size;
};

/* pb_windows_read() - The windows of PCI @device. Without a device tree, one that hides nothing. */
int pb_windows_read(struct pb_windows *windows, const char *root, const char *device);

/* pb_windows_apply() - Carry @windows one bus up, through the @size bytes of its dma-ranges. */
int pb_windows_apply(struct pb_windows *windows, const void *ranges, size_t size,
		     struct pb_range_cells cells);
