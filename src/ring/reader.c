/* SPDX-License-Identifier: MIT */
/*
 * The readers of a ring buffer.
 *
 * The write limit is the position that the writer cannot have passed: the end of its claims, or its
 * lead (the maximum bytes in flight) past the published position or the card's live position. A
 * byte is intact while the write limit is at most one ring size ahead of it. The limit only rises,
 * and it rises before the writer gets there. So, as with a seqlock, a span that is intact after it
 * was read was intact during the whole read.
 */
#include "ring/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "ring/control_file.h"
#include "ring/mirror.h"
#include "ring/notifier.h"

static bool writes_without_claims(const struct physbuf_ring *ring)
{
	return ring->config.lead || ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD;
}

/* Whether the control block has stopped tracking whatever writes to the memory. */
static bool write_limit_unknown(const struct physbuf_reader *reader)
{
	return reader->progress.state == PB_RING_REPLACED ||
	       (reader->progress.state == PB_RING_ABANDONED && writes_without_claims(reader->ring));
}

static int read_card_position(struct physbuf_reader *reader, uint64_t *live)
{
	int card_error, ret;

	/* The card's counter may be in a mapping whose loads are weakly ordered. */
	pb_fence();
	card_error = pb_ring_card_position(reader->ring, reader->progress.published, live);
	pb_fence();
	ret = pb_control_read(&reader->progress, reader->ring->control);
	if (ret || reader->progress.state == PB_RING_RUNNING)
		return ret ? ret : card_error;

	/* The stream ended meanwhile, so the position may be from after a reset of the card. */
	*live = 0;
	return 0;
}

/* Update the reader's copy of the progress, and find the lowest position that is still intact. */
static inline int find_oldest_intact(struct physbuf_reader *reader, uint64_t *intact)
{
	const struct pb_ring_config *config = &reader->ring->config;
	struct pb_progress *progress = &reader->progress;
	uint64_t live = 0, write_limit;
	int ret = pb_control_read(progress, reader->ring->control);

	if (!ret && config->writer == PHYSBUF_WRITER_WATCHED_CARD &&
	    progress->state == PB_RING_RUNNING)
		ret = read_card_position(reader, &live);
	if (ret)
		return ret;

	write_limit = MAX(progress->published, live) + config->lead;
	write_limit = MAX(write_limit, progress->claimed);
	*intact = write_limit_unknown(reader) ? progress->published :
						write_limit - MIN(write_limit, config->size);
	return 0;
}

/*
 * Choose the position of the next block. The oldest intact block is the next to be overwritten, so
 * a reader that is slower than the writer would lose every block if it always resumed there. Each
 * torn span therefore widens a margin that the reader skips, up to the newest block.
 */
static uint64_t next_block(const struct physbuf_reader *reader, uint64_t intact)
{
	uint64_t block = reader->block_size, published = reader->progress.published;
	uint64_t start = MAX(intact, reader->counted), newest;

	if (likely(start == reader->acquired && start != reader->torn_until))
		return start;
	if (start != reader->acquired)
		start = pb_round_up(start, block);
	if (reader->progress.state != PB_RING_RUNNING)
		return start;
	newest = pb_round_down(published - MIN(published, block), block);
	return MAX(start, MIN(pb_round_up(intact + reader->margin, block), newest));
}

/* Count what is published before @position, and was not acquired, as lost. */
static inline void skip_to(struct physbuf_reader *reader, uint64_t position)
{
	position = MIN(position, reader->progress.published);
	if (unlikely(position > reader->counted)) {
		reader->lost += position - reader->counted;
		reader->counted = position;
	}
}

static int end_of_stream(struct physbuf_reader *reader)
{
	uint64_t end = reader->progress.published;

	skip_to(reader, end);
	reader->acquired = reader->counted;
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

/* How many bytes to take at @start, which has a whole block published. 0 means to wait for more. */
static size_t span_size(const struct physbuf_reader *reader, uint64_t start, size_t min_blocks,
			size_t max_blocks)
{
	uint64_t ring_size = reader->ring->config.size, ready, limit;

	if (max_blocks == 1)
		return reader->block_size;
	ready = (reader->progress.published - start) / reader->block_size;
	limit = MIN(max_blocks, MAX((ring_size - start % ring_size) / reader->block_size, 1));
	if (ready < MIN(min_blocks, limit) && reader->progress.state == PB_RING_RUNNING)
		return 0;
	return MIN(ready, limit) * reader->block_size;
}

/* Returns -EAGAIN, with no message, if it must wait. */
static inline int try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			      size_t min_blocks, size_t max_blocks)
{
	uint64_t intact, start;
	size_t size;
	int ret = find_oldest_intact(reader, &intact);

	if (ret)
		return ret;
	start = next_block(reader, intact);
	skip_to(reader, start);
	reader->wanted = start + reader->block_size;
	if (reader->wanted <= reader->progress.published) {
		size = span_size(reader, start, min_blocks, max_blocks);
		if (!size)
			return -EAGAIN;
	} else if (reader->progress.state == PB_RING_RUNNING) {
		reader->margin = 0; /* the reader has caught up */
		return -EAGAIN;
	} else if (start < reader->progress.published) {
		size = reader->progress.published - start;
	} else {
		return end_of_stream(reader);
	}

	ret = pb_ring_sync(reader->ring, start, size, PB_FOR_CPU);
	if (ret)
		return ret;
	*span = pb_ring_span(reader->ring, reader->mirror, start, size);
	span->skipped = start - reader->acquired;
	reader->acquired = reader->counted = start + size;
	reader->wanted = reader->acquired + reader->block_size;
	return 0;
}

