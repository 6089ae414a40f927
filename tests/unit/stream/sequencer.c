/* SPDX-License-Identifier: MIT */
/*
 * Each case is a script for the sender of support/packets.h, and the stream that must come of it:
 * the packets' indices, "[N]" for a gap of N packets, and "[~N]" for an estimate. A script also has
 * "wait=MS" for an empty socket, "overflow=N" for messages that it dropped, "merged=1" for
 * datagrams that continue a message, and "|", which shows in the stream how far that has come.
 */
#include <criterion/criterion.h>

#include "support/packets.h"
#include "support/receiver.h"

#define SOURCE(options) "127.0.0.1:4000,payload=32," options
#define PLAIN SOURCE("header=8,seq=0:64:be")
#define VDIF SOURCE("header=32,seq=4:24:le,major=0:30:le,per_major=100")
#define BITS(count) SOURCE("header=8,seq=1:" #count ":le")
#define INDEX_MAX 2000000

static struct receiver receiver;
static struct pb_strbuf stream;
static uint64_t run_start, run_end, gap;
static bool gap_is_estimate;

static void end_run(void)
{
	if (run_end - run_start == 1)
		pb_strbuf_addf(&stream, " %" PRIu64, run_start);
	else if (run_end > run_start)
		pb_strbuf_addf(&stream, " %" PRIu64 "-%" PRIu64, run_start, run_end - 1);
	run_start = run_end;
	if (gap)
		pb_strbuf_addf(&stream, " [%s%" PRIu64 "]", gap_is_estimate ? "~" : "", gap);
	gap = gap_is_estimate = 0;
}

static uint64_t index_of(const char *payload, size_t size)
{
	for (uint64_t i = 0; i < INDEX_MAX; i++) {
		uint64_t near = run_end + i, index = i < run_end ? i : near;

		if (pattern_check_at(payload, size, 1, near * size) == size)
			return near;
		if (pattern_check_at(payload, size, 1, index * size) == size)
			return index;
	}
	cr_assert_fail("a payload after%s is none that was sent", pb_strbuf_string(&stream));
	return 0;
}

static void take(const struct pb_stream_piece *piece, const char *data)
{
	size_t size = receiver.format.payload;

	gap += piece->missing / size;
	gap_is_estimate |= piece->is_estimate;
	for (size_t at = 0; at < piece->size; at += size) {
		uint64_t index = index_of(data + at, size);

		if (gap || index != run_end) {
			end_run();
			run_start = index;
		}
		run_end = index + 1;
	}
}

static void put(const char *datagram, size_t size)
{
	receiver_put(&receiver, datagram, size);
}

static void begin(struct sender *sender, const char *source, size_t slots)
{
	struct pb_udp_spec spec;

	cr_assert_eq(pb_udp_spec_parse(&spec, source), 0, "%s", physbuf_error());
	*sender = (struct sender){ spec.format, .send = put };
	receiver = (struct receiver){ spec.format, slots, .take = take };
	run_start = run_end = 0;
	receiver_open(&receiver);
}

static struct pb_ignored end(const char *script, const char *expected)
{
	struct pb_ignored ignored = receiver_close(&receiver);

	end_run();
	cr_expect_str_eq(stream.data ? stream.data + 1 : "", expected, "%s gave%s, not %s", script,
			 pb_strbuf_string(&stream), expected);
	pb_strbuf_free(&stream);
	return ignored;
}

static void obey(struct sender *sender, const char *word)
{
	uint64_t value;

	if (is_setting(word, "wait", &value)) {
		receiver_idle(&receiver, value * 1000000);
	} else if (is_setting(word, "overflow", &value)) {
		receiver.drops += (uint32_t)value;
	} else if (is_setting(word, "merged", &value)) {
		receiver.is_merged = value;
	} else if (!strcmp(word, "|")) {
		receiver_idle(&receiver, 0);
		end_run();
		pb_strbuf_addf(&stream, " |");
	} else {
		cr_assert(sender_obey(sender, word), "%s", word);
	}
}

/* The stream must not depend on where the batches end. */
static struct pb_ignored gives(const char *source, const char *script, const char *expected)
{
	static const size_t batches[] = { 1, 7, RECEIVER_SLOTS_MAX };
	struct pb_ignored ignored;

