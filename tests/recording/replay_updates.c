/* SPDX-License-Identifier: MIT */
/*
 * The header and the time that a reader gets from a replay. Each recording has 100 bytes, which
 * take a millisecond each, and its times count from the start of 2025.
 */
#include "command.h"

#define YEAR_NS INT64_C(1735689600000000000)
#define DATA_SIZE 100

#define FOREIGN "'core:datatype': 'ru8', 'core:sample_rate': 1000"
#define OURS FOREIGN ", 'core:extensions': [{'name': 'physbuf', 'version': '1.1.0'}]"
#define FINISHED OURS ", 'physbuf:samples': 100"
#define AT(sample, members) "{'core:sample_start': " #sample members "},"
#define HERTZ(number) ", 'core:frequency': " #number
#define INDEX(number) ", 'core:global_index': " #number
#define TIME(seconds) ", 'core:datetime': '2025-01-01T00:00:" seconds "Z'"
#define UPDATE(lines) ", 'physbuf:update': '" lines "'"
#define JUMP(seconds) "start_time=2025-01-01T00:00:" seconds "Z\\n"
#define REPLAY(...) \
	START("replay", "--readers", "1", "--memory", "1M", "in", ring_name, __VA_ARGS__)

TestSuite(replay_updates, .init = set_up, .fini = tear_down, .timeout = 300);

static void describe_size(const char *global, const char *captures, off_t size)
{
	struct pb_strbuf text = { 0 };

	pb_strbuf_addf(&text, "{'global': {%s}, 'captures': [%s]}", global, captures);
	for (char *quote = text.data; (quote = strchr(quote, '\''));)
		*quote = '"';
	tree_put("/in.sigmf-meta", text.data);
	tree_put("/in.sigmf-data", "");
	cr_assert_eq(truncate("in.sigmf-data", size), 0);
	pb_strbuf_free(&text);
}

static void describe(const char *global, const char *captures)
{
	describe_size(global, captures, DATA_SIZE);
}

static const char *value_at(struct physbuf_reader *reader, uint64_t position, const char *key)
{
	const char *value;
	int ret = physbuf_reader_header(reader, position, key, &value, NULL);

	cr_assert(!ret || ret == -ESTALE, "%s", physbuf_error());
	return ret ? "?" : value ?: "-";
}

/* "POSITION: FREQUENCY GAIN MILLISECONDS; " for each byte at which the last do not go on. */
static void add_byte(struct pb_strbuf *log, char last[100], struct physbuf_reader *reader,
		     uint64_t position)
{
	char now[100], time[32] = "-";
	int64_t ns = 0, offset = 0;
	int length = snprintf(now, sizeof(now), "%.20s ", value_at(reader, position, "frequency"));

	length += snprintf(now + length, 32, "%.20s ", value_at(reader, position, "gain"));
	if (!physbuf_reader_time(reader, position, &ns)) {
		snprintf(time, sizeof(time), "%g", (double)(ns - YEAR_NS) / 1e6);
		offset = ns - (int64_t)position * 1000000;
	}
	snprintf(now + length, 32, "%" PRId64, offset);
	if (strcmp(now, last) != 0)
		pb_strbuf_addf(log, "%" PRIu64 ": %.*s%s; ", position, length, now, time);
	memcpy(last, now, sizeof(now));
}

static struct physbuf_reader *open_reader(struct physbuf_ring **ring, size_t block)
{
	struct physbuf_reader *reader;

	assert_ok(physbuf_ring_attach_wait(ring, ring_name, 0, WAIT_MS));
	assert_ok(physbuf_reader_open(&reader, *ring, block, PHYSBUF_READER_HOLDS));
	return reader;
}

/* Reads up to @limit in blocks. With a @block of 0, the log has each frame's size in brackets. */
static void assert_reads(pid_t player, size_t block, uint64_t limit, const char *wanted, int status)
{
	struct pb_strbuf log = { 0 };
	struct physbuf_ring *ring;
	struct physbuf_reader *reader = open_reader(&ring, block);
	struct physbuf_span span = { 0 };
	char last[100] = "";
	int ret = 0;

	while (span.position + span.size < limit &&
	       !(ret = physbuf_reader_acquire(reader, &span, WAIT_MS))) {
		if (!block)
			pb_strbuf_addf(&log, "[%zu] ", span.size);
		for (size_t i = 0; i < span.size; i++)
			add_byte(&log, last, reader, span.position + i);
		assert_ok(physbuf_reader_release(reader, &span));
	}
	if (!ret)
		kill(player, SIGTERM);
	assert_ends(player, status);
	cr_assert(!ret || ret == -ENODATA);
	cr_assert_str_eq(pb_strbuf_string(&log), wanted);
	pb_strbuf_free(&log);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
}

