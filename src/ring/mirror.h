/* SPDX-License-Identifier: MIT */
/*
 * A seam is a second mapping in which the end of a ring runs on into its start. It is a buffer of
 * its own, so copies know its cache type. It reaches only as far to each side as spans need, so
 * that CUDA has little to register, and every other span stays in the buffer that was prepared.
 */
#pragma once

#include "ring/ring.h"

/* pb_mirror_get() - A seam for spans of up to @size bytes, which lasts as long as @ring. Lock held.
 */
int pb_mirror_get(struct physbuf **mirror, struct physbuf_ring *ring, size_t size);

/* pb_mirror_wrap() - Where the ring's first byte follows its last. */
static inline char *pb_mirror_wrap(const struct physbuf *mirror)
{
	return (char *)mirror->mem.data + mirror->mem.size / 2;
}

void pb_mirrors_close(struct physbuf_ring *ring);
