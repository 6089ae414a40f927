/* SPDX-License-Identifier: MIT */
/*
 * Updates of a running stream's header.
 *
 * An update that cannot be logged yet makes the header unknown from its position on. Its keys stay
 * pending and are logged with the next update, so a value that a reader gets is never an old one.
 */
#include "ring/ring.h"

struct pb_updater {
	uint64_t count;	   /* of the records */
	uint64_t position; /* of the last update, as it was given */
	uint64_t from;	   /* of the first that is pending */
	struct pb_anchor anchor;
	size_t header_size, pending_size;
	char *header, *spare; /* the first is the header after every update */
	char pending[PB_LINES_SPACE];
	char lines[2][PB_LINES_SPACE];
};

static int add_updater(struct physbuf_ring *ring)
{
	struct pb_updater *updater = calloc(1, sizeof(*updater));

	if (!updater)
		return pb_fail(-ENOMEM, "out of memory for a ring's updates");
	updater->anchor = pb_first_anchor(ring);
	updater->header = updater->lines[0];
	updater->spare = updater->lines[1];
	updater->header_size = pb_lines_of(updater->header, ring->header);
	ring->writer->updater = updater;
	return 0;
}

static int check_format(const struct physbuf_header *first, const struct physbuf_header *update)
{
	static const char *const keys[] = { PB_FIXED_KEYS };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *value = physbuf_header_get(update, keys[i]);

		if (!value || !strcmp(value, physbuf_header_get(first, keys[i]) ?: "") ||
		    (!strcmp(keys[i], "sample_rate") && update->sample_rate == first->sample_rate))
			continue;
		return pb_fail(-EINVAL,
			       "an update cannot change %s; finish this ring, and create a new one",
			       keys[i]);
	}
	return 0;
}

static int check_position(const struct physbuf_ring *ring, uint64_t position)
{
	uint64_t previous = ring->writer->updater->position;

	if (position < previous || position >= PB_POSITION_MAX ||
	    position % ring->header->sample_size)
		return pb_fail(-EINVAL,
			       "an update cannot be at position %" PRIu64 "; use a whole number of "
			       "samples of %zu bytes, from the last update's %" PRIu64 " on",
			       position, ring->header->sample_size, previous);
	return 0;
}

/*
 * What @gap, which begins at @start with @padding, adds to the index of a start time at @position,
 * from @start on. One in padding is the time of what comes next.
 */
static uint64_t index_change(const struct pb_gap_record *gap, uint64_t start, uint64_t padding,
			     uint64_t position)
{
	bool follows = MAX(position, start + padding) >= gap->position;

	return (follows ? gap->missing : 0) - MIN(padding, position - start);
}

/* If the record of the last gap before it is gone, so is the place of the time in the stream. */
static struct pb_anchor new_anchor(const struct physbuf_ring *ring, uint64_t position,
				   int64_t time_ns, bool known)
{
	union pb_record last, next;
	uint64_t count, index;

	known &= pb_log_search(&ring->map.gaps, PB_WORD_OF(gap.position), position, &count, &last);
	index = position + last.gap.missing_total - last.gap.padding_total;
	if (pb_log_next(&ring->map.gaps, &count, &next) && next.gap.holes > last.gap.holes &&
	    next.gap.hole_start <= position)
		index += index_change(&next.gap, next.gap.hole_start,
				      next.gap.padding_total - last.gap.padding_total, position);
	return (struct pb_anchor){ position + 1, index, time_ns, known };
}

void pb_writer_shift_anchors(struct physbuf_ring *ring, uint64_t start, uint64_t padding)
{
	struct pb_updater *updater = ring->writer->updater;
	const struct pb_gap_record *gap = &ring->writer->gap;
	const struct pb_log *log = &ring->map.updates;

	if (updater->anchor.after <= start)
		return;
	updater->anchor.index += index_change(gap, start, padding, updater->anchor.after - 1);
	for (uint64_t i = updater->count; i > pb_log_oldest(log, updater->count); i--) {
		_Atomic uint64_t *words = log->entries[pb_log_slot(log, i - 1)].words;
		uint64_t after = words[PB_WORD_OF(update.anchor.after)];

		if (after <= start)
			break;
		words[PB_WORD_OF(update.anchor.index)] +=
			index_change(gap, start, padding, after - 1);
	}
}

/* Make @update pending, unless it is invalid. */
static int take_update(struct physbuf_ring *ring, uint64_t position,
		       const struct physbuf_header *update)
{
	struct pb_updater *updater = ring->writer->updater;
	const char *start = physbuf_header_get(update, "start_time");
	char lines[PB_UPDATE_SPACE], *header = updater->spare;
	size_t update_size = pb_lines_of(lines, update), size;
	int ret = check_format(ring->header, update) ?: check_position(ring, position);

	if (ret)
		return ret;
	memcpy(header, updater->header, updater->header_size + 1);
	size = pb_lines_update(header, updater->header_size, lines, true);
	if (size - 1 > PB_HEADER_MAX || updater->pending_size > PB_HEADER_MAX)
		return pb_fail(-EINVAL,
			       "with this update the header would be longer than the limit "
			       "of 64 KiB; remove keys, by giving them empty values");
	updater->spare = updater->header;
	updater->header = header;
	updater->header_size = size;

	if (updater->pending_size) {
		updater->pending_size =
			pb_lines_update(updater->pending, updater->pending_size, lines, false);
	} else {
		memcpy(updater->pending, lines, update_size + 1);
		updater->pending_size = update_size;
		updater->from = position;
	}
	updater->position = position;
	if (start)
		updater->anchor = new_anchor(ring, position, update->start_ns, *start);
	return 0;
}

