/* SPDX-License-Identifier: MIT */
#include "feed/feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "alloc/alloc.h"
#include "copy/copy.h"
#include "thread/thread.h"

#define NONE UINT32_MAX

/*
 * Asking whether an event is done costs about as much as recording it. So releases on one stream
 * share an event, up to this fraction of the slots, and a deep feed needs only a few events.
 */
#define SHARED_FRACTION 16
#define EVENTS_AT_OPEN 32

/* An event that completes wakes nobody, so a waiter polls this often while one is pending. */
#define POLL_NS 20000
#define IDLE_NS (1000 * PB_MILLISECOND)

/* A span that was handed out. */
struct pb_loan {
	_Atomic uint64_t end; /* its end in the stream, or 0 once it is released */
	uint32_t count;
	uint32_t next; /* in its release */
};

/* Spans that were released on one stream, and are free once @event is done. */
struct pb_release {
	TAILQ_ENTRY(pb_release) link;
	struct pb_stream_event event;
	uint64_t stream_id; /* 0 if the stream is known to be done */
	uint32_t first_loan;
	uint32_t count; /* of slots */
};

/* The first slot from @start, and before @end, that is @busy or not. @end if there is none. */
static uint32_t find_slot(const struct pb_slots *slots, uint32_t start, uint32_t end, bool busy)
{
	while (start < end) {
		uint64_t word =
			(busy ? slots->busy[start / 64] : ~slots->busy[start / 64]) >> start % 64;

		if (word)
			return MIN(start + (uint32_t)__builtin_ctzll(word), end);
		start += 64 - start % 64;
	}
	return end;
}

uint32_t pb_slots_find(const struct pb_slots *slots, uint32_t limit, uint32_t *first)
{
	*first = find_slot(slots, slots->cursor, slots->count, false);
	if (*first == slots->count)
		*first = find_slot(slots, 0, slots->count, false);
	return find_slot(slots, *first, MIN(*first + limit, slots->count), true) - *first;
}

static void flip_bits(struct pb_slots *slots, uint32_t first, uint32_t count)
{
	for (uint32_t bits; count; first += bits, count -= bits) {
		bits = MIN(count, 64 - first % 64);
		slots->busy[first / 64] ^= UINT64_MAX >> (64 - bits) << first % 64;
	}
}

void pb_slots_alloc(struct pb_slots *slots, uint32_t first, uint32_t count)
{
	flip_bits(slots, first, count);
	slots->free_count -= count;
	slots->cursor = first + count;
}

void pb_slots_free(struct pb_slots *slots, uint32_t first, uint32_t count)
{
	flip_bits(slots, first, count);
	slots->free_count += count;
}

void pb_slots_lend(struct pb_slots *slots, const struct physbuf_span *span, uint32_t first,
		   uint32_t count)
{
	slots->loans[first].count = count;
	slots->loans[first].end = span->position + span->size;
}

static int add_spare(struct pb_slots *slots)
{
	struct pb_release *release = calloc(1, sizeof(*release));

	if (!release)
		return pb_fail(-ENOMEM, "out of memory to track a feed's released blocks");
	TAILQ_INSERT_HEAD(&slots->spare, release, link);
	return 0;
}

/* The newest pending release on that stream, if @count more slots may join it. */
static struct pb_release *find_shared(struct pb_slots *slots, uint64_t stream_id, uint32_t count)
{
	struct pb_release *release = TAILQ_LAST(&slots->pending, pb_release_list);

	while (release && release->stream_id != stream_id)
		release = TAILQ_PREV(release, pb_release_list, link);
	return release && release->count + count <= slots->count / SHARED_FRACTION ? release : NULL;
}

static int add_release(struct pb_slots *slots, uint32_t first, const struct pb_cuda_scope *scope,
		       struct CUstream_st *stream, uint64_t stream_id)
{
	struct pb_loan *loan = &slots->loans[first];
	struct pb_release *shared = find_shared(slots, stream_id, loan->count), *release;
	int ret = shared || !TAILQ_EMPTY(&slots->spare) ? 0 : add_spare(slots);

	release = shared ? shared : TAILQ_FIRST(&slots->spare);
	if (!ret && stream_id)
		ret = pb_stream_event_record(&release->event, scope, stream);
	if (ret)
		return ret;

	if (!shared) {
		TAILQ_REMOVE(&slots->spare, release, link);
		TAILQ_INSERT_TAIL(&slots->pending, release, link);
		release->stream_id = stream_id;
		release->first_loan = NONE;
		release->count = 0;
	}
	loan->next = release->first_loan;
	release->first_loan = first;
	release->count += loan->count;
	return 0;
}

static int release_on_stream(struct pb_slots *slots, uint32_t first, struct CUstream_st *stream)
{
	struct pb_cuda_scope scope;
	uint64_t stream_id = 0;
	int ret = pb_enter_stream(&scope, stream, slots->memory->mem.gpu);

	if (ret)
		return ret;
	ret = scope.foreign ? pb_cuda_stream_wait(stream) : pb_cuda_stream_id(stream, &stream_id);
	if (!ret) {
		pthread_mutex_lock(&slots->lock);
		ret = add_release(slots, first, &scope, stream, stream_id);
		pthread_mutex_unlock(&slots->lock);
		pb_wake(&slots->futex);
	}
	pb_cuda_leave(&scope);
	return ret;
}

