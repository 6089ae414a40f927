/* SPDX-License-Identifier: MIT */
/* Updates of a running stream's header. */
#include <pthread.h>

#include "support/pattern.h"
#include "support/process.h"
#include "support/ring.h"

#define KEPT 1024
#define STEP ((size_t)64)

TestSuite(updates, .fini = close_ring, .timeout = 300);

static int update(uint64_t position, const char *key, uint64_t value, int timeout_ms)
{
	char text[64];

	snprintf(text, sizeof(text), "%s=%" PRIu64, key, value);
	return physbuf_ring_update(ring, position, text, timeout_ms);
}

static void expect(uint64_t position, const char *key, const char *wanted, uint64_t until)
{
	const char *value;
	uint64_t end;

	assert_ok(physbuf_reader_header(reader, position, key, &value, &end));
	cr_assert_str_eq(value ?: "(none)", wanted ?: "(none)");
	cr_assert_eq(end, until, "until %zu", (size_t)end);
}

static void expect_unknown(uint64_t position, uint64_t until)
{
	const char *value = "";
	uint64_t end;

	assert_fails(physbuf_reader_header(reader, position, "k", &value, &end), -ESTALE,
		     "unknown");
	cr_assert_null(value);
	cr_assert_eq(end, until, "until %zu", (size_t)end);
}

Test(updates, keys_change_from_their_position_on)
{
	static const char first[] = "# radio\nfrequency = 100e6\ngain=3\nag=1";
	const char *value;

	open_described(NULL, first, BLOCK, PHYSBUF_READER_HOLDS);
	assert_ok(
		physbuf_ring_update(ring, 8, "\xef\xbb\xbf frequency = 433e6 \r\n#x\r\ng=a=b", 0));
	assert_ok(physbuf_ring_update(ring, 24, "gain=\nfrequency=\nnever=", 0));
	assert_ok(physbuf_ring_update(ring, 24, "gain=5", 0));
	expect(0, "frequency", "100e6", 8);
	assert_fails(physbuf_reader_header(reader, 8, "g", &value, NULL), -EAGAIN, "not published");
	write_blocks(1, 32);
	expect(7, NULL, first, 8);
	expect(24, NULL, "ag=1\ng=a=b\ngain=5\n", 32);
	expect(23, NULL, "frequency=433e6\ngain=3\nag=1\ng=a=b\n", 24);
	expect(32, "frequency", NULL, 32);
	cr_assert_str_eq(physbuf_ring_header(ring, NULL), first);
}

Test(updates, a_bad_one_changes_nothing)
{
	static char text[4 * KIB + 2];

	open_described(NULL, "datatype=ci16_le\nsample_rate=2e6\nk=v", BLOCK, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_ring_update(ring, 8, "datatype=ci16_le\nsample_rate=2000000\nshape=", 0));
	assert_fails(physbuf_ring_update(ring, 8, "k=w\ndatatype=ci8", 0), -EINVAL, "datatype");
	assert_fails(physbuf_ring_update(ring, 8, "sample_rate=", 0), -EINVAL, "new one");
	assert_fails(physbuf_ring_update(ring, 8, "channels=2", 0), -EINVAL, "channels");
	assert_fails(physbuf_ring_update(ring, 8, "shape=4", 0), -EINVAL, "shape");
	assert_fails(physbuf_ring_update(ring, 8, "frequency=433MHz", 0), -EINVAL, "no unit");
	assert_fails(physbuf_ring_update(ring, 8, "k", 0), -EINVAL, "key=value");
	assert_fails(physbuf_ring_update(ring, 4, "k=w", 0), -EINVAL, "from the last update's 8");
	assert_fails(physbuf_ring_update(ring, 10, "k=w", 0), -EINVAL, "samples of 4 bytes");
	assert_fails(physbuf_ring_update(ring, 8, NULL, 0), -EINVAL, "NULL");
	assert_fails(physbuf_ring_update(NULL, 8, "", 0), -EINVAL, "NULL");
	assert_fails(physbuf_reader_header(reader, 0, "k", NULL, NULL), -EINVAL, "NULL");
	memset(text, '=', sizeof(text) - 1);
	*text = 'A';
	assert_fails(physbuf_ring_update(ring, 8, text, 0), -EINVAL, "4 KiB");
	for (text[4 * KIB] = '\0'; *text < 'A' + 15; ++*text)
		assert_ok(physbuf_ring_update(ring, 8, text, 0));
	assert_fails(physbuf_ring_update(ring, 8, text, 0), -EINVAL, "64 KiB");
	write_blocks(1, 16);
	expect(12, "k", "v", 16);
	expect(12, "O", text + 2, 16);
	expect(12, "P", NULL, 16);
	assert_ok(physbuf_ring_finish(ring));
	assert_fails(physbuf_ring_update(ring, 16, "k=w", 0), -EPIPE, "finished");
}

