/* SPDX-License-Identifier: MIT */
/*
 * A feed copies a reader's blocks to a GPU, ahead of their use.
 *
 * Each transfer costs about 10 us of CUDA calls whatever its size, so consecutive blocks that are
 * ready go in one. A block is handed out only after its transfer has completed and the reader has
 * checked it for an overrun. So a kernel never sees a torn block, and a slow kernel holds GPU
 * memory but no part of the ring. Only physbuf_feed_acquire() calls the reader, so no worker ever
 * calls a card's position function.
 *
 * A feed that converts counts in the ring's bytes too. Only the span that it hands out does not.
 */

#include "feed/feed.h"
#include "copy/convert.h"

#define DEPTH_MAX (1U << 20)
#define BLOCK_ALIGNMENT 256 /* as cudaMalloc() gives */
#define TRANSFERS_MAX 256

/* The first block of a transfer waits for the last, so an idle feed starts with a small one. */
#define FIRST_TRANSFER_SIZE MIB

/* While this many blocks are on the GPU, acquire asks CUDA about the rest only this often. */
#define PLENTY_OF_BLOCKS 4
#define POLL_INTERVAL_NS 20000

/* Consecutive blocks in adjacent slots. Once it is complete, blocks are taken from its front. */
struct transfer {
	struct physbuf_span span; /* in the ring */
	uint32_t first_slot;
	uint32_t blocks;
	uint32_t cut; /* bytes after the span that made no whole group, and are lost */
};

struct physbuf_feed {
	struct physbuf_reader *reader; /* the feed holds a reference */
	size_t block_size; /* the reader's, or for a frame reader that of the largest frame */
	struct pb_slots slots;
	struct pb_copy_queue *queue;
	struct pb_engine engine;
	bool staged;
	bool contiguous;       /* adjacent slots have no gap between their blocks */
	uint32_t max_blocks;   /* in one transfer */
	uint32_t first_blocks; /* in FIRST_TRANSFER_SIZE */

	/* One acquire runs at a time, and owns what follows. Unlike a mutex, this can time out. */
	_Atomic bool busy;
	_Atomic uint32_t futex;

	uint64_t skipped; /* bytes lost since the last block that was handed out */
	uint32_t ahead;	  /* blocks in all of @transfers */
	uint32_t ready;	  /* blocks in those that are complete */
	uint64_t next_poll;
	struct pb_deferred_error error; /* from the reader, which came after those blocks */
	struct physbuf_span suspect;	/* what an acquire that fails with -EOVERFLOW reports */

	/* Counts of transfers, each no more than the one before. */
	uint64_t started, completed, consumed;
	struct transfer transfers[TRANSFERS_MAX];

	struct pb_block_converter unpack;
};

static bool converts(const struct physbuf_feed *feed)
{
	return feed->unpack.packed;
}

static struct transfer *transfer_at(struct physbuf_feed *feed, uint64_t count)
{
	return &feed->transfers[count % TRANSFERS_MAX];
}

static uint32_t blocks_in(const struct physbuf_feed *feed, size_t size)
{
	return (uint32_t)pb_div_up(size, feed->block_size);
}

/* A transfer grows with the work ahead of it, which hides the time that it takes. */
static uint32_t find_slots(const struct physbuf_feed *feed, uint32_t *first)
{
	uint32_t limit = MIN(MAX(feed->ahead, feed->first_blocks), feed->max_blocks);

	return pb_slots_find(&feed->slots, limit, first);
}

static void start_transfer(struct physbuf_feed *feed, const struct physbuf_span *span,
			   uint32_t first_slot)
{
	size_t block_size = feed->block_size;
	size_t pitch = converts(feed) ? block_size : feed->slots.stride;
	char *dst = converts(feed) ? pb_packed_block(&feed->unpack, first_slot) :
				     pb_slot_data(&feed->slots, first_slot);
	struct pb_rows rows = pb_one_row(dst, span->data, span->size);
	uint32_t blocks = blocks_in(feed, span->size);

	if (blocks > 1 && !feed->contiguous)
		rows = (struct pb_rows){ dst, span->data, pitch, block_size, block_size, blocks };
	*transfer_at(feed, feed->started++) =
		(struct transfer){ *span, first_slot, .blocks = blocks };
	feed->ahead += blocks;
	pb_slots_alloc(&feed->slots, first_slot, blocks);
	pb_frames_keep_for_feed(feed->reader, first_slot);
	pb_copy_queue_add(feed->queue, &rows);
}

