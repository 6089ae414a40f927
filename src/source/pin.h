/* SPDX-License-Identifier: MIT */
/*
 * Physical addresses of ordinary pages. Locked pages still migrate, so only a long-term pin makes
 * an address hold; io_uring's registered buffers are the one such pin that needs no device.
 */
#pragma once

#include "source/source.h"

/*
 * pb_pinned_extent() - The extent at @offset from @mem->data. Fits pb_source's extent().
 *
 * The first call pins all of @mem->map, unless @mem->fixed, and reads its frames; later ones only
 * search them. Thread-safe. The extent may run past @mem->size.
 *
 * Return: 0; -EPERM without CAP_SYS_ADMIN; -EOPNOTSUPP for memory that the kernel will not pin.
 */
int pb_pinned_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent);

/*
 * pb_unpin() - Release the pin, if there is one, before returning. Call it before unmapping.
 *
 * In a forked child (@inherited) it drops only the child's share, and the parent's pin holds.
 */
void pb_unpin(struct pb_memory *mem, bool inherited);

/* pb_pin_disown() - In a forked child, close the pin's descriptors. Async-signal-safe. */
void pb_pin_disown(struct pb_memory *mem);