Test(updates, a_late_one_takes_effect_at_the_published_position)
{
	open_described(NULL, "k=0", BLOCK, PHYSBUF_READER_HOLDS);
	write_blocks(1, 200);
	assert_ok(update(100, "k", 1, 0));
	write_blocks(1, 104);
	assert_ok(update(250, "k", 2, 0));
	write_blocks(1, 96);
	expect(99, "k", "0", 100);
	expect_unknown(100, 200);
	expect(200, "k", "1", 250);
	expect_unknown(303, 304);
	expect(304, "k", "2", 400);
}

Test(updates, a_lossy_reader_gets_the_last_1024_and_the_keys_of_older_ones)
{
	open_described(NULL, "k=first", STEP, PHYSBUF_READER_LOSSY);
	assert_ok(physbuf_ring_update(ring, 0, "early=yes", 0));
	for (uint64_t i = 0; i < 3000; i++) {
		assert_ok(update(i * STEP, "k", i, 0));
		write_blocks(1, STEP);
	}
	expect_unknown(0, 1975 * STEP);
	expect_unknown(1975 * STEP - 1, 1975 * STEP);
	expect(2999 * STEP, "k", "2999", 3000 * STEP);
	expect(1975 * STEP, NULL, "k=1975\nearly=yes\n", 1976 * STEP);
}

/* The reader holds position 0, and the oldest update is at the next block. */
static void fill_log(void)
{
	open_described(NULL, "k=first", STEP, PHYSBUF_READER_HOLDS);
	write_blocks(1, STEP);
	for (uint64_t i = 1; i <= KEPT; i++) {
		assert_ok(update(i * STEP, "k", i, 0));
		write_blocks(1, STEP);
	}
}

Test(updates, the_keys_of_one_that_timed_out_come_with_the_next)
{
	static char text[4 * KIB + 1];
	const uint64_t end = (KEPT + 1) * STEP;

	fill_log();
	assert_fails(update(end, "k", 7777, 1), -ETIMEDOUT, "still needs");
	write_blocks(1, STEP);
	memset(text, '=', sizeof(text) - 1);
	for (*text = 'a'; *text < 'd'; ++*text)
		cr_assert_eq(physbuf_ring_update(ring, end + STEP, text, 0), -ETIMEDOUT);
	expect(0, "k", "first", STEP);
	expect(end - 1, "k", "1024", end);
	expect_unknown(end, end + STEP);

	/* Those lines take several records, and there is space for only one. */
	read_span(0, STEP, 0);
	cr_assert_eq(update(end + STEP, "gain", 1, 0), -ETIMEDOUT);
	write_blocks(1, STEP);
	expect_unknown(end + STEP, end + 2 * STEP);
	for (uint64_t i = 1; i < 9; i++)
		read_span(i * STEP, STEP, 0);
	assert_ok(update(end + 2 * STEP, "gain", 2, 0));
	write_blocks(1, STEP);
	expect_unknown(end, end + STEP);
	expect_unknown(end + STEP, end + 2 * STEP);
	expect(end + 2 * STEP, "k", "7777", end + 3 * STEP);
	expect(end + 2 * STEP, "b", text + 2, end + 3 * STEP);
	expect(end + 2 * STEP, "gain", "2", end + 3 * STEP);
}

static void *update_and_wait(void *result)
{
	*(int *)result = update((KEPT + 1) * STEP, "k", 7777, -1);
	return NULL;
}

Test(updates, one_that_waits_goes_on_after_a_release_and_leaves_nothing_unknown)
{
	const uint64_t end = (KEPT + 1) * STEP;
	pthread_t thread;
	int result = 1;

	fill_log();
	cr_assert_eq(update(end, "k", 7777, 0), -ETIMEDOUT);
	cr_assert_eq(pthread_create(&thread, NULL, update_and_wait, &result), 0);
	read_span(0, STEP, 0);
	pthread_join(thread, NULL);
	assert_ok(result);
	write_blocks(1, STEP);
	expect(end - 1, "k", "1024", end);
	expect(end, "k", "7777", end + STEP);
}

Test(updates, too_many_in_one_block_do_not_hang)
{
	open_described(NULL, NULL, BLOCK, PHYSBUF_READER_HOLDS);
	for (uint64_t i = 1; i <= KEPT; i++) {
		write_blocks(1, 8);
		assert_ok(update(8 * i, "k", i, -1));
	}
	assert_fails(update(8 * KIB, "k", 0, -1), -EDEADLK, "smaller blocks");
}

#define RETUNES 6000 /* a minute of them, 10 ms apart */
#define DWELL ((size_t)360)

static void *run_radio(void *unused)
{
	struct physbuf_span claim;

	for (uint64_t i = 0; i < RETUNES; i++) {
		assert_ok(update(i * DWELL, "frequency", i, -1));
		assert_ok(physbuf_ring_claim(ring, &claim, DWELL, -1));
		assert_ok(physbuf_ring_publish(ring, claim.position + DWELL));
	}
	assert_ok(physbuf_ring_finish(ring));
	return unused;
}

