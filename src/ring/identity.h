/* SPDX-License-Identifier: MIT */
/* Which memory a ring is in: recording that for readers, checking it, and opening it again. */
#pragma once

#include "ring/ring.h"

/* pb_ring_identify_memory() - Describe the buffer of a new @ring in its config and description. */
int pb_ring_identify_memory(struct physbuf_ring *ring);

/* pb_ring_check_memory() - Fail with -EINVAL unless @ring->buf is the writer's memory. */
int pb_ring_check_memory(const struct physbuf_ring *ring);

/*
 * pb_ring_open_memory() - Set @ring->buf to a read-only mapping of the writer's memory.
 *
 * The description may have been written to mislead, so this opens only what its owner could.
 */
int pb_ring_open_memory(struct physbuf_ring *ring);
