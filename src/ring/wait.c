/* SPDX-License-Identifier: MIT */
#include "ring/wait.h"

#include "base/util.h"
#include "ring/control_file.h"
#include "thread/futex.h"

/* A process that dies wakes no one, so a waiter checks for dead peers at this interval. */
#define LIVENESS_INTERVAL_NS (50 * PB_MILLISECOND)

bool pb_ring_ready(const struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position)
{
	if (event == PB_RING_DATA)
		return ring->control->published >= position ||
		       ring->control->state != PB_RING_RUNNING;
	return ring->finished ||
	       position <=
		       pb_control_oldest_held(ring->control, ring->published) + ring->config.size;
}

static _Atomic uint32_t *futex_for(const struct physbuf_ring *ring, enum pb_ring_event event)
{
	return event == PB_RING_DATA ? &ring->control->data_futex : &ring->control->space_futex;
}

bool pb_ring_wait(struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position,
		  uint64_t deadline, const _Atomic bool *cancel)
{
	_Atomic uint32_t *futex = futex_for(ring, event);

	for (;;) {
		uint64_t now = pb_now_ns();
		uint32_t prepared;

		if (now >= ring->next_liveness_check) {
			ring->next_liveness_check = now + LIVENESS_INTERVAL_NS;
			pb_ring_check_writer_alive(ring);
			pb_ring_reap_readers(ring);
		}
		if (now >= deadline)
			return pb_ring_ready(ring, event, position);

		prepared = pb_wait_prepare(futex);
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
