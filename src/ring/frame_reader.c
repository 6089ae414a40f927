/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <stdlib.h>
#include <string.h>

/* A reader that holds more spans than this at once allocates memory for them as it goes. */
#define HELD_AT_OPEN_MAX 16384

static uint64_t end_of(const struct physbuf_frame *frame)
{
	return frame->position + frame->size;
}

/* Unlike calloc(), this faults the pages in now, and not while the stream runs. */
static int allocate(struct physbuf_frame **records, size_t count)
{
	*records = reallocarray(NULL, count, sizeof(**records));
	if (!*records)
		return pb_fail(-ENOMEM, "out of memory for a reader's %zu frame records", count);
	explicit_bzero(*records, count * sizeof(**records));
	return 0;
}

int pb_frames_grow(struct pb_frame_reader *frames, size_t capacity)
{
	struct physbuf_frame *held;
	int ret = allocate(&held, capacity);

	if (ret)
		return ret;
	for (size_t i = 0; i < frames->held_count; i++)
		held[i] = *pb_frames_held(frames, i);
	free(frames->held);
	frames->held = held;
	frames->held_first = 0;
	frames->held_capacity = capacity;
	return 0;
}

int pb_frames_open(struct physbuf_reader *reader)
{
	const struct physbuf_ring *ring = reader->ring;
	uint64_t spans = reader->block_size ? ring->config.size / reader->block_size :
					      ring->description.frames.kept;
	size_t capacity = 2;

	while (capacity <= spans && capacity < HELD_AT_OPEN_MAX)
		capacity *= 2;
	return pb_frames_grow(&reader->frames, capacity);
}

void pb_frames_close(struct physbuf_reader *reader)
{
	free(reader->frames.held);
	free(reader->frames.in_feed);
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
	const struct pb_log *log = &reader->ring->description.frames;
	struct pb_frame_reader *frames = &reader->frames;
	union pb_record record;
	const struct physbuf_frame *frame = &record.frame.frame;

	frames->next_frame = search_by_end(log, frames->origin);
	if (pb_log_next(log, &frames->next_frame, &record) && frame->position < frames->origin) {
		pb_reader_move(reader, MAX(MIN(end_of(frame), PB_POSITION_MAX), frames->origin));
		frames->next_frame++;
	}
}

/* Pass what precedes the origin, and count none of it. Returns whether the stream is there. */
__attribute__((cold)) static bool settle(struct physbuf_reader *reader)
{
	struct pb_frame_reader *frames = &reader->frames;

	pb_gaps_pass(&frames->gaps, frames->origin);
	frames->missing_total = frames->gaps.missing_total;
	frames->settled = reader->progress.published >= frames->origin;
	if (frames->settled && !reader->block_size)
		find_first_frame(reader);
	return frames->settled;
}

void pb_frames_restart(struct physbuf_reader *reader)
{
	const struct pb_description *description = &reader->ring->description;
	struct pb_frame_reader *frames = &reader->frames;
	union pb_record first;

	frames->origin = frames->next_block = reader->acquired;
	frames->missing_pending = 0;
	pb_gaps_rewind(&frames->gaps, &description->gaps);
	pb_gaps_pass(&frames->gaps, frames->origin + 1);

	/* The first frame's record is exact even if the gaps around it were overwritten. */
	if (settle(reader) && !reader->block_size &&
	    pb_log_next(&description->frames, &frames->next_frame, &first) &&
	    first.frame.frame.position == frames->origin)
		frames->missing_total = first.frame.frame.missing_total;
}

static inline void count_missing(struct physbuf_reader *reader, uint64_t total)
{
	struct pb_frame_reader *frames = &reader->frames;

	if (likely(total <= frames->missing_total))
		return;
	pb_reader_add_lost(reader, total - frames->missing_total);
	frames->missing_pending += total - frames->missing_total;
	frames->missing_total = total;
}

uint64_t pb_frames_next_block(struct physbuf_reader *reader, uint64_t start, size_t *max_blocks)
{
	struct pb_frame_reader *frames = &reader->frames;
	bool running = reader->progress.state == PB_RING_RUNNING;

	if (!frames->settled && !settle(reader))
		return start;
	start = pb_gaps_find_block(&frames->gaps, MAX(start, frames->next_block),
				   reader->block_size,
				   running ? UINT64_MAX : reader->progress.published);
	frames->next_block = start;
	count_missing(reader, frames->gaps.missing_total);
	if (*max_blocks > 1)
		*max_blocks = (size_t)MIN(
			*max_blocks,
			MAX((pb_gaps_next(&frames->gaps) - start) / reader->block_size, 1));
	return start;
}

/* As a block reader does, skip a margin after torn spans, but never the newest frame. */
__attribute__((cold, noinline)) static uint64_t resume_after_overrun(
	const struct physbuf_reader *reader, uint64_t intact)
{
	const struct pb_log *log = &reader->ring->description.frames;
	uint64_t count = *log->count;
	uint64_t index = MAX(pb_frames_search(log, intact), reader->frames.next_frame);

	if (!reader->margin || reader->progress.state != PB_RING_RUNNING)
		return index;
	return MAX(index, MIN(pb_frames_search(log, intact + reader->margin), count - 1));
}

