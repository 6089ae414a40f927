/* SPDX-License-Identifier: MIT */
/* A feed with the stand-in driver, which fails nothing here but shows what the feed asks of it. */
#include "support/cancel.h"
#include "support/eventually.h"
#include "sweep.h"

#include "copy/copy.h"
#include "cuda/driver.h"
#include "support/feed_cases.h"
#include "support/feed_convert_cases.h"
#include "support/feed_frame_cases.h"
#include "support/process.h"

TestSuite(merging, .init = load_driver, .fini = close_feed, .timeout = 300);

Test(merging, blocks_that_are_ready_share_their_driver_calls)
{
	for_each_route(route) {
		unsigned int calls;

		open_holding_feed(*route, 4096 * SMALL, SMALL, 1024);
		write_blocks(4096, SMALL);
		calls = driver->calls;
		for (size_t bytes = 0; bytes < 4096 * SMALL; bytes += span.size) {
			assert_ok(physbuf_feed_acquire_many(feed, &span, SIZE_MAX, 0));
			assert_ok(physbuf_feed_release(feed, &span, NULL));
		}
		cr_assert_lt(driver->calls - calls, 4096, "%u calls", driver->calls - calls);
		close_feed();
	}
}

static atomic_uint workers_transfers;

static bool count_workers_transfers(const char *call)
{
	if (!strcmp(call, "cuMemcpyAsync") && !pthread_equal(pthread_self(), test_thread))
		workers_transfers++;
	return false;
}

Test(merging, workers_stage_blocks_while_the_caller_is_away)
{
	test_thread = pthread_self();
	open_holding_feed(routes[1], 64 * MIB, 2 * MIB, 32);
	write_blocks(32, 2 * MIB);
	driver->should_fail = count_workers_transfers;
	assert_ok(physbuf_feed_acquire(feed, &span, 0));
	eventually(workers_transfers >= 8);
}

Test(merging, a_thread_limit_of_one_starts_no_worker)
{
	physbuf_set_thread_limit(1);
	hold_and_release_out_of_order(routes[1], MIB, 8);
	cr_assert_eq(each_worker(NULL), 0);
}

/* Take both blocks of a feed, which then has a third to deliver, and release them. */
static void release_both_after_all_streams(void)
{
	struct physbuf_span held[2];
	unsigned int calls;

	open_holding_feed(routes[0], 8 * SMALL, SMALL, 2);
	write_blocks(3, SMALL);
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		assert_ok(physbuf_feed_acquire(feed, &held[i], 0));
	calls = driver->calls;
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		assert_ok(physbuf_feed_release_context(feed, &held[i]));
	cr_assert_eq(driver->calls, calls);
	assert_fails(physbuf_feed_release_context(feed, &held[0]), -EINVAL, "once");
	assert_fails(physbuf_feed_release_context(NULL, &span), -EINVAL, "NULL");
}

static void expect_third_block(void)
{
	assert_ok(physbuf_feed_acquire(feed, &span, WAIT_MS));
	cr_assert(span.position == 2 * SMALL && has_arrived(&span) && !physbuf_reader_lost(reader));
}

Test(merging, a_stall_behind_a_resident_kernel_names_its_cause)
{
	release_both_after_all_streams();
	driver->resident_kernel = true;
	assert_fails(physbuf_feed_acquire(feed, &span, 5), -ETIMEDOUT, "every stream");
	driver->resident_kernel = false;
	expect_third_block();
}

Test(merging, blocks_return_after_an_acquire_during_a_capture_has_failed)
{
	release_both_after_all_streams();
	driver->capturing = true;
	assert_fails(physbuf_feed_acquire(feed, &span, 0), -EOPNOTSUPP, "the one stream");
	driver->capturing = false;
	expect_third_block();
}

Test(merging, a_driver_before_cuda_12_5_waits_for_every_stream_too)
{
	cr_assert_gt(pb_cuda_start(), 0);
	pb_cu.cuCtxRecordEvent = NULL;
	hold_and_release_out_of_order(routes[0], 64 * KIB, 32);
}

static void acquire_after_all_streams(void)
{
	UNHARMED(release_both_after_all_streams());
	if (WORKS(physbuf_feed_acquire(feed, &span, WAIT_MS))) {
		require(span.position == 2 * SMALL && is_on_gpu(&span));
		WORKS(physbuf_feed_release_context(feed, &span));
	}
	UNHARMED(close_feed());
}

Test(merging, a_release_after_all_streams_under_failing_calls)
{
	sweep(acquire_after_all_streams);
}

#if PB_HAVE_GATHER

static const char *swept_route;