static void assert_plays(pid_t player, const char *wanted)
{
	assert_reads(player, 10, UINT64_MAX, wanted, 0);
}

static void assert_said(const char *words)
{
	char said[2048] = "";
	FILE *file = fopen("said", "re");

	cr_assert_gt(fread(said, 1, sizeof(said) - 1, file), 0);
	cr_assert_not_null(strstr(said, words), "%s", said);
	fclose(file);
	unlink("said");
}

Test(replay_updates, another_tools_segments_give_updates)
{
	/* clang-format off */
	describe(FOREIGN,
		 AT(0, HERTZ(100) TIME("01"))
		 AT(15, HERTZ(1e2) TIME("01.015"))
		 AT(20, HERTZ(1))
		 AT(20, HERTZ(433e6))
		 AT(33, TIME("01.5"))
		 AT(50, HERTZ(null))
		 AT(70, HERTZ('FM') TIME("01.537"))
		 AT(99, HERTZ(7)));
	/* clang-format on */
	assert_plays(
		REPLAY(NULL),
		"0: 100 - 1000; 20: 433e6 - 1020; 33: 433e6 - 1500; 70: - - 1537; 99: 7 - 1566; ");
	assert_said("core:frequency becomes \"FM\"");
}

Test(replay_updates, the_users_keys_prevail)
{
	describe(FINISHED,
		 AT(0, HERTZ(1) TIME("01")) AT(20, HERTZ(2) UPDATE("gain=3\\n" JUMP("05"))));
	assert_plays(REPLAY("--header", "frequency=9"), "0: 9 - 1000; 20: 9 3 5000; ");
	assert_plays(REPLAY("--header", "gain=0", "--header", "start_time=2025-01-01T00:00:00Z"),
		     "0: 1 0 0; 20: 2 0 20; ");
}

Test(replay_updates, lines_are_joined_and_prevail_over_the_number)
{
	/* clang-format off */
	describe(FINISHED,
		 AT(0, HERTZ(5) TIME("01"))
		 AT(10, HERTZ(5) UPDATE("gain=%C"))
		 AT(10, HERTZ(5) UPDATE("3%A9\\n"))
		 AT(20, UPDATE("frequency=\\nstart_time=\\n"))
		 AT(30, HERTZ(5) UPDATE(" gain = \\r\\n# no key"))
		 AT(40, HERTZ(6) UPDATE("frequency=+6\\n" JUMP("00.5")) TIME("00.5"))
		 AT(50, HERTZ(6) TIME("00.510") UPDATE("gain=1"))
		 AT(100, HERTZ(8)));
	/* clang-format on */
	assert_plays(REPLAY(NULL), "0: 5 - 1000; 10: 5 \xc3\xa9 1010; 20: - \xc3\xa9 -; 30: 5 - -; "
				   "40: +6 - 500; 50: +6 1 510; ");
}

Test(replay_updates, a_time_is_that_of_the_sample_after_a_gap)
{
	/* clang-format off */
	describe(FINISHED,
		 AT(0, INDEX(0) TIME("01"))
		 AT(10, INDEX(15) UPDATE(JUMP("02")) TIME("02"))
		 AT(20, INDEX(25) UPDATE(JUMP("03")))
		 AT(20, INDEX(32))
		 AT(30, INDEX(50) ", 'physbuf:estimated': true")
		 AT(40, INDEX(70) ", 'physbuf:estimated': true" UPDATE(JUMP("09"))));
	/* clang-format on */
	assert_plays(REPLAY(NULL),
		     "0: - - 1000; 10: - - 2000; 20: - - 3007; 30: - - -; 40: - - 9000; ");
}

Test(replay_updates, a_loop_returns_to_the_first_header_and_its_times_rise)
{
	describe(FINISHED,
		 AT(0, HERTZ(1) TIME("01")) AT(20, HERTZ(2) UPDATE("gain=3\\n" JUMP("02.02"))));
	assert_reads(REPLAY("--loop"), 10, 250,
		     "0: 1 - 1000; 20: 2 3 2020; 100: 1 - 2100; 120: 2 3 3120; 200: 1 - 3200; "
		     "220: 2 3 4220; ",
		     0);
}

/* A sleep is never short, so this holds on any machine. */
Test(replay_updates, the_real_rate_keeps_a_pause)
{
	uint64_t start_ns = pb_now_ns();

	describe(FINISHED, AT(0, TIME("01")) AT(50, UPDATE(JUMP("01.75"))));
	assert_plays(REPLAY("--rate", "real"), "0: - - 1000; 50: - - 1750; ");
	cr_assert_geq(pb_seconds_since(start_ns), 0.8);
}

