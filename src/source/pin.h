/* SPDX-License-Identifier: MIT */
/*
 * Physical addresses of pageable memory. The kernel can migrate even mlock()ed pages, so only a
 * long-term pin keeps an address valid. io_uring's registered buffers are the only such pin that
 * needs no device.
 */
#pragma once

#include "source/source.h"

/*
 * pb_pinned_extent() - Get the physical extent at @offset from @mem->data, as pb_source's extent().
 *
 * The first call pins all of @mem->map, unless @mem->fixed, and reads its addresses from pagemap.
 * Later calls only look them up. Thread-safe. The extent may run past @mem->size.
 *
 * Return: 0; -EPERM without CAP_SYS_ADMIN; -EOPNOTSUPP for memory that the kernel will not pin.
 */
int pb_pinned_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent);

/*
 * pb_unpin() - Release the pin, if there is one, synchronously. Call it before unmapping.
 *
 * In a forked child (@inherited) it only frees the child's memory, and the pin remains.
 */
void pb_unpin(struct pb_memory *mem, bool inherited);