static int cannot_wrap(struct physbuf_reader *reader, const struct physbuf_frame *frame)
{
	reader->frames.next_frame++;
	pb_reader_skip_to(reader, end_of(frame));
	return pb_fail(-EOPNOTSUPP,
		       "the frame at position %" PRIu64 " wraps around, and is lost because this "
		       "memory cannot be mapped twice; use a buffer of whole pages from huge:, "
		       "reserved: or with name=",
		       frame->position);
}

/* pb_log_next(), without a division while the reader goes from one record to the next. */
static inline bool read_next_record(struct pb_frame_reader *frames, const struct pb_log *log,
				    union pb_record *record)
{
	uint64_t index = frames->next_frame;

	if (unlikely(index - frames->lap_start > log->kept))
		frames->lap_start = index - pb_log_slot(log, index);
	if (likely(index < *log->count &&
		   pb_log_read_slot(log, index, index - frames->lap_start, record)))
		return true;
	return pb_log_next(log, &frames->next_frame, record);
}

int pb_frames_next_frame(struct physbuf_reader *reader, uint64_t intact,
			 struct physbuf_frame *frame)
{
	const struct pb_description *description = &reader->ring->description;
	uint64_t ring_size = reader->ring->config.size, *index = &reader->frames.next_frame;
	/* If this is read first and no frame follows, then all of it precedes the next frame. */
	uint64_t missing_total = description->map->missing_total;
	union pb_record record;
	bool found;

	if (unlikely(!reader->frames.settled) && !settle(reader))
		return -EAGAIN;
	found = read_next_record(&reader->frames, &description->frames, &record);
	if (unlikely(found && (record.frame.frame.position < intact ||
			       (reader->margin && reader->acquired == reader->torn_until)))) {
		*index = resume_after_overrun(reader, intact);
		found = pb_log_next(&description->frames, index, &record);
	}
	if (!found) {
		count_missing(reader, missing_total);
		pb_reader_skip_to(reader, reader->progress.published);
		return -EAGAIN;
	}

	*frame = record.frame.frame;
	if (unlikely(frame->position < reader->counted || frame->position > PB_POSITION_MAX ||
		     frame->size - 1 >= (description->fixed.max_frame ?: ring_size)))
		return pb_description_damaged("a frame goes backwards, or has an impossible size");
	pb_reader_skip_to(reader, frame->position);
	if (end_of(frame) > reader->progress.published)
		return -EAGAIN;
	count_missing(reader, frame->missing_total);
	if (!reader->mirror && frame->position % ring_size + frame->size > ring_size)
		return cannot_wrap(reader, frame);
	return 0;
}

int pb_frames_add_feed(struct physbuf_reader *reader, size_t slots)
{
	struct physbuf_frame *records;
	int ret = reader->block_size ? 1 : allocate(&records, slots);

	if (ret)
		return MIN(ret, 0);
	pb_mutex_lock(&reader->lock);
	if (slots > reader->frames.feed_slots) {
		struct physbuf_frame *smaller = reader->frames.in_feed;

		reader->frames.in_feed = records;
		reader->frames.feed_slots = slots;
		records = smaller;
	}
	pb_mutex_unlock(&reader->lock);
	free(records);
	return 0;
}

void pb_frames_keep_for_feed(struct physbuf_reader *reader, size_t slot)
{
	struct pb_frame_reader *frames = &reader->frames;

	if (reader->block_size)
		return;
	pb_mutex_lock(&reader->lock);
	frames->in_feed[slot] = *pb_frames_held(frames, frames->held_count - 1);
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

static bool find_held(const struct pb_frame_reader *frames, uint64_t position,
		      struct physbuf_frame *frame)
{
	size_t low = 0, high = frames->held_count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (pb_frames_held(frames, middle)->position <= position)
			low = middle;
		else
			high = middle;
	}
	return high && take_if_inside(frame, pb_frames_held(frames, low), position);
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
	const struct pb_log *log = &reader->ring->description.frames;
	uint64_t published = reader->ring->control->published, index = search_by_end(log, position);
	union pb_record record;

	if (!pb_log_next(log, &index, &record) ||
	    (record.frame.previous_end <= position && end_of(&record.frame.frame) > published))
		return pb_fail_deferred(-EAGAIN, format_no_frame, position, published);
	if (record.frame.previous_end <= position) {
		*frame = record.frame.frame;
		return 0;
	}
	for (size_t i = 0; i < reader->frames.feed_slots; i++)
		if (take_if_inside(frame, &reader->frames.in_feed[i], position))
			return 0;
	return pb_fail(-ESTALE,
		       "the record of the frame at position %" PRIu64
		       " was overwritten, as the ring "
		       "keeps only the last %" PRIu64 "; ask sooner, or use a larger frames=",
		       position, log->kept);
}

int physbuf_reader_frame(struct physbuf_reader *reader, uint64_t position,
			 struct physbuf_frame *frame)
{
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	if (!frame)
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the frame's address");
	if (!pb_ring_has_frames(reader->ring))
		return pb_fail(-EINVAL,
			       "this ring has no frames; create it with the option frames=");

	pb_mutex_lock(&reader->lock);
	if (reader->block_size || !find_held(&reader->frames, position, frame))
		ret = find_frame(reader, position, frame);
	pb_mutex_unlock(&reader->lock);
	return ret;
}