static void put_frames(const uint64_t *sizes, size_t count)
{
	FILE *file = fopen("in.physbuf-frames", "we");

	fwrite("PBFRAM\r\n\1\0\0\0\60\0\0\0", 16, 1, file);
	for (uint64_t offset = 0; count--; offset += *sizes++)
		fwrite((uint64_t[6]){ htole64(offset), htole64(*sizes) }, 48, 1, file);
	fclose(file);
}

Test(replay_updates, a_frame_stays_whole_around_updates)
{
	/* clang-format off */
	describe(FINISHED ", 'physbuf:frames': true",
		 AT(0, HERTZ(1))
		 AT(7, HERTZ(2))
		 AT(9, HERTZ(3))
		 AT(40, HERTZ(4) TIME("05")));
	/* clang-format on */
	put_frames((uint64_t[]){ 40, 60 }, 2);
	assert_reads(REPLAY(NULL), 0, UINT64_MAX,
		     "[40] 0: 1 - -; 7: 2 - -; 9: 3 - -; [60] 40: 4 - -; ", 0);
}

Test(replay_updates, a_long_update_goes_in_parts_and_a_long_line_is_reported)
{
	struct pb_strbuf text = { 0 };

	pb_strbuf_addf(&text,
		       AT(10, UPDATE("a=%04094d\\nb=%03000d\\ngain=1\\n"))
			       AT(20, UPDATE("gain=%05000d\\nfrequency=2\\n")),
		       0, 0, 0);
	describe(FINISHED, text.data);
	assert_reads(REPLAY(NULL), 10, UINT64_MAX, "0: - - -; 10: - 1 -; 20: 2 - -; ", 1);
	assert_said("more than 4 KiB");
	pb_strbuf_free(&text);
}

/* Byte n has the frequency n + 1, and the ring keeps far fewer updates than there are. */
static void describe_sweep(const char *global, int size)
{
	struct pb_strbuf text = { 0 };

	for (int i = 0; i < size; i++)
		pb_strbuf_addf(&text, "{'core:sample_start': %d, 'core:frequency': %d},", i, i + 1);
	describe_size(global, text.data, size);
	pb_strbuf_free(&text);
}

/* Returns how many bytes had no frequency. */
static size_t read_sweep(size_t block, int size, int status)
{
	pid_t player = REPLAY(NULL);
	struct physbuf_ring *ring;
	struct physbuf_reader *reader = open_reader(&ring, block);
	struct physbuf_span span;
	size_t unknown = 0;
	int count = 0;

	while (!physbuf_reader_acquire(reader, &span, WAIT_MS)) {
		for (size_t i = 0; i < span.size; i++) {
			const char *value = value_at(reader, span.position + i, "frequency");

			count++;
			unknown += *value == '?';
			cr_assert(*value == '?' || strtol(value, NULL, 10) == count);
		}
		assert_ok(physbuf_reader_release(reader, &span));
	}
	cr_assert_eq(count, size);
	assert_ends(player, status);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	return unknown;
}

Test(replay_updates, updates_wait_for_a_reader_unless_that_would_never_end)
{
	describe_sweep(FOREIGN, 5000);
	cr_assert_eq(read_sweep(100, 5000, 0), 0);
	cr_assert_gt(read_sweep(2048, 5000, 1), 0);
	assert_said("use smaller blocks");

	describe_sweep(OURS ", 'physbuf:frames': true", 3000);
	put_frames((uint64_t[]){ 2000, 1000 }, 2);
	cr_assert_gt(read_sweep(0, 3000, 1), 0);
}

Test(replay_updates, a_signal_ends_the_wait_of_an_update)
{
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_span span;
	pid_t player;

	describe_sweep(FOREIGN, 3000);
	player = REPLAY(NULL);
	reader = open_reader(&ring, 1000);
	assert_ok(physbuf_reader_acquire(reader, &span, WAIT_MS));
	kill(player, SIGTERM);
	assert_ends(player, 0);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
}

Test(replay_updates, a_bad_update_is_rejected_before_anything_plays)
{
	static const char *const cases[][2] = {
		{ AT(5, UPDATE("sample_rate=2\\n")), "changes the sample_rate" },
		{ AT(5, UPDATE("gain\\n")), "make it key=value" },
		{ AT(5, UPDATE("a=%0Adatatype=ci8\\n")), "make it key=value" },
		{ AT(5, UPDATE("frequency=FM\\n")), "\"FM\" for frequency" },
		{ AT(5, UPDATE("start_time=noon\\n")), "start_time \"noon\"" },
		{ AT(5, ", 'physbuf:update': {}"), "a string of key=value lines" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		describe(FINISHED, cases[i][0]);
		assert_ends(REPLAY(NULL), 1);
		assert_said(cases[i][1]);
	}
	describe(FINISHED, AT(5, UPDATE("gain=1\\n")));
	assert_ends(REPLAY("--header", "datatype=ci8"), 1);
	assert_said("an update after data of 5 bytes");
}
