/* SPDX-License-Identifier: MIT */
/* Translating a physical address to the bus address that a PCI device must use. */
#pragma once

#include <physbuf.h>

#include "base/name.h"
#include "system/dma_ranges.h"

struct pb_bus {
	char device[PB_PCI_NAME_SIZE];
	struct pb_windows windows;
};

/* pb_bus_find() - Read @device's translation; -EOPNOTSUPP if an IOMMU or Xen hides it. */
int pb_bus_find(struct pb_bus *bus, const char *root, const char *device);

/* pb_bus_translate() - Turn a physical @extent into a bus extent, which may be shorter. */
int pb_bus_translate(const struct pb_bus *bus, struct physbuf_extent *extent);

/* pb_bus_check_peer() - Fail with -EOPNOTSUPP if a physical @extent is in a BAR, except on a PC. */
int pb_bus_check_peer(const char *root, const struct physbuf_extent *extent);

/* pb_bus_check_width() - Fail with -ERANGE unless @extent fits in @bits. 0 means no limit. */
int pb_bus_check_width(const struct physbuf_extent *extent, unsigned int bits);
