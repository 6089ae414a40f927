/* SPDX-License-Identifier: MIT */
/* A feed's GPU memory, and its way to the application and back. */

#include "feed/feed.h"
#include "thread/thread.h"

#define NONE UINT32_MAX

/*
 * Asking whether an event is done costs about as much as recording it. So releases on one stream
 * share an event, up to this fraction of the slots, and a deep feed needs only a few events.
 */
#define SHARED_FRACTION 16
#define EVENTS_AT_OPEN 32

/* A span that was handed out. Once it is released, it heads a chain of those that it stands for. */
struct pb_slot_span {
	_Atomic uint64_t end;  /* its end in the stream, or 0 once it is released */
	uint32_t count, total; /* its own slots, and those of the chain */
	uint32_t next;
	bool all_streams;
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

void pb_slots_hand_out(struct pb_slots *slots, const struct physbuf_span *span, uint32_t first,
		       uint32_t count)
{
	struct pb_slot_span *out = &slots->spans[first];

	out->count = out->total = count;
	out->next = NONE;
	out->all_streams = false;
	out->end = span->position + span->size;
}

static void free_chain(void *owner, uint32_t first)
{
	struct pb_slots *slots = owner;

	for (uint32_t i = first; i != NONE; i = slots->spans[i].next) {
		pb_slots_free(slots, i, slots->spans[i].count);
		if (slots->spans[i].all_streams)
			slots->after_all_streams--;
	}
}

static bool join_chain(void *owner, uint32_t first, uint32_t older)
{
	struct pb_slots *slots = owner;
	struct pb_slot_span *span = &slots->spans[first];
	uint32_t total = span->total + slots->spans[older].total;

	if (span->all_streams || total > slots->count / SHARED_FRACTION)
		return false;
	span->next = older;
	span->total = total;
	return true;
}

static int defer(struct pb_slots *slots, uint32_t first, struct CUstream_st *stream)
{
	return pb_deferred_add(&slots->deferred, first, slots->memory, stream,
			       slots->memory->mem.gpu);
}

static void push_unrecorded(struct pb_slots *slots, uint32_t first)
{
	struct pb_slot_span *last = &slots->spans[first];
	uint32_t top = slots->unrecorded;

	while (last->next != NONE)
		last = &slots->spans[last->next];
	do
		last->next = top;
	while (!atomic_compare_exchange_weak(&slots->unrecorded, &top, first));
}

/* The caller may be a destructor that runs during a graph capture, so CUDA is left for later. */
static void release_context(struct pb_slots *slots, uint32_t first)
{
	slots->spans[first].all_streams = true;
	slots->after_all_streams++;
	slots->unrecorded_count += slots->spans[first].count;
	push_unrecorded(slots, first);
	pb_wake(&slots->deferred.futex);
}

int pb_slots_release(struct pb_slots *slots, const struct physbuf_span *span,
		     struct CUstream_st *stream)
{
	uintptr_t offset = (uintptr_t)span->data - (uintptr_t)pb_slot_data(slots, 0);
	uint64_t end = span->position + span->size;
	size_t first = offset / slots->stride;
	int ret = 0;

	/* The position tells a second release from that of the slot's next span. */
	if (first >= slots->count || offset % slots->stride || !end ||
	    !atomic_compare_exchange_strong(&slots->spans[first].end, &end, 0))
		return pb_fail(-EINVAL,
			       "the feed has no span out at %p for position %" PRIu64 "; release "
			       "each one once, unchanged",
			       span->data, span->position);

	if (stream == PB_ALL_STREAMS)
		release_context(slots, (uint32_t)first);
	else
		ret = defer(slots, (uint32_t)first, stream);
	if (ret)
		slots->spans[first].end = end;
	return ret;
}

int pb_slots_record(struct pb_slots *slots, bool urgent)
{
	bool due = slots->unrecorded_count >= slots->count / SHARED_FRACTION &&
		   pb_cuda_records_all_streams();
	uint32_t first;
	int ret;

	if (slots->unrecorded == NONE || !(urgent || due))
		return 0;
	slots->unrecorded_count = 0;
	first = atomic_exchange(&slots->unrecorded, NONE);
	ret = defer(slots, first, PB_ALL_STREAMS);
	if (ret)
		push_unrecorded(slots, first);
	if (ret == -EOPNOTSUPP)
		pb_append_message(", or release each block on the one stream that uses it");
	return ret;
}

int pb_slots_time_out(const struct pb_slots *slots)
{
	if (slots->after_all_streams)
		return pb_fail(
			-ETIMEDOUT,
			"all %u of the feed's blocks stayed in use, and the released ones wait "
			"for the work of every stream, which never ends while a resident kernel "
			"runs; wait longer, or release each block on the one stream that uses it",
			slots->count);
	return pb_fail(-ETIMEDOUT,
		       "all %u of the feed's blocks stayed in use; release each one, and wait "
		       "longer for the kernels or use a deeper feed",
		       slots->count);
}

int pb_slots_init(struct pb_slots *slots, size_t stride, uint32_t count,
		  const struct pb_cuda_scope *scope)
{
	static const struct pb_deferred_ops ops = { free_chain, join_chain,
						    .frees_after_fault = true };
	int ret;

	*slots = (struct pb_slots){
		.stride = stride, .count = count, .free_count = count, .unrecorded = NONE
	};
	pb_deferred_init(&slots->deferred, &ops, slots);
	if (stride > PB_SIZE_MAX / count)
		return pb_fail(-ENOMEM, "no GPU holds %u blocks of %zu bytes; use a shallower feed",
			       count, stride);
	ret = physbuf_openf(&slots->memory, "gpu:%zu,gpu=%d", stride * count, scope->gpu);
	if (ret)
		return ret;

	slots->spans = malloc(count * sizeof(*slots->spans));
	slots->busy = calloc(pb_div_up(count, 64), sizeof(*slots->busy));
	if (!slots->spans || !slots->busy)
		return pb_fail(-ENOMEM, "out of memory to track %u blocks; use a shallower feed",
			       count);

	/* Unlike calloc(), this faults the pages in now, and not while the stream runs. */
	for (uint32_t i = 0; i < count; i++)
		slots->spans[i] = (struct pb_slot_span){ .next = NONE };
	return pb_deferred_reserve(&slots->deferred, MIN(count, EVENTS_AT_OPEN), scope);
}

void pb_slots_destroy(struct pb_slots *slots, const struct pb_cuda_scope *scope)
{
	/* In a child, another thread may have been changing the list at the time of the fork. */
	if (slots->memory && !pb_inherited(slots->memory))
		pb_deferred_destroy(&slots->deferred, scope);
	physbuf_close(slots->memory);
	free(slots->busy);
	free(slots->spans);
}