/*
 * Start what can be started without waiting.
 *
 * Slots and data often come one block at a time, and taking each at once would never merge any. So
 * a transfer waits until it is half as long as the queue ahead of it. That delays no block: the
 * caller must first work through that queue, and each block that it takes lowers the minimum.
 */
static int start_transfers(struct physbuf_feed *feed, const struct pb_cuda_scope *scope)
{
	while (!feed->error.code && feed->started - feed->consumed < TRANSFERS_MAX &&
	       !pb_copy_queue_is_full(feed->queue)) {
		uint32_t min_blocks = MIN(MAX(feed->ahead / 2, 1), feed->max_blocks), first, count;
		struct physbuf_span span;
		int ret = 0;

		if (feed->slots.free_count < min_blocks)
			ret = pb_deferred_reap(&feed->slots.deferred, SIZE_MAX, scope);
		if (ret || feed->slots.free_count < min_blocks)
			return ret;

		count = find_slots(feed, &first);
		ret = pb_reader_try_acquire(feed->reader, &span, min_blocks, count);
		if (ret) {
			/* The blocks that were fetched before an error are handed out first. */
			pb_error_defer(&feed->error, ret == -EAGAIN ? 0 : ret);
			break;
		}
		start_transfer(feed, &span, first);
	}
	return 0;
}

struct waiter {
	struct physbuf_feed *feed;
	const struct pb_cuda_scope *scope;
};

static int find_free_slot(void *argument)
{
	const struct waiter *waiter = argument;
	struct pb_slots *slots = &waiter->feed->slots;
	int ret = 0;

	if (!slots->free_count) {
		ret = pb_slots_record(slots, true);
		ret = ret ?: pb_deferred_reap(&slots->deferred, SIZE_MAX, waiter->scope);
	}
	if (ret || slots->free_count)
		return ret;
	return pb_reader_take_interrupt(waiter->feed->reader) ?: -EAGAIN;
}

/* Wait for a slot first, so that no part of the ring is held during that wait. */
static int wait_for_blocks(struct waiter *waiter, uint64_t deadline, struct physbuf_span *span,
			   uint32_t *first)
{
	struct physbuf_feed *feed = waiter->feed;
	int ret = pb_deferred_wait(&feed->slots.deferred, find_free_slot, waiter, deadline);

	if (ret)
		return ret == -EAGAIN ? pb_slots_time_out(&feed->slots) : ret;
	ret = pb_reader_acquire(feed->reader, span, find_slots(feed, first), pb_ms_until(deadline));
	if (ret == -EOVERFLOW)
		feed->suspect = *span;
	return ret;
}

static void unlock_feed(struct physbuf_feed *feed)
{
	feed->busy = false;
	pb_wake(&feed->futex);
}

static void cancel_acquire(void *argument)
{
	const struct waiter *waiter = argument;

	pb_reader_prefetch_done(waiter->feed->reader);
	pb_cuda_leave(waiter->scope);
	unlock_feed(waiter->feed);
}

/* No transfer is under way, so the thread may be cancelled while it waits. */
static int wait_and_start(struct physbuf_feed *feed, const struct pb_cuda_scope *scope,
			  uint64_t deadline)
{
	struct waiter waiter = { feed, scope };
	struct physbuf_span span = { 0 };
	uint32_t first = 0;
	int ret;

	pthread_cleanup_push(cancel_acquire, &waiter);
	pb_cancel_restore(&scope->cancel_state);
	ret = wait_for_blocks(&waiter, deadline, &span, &first);
	pb_cancel_disable();
	pthread_cleanup_pop(false);
	if (!ret)
		start_transfer(feed, &span, first);
	return ret;
}

/* Remove the first @size bytes from @transfer. Returns how many blocks that was. */
static uint32_t advance(struct physbuf_feed *feed, struct transfer *transfer, size_t size)
{
	uint32_t blocks = blocks_in(feed, size);

	transfer->span.position += size;
	transfer->span.offset += size;
	transfer->span.size -= size;
	transfer->first_slot += blocks;
	transfer->blocks -= blocks;
	feed->ahead -= blocks;
	return blocks;
}

