/* SPDX-License-Identifier: MIT */
/* Waiting for data or for free space in a ring buffer. */
#pragma once

#include "ring/ring.h"
#include "thread/futex.h"

enum pb_ring_event {
	PB_RING_DATA,	 /* the stream is published up to a position */
	PB_RING_SPACE,	 /* the writer may write up to a position */
	PB_RING_READERS, /* the "position" is a number of holding readers */
};

/* pb_ring_is_closed() - Whether the writer can no longer claim or publish. */
static inline bool pb_ring_is_closed(const struct physbuf_ring *ring)
{
	return ring->finished || ring->control->state == PB_RING_REPLACED;
}

/* pb_ring_has_free_record() - Whether one more claim would overwrite no record that is held. */
static inline bool pb_ring_has_free_record(const struct physbuf_ring *ring)
{
	const struct pb_log *log = &ring->description.frames;
	uint64_t needed = ring->frames.needed, claims = needed - ring->frames.count, slots, end;
	const struct pb_log_entry *oldest;

	if (needed < log->kept)
		return true;
	if (claims >= log->kept)
		return false;
	slots = ring->control->holders & ring->control->frame_holders;
	if (!slots)
		return true;

	/* Its position and size. A waiter may see them change, but a claim holds the lock. */
	oldest = &log->entries[pb_log_slot_after(log, ring->frames.slot, claims + 1)];
	end = oldest->words[0] + oldest->words[1];
	__builtin_prefetch(oldest + 1);
	return pb_control_oldest_of(ring->control, slots, end) == end;
}

static inline bool pb_ring_has_space(const struct physbuf_ring *ring, uint64_t end)
{
	return end <= pb_control_oldest_held(ring->control, ring->published) + ring->config.size &&
	       (!pb_ring_has_frames(ring) || pb_ring_has_free_record(ring));
}

/* pb_ring_ready() - Whether @event has happened for @position, or the stream has ended. */
static inline bool pb_ring_ready(const struct physbuf_ring *ring, enum pb_ring_event event,
				 uint64_t position)
{
	if (event == PB_RING_DATA)
		return ring->control->published >= position ||
		       ring->control->state != PB_RING_RUNNING;
	if (event == PB_RING_SPACE)
		return pb_ring_is_closed(ring) || pb_ring_has_space(ring, position);
	return pb_ring_is_closed(ring) ||
	       (uint64_t)__builtin_popcountll(ring->control->holders) >= position;
}

/*
 * pb_ring_wait() - Wait until pb_ring_ready() is true, and run liveness checks meanwhile.
 *
 * Returns false if @deadline passes first, or if another thread sets *@cancel and then calls
 * pb_ring_wake(). @cancel may be NULL.
 */
bool pb_ring_wait(struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position,
		  uint64_t deadline, const _Atomic bool *cancel);

/* pb_ring_spin() - Spin briefly, if @spin says that it may pay off. Returns true once ready. */
bool pb_ring_spin(const struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position,
		  struct pb_spin *spin);

/* pb_ring_wake() - Make every waiter for @event test its condition again. */
void pb_ring_wake(const struct physbuf_ring *ring, enum pb_ring_event event);

void pb_ring_wake_readers(struct pb_control *control, uint64_t published);
void pb_ring_wake_writer(struct pb_control *control);

/* pb_ring_set_published() - Store @position, and wake those who wait for it. */
static inline void pb_ring_set_published(struct pb_control *control, uint64_t position)
{
	control->published = position;
	if (unlikely(position >= control->wake_at || pb_has_waiter(&control->data_futex) ||
		     pb_has_waiter(&control->space_futex)))
		pb_ring_wake_readers(control, position);
}

/* pb_ring_set_released() - Let the writer reuse what the reader in @slot has before @position. */
static inline void pb_ring_set_released(struct pb_control *control, int slot, uint64_t position)
{
	control->slots[slot].released = position;
	if (unlikely(pb_has_waiter(&control->space_futex)))
		pb_ring_wake_writer(control);
}
