/* SPDX-License-Identifier: MIT */
/* Releasing a reader's spans, which is when it learns whether they were intact. */
#include "ring/ring.h"

/* Sets *@stale to the bytes of @span's leading blocks that may have been overwritten. */
static inline int find_stale(struct physbuf_reader *reader, const struct physbuf_span *span,
			     size_t *stale)
{
	struct physbuf_ring *ring = reader->ring;
	uint64_t intact;
	/* The sync is also the barrier that orders the caller's reads before the overrun check. */
	int ret = pb_ring_sync(ring, span->position, span->size, PB_FOR_DEVICE);

	if (ret || (unlikely(reader->asks_writer) && !pb_sampler_ask(ring)))
		return ret;
	/* A card keeps writing after its process dies, while the control block stops advancing. */
	if (pb_limit_needs_writer(&ring->map))
		pb_ring_check_writer_alive(&ring->map);
	ret = pb_find_oldest_intact(reader, &intact);
	if (ret || pb_write_limit_unknown(reader))
		return ret;
	if (intact <= span->position)
		*stale = 0;
	else if (reader->block_size)
		*stale = (size_t)MIN(pb_round_up(intact - span->position, reader->block_size),
				     span->size);
	return 0;
}

/* One delay tears every span that is held at the time, but widens the margin only once. */
static void widen_margin(struct physbuf_reader *reader, const struct physbuf_span *span,
			 size_t stale)
{
	if (span->position >= reader->torn_until && reader->margin < pb_ring_size(reader->ring))
		reader->margin = 2 * reader->margin + pb_round_up(stale, reader->block_size ?: 1);
	reader->torn_until = reader->acquired;
}

/* Unless the caller takes a @part, any stale block loses it the whole span. */
static inline int release(struct physbuf_reader *reader, const struct physbuf_span *span,
			  size_t *stale, bool part)
{
	const struct physbuf_frame *oldest = pb_reader_held(reader, 0);
	uint64_t end;
	int ret;

	if (!span || !reader->held_count || span->position != oldest->position ||
	    span->size != oldest->size)
		return pb_fail(-EINVAL, "this is not the reader's oldest span; release each span "
					"once, unchanged and in order");
	end = span->position + span->size;
	*stale = span->size;
	ret = find_stale(reader, span, stale);
	if (unlikely(*stale)) {
		if (!ret)
			widen_margin(reader, span, *stale);
		*stale = part ? *stale : span->size;
		pb_reader_add_lost(reader, *stale);
	}
	if (*stale < span->size)
		pb_mark_release(reader, span->position + *stale, end, span->size - *stale);

	/* Going back to the first entry keeps a reader that holds one span in one cache line. */
	if (--reader->held_count) {
		reader->held_first++;
		pb_reader_hold_from(reader, end);
	} else {
		reader->held_first = 0;
		pb_reader_hold_next(reader);
	}
	return ret;
}

static inline int lock_and_release(struct physbuf_reader *reader, const struct physbuf_span *span,
				   size_t *stale, bool part)
{
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	pb_mutex_lock(&reader->lock);
	ret = release(reader, span, stale, part);
	pb_mutex_unlock(&reader->lock);
	return ret;
}

int physbuf_reader_release_many(struct physbuf_reader *reader, const struct physbuf_span *span,
				size_t *stale)
{
	return pb_check_output(stale) ?: lock_and_release(reader, span, stale, true);
}

static const char *overrun_remedy(const struct physbuf_reader *reader)
{
	if (reader->ring->map.control->state > PHYSBUF_RING_FINISHED)
		return "open the ring again, as its writer is gone";
	if (reader->ring->map.description->rate)
		return "read faster or use a larger ring, and check that the writer's process is not "
		       "stopped and that its rate= is no higher than it need be";
	if (reader->asks_writer)
		return "read faster or use a larger ring, and check that the writer's process is not "
		       "stopped and has called physbuf_ring_watch()";
	return "read faster or use a larger ring";
}

int physbuf_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	size_t stale = 0;
	int ret = lock_and_release(reader, span, &stale, false);

	if (ret || likely(!stale))
		return ret;
	return pb_fail(-ESTALE,
		       "the %zu bytes at position %" PRIu64 " may have been overwritten while they "
		       "were read; discard them, and %s",
		       span->size, span->position, overrun_remedy(reader));
}