/* The first @size bytes of a complete @transfer are counted as lost, and will not be handed out. */
static void withhold(struct physbuf_feed *feed, struct transfer *transfer, size_t size)
{
	uint32_t first_slot = transfer->first_slot, blocks = advance(feed, transfer, size);

	transfer->span.skipped += size;
	feed->ready -= blocks;
	pb_slots_free(&feed->slots, first_slot, blocks);
}

/* A frame or the stream's last block, each alone in its @transfer, may end inside a group. */
static void cut_to_groups(struct physbuf_feed *feed, struct transfer *transfer)
{
	size_t cut = transfer->span.size % feed->unpack.converter.group_size;

	if (!cut)
		return;
	pb_reader_add_lost(feed->reader, cut);
	if (cut == transfer->span.size) {
		withhold(feed, transfer, cut);
	} else {
		transfer->span.size -= cut;
		transfer->cut = (uint32_t)cut;
	}
}

/* Give the oldest span back to the reader, which counts what was torn but no other loss. */
static int complete_transfer(struct physbuf_feed *feed, bool arrived)
{
	struct transfer *transfer = transfer_at(feed, feed->completed++);
	size_t lost;
	int ret;

	if (!feed->ready)
		pb_reader_hold_updates(feed->reader, transfer->span.position);
	ret = physbuf_reader_release_many(feed->reader, &transfer->span, &lost);
	if (!arrived) {
		pb_reader_add_lost(feed->reader, transfer->span.size - lost);
		lost = transfer->span.size;
	}
	feed->ready += transfer->blocks;
	withhold(feed, transfer, lost);
	if (converts(feed))
		cut_to_groups(feed, transfer);
	return ret;
}

/* Drop the empty transfers at the front of the queue, and keep their count of lost bytes. */
static void drop_empty_transfers(struct physbuf_feed *feed)
{
	while (feed->consumed < feed->completed && !transfer_at(feed, feed->consumed)->blocks) {
		const struct transfer *transfer = transfer_at(feed, feed->consumed++);

		feed->skipped += transfer->span.skipped + transfer->cut;
	}
}

/*
 * After an exceeded lead, the reader counts as lost what it was given back too late. Some of that
 * is still here, and is withheld like any torn block. The caller is told only of the rest.
 */
static int check_lead(struct physbuf_feed *feed)
{
	struct physbuf_span *suspect = &feed->suspect;
	int ret = pb_reader_take_overflow(feed->reader, suspect);

	if (likely(ret != -EOVERFLOW))
		return ret;
	for (uint64_t count = feed->completed; count-- > feed->consumed;) {
		struct transfer *transfer = transfer_at(feed, count);
		uint64_t offset = transfer->span.position - suspect->position;

		if (transfer->blocks && offset < suspect->size) {
			suspect->size = (size_t)offset;
			suspect->skipped -= MIN(suspect->skipped, transfer->span.size);
			withhold(feed, transfer, transfer->span.size);
		}
	}
	drop_empty_transfers(feed);
	return suspect->skipped ? ret : 0;
}

static int complete_transfers(struct physbuf_feed *feed)
{
	int ret = 0;

	while (!ret && feed->completed < feed->started) {
		int result = pb_copy_queue_retire(feed->queue);

		if (!result)
			break;
		ret = complete_transfer(feed, result > 0);
		if (!ret && result < 0)
			ret = result;
		ret = ret ?: check_lead(feed);
	}
	drop_empty_transfers(feed);
	return ret;
}

