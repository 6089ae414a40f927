/* SPDX-License-Identifier: MIT */
/*
 * Tracking a card's counter. A rate of 1 byte a second makes the write limit independent of timing,
 * and a lead then gives each step its allowance.
 */
#include <endian.h>
#include <signal.h>

#include "ring/ring.h"
#include "support/process.h"
#include "support/ring.h"

static struct physbuf *registers;
static struct physbuf_ring_info info;
static char name[32];

static void set_up(void)
{
	snprintf(name, sizeof(name), "track-%d", getpid());
	close(open_shareable(&registers, 4096));
}

static void tear_down(void)
{
	close_ring();
	physbuf_close(registers);
	physbuf_ring_remove(name, true);
}

TestSuite(ring_track, .init = set_up, .fini = tear_down, .timeout = 300);

static void set_counter(uint64_t value)
{
	atomic_store((_Atomic uint64_t *)physbuf_data(registers), value);
}

static int track(const char *options)
{
	return physbuf_ring_track(ring, registers, 0, options);
}

static void open_card(size_t block_size)
{
	open_described("writer=card,lead=64K", "datatype=ci16_le", block_size,
		       PHYSBUF_READER_HOLDS);
}

static bool is_published(uint64_t position)
{
	return !physbuf_ring_status(ring, &info) && info.position == position;
}

static void await_failure(int error, const char *words)
{
	eventually(!physbuf_ring_status(ring, &info) && info.state == PHYSBUF_RING_ABANDONED);
	for (int i = 0; i < 2; i++)
		assert_fails(physbuf_ring_finish(ring), error, words);
}

Test(ring_track, each_kind_of_counter_is_unwrapped)
{
	static const struct {
		const char *options;
		uint64_t unit, counts, flags;
		int swapped_bits;
	} kinds[] = {
		{ "rate=1,wrap=ring", 1, RING, 0, 0 },
		{ "rate=1,wrap=ring,unit=4K,bits=8,poll=0", 4096, 64, 0xabcd00, 0 },
		{ "rate=1,bits=18,poll=100us", 1, 1 << 18, 0x80000000, 0 },
		{ "rate=1,bits=8,unit=512,be", 512, 256, 0, 32 },
		{ "rate=1,bits=64,be", 1, UINT64_MAX, 0, 64 },
		{ "rate=1,bits=40,unit=16", 16, UINT64_MAX, (uint64_t)5 << 60, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		set_counter(0);
		open_card(BLOCK);
		assert_ok(track(kinds[i].options));
		for (uint64_t end = BLOCK; end <= 3 * RING; end += BLOCK) {
			uint64_t word = end / kinds[i].unit % kinds[i].counts | kinds[i].flags;

			card_write(buf, end - BLOCK, end);
			if (kinds[i].swapped_bits)
				word = htobe64(word) >> (64 - kinds[i].swapped_bits);
			set_counter(word);
			assert_ok(physbuf_reader_acquire(reader, &span, 60000));
			cr_assert(span.position == end - BLOCK && span_matches(&span), "%zu", i);
			assert_ok(physbuf_reader_release(reader, &span));
		}
		assert_ok(physbuf_ring_finish(ring));
		cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ENODATA);
		cr_assert_eq(physbuf_reader_lost(reader), 0);
		close_ring();
	}
}

Test(ring_track, what_came_before_the_first_sample_is_no_loss)
{
	const uint64_t start = (uint64_t)UINT32_MAX - 1001;

	open_card(4);
	set_counter(start);
	assert_ok(track("rate=1"));
	card_write(buf, start + 2, start + 2002);
	set_counter(1000);
	assert_ok(physbuf_ring_finish(ring));
	assert_ok(physbuf_reader_acquire_many(reader, &span, 1000, 0));
	cr_assert(span.position == start + 2 && !span.skipped && span_matches(&span));
	cr_assert(is_published(start + 2002) && info.padding == start + 2 && !info.missing);
	assert_ok(physbuf_reader_release(reader, &span));
	assert_ok(physbuf_reader_seek(reader, 0));
	read_span(start + 2, 4, 0);
}

Test(ring_track, the_write_limit_rises_with_the_samples_age_until_the_finish)
{
	for (int finish = 0; finish < 2; finish++) {
		set_counter(0);
		open_card(BLOCK);
		assert_ok(track("rate=1K,poll=1h"));
		card_write(buf, 0, BLOCK);
		set_counter(BLOCK);
		pb_writer_set_published(ring, BLOCK);
		acquire_block(0, 0);
		if (finish)
			assert_ok(physbuf_ring_finish(ring));
		/* At that rate the card gets back to the block in 128 seconds. */
		ring->clock_offset -= 129000 * PB_MILLISECOND;
		cr_assert_eq(physbuf_reader_release(reader, &span), finish ? 0 : -ESTALE);
		close_ring();
	}
}

