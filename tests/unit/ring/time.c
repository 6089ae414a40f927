/* SPDX-License-Identifier: MIT */
/* The times of samples, and seeking to them. */
#include "support/pattern.h"
#include "support/ring.h"

#define SECOND INT64_C(1000000000)
#define START (100 * SECOND)

/* A sample has 8 bytes, and takes a microsecond. */
#define FORMAT "datatype=cf32_le\nsample_rate=1e6\n"
#define TIMED FORMAT "start_time=1970-01-01T00:01:40Z"
#define AT(sample) ((uint64_t)(sample)*8)
#define US(count) ((int64_t)(count)*1000)

TestSuite(ring_time, .fini = close_ring, .timeout = 300);

static void expect(uint64_t position, int64_t wanted)
{
	int64_t time_ns;

	assert_ok(physbuf_reader_time(reader, position, &time_ns));
	cr_assert_eq(time_ns, wanted, "%" PRIu64 " is at %" PRId64 ", not %" PRId64, position,
		     time_ns, wanted);
}

#define expect_error(position, error, text) \
	assert_fails(physbuf_reader_time(reader, position, &(int64_t){ 0 }), error, text)

static void jump(uint64_t position, int64_t time_ns)
{
	char text[64];

	snprintf(text, sizeof(text), "start_time=%s", PB_TIME(time_ns));
	assert_ok(physbuf_ring_update(ring, position, text, 0));
}

static void write_timed(size_t size, int64_t time_ns)
{
	assert_ok(physbuf_ring_claim(ring, &span, size, 0));
	stream_fill(span.data, size, span.position);
	assert_ok(physbuf_ring_publish_frame(
		ring, &(struct physbuf_frame){ span.position, size, .time_ns = time_ns }));
}

Test(ring_time, drops_count_and_an_estimate_ends_it_until_the_next_start_time)
{
	open_described(NULL, TIMED, BLOCK, PHYSBUF_READER_LOSSY);
	assert_ok(physbuf_ring_drop(ring, AT(5), false));
	write_blocks(1, AT(10));
	assert_ok(physbuf_ring_drop(ring, AT(100), false));
	write_blocks(1, AT(10));
	assert_ok(physbuf_ring_drop(ring, AT(100), true));
	write_blocks(1, AT(10));
	jump(AT(25), 200 * SECOND);
	assert_ok(physbuf_ring_update(ring, AT(40), "start_time=", 0));
	write_blocks(1, AT(20));
	expect(0, START + US(5));
	expect(AT(10) - 1, START + US(14));
	expect(AT(10), START + US(115));
	expect_error(AT(20), -ENODATA, "estimate");
	expect(AT(27), 200 * SECOND + US(2));
	expect_error(AT(40), -ENODATA, "start_time");
	expect_error(AT(51), -EAGAIN, "not published");

	assert_ok(physbuf_reader_seek_time(reader, START + US(50)));
	assert_fails(physbuf_reader_seek_time(reader, 150 * SECOND), -ENODATA, "estimate");
	assert_ok(physbuf_ring_finish(ring));
	read_span(AT(10), AT(40), AT(100));
}

Test(ring_time, a_time_that_no_integer_holds_is_an_error)
{
	open_described(NULL, TIMED, BLOCK, PHYSBUF_READER_LOSSY);
	jump(0, INT64_MAX - US(2) - 1);
	write_blocks(1, AT(10));
	expect(AT(2), INT64_MAX - 1);
	expect_error(AT(3), -ENODATA, "2262");
}

Test(ring_time, it_is_exact_after_years)
{
	open_described(NULL, "sample_rate=3e9\nstart_time=1970-01-01T00:01:40Z", BLOCK,
		       PHYSBUF_READER_LOSSY);
	assert_ok(physbuf_ring_drop(ring, sizeof(long double) > 8 ? 3 * SECOND * 100000000 : 0,
				    false));
	write_blocks(1, 16);
	for (int i = 0; i < 16; i++)
		expect((uint64_t)i,
		       START + (sizeof(long double) > 8 ? SECOND * 100000000 : 0) + i / 3);
}

Test(ring_time, a_packed_type_goes_by_whole_groups)
{
	open_described(NULL, "datatype=ri12_le\nsample_rate=1e6\nstart_time=1970-01-01T00:01:40Z",
		       24, PHYSBUF_READER_HOLDS);
	write_blocks(1, 240);
	expect(8, START + US(4));
	assert_ok(physbuf_reader_seek_time(reader, START + US(15)));
	read_span(24, 24, 0);
}

