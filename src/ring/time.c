/* SPDX-License-Identifier: MIT */
/* The times of a stream's samples: from its frames, or else from its start times and its gaps. */
#include "ring/ring.h"

/*
 * The time @size bytes after @start_ns, or INT64_MAX. It is rounded down, so it reaches a given
 * time just when the true one does. Whole seconds are taken apart, to stay exact for years.
 */
static int64_t time_after(const struct physbuf_header *header, int64_t start_ns, uint64_t size)
{
	uint64_t groups = size / header->sample_size;
	long double samples = (long double)groups * header->group_samples,
		    rate = header->sample_rate;
	int64_t seconds, time_ns;

	if (samples / rate >= 9e9L)
		return INT64_MAX;
	seconds = MAX((int64_t)(samples / rate) - 1, 0);
	samples -= (long double)seconds * rate;
	if (__builtin_add_overflow(start_ns,
				   seconds * PB_NS_PER_SECOND +
					   (int64_t)(samples * PB_NS_PER_SECOND / rate),
				   &time_ns))
		return INT64_MAX;
	return time_ns;
}

static void format_forgotten(uint64_t position, uint64_t unused)
{
	(void)unused;
	pb_set_message("the time at position %" PRIu64 " is unknown, as the ring no longer has the "
		       "drops and updates before it, or an update timed out; ask sooner",
		       position);
}

static void format_no_time(uint64_t position, uint64_t estimate_after)
{
	if (estimate_after)
		pb_set_message("the time at position %" PRIu64 " is unknown, as the size of the "
			       "drop at %" PRIu64
			       " is an estimate; have the writer update start_time",
			       position, estimate_after - 1);
	else
		pb_set_message("the stream gives no time for position %" PRIu64 "; have the writer "
			       "set start_time and sample_rate in the header, or time its frames",
			       position);
}

static int time_from_start(const struct physbuf_ring *ring, uint64_t position, int64_t *time_ns)
{
	const struct pb_ring_map *map = &ring->map;
	uint64_t waiting = map->description->stale_after - 1, count, size;
	union pb_record last, found;
	const struct pb_gap_record *gap = &last.gap;
	struct pb_anchor anchor;

	/* The gap comes first: by the time that one follows a start time, its index is final. */
	if (position >= waiting ||
	    !pb_log_search(&map->gaps, PB_WORD_OF(gap.position), position, &count, &last) ||
	    !pb_log_search(&map->updates, PB_WORD_OF(update.from), position, &count, &found) ||
	    found.update.anchor.after > position + 1)
		return pb_fail_deferred(-ESTALE, format_forgotten, position, 0);
	anchor = count ? found.update.anchor : pb_first_anchor(ring);
	if (!anchor.known || !(ring->header->sample_rate > 0))
		return pb_fail_deferred(-ENODATA, format_no_time, position, 0);
	if (gap->estimate_after > anchor.after)
		return pb_fail_deferred(-ENODATA, format_no_time, position, gap->estimate_after);

	if (gap->position < anchor.after)
		size = position + 1 - anchor.after;
	else
		size = position + gap->missing_total - gap->padding_total - anchor.index;
	*time_ns = time_after(ring->header, anchor.time_ns, size);
	return 0;
}

/* A position in a hole or in padding stands for the first sample after it. */
static uint64_t skip_hole(const struct pb_log *gaps, uint64_t position)
{
	union pb_record record;
	uint64_t index;

	pb_log_search(gaps, PB_WORD_OF(gap.hole_end), position, &index, &record);
	while (pb_log_next(gaps, &index, &record) && record.gap.hole_start <= position) {
		position = MIN(MAX(position, record.gap.hole_end), PB_POSITION_MAX);
		index++;
	}
	return position;
}

static int time_at(const struct physbuf_reader *reader, uint64_t position, int64_t *time_ns)
{
	const struct physbuf_ring *ring = reader->ring;
	struct physbuf_frame frame = { 0 };
	int ret = 0;

	if (ring->map.config.frames)
		ret = pb_reader_find_frame(reader, position, &frame);
	else
		position = skip_hole(&ring->map.gaps, position);
	if (ret)
		return ret;
	position = MAX(position, frame.position);
	if (!frame.time_ns)
		return time_from_start(ring, position, time_ns);
	*time_ns = ring->header->sample_rate > 0 ?
			   time_after(ring->header, frame.time_ns, position - frame.position) :
			   frame.time_ns;
	return 0;
}

int physbuf_reader_time(struct physbuf_reader *reader, uint64_t position, int64_t *time_ns)
{
	uint64_t published;
	int ret = pb_reader_check(reader) ?: pb_check_output(time_ns);

	if (ret)
		return ret;
	published = reader->ring->map.control->published;
	if (position > published)
		return pb_not_published(position, published);
	pb_mutex_lock(&reader->lock);
	ret = time_at(reader, position, time_ns);
	pb_mutex_unlock(&reader->lock);
	if (!ret && *time_ns == INT64_MAX)
		return pb_fail(-ENODATA,
			       "the time at position %" PRIu64 " is after the year 2262; check the "
			       "header's start_time and sample_rate",
			       position);
	return ret;
}

/* A search counts in samples, from @first to just before @end. */
struct search {
	const struct physbuf_reader *reader;
	int64_t time_ns;
	uint64_t first, end;
};

/* Returns 1 if @sample is before the time, 0 if it is not, or an error. */
static int is_earlier(const struct search *search, uint64_t sample)
{
	int64_t time_ns = 0;

	return time_at(search->reader, sample * search->reader->ring->header->sample_size, &time_ns) ?:
		       time_ns < search->time_ns;
}

/* Find a sample that is not earlier, and follows one that is. */
static uint64_t bisect(const struct search *search, bool unknown_is_earlier)
{
	uint64_t low = search->first, high = search->end;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		int earlier = is_earlier(search, middle);

		if (earlier < 0 ? unknown_is_earlier : earlier)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Fail unless the times on both sides of @sample are known. Frames to come have none yet. */
static int check_known(const struct search *search, uint64_t sample)
{
	int before = sample > search->first ? is_earlier(search, sample - 1) : 0, after;

	if (before < 0)
		return before;
	after = is_earlier(search, sample);
	return after == -EAGAIN ? 0 : MIN(after, 0);
}

/* Where the time will be, if no drop or update moves it. Of frames to come nothing is known. */
static uint64_t guess(const struct search *published)
{
	const struct physbuf_ring *ring = published->reader->ring;
	struct search future = { published->reader, published->time_ns, published->end,
				 PB_POSITION_MAX / 2 / ring->header->sample_size };

	return ring->map.config.frames ? published->end : bisect(&future, false);
}

int pb_time_search(const struct physbuf_reader *reader, int64_t time_ns, uint64_t from,
		   struct pb_time_search *result)
{
	size_t sample_size = reader->ring->header->sample_size;
	uint64_t end = pb_div_up(reader->progress.published, sample_size);
	struct search search = { reader, time_ns, MIN(from / sample_size, end), end };
	uint64_t basis = pb_time_basis(&reader->ring->map), sample = bisect(&search, true);
	int ret = check_known(&search, sample);

	/* That ended beside samples whose times are unknown, and the time may lie before those. */
	if (ret) {
		sample = bisect(&search, false);
		ret = check_known(&search, sample);
	}
	result->basis = basis;
	result->is_future = sample == end;
	result->position = result->is_future ?
				   guess(&search) * sample_size :
				   skip_hole(&reader->ring->map.gaps, sample * sample_size);
	return ret;
}
