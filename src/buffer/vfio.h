/* SPDX-License-Identifier: MIT */
/* What physbuf_vfio_map() has recorded in a handle. */
#pragma once

#include "buffer/buffer.h"

/* pb_vfio_address() - Where @device, spelt as sysfs does, sees @buf's first byte; 0 if nowhere. */
uint64_t pb_vfio_address(struct physbuf *buf, const char *device);

/* pb_vfio_unmap_all() - Undo every physbuf_vfio_map() of @buf. */
void pb_vfio_unmap_all(struct physbuf *buf, bool inherited);
