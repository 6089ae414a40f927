/* SPDX-License-Identifier: MIT */
/*
 * A ring's readers.
 *
 * The writer's reach is the position that it cannot have passed: its claims, or its lead beyond
 * what is published or beyond its live position. A byte is intact while the reach is no more than
 * one lap ahead of it. The reach only grows, and grows before the writer gets there. So, as with a
 * seqlock, a span that is intact after it was read was intact all the while.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "ring/control_file.h"
#include "ring/mirror.h"
#include "ring/notifier.h"
#include "source/cache/flush.h"
#include "thread/futex.h"

static bool runs_free(const struct physbuf_ring *ring)
{
	return ring->config.lead || ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD;
}

/* Whether the ledger no longer bounds what writes to the memory. */
static bool is_unbounded(const struct physbuf_reader *reader)
{
	return reader->progress.state == PB_RING_REPLACED ||
	       (reader->progress.state == PB_RING_ABANDONED && runs_free(reader->ring));
}

static int ask_card(struct physbuf_reader *reader, uint64_t *live)
{
	int answer = pb_ring_live(reader->ring, reader->progress.published, live);
	int ret;

	pb_fence();
	ret = pb_control_read(&reader->progress, reader->ring->control);
	if (ret || reader->progress.state == PB_RING_RUNNING)
		return ret ? ret : answer;

	/* The ring ended meanwhile, so that answer may be from after a reset of the card. */
	*live = 0;
	return 0;
}

/* Bring the reader's progress up to date, and find the first position that is still intact. */
static int memory_map(struct physbuf_reader *reader, uint64_t *intact)
{
	const struct pb_ring_config *config = &reader->ring->config;
	struct pb_progress *progress = &reader->progress;
	uint64_t live = 0, reach;
	int ret = pb_control_read(progress, reader->ring->control);

	if (!ret && config->writer == PHYSBUF_WRITER_WATCHED_CARD &&
	    progress->state == PB_RING_RUNNING)
		ret = ask_card(reader, &live);
	if (ret)
		return ret;

	reach = MAX(progress->published, live) + config->lead;
	reach = MAX(reach, progress->claimed);
	*intact = is_unbounded(reader) ? progress->published : reach - MIN(reach, config->size);
	return 0;
}

/*
 * The oldest intact block is the next to be overwritten, so a reader that is slower than the writer
 * would tear every block that it resumed at. Each tear therefore widens a margin, up to the newest.
 */
static uint64_t next_block(const struct physbuf_reader *reader, uint64_t intact)
{
	uint64_t block = reader->block_size, published = reader->progress.published;
	uint64_t start = MAX(reader->acquired, pb_round_up(intact, block));
	uint64_t newest = pb_round_down(published - MIN(published, block), block);

	if (reader->progress.state != PB_RING_RUNNING ||
	    (start == reader->acquired && start != reader->torn_until))
		return start;
	return MAX(start, MIN(pb_round_up(intact + reader->margin, block), newest));
}

static int end_of_stream(struct physbuf_reader *reader)
{
	uint64_t end = reader->progress.published;

	if (end > reader->acquired) {
		reader->lost += end - reader->acquired;
		reader->acquired = end;
	}
	if (reader->progress.state == PB_RING_FINISHED)
		return pb_fail(-ENODATA, "the stream was finished at position %" PRIu64, end);
	return pb_fail(-EOWNERDEAD,
		       "the ring's writer %s at position %" PRIu64 "; open the ring again once it "
		       "has a writer",
		       reader->progress.state == PB_RING_REPLACED ?
			       "was replaced by a new one" :
			       "died, or closed it without physbuf_ring_finish(),",
		       end);
}

