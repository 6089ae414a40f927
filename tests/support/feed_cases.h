/* SPDX-License-Identifier: MIT */
/*
 * Tests of a feed's merged transfers, on the direct and the staged route. The suite "merging" runs
 * them with the stand-in driver in tests/fault, and with the real one in tests/gpu.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "support/pattern.h"
#include "support/ring.h"

#define WAIT_MS 60000
#define SMALL (4 * KIB)
#define PER_THREAD_STREAM ((struct CUstream_st *)2)

static const char *const routes[] = { "cuda=on", "cuda=off", NULL };
static struct physbuf_feed *feed;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares @route */
#define for_each_route(route) for (const char *const *route = routes; *route; route++)

static void close_feed(void)
{
	physbuf_feed_close(feed);
	feed = NULL;
	close_ring();
}

static void open_memory(const char *route, size_t size)
{
	int fd = memfd_create("ring", MFD_CLOEXEC);

	cr_assert_eq(ftruncate(fd, (off_t)size), 0);
	assert_ok(physbuf_open_fd(&buf, fd, route));
	close(fd);
}

static void open_holding_feed(const char *route, size_t size, size_t block, unsigned int depth)
{
	open_memory(route, size);
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open(&feed, reader, 0, depth));
}

/* The default stream is not ordered after the feed's own, so an unfinished transfer shows. */
static bool has_arrived(const struct physbuf_span *block)
{
	void *copy = malloc(block->size);
	bool right = !physbuf_copy(copy, block->data, block->size) &&
		     stream_matches(copy, block->size, block->position);

	free(copy);
	return right;
}

static void take_many(size_t max_blocks, uint64_t position, size_t size, uint64_t skipped)
{
	assert_ok(physbuf_feed_acquire_many(feed, &span, max_blocks, 0));
	cr_assert_eq(span.position, position, "got position %zu", (size_t)span.position);
	cr_assert_eq(span.size, size, "got %zu bytes", span.size);
	cr_assert_eq(span.skipped, skipped);
	cr_assert_eq(span.offset, position % physbuf_size(buf));
	cr_assert(has_arrived(&span));
	assert_ok(physbuf_feed_release(feed, &span, NULL));
}

Test(merging, many_takes_what_is_ready_and_waits_for_no_more)
{
	for_each_route(route) {
		open_holding_feed(*route, 256 * SMALL, SMALL, 128);
		assert_fails(physbuf_feed_acquire_many(feed, &span, 0, 0), -EINVAL, "at least 1");
		write_blocks(10, SMALL);
		take_many(4, 0, 4 * SMALL, 0);
		take_many(SIZE_MAX, 4 * SMALL, 6 * SMALL, 0);
		assert_fails(physbuf_feed_release(feed, &span, NULL), -EINVAL, "once");
		assert_fails(physbuf_feed_acquire_many(feed, &span, 8, 0), -ETIMEDOUT, "published");

		write_blocks(1, 24);
		assert_ok(physbuf_ring_finish(ring));
		take_many(8, 10 * SMALL, 24, 0);
		assert_fails(physbuf_feed_acquire_many(feed, &span, 8, 0), -ENODATA, "finished");
		close_feed();
	}
}

Test(merging, many_gives_unaligned_blocks_one_at_a_time)
{
	const size_t block = SMALL + 8;

	for_each_route(route) {
		open_holding_feed(*route, 64 * SMALL, block, 32);
		for (size_t n = 0; n < 200; n++) {
			if (n % 20 == 0)
				write_blocks(20, block);
			take_many(8, n * block, block, 0);
			cr_assert_eq((uintptr_t)span.data % 256, 0);
		}
		close_feed();
	}
}

static void retune(unsigned int block)
{
	char text[32];

	snprintf(text, sizeof(text), "frequency=%u", block);
	assert_ok(physbuf_ring_update(ring, (uint64_t)block * SMALL, text, 0));
	write_blocks(1, SMALL);
}

