/* SPDX-License-Identifier: MIT */
/* A ring in one process. */
#include "ring/ring.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>

#include "support/close_order.h"
#include "support/eventually.h"
#include "support/pattern.h"
#include "support/ring.h"

TestSuite(ring, .fini = close_ring, .timeout = 300);

static void card_publishes(uint64_t from, uint64_t to)
{
	for (uint64_t block = from; block < to; block++) {
		card_write(buf, block * BLOCK, (block + 1) * BLOCK);
		assert_ok(physbuf_ring_publish(ring, (block + 1) * BLOCK));
	}
}

Test(ring, a_full_ring_blocks_the_writer_and_is_not_taken_for_empty)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT, "not published");
	write_blocks(4, BLOCK);
	assert_fails(physbuf_ring_claim(ring, &span, 1, 10), -ETIMEDOUT, "held from position 0");

	acquire_block(0, 0);
	assert_fails(physbuf_ring_claim(ring, &(struct physbuf_span){ 0 }, 1, 0), -ETIMEDOUT,
		     "free space");
	assert_ok(physbuf_reader_release(reader, &span));
	write_blocks(1, BLOCK);
	for (uint64_t block = 1; block < 5; block++)
		read_block(block, 0);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
}

Test(ring, six_blocks_in_four_slots_give_the_last_four_in_order)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	write_blocks(6, BLOCK);
	read_block(2, 2);
	for (uint64_t block = 3; block < 6; block++)
		read_block(block, 0);
	cr_assert_eq(physbuf_reader_lost(reader), 2 * BLOCK);
}

Test(ring, loss_is_counted_even_if_no_block_is_ever_intact)
{
	struct physbuf_span claim;

	assert_ok(physbuf_open(&buf, "anon:1M"));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, 512 * KIB, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_ring_claim(ring, &claim, 768 * KIB, 0));
	for (uint64_t published = 256 * KIB; published <= 64 * MIB; published += 256 * KIB) {
		assert_ok(physbuf_ring_publish(ring, published));
		assert_ok(physbuf_ring_claim(ring, &claim, 256 * KIB, 0));
		cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
		cr_assert_eq(physbuf_reader_lost(reader), pb_round_down(published, 512 * KIB));
	}

	/* The next span still reports the whole gap, and nothing is counted twice. */
	assert_ok(physbuf_ring_publish(ring, 64 * MIB + 512 * KIB));
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert(span.position == 64 * MIB && span.skipped == 64 * MIB);
	assert_ok(physbuf_reader_release(reader, &span));
	cr_assert_eq(physbuf_reader_lost(reader), 64 * MIB);
}

Test(ring, received_plus_lost_is_all_but_an_incomplete_block_whenever_acquire_times_out)
{
	uint64_t seed = 3, good = 0, published = 0;

	open_ring(PHYSBUF_WRITER_CARD, 3 * BLOCK - 8, PHYSBUF_READER_LOSSY);
	for (int round = 0; round < 5000; round++) {
		published += random_below(&seed, 2) ? random_below(&seed, 2 * BLOCK) :
						      BLOCK - published % BLOCK;
		assert_ok(physbuf_ring_publish(ring, published));
		while (!physbuf_reader_acquire(reader, &span, 0)) {
			if (random_below(&seed, 2))
				assert_ok(physbuf_ring_publish(ring, published += 16));
			good += physbuf_reader_release(reader, &span) ? 0 : span.size;
		}
		cr_assert_eq(good + physbuf_reader_lost(reader), pb_round_down(published, BLOCK));
	}
	cr_assert(good && good < published / 2);
}

/* Whether every page of @range has a page table entry, so that no access to it faults. */
static bool is_populated(const struct physbuf_span *range)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry, all = UINT64_MAX;

	for (size_t at = 0; at < range->size; at += pb_page_size()) {
		uintptr_t page = ((uintptr_t)range->data + at) / pb_page_size();

		cr_assert_eq(pread(fd, &entry, 8, (off_t)page * 8), 8);
		all &= entry;
	}
	close(fd);
	return all >> 63;
}

Test(ring, a_span_that_wraps_around_takes_no_page_faults)
{
	close(open_shareable(&buf, RING));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, 3 * BLOCK / 2, PHYSBUF_READER_LOSSY));
	write_blocks(3, BLOCK);
	assert_ok(physbuf_ring_claim(ring, &span, 2 * BLOCK, 0));
	cr_assert(is_populated(&span));
	assert_ok(physbuf_ring_publish(ring, 5 * BLOCK));
	for (int i = 0; i < 2; i++)
		assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert(span.offset + span.size > RING && is_populated(&span));
}