/* -EAGAIN, with no message, if it must wait. *@wanted is the end of the block that comes next. */
static int try_acquire(struct physbuf_reader *reader, struct physbuf_span *span, uint64_t *wanted)
{
	uint64_t intact, start, end;
	int ret = memory_map(reader, &intact);

	if (ret)
		return ret;
	start = next_block(reader, intact);
	*wanted = start + reader->block_size;
	end = MIN(*wanted, reader->progress.published);
	if (reader->progress.state == PB_RING_RUNNING && end < *wanted)
		return -EAGAIN;
	if (end <= start)
		return end_of_stream(reader);

	ret = pb_ring_sync(reader->ring, start, end - start, PB_FOR_CPU);
	if (ret)
		return ret;
	*span = pb_ring_span(reader->ring, reader->mirror, start, end - start);
	span->skipped = start - reader->acquired;
	reader->lost += span->skipped;
	reader->acquired = end;
	*wanted += reader->block_size;
	return 0;
}

static int check_reader(const struct physbuf_reader *reader)
{
	return pb_ring_check(reader ? reader->ring : NULL);
}

int physbuf_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms), wanted = 0;
	int ret = check_reader(reader);

	if (ret)
		return ret;
	if (!span)
		return pb_fail(-EINVAL, "there is nowhere to put the span; pass its address");
	do {
		pthread_mutex_lock(&reader->lock);
		ret = try_acquire(reader, span, &wanted);
		if (ret == -EAGAIN)
			reader->margin = 0; /* it has caught up */
		pb_notifier_set_position(reader->notifier, wanted);
		pthread_mutex_unlock(&reader->lock);
		if (ret != -EAGAIN)
			return ret;
	} while (pb_ring_wait(reader->ring, PB_WANT_DATA, wanted, deadline, NULL));

	return pb_fail(-ETIMEDOUT,
		       "the block that ends at position %" PRIu64 " was not published in %d ms; "
		       "wait longer, or check the writer",
		       wanted, timeout_ms);
}

static bool is_oldest(const struct physbuf_reader *reader, const struct physbuf_span *span)
{
	return span->position - span->skipped == reader->released &&
	       span->position >= reader->released && span->position < reader->acquired &&
	       span->size == MIN(reader->block_size, reader->progress.published - span->position);
}

static int check_oldest(const struct physbuf_reader *reader, const struct physbuf_span *span)
{
	if (span && is_oldest(reader, span))
		return 0;
	return pb_fail(-EINVAL,
		       "that is not the oldest span that the reader holds, after position %" PRIu64
		       "; release each span once, unchanged and in order",
		       reader->released);
}

static int torn(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	/* Spans that were out together are torn by one delay, which counts once. */
	if (span->position >= reader->torn_until && reader->margin < reader->ring->config.size)
		reader->margin = 2 * reader->margin + reader->block_size;
	reader->torn_until = reader->acquired;

	return pb_fail(-ESTALE,
		       "the %zu bytes at position %" PRIu64 " may have been overwritten while they "
		       "were read; discard them, and %s",
		       span->size, span->position,
		       is_unbounded(reader) ? "open the ring again, as its writer is gone" :
					      "read faster or use a larger ring");
}

static int judge(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	uint64_t intact;
	/* This is also the fence that keeps the caller's reads ahead of the survey. */
	int ret = pb_ring_sync(reader->ring, span->position, span->size, PB_FOR_DEVICE);

	if (ret)
		return ret;
	/* A card outlives the process that reports for it, and then the ledger stands still. */
	if (runs_free(reader->ring))
		pb_ring_check_writer_alive(reader->ring);
	ret = memory_map(reader, &intact);
	if (ret)
		return ret;
	return span->position < intact || is_unbounded(reader) ? torn(reader, span) : 0;
}

static int release(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	struct pb_control *control = reader->ring->control;
	int ret = check_oldest(reader, span);

	if (ret)
		return ret;
	ret = judge(reader, span);
	if (ret)
		reader->lost += span->size;

	reader->released = span->position + span->size;
	if (reader->slot >= 0) {
		control->slots[reader->slot].released = reader->released;
		pb_wake(&control->space_futex);
	}
	return ret;
}

int physbuf_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	int ret = check_reader(reader);

	if (ret)
		return ret;
	pthread_mutex_lock(&reader->lock);
	ret = release(reader, span);
	pthread_mutex_unlock(&reader->lock);
	return ret;
}

