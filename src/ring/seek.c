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

/* Hold the whole ring, and find the oldest place that the reader can go to. */
static int begin_seek(struct physbuf_reader *reader, struct unclaimed *oldest)
{
	uint64_t intact = 0;
	int ret;

	if (reader->holds)
		pb_reader_hold_from(reader, 0);
	if (reader->asks_writer)
		pb_sampler_ask(reader->ring);
	*oldest = find_unclaimed(reader);
	ret = pb_find_oldest_intact(reader, &intact);
	oldest->position = MAX(oldest->position, intact);
	return ret;
}

static int give_up(struct physbuf_reader *reader, int error)
{
	pb_reader_hold_from(reader, reader->counted);
	return error;
}

static uint64_t holder_bit(const struct physbuf_reader *reader)
{
	return (uint64_t)1 << (reader->slot - reader->ring->map.control->slots);
}

static void set_start(struct physbuf_reader *reader, enum pb_start start, uint64_t phase)
{
	struct pb_control *control = reader->ring->map.control;

	if (reader->holds && start == PB_START_AWAITS_TIME)
		control->guessers |= holder_bit(reader);
	else if (reader->holds)
		control->guessers &= ~holder_bit(reader);
	reader->start = start;
	reader->phase = phase;
	if (reader->slot)
		reader->slot->phase = phase;
}

static int seek(struct physbuf_reader *reader, uint64_t position)
{
	struct unclaimed oldest;
	int ret = begin_seek(reader, &oldest);

	if (ret)
		return give_up(reader, ret);
	set_start(reader, PB_START_AT_POSITION, 0);
	position = MAX(position, oldest.position);
	restart_at(reader, reader->block_size ? pb_gaps_first_block(reader, position) :
						first_frame(reader, position, oldest.record));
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
	if (!ret && (position || reader->acquired || reader->start != PB_START_AT_POSITION ||
		     !reader->ring->from_start))
		ret = seek(reader, position);
	pb_notifier_set_position(reader->notifier, pb_reader_readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return ret;
}

/* Blocks that count from @position can wrap around, even if their size divides the ring's. */
static int get_mirror_for(struct physbuf_reader *reader, uint64_t position)
{
	struct physbuf_ring *ring = reader->ring;
	int ret;

	if (reader->mirror || !reader->block_size || position % reader->block_size == 0)
		return 0;
	pb_mutex_lock(&ring->lock);
	ret = pb_mirror_get(&reader->mirror, ring, reader->block_size);
	pb_mutex_unlock(&ring->lock);
	return ret;
}

/*
 * A drop or an update can still move a time that is in the future. So the reader looks again at
 * each acquire, and meanwhile holds the ring from where that time is expected. Either the writer
 * sees that hold and takes it back, or the reader sees what has moved the time.
 */
static void go_to_time(struct physbuf_reader *reader, const struct pb_time_search *found)
{
	if (found->is_future) {
		set_start(reader, PB_START_AWAITS_TIME, 0);
		reader->acquired = reader->counted = reader->progress.published;
		reader->wanted = reader->acquired + 1;
		pb_reader_hold_from(reader, found->position);
		if (found->basis != pb_time_basis(&reader->ring->map))
			pb_reader_hold_from(reader, reader->acquired);
		return;
	}
	set_start(reader, PB_START_AT_TIME, found->position % (reader->block_size ?: 1));
	restart_at(reader, found->position);
}

void pb_writer_recall_holds(struct physbuf_ring *ring)
{
	struct pb_control *control = ring->map.control;
	uint64_t published = ring->writer->published;

	pb_fence();
	for (uint64_t left = control->guessers; left; left &= left - 1) {
		_Atomic uint64_t *hold = &control->slots[__builtin_ctzll(left)].position;
		uint64_t guess = *hold;

		/* A reader clears its bit before it moves to a position that is no guess. */
		if (guess > published && (control->guessers & left & -left))
			atomic_compare_exchange_strong(hold, &guess, published);
	}
}

int pb_reader_await_time(struct physbuf_reader *reader)
{
	struct pb_time_search found;
	struct unclaimed oldest;
	int ret = begin_seek(reader, &oldest);

	if (ret)
		return give_up(reader, ret);
	/* If times have become unknown it starts early, and what was overwritten is its loss. */
	(void)pb_time_search(reader, reader->start_ns, reader->acquired, &found);
	if (found.is_future && reader->progress.state != PHYSBUF_RING_RUNNING)
		found = (struct pb_time_search){ .position = reader->progress.published };
	go_to_time(reader, &found);
	return found.is_future ? -EAGAIN : 0;
}

static int seek_time(struct physbuf_reader *reader, int64_t time_ns)
{
	struct pb_time_search found;
	struct unclaimed oldest;
	int ret = begin_seek(reader, &oldest);

	/* The sample before the oldest shows whether that one is the first at or after the time. */
	ret = ret ?: pb_time_search(reader, time_ns, oldest.position - !!oldest.position, &found);
	if (!ret && (found.position < oldest.position ||
		     (!reader->block_size && !found.is_future &&
		      pb_frames_search(&reader->ring->map.frames, found.position) < oldest.record)))
		ret = pb_fail(
			-ESTALE,
			"the ring no longer holds the samples of %s; seek to a later time, or "
			"use a larger ring",
			PB_TIME(time_ns));
	ret = ret   ?:
		      get_mirror_for(reader, found.is_future ? reader->ring->header->sample_size :
							       found.position);
	if (ret)
		return give_up(reader, ret);
	reader->start_ns = time_ns;
	go_to_time(reader, &found);
	return 0;
}

int physbuf_reader_seek_time(struct physbuf_reader *reader, int64_t time_ns)
{
	PB_DEFER_CANCEL();
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	pb_mutex_lock(&reader->lock);
	ret = pb_reader_check_idle(reader) ?: seek_time(reader, time_ns);
	pb_notifier_set_position(reader->notifier, pb_reader_readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return ret;
}

static void add_holder(const struct physbuf_reader *reader)
{
	struct pb_control *control = reader->ring->map.control;
	uint64_t bit = holder_bit(reader);

	control->guessers &= ~bit;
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
	reader->slot->lost = reader->slot->phase = 0;
	reader->slot->updates_from = UINT64_MAX;
	reader->slot->block_size = reader->block_size;
	memset(reader->slot->command, 0, PB_COMMAND_MAX);
	memcpy(reader->slot->command, program_invocation_short_name,
	       strnlen(program_invocation_short_name, PB_COMMAND_MAX));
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