Test(ring_time, frames_have_their_own_and_padding_takes_none)
{
	open_described("frames=4", TIMED, 0, PHYSBUF_READER_LOSSY);
	write_frame(0, AT(4), 0);
	assert_ok(physbuf_ring_pad(ring, AT(6)));
	write_frame(AT(6), AT(4), AT(2));
	write_timed(AT(4), 200 * SECOND);
	expect(AT(5), START + US(6));
	expect(AT(11), START + US(7));
	expect(AT(17), 200 * SECOND + US(3));
	expect_error(AT(18), -EAGAIN, "published");

	assert_ok(physbuf_reader_seek_time(reader, START + US(1)));
	read_span(AT(10), AT(4), AT(2));
	assert_ok(physbuf_reader_seek_time(reader, 300 * SECOND));
	write_timed(AT(4), 299 * SECOND);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	write_timed(AT(4), 299 * SECOND + 1);
	write_timed(AT(4), 300 * SECOND);
	read_span(AT(26), AT(4), 0);
	expect_error(0, -ESTALE, "overwritten");
	assert_fails(physbuf_reader_seek_time(reader, START), -ESTALE, "overwritten");
}

Test(ring_time, a_stream_without_times_says_so)
{
	open_described(NULL, FORMAT, BLOCK, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_reader_seek_time(reader, START), -ENODATA, "start_time");
	write_blocks(1, BLOCK);
	assert_fails(physbuf_reader_seek_time(reader, START), -ENODATA, "start_time");
	assert_fails(physbuf_reader_seek_time(NULL, START), -EINVAL, "NULL");
	acquire_block(0, 0);
	assert_fails(physbuf_reader_seek_time(reader, START), -EBUSY, "release");
}

Test(ring_time, blocks_count_from_the_sample_and_a_holder_holds_them)
{
	void *descriptor;

	open_described(NULL, TIMED, BLOCK, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_reader_seek(reader, 100 * BLOCK));
	write_blocks(6, BLOCK);
	assert_fails(physbuf_reader_seek_time(reader, START + US(2 * BLOCK / 8 - 1)), -ESTALE,
		     "no longer holds");
	assert_ok(physbuf_reader_seek_time(reader, START + US(2 * BLOCK / 8) - 999));
	assert_ok(physbuf_reader_seek_time(reader, START + US(2 * BLOCK / 8 + 2) + 1));
	assert_fails(physbuf_reader_gpu_descriptor(reader, 0, &descriptor), -EOPNOTSUPP, "time");
	cr_assert_eq(physbuf_ring_claim(ring, &span, AT(4), 0), -ETIMEDOUT);
	for (uint64_t block = 2; block < 5; block++)
		read_span(block * BLOCK + AT(3), BLOCK, 0);
	assert_fails(physbuf_ring_claim(ring, &span, RING, 1), -EDEADLK, "complete");
	assert_ok(physbuf_reader_seek(reader, 5 * BLOCK - 8));
	read_block(5, 0);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
}

Test(ring_time, an_overrun_keeps_the_blocks_in_step)
{
	open_described(NULL, TIMED, BLOCK, PHYSBUF_READER_LOSSY);
	assert_ok(physbuf_reader_seek_time(reader, START + US(3)));
	write_blocks(6, BLOCK);
	read_span(2 * BLOCK + AT(3), BLOCK, 2 * BLOCK);
}

Test(ring_time, a_drop_moves_a_time_that_is_still_to_come)
{
	open_described(NULL, TIMED, KIB, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_reader_seek_time(reader, START + SECOND));
	write_blocks(10, BLOCK);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	assert_ok(physbuf_ring_drop(ring, AT(999995) - 10 * BLOCK, false));
	write_blocks(1, BLOCK);
	read_span(10 * BLOCK + AT(5), KIB, 0);

	assert_ok(physbuf_reader_seek_time(reader, 999 * SECOND));
	assert_ok(physbuf_ring_finish(ring));
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -ENODATA, "finished");
	cr_assert_eq(physbuf_reader_lost(reader), 0);
}

Test(ring_time, a_holder_keeps_a_time_that_comes_sooner_than_expected)
{
	for (int jumps = 0; jumps < 2; jumps++) {
		open_described(NULL, TIMED, KIB, PHYSBUF_READER_HOLDS);
		assert_ok(physbuf_reader_seek_time(reader, START + SECOND));
		write_blocks(10, BLOCK);
		if (jumps)
			jump(10 * BLOCK, START + SECOND - US(5));
		else
			assert_ok(physbuf_ring_drop(ring, AT(999995) - 10 * BLOCK, false));
		write_blocks(RING / BLOCK, BLOCK);
		cr_assert_eq(physbuf_ring_claim(ring, &span, BLOCK, 0), -ETIMEDOUT);
		read_span(10 * BLOCK + AT(5), KIB, 0);

		/* A position that is still to come stays where it is. */
		assert_ok(physbuf_reader_seek_time(reader, 999 * SECOND));
		assert_ok(physbuf_reader_seek(reader, 100 * BLOCK));
		assert_ok(physbuf_ring_drop(ring, AT(1), false));
		write_blocks(10, BLOCK);
		close_ring();
	}
}