Test(ring, a_claim_of_one_byte_makes_a_held_span_stale)
{
	struct physbuf_span first, claim;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	write_blocks(4, BLOCK);
	assert_ok(physbuf_reader_acquire(reader, &first, 0));
	acquire_block(1, 0);
	assert_ok(physbuf_ring_claim(ring, &claim, 1, 0));
	assert_fails(physbuf_reader_release(reader, &first), -ESTALE, "overwritten");
	assert_ok(physbuf_reader_release(reader, &span));
	cr_assert_eq(physbuf_reader_lost(reader), BLOCK);
}

Test(ring, a_cards_lead_counts_as_overwritten_to_the_byte)
{
	open_ring(PHYSBUF_WRITER_CARD, BLOCK, PHYSBUF_READER_HOLDS);
	card_publishes(0, 3);
	read_block(0, 0);
	card_publishes(3, 4);
	acquire_block(1, 0);
	assert_ok(physbuf_ring_publish(ring, 4 * BLOCK + 1));
	assert_fails(physbuf_reader_release(reader, &span), -ESTALE, "position 65536");
}

static uint64_t read_counter(void *counter)
{
	return *(uint64_t *)counter;
}

static void open_watched(uint64_t *live)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu", RING));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_WATCHED_CARD, 64));
	assert_fails(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY), -EINVAL,
		     "physbuf_ring_watch");
	assert_fails(physbuf_ring_finish(ring), -EINVAL, "physbuf_ring_watch");
	assert_ok(physbuf_ring_watch(ring, read_counter, live));
	assert_fails(physbuf_ring_watch(ring, read_counter, live), -EBUSY, "only once");
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_LOSSY));
	card_publishes(0, 3);
}

Test(ring, a_live_position_detects_overruns_that_were_never_published)
{
	uint64_t live = RING - 64;

	open_watched(&live);
	read_block(0, 0);
	acquire_block(1, 0);
	live = RING + BLOCK - 63;
	assert_fails(physbuf_reader_release(reader, &span), -ESTALE, "overwritten");

	/*
	 * All published data is overwritten, and stays lost when the card is reset after the end.
	 */
	live = 3 * RING;
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT, "not published");
	assert_ok(physbuf_ring_finish(ring));
	live = 0;
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -ENODATA, "finished");
	cr_assert_eq(physbuf_reader_lost(reader), 2 * BLOCK);
}

Test(ring, a_live_position_that_wraps_or_is_all_ones_is_rejected)
{
	uint64_t live = 3 * BLOCK;

	open_watched(&live);
	acquire_block(0, 0);
	live = 8;
	assert_fails(physbuf_reader_release(reader, &span), -EPROTO, "never wrap");
	cr_assert_eq(physbuf_reader_lost(reader), BLOCK);
	live = UINT64_MAX;
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EPROTO, "live position");
}

Test(ring, a_reader_at_a_third_of_the_writers_speed_gets_nearly_a_third)
{
	const size_t block = RING / 64;
	int good = 0;

	assert_ok(physbuf_openf(&buf, "anon:%zu", RING));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_LOSSY));
	write_blocks(1, block);
	for (int i = 0; i < 500; i++) {
		assert_ok(physbuf_reader_acquire(reader, &span, 0));
		write_blocks(3, block);
		good += !physbuf_reader_release(reader, &span);
	}
	cr_assert_gt(good, 450, "%d", good);
}

Test(ring, the_last_block_is_short_and_then_the_stream_ends)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(1, BLOCK + 24);
	read_block(0, 0);
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT, "not published");
	assert_ok(physbuf_ring_finish(ring));
	assert_fails(physbuf_ring_claim(ring, &span, 8, 0), -EPIPE, "finished");
	assert_fails(physbuf_ring_publish(ring, RING), -EPIPE, "finished");
	read_block(1, 0);
	cr_assert_eq(span.size, 24);
	assert_fails(physbuf_reader_acquire(reader, &span, -1), -ENODATA, "finished");
}

Test(ring, closing_a_cards_ring_without_finishing_makes_all_data_stale)
{
	open_ring(PHYSBUF_WRITER_CARD, BLOCK, PHYSBUF_READER_LOSSY);
	card_publishes(0, 2);
	acquire_block(0, 0);
	physbuf_ring_close(ring);
	ring = NULL;
	assert_fails(physbuf_reader_release(reader, &span), -ESTALE, "writer is gone");
	assert_fails(physbuf_reader_acquire(reader, &span, -1), -EOWNERDEAD, "physbuf_ring_finish");
	cr_assert_eq(physbuf_reader_lost(reader), 2 * BLOCK);
}