/* The position at which the reader's descriptor becomes readable. */
static uint64_t readable_at(const struct physbuf_reader *reader)
{
	return reader->prefetched ? 0 : MAX(reader->wanted, reader->acquired + reader->block_size);
}

struct request {
	size_t min_blocks, max_blocks;
	bool prefetch;
	uint64_t wanted; /* set to the position to wait for */
};

static int lock_and_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			    struct request *request)
{
	int ret;

	pb_mutex_lock(&reader->lock);
	ret = try_acquire(reader, span, request->min_blocks, request->max_blocks);
	reader->prefetched |= !ret && request->prefetch;
	request->wanted = reader->wanted;
	if (unlikely(reader->notifier))
		pb_notifier_set_position(reader->notifier, readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return ret;
}

static void format_not_published(uint64_t position, uint64_t timeout_ms)
{
	pb_set_message("the block that ends at position %" PRIu64 " was not published in %" PRIu64
		       " ms; wait longer, or check the writer",
		       position, timeout_ms);
}

static int wait_and_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			    struct request *request, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms);
	/* A feed queues blocks ahead of their use, so it gains nothing from spinning. */
	bool may_spin = timeout_ms && !request->prefetch, ready;
	struct physbuf_ring *ring = reader->ring;
	int ret = -EAGAIN;

	do {
		ready = (may_spin &&
			 pb_ring_spin(ring, PB_RING_DATA, request->wanted, &reader->spin)) ||
			pb_ring_wait(ring, PB_RING_DATA, request->wanted, deadline, NULL);
		/* Even a wait that timed out ends with a look at what was lost meanwhile. */
		if (ready || timeout_ms)
			ret = lock_and_acquire(reader, span, request);
	} while (ret == -EAGAIN && ready);

	if (ret != -EAGAIN)
		return ret;
	return pb_fail_deferred(-ETIMEDOUT, format_not_published, request->wanted,
				(uint64_t)timeout_ms);
}

static inline int acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			  struct request *request, int timeout_ms)
{
	int ret = lock_and_acquire(reader, span, request);

	return ret == -EAGAIN ? wait_and_acquire(reader, span, request, timeout_ms) : ret;
}

int pb_reader_try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			  size_t min_blocks, size_t max_blocks)
{
	return lock_and_acquire(reader, span,
				&(struct request){ min_blocks, max_blocks, .prefetch = true });
}

int pb_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, size_t max_blocks,
		      int timeout_ms)
{
	return acquire(reader, span, &(struct request){ 1, max_blocks, .prefetch = true },
		       timeout_ms);
}

void pb_reader_prefetch_done(struct physbuf_reader *reader)
{
	pb_mutex_lock(&reader->lock);
	reader->prefetched = false;
	pb_notifier_set_position(reader->notifier, readable_at(reader));
	pb_mutex_unlock(&reader->lock);
}

uint64_t pb_reader_backlog(struct physbuf_reader *reader)
{
	uint64_t backlog;

	pb_mutex_lock(&reader->lock);
	backlog = reader->progress.published - MIN(reader->progress.published, reader->acquired);
	pb_mutex_unlock(&reader->lock);
	return backlog;
}

static int check_reader(const struct physbuf_reader *reader)
{
	return pb_ring_check(reader ? reader->ring : NULL);
}

int physbuf_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, int timeout_ms)
{
	int ret = check_reader(reader);

	if (ret)
		return ret;
	if (!span)
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the span's address");
	return acquire(reader, span, &(struct request){ 1, .max_blocks = 1 }, timeout_ms);
}

static bool is_oldest(const struct physbuf_reader *reader, const struct physbuf_span *span)
{
	return span->position - span->skipped == reader->released &&
	       span->position >= reader->released && span->position < reader->acquired &&
	       span->size == MIN(reader->block_size, reader->progress.published - span->position);
}

/* Sets *@stale to the bytes of @span's leading blocks that may have been overwritten. */
static inline int find_stale(struct physbuf_reader *reader, const struct physbuf_span *span,
			     size_t *stale)
{
	uint64_t intact;
	/* The sync is also the barrier that orders the caller's reads before the overrun check. */
	int ret = pb_ring_sync(reader->ring, span->position, span->size, PB_FOR_DEVICE);

	*stale = span->size;
	if (ret)
		return ret;
	/* A card keeps writing after its process dies, while the control block stops advancing. */
	if (writes_without_claims(reader->ring))
		pb_ring_check_writer_alive(reader->ring);
	ret = find_oldest_intact(reader, &intact);
	if (ret || write_limit_unknown(reader))
		return ret;
	if (intact <= span->position)
		*stale = 0;
	else
		*stale = MIN(pb_round_up(intact - span->position, reader->block_size), span->size);
	return 0;
}

