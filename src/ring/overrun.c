/* SPDX-License-Identifier: MIT */
/* The slow paths of the overrun check. */
#include "ring/ring.h"

int pb_ring_sync_cache(const struct physbuf_ring *ring, uint64_t position, size_t size,
		       enum pb_owner owner)
{
	typeof(physbuf_sync_for_cpu) *sync =
		owner == PB_FOR_CPU ? physbuf_sync_for_cpu : physbuf_sync_for_device;
	size_t offset = (size_t)(position % pb_ring_size(ring));
	size_t first = MIN(size, pb_ring_size(ring) - offset);
	int ret = sync(ring->buf, offset, first, PHYSBUF_FROM_DEVICE);

	return ret || first == size ? ret : sync(ring->buf, 0, size - first, PHYSBUF_FROM_DEVICE);
}

int pb_read_live_position(struct physbuf_reader *reader, uint64_t *live)
{
	struct physbuf_ring *ring = reader->ring;
	int card_error = reader->asks_writer ?
				 pb_sampler_last(ring, live) :
				 pb_ring_card_position(ring, reader->progress.published, live);
	int ret = pb_control_read(&reader->progress, ring->map.control);

	if (ret || reader->progress.state == PHYSBUF_RING_RUNNING)
		return ret ?: card_error;

	/* The stream ended meanwhile, so the position may be from after a reset of the card. */
	*live = 0;
	return 0;
}

/* The time of the sample comes first: with a newer position, it only overstates the card's. */
int pb_read_tracked_position(struct physbuf_reader *reader, uint64_t *live)
{
	const struct pb_ring_map *map = &reader->ring->map;
	uint64_t sample_ns = map->description->sample_ns, now, ahead;
	int ret = pb_control_read(&reader->progress, map->control);

	/* The clock is read by an instruction that may otherwise overtake the reads of the data. */
	pb_fence();
	now = pb_ring_now_ns(reader->ring);
	ahead = pb_bytes_in(map->description->rate, now - MIN(now, sample_ns)) +
		MIN(map->description->sample_slack, map->config.size);
	if (reader->progress.state != PHYSBUF_RING_FINISHED)
		*live = reader->progress.published +
			MIN(ahead, map->config.size - map->config.lead);
	return ret;
}

/* A release is suspect if it came after an excess can have begun, and the writer then lapped it. */
static bool is_suspect(const struct physbuf_reader *reader, const struct pb_release_mark *mark,
		       uint64_t count)
{
	const struct pb_ring_map *map = &reader->ring->map;
	uint64_t seen = reader->overflows, lap = mark->start + map->config.size;

	for (uint64_t i = seen; i != count && i - seen < PB_OVERFLOWS; i++) {
		const struct pb_overflow *record = &map->description->overflow[i % PB_OVERFLOWS];

		if (mark->published >= record->from && lap < record->limit)
			return true;
	}
	/* If some of the records were overwritten, only the write limit is known. */
	return map->description->overflows - seen >= PB_OVERFLOWS && lap < map->control->claimed;
}

int pb_read_overflow(struct physbuf_reader *reader, uint64_t count)
{
	struct physbuf_span *suspect = &reader->suspect;
	bool lapped = false;

	for (unsigned int i = 1; i <= PB_RELEASE_MARKS; i++) {
		struct pb_release_mark *mark =
			&reader->marks[(reader->newest_mark + i) % PB_RELEASE_MARKS];

		lapped |= mark->size && is_suspect(reader, mark, count);
		if (!lapped || !mark->size)
			continue;
		if (!suspect->skipped || mark->start < suspect->position)
			suspect->position = mark->start;
		suspect->size = pb_clamp_size(reader->intact_end - suspect->position);
		suspect->skipped += mark->size;
		mark->size = 0;
	}
	if (lapped) {
		reader->has_suspect = true;
		pb_notifier_set_position(reader->notifier, 0);
	}
	reader->overflows = count;
	return pb_control_read(&reader->progress, reader->ring->map.control);
}

static const char *lead_remedy(const struct physbuf_reader *reader)
{
	if (reader->ring->map.description->rate)
		return "check the writer's wrap=, rate= and lead; its physbuf_ring_finish() gives "
		       "the cause";
	return "give the ring a longer lead";
}

int pb_report_suspect(struct physbuf_reader *reader, struct physbuf_span *span)
{
	*span = reader->suspect;
	span->offset = (size_t)(span->position % pb_ring_size(reader->ring));
	reader->suspect = (struct physbuf_span){ 0 };
	reader->has_suspect = false;
	pb_reader_add_lost(reader, span->skipped);
	return pb_fail(
		-EOVERFLOW,
		"the writer exceeded its lead of %" PRIu64 " bytes, so %" PRIu64 " bytes from "
		"position %" PRIu64 " on may have been overwritten before they were released; "
		"discard them and read on, and %s",
		reader->ring->map.config.lead, span->skipped, span->position, lead_remedy(reader));
}
