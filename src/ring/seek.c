/* SPDX-License-Identifier: MIT */
/*
 * A holding reader stores its hold, and then reads the writer's claims. The writer announces a
 * claim, and then reads the holds. So a claim either waits for the reader or is known to it, and
 * the reader goes only where no known claim reaches.
 */
#include "ring/ring.h"

/* The oldest byte and the oldest frame record that no claim will overwrite. */
struct unclaimed {
	uint64_t position, record;
};

/* Call this before reading the progress, which has the claims that are no longer announced. */
static struct unclaimed find_unclaimed(const struct physbuf_reader *reader)
{
	const struct physbuf_ring *ring = reader->ring;
	uint64_t end = ring->map.control->claiming, records = ring->map.control->records_claimed;

	if (!reader->holds)
		return (struct unclaimed){ 0 };
	end = MIN(end, PB_POSITION_MAX);
	return (struct unclaimed){ end - MIN(end, ring->map.config.size),
				   pb_log_oldest(&ring->map.frames, records) };
}

static void restart_at(struct physbuf_reader *reader, uint64_t position)
{
	pb_reader_move(reader, position);
	reader->margin = reader->torn_until = reader->wanted = 0;
	pb_gaps_restart(reader);
	if (!reader->block_size)
		pb_frames_restart(reader);
}

static uint64_t first_frame(const struct physbuf_reader *reader, uint64_t position, uint64_t record)
{
	const struct pb_log *log = &reader->ring->map.frames;
	uint64_t index = pb_frames_search(log, position);
	union pb_record found;

	index = MAX(index, record);
	if (pb_log_next(log, &index, &found))
		return MIN(found.frame.frame.position, PB_POSITION_MAX);
	return MAX(position, reader->progress.published);
}

static int seek(struct physbuf_reader *reader, uint64_t position)
{
	struct unclaimed unclaimed;
	uint64_t intact;
	int ret;

	if (reader->holds)
		pb_reader_hold_from(reader, 0);
	if (reader->asks_writer)
		pb_sampler_ask(reader->ring);
	unclaimed = find_unclaimed(reader);
	ret = pb_find_oldest_intact(reader, &intact);
	if (ret) {
		pb_reader_hold_from(reader, reader->counted);
		return ret;
	}
	position = MAX(position, MAX(intact, unclaimed.position));
	restart_at(reader, reader->block_size ? pb_gaps_first_block(reader, position) :
						first_frame(reader, position, unclaimed.record));
	return 0;
}

int physbuf_reader_seek(struct physbuf_reader *reader, uint64_t position)
{
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	if (position > PB_POSITION_MAX)
		return pb_fail(-EINVAL,
			       "position %" PRIu64
			       " is beyond 2^63; if it comes from a subtraction, "
			       "pass 0 for the oldest data",
			       position);

	pb_mutex_lock(&reader->lock);
	ret = pb_reader_check_idle(reader);
	/* A reader that is owed the whole stream is at the oldest data, and keeps its loss. */
	if (!ret && (position || reader->acquired || !reader->ring->from_start))
		ret = seek(reader, position);
	pb_notifier_set_position(reader->notifier, pb_reader_readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return ret;
}

static void add_holder(const struct physbuf_reader *reader)
{
	struct pb_control *control = reader->ring->map.control;
	uint64_t bit = (uint64_t)1 << (reader->slot - control->slots);

	if (reader->block_size)
		control->frame_holders &= ~bit;
	else
		control->frame_holders |= bit;
	control->holders |= bit;
	pb_ring_wake(reader->ring, PB_RING_READERS);
}

/* The position comes before the hold, so a writer that waits for readers loses them no data. */
int pb_reader_start(struct physbuf_reader *reader)
{
	const struct physbuf_ring *ring = reader->ring;
	struct unclaimed unclaimed;
	int ret = pb_control_read(&reader->progress, ring->map.control);

	if (ret)
		return ret;
	if (ring->from_start) {
		reader->gaps.log = &ring->map.gaps;
		reader->settled = true;
		pb_reader_move(reader, 0);
	} else {
		restart_at(reader,
			   pb_round_up(reader->progress.published, reader->block_size ?: 1));
	}
	if (!reader->slot)
		return 0;
	reader->slot->lost = 0;
	reader->slot->block_size = reader->block_size;
	reader->slot->pid = (uint64_t)getpid();
	if (reader->holds)
		add_holder(reader);
	if (!reader->holds || ring->from_start)
		return 0;

	unclaimed = find_unclaimed(reader);
	ret = pb_control_read(&reader->progress, ring->map.control);
	if (!ret && (unclaimed.position > reader->acquired ||
		     reader->progress.claimed > reader->acquired + ring->map.config.size ||
		     (!reader->block_size && unclaimed.record > reader->next_frame)))
		return seek(reader, reader->acquired);
	return ret;
}