/* The feed has given these blocks back to the ring long before it hands them out. */
Test(merging, a_block_keeps_its_header_until_the_next_acquire)
{
	for_each_route(route) {
		unsigned int written = 0;
		const char *value;

		open_holding_feed(*route, 2048 * SMALL, SMALL, 512);
		while (written < 1025)
			retune(written++);
		for (unsigned int block = 0; block < 6000; block++) {
			assert_ok(physbuf_feed_acquire(feed, &span, WAIT_MS));
			if (block)
				retune(written++);
			assert_fails(physbuf_ring_update(ring, (uint64_t)written * SMALL, "", 0),
				     -ETIMEDOUT, "still needs");
			assert_ok(physbuf_reader_header(reader, span.position, "frequency", &value,
							NULL));
			cr_assert_eq(strtoul(value, NULL, 10), block);
			assert_ok(physbuf_feed_release(feed, &span, NULL));
		}
		close_feed();
	}
}

Test(merging, blocks_count_from_a_seek_by_time)
{
	for_each_route(route) {
		open_memory(*route, 8 * SMALL);
		assert_ok(physbuf_ring_create_ex(
			&ring, buf, NULL, "sample_rate=1e9\nstart_time=1970-01-01T00:00:00Z"));
		assert_ok(physbuf_reader_open(&reader, ring, SMALL, PHYSBUF_READER_HOLDS));
		assert_ok(physbuf_reader_seek_time(reader, 40));
		assert_ok(physbuf_feed_open(&feed, reader, 0, 4));
		write_blocks(1, SMALL);
		for (size_t n = 0; n < 20; n++) {
			write_blocks(1, SMALL);
			take_many(1, 40 + n * SMALL, SMALL, 0);
		}
		close_feed();
	}
}

Test(merging, a_feed_can_be_a_million_blocks_deep)
{
	open_holding_feed(routes[0], MIB, 256, 1 << 20);
	write_blocks(1, 256 * KIB);
	take_many(SIZE_MAX, 0, 256 * KIB, 0);
}

#define OVERRUN_RING (64 * SMALL)
#define OVERRUN_END (OVERRUN_RING + 2 * SMALL + 8)

static pthread_t test_thread;

/* Just after its position is first read, the card overwrites two blocks and a word of the third. */
static uint64_t overrun_after_the_first_look(void *looks)
{
	require(pthread_equal(pthread_self(), test_thread));
	if (++*(int *)looks > 1)
		return OVERRUN_END;
	card_write(buf, OVERRUN_RING, OVERRUN_END);
	return OVERRUN_RING;
}

/* The feed's first transfer will have 8 blocks, and lose 3. */
static void open_overrun_feed(const char *route, struct physbuf_converter *by)
{
	static int looks;

	looks = 0;
	test_thread = pthread_self();
	open_memory(route, OVERRUN_RING);
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_WATCHED_CARD, 0));
	assert_ok(physbuf_ring_watch(ring, overrun_after_the_first_look, &looks));
	assert_ok(physbuf_reader_open(&reader, ring, SMALL, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_feed_open_ex(&feed, reader, 0, 64, by));
	card_write(buf, 0, OVERRUN_RING);
	assert_ok(physbuf_ring_publish(ring, 8 * SMALL));
}

Test(merging, an_overrun_in_the_middle_of_a_transfer_loses_only_its_front)
{
	for_each_route(route) {
		open_overrun_feed(*route, NULL);
		take_many(SIZE_MAX, 3 * SMALL, 5 * SMALL, 3 * SMALL);
		cr_assert_eq(physbuf_reader_lost(reader), 3 * SMALL);
		close_feed();
	}
}

