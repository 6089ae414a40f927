/* SPDX-License-Identifier: MIT */
/* Drops, which are loss, and padding, which is not. */
#include "support/ring.h"

TestSuite(ring_gaps, .fini = close_ring, .timeout = 300);

#define IMAGE 57600
#define SLOT 61440

Test(ring_gaps, a_drop_is_counted_at_its_place_and_ends_a_span_of_many_blocks)
{
	struct physbuf_ring_info info;
	struct physbuf_frame frame;

	open_described(NULL, "datatype=ci16_le", 8, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_ring_drop(ring, 6, false), -EINVAL, "whole samples of 4");
	write_blocks(1, 64);
	assert_ok(physbuf_ring_drop(ring, 100, false));
	write_blocks(1, 32);
	assert_ok(physbuf_ring_drop(ring, 20, true));
	for (uint64_t at = 0; at <= 64; at += 64) {
		assert_ok(physbuf_reader_acquire_many(reader, &span, 100, 0));
		cr_assert(span.position == at && span.size == 64 - at / 2);
		assert_ok(physbuf_reader_frame(reader, at, &frame));
		cr_assert(span.skipped == (at ? 100 : 0) && frame.missing == span.skipped);
		assert_ok(physbuf_reader_release(reader, &span));
	}
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	cr_assert_eq(physbuf_reader_lost(reader), 120);
	cr_assert(!physbuf_ring_status(ring, &info) && info.missing == 120 && info.estimated == 20);
	assert_ok(physbuf_ring_finish(ring));
	cr_assert_eq(physbuf_ring_drop(ring, 4, false), -EPIPE);
}

Test(ring_gaps, a_frame_reader_counts_a_drop_as_missing_bytes)
{
	open_described("frames=4", NULL, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_ring_drop(ring, 5, false));
	write_frame(0, 8, 2);
	read_span(0, 8, 7);
}

static int drop_and_write(void)
{
	struct physbuf_span claim;
	int ret = physbuf_ring_claim(ring, &claim, 8, 0);

	if (ret)
		return ret;
	stream_fill(claim.data, claim.size, claim.position);
	return physbuf_ring_drop(ring, claim.position + 1, false) ?:
		       physbuf_ring_publish(ring, claim.position + 8);
}

Test(ring_gaps, a_holding_reader_gets_each_of_more_drops_than_the_log_keeps)
{
	open_described(NULL, NULL, 8, PHYSBUF_READER_HOLDS);
	for (uint64_t at = 0; at < 2 * RING; at += 8) {
		while (!drop_and_write())
			continue;
		read_span(at, 8, at + 1);
	}
}

Test(ring_gaps, a_block_with_more_drops_than_that_does_not_block_the_writer)
{
	const uint64_t drops = RING / 8;

	open_described(NULL, NULL, RING, PHYSBUF_READER_HOLDS);
	for (uint64_t i = 0; i < drops; i++)
		assert_ok(drop_and_write());
	read_span(0, RING, 4 * drops * (drops - 1) + drops);
}

Test(ring_gaps, a_seek_does_not_go_back_to_drops_that_are_forgotten)
{
	open_described(NULL, NULL, 8, PHYSBUF_READER_LOSSY);
	for (int i = 0; i < 10000; i++)
		assert_ok(drop_and_write());
	assert_ok(physbuf_reader_seek(reader, 0));
	read_span(8 * 1808, 8, 0);
	read_span(8 * 1809, 8, 8 * 1809 + 1);
}

Test(ring_gaps, a_holding_block_reader_loses_no_block_between_many_holes)
{
	struct physbuf_span claim;
	uint64_t at = 0;

	open_described("frames=2", NULL, 8, PHYSBUF_READER_HOLDS);
	while (at < 2 * RING) {
		while (!physbuf_ring_claim(ring, &claim, 16, 0)) {
			stream_fill(claim.data, claim.size, claim.position);
			assert_ok(physbuf_ring_publish_frame(
				ring, &(struct physbuf_frame){ claim.position + 8, .size = 8 }));
		}
		read_span(at + 8, 8, 8);
		at += 16;
	}
}

Test(ring_gaps, the_cpu_can_leave_a_hole_of_any_size_without_claiming_it)
{
	const uint64_t far = (uint64_t)1 << 53;

	open_described("frames=4", NULL, 0, PHYSBUF_READER_HOLDS);
	write_frame(0, 8, 0);
	assert_ok(physbuf_ring_publish_frame(ring, &(struct physbuf_frame){ .position = far }));
	read_span(0, 8, 0);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	write_frame(0, 8, 0);
	read_span(far, 8, far - 8);
}

/* The card has two slots posted at all times. */
static void shoot_into_slot(uint64_t slot)
{
	struct physbuf_span claim;

	if (!slot)
		assert_ok(physbuf_ring_claim(ring, &claim, SLOT, 0));
	assert_ok(physbuf_ring_claim(ring, &claim, SLOT, 0));
	card_write(buf, slot * SLOT, slot * SLOT + IMAGE);
	if (slot != 3)
		assert_ok(physbuf_ring_publish_frame(
			ring, &(struct physbuf_frame){ slot * SLOT, .size = IMAGE }));
}

Test(ring_gaps, the_rest_of_a_posted_slot_is_no_loss_but_an_empty_slot_is)
{
	struct physbuf_reader *lossy[2];
	struct physbuf_ring_info info;

	open_described("writer=card,frames=8", NULL, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_reader_open(&lossy[0], ring, 0, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_reader_open(&lossy[1], ring, 4096, PHYSBUF_READER_LOSSY));
	for (uint64_t slot = 0; slot < 20; slot++) {
		shoot_into_slot(slot);
		if (slot != 3)
			read_span(slot * SLOT, IMAGE, slot == 4 ? SLOT : 0);
	}
	cr_assert_eq(physbuf_reader_lost(reader), SLOT);
	cr_assert(!physbuf_ring_status(ring, &info) && info.padding == 18 * (SLOT - IMAGE));

	assert_ok(physbuf_ring_finish(ring));
	for (size_t i = 0; i < 2; i++) {
		uint64_t good = 0;

		while (!physbuf_reader_acquire(lossy[i], &span, 0) && span_matches(&span))
			good += physbuf_reader_release(lossy[i], &span) ? 0 : span.size;
		cr_assert(good && good + physbuf_reader_lost(lossy[i]) == 19 * IMAGE + SLOT);
		physbuf_reader_close(lossy[i]);
	}
}

Test(ring_gaps, a_card_without_claims_announces_its_padding)
{
	for (size_t block = 0; block <= 16; block += 16) {
		open_described("writer=card,lead=1K,frames=8", NULL, block, PHYSBUF_READER_HOLDS);
		card_write(buf, 0, 1024);
		/*
		 * The reader starts inside the first padding, and 16 bytes after that are a hole.
		 */
		assert_ok(physbuf_reader_seek(reader, 32));
		for (uint64_t at = 0; at <= 160; at += 80) {
			assert_ok(physbuf_ring_publish_frame(
				ring, &(struct physbuf_frame){ at, .size = 16 }));
			assert_ok(physbuf_ring_pad(ring, 48));
		}
		read_span(80, 16, 16);
		read_span(160, 16, 16);
		close_ring();
	}
	open_described(NULL, NULL, 8, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_ring_pad(ring, 8), -EINVAL, "frames=");
}
