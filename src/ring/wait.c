/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <sched.h>

#define LIVENESS_INTERVAL_NS (PB_LIVENESS_MS * PB_MILLISECOND)

/*
 * A spin outlasts the wake-up of a sleeping thread, so that two threads that answer each other can
 * both stop sleeping. In a slow stream one wait in PENALTY_MAX spins, in vain.
 */
#define SPIN_NS 50000
#define PENALTY_MAX 255U

static bool updates_are_free(const struct pb_control *control, uint64_t position)
{
	for (uint64_t left = control->holders; left; left &= left - 1) {
		const struct pb_reader_slot *slot = &control->slots[__builtin_ctzll(left)];

		if (slot->position < position || slot->updates_from < position)
			return false;
	}
	return true;
}

bool pb_ring_ready(const struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position)
{
	const struct pb_control *control = ring->map.control;

	if (event == PB_RING_DATA)
		return control->published >= position || control->state != PHYSBUF_RING_RUNNING;
	if (event == PB_RING_DRAINED)
		return control->state == PHYSBUF_RING_REPLACED ||
		       pb_control_oldest_held(control, position) == position;
	if (pb_writer_is_closed(ring))
		return true;
	if (event == PB_RING_SPACE)
		return pb_writer_has_space(ring, position);
	if (event == PB_RING_UPDATES)
		return updates_are_free(control, position);
	return (uint64_t)__builtin_popcountll(control->holders) >= position;
}

static _Atomic uint32_t *futex_for(const struct physbuf_ring *ring, enum pb_ring_event event)
{
	struct pb_control *control = ring->map.control;

	return event == PB_RING_DATA ? &control->data_futex : &control->space_futex;
}

/* 0 means unknown. */
static uint32_t this_cpu(void)
{
	return (uint32_t)(sched_getcpu() + 1);
}

/* The writer raises wake_at before it wakes every waiter, so call this after pb_wait_prepare(). */
static void lower_wake_at(struct pb_control *control, uint64_t position)
{
	uint64_t seen = control->wake_at;

	while (position < seen && !atomic_compare_exchange_weak(&control->wake_at, &seen, position))
		;
}

static bool should_spin(const struct physbuf_ring *ring, enum pb_ring_event event,
			struct pb_spin *spin)
{
	uint32_t peer = event == PB_RING_DATA ? ring->map.control->writer_cpu :
						ring->map.control->reader_cpu;
	unsigned int skips = spin->skips;

	if (skips) {
		spin->skips = skips - 1;
		return false;
	}
	/* On the peer's CPU, spinning would keep the peer from doing what this thread waits for. */
	return peer && peer != this_cpu();
}

bool pb_ring_spin(const struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position,
		  struct pb_spin *spin)
{
	unsigned int penalty = spin->penalty;

	if (!should_spin(ring, event, spin))
		return false;
	pthread_testcancel();
	for (uint64_t end = pb_now_ns() + SPIN_NS; !pb_ring_ready(ring, event, position);) {
		if (pb_now_ns() >= end) {
			spin->skips = penalty;
			spin->penalty = MIN(2 * penalty + 1, PENALTY_MAX);
			return false;
		}
		pb_relax();
	}
	if (penalty)
		spin->penalty = penalty - 1;
	return true;
}

bool pb_ring_wait(struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position,
		  uint64_t deadline, const _Atomic bool *cancel)
{
	_Atomic uint32_t *futex = futex_for(ring, event);

	for (;;) {
		uint64_t now = pb_now_ns();
		uint32_t prepared;

		if (now >= ring->map.next_liveness_check) {
			ring->map.next_liveness_check = now + LIVENESS_INTERVAL_NS;
			pb_ring_check_writer_alive(&ring->map);
			pb_ring_reap_readers(&ring->map);
		}
		if (now >= deadline)
			return pb_ring_ready(ring, event, position);

		prepared = pb_wait_prepare(futex);
		if (event == PB_RING_DATA)
			lower_wake_at(ring->map.control, position);
		if (pb_ring_ready(ring, event, position))
			return true;
		if (cancel && *cancel)
			return false;
		pb_wait(futex, prepared, MIN(deadline - now, LIVENESS_INTERVAL_NS));
	}
}

void pb_ring_wake(const struct physbuf_ring *ring, enum pb_ring_event event)
{
	pb_wake(futex_for(ring, event));
}

void pb_ring_wake_readers(struct pb_control *control, uint64_t published)
{
	if (published >= control->wake_at) {
		control->wake_at = UINT64_MAX;
		control->writer_cpu = this_cpu();
		pb_wake(&control->data_futex);
	}
	/* Claims reach at most one ring size past the published position, even with no reader. */
	pb_wake(&control->space_futex);
}

void pb_ring_wake_writer(struct pb_control *control)
{
	control->reader_cpu = this_cpu();
	pb_wake(&control->space_futex);
}
