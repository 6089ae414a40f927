/* SPDX-License-Identifier: MIT */
/* Frames, holes and missing bytes, as frame readers and block readers see them. */
#include "support/camera.h"
#include "support/ring.h"

TestSuite(ring_frames, .fini = close_ring, .timeout = 300);

static struct physbuf_frame frame;

static int publish(uint64_t position, uint64_t size, uint64_t missing)
{
	return physbuf_ring_publish_frame(
		ring, &(struct physbuf_frame){ position, size, .missing = missing });
}

static int drain(const struct camera *camera, struct physbuf_reader *from, bool by_frames,
		 struct camera_tally *tally)
{
	int ret;

	while (!(ret = physbuf_reader_acquire(from, &span, 0))) {
		camera_check_span(camera, tally, &span, span.data);
		if (by_frames)
			camera_check_frame(camera, from, &span);
		assert_ok(physbuf_reader_release(from, &span));
	}
	return ret;
}

Test(ring_frames, every_kind_of_reader_accounts_for_every_byte_of_a_camera)
{
	/* The first two hold and keep up, and the others read only now and then. */
	static const size_t sizes[] = { 0, 20000, 0, 4096 };
	struct physbuf_reader *readers[4];
	struct camera_tally tallies[4] = { 0 };
	static struct camera camera;

	open_described("frames=4,max_frame=6000", CAMERA_HEADER, 0, PHYSBUF_READER_LOSSY);
	for (size_t i = 0; i < 4; i++)
		assert_ok(physbuf_reader_open(&readers[i], ring, sizes[i],
					      i < 2 ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY));
	while (camera.count < CAMERA_FRAMES) {
		assert_ok(camera_shoot(&camera, ring, 0));
		for (size_t i = 0; i < (camera.count % 140 ? 2 : 4); i++)
			cr_assert_eq(drain(&camera, readers[i], !sizes[i], &tallies[i]),
				     -ETIMEDOUT);
	}
	assert_ok(physbuf_ring_finish(ring));

	for (size_t i = 0; i < 4; i++) {
		uint64_t lost;

		cr_assert_eq(drain(&camera, readers[i], !sizes[i], &tallies[i]), -ENODATA);
		lost = physbuf_reader_lost(readers[i]);
		cr_assert_eq(tallies[i].good + lost, camera.end + camera.missing);
		cr_assert_eq(tallies[i].skipped, lost);
		cr_assert(i < 2 ? lost == camera_loss(&camera, sizes[i]) :
				  lost > camera_loss(&camera, sizes[i]));
		physbuf_reader_close(readers[i]);
	}
	cr_assert(tallies[0].spans == CAMERA_FRAMES && tallies[2].spans == 12);
}

Test(ring_frames, a_bad_frame_is_rejected_and_changes_nothing)
{
	open_described("frames=4,max_frame=6000", "datatype=ci16_le\nchannels=3", 0,
		       PHYSBUF_READER_HOLDS);
	write_frame(0, 24, 0);
	assert_fails(publish(12, 24, 0), -EINVAL, "goes backwards");
	assert_fails(publish(28, 24, 0), -EINVAL, "whole samples of 12 bytes");
	assert_fails(publish(24, 16, 0), -EINVAL, "whole samples");
	assert_fails(publish(24, 24, 4), -EINVAL, "whole samples");
	assert_fails(publish(24, 6012, 0), -EMSGSIZE, "max_frame=");
	assert_fails(publish(UINT64_MAX - 3, 12, 0), -EINVAL, "2^63");
	assert_fails(publish(24, 12, UINT64_MAX - 3), -EINVAL, "2^63");
	assert_fails(physbuf_ring_publish_frame(ring, NULL), -EINVAL, "NULL");
	assert_fails(physbuf_ring_publish(ring, 48), -EINVAL, "physbuf_ring_publish_frame");
	write_frame(0, 6000, 0);
	read_span(0, 24, 0);
	read_span(24, 6000, 0);
	assert_fails(publish(6024, 24, 0), -EOVERFLOW, "claim first");
	assert_ok(physbuf_ring_finish(ring));
	assert_fails(publish(6048, 24, 0), -EPIPE, "finished");
}

Test(ring_frames, a_ring_without_frames_rejects_their_calls)
{
	struct physbuf_reader *other;

	open_described(NULL, NULL, BLOCK, PHYSBUF_READER_HOLDS);
	assert_fails(publish(0, 8, 0), -EINVAL, "frames=");
	assert_fails(physbuf_reader_frame(reader, 0, &frame), -EINVAL, "frames=");
	assert_fails(physbuf_reader_open(&other, ring, 0, PHYSBUF_READER_HOLDS), -EINVAL,
		     "frames=");
}