static void track_until_killed(int memory)
{
	int fd = registers->mem.fd;

	require(!physbuf_open_fd(&buf, memory, NULL) && !physbuf_open_fd(&registers, fd, NULL));
	require(!physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CARD, BLOCK));
	require(!track("rate=1K,wrap=ring"));
	pause();
}

Test(ring_track, a_reader_needs_nothing_of_a_writer_that_is_dead)
{
	int memory = open_shareable(&buf, RING), counter = dup(registers->mem.fd);
	pid_t writer = fork();

	if (!writer) {
		registers->mem.fd = counter;
		track_until_killed(memory);
	}
	eventually(!physbuf_ring_open(&ring, buf, name));
	eventually(ring->map.description->rate);
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK / 2, PHYSBUF_READER_HOLDS));
	card_write(buf, 0, BLOCK);
	set_counter(BLOCK);
	eventually(is_published(BLOCK));
	cr_assert(!kill(writer, SIGKILL) && waitpid(writer, NULL, 0) == writer);

	read_span(0, BLOCK / 2, 0);
	ring->clock_offset -= 161000 * PB_MILLISECOND;
	cr_assert_eq(physbuf_reader_acquire(reader, &span, -1), -EOWNERDEAD);
	cr_assert_eq(physbuf_reader_lost(reader), BLOCK / 2);
}

/* The tracker is not running, so only the finish takes a sample. */
static void stall(const char *options, uint64_t count)
{
	set_counter(0);
	open_card(4);
	assert_ok(track(options));
	ring->clock_offset -= 1000000 * PB_MILLISECOND;
	set_counter(count);
}

Test(ring_track, laps_that_cannot_be_counted_are_an_estimate_that_is_never_0)
{
	stall("rate=1K,wrap=ring,poll=1h", 1000);
	assert_ok(physbuf_ring_finish(ring));
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ENODATA);
	cr_assert(is_published(1000) && info.estimated == info.missing);
	cr_assert(info.missing == 1000 && physbuf_reader_lost(reader) == info.missing);
	close_ring();

	/* After 1,000 bytes in 100 s, 27,000 s more are about a lap. */
	set_counter(0);
	open_card(4);
	assert_ok(track("rate=1K,wrap=ring"));
	for (uint64_t step = 1; step <= 2; step++) {
		pb_mutex_lock(&ring->lock);
		ring->clock_offset -= (step == 1 ? 100000 : 27000000) * PB_MILLISECOND;
		set_counter(1000 * step);
		pb_mutex_unlock(&ring->lock);
		eventually(is_published(1000 * step));
	}
	cr_assert(info.estimated >= RING && info.estimated < 3 * RING, "%zu",
		  (size_t)info.estimated);
	close_ring();

	/* A card that has been idle is taken to have stayed so. */
	set_counter(0);
	open_card(4);
	assert_ok(track("rate=1K,wrap=ring"));
	for (uint64_t first = ring->map.description->sample_ns;;)
		if (holds_within(1, ring->map.description->sample_ns != first))
			break;
	pb_mutex_lock(&ring->lock);
	ring->clock_offset -= 1000000 * PB_MILLISECOND;
	pb_mutex_unlock(&ring->lock);
	eventually(!physbuf_ring_status(ring, &info) && info.estimated);
	card_write(buf, 0, 8);
	set_counter(4);
	assert_ok(physbuf_reader_acquire(reader, &span, 60000));
	cr_assert(!span.position && span.skipped && span.skipped <= 8 && span_matches(&span));
}

Test(ring_track, a_counter_that_does_not_give_the_place_ends_the_stream)
{
	stall("rate=1K,bits=17,poll=1h", 8);
	assert_fails(physbuf_ring_finish(ring), -EPROTO, "a whole wrap");
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -EOWNERDEAD);
	close_ring();
	open_card(4);
	assert_fails(track("rate=1,bits=17"), -EPROTO, "running already");
}

Test(ring_track, a_card_that_is_too_fast_takes_back_what_was_released)
{
	open_card(BLOCK);
	assert_ok(track("rate=1"));
	set_counter(BLOCK);
	assert_ok(physbuf_reader_acquire(reader, &span, 60000));
	assert_ok(physbuf_reader_release(reader, &span));
	set_counter(RING + BLOCK);
	await_failure(-EPROTO, "gained 262144 bytes");
	assert_fails(physbuf_reader_acquire(reader, &span, 0), -EOVERFLOW, "wrap=, rate=");
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -EOWNERDEAD);
	cr_assert(info.position == BLOCK && physbuf_reader_lost(reader) == BLOCK);
}

