/* SPDX-License-Identifier: MIT */
/*
 * Whatever record writes, replay plays, and recording that again gives the same files. Seeded
 * streams go through the command, which $PHYSBUF names. Byte n of what the device produces is byte
 * n of the pattern, and a frame's time and tag follow from that n.
 */
#include "command.h"
#include "support/pattern.h"

#define ROUNDS 40
#define PIECES_MAX 300
#define HEADER_MAX (64 * KIB)

#define PICK(seed, list) (list)[random_below(seed, ARRAY_SIZE(list))]

/* At most one line of each row is in a header. */
static const char *const lines[][9] = {
	{ "datatype=ci8_le", "datatype = ru8_be", "datatype=cf64_be", "datatype=ri16_le",
	  "datatype=ru8", "datatype=ri12_le", "datatype=co8", "datatype=rf16_le" },
	{ "channels=1", "channels=003", "channels=2" },
	{ "sample_rate=3", "sample_rate=.25", "sample_rate=+7e6", "sample_rate=1e13",
	  "sample_rate=1e-300",
	  "sample_rate=48000.000000000000000000000000000000000000000000000000000000000000001" },
	{ "frequency=-0", "frequency=1.", "frequency=4e14", "frequency=0.1", "frequency=-1E+9" },
	{ "start_time=1970-01-01T00:00:00Z", "start_time=2026-03-01 13:00:00.250+01:00",
	  "start_time=1678-01-01t00:00:00.000000001z", "start_time=2262-04-11T23:47:16.8Z",
	  "start_time=2016-12-31T23:59:60.1234567891234Z" },
	{ "# a comment, at 100%", "", "  " },
	{ "site=Besan\xe7on", "si\xfft\\xe9=\xc3\xa9 \xe2\x80\xae%41",
	  "empty=", "a b = c = d # e" },
	{ "core:description=\"two\\nlines\"", "core:description=\"quoted\"",
	  "core:description=\"}, \\", "core:description=" },
	{ "core:geolocation={\"type\":\"Point\",\"coordinates\":[-107.6,34.0]}",
	  "core:geolocation=Parkes",
	  "core:geolocation={\"type\":\"Point\",\"coordinates\":[NaN]}" },
	{ "core:datatype=cf32_le", "core:sample_start=7", "physbuf:samples=\x1b[31m" },
};

/* An update changes one key. The last value of "note" is too long for one capture segment. */
enum {
	FREQUENCY,
	GAIN,
	NOTE,
	START_TIME,
	KEYS
};

static char long_note[4000];
static const char *const keys[KEYS] = { "frequency", "gain \"1\"", "note", "start_time" };
static const char *const values[KEYS][5] = {
	{ "433e6", "433000000", "+5", "4e14", "" },
	{ "1", "2", "a = b # c", "%41\\n\xff\x1b", "" },
	{ "\"", "\xc3\xa9", "", long_note, long_note },
	{ "2030-01-01T00:00:00Z", "2030-01-01T00:00:00Z", "2030-01-01T01:00:00.000000001+01:00",
	  "1969-12-31T23:59:59.5Z", "" },
};

struct update {
	uint64_t offset; /* in the data */
	size_t key;
	const char *value;
};

struct stream {
	struct pb_strbuf text;
	struct physbuf_header *header;
	bool has_frames;
	int64_t first_ns; /* of the frames, or 0 */
	uint64_t size, lost;
	uint64_t *update_seed; /* NULL for no updates */
	struct update updates[PIECES_MAX];
	size_t count;
};

TestSuite(round_trip, .init = set_up, .fini = tear_down, .timeout = 300);

static void choose_header(struct stream *stream, uint64_t *seed)
{
	static const char *const ends[] = { "\n", "\n", "\r\n" };
	size_t first = random_below(seed, ARRAY_SIZE(lines));

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		const char *line = PICK(seed, lines[(first + i) % ARRAY_SIZE(lines)]);

		if (line)
			pb_strbuf_addf(&stream->text, "%s%s", line, PICK(seed, ends));
	}
	if (!random_below(seed, 4)) {
		pb_strbuf_addf(&stream->text, "full=");
		while (stream->text.length < HEADER_MAX)
			pb_strbuf_addf(&stream->text, "\xe9");
	}
	assert_ok(physbuf_header_parse(&stream->header, stream->text.data));
}

static int64_t time_at(const struct stream *stream, uint64_t index)
{
	return stream->first_ns ? stream->first_ns + (int64_t)(index % 1000003) : 0;
}