/* Returns how many of the bytes in @span have a known frequency. */
static uint64_t check_frequencies(void)
{
	uint64_t known = 0, end = span.position + span.size, until;
	const char *value;

	for (uint64_t at = span.position; at < end; at = until) {
		int ret = physbuf_reader_header(reader, at, "frequency", &value, &until);

		cr_assert(until > at && (!ret || ret == -ESTALE), "%s", physbuf_error());
		if (ret)
			continue;
		cr_assert(strtoull(value, NULL, 10) == at / DWELL &&
			  (until - 1) / DWELL == at / DWELL);
		known += MIN(until, end) - at;
	}
	return known;
}

/* The ring has space for more retunes than it keeps, so a stall makes the updates wait. */
Test(updates, no_sample_of_a_retuning_radio_has_a_wrong_frequency)
{
	for (int mode = PHYSBUF_READER_HOLDS; mode <= PHYSBUF_READER_LOSSY; mode++) {
		uint64_t known = 0;
		pthread_t radio;

		close(open_shareable(&buf, MIB));
		assert_ok(physbuf_ring_create_ex(&ring, buf, NULL, "datatype=ci16_le"));
		assert_ok(physbuf_reader_open(&reader, ring, KIB, mode));
		cr_assert_eq(pthread_create(&radio, NULL, run_radio, NULL), 0);
		while (!physbuf_reader_acquire(reader, &span, -1)) {
			if (span.position % (512 * KIB) == 0)
				usleep(20000);
			known += check_frequencies();
			physbuf_reader_release(reader, &span);
		}
		pthread_join(radio, NULL);
		cr_assert_geq(known, (mode == PHYSBUF_READER_HOLDS ? RETUNES : KEPT / 2) * DWELL);
		close_ring();
	}
}

#define FLOOD 100000

static void *flood(void *unused)
{
	char text[64];

	for (uint64_t i = 0; i < FLOOD; i++) {
		snprintf(text, sizeof(text), "k%d=%" PRIu64, (int)(i % 2000 ? 0 : 1), i);
		assert_ok(physbuf_ring_update(ring, i * 8, text, 0));
		write_blocks(1, 8);
	}
	assert_ok(physbuf_ring_finish(ring));
	return unused;
}

/* The key k1 changes so rarely that its update is often gone, and only the base has it. */
Test(updates, a_reader_races_the_writer_for_the_oldest)
{
	uint64_t seed = 1, published = 0, right = 0;
	pthread_t writer;

	open_described(NULL, "k0=0", BLOCK, PHYSBUF_READER_LOSSY);
	cr_assert_eq(pthread_create(&writer, NULL, flood, NULL), 0);
	while (published < FLOOD * 8 || !right) {
		uint64_t age = 1 + random_below(&seed, KEPT + 50);
		uint64_t i = published / 8 - MIN(published / 8, age);
		struct physbuf_ring_info info;
		const char *value;
		char wanted[64];
		int ret = published ? physbuf_reader_header(reader, i * 8, NULL, &value, NULL) :
				      -ESTALE;

		snprintf(wanted, sizeof(wanted), "k0=%" PRIu64 "\nk1=%" PRIu64 "\n",
			 i - (i && i % 2000 == 0), i / 2000 * 2000);
		cr_assert(ret ? ret == -ESTALE : !strcmp(value, wanted), "%s",
			  ret ? physbuf_error() : value);
		right += !ret;
		assert_ok(physbuf_ring_status(ring, &info));
		published = info.position;
	}
	pthread_join(writer, NULL);
}

Test(updates, another_handle_gets_them_and_one_time_for_now)
{
	char options[64];
	struct physbuf_ring *other;
	const char *value;
	int64_t before = (int64_t)time(NULL), first, second;

	snprintf(options, sizeof(options), "name=updates-%d", (int)getpid());
	close(open_shareable(&buf, RING));
	assert_ok(physbuf_ring_create_ex(&ring, buf, options, "a=now\nstart_time = now \nb=1"));
	assert_ok(physbuf_ring_open(&other, buf, options + strlen("name=")));
	assert_ok(physbuf_reader_open(&reader, other, BLOCK, PHYSBUF_READER_HOLDS));
	cr_assert_str_eq(physbuf_ring_header(other, NULL), physbuf_ring_header(ring, NULL));
	cr_assert(pb_parse_time(physbuf_ring_header(other, "start_time"), &first));
	cr_assert(first / 1000000000 >= before && first / 1000000000 < before + 300);
	assert_fails(physbuf_ring_update(other, 0, "b=2", 0), -EBADF, "only reads");
	physbuf_ring_close(other);

	assert_ok(physbuf_ring_update(ring, 0, "start_time=now", 0));
	assert_ok(physbuf_reader_header(reader, 0, "start_time", &value, NULL));
	cr_assert(pb_parse_time(value, &second) && second >= first);
	expect(0, "a", "now", 0);
	expect(0, "b", "1", 0);
}
