/* SPDX-License-Identifier: MIT */
/*
 * A mirror mapping is a second mapping of a ring in which the start directly follows the end, so
 * that a span that wraps around is contiguous. It is a buffer of its own, so copies know its cache
 * type. A reader's extends only as far to each side of the wrap point as its spans need, so that
 * CUDA has little to register. All other spans use the ring's own buffer, which the caller may have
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

/* pb_mirror_possible() - Whether the memory of @ring can be mapped twice. */
bool pb_mirror_possible(const struct physbuf_ring *ring);

/*
 * pb_mirror_prepare_claims() - Set @ring->claim_mirror, so that no claim has to map anything.
 *
 * If that fails, as it may under RLIMIT_AS or RLIMIT_MEMLOCK, the ring still works: a claim that
 * wraps around then makes a smaller mirror mapping, or reports the error.
 */
void pb_mirror_prepare_claims(struct physbuf_ring *ring);

void pb_mirrors_close(struct physbuf_ring *ring);