/* One at the first byte would be in the recording's first header. */
static void update_inside(struct stream *stream, struct physbuf_ring *ring,
			  const struct physbuf_frame *frame)
{
	size_t sample = stream->header->sample_size, key = random_below(stream->update_seed, KEYS);
	uint64_t offset = random_below(stream->update_seed, 2) *
			  random_below(stream->update_seed, frame->size / sample) * sample;
	struct update update = { stream->size + offset, key,
				 PICK(stream->update_seed, values[key]) };
	char text[sizeof(long_note) + 32];

	if (!update.offset || !random_below(stream->update_seed, 4))
		return;
	snprintf(text, sizeof(text), "%s=%s", keys[key], update.value);
	assert_ok(physbuf_ring_update(ring, frame->position + offset, text, WAIT_MS));
	stream->updates[stream->count++] = update;
}

/* Any of the three can be 0. */
static void write_piece(struct stream *stream, struct physbuf_ring *ring, uint64_t *position,
			size_t hole, uint64_t missing, size_t size)
{
	struct physbuf_frame frame = { *position + hole, size, .missing = missing };
	struct physbuf_span span;

	stream->lost += hole + missing;
	frame.tag = stream->size + stream->lost;
	frame.time_ns = size ? time_at(stream, frame.tag) : 0;
	if (missing && !stream->has_frames)
		assert_ok(physbuf_ring_drop(ring, missing, false));
	if (hole + size) {
		assert_ok(physbuf_ring_claim(ring, &span, hole + size, WAIT_MS));
		pattern_fill_at((char *)span.data + hole, size, 1, frame.tag);
	}
	if (size && stream->update_seed)
		update_inside(stream, ring, &frame);
	stream->size += size;
	*position += hole + size;
	assert_ok(stream->has_frames ? physbuf_ring_publish_frame(ring, &frame) :
				       physbuf_ring_publish(ring, *position));
}

static void record_stream(struct stream *stream, uint64_t *seed, const char *base)
{
	static const size_t counts[] = { 0, 1, 2, 9, PIECES_MAX }, sizes[] = { 0, 1, 5, 683, 4096 };
	static const uint64_t drops[] = { 0, 0, 0, 1, UINT64_C(1) << 40 };
	size_t sample = stream->header->sample_size;
	struct physbuf_ring *ring;
	uint64_t position = 0;
	struct physbuf *buf;
	char options[64];
	pid_t recorder;

	snprintf(options, sizeof(options), "name=%s%s", ring_name,
		 stream->has_frames ? ",frames=512" : "");
	assert_ok(physbuf_openf(&buf, "anon:1M,name=%s", ring_name));
	assert_ok(physbuf_ring_create_ex(&ring, buf, options, stream->text.data));
	recorder = START("record", "--force", ring_name, base);
	assert_ok(physbuf_ring_wait_readers(ring, 1, WAIT_MS));
	for (size_t count = PICK(seed, counts); count--;) {
		size_t hole = stream->has_frames && !random_below(seed, 4) ? PICK(seed, sizes) : 0;
		uint64_t missing = PICK(seed, drops);

		write_piece(stream, ring, &position, hole * sample, missing * sample,
			    PICK(seed, sizes) * sample);
	}
	assert_ok(physbuf_ring_finish(ring));
	assert_ends(recorder, stream->lost != 0);
	physbuf_ring_close(ring);
	physbuf_close(buf);
	assert_ok(physbuf_unlink(ring_name));
}

static void check_span(const struct stream *stream, struct physbuf_reader *reader,
		       const struct physbuf_span *span, uint64_t index)
{
	char *expected = malloc(span->size);
	struct physbuf_frame frame;

	pattern_fill_at(expected, span->size, 1, index);
	cr_assert_eq(memcmp(span->data, expected, span->size), 0);
	free(expected);
	if (!stream->has_frames)
		return;
	assert_ok(physbuf_reader_frame(reader, span->position, &frame));
	cr_assert(frame.tag == index && frame.time_ns == time_at(stream, index));
}

/* The byte at @offset in the data is at @position in the ring. */
static void check_header(const struct stream *stream, struct physbuf_reader *reader,
			 uint64_t offset, uint64_t position)
{
	for (size_t key = 0; key < START_TIME; key++) {
		const char *wanted = physbuf_header_get(stream->header, keys[key]), *value;

		for (size_t i = 0; i < stream->count && stream->updates[i].offset <= offset; i++)
			wanted = stream->updates[i].key == key ? stream->updates[i].value : wanted;
		assert_ok(physbuf_reader_header(reader, position, keys[key], &value, NULL));
		cr_assert_str_eq(value ?: "", wanted ?: "", "%s at %ju", keys[key],
				 (uintmax_t)offset);
	}
}

/* A frame's own time prevails over a jump. One of 2 ns or less is taken for rounding. */
static void check_jump(const struct stream *stream, struct physbuf_reader *reader,
		       const struct update *update, uint64_t position)
{
	int64_t wanted, time_ns;

	if (update->key != START_TIME || stream->header->sample_rate == 0 ||
	    (stream->has_frames && stream->first_ns))
		return;
	cr_assert_eq(physbuf_reader_time(reader, position, &time_ns),
		     *update->value ? 0 : -ENODATA);
	if (pb_parse_time(update->value, &wanted))
		cr_assert_leq(llabs(time_ns - wanted), 2, "%jd ns off",
			      (intmax_t)(time_ns - wanted));
}

