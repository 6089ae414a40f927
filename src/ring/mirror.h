/* SPDX-License-Identifier: MIT */
/*
 * A mirror mapping is a second mapping of a ring in which the start directly follows the end, so
 * that a span that wraps around is contiguous. It is a buffer of its own, so copies know its cache
 * type. It extends only as far to each side of the wrap point as spans need, so that CUDA has
 * little to register. All other spans use the ring's own buffer, which the caller may have
 * prepared.
 */
#pragma once

#include "ring/ring.h"

/*
 * pb_mirror_get() - Find or create a mirror mapping for spans of up to @size bytes.
 *
 * The mapping belongs to @ring, and lasts as long. The caller holds @ring->lock.
 */
int pb_mirror_get(struct physbuf **mirror, struct physbuf_ring *ring, size_t size);

/* pb_mirror_wrap() - Return the address at which the ring's first byte follows its last. */
static inline char *pb_mirror_wrap(const struct physbuf *mirror)
{
	return (char *)mirror->mem.data + mirror->mem.size / 2;
}

void pb_mirrors_close(struct physbuf_ring *ring);
