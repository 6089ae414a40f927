/* SPDX-License-Identifier: MIT */
/* Finding the records of frames. */
#include "ring/ring.h"

static uint64_t end_of(const struct physbuf_frame *frame)
{
	return frame->position + frame->size;
}

/* The index of the first kept record that ends after @position, or the log's count. */
static uint64_t search_by_end(const struct pb_log *log, uint64_t position)
{
	uint64_t high = *log->count, low = pb_log_oldest(log, high);
	union pb_record record;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (pb_log_read(log, middle, &record) && end_of(&record.frame.frame) > position)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

uint64_t pb_frames_search(const struct pb_log *log, uint64_t position)
{
	uint64_t index = search_by_end(log, position);
	union pb_record record;

	while (pb_log_next(log, &index, &record) && record.frame.frame.position < position)
		index++;
	return index;
}

/* A frame reader that sought into the middle of a frame starts at that frame's end. */
static void find_first_frame(struct physbuf_reader *reader)
{
	const struct pb_log *log = &reader->ring->map.frames;
	union pb_record record;
	const struct physbuf_frame *frame = &record.frame.frame;

	reader->next_frame = search_by_end(log, reader->origin);
	if (pb_log_next(log, &reader->next_frame, &record) && frame->position < reader->origin) {
		pb_reader_move(reader, MAX(MIN(end_of(frame), PB_POSITION_MAX), reader->origin));
		reader->next_frame++;
	}
}

void pb_frames_restart(struct physbuf_reader *reader)
{
	union pb_record first;

	if (!reader->settled)
		return;
	find_first_frame(reader);
	/* The first frame's record is exact even if the gaps around it were overwritten. */
	if (pb_log_next(&reader->ring->map.frames, &reader->next_frame, &first) &&
	    first.frame.frame.position == reader->origin) {
		reader->missing_total = first.frame.frame.missing_total;
		reader->padding_total = first.frame.padding_total;
	}
}

/* As a block reader does, skip a margin after torn spans, but never the newest frame. */
__attribute__((cold, noinline)) static uint64_t resume_after_overrun(
	const struct physbuf_reader *reader, uint64_t intact)
{
	const struct pb_log *log = &reader->ring->map.frames;
	uint64_t count = *log->count;
	uint64_t index = MAX(pb_frames_search(log, intact), reader->next_frame);

	if (!reader->margin || reader->progress.state != PHYSBUF_RING_RUNNING)
		return index;
	return MAX(index, MIN(pb_frames_search(log, intact + reader->margin), count - 1));
}

static int cannot_wrap(struct physbuf_reader *reader, const struct physbuf_frame *frame)
{
	reader->next_frame++;
	pb_reader_skip_to(reader, end_of(frame));
	return pb_fail(-EOPNOTSUPP,
		       "the frame at position %" PRIu64 " wraps around, and is lost because this "
		       "memory cannot be mapped twice; use a buffer of whole pages from huge:, "
		       "reserved: or with name=",
		       frame->position);
}

/* pb_log_next(), without a division while the reader goes from one record to the next. */
static inline bool read_next_record(struct physbuf_reader *reader, union pb_record *record)
{
	const struct pb_log *log = &reader->ring->map.frames;
	uint64_t index = reader->next_frame;

	if (unlikely(index - reader->lap_start > log->kept))
		reader->lap_start = index - pb_log_slot(log, index);
	if (likely(index < *log->count &&
		   pb_log_read_slot(log, index, index - reader->lap_start, record)))
		return true;
	return pb_log_next(log, &reader->next_frame, record);
}

/* Count all that precedes @position, given the totals there. */
static inline void count_until(struct physbuf_reader *reader, uint64_t position,
			       uint64_t missing_total, uint64_t padding_total)
{
	if (unlikely(missing_total != reader->missing_total ||
		     padding_total != reader->padding_total))
		pb_gaps_count(reader, missing_total, padding_total);
	if (unlikely(position > reader->counted))
		pb_reader_skip_to(reader, position);
}

int pb_frames_next(struct physbuf_reader *reader, uint64_t intact, struct physbuf_frame *frame)
{
	const struct pb_ring_map *map = &reader->ring->map;
	/* If these are read first and no frame follows, then they precede the next frame. */
	uint64_t missing_total = map->description->missing_total;
	uint64_t padding_total = map->description->padding_total;
	union pb_record record;
	bool found;

	if (unlikely(!reader->settled)) {
		if (!pb_gaps_settle(reader))
			return -EAGAIN;
		find_first_frame(reader);
	}
	found = read_next_record(reader, &record);
	if (unlikely(found && (record.frame.frame.position < intact ||
			       (reader->margin && reader->acquired == reader->torn_until)))) {
		reader->next_frame = resume_after_overrun(reader, intact);
		found = pb_log_next(&map->frames, &reader->next_frame, &record);
	}
	if (!found) {
		count_until(reader, reader->progress.published, missing_total, padding_total);
		return -EAGAIN;
	}

	*frame = record.frame.frame;
	if (unlikely(frame->position < reader->counted || frame->position > PB_POSITION_MAX ||
		     frame->size - 1 >= (map->config.max_frame ?: map->config.size)))
		return pb_ring_damaged("a frame goes backwards, or has an impossible size");
	count_until(reader, frame->position, frame->missing_total, record.frame.padding_total);
	if (end_of(frame) > reader->progress.published)
		return -EAGAIN;
	if (!reader->mirror && frame->position % map->config.size + frame->size > map->config.size)
		return cannot_wrap(reader, frame);
	return 0;
}

void pb_frames_keep_for_feed(struct physbuf_reader *reader, size_t slot)
{
	if (reader->block_size)
		return;
	pb_mutex_lock(&reader->lock);
	reader->in_feed[slot] = *pb_reader_held(reader, reader->held_count - 1);
	pb_mutex_unlock(&reader->lock);
}

static bool take_if_inside(struct physbuf_frame *frame, const struct physbuf_frame *candidate,
			   uint64_t position)
{
	if (position - candidate->position >= candidate->size)
		return false;
	*frame = *candidate;
	return true;
}

static bool find_held(const struct physbuf_reader *reader, uint64_t position,
		      struct physbuf_frame *frame)
{
	size_t low = 0, high = reader->held_count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (pb_reader_held(reader, middle)->position <= position)
			low = middle;
		else
			high = middle;
	}
	return high && take_if_inside(frame, pb_reader_held(reader, low), position);
}