Test(merging, a_reader_has_one_feed_and_no_other_user)
{
	struct physbuf_feed *second;

	open_holding_feed(routes[0], 8 * SMALL, SMALL, 2);
	write_blocks(1, SMALL);
	assert_fails(physbuf_feed_open(&second, reader, 0, 2), -EBUSY, "has a feed");
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EBUSY, "has a feed");
	take_many(1, 0, SMALL, 0);
	physbuf_feed_close(feed);
	assert_fails(physbuf_feed_open(&feed, reader, 99, 2), -ENODEV, "no GPU 99");
	assert_ok(physbuf_feed_open(&feed, reader, 0, 2));
	write_blocks(1, SMALL);
	take_many(1, SMALL, SMALL, 0);
}

static void open_card_feed(const char *route, size_t lead, unsigned int depth)
{
	open_memory(route, OVERRUN_RING);
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, lead));
	assert_ok(physbuf_reader_open(&reader, ring, SMALL, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_feed_open(&feed, reader, 0, depth));
}

/* The card has lapped the ring, but only 8 blocks are published until @taken were handed out. */
static void exceed_lead(const char *route, size_t taken)
{
	open_card_feed(route, 8 * SMALL, 64);
	card_write(buf, 0, 72 * SMALL);
	assert_ok(physbuf_ring_publish(ring, 8 * SMALL));
	for (size_t i = 0; i < taken; i++) {
		assert_ok(physbuf_feed_acquire(feed, &span, 0));
		cr_assert_not(has_arrived(&span));
		assert_ok(physbuf_feed_release(feed, &span, NULL));
	}
	cr_assert_eq(physbuf_ring_publish(ring, 72 * SMALL), -EOVERFLOW);

	assert_fails(physbuf_feed_acquire(feed, &span, 0), -EOVERFLOW, "exceeded its lead");
	cr_assert(!span.position && span.size == taken * SMALL && span.skipped == span.size);
	take_many(1, 16 * SMALL, SMALL, (16 - taken) * SMALL);
	cr_assert_eq(physbuf_reader_lost(reader), 16 * SMALL);
	close_feed();
}

Test(merging, an_exceeded_lead_is_reported_once_and_prefetched_blocks_are_withheld)
{
	for_each_route(route) {
		exceed_lead(*route, 1);
		exceed_lead(*route, 5);
		exceed_lead(*route, 8);
	}
}

#define MODEL_BLOCKS 4000

/* What the caller knows of each block: whether it has it as intact, and whether it was right. */
struct model {
	bool accepted[MODEL_BLOCKS], right[MODEL_BLOCKS];
	uint64_t skipped, reports;
};

static int acquire_into(struct model *model, size_t max_blocks)
{
	int ret = physbuf_feed_acquire_many(feed, &span, max_blocks, 0);
	uint64_t retracted = 0;

	if (ret && ret != -EOVERFLOW)
		return ret;
	for (uint64_t at = span.position; at < span.position + span.size; at += SMALL) {
		const struct physbuf_span block = { .data = (char *)span.data +
							    (at - span.position),
						    .size = SMALL,
						    .position = at };

		retracted += model->accepted[at / SMALL] ? SMALL : 0;
		model->accepted[at / SMALL] = !ret;
		model->right[at / SMALL] = !ret && has_arrived(&block);
	}
	cr_assert_eq(retracted, ret ? span.skipped : 0);
	model->skipped += span.skipped;
	model->reports += ret != 0;
	return ret ? 0 : physbuf_feed_release(feed, &span, NULL);
}