	for (size_t i = 0; i < ARRAY_SIZE(batches); i++) {
		char *words = strdup(script), *rest = words;
		struct sender sender;

		begin(&sender, source, batches[i]);
		while (rest)
			obey(&sender, strsep(&rest, " "));
		ignored = end(script, expected);
		free(words);
	}
	return ignored;
}

Test(sequencer, missing_packets_are_gaps_at_their_place)
{
	gives(PLAIN, "0@77-999", "0-999");
	gives(PLAIN, "0 2-49 53-60 62", "0 [1] 2-49 [3] 53-60 [1] 62");
	gives(PLAIN, "0-49 150-999", "0-49 [100] 150-999");
	gives(PLAIN, "0-49 1000050-1000099", "0-49 [1000000] 1000050-1000099");
	gives(PLAIN, "0-49 1050-1051 2052-2099", "0-49 [1000] 1050-1051 [1000] 2052-2099");
	gives(PLAIN, "0-49 150", "0-49 [100] 150");
	gives(PLAIN, "5", "5");
}

Test(sequencer, late_packets_are_reordered_within_the_window)
{
	gives(PLAIN, "3 2 0 1 4-30", "0-30");
	gives(PLAIN, "0-49 51-305 50 306-400", "0-400");
	cr_expect_eq(gives(PLAIN, "0-49 51-306 50 307-400", "0-49 [1] 51-400").late, 1);
	cr_expect_eq(gives(PLAIN, "0-49 90-999 50-89 1000", "0-49 [40] 90-1000").late, 40);
	gives(PLAIN, "0-49 200 50-199 201-210", "0-210");
	gives(PLAIN, "0-49 200 50-199", "0-200");
	gives(PLAIN, "0-49 1005-1030 1000-1004", "0-49 [950] 1000-1030");
}

Test(sequencer, nothing_is_held_for_long)
{
	gives(PLAIN, "0-2 wait=499 | wait=1 |", "| 0-2 |");
	gives(PLAIN, "0-19 21 wait=300 23 | wait=200 | 20 22", "0-19 | [1] 21 | 22-23");
	gives(PLAIN, "0-19 1000-1001 wait=500 |", "0-19 [980] 1000-1001 |");
	gives(PLAIN, "0-19 60 20-59 wait=500 |", "0-60 |");
	gives(PLAIN, "0 wait=2000 1 wait=2000 | 2 |", "0-1 | 2 |");
}

Test(sequencer, repeats_are_delivered_once)
{
	cr_expect_eq(gives(PLAIN, "0 0 1-49 49 30-44 50 52 52 51", "0-52").repeated, 18);
	gives(PLAIN, "0-49 0-9 wait=1000", "0-49");
	gives(PLAIN, "0-299 50-299 300", "0-300");
}

Test(sequencer, one_stray_number_costs_nothing)
{
	static const char *const numbers[] = { "0",
					       "999",
					       "1040",
					       "1068",
					       "1305",
					       "1306",
					       "1000000",
					       "4294967296",
					       "0x8000000000000432",
					       "0xffffffffffffffff" };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		char script[100];

		snprintf(script, sizeof(script), "0@1000-49 9999@%s wait=900 50@1050-400",
			 numbers[i]);
		gives(PLAIN, script, "0-400");
	}
	gives(PLAIN, "9999@1000000 0@0-49", "0-49");
	gives(PLAIN, "0 9999@1000000 1@1-49", "0-49");
	gives(PLAIN, "0-49 9999@250 50@50-60", "0-60");
	cr_expect_eq(gives(PLAIN, "0-49 9999@1000000 wait=900", "0-49").stray, 1);
	gives(PLAIN, "0-49 9997@1000000-9999 50@50-60", "0-60");
}

Test(sequencer, a_counter_wraps)
{
	gives(PLAIN, "0@0xffffffffffffffe0-29 34 33 35-99", "0-29 [3] 33-99");
	gives(BITS(16), "0@65500-34 38 37 39-99", "0-34 [2] 37-99");
	gives(BITS(4), "0-14 17 16 18-40 46-99", "0-14 [1] 16-40 [5] 46-99");
	gives(BITS(16) ",step=1000", "0-64 68 67 69-200", "0-64 [2] 67-200");
	gives(VDIF, "0@107374182350-48 52 51 53-300", "0-48 [2] 51-300");
}