Test(ring, a_late_reader_starts_at_the_next_block_and_loses_nothing)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	physbuf_reader_close(reader);
	write_blocks(11, BLOCK / 2);
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	write_blocks(3, BLOCK / 2);
	read_block(6, 0);
}

Test(ring, spans_are_released_once_and_in_order)
{
	struct physbuf_span first;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(2, BLOCK);
	assert_ok(physbuf_reader_acquire(reader, &first, 0));
	acquire_block(1, 0);
	assert_fails(physbuf_reader_release(reader, &span), -EINVAL, "in order");
	first.size /= 2;
	assert_fails(physbuf_reader_release(reader, &first), -EINVAL, "unchanged");
	first.size *= 2;
	assert_ok(physbuf_reader_release(reader, &first));
	assert_fails(physbuf_reader_release(reader, &first), -EINVAL, "once");
	assert_ok(physbuf_reader_release(reader, &span));
	assert_fails(physbuf_reader_release(reader, NULL), -EINVAL, "oldest");
}

Test(ring, many_blocks_stop_at_the_buffers_end_and_only_the_overwritten_ones_are_lost)
{
	size_t stale;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	write_blocks(5, BLOCK);
	assert_fails(physbuf_reader_acquire_many(reader, &span, 0, 0), -EINVAL, "0 blocks");
	assert_ok(physbuf_reader_acquire_many(reader, &span, 9, 0));
	cr_assert(span.position == BLOCK && span.size == 3 * BLOCK && span_matches(&span));
	write_blocks(1, 8);
	assert_ok(physbuf_reader_release_many(reader, &span, &stale));
	cr_assert(stale == BLOCK && physbuf_reader_lost(reader) == 2 * BLOCK);
	assert_fails(physbuf_reader_release_many(reader, &span, &stale), -EINVAL, "once");

	/* The plain release has no way to say which part was intact. */
	write_blocks(1, 3 * BLOCK - 8);
	assert_ok(physbuf_reader_seek(reader, 0));
	assert_ok(physbuf_reader_acquire_many(reader, &span, 2, 0));
	cr_assert(span.position == 4 * BLOCK && span.size == 2 * BLOCK);
	write_blocks(1, 8);
	cr_assert_eq(physbuf_reader_release(reader, &span), -ESTALE);
	cr_assert_eq(physbuf_reader_lost(reader), 4 * BLOCK);
}

Test(ring, a_cancelled_claim_is_claimed_again)
{
	struct physbuf_span first, second;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_ring_claim(ring, &first, BLOCK, 0));
	assert_ok(physbuf_ring_claim(ring, &second, BLOCK, 0));
	stream_fill(first.data, 8, 0);
	assert_ok(physbuf_ring_publish(ring, 8));
	assert_fails(physbuf_ring_cancel(ring, &first), -EINVAL, "newest claim");
	assert_ok(physbuf_ring_cancel(ring, &second));
	assert_ok(physbuf_ring_cancel(ring, &first));
	write_blocks(1, BLOCK - 8);
	read_block(0, 0);
	close_ring();

	open_described("frames=1", NULL, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_ring_claim(ring, &first, BLOCK, 0));
	assert_ok(physbuf_ring_cancel(ring, &first));
	write_frame(0, 8, 0);
	read_span(0, 8, 0);
}

Test(ring, a_claim_that_a_readers_block_would_block_for_ever_fails)
{
	open_described(NULL, NULL, 3 * BLOCK, PHYSBUF_READER_HOLDS);
	write_blocks(1, 2 * BLOCK);
	assert_fails(physbuf_ring_claim(ring, &span, 2 * BLOCK + 1, -1), -EDEADLK,
		     "at most 131072");
	write_blocks(1, 2 * BLOCK);
	cr_assert_eq(physbuf_ring_claim(ring, &span, 3 * BLOCK, 1), -ETIMEDOUT);
	read_block(0, 0);
	write_blocks(1, 3 * BLOCK);
}

static void *publish_once_the_writer_waits(void *unused)
{
	eventually(pb_has_waiter(&ring->map.control->space_futex));
	require(!physbuf_ring_publish(ring, 2 * BLOCK));
	return unused;
}

Test(ring, a_deadlock_that_arises_during_the_wait_is_found_too)
{
	pthread_t thread;

	open_described(NULL, NULL, 3 * BLOCK, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_ring_claim(ring, &span, 2 * BLOCK, 0));
	cr_assert_eq(pthread_create(&thread, NULL, publish_once_the_writer_waits, NULL), 0);
	cr_assert_eq(physbuf_ring_claim(ring, &span, 3 * BLOCK, -1), -EDEADLK);
	pthread_join(thread, NULL);
}

