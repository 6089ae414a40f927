/* SPDX-License-Identifier: MIT */
/* Ending a stream, with a write limit that no longer depends on its card. */
#include "ring/ring.h"

/* The card may be reset after the finish, so store its last position in the control block. */
static int record_last_position(struct physbuf_ring *ring)
{
	uint64_t live;
	int ret;

	if (!ring->watch)
		return pb_fail(-EINVAL, "the card's last position is unknown; call "
					"physbuf_ring_watch() on the writer's handle too");
	ret = pb_ring_card_position(ring, ring->writer->published, &live);
	if (!ret)
		pb_writer_raise_limit(ring, live + ring->map.config.lead);
	return ret;
}

int physbuf_ring_finish(struct physbuf_ring *ring)
{
	int ret = pb_ring_check(ring);

	if (!ret && ring->writer && ring->writer->tracker)
		ret = pb_tracker_finish(ring->writer->tracker);
	ret = ret ?: physbuf_ring_flush(ring, -1) ?: pb_writer_lock(ring);
	if (ret)
		return ret;
	ret = pb_writer_check_idle(ring); /* another thread may have written since */
	if (!ret && !ring->writer->finished &&
	    ring->map.config.writer == PHYSBUF_WRITER_WATCHED_CARD)
		ret = record_last_position(ring);
	if (!ret) {
		ring->writer->finished = true;
		pb_control_end(ring->map.control, PHYSBUF_RING_FINISHED);
		if (ring->watch)
			pb_service_stop(&ring->watch->sampler);
	}
	return pb_writer_unlock(ring, ret);
}
