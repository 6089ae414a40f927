/* SPDX-License-Identifier: MIT */
/* What physbuf_vfio_map() has recorded in a handle. */
#pragma once

#include "buffer/buffer.h"

/* pb_vfio_address() - Where @device, spelt as sysfs does, sees @buf's first byte; 0 if nowhere. */
uint64_t pb_vfio_address(struct physbuf *buf, const char *device);

/* pb_check_dma() - Refuse a handle or a device that cannot be used, and spell the device. */
int pb_check_dma(const struct physbuf *buf, const char *device, char name[PB_PCI_NAME_SIZE]);
