/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

int pb_read_live_position(struct physbuf_reader *reader, uint64_t *live)
{
	struct physbuf_ring *ring = reader->ring;
	int card_error = reader->asks_writer ?
				 pb_sampler_last(ring, live) :
				 pb_ring_card_position(ring, reader->progress.published, live);
	int ret = pb_control_read(&reader->progress, ring->control);

	if (ret || reader->progress.state == PB_RING_RUNNING)
		return ret ? ret : card_error;

	/* The stream ended meanwhile, so the position may be from after a reset of the card. */
	*live = 0;
	return 0;
}