Test(ring_track, a_missing_wrap_option_is_named_first)
{
	static const char hint[] = "the card's counter seems to return to 0 at the ring's end; "
				   "add wrap=ring";
	static const struct {
		const char *options;
		uint64_t from, to;
		bool is_missing;
	} steps[] = {
		{ "rate=1", RING - 4, 4, true },
		{ "rate=1,unit=4K", RING / 4096 - 1, 0, true },
		{ "rate=1,unit=4K", RING / 4096, 0, false },
		{ "rate=1", 4, RING - 4, false },
		{ "rate=1,wrap=ring", 8, 4, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		set_counter(steps[i].from);
		open_card(4);
		assert_ok(track(steps[i].options));
		set_counter(steps[i].to);
		await_failure(-EPROTO, "counter gained");
		cr_assert_eq(!strncmp(physbuf_error(), hint, strlen(hint)), steps[i].is_missing,
			     "%zu: %s", i, physbuf_error());
		close_ring();
	}
}

Test(ring_track, all_ones_are_never_published_even_just_before_the_wrap)
{
	static const uint64_t starts[] = { 0, UINT32_MAX - 103 };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		set_counter(starts[i]);
		open_card(8);
		assert_ok(track("rate=1"));
		card_write(buf, starts[i], starts[i] + 8);
		set_counter(starts[i] + 8);
		eventually(is_published(starts[i] + 8));
		set_counter(UINT32_MAX);
		await_failure(-ENODEV, "card is gone");
		read_span(starts[i], 8, 0);
		cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -EOWNERDEAD);
		close_ring();
	}
}

Test(ring_track, a_counter_that_moves_after_its_dma_was_stopped_is_not_believed)
{
	for (uint64_t moved = 0; moved <= 8; moved += 8) {
		open_card(4);
		assert_ok(track("rate=1,poll=1h"));
		buf->dma_stops++;
		set_counter(moved);
		cr_assert_eq(physbuf_ring_finish(ring), moved ? -ENODEV : 0);
		cr_assert_eq(physbuf_reader_acquire(reader, &span, 0),
			     moved ? -EOWNERDEAD : -ENODATA);
		cr_assert_eq(physbuf_reader_lost(reader), moved);
		close_ring();
	}
}

Test(ring_track, bad_input_names_the_cause_and_leaves_the_ring_usable)
{
	static const char *const cases[][2] = {
		{ NULL, "rate=10G" },
		{ "rate=0", "rate=10G" },
		{ "rate=1,bits=7", "8 to 64" },
		{ "rate=1,poll=5", "like 500us" },
		{ "rate=1,poll=1.s", "not a time" },
		{ "rate=1,poll=9999999999h", "100 years" },
		{ "rate=1,wrap=4K", "use ring" },
		{ "rate=1,wrap=ring,bits=8", "cannot wrap" },
		{ "rate=1,wrap=ring,unit=3", "cannot wrap" },
	};

	open_card(BLOCK);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(track(cases[i][0]), -EINVAL, cases[i][1]);
	assert_fails(physbuf_ring_track(ring, NULL, 0, "rate=1"), -EINVAL, "NULL");
	assert_fails(physbuf_ring_track(ring, registers, 4, "rate=1,bits=33"), -EINVAL, "aligned");
	assert_fails(physbuf_ring_track(ring, registers, 4096, "rate=1"), -ERANGE, "4096");
	set_counter(RING);
	assert_fails(track("rate=1,wrap=ring"), -EPROTO, "ends at 262143");
	set_counter(UINT64_MAX);
	assert_fails(track("rate=1"), -ENODEV, "all ones");

	set_counter(0);
	assert_ok(track(" rate = 1.5K, poll = 0.25 ms\n"));
	assert_fails(track("rate=1"), -EBUSY, "tracked already");
	assert_fails(physbuf_ring_claim(ring, &span, 8, 0), -EBUSY, "by itself");
	assert_fails(physbuf_ring_publish(ring, 8), -EBUSY, "by itself");
	close_ring();
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_fails(track("rate=1"), -EINVAL, "writer=card");
}

Test(ring_track, durations_are_read_as_people_write_them)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} cases[] = { { "0", 0 },	{ "250ms", 250000000 },	   { " 1.5 s\n", 1500000000 },
		      { "0.001us", 1 }, { "10min", 600000000000 }, { "8h", 28800000000000 } };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_assert(!pb_parse_duration("it", cases[i].text, &ns) && ns == cases[i].ns, "%zu",
			  i);
	assert_fails(pb_parse_duration("it", "2s 3", &ns), -EINVAL, "not a time");
}
