/* SPDX-License-Identifier: MIT */
/* The header that is in force at a position. */
#include "ring/ring.h"

#define RETRY 1

void pb_header_view_free(struct pb_header_view *view)
{
	free(view->lines);
	physbuf_header_free(view->header);
}

static int prepare(struct physbuf_ring *ring, struct pb_header_view *view)
{
	int ret = 0;

	view->lines = view->lines ?: malloc(PB_LINES_SPACE);
	if (!view->lines)
		return pb_fail(-ENOMEM, "out of memory for a stream's header");
	if (ring->map.texts)
		return 0;
	pb_mutex_lock(&ring->lock);
	if (!ring->map.texts)
		ret = pb_ring_map_texts(&ring->map);
	pb_mutex_unlock(&ring->lock);
	return ret;
}

static int load_base(const struct pb_ring_map *map, struct pb_header_view *view, uint64_t count)
{
	size_t size;

	view->updates = pb_updates_in_base(count);
	size = pb_lines_copy(view->lines, map->texts->bases[view->updates % 2], PB_LINES_SPACE);
	pb_fence();
	view->size = *map->updates.count == count ? size : 0;
	if (view->size)
		return 0;
	return *map->updates.count == count ? pb_ring_damaged("its header is gone") : RETRY;
}

static int apply_next(const struct pb_ring_map *map, struct pb_header_view *view)
{
	const struct pb_log *log = &map->updates;
	char update[PB_UPDATE_SPACE];
	size_t size = pb_lines_copy(update, map->texts->updates[pb_log_slot(log, view->updates)],
				    sizeof(update));

	pb_fence();
	if (view->updates < pb_log_oldest(log, *log->count))
		return RETRY;
	if (view->size + size >= PB_LINES_SPACE)
		return pb_ring_damaged("its header is too long");
	view->size = pb_lines_update(view->lines, view->size, update, true);
	view->updates++;
	return 0;
}

/* Bring @view to the header after @wanted updates. Returns RETRY if the writer got in the way. */
static int move_view(struct physbuf_ring *ring, struct pb_header_view *view, uint64_t wanted)
{
	uint64_t count = *ring->map.updates.count;
	int ret = prepare(ring, view);

	physbuf_header_free(view->header);
	view->header = NULL;
	if (!ret && (wanted < pb_updates_in_base(count) || wanted > count))
		return RETRY;
	if (!ret &&
	    (!view->size || view->updates > wanted || view->updates < pb_updates_in_base(count)))
		ret = load_base(&ring->map, view, count);
	while (!ret && view->updates < wanted)
		ret = apply_next(&ring->map, view);
	if (ret)
		return ret;
	ret = physbuf_header_parse(&view->header, view->lines + 1);
	return ret == -EINVAL ? pb_ring_damaged(physbuf_error()) : ret;
}

static void format_unknown(uint64_t position, uint64_t until)
{
	pb_set_message("the header from position %" PRIu64 " to %" PRIu64 " is unknown, as its "
		       "update came late, timed out, or is older than the last %d; have the writer "
		       "update before it publishes, and ask while the span is held",
		       position, until, PB_UPDATES);
}

/* Count the updates that are in force at @position, and find *@until. It sets no message. */
static int count_updates(const struct pb_ring_map *map, uint64_t position, uint64_t *count,
			 uint64_t *until)
{
	/* An update is logged, or said to be waiting, before any later byte is published. */
	uint64_t published = map->control->published, waiting = map->description->stale_after - 1;
	union pb_record record;
	bool kept =
		pb_log_search(&map->updates, PB_WORD_OF(update.position), position, count, &record);
	uint64_t index = *count;

	*until = published;
	if (position > published)
		return -EAGAIN;
	if (position >= waiting)
		return -ESTALE;
	if (!pb_log_next(&map->updates, &index, &record)) {
		*until = MIN(published, waiting);
		return kept ? 0 : -ESTALE;
	}
	if (record.update.position <= position)
		return RETRY;
	kept &= index == *count && index >= pb_updates_in_base(*map->updates.count) &&
		position < record.update.from;
	*until = kept ? record.update.from : record.update.position;
	return kept ? 0 : -ESTALE;
}

int pb_header_at(struct physbuf_ring *ring, struct pb_header_view *view, uint64_t position,
		 const struct physbuf_header **header, uint64_t *until)
{
	uint64_t count, end, seen;
	int ret;

	do {
		seen = *ring->map.updates.count;
		ret = count_updates(&ring->map, position, &count, &end);
		if (!ret && count && (!view->header || view->updates != count))
			ret = move_view(ring, view, count);
	} while (ret == RETRY && seen != *ring->map.updates.count);

	if (until)
		*until = end;
	if (ret == RETRY)
		return pb_negative(pb_ring_damaged("its updates are out of order"));
	if (ret == -ESTALE)
		return pb_negative(pb_fail_deferred(ret, format_unknown, position, end));
	if (ret == -EAGAIN)
		return pb_not_published(position, end);
	*header = count ? view->header : ring->header;
	return ret;
}

int physbuf_reader_header(struct physbuf_reader *reader, uint64_t position, const char *key,
			  const char **value, uint64_t *until)
{
	const struct physbuf_header *header;
	int ret = pb_reader_check(reader) ?: pb_check_output(value);

	if (ret)
		return ret;
	*value = NULL;
	pb_mutex_lock(&reader->lock);
	ret = pb_header_at(reader->ring, &reader->view, position, &header, until);
	if (!ret)
		*value = key ? physbuf_header_get(header, key) : header->text;
	pb_mutex_unlock(&reader->lock);
	return ret;
}