static void convert_one_block(void)
{
	UNHARMED({
		open_memory(swept_route, 3 * SMALL);
		require(!physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
		require(!physbuf_reader_open(&reader, ring, 3 * SMALL, PHYSBUF_READER_HOLDS));
		write_blocks(1, 3 * SMALL);
	});
	if (WORKS(physbuf_feed_open_ex(&feed, reader, 0, 2, converter)) &&
	    WORKS(physbuf_feed_acquire(feed, &span, WAIT_MS))) {
		UNHARMED(require(is_converted(&span, 3 * SMALL)));
		WORKS(physbuf_feed_release(feed, &span, NULL));
	}
	UNHARMED(close_feed());
}

Test(merging, a_converting_feed_under_failing_calls)
{
	use_converter("ri12_le", "f32");
	for_each_route(route) {
		swept_route = *route;
		sweep(convert_one_block);
	}
}

#endif

static void acquire_for_ever(void)
{
	physbuf_feed_acquire(feed, &(struct physbuf_span){ 0 }, -1);
}

Test(merging, waits_for_data_and_for_a_slot_can_be_cancelled)
{
	for_each_route(route) {
		struct physbuf_span held[2];

		open_holding_feed(*route, 8 * SMALL, SMALL, 2);
		assert_cancellable(acquire_for_ever);
		write_blocks(3, SMALL);
		for (size_t i = 0; i < ARRAY_SIZE(held); i++)
			assert_ok(physbuf_feed_acquire(feed, &held[i], 0));
		assert_cancellable(acquire_for_ever);
		for (size_t i = 0; i < ARRAY_SIZE(held); i++)
			assert_ok(physbuf_feed_release(feed, &held[i], NULL));
		assert_ok(physbuf_feed_acquire(feed, &span, WAIT_MS));
		cr_assert(span.position == 2 * SMALL && has_arrived(&span));
		close_feed();
	}
}

Test(merging, a_worker_does_not_restart_a_gpu_that_was_reset)
{
	const struct pb_endpoint pageable = { .type = PB_MEMORY_PAGEABLE };
	const struct pb_plan plan = pb_plan_feed(&pageable, MIB, SMALL, 2);
	static char source[SMALL];
	struct pb_copy_queue *queue;
	struct pb_cuda_scope scope;
	struct pb_rows rows;

	assert_ok(physbuf_open(&buf, "gpu:4K"));
	rows = pb_one_row(physbuf_data(buf), source, SMALL);
	assert_ok(pb_cuda_enter(&scope, 0));
	assert_ok(pb_copy_queue_open(&queue, &plan, NULL, &scope));
	pb_copy_queue_add(queue, &rows);
	pb_cuda_leave(&scope);

	/*
	 * This stages the chunk as a worker would. The stand-in aborts if it uses the old stream.
	 */
	driver->reset(0);
	pb_copy_queue_work(queue, 0);
	cr_assert_eq(pb_cuda_epoch(0), 0);
	pb_copy_queue_close(queue, NULL);
}

/* Each look at the card finds that it has written another lap, so every transfer is torn. */
static uint64_t lap_at_every_look(void *looks)
{
	uint64_t position = ++*(uint64_t *)looks * OVERRUN_RING;

	if (*(uint64_t *)looks == 50)
		physbuf_reader_interrupt(reader);
	require(*(uint64_t *)looks < 1000);
	require(!physbuf_ring_publish(ring, position));
	return position;
}

Test(merging, an_interrupt_ends_an_acquire_whose_every_transfer_is_torn)
{
	uint64_t looks = 0;

	open_memory(routes[0], OVERRUN_RING);
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_WATCHED_CARD, 0));
	assert_ok(physbuf_ring_watch(ring, lap_at_every_look, &looks));
	assert_ok(physbuf_reader_open(&reader, ring, SMALL, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_feed_open(&feed, reader, 0, 8));
	assert_fails(physbuf_feed_acquire(feed, &span, -1), -EINTR, "interrupt");
}

/* The card's counter is wrong once, when the feed looks ahead of the first block. */
static uint64_t glitch_at_the_second_look(void *looks)
{
	return ++*(int *)looks == 2 ? 0 : 2 * SMALL;
}

Test(merging, an_error_that_prefetching_meets_follows_the_earlier_blocks)
{
	int looks = 0;

	open_memory(routes[0], OVERRUN_RING);
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_WATCHED_CARD, 0));
	assert_ok(physbuf_ring_watch(ring, glitch_at_the_second_look, &looks));
	assert_ok(physbuf_reader_open(&reader, ring, SMALL, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_feed_open(&feed, reader, 0, 4));
	card_write(buf, 0, 2 * SMALL);
	assert_ok(physbuf_ring_publish(ring, 2 * SMALL));
	take_many(1, 0, SMALL, 0);
	assert_fails(physbuf_feed_acquire(feed, &span, 0), -EPROTO, "live position");
	take_many(1, SMALL, SMALL, 0);
}