/* One delay tears every span that is held at the time, but widens the margin only once. */
static void widen_margin(struct physbuf_reader *reader, const struct physbuf_span *span,
			 size_t stale)
{
	if (span->position >= reader->torn_until && reader->margin < reader->ring->config.size)
		reader->margin = 2 * reader->margin + pb_round_up(stale, reader->block_size);
	reader->torn_until = reader->acquired;
}

/* For a holding reader, this lets the writer reuse the ring up to @position. */
static void set_released(struct physbuf_reader *reader, uint64_t position)
{
	reader->released = position;
	if (reader->slot >= 0)
		pb_ring_set_released(reader->ring->control, reader->slot, position);
}

static inline int release(struct physbuf_reader *reader, const struct physbuf_span *span,
			  size_t *stale)
{
	int ret = find_stale(reader, span, stale);

	if (*stale) {
		reader->lost += *stale;
		if (!ret)
			widen_margin(reader, span, *stale);
	}
	set_released(reader, span->position + span->size);
	return ret;
}

int pb_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span, size_t *stale)
{
	int ret;

	pb_mutex_lock(&reader->lock);
	ret = release(reader, span, stale);
	pb_mutex_unlock(&reader->lock);
	return ret;
}

static int release_block(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	size_t stale;
	int ret;

	if (!span || !is_oldest(reader, span))
		return pb_fail(-EINVAL,
			       "this is not the reader's oldest span, which follows position "
			       "%" PRIu64 "; release each span once, unchanged and in order",
			       reader->released);
	ret = release(reader, span, &stale);
	if (ret || !stale)
		return ret;
	return pb_fail(-ESTALE,
		       "the %zu bytes at position %" PRIu64 " may have been overwritten while they "
		       "were read; discard them, and %s",
		       span->size, span->position,
		       write_limit_unknown(reader) ? "open the ring again, as its writer is gone" :
						     "read faster or use a larger ring");
}

int physbuf_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span)
{
	int ret = check_reader(reader);

	if (ret)
		return ret;
	pb_mutex_lock(&reader->lock);
	ret = release_block(reader, span);
	pb_mutex_unlock(&reader->lock);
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
	pb_mutex_lock(&reader->lock);
	ret = pb_notifier_fd(&reader->notifier, fd, reader->ring, PB_RING_DATA,
			     readable_at(reader));
	pb_mutex_unlock(&reader->lock);
	return ret;
}

static int prepare_for_block_size(struct physbuf_reader *reader)
{
	struct physbuf_ring *ring = reader->ring;
	uint64_t max_size = ring->config.size - ring->config.lead;
	int ret = 0;

	if (!reader->block_size || reader->block_size > max_size)
		return pb_fail(-EINVAL,
			       "a block of %zu bytes does not fit a ring of %" PRIu64
			       " bytes with a lead of %" PRIu64 "; use 1 to %" PRIu64 " bytes",
			       reader->block_size, ring->config.size, ring->config.lead, max_size);

	pb_mutex_lock(&ring->lock);
	if (ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD && !ring->live_position)
		ret = pb_fail(-EINVAL, "this ring needs the card's live position to detect "
				       "overruns; call physbuf_ring_watch() on this handle first");
	else if (ring->config.size % reader->block_size)
		ret = pb_mirror_get(&reader->mirror, ring, reader->block_size);
	pb_mutex_unlock(&ring->lock);
	return ret;
}

/*
 * A holding reader first holds the whole ring, and only then reads the published position. A claim
 * that did not see the hold ends within one ring size of what was published before it, so it cannot
 * overwrite anything from the start position onwards.
 */
static int set_start_position(struct physbuf_reader *reader, enum physbuf_reader_mode mode)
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
	reader->counted = reader->acquired;
	set_released(reader, reader->acquired);
	return ret;
}

static void destroy(struct physbuf_reader *reader)
{
	pb_notifier_close(reader->notifier);
	if (reader->slot >= 0 && !pb_ring_inherited(reader->ring))
		pb_ring_free_slot(reader->ring, reader->slot);
	pb_ring_put(reader->ring);
	free(reader);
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
	*handle = (struct physbuf_reader){
		.ring = ring, .references = 1, .block_size = block_size, .slot = -1
	};
	ring->references++;

	ret = prepare_for_block_size(handle);
	if (!ret)
		ret = set_start_position(handle, mode);
	if (ret)
		destroy(handle);
	else
		*reader = handle;
	return ret;
}

void physbuf_reader_close(struct physbuf_reader *reader)
{
	if (reader && !--reader->references)
		destroy(reader);
}
