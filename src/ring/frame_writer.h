/* SPDX-License-Identifier: MIT */
/* The writer's side of a ring with frames. The caller holds @ring->lock. */
#pragma once

#include "ring/ring.h"

/* pb_frames_add_claim() - Reserve a frame record for the claim that starts at @position. */
static inline void pb_frames_add_claim(struct physbuf_ring *ring, uint64_t position)
{
	struct pb_frame_writer *frames = &ring->frames;
	size_t index = frames->first_claim + frames->claims++, kept = ring->description.frames.kept;

	frames->claim_starts[index < kept ? index : index - kept] = position;
	frames->just_claimed = true;
	atomic_store_explicit(&frames->needed, frames->needed + 1, memory_order_release);
}

/* pb_frames_record() - Validate @frame, log it, and settle the claims. The caller publishes it. */
int pb_frames_record(struct physbuf_ring *ring, const struct physbuf_frame *frame);