/* Now and then the card is a lap ahead of what is published. */
static void run_model(const char *route, uint64_t seed)
{
	struct model model = { 0 };
	uint64_t published = 0, intact = 0;
	int ret;

	open_card_feed(route, 8 * SMALL, 2 + (unsigned int)random_below(&seed, 40));
	while (published < (MODEL_BLOCKS - 200) * SMALL) {
		uint64_t next = published + (1 + random_below(&seed, 8)) * SMALL;
		uint64_t excess = random_below(&seed, 12) ? 0 : random_below(&seed, 100) * SMALL;

		card_write(buf, published, next + excess);
		assert_ok(physbuf_ring_publish(ring, next));
		for (uint64_t reads = random_below(&seed, 6); reads--;) {
			ret = acquire_into(&model, 1 + random_below(&seed, 3));
			cr_assert(!ret || ret == -ETIMEDOUT, "%s", physbuf_error());
		}
		published = next + excess;
		ret = physbuf_ring_publish(ring, published);
		cr_assert_eq(ret, excess > 8 * SMALL ? -EOVERFLOW : 0);
	}
	assert_ok(physbuf_ring_finish(ring));
	while (!(ret = acquire_into(&model, 1)) || ret == -ETIMEDOUT)
		continue;
	cr_assert_eq(ret, -ENODATA);

	for (size_t i = 0; i < MODEL_BLOCKS; i++) {
		cr_assert(!model.accepted[i] || model.right[i], "block %zu is wrong", i);
		intact += model.accepted[i] ? SMALL : 0;
	}
	cr_assert(intact && model.reports);
	cr_assert_eq(physbuf_reader_lost(reader), model.skipped);
	cr_assert_eq(intact + model.skipped, published);
	close_feed();
}

Test(merging, every_byte_from_a_card_that_exceeds_its_lead_is_right_or_counted)
{
	for_each_route(route)
		for (uint64_t seed = 1; seed <= 4; seed++)
			run_model(*route, seed);
}

Test(merging, a_drop_is_loss_and_ends_a_span)
{
	for_each_route(route) {
		open_holding_feed(*route, 64 * SMALL, SMALL, 32);
		write_blocks(2, SMALL);
		assert_ok(physbuf_ring_drop(ring, 100, false));
		write_blocks(3, SMALL);
		assert_ok(physbuf_ring_drop(ring, 7, false));
		assert_ok(physbuf_ring_finish(ring));
		take_many(SIZE_MAX, 0, 2 * SMALL, 0);
		take_many(SIZE_MAX, 2 * SMALL, 3 * SMALL, 100);
		cr_assert_eq(physbuf_feed_acquire(feed, &span, 0), -ENODATA);
		cr_assert_eq(physbuf_reader_lost(reader), 107);
		close_feed();
	}
}

#define RACE_BYTES (256 * MIB)

static void *run_card(void *unused)
{
	for (uint64_t at = 0; at < RACE_BYTES; at += 8 * SMALL) {
		card_write(buf, at, at + 8 * SMALL);
		require(!physbuf_ring_publish(ring, at + 8 * SMALL));
	}
	require(!physbuf_ring_finish(ring));
	return unused;
}

Test(merging, every_byte_from_a_racing_card_is_right_or_counted)
{
	for_each_route(route) {
		uint64_t delivered = 0, skipped = 0, seed = 1;
		pthread_t card;
		int ret;

		open_memory(*route, 256 * SMALL);
		assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 8 * SMALL));
		assert_ok(physbuf_reader_open(&reader, ring, SMALL, PHYSBUF_READER_LOSSY));
		assert_ok(physbuf_feed_open(&feed, reader, 0, 128));
		cr_assert_eq(pthread_create(&card, NULL, run_card, NULL), 0);

		while (!(ret = physbuf_feed_acquire_many(feed, &span, 1 + random_below(&seed, 40),
							 WAIT_MS))) {
			skipped += span.skipped;
			require(span.position == delivered + skipped && has_arrived(&span));
			delivered += span.size;
			require(!physbuf_feed_release(feed, &span, NULL));
			if (!random_below(&seed, 8))
				usleep(1000);
		}
		pthread_join(card, NULL);
		cr_assert_eq(ret, -ENODATA, "%s", physbuf_error());
		cr_assert(delivered && skipped, "no race took place");
		cr_assert_eq(physbuf_reader_lost(reader), skipped);
		cr_assert_eq(delivered + skipped, RACE_BYTES);
		close_feed();
	}
}

#define HELD_BYTES (24 * MIB)

