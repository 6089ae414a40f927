/* SPDX-License-Identifier: MIT */
/* The dma-ranges of a PCI host bridge and the buses above it, which translate DMA addresses. */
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

/* The number of 32-bit cells in each part of an entry. */
struct pb_range_cells {
	uint32_t child, parent, size;
};

/* pb_windows_read() - Read the DMA windows of PCI @device: one 1:1 window without a device tree. */
int pb_windows_read(struct pb_windows *windows, const char *root, const char *device);

/* pb_windows_apply() - Translate @windows through the @size bytes of one bus's dma-ranges. */
int pb_windows_apply(struct pb_windows *windows, const void *ranges, size_t size,
		     struct pb_range_cells cells);