/* Move up to @max_blocks into @span, which stops at any loss and at any gap in GPU memory. */
static void hand_out(struct physbuf_feed *feed, struct physbuf_span *span, size_t max_blocks)
{
	struct transfer *transfer = transfer_at(feed, feed->consumed);
	uint32_t first_slot = transfer->first_slot, blocks = 0;

	/* The caller may ask for this span's header until it acquires the next. */
	pb_reader_hold_updates(feed->reader, transfer->span.position);
	*span = transfer->span;
	span->data = pb_slot_data(&feed->slots, first_slot);
	span->size = 0;
	span->skipped += feed->skipped;
	feed->skipped = transfer->span.skipped = 0;

	do {
		size_t wanted = MIN(max_blocks - blocks, transfer->blocks);
		size_t size = MIN(wanted * feed->block_size, transfer->span.size);

		span->size += size;
		blocks += advance(feed, transfer, size);
		drop_empty_transfers(feed);
		transfer = transfer_at(feed, feed->consumed);
	} while (blocks < max_blocks && blocks < feed->ready && !transfer->span.skipped &&
		 transfer->first_slot == first_slot + blocks &&
		 transfer->span.position == span->position + span->size);

	feed->ready -= blocks;
	if (converts(feed))
		span->size = physbuf_converted_size(&feed->unpack.converter, span->size);
	pb_slots_hand_out(&feed->slots, span, first_slot, blocks);
}

/* The time until the oldest transfer completes is otherwise unused, so slots are freed in it. */
static int wait_for_transfer(struct physbuf_feed *feed, const struct pb_cuda_scope *scope)
{
	pb_copy_queue_work(feed->queue, pb_reader_backlog(feed->reader));
	if (feed->slots.free_count + feed->ahead > feed->slots.count / 2)
		return 0;
	return pb_deferred_reap(&feed->slots.deferred, SIZE_MAX, scope);
}

/* Run the transfers until a block is ready. After @deadline or an interrupt, none is started. */
static int make_progress(struct physbuf_feed *feed, const struct pb_cuda_scope *scope,
			 uint64_t deadline)
{
	for (bool late = false;; late = pb_now_ns() >= deadline) {
		int ret = complete_transfers(feed);

		if (!ret && !feed->ahead && late)
			return pb_fail(-ETIMEDOUT,
				       "the last %" PRIu64
				       " bytes were all overwritten before they "
				       "reached the GPU; use a larger ring, or smaller blocks",
				       feed->skipped);
		if (!ret && !feed->ahead) {
			pb_reader_hold_updates(feed->reader, UINT64_MAX);
			ret = pb_error_take(&feed->error) ?: wait_and_start(feed, scope, deadline);
		}
		if (!ret && (feed->ready || !(late || feed->reader->interrupted)))
			ret = start_transfers(feed, scope) ?: check_lead(feed);
		if (ret || feed->ready)
			return ret;
		ret = wait_for_transfer(feed, scope);
		if (ret)
			return ret;
	}
}

static int acquire(struct physbuf_feed *feed, struct physbuf_span *span, size_t max_blocks,
		   uint64_t deadline)
{
	struct pb_cuda_scope scope;
	int ret = check_lead(feed);

	if (!ret && (feed->ready < PLENTY_OF_BLOCKS || feed->ready < max_blocks ||
		     pb_now_ns() >= feed->next_poll)) {
		ret = pb_cuda_enter(&scope, feed->slots.memory->mem.gpu);
		if (ret)
			return ret;
		/* The event waits for the transfers too, so it comes before any new ones. */
		ret = pb_slots_record(&feed->slots, false);
		ret = ret ?: make_progress(feed, &scope, deadline);
		pb_copy_queue_delegate(feed->queue, pb_reader_backlog(feed->reader));
		pb_cuda_leave(&scope);
		feed->next_poll = pb_now_ns() + POLL_INTERVAL_NS;
	}
	if (!ret)
		hand_out(feed, span, feed->contiguous ? max_blocks : 1);
	else if (ret == -EOVERFLOW)
		*span = feed->suspect;
	if (!feed->ahead)
		pb_reader_prefetch_done(feed->reader);
	return ret;
}

static int lock_feed(struct physbuf_feed *feed, uint64_t deadline)
{
	while (atomic_exchange(&feed->busy, true)) {
		uint32_t prepared = pb_wait_prepare(&feed->futex);
		uint64_t now = pb_now_ns();

		if (now >= deadline)
			return pb_fail(-ETIMEDOUT, "another thread is still waiting for the feed's "
						   "next block; wait longer");
		if (feed->busy)
			pb_wait(&feed->futex, prepared, MIN(deadline - now, 1000 * PB_MILLISECOND));
	}
	return 0;
}