static void format_no_frame(uint64_t position, uint64_t published)
{
	pb_set_message("no frame at or after position %" PRIu64
		       " is published yet, as the stream is "
		       "at %" PRIu64 "; try again later",
		       position, published);
}

static int find_frame(const struct physbuf_reader *reader, uint64_t position,
		      struct physbuf_frame *frame)
{
	const struct pb_log *log = &reader->ring->map.frames;
	uint64_t published = reader->ring->map.control->published,
		 index = search_by_end(log, position);
	union pb_record record;

	if (!pb_log_next(log, &index, &record) ||
	    (record.frame.previous_end <= position && end_of(&record.frame.frame) > published))
		return pb_fail_deferred(-EAGAIN, format_no_frame, position, published);
	if (record.frame.previous_end <= position) {
		*frame = record.frame.frame;
		return 0;
	}
	for (size_t i = 0; reader->in_feed && i < reader->feed_slots; i++)
		if (take_if_inside(frame, &reader->in_feed[i], position))
			return 0;
	return pb_fail(-ESTALE,
		       "the record of the frame at position %" PRIu64
		       " was overwritten, as the ring "
		       "keeps only the last %" PRIu64 "; ask sooner, or use a larger frames=",
		       position, log->kept);
}

int pb_reader_find_frame(const struct physbuf_reader *reader, uint64_t position,
			 struct physbuf_frame *frame)
{
	if (!reader->block_size && find_held(reader, position, frame))
		return 0;
	return find_frame(reader, position, frame);
}

int physbuf_reader_frame(struct physbuf_reader *reader, uint64_t position,
			 struct physbuf_frame *frame)
{
	int ret = pb_reader_check(reader) ?: pb_check_output(frame);

	if (ret)
		return ret;
	pb_mutex_lock(&reader->lock);
	if (reader->ring->map.config.frames)
		ret = pb_reader_find_frame(reader, position, frame);
	else if (!find_held(reader, position, frame))
		ret = pb_fail(-EINVAL,
			      "this ring has no frames; create it with the option frames=");
	pb_mutex_unlock(&reader->lock);
	return ret;
}
