/* SPDX-License-Identifier: MIT */
/*
 * The live position of a watched card. A handle with a position function calls it. A reader without
 * one asks for a sample through the control block, and a thread in the writer's process answers.
 */
#pragma once

#include "ring/ring.h"

/* pb_ring_card_position() - Call the handle's function. Returns -EPROTO if it is impossible. */
int pb_ring_card_position(const struct physbuf_ring *ring, uint64_t published, uint64_t *position);

/* pb_sampler_last() - Get the last sample, which may be old. Returns -EPROTO in the same case. */
int pb_sampler_last(const struct physbuf_ring *ring, uint64_t *position);

/* pb_sampler_ask() - Wait for a fresh sample, or the end of the stream. False after a second. */
bool pb_sampler_ask(struct physbuf_ring *ring);

/* pb_sampler_stop() - End the writer's thread, if it has one, and wait for it. */
void pb_sampler_stop(struct physbuf_ring *ring);