static void *write_stream(void *unused)
{
	struct physbuf_span claim;

	for (uint64_t at = 0; at < HELD_BYTES; at += claim.size) {
		require(!physbuf_ring_claim(ring, &claim, 64 * KIB, WAIT_MS));
		stream_fill(claim.data, claim.size, at);
		require(!physbuf_ring_publish(ring, at + claim.size));
	}
	require(!physbuf_ring_finish(ring));
	return unused;
}

/* The copy out is only queued, so it gets wrong bytes if the slots are reused too early. */
static void copy_out_and_release(char *results, const struct physbuf_span *done, uint64_t *seed)
{
	struct CUstream_st *on = random_below(seed, 4) ? NULL : PER_THREAD_STREAM;

	require(!physbuf_copy_async(results + done->position, done->data, done->size, on));
	if (random_below(seed, 3))
		require(!physbuf_feed_release(feed, done, on));
	else
		require(!physbuf_feed_release_context(feed, done));
}

static void hold_and_release_out_of_order(const char *route, size_t block, unsigned int depth)
{
	struct physbuf_span held = { 0 };
	uint64_t position = 0, seed = block;
	struct physbuf *results;
	pthread_t writer;
	char *data;

	assert_ok(physbuf_openf(&results, "%zu,cuda=on", HELD_BYTES));
	data = physbuf_data(results);
	open_holding_feed(route, 16 * MIB, block, depth);
	cr_assert_eq(pthread_create(&writer, NULL, write_stream, NULL), 0);
	while (!physbuf_feed_acquire_many(feed, &span, 1 + random_below(&seed, depth / 2),
					  WAIT_MS)) {
		require(span.position == position && !span.skipped);
		position += span.size;
		if (held.size && random_below(&seed, 16)) {
			copy_out_and_release(data, &span, &seed);
			continue;
		}
		if (held.size)
			copy_out_and_release(data, &held, &seed);
		held = span;
	}
	cr_assert_eq(position, HELD_BYTES, "%s", physbuf_error());
	copy_out_and_release(data, &held, &seed);
	pthread_join(writer, NULL);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
	close_feed();
	cr_assert(stream_matches(data, HELD_BYTES, 0), "%s, blocks of %zu", route, block);
	physbuf_close(results);
}

Test(merging, a_holding_reader_loses_nothing_whatever_the_order_of_releases)
{
	for_each_route(route) {
		hold_and_release_out_of_order(*route, SMALL, 1000);
		hold_and_release_out_of_order(*route, 10000, 64);
		hold_and_release_out_of_order(*route, 64 * KIB, 2);
		hold_and_release_out_of_order(*route, 5 * MIB, 3);
	}
}

Test(merging, the_descriptor_is_readable_while_the_feed_can_deliver)
{
	for_each_route(route) {
		int fd;

		open_holding_feed(*route, 64 * SMALL, SMALL, 32);
		assert_ok(physbuf_reader_fd(reader, &fd));
		cr_assert_not(readable(fd, 0));
		write_blocks(20, SMALL);
		for (size_t n = 0; n < 20; n++) {
			cr_assert(readable(fd, n ? 0 : WAIT_MS), "block %zu", n);
			take_many(1, n * SMALL, SMALL, 0);
		}
		cr_assert_not(readable(fd, 0));
		close_feed();
	}
}

static long voluntary_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

Test(merging, an_idle_feed_neither_spins_nor_polls)
{
	double cpu;
	long switches;

	open_holding_feed(routes[1], 32 * MIB, MIB, 16);
	write_blocks(32, MIB);
	for (size_t n = 0; n < 32; n++)
		take_many(1, n * MIB, MIB, 0);

	cpu = cpu_seconds();
	switches = voluntary_switches();
	assert_fails(physbuf_feed_acquire(feed, &span, 500), -ETIMEDOUT, "published");
	cr_assert_lt(cpu_seconds() - cpu, 0.1);
	cr_assert_lt(voluntary_switches() - switches, 200);
}