/* Padding is from sample 4 to 10, and then comes a frame, or a hole and a frame. */
Test(ring_time, a_start_time_in_padding_or_in_a_hole_counts_from_there)
{
	static const struct {
		int jump, frame, elapsed;
	} cases[] = {
		{ 4, 10, 0 }, { 7, 10, 0 }, { 7, 20, 110 }, { 10, 20, 110 }, { 15, 20, 105 }
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		uint64_t at = AT(cases[i / 2].jump), frame = AT(cases[i / 2].frame);
		bool is_late = i % 2;

		open_described("frames=4", TIMED, 0, PHYSBUF_READER_LOSSY);
		write_frame(0, AT(4), 0);
		assert_ok(physbuf_ring_pad(ring, AT(6)));
		if (!is_late)
			jump(at, 200 * SECOND);
		write_frame(frame - AT(4), AT(4), AT(100));
		if (is_late)
			jump(at, 200 * SECOND);
		expect(AT(3), START + US(3));
		expect(frame, 200 * SECOND + US(cases[i / 2].elapsed));
		close_ring();
	}
}

/* Each sample holds its index since the epoch. */
Test(ring_time, two_rings_sought_to_one_instant_give_the_same_sample)
{
	static const struct {
		const char *start;
		uint64_t first;
		size_t block;
	} streams[] = { { "1970-01-01T00:01:40Z", 100000000, 4096 },
			{ "1970-01-01T01:01:39.993001+01:00", 99993001, 1000 } };

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		char header[128];

		snprintf(header, sizeof(header), FORMAT "start_time=%s", streams[i].start);
		open_described(NULL, header, streams[i].block, PHYSBUF_READER_HOLDS);
		assert_ok(physbuf_ring_claim(ring, &span, RING, 0));
		for (size_t n = 0; n < RING / 8; n++)
			((uint64_t *)span.data)[n] = streams[i].first + n;
		assert_ok(physbuf_ring_publish(ring, RING));
		assert_ok(physbuf_reader_seek_time(reader, START + 12344001));
		assert_ok(physbuf_reader_acquire(reader, &span, 0));
		cr_assert_eq(*(uint64_t *)span.data, 100012345);
		close_ring();
	}
}

#define SAMPLES 4000

/* The model is each sample's time. A jump is announced early, on time or late. */
static void write_random_stream(uint64_t *seed, int64_t *times)
{
	size_t jump_at = 0, said_at = 0;
	int64_t now = START, to = START;

	for (size_t n = 0; n < SAMPLES; n++) {
		uint64_t dropped = random_below(seed, 8) ? 0 : random_below(seed, 50);

		if (n > MAX(jump_at, said_at)) {
			jump_at = n + random_below(seed, 40);
			said_at = n + random_below(seed, 40);
			to += SECOND + (int64_t)random_below(seed, SECOND);
		}
		if (n && n == said_at)
			jump(AT(jump_at), to);
		assert_ok(physbuf_ring_drop(ring, AT(dropped), false));
		now = n && n == jump_at ? to : now + US(dropped);
		times[n] = now;
		now += US(1);
		write_blocks(1, 8);
	}
	if (said_at >= SAMPLES)
		jump(AT(jump_at), to);
}

Test(ring_time, times_and_seeks_match_a_model)
{
	static int64_t times[SAMPLES];

	for (uint64_t run = 1, seed = run; run <= 10; seed = ++run) {
		open_described(NULL, TIMED, AT(3), PHYSBUF_READER_LOSSY);
		write_random_stream(&seed, times);
		assert_ok(physbuf_ring_finish(ring));
		for (size_t n = 0; n < SAMPLES; n++) {
			expect(AT(n), times[n]);
			assert_ok(physbuf_reader_seek_time(
				reader, times[n] - (int64_t)random_below(&seed, 1000)));
			assert_ok(physbuf_reader_acquire(reader, &span, 0));
			cr_assert_eq(span.position, AT(n));
			assert_ok(physbuf_reader_release(reader, &span));
		}
		close_ring();
	}
}