Test(ring, a_claim_that_a_hold_stops_is_never_announced)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(4, BLOCK);
	cr_assert_eq(physbuf_ring_claim(ring, &span, BLOCK, 0), -ETIMEDOUT);
	cr_assert_eq(ring->map.control->claiming, RING);
}

Test(ring, a_drain_waits_for_the_holding_readers_alone)
{
	struct physbuf_reader *lossy;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_reader_open(&lossy, ring, BLOCK, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_ring_drain(ring, 0));
	write_blocks(1, BLOCK + 8);
	read_block(0, 0);
	assert_fails(physbuf_ring_drain(ring, 1), -ETIMEDOUT, "finish the ring first");
	assert_ok(physbuf_ring_finish(ring));
	acquire_block(1, 0);
	assert_fails(physbuf_ring_drain(ring, 1), -ETIMEDOUT, "last 8 bytes");
	assert_ok(physbuf_reader_release(reader, &span));
	assert_ok(physbuf_ring_drain(ring, -1));
	physbuf_reader_close(lossy);
}

Test(ring, a_span_that_wraps_around_is_contiguous)
{
	static const size_t sizes[] = { 1000, 3 * BLOCK / 2, RING - 8 };
	static char copy[RING];

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		close(open_shareable(&buf, RING));
		assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
		assert_ok(physbuf_reader_open(&reader, ring, sizes[i], PHYSBUF_READER_HOLDS));
		for (size_t at = 0; at < 3 * RING; at += sizes[i]) {
			write_blocks(1, sizes[i]);
			assert_ok(physbuf_reader_acquire(reader, &span, 0));
			cr_assert(span.size == sizes[i] && span_matches(&span));
			cr_assert(stream_matches((char *)physbuf_data(buf) + span.offset, 8, at));
			assert_ok(physbuf_copy(copy, span.data, span.size));
			assert_ok(physbuf_reader_release(reader, &span));
		}
		close_ring();
	}
}

Test(ring, spans_cannot_wrap_in_memory_that_cannot_be_mapped_twice)
{
	struct physbuf_reader *other;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	assert_fails(physbuf_reader_open(&other, ring, 1000, PHYSBUF_READER_LOSSY), -EOPNOTSUPP,
		     "divides the ring's");
	write_blocks(3, BLOCK);
	assert_fails(physbuf_ring_claim(ring, &span, BLOCK + 1, 0), -EOPNOTSUPP, "no file");
	write_blocks(1, BLOCK);
}

/* A stand-in for the driver of memory whose DMA is not cache-coherent. */
static char syncs[256];
static int sync_result;

static int log_sync(struct pb_memory *mem, size_t offset, size_t size,
		    enum physbuf_direction direction, enum pb_owner owner)
{
	size_t used = strlen(syncs);

	cr_assert(mem == &buf->mem && direction == PHYSBUF_FROM_DEVICE);
	snprintf(syncs + used, sizeof(syncs) - used, "%s %zu+%zu, ",
		 owner == PB_FOR_CPU ? "cpu" : "device", offset / BLOCK, size / BLOCK);
	return sync_result;
}

static void open_incoherent(void)
{
	static struct pb_source source;

	close(open_shareable(&buf, RING));
	source = *buf->mem.source;
	source.sync = log_sync;
	buf->mem.source = &source;
	buf->mem.needs_sync = true;
}

Test(ring, exactly_the_span_is_synced)
{
	open_incoherent();
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 0));
	assert_ok(physbuf_reader_open(&reader, ring, 3 * BLOCK, PHYSBUF_READER_HOLDS));
	for (uint64_t block = 0; block < 6; block += 3) {
		write_blocks(3, BLOCK);
		read_block(block, 0);
	}
	cr_assert_str_eq(syncs, "device 0+4, cpu 0+3, device 0+3, "
				"cpu 3+1, cpu 0+2, device 3+1, device 0+2, ");
}

Test(ring, a_span_is_not_acquired_if_its_sync_fails)
{
	open_incoherent();
	sync_result = -EOPNOTSUPP;
	cr_assert_eq(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 0), -EOPNOTSUPP);

	sync_result = 0;
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, 0));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	write_blocks(1, BLOCK);
	sync_result = -EIO;
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -EIO);
	sync_result = 0;
	read_block(0, 0);
}

Test(ring, data_from_a_cpu_writer_is_never_invalidated)
{
	open_incoherent();
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	write_blocks(1, BLOCK);
	read_block(0, 0);
	cr_assert_str_empty(syncs);
}