Test(ring_frames, only_the_newest_claim_is_given_back_and_the_write_limit_stays)
{
	struct physbuf_span first, second;

	open_described("frames=8", NULL, 0, PHYSBUF_READER_LOSSY);
	write_frame(0, 2 * BLOCK, 0);
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	assert_ok(physbuf_ring_claim(ring, &first, BLOCK, 0));
	assert_ok(physbuf_ring_claim(ring, &second, BLOCK + 8, 0));
	assert_ok(publish(first.position, 8, 0));
	/* A report of loss leaves the queued claim alone. */
	assert_ok(publish(second.position, 0, 8));
	assert_ok(physbuf_ring_claim(ring, &first, 8, 0));
	cr_assert_eq(first.position, RING + 8);
	assert_ok(publish(second.position, 16, 0));
	assert_ok(publish(first.position, 0, 0));
	assert_ok(publish(first.position, 4, 0));
	assert_ok(physbuf_ring_claim(ring, &second, BLOCK, 0));
	cr_assert_eq(second.position, first.position + 4);

	/* A camera that drops its frame gives the whole claim back. */
	assert_ok(publish(second.position, 0, 100));
	assert_ok(physbuf_ring_claim(ring, &first, 8, 0));
	cr_assert_eq(first.position, second.position);
	cr_assert_eq(physbuf_reader_release(reader, &span), -ESTALE);
}

Test(ring_frames, bytes_that_were_given_back_still_count_as_overwritten)
{
	struct physbuf_span claim;

	open_described("frames=8", NULL, 0, PHYSBUF_READER_LOSSY);
	write_frame(0, BLOCK, 0);
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	assert_ok(physbuf_ring_claim(ring, &claim, RING, 0));
	assert_ok(publish(BLOCK, 8, 0));
	write_frame(0, 8, 0);
	cr_assert_eq(physbuf_reader_release(reader, &span), -ESTALE);
}

Test(ring_frames, a_claim_waits_for_a_record_that_a_frame_reader_holds)
{
	struct physbuf_span claim;
	int space;

	open_described("frames=3", NULL, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_ring_fd(ring, &space));
	write_frame(0, 8, 0);
	write_frame(0, 8, 0);
	assert_ok(physbuf_ring_claim(ring, &claim, 8, 0));
	assert_fails(physbuf_ring_claim(ring, &claim, 8, 0), -ETIMEDOUT, "frames=");
	assert_ok(publish(16, 8, 0));
	assert_ok(publish(24, 0, 5));
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	assert_fails(physbuf_ring_claim(ring, &claim, 8, 10), -ETIMEDOUT, "frame record");
	cr_assert_not(readable(space, 0));
	assert_ok(physbuf_reader_release(reader, &span));
	cr_assert(readable(space, 30000));
	write_frame(0, 8, 0);
	read_span(8, 8, 0);
}

Test(ring_frames, a_block_reader_holds_no_records_and_loses_no_data_with_them)
{
	uint64_t good = 0;

	/* Each block has more gaps than their log keeps. */
	open_described("frames=2", NULL, BLOCK, PHYSBUF_READER_HOLDS);
	for (size_t i = 0; i < RING / 8; i++)
		write_frame(0, 8, 2);
	assert_ok(physbuf_ring_finish(ring));
	while (!physbuf_reader_acquire(reader, &span, 0) && !physbuf_reader_release(reader, &span))
		good += span.size;
	cr_assert_eq(good, RING);
	cr_assert_eq(physbuf_reader_lost(reader), RING / 8 * 2);
}

Test(ring_frames, a_hole_is_withheld_even_after_its_record_is_overwritten)
{
	open_described("frames=2", NULL, BLOCK, PHYSBUF_READER_HOLDS);
	write_frame(0, BLOCK + 8, 0);
	write_frame(8, BLOCK - 16, 0);
	for (size_t i = 0; i < 2 * BLOCK / 8; i++)
		write_frame(0, 8, i < 9000);
	read_span(0, BLOCK, 0);
	read_span(2 * BLOCK, BLOCK, BLOCK + 8192);
	read_span(3 * BLOCK, BLOCK, 9000 - 8192);
}

Test(ring_frames, a_hole_as_large_as_the_ring_does_not_block_the_writer)
{
	for (size_t block = 0; block <= BLOCK; block += BLOCK) {
		open_described("frames=4", NULL, block, PHYSBUF_READER_HOLDS);
		assert_ok(physbuf_ring_claim(ring, &span, RING, 0));
		assert_ok(publish(RING, 0, 0));
		cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
		cr_assert_eq(physbuf_reader_lost(reader), RING);
		write_frame(0, BLOCK, 0);
		read_span(RING, BLOCK, RING);
		close_ring();
	}
}

