/* SPDX-License-Identifier: MIT */
/* A writer that goes past its claims and its lead. */
#include "support/ring.h"

TestSuite(ring_lead, .fini = close_ring, .timeout = 300);

#define SMALL (RING / 64)

static void check_overflow(uint64_t position, uint64_t size)
{
	uint64_t lost = physbuf_reader_lost(reader);

	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EOVERFLOW, "exceeded its lead");
	cr_assert(span.position == position && span.size == size && span.skipped == size,
		  "got %zu of %zu bytes at %zu", (size_t)span.skipped, span.size,
		  (size_t)span.position);
	cr_assert_eq(physbuf_reader_lost(reader), lost + size);
}

/* The card has lapped the ring, and its late publisher reports only the first block. */
static void accept_a_wrong_block(void)
{
	open_ring(PHYSBUF_WRITER_CARD, BLOCK, PHYSBUF_READER_HOLDS);
	card_write(buf, 0, 5 * BLOCK);
	assert_ok(physbuf_ring_publish(ring, BLOCK));
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert_not(span_matches(&span));
	assert_ok(physbuf_reader_release(reader, &span));
	assert_fails(physbuf_ring_publish(ring, 5 * BLOCK), -EOVERFLOW, "allowed only 131072");
}

Test(ring_lead, a_reader_that_accepted_wrong_bytes_is_told_once_and_reads_on)
{
	struct physbuf_ring_info info;

	accept_a_wrong_block();
	assert_ok(physbuf_ring_finish(ring));
	check_overflow(0, BLOCK);
	read_block(2, 1);
	read_block(3, 0);
	read_block(4, 0);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ENODATA);
	cr_assert_eq(physbuf_reader_lost(reader), 2 * BLOCK);
	cr_assert(!physbuf_ring_status(ring, &info) && info.lead_exceeded == 1);
}

Test(ring_lead, a_seek_does_not_hide_it)
{
	int fd;

	accept_a_wrong_block();
	assert_ok(physbuf_reader_fd(reader, &fd));
	assert_ok(physbuf_reader_seek(reader, 100 * BLOCK));
	cr_assert(readable(fd, 0));
	check_overflow(0, BLOCK);
	cr_assert_not(readable(fd, 0));
}

static void keep_up(uint64_t blocks)
{
	open_described("writer=card,lead=4K", NULL, SMALL, PHYSBUF_READER_LOSSY);
	for (uint64_t at = 0; at < blocks * SMALL; at += SMALL) {
		card_write(buf, at, at + SMALL);
		assert_ok(physbuf_ring_publish(ring, at + SMALL));
		read_span(at, SMALL, 0);
	}
}

Test(ring_lead, a_reader_that_the_excess_did_not_reach_loses_nothing)
{
	keep_up(200);
	card_write(buf, 200 * SMALL, 250 * SMALL);
	cr_assert_eq(physbuf_ring_publish(ring, 250 * SMALL), -EOVERFLOW);
	read_span(200 * SMALL, SMALL, 0);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
}

Test(ring_lead, only_the_releases_since_the_publish_before_the_last_are_suspect)
{
	keep_up(200);
	cr_assert_eq(physbuf_ring_publish(ring, 1000 * SMALL), -EOVERFLOW);
	check_overflow(198 * SMALL, 2 * SMALL);
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert_eq(physbuf_reader_lost(reader), span.position - 198 * SMALL);
}

Test(ring_lead, small_excesses_do_not_reach_what_was_released_laps_before)
{
	for (uint64_t excesses = 2; excesses <= 40; excesses += 38) {
		uint64_t at = 4 * SMALL;

		keep_up(4);
		while (at < 6 * RING)
			assert_ok(physbuf_ring_publish(ring, at += SMALL));
		for (uint64_t i = 0; i < excesses; i++)
			cr_assert_eq(physbuf_ring_publish(ring, at += SMALL + 1), -EOVERFLOW);
		/* So many are more than the ring remembers. */
		cr_assert_eq(physbuf_reader_acquire(reader, &span, 0),
			     excesses > 2 ? -EOVERFLOW : 0);
		close_ring();
	}
}

Test(ring_lead, a_span_that_was_held_meanwhile_is_counted_once)
{
	keep_up(1);
	assert_ok(physbuf_ring_publish(ring, 2 * SMALL));
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert_eq(physbuf_ring_publish(ring, 2 * RING), -EOVERFLOW);
	cr_assert_eq(physbuf_reader_release(reader, &span), -ESTALE);
	check_overflow(0, SMALL);
	cr_assert_eq(physbuf_reader_lost(reader), 2 * SMALL);
}

Test(ring_lead, what_a_card_without_a_lead_did_not_claim_is_lost)
{
	open_ring(PHYSBUF_WRITER_CARD, 0, PHYSBUF_READER_HOLDS);
	write_blocks(1, BLOCK);
	assert_fails(physbuf_ring_publish(ring, 2 * BLOCK + 8), -EOVERFLOW, "lose the rest");
	read_block(0, 0);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	cr_assert_eq(physbuf_reader_lost(reader), BLOCK + 8);
	write_blocks(1, 2 * BLOCK - 8);
	read_block(3, 2);
	close_ring();

	open_described("writer=card,frames=4", NULL, 0, PHYSBUF_READER_HOLDS);
	cr_assert_eq(
		physbuf_ring_publish_frame(ring, &(struct physbuf_frame){ 0, 64, .missing = 8 }),
		-EOVERFLOW);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	cr_assert_eq(physbuf_reader_lost(reader), 72);
	write_frame(0, 8, 0);
	read_span(64, 8, 72);
}