Test(ring, descriptors_report_data_and_free_space)
{
	int data, space;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_reader_fd(reader, &data));
	assert_ok(physbuf_ring_fd(ring, &space));
	write_blocks(1, BLOCK / 2);
	cr_assert(!readable(data, 20) && readable(space, 0));
	write_blocks(7, BLOCK / 2);
	cr_assert(readable(data, 30000) && !readable(space, 20));

	read_block(0, 0);
	cr_assert(readable(data, 0) && readable(space, 30000));
	for (uint64_t block = 1; block < 4; block++)
		read_block(block, 0);
	cr_assert_not(readable(data, 20));
	assert_ok(physbuf_ring_finish(ring));
	cr_assert(readable(data, 30000));
}

static void ignore(int number)
{
	(void)number;
}

Test(ring, signals_do_not_shorten_a_wait)
{
	uint64_t start;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 5000 }, { 0, 5000 } }, NULL);
	start = pb_now_ns();
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 100), -ETIMEDOUT);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	cr_assert_geq(pb_now_ns() - start, 100000000);
}

Test(ring, only_holding_readers_are_limited)
{
	struct physbuf_reader *others[PB_HOLDERS_MAX], *extra;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_ok(physbuf_reader_open(&others[i], ring, BLOCK, PHYSBUF_READER_HOLDS));
	assert_fails(physbuf_reader_open(&extra, ring, BLOCK, PHYSBUF_READER_HOLDS), -EUSERS, "64");
	write_blocks(4, BLOCK);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		cr_assert_eq(physbuf_ring_claim(ring, &span, 8, 0), -ETIMEDOUT);
		physbuf_reader_close(others[i]);
	}
	write_blocks(1, BLOCK);
}

Test(ring, a_buffer_a_ring_and_a_reader_close_in_any_order)
{
	check_every_close_order("cuda=off", NULL);
}

Test(ring, a_mirror_mapping_can_be_created_after_the_buffer_is_closed)
{
	void *data;

	close(open_shareable(&buf, RING));
	data = physbuf_data(buf);
	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	physbuf_close(buf);
	buf = NULL;

	assert_ok(physbuf_reader_open(&reader, ring, 3 * BLOCK, PHYSBUF_READER_HOLDS));
	for (uint64_t block = 0; block < 6; block += 3) {
		write_blocks(1, 3 * BLOCK);
		read_block(block, 0);
	}
	close_ring();
	cr_assert(!is_mapped(data) && !is_mapped(span.data));
}

Test(ring, errors_name_the_bad_argument)
{
	struct physbuf_reader *no_reader;
	struct physbuf_ring *no_ring;

	open_ring(PHYSBUF_WRITER_CARD, BLOCK, PHYSBUF_READER_LOSSY);
	assert_fails(physbuf_ring_create(&no_ring, buf, NULL, 7, 0), -EINVAL, "kind of writer");
	assert_fails(physbuf_ring_create(&no_ring, buf, NULL, PHYSBUF_WRITER_CARD, RING), -EINVAL,
		     "larger buffer");
	assert_fails(physbuf_ring_create(&no_ring, buf, NULL, PHYSBUF_WRITER_CPU, 8), -EINVAL,
		     "lead");
	assert_fails(physbuf_ring_create(&no_ring, NULL, NULL, 0, 0), -EINVAL, "NULL");
	assert_fails(physbuf_ring_create(&no_ring, buf, "private", 0, 0), -EINVAL, "name=");
	assert_fails(physbuf_ring_watch(ring, read_counter, NULL), -EINVAL, "WATCHED_CARD");
	assert_fails(physbuf_ring_claim(ring, &span, 0, 0), -EINVAL, "0 bytes");
	assert_fails(physbuf_ring_claim(ring, &span, RING + 1, 0), -EINVAL, "262145");
	assert_fails(physbuf_ring_publish(ring, UINT64_MAX), -EINVAL, "cannot follow");
	assert_fails(physbuf_ring_claim(NULL, &span, 8, 0), -EINVAL, "NULL");
	assert_fails(physbuf_reader_open(&no_reader, ring, 0, 0), -EINVAL, "1 to 196608");
	assert_fails(physbuf_reader_open(&no_reader, ring, RING, 0), -EINVAL, "1 to 196608");
	assert_fails(physbuf_reader_open(&no_reader, ring, BLOCK, 2), -EINVAL, "mode 2");
	assert_fails(physbuf_reader_acquire(NULL, &span, 0), -EINVAL, "NULL");
	assert_fails(physbuf_reader_fd(reader, NULL), -EINVAL, "NULL");
}