Test(sequencer, a_restart_is_a_gap_of_unknown_size)
{
	gives(PLAIN, "0@1000000-49 50@0-99", "0-49 [~1] 50-99");
	gives(PLAIN, "0-47 49 51@1 50 52-99", "0-47 [1] 49 [~1] 50-99");
	gives(PLAIN, "0@100-49 50@0-99", "0-49 [~1] 50-99");
	gives(PLAIN, "0 2-49 50@0-99", "0 [1] 2-49 [~1] 50-99");
	gives(PLAIN, "0-4 5@0-99", "0-4 [~1] 5-99");
	gives(PLAIN, "0-49 50@0-51", "0-49 [~1] 50-51");
	gives(PLAIN, "0-49 0-99", "0-49 [~1] 0-99");
	gives(PLAIN, "0-999 100-999", "0-999 [~256] 356-999");
	gives(PLAIN, "0-49 50@0x10000000000-99", "0-49 [~1] 50-99");
	gives(BITS(16), "0@40000-49 50@0-99", "0-49 [~1] 50-99");
	gives(BITS(32), "0@4000000000-49 50@77-99", "0-49 [~1] 50-99");
	gives(BITS(32) ",step=8", "0-49 50@403-99", "0-49 [~1] 50-99");
	gives(VDIF, "0@5000000-149 150@300-299", "0-149 [~1] 150-299");
	gives(BITS(4), "0-40 53-99", "0-40 [~1] 53-99");
}

Test(sequencer, other_datagrams_are_ignored)
{
	struct pb_ignored ignored =
		gives(VDIF ",match=14:0x3ff:0x102",
		      "0-19 size=3 20 size=63 20 size=65 21 size=0 match=2 22 match=0x102 23-30",
		      "0-19 [3] 23-30");

	cr_expect(ignored.misfit == 3 && ignored.unmatched == 1);
	gives(PLAIN, "0-19 size=39 20-21 500", "0-19 [2]");
}

Test(sequencer, packets_in_no_sequence_are_not_lost_in_silence)
{
	struct sender sender;

	begin(&sender, PLAIN, 8);
	obey(&sender, "0-19");
	for (uint64_t i = 1; i <= 30; i++)
		send_packet(&sender, i * 1000);
	end("every 1000th", "0-19 [~30]");
}

Test(sequencer, an_overflow_of_the_socket_is_counted)
{
	gives(PLAIN, "0-49 overflow=5000 5050", "0-49 [5000] 5050");
	gives(PLAIN, "0-49 overflow=5000", "0-49 [5000]");
	gives(PLAIN, "overflow=9 0-4 overflow=5000", "0-4 [5000]");
	gives(BITS(8), "0-49 overflow=1024 1074-1099", "0-49 [1024] 1074-1099");
	gives(BITS(8), "0-49 overflow=1024 1077-1099", "0-49 [~1027] 1077-1099");
	gives(PLAIN, "0-49 overflow=7 50-60", "0-60");

	/* What a dropped message held is known only if all were alike. */
	gives(PLAIN, "0 merged=1 1-9 merged=0 10 merged=1 11-19 overflow=3", "0-19 [~30]");
	gives(BITS(32) ",match=0:0x80:0", "match=0x80 0-19 match=0 0-19 overflow=8", "0-19 [~4]");
}

Test(sequencer, any_order_within_the_window_gives_the_same_stream)
{
	static const char *const sources[] = { PLAIN, VDIF, BITS(12) ",step=3" };
	enum {
		COUNT = 3000,
		BLOCK = 100
	};

	for (uint64_t seed = 0; seed < 60; seed++) {
		struct pb_strbuf expected = { 0 };
		uint64_t state = seed << 32, order[BLOCK], start = 0;
		struct sender sender;

		begin(&sender, sources[seed % ARRAY_SIZE(sources)], 1 + seed);
		obey(&sender, "0-99");
		for (uint64_t base = BLOCK; base < COUNT; base += BLOCK) {
			uint64_t lost = base + 2 + random_below(&state, BLOCK - 4);

			for (uint64_t i = 0; i < BLOCK; i++) {
				uint64_t other = random_below(&state, i + 1);

				order[i] = other < i ? order[other] : 0;
				order[other] = base + i;
			}
			for (uint64_t i = 0; i < BLOCK; i++)
				for (int n = random_below(&state, 20) ? 1 : 2;
				     order[i] != lost && n; n--)
					send_packet(&sender, order[i]);
			pb_strbuf_addf(&expected, "%" PRIu64 "-%" PRIu64 " [1] ", start, lost - 1);
			start = lost + 1;
		}
		pb_strbuf_addf(&expected, "%" PRIu64 "-%d", start, COUNT - 1);
		end("a shuffle", expected.data);
		pb_strbuf_free(&expected);
	}
}