static void check_updates(const struct stream *stream, struct physbuf_reader *reader,
			  const struct physbuf_span *span, uint64_t offset)
{
	check_header(stream, reader, offset + span->size - 1, span->position + span->size - 1);
	for (size_t i = 0; i < stream->count; i++) {
		const struct update *update = &stream->updates[i];
		uint64_t inside = update->offset - offset;

		if (inside >= span->size)
			continue;
		check_header(stream, reader, update->offset, span->position + inside);
		check_jump(stream, reader, update, span->position + inside);
		if (inside)
			check_header(stream, reader, update->offset - 1,
				     span->position + inside - 1);
	}
}

static void check_replay(const struct stream *stream, const char *base)
{
	pid_t player = START("replay", "--readers", "1", "--memory", "1M", base, ring_name);
	size_t block = stream->has_frames ? 0 : stream->header->sample_size;
	uint64_t size = 0, skipped = 0;
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_span span;
	int ret;

	assert_ok(physbuf_ring_attach_wait(&ring, ring_name, 0, WAIT_MS));
	cr_assert_str_eq(physbuf_ring_header(ring, NULL) ?: "", pb_strbuf_string(&stream->text));
	assert_ok(physbuf_reader_open(&reader, ring, block, PHYSBUF_READER_HOLDS));
	while (!(ret = physbuf_reader_acquire_many(reader, &span, 4096, WAIT_MS))) {
		skipped += span.skipped;
		check_span(stream, reader, &span, size + skipped);
		check_updates(stream, reader, &span, size);
		size += span.size;
		assert_ok(physbuf_reader_release(reader, &span));
	}
	cr_assert_eq(ret, -ENODATA, "%s", physbuf_error());
	cr_assert_eq(size, stream->size);
	cr_assert_eq(physbuf_reader_lost(reader), stream->lost);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	assert_ends(player, 0);
}

static void copy(const struct stream *stream, const char *from, const char *to, const char *option)
{
	pid_t player = START("replay", "--readers", "1", "--memory", "1M", from, ring_name, option);

	assert_ends(START("record", "--wait", "--force", ring_name, to), stream->lost != 0);
	assert_ends(player, 0);
}

static void assert_copies_exactly(const struct stream *stream, const char *base)
{
	static const char compare[] =
		"for s in sigmf-data sigmf-meta physbuf-frames; do "
		"! test -e $0.$s -o -e again.$s || cmp $0.$s again.$s || exit; done";

	copy(stream, base, "again", NULL);
	assert_ends(start((const char *[]){ "sh", "-c", compare, base, NULL }), 0);
}

/* Three passes have the gap at the end only twice. */
static void check_loop(const struct stream *stream, const char *base)
{
	pid_t player =
		START("replay", "--loop", "--readers", "1", "--memory", "1M", base, ring_name);
	char size[32];

	snprintf(size, sizeof(size), "%ju", (uintmax_t)(3 * stream->size));
	assert_ends(START("record", "--wait", "--force", "--size", size, ring_name, "looped"),
		    stream->lost != 0);
	kill(player, SIGINT);
	assert_ends(player, 0);
	assert_ends(start((const char *[]){
			    "sh", "-c", "d=$0.sigmf-data; cat $d $d $d | cmp - looped.sigmf-data",
			    base, NULL }),
		    0);
	assert_copies_exactly(stream, "looped");
}

Test(round_trip, what_record_writes_replay_plays)
{
	static const int64_t times[] = { 0, 1, -INT64_C(1000000000000), INT64_MAX - 2000000,
					 INT64_C(1772366400250000000) };
	static const char *const overrides[] = {
		"--header=datatype=ru8",   "--header=channels=1",
		"--header=sample_rate=11", "--header=start_time=2001-02-03T04:05:06.7-08:00",
		"--header=site=\xfe",	   "--header=frequency=+5",
	};

	memset(long_note, '%', sizeof(long_note) - 1);
	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t seed = round << 32, update_seed = ~seed;
		struct stream stream = { .has_frames = round % 2, .first_ns = PICK(&seed, times) };

		cr_log_info("round %ju", (uintmax_t)round);
		choose_header(&stream, &seed);
		if (round % 8 >= 2 && stream.text.length < HEADER_MAX)
			stream.update_seed = &update_seed;
		record_stream(&stream, &seed, "first");
		check_replay(&stream, "first");
		assert_copies_exactly(&stream, "first");
		copy(&stream, "first", "changed", PICK(&seed, overrides));
		assert_copies_exactly(&stream, "changed");
		if (stream.size)
			check_loop(&stream, "first");
		physbuf_header_free(stream.header);
		pb_strbuf_free(&stream.text);
	}
}