static int check_arguments(const struct physbuf_feed *feed, const struct physbuf_span *span)
{
	if (!feed || !span)
		return pb_fail(-EINVAL, "the feed or the span's address is NULL; pass both");
	return pb_buffer_check(feed->slots.memory);
}

static int check_feed(const struct physbuf_feed *feed, const struct physbuf_span *span)
{
	return check_arguments(feed, span) ?: pb_gpu_check(&feed->slots.memory->mem);
}

int physbuf_feed_acquire_many(struct physbuf_feed *feed, struct physbuf_span *span,
			      size_t max_blocks, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms);
	int ret = check_feed(feed, span);

	if (!ret && !max_blocks)
		ret = pb_fail(-EINVAL, "a span cannot have 0 blocks; ask for at least 1");
	if (!ret && unlikely(feed->reader->interrupted))
		ret = pb_reader_take_interrupt(feed->reader);
	if (!ret)
		ret = lock_feed(feed, deadline);
	if (ret)
		return ret;
	ret = acquire(feed, span, max_blocks, deadline);
	unlock_feed(feed);
	return ret;
}

int physbuf_feed_acquire(struct physbuf_feed *feed, struct physbuf_span *span, int timeout_ms)
{
	return physbuf_feed_acquire_many(feed, span, 1, timeout_ms);
}

int physbuf_feed_release(struct physbuf_feed *feed, const struct physbuf_span *span,
			 struct CUstream_st *stream)
{
	return check_feed(feed, span) ?: pb_slots_release(&feed->slots, span, stream);
}

int physbuf_feed_release_context(struct physbuf_feed *feed, const struct physbuf_span *span)
{
	return check_arguments(feed, span) ?: pb_slots_release(&feed->slots, span, PB_ALL_STREAMS);
}

static int check_reader(struct physbuf_reader *reader, unsigned int depth)
{
	int ret = pb_reader_check(reader);

	if (ret)
		return ret;
	if (depth < 2 || depth > DEPTH_MAX)
		return pb_fail(-EINVAL,
			       "a feed cannot be %u deep; use 2 to %u blocks, and at least one for "
			       "each stage that is to overlap",
			       depth, DEPTH_MAX);
	if (!pb_reader_max_span(reader))
		return pb_fail(-EINVAL, "a feed of frames must know how large they can be; create "
					"the ring with max_frame=, or read it in blocks");
	return 0;
}

static int check_groups(const struct physbuf_reader *reader,
			const struct physbuf_converter *converter)
{
	size_t size = pb_reader_max_span(reader), group = converter->group_size;

	if (size >= group && reader->block_size % group == 0)
		return 0;
	return pb_fail(
		-EINVAL,
		"%s comes in groups of %zu bytes, and a block of %zu is no multiple of that; "
		"read blocks of %zu bytes",
		converter->from, group, size, MAX(pb_round_down(size, group), group));
}

/* Unless it is staged, a span may lie in a mirror, cross two registrations, or need flushes. */
static int queue_chunk(struct pb_engine *engine, const struct pb_rows *rows,
		       struct CUstream_st *stream)
{
	const struct physbuf_feed *feed = container_of(engine, struct physbuf_feed, engine);
	int ret = feed->staged ? pb_cuda_copy(rows, stream) : pb_transfer(*rows, stream, false);

	if (ret || !converts(feed))
		return ret;
	return pb_block_converter_run(&feed->unpack, pb_slot_data(&feed->slots, 0),
				      feed->slots.stride, *rows, stream);
}

static int allocate(struct physbuf_feed *feed, unsigned int depth,
		    const struct physbuf_converter *converter, const struct pb_cuda_scope *scope)
{
	size_t size = feed->block_size;
	int ret;

	if (converter)
		size = physbuf_converted_size(converter, size);
	feed->contiguous = feed->reader->block_size && size % BLOCK_ALIGNMENT == 0;
	ret = pb_slots_init(&feed->slots, pb_round_up(size, BLOCK_ALIGNMENT), depth, scope);
	if (ret || !converter)
		return ret;
	return pb_block_converter_init(&feed->unpack, converter, feed->block_size, depth,
				       scope->gpu);
}

