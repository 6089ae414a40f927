/* SPDX-License-Identifier: MIT */
/* The registry of open buffers, which finds the buffer that a pointer is in. */
#pragma once

#include "buffer/buffer.h"

#define PB_BUFFERS_MAX 16384 /* each takes three of the 65,530 mappings that Linux allows */

/* pb_registry_add() - -EBUSY, with *@other held, if @buf overlaps that open buffer. */
int pb_registry_add(struct physbuf *buf, struct physbuf **other);

/* pb_registry_remove() - Stop new copies from finding @buf. It need not be listed. */
void pb_registry_remove(struct physbuf *buf);

/*
 * pb_registry_hold() - The first buffer that the range touches, guard pages included, or NULL.
 *
 * Its close waits until pb_registry_release(). *@gap_start and *@gap_end are set to the gap
 * between buffers around a range that touches none.
 */
struct physbuf *pb_registry_hold(uintptr_t start, size_t size, uintptr_t *gap_start,
				 uintptr_t *gap_end);
void pb_registry_release(struct physbuf *buf);

/* With no bit set, both endpoints are inside buffers for which memcpy() is right. */
enum pb_fast_lookup {
	PB_DST_OUTSIDE = 1 << 0, /* it touches no buffer */
	PB_SRC_OUTSIDE = 1 << 1,
	PB_NEEDS_FULL_LOOKUP = 1 << 2,
};

/* pb_registry_fast_lookup() - Classify both endpoints of a small copy without a lock. */
unsigned int pb_registry_fast_lookup(uintptr_t dst, uintptr_t src, size_t size);