uint64_t physbuf_reader_lost(const struct physbuf_reader *reader)
{
	return reader ? reader->lost : 0;
}

int physbuf_reader_fd(struct physbuf_reader *reader, int *fd)
{
	int ret = check_reader(reader);

	if (ret)
		return ret;
	pthread_mutex_lock(&reader->lock);
	ret = pb_notifier_fd(&reader->notifier, fd, reader->ring, PB_WANT_DATA,
			     reader->acquired + reader->block_size);
	pthread_mutex_unlock(&reader->lock);
	return ret;
}

static int fit_to_ring(struct physbuf_reader *reader)
{
	struct physbuf_ring *ring = reader->ring;
	uint64_t most = ring->config.size - ring->config.lead;
	int ret = 0;

	if (!reader->block_size || reader->block_size > most)
		return pb_fail(-EINVAL,
			       "a block of %zu bytes does not fit a ring of %" PRIu64
			       " with a lead "
			       "of %" PRIu64 "; use 1 to %" PRIu64 " bytes",
			       reader->block_size, ring->config.size, ring->config.lead, most);

	pthread_mutex_lock(&ring->lock);
	if (ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD && !ring->live_position)
		ret = pb_fail(-EINVAL, "only the card's live position shows what is torn in this "
				       "ring; call physbuf_ring_watch() on this handle first");
	else if (ring->config.size % reader->block_size)
		ret = pb_mirror_get(&reader->mirror, ring, reader->block_size);
	pthread_mutex_unlock(&ring->lock);
	return ret;
}

/*
 * Hold everything first, and only then see where the stream is. A claim that missed the hold ends
 * within a lap of what was published before it, and so cannot touch what is read from here.
 */
static int take_place(struct physbuf_reader *reader, enum physbuf_reader_mode mode)
{
	struct pb_control *control = reader->ring->control;
	int ret;

	if (mode == PHYSBUF_READER_HOLDS) {
		ret = pb_ring_alloc_slot(reader->ring);
		if (ret < 0)
			return ret;
		reader->slot = ret;
		control->slots[reader->slot].released = 0;
		control->holders |= (uint64_t)1 << reader->slot;
	}

	ret = pb_control_read(&reader->progress, control);
	reader->acquired = pb_round_up(reader->progress.published, reader->block_size);
	reader->released = reader->acquired;
	if (reader->slot >= 0) {
		control->slots[reader->slot].released = reader->released;
		pb_wake(&control->space_futex);
	}
	return ret;
}

int physbuf_reader_open(struct physbuf_reader **reader, struct physbuf_ring *ring,
			size_t block_size, enum physbuf_reader_mode mode)
{
	struct physbuf_reader *handle;
	int ret = pb_ring_check(ring);

	if (ret)
		return ret;
	if (!reader || (unsigned int)mode > PHYSBUF_READER_LOSSY)
		return pb_fail(-EINVAL,
			       "cannot open a reader in mode %d; pass the handle's address, and "
			       "one of enum physbuf_reader_mode",
			       (int)mode);

	handle = malloc(sizeof(*handle));
	if (!handle)
		return pb_fail(-ENOMEM, "out of memory for a reader's handle");
	*handle = (struct physbuf_reader){ .ring = ring,
					   .block_size = block_size,
					   .slot = -1,
					   .lock = PTHREAD_MUTEX_INITIALIZER };
	ring->references++;

	ret = fit_to_ring(handle);
	if (!ret)
		ret = take_place(handle, mode);
	if (ret)
		physbuf_reader_close(handle);
	else
		*reader = handle;
	return ret;
}

void physbuf_reader_close(struct physbuf_reader *reader)
{
	if (!reader)
		return;
	pb_notifier_close(reader->notifier);
	if (reader->slot >= 0 && !pb_ring_inherited(reader->ring))
		pb_ring_free_slot(reader->ring, reader->slot);
	pb_ring_put(reader->ring);
	free(reader);
}