Test(ring_frames, an_empty_frame_only_reports_loss)
{
	for (size_t block = 0; block <= 16; block += 16) {
		open_described("frames=4", NULL, block, PHYSBUF_READER_HOLDS);
		assert_ok(publish(0, 0, 100));
		cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
		cr_assert_eq(physbuf_reader_lost(reader), 100);
		write_frame(0, 8, 10);
		assert_ok(publish(8, 0, 1));
		assert_ok(physbuf_ring_finish(ring));
		read_span(0, 8, 110);
		cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ENODATA);
		cr_assert_eq(physbuf_reader_lost(reader), 111);
		close_ring();
	}
}

Test(ring_frames, a_record_is_found_by_any_position_until_it_is_overwritten)
{
	struct physbuf_span held[40];

	open_described("frames=2", NULL, 0, PHYSBUF_READER_LOSSY);
	assert_fails(physbuf_reader_frame(reader, 0, &frame), -EAGAIN, "published yet");
	write_frame(0, 16, 0);
	write_frame(8, 16, 3);
	write_frame(0, 16, 4);
	assert_fails(physbuf_reader_frame(reader, 15, &frame), -ESTALE, "last 2");
	for (uint64_t position = 16; position < 56; position++) {
		assert_ok(physbuf_reader_frame(reader, position, &frame));
		cr_assert_eq(frame.position, position < 40 ? 24 : 40);
		cr_assert_eq(frame.missing_total, position < 40 ? 3 : 7);
	}
	cr_assert_eq(physbuf_reader_frame(reader, 56, &frame), -EAGAIN);

	/* The frame without a record is lost. Those that are held keep theirs, however many. */
	for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
		assert_ok(physbuf_reader_acquire(reader, &held[i], 0));
		write_frame(0, 16, 0);
	}
	cr_assert_eq(held[0].skipped, 24 + 3);
	assert_fails(physbuf_reader_release(reader, &held[1]), -EINVAL, "in order");
	for (size_t i = 0; i < ARRAY_SIZE(held); i++) {
		assert_ok(physbuf_reader_frame(reader, held[i].position, &frame));
		cr_assert_eq(frame.position, 24 + 16 * i);
		assert_ok(physbuf_reader_release(reader, &held[i]));
	}
}

Test(ring_frames, a_slow_frame_reader_skips_ahead_of_the_writer)
{
	int good = 0;

	open_described("frames=1000", NULL, 0, PHYSBUF_READER_LOSSY);
	write_frame(0, 4000, 0);
	for (int i = 0; i < 500; i++) {
		assert_ok(physbuf_reader_acquire(reader, &span, 0));
		for (int j = 0; j < 3; j++)
			write_frame(0, 4000, 0);
		good += !physbuf_reader_release(reader, &span);
	}
	cr_assert_gt(good, 450, "%d", good);
}

Test(ring_frames, a_frame_that_wraps_around_without_a_mirror_is_reported_and_counted)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu", RING));
	assert_ok(physbuf_ring_create_ex(&ring, buf, "writer=card,lead=96K,frames=8", NULL));
	assert_ok(physbuf_reader_open(&reader, ring, 0, PHYSBUF_READER_HOLDS));
	for (uint64_t at = 0; at < 2 * RING; at += 80 * KIB) {
		card_write(buf, at, at + 80 * KIB);
		assert_ok(publish(at, 80 * KIB, 0));
		if (at % RING + 80 * KIB > RING)
			assert_fails(physbuf_reader_acquire(reader, &span, 0), -EOPNOTSUPP,
				     "wraps");
		else
			read_span(at, 80 * KIB, at == 320 * KIB ? 80 * KIB : 0);
	}
	cr_assert_eq(physbuf_reader_lost(reader), 160 * KIB);
}

/* The reader needs two more blocks after a hole at @start, and does not wake up before then. */
static void write_past_a_hole(uint64_t start, bool release)
{
	struct physbuf_span none;

	write_frame(4096, 4096, 0);
	cr_assert_eq(physbuf_reader_acquire(reader, &none, 0), -ETIMEDOUT);
	if (release)
		assert_ok(physbuf_reader_release(reader, &span));
	for (uint64_t at = start + 8192; at < start + RING; at += 4096) {
		assert_ok(physbuf_ring_claim(ring, &none, BLOCK, 0));
		stream_fill(none.data, 4096, at);
		assert_ok(publish(at, 4096, 0));
	}
	read_span(start + RING / 2, RING / 2, RING / 2);
}

Test(ring_frames, a_block_reader_does_not_hold_the_block_that_a_hole_spoils)
{
	open_described("frames=4", NULL, RING / 2, PHYSBUF_READER_HOLDS);
	write_past_a_hole(0, false);

	write_frame(0, RING / 2, 0);
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	write_past_a_hole(RING + RING / 2, true);
}
