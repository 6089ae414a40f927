/* SPDX-License-Identifier: MIT */
/*
 * Which of a ring's data is intact.
 *
 * The write limit is the position that the writer cannot have passed: the end of its claims, or its
 * lead (the maximum bytes in flight) past the published position or the card's live position. A
 * byte is intact while the write limit is at most one ring size ahead of it. The limit only rises,
 * and it rises before the writer gets there. So, as with a seqlock, a span that is intact after it
 * was read was intact during the whole read.
 */
#pragma once

#include "ring/reader.h"

static inline bool pb_writes_without_claims(const struct physbuf_ring *ring)
{
	return ring->config.lead || ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD;
}

/* Whether the control block has stopped tracking whatever writes to the memory. */
static inline bool pb_write_limit_unknown(const struct physbuf_reader *reader)
{
	return reader->progress.state == PB_RING_REPLACED ||
	       (reader->progress.state == PB_RING_ABANDONED &&
		pb_writes_without_claims(reader->ring));
}

/* pb_read_live_position() - Get a watched card's position, and then update the progress. */
int pb_read_live_position(struct physbuf_reader *reader, uint64_t *live);

/* Update the reader's copy of the progress, and find the lowest position that is still intact. */
__attribute__((always_inline)) static inline int pb_find_oldest_intact(
	struct physbuf_reader *reader, uint64_t *intact)
{
	const struct pb_ring_config *config = &reader->ring->config;
	struct pb_progress *progress = &reader->progress;
	uint64_t live = 0, write_limit;
	int ret = pb_control_read(progress, reader->ring->control);

	if (!ret && config->writer == PHYSBUF_WRITER_WATCHED_CARD &&
	    progress->state == PB_RING_RUNNING)
		ret = pb_read_live_position(reader, &live);
	if (ret)
		return ret;

	write_limit = MAX(progress->published, live) + config->lead;
	write_limit = MAX(write_limit, progress->claimed);
	*intact = pb_write_limit_unknown(reader) ? progress->published :
						   write_limit - MIN(write_limit, config->size);
	return 0;
}