int pb_slots_release(struct pb_slots *slots, const struct physbuf_span *span,
		     struct CUstream_st *stream)
{
	uintptr_t offset = (uintptr_t)span->data - (uintptr_t)pb_slot_data(slots, 0);
	uint64_t end = span->position + span->size;
	size_t first = offset / slots->stride;
	int ret;

	/* The position tells a second release from that of the slot's next span. */
	if (first >= slots->count || offset % slots->stride || !end ||
	    !atomic_compare_exchange_strong(&slots->loans[first].end, &end, 0))
		return pb_fail(-EINVAL,
			       "the feed has no span out at %p for position %" PRIu64 "; release "
			       "each one once, unchanged",
			       span->data, span->position);

	ret = release_on_stream(slots, (uint32_t)first, stream);
	if (ret)
		slots->loans[first].end = end;
	return ret;
}

static void complete_release(struct pb_slots *slots, struct pb_release *release)
{
	for (uint32_t i = release->first_loan; i != NONE; i = slots->loans[i].next)
		pb_slots_free(slots, i, slots->loans[i].count);
	TAILQ_REMOVE(&slots->pending, release, link);
	TAILQ_INSERT_HEAD(&slots->spare, release, link);
}

int pb_slots_reclaim(struct pb_slots *slots, const struct pb_cuda_scope *scope)
{
	uint64_t unfinished[2] = { 0 }; /* streams whose later releases need no query */
	int ret = 0;

	pthread_mutex_lock(&slots->lock);
	for (struct pb_release *release = TAILQ_FIRST(&slots->pending), *next; release;
	     release = next) {
		uint64_t id = release->stream_id;
		int done = 1;

		next = TAILQ_NEXT(release, link);
		if (id && (id == unfinished[0] || id == unfinished[1]))
			continue;
		if (id)
			done = pb_stream_event_done(&release->event, scope);

		/* After a fault the stream has stopped for good, so its slots are free too. */
		if (done)
			complete_release(slots, release);
		else
			unfinished[unfinished[0] != 0] = id;
		if (done < 0)
			ret = done;
	}
	pthread_mutex_unlock(&slots->lock);
	return ret;
}

static bool has_pending(struct pb_slots *slots)
{
	bool pending;

	pthread_mutex_lock(&slots->lock);
	pending = !TAILQ_EMPTY(&slots->pending);
	pthread_mutex_unlock(&slots->lock);
	return pending;
}

int pb_slots_wait(struct pb_slots *slots, const struct pb_cuda_scope *scope, uint64_t deadline,
		  const _Atomic bool *interrupted)
{
	while (!slots->free_count) {
		uint64_t now = pb_now_ns();
		uint32_t prepared;
		int state = pb_cancel_disable(), ret = pb_slots_reclaim(slots, scope);

		pb_cancel_restore(&state);
		if (ret || slots->free_count)
			return ret;
		if (*interrupted)
			return -EINTR;
		if (now >= deadline)
			return pb_fail(
				-ETIMEDOUT,
				"all %u of the feed's blocks stayed in use; release each one, "
				"and wait longer for the kernels or use a deeper feed",
				slots->count);
		prepared = pb_wait_prepare(&slots->futex);
		pb_wait(&slots->futex, prepared,
			MIN(deadline - now, has_pending(slots) ? POLL_NS : IDLE_NS));
	}
	return 0;
}

int pb_slots_init(struct pb_slots *slots, size_t stride, uint32_t count,
		  const struct pb_cuda_scope *scope)
{
	int ret;

	*slots = (struct pb_slots){ .stride = stride,
				    .count = count,
				    .free_count = count,
				    .lock = PTHREAD_MUTEX_INITIALIZER };
	TAILQ_INIT(&slots->pending);
	TAILQ_INIT(&slots->spare);
	if (stride > PB_SIZE_MAX / count)
		return pb_fail(-ENOMEM, "no GPU holds %u blocks of %zu bytes; use a shallower feed",
			       count, stride);
	ret = physbuf_openf(&slots->memory, "gpu:%zu,gpu=%d", stride * count, scope->gpu);
	if (ret)
		return ret;

	slots->loans = malloc(count * sizeof(*slots->loans));
	slots->busy = calloc(pb_div_up(count, 64), sizeof(*slots->busy));
	if (!slots->loans || !slots->busy)
		return pb_fail(-ENOMEM, "out of memory to track %u blocks; use a shallower feed",
			       count);

	/* Unlike calloc(), this faults the pages in now, and not while the stream runs. */
	for (uint32_t i = 0; i < count; i++)
		slots->loans[i] = (struct pb_loan){ .next = NONE };

	for (uint32_t i = 0; i < MIN(count, EVENTS_AT_OPEN) && !ret; i++) {
		ret = add_spare(slots);
		if (!ret)
			ret = pb_stream_event_prepare(&TAILQ_FIRST(&slots->spare)->event, scope);
	}
	return ret;
}

void pb_slots_destroy(struct pb_slots *slots, const struct pb_cuda_scope *scope)
{
	bool inherited = slots->memory && slots->memory->fork_depth != pb_fork_depth();

	/* In a child, another thread may have been changing the lists at the time of the fork. */
	if (!inherited) {
		TAILQ_CONCAT(&slots->spare, &slots->pending, link);
		for (struct pb_release *release = TAILQ_FIRST(&slots->spare), *next; release;
		     release = next) {
			next = TAILQ_NEXT(release, link);
			pb_stream_event_destroy(&release->event, scope);
			free(release);
		}
	}
	physbuf_close(slots->memory);
	free(slots->busy);
	free(slots->loans);
}