/* Second 0x1234567, frames 99 and 100, and the next second's frames 1 and 2; all of thread 5. */
Test(sequencer, a_vdif_header_is_read_as_its_standard_says)
{
	static const char headers[][16] = {
		"\x67\x45\x23\x01\x63\0\0\x2a\x08\0\0\0AB\x05\x04",
		"\x67\x45\x23\x01\x64\0\0\x2a\x08\0\0\0AB\x05\x04",
		"\x68\x45\x23\x81\x01\0\0\x2a\x08\0\0\0AB\x05\x04",
		"\x68\x45\x23\x01\x02\0\0\x2a\x08\0\0\0AB\x05\x04",
	};
	struct sender sender;

	begin(&sender, VDIF ",match=12:0x03ff0000:0x50000", 8);
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		char datagram[64] = { 0 };

		memcpy(datagram, headers[i], sizeof(headers[i]));
		pattern_fill_at(datagram + 32, 32, 1, i * 32);
		put(datagram, sizeof(datagram));
	}
	cr_expect_eq(end("VDIF", "0 [1] 2-3").misfit, 1);
}

Test(udp_spec, a_mask_is_as_wide_as_it_is_written)
{
	struct pb_udp_spec spec;

	cr_assert_eq(pb_udp_spec_parse(&spec, PLAIN ",match=2:0x00ff:7"), 0);
	cr_expect(spec.format.match.field.size == 2 && spec.format.match.field.big_endian);
	cr_assert_eq(pb_udp_spec_parse(&spec, BITS(8) ",match=2:255:7"), 0);
	cr_expect(spec.format.match.field.size == 1 && !spec.format.match.field.big_endian);
}

Test(udp_spec, a_malformed_source_is_explained)
{
	static const char *const cases[][2] = {
		{ "", "ADDRESS:PORT" },
		{ "[::1],payload=8", "ADDRESS:PORT" },
		{ ":4000", "0.0.0.0" },
		{ "localhost:4000", "not a numeric address" },
		{ "127.1:4000", "not a numeric address" },
		{ "::1:4000", "[fd00::1]" },
		{ "[fe80::1%]:4000", "not a numeric address" },
		{ "127.0.0.1:0", "1 to 65535" },
		{ "127.0.0.1:65536", "1 to 65535" },
		{ "127.0.0.1:4000", "needs payload=" },
		{ SOURCE("seq=0:8:le"), "needs header=" },
		{ SOURCE("header=8"), "needs seq=" },
		{ SOURCE("header=65476,seq=0:8:le"), "at most 65507" },
		{ SOURCE("header=8,seq=0:64"), "OFFSET:BITS:le" },
		{ SOURCE("header=8,seq=0:64:me"), "OFFSET:BITS:le" },
		{ BITS(0), "1 to 64" },
		{ BITS(65), "1 to 64" },
		{ BITS(57), "8 bytes at offset 1" },
		{ BITS(2), "fewer than 8 packets" },
		{ BITS(8) ",step=33", "fewer than 8 packets" },
		{ BITS(8) ",step=0", "step is 0" },
		{ BITS(8) ",major=0:8:le", "give both" },
		{ BITS(8) ",per_major=8", "give both" },
		{ BITS(8) ",major=0:8:le,per_major=257", "only to 255" },
		{ BITS(8) ",major=8:8:le,per_major=256", "major= needs" },
		{ PLAIN ",match=0:1", "OFFSET:MASK:VALUE" },
		{ PLAIN ",match=0:0:0", "mask of match is 0" },
		{ PLAIN ",match=0:0xf0:1", "outside the mask" },
		{ PLAIN ",match=7:0x100:0", "match= needs 2 bytes" },
		{ PLAIN ",match=0:0x000000000000000001:0", "at most 8" },
		{ PLAIN ",window=4", "unknown option" },
	};
	struct pb_udp_spec spec;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cr_expect_eq(pb_udp_spec_parse(&spec, cases[i][0]), -EINVAL, "%s", cases[i][0]);
		cr_expect_not_null(strstr(physbuf_error(), cases[i][1]), "%s: %s", cases[i][0],
				   physbuf_error());
	}
}