/* Where the base would hold from, after the next record. */
static uint64_t next_base_position(const struct physbuf_ring *ring)
{
	uint64_t count = ring->writer->updater->count;
	union pb_record record = { .words = { 0 } };

	if (count >= PB_UPDATES)
		pb_log_read(&ring->map.updates, count - PB_UPDATES, &record);
	return record.update.position;
}

static void advance_base(struct physbuf_ring *ring, uint64_t count)
{
	struct pb_update_texts *texts = ring->map.texts;
	uint64_t oldest = count - PB_UPDATES;
	char *base = texts->bases[(oldest + 1) % 2];
	size_t size =
		pb_lines_copy(base, texts->bases[oldest % 2], PB_LINES_SPACE - PB_UPDATE_SPACE);

	pb_lines_update(base, size, texts->updates[pb_log_slot(&ring->map.updates, oldest)], true);
}

/* Log as many of the pending lines as one record takes, which is all of a single update. */
static void append(struct physbuf_ring *ring)
{
	struct pb_updater *updater = ring->writer->updater;
	uint64_t count = updater->count++, slot = pb_log_slot(&ring->map.updates, count);
	char *pending = updater->pending;
	char *last = memrchr(pending, '\n', MIN(updater->pending_size, PB_UPDATE_SPACE - 1));
	size_t size = (size_t)(last + 1 - pending), rest = updater->pending_size - size;
	union pb_record record = { .words = { 0 } };

	/* A reader that sees any of the new text must also see that the old one is gone. */
	pb_write_barrier();
	if (!count)
		pb_lines_of(ring->map.texts->bases[0], ring->header);
	if (count >= PB_UPDATES)
		advance_base(ring, count);
	*(char *)mempcpy(ring->map.texts->updates[slot], pending, size) = '\0';
	memmove(pending, last, rest + 2);
	updater->pending_size = rest ? rest + 1 : 0;

	record.update = (struct pb_update_record){ MAX(updater->position, ring->writer->published),
						   updater->from, updater->anchor };
	pb_log_append(&ring->map.updates, count, slot, &record);
	if (updater->anchor.after > updater->from)
		pb_writer_recall_holds(ring);
}

/* A reader releases only whole blocks, so it holds every update in one until that is complete. */
static int check_deadlock(struct physbuf_ring *ring, uint64_t needed)
{
	uint64_t published = ring->writer->published, position = ring->writer->updater->position;

	for (uint64_t left = ring->map.control->holders; left; left &= left - 1) {
		const struct pb_reader_slot *slot =
			&ring->map.control->slots[__builtin_ctzll(left)];
		uint64_t start = slot->position, block = slot->block_size;

		if (start < needed && needed <= published &&
		    start + block > MAX(position, published) &&
		    pb_ring_slot_in_use(&ring->map, __builtin_ctzll(left)))
			return pb_fail(
				-EDEADLK,
				"an update would wait for ever for process %d, whose block of "
				"%" PRIu64 " bytes has %d of them already; update less often, "
				"or use smaller blocks",
				(int)slot->pid, block, PB_UPDATES);
	}
	return 0;
}

/* Returns -EAGAIN, with no message, while readers hold the header from before *@needed. */
static int log_pending(struct physbuf_ring *ring, int timeout_ms, uint64_t *needed)
{
	struct pb_updater *updater = ring->writer->updater;
	struct pb_description *description = ring->map.description;
	int ret = ring->map.texts ? 0 : pb_ring_map_texts(&ring->map);

	/* Lines that take several records have waited, so no reader uses a part of them. */
	while (!ret && updater->pending_size) {
		*needed = next_base_position(ring);
		if (pb_ring_ready(ring, PB_RING_UPDATES, *needed))
			append(ring);
		else
			ret = (timeout_ms ? check_deadlock(ring, *needed) : 0) ?: -EAGAIN;
	}
	if (ret || description->stale_after)
		description->stale_after = ret ? updater->from + 1 : 0;
	return ret;
}

static int start_update(struct physbuf_ring *ring, uint64_t position, const char *text)
{
	struct physbuf_header *update;
	int ret = ring->writer->updater ? 0 : add_updater(ring);

	if (!text || strnlen(text, PB_UPDATE_MAX + 1) > PB_UPDATE_MAX)
		return pb_fail(
			-EINVAL,
			"an update is NULL, or longer than the limit of 4 KiB; pass "
			"key=value lines, and split a long one into several at one position");
	ret = ret ?: pb_header_parse_now(&update, text, true);
	if (ret)
		return ret;
	ret = take_update(ring, position, update);
	physbuf_header_free(update);
	return ret;
}

int physbuf_ring_update(struct physbuf_ring *ring, uint64_t position, const char *header,
			int timeout_ms)
{
	uint64_t needed = 0, deadline;
	int ret = pb_writer_lock_running(ring);

	if (ret)
		return ret;
	ret = start_update(ring, position, header) ?: log_pending(ring, timeout_ms, &needed);
	if (likely(pb_writer_unlock(ring, ret) != -EAGAIN))
		return ret;

	for (deadline = pb_deadline(timeout_ms); ret == -EAGAIN;) {
		if (!pb_ring_wait(ring, PB_RING_UPDATES, needed, pb_ring_slice(deadline), NULL) &&
		    pb_now_ns() >= deadline)
			return pb_fail(
				-ETIMEDOUT,
				"a reader still needs the oldest of the ring's %d updates, so "
				"the header is unknown from position %" PRIu64 " until an "
				"update succeeds; try again, or wait longer",
				PB_UPDATES, position);
		ret = pb_writer_lock_running(ring) ?:
			      pb_writer_unlock(ring, log_pending(ring, timeout_ms, &needed));
	}
	return ret;
}