static int open_queue(struct physbuf_feed *feed, unsigned int depth,
		      const struct pb_cuda_scope *scope)
{
	const struct physbuf_reader *reader = feed->reader;
	const struct physbuf *buf = reader->ring->buf;
	struct pb_endpoint source = { .type = PB_MEMORY_PINNED,
				      .uncached = pb_memory_is_uncached(&buf->mem) };
	struct pb_plan plan;
	int ret = physbuf_prepare(reader->ring->buf, scope->gpu);

	if (!ret && reader->mirror)
		ret = physbuf_prepare(reader->mirror, scope->gpu);
	if (ret)
		return ret;

	if (buf->cuda.state == PHYSBUF_CUDA_STAGED)
		source.type = PB_MEMORY_PAGEABLE;
	plan = pb_plan_feed(&source, buf->mem.size, feed->block_size, depth);
	feed->max_blocks =
		reader->block_size ? (uint32_t)MAX(plan.chunk / reader->block_size, 1) : 1;
	feed->first_blocks = blocks_in(feed, FIRST_TRANSFER_SIZE);

	/* Only staging cuts a block into chunks, and none of those is smaller than 256 groups. */
	feed->staged = plan.route == PB_ROUTE_STAGED;
	if (converts(feed) && feed->staged && plan.chunk < feed->block_size)
		plan.chunk = pb_round_to_groups(&feed->unpack.converter, plan.chunk);
	feed->engine.copy = queue_chunk;
	return pb_copy_queue_open(&feed->queue, &plan, &feed->engine, scope);
}

/* Blocks that were fetched ahead will never be handed out, so they count as lost. */
static void drop_transfers(struct physbuf_feed *feed)
{
	while (feed->completed < feed->started)
		complete_transfer(feed, false);
	while (feed->consumed < feed->completed)
		pb_reader_add_lost(feed->reader, transfer_at(feed, feed->consumed++)->span.size);
	pb_reader_prefetch_done(feed->reader);
}

/* @scope is NULL after a device reset, which has freed CUDA's objects, and in a forked child. */
static void destroy(struct physbuf_feed *feed, const struct pb_cuda_scope *scope)
{
	PB_KEEP_ERROR();
	pb_copy_queue_close(feed->queue, scope);
	if (!pb_inherited(feed->reader->ring))
		drop_transfers(feed);
	physbuf_close(feed->unpack.packed);
	pb_slots_destroy(&feed->slots, scope);
	pb_reader_remove_feed(feed->reader);
	free(feed);
}

int physbuf_feed_open_ex(struct physbuf_feed **feed, struct physbuf_reader *reader, int gpu,
			 unsigned int depth, struct physbuf_converter *converter)
{
	struct physbuf_feed *handle;
	PB_CUDA_SCOPE(scope);
	int ret = check_reader(reader, depth) ?: pb_check_output(feed);

	if (!ret && converter)
		ret = check_groups(reader, converter);
	ret = ret ?: pb_reader_add_feed(reader, depth);
	if (ret)
		return ret;

	ret = pb_cuda_enter(&scope, gpu);
	handle = ret ? NULL : calloc(1, sizeof(*handle));
	if (!handle) {
		pb_reader_remove_feed(reader);
		return ret ?: pb_fail(-ENOMEM, "out of memory for a feed's handle");
	}
	handle->reader = reader;
	handle->block_size = pb_reader_max_span(reader);
	ret = allocate(handle, depth, converter, &scope) ?: open_queue(handle, depth, &scope);
	if (ret)
		destroy(handle, &scope);
	else
		*feed = handle;
	return ret;
}

int physbuf_feed_open(struct physbuf_feed **feed, struct physbuf_reader *reader, int gpu,
		      unsigned int depth)
{
	return physbuf_feed_open_ex(feed, reader, gpu, depth, NULL);
}

void physbuf_feed_close(struct physbuf_feed *feed)
{
	PB_CUDA_SCOPE(scope);

	if (!feed)
		return;
	PB_KEEP_ERROR();
	if (!pb_gpu_check(&feed->slots.memory->mem))
		pb_cuda_enter(&scope, feed->slots.memory->mem.gpu);
	destroy(feed, scope.entered ? &scope : NULL);
}
