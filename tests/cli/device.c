/* SPDX-License-Identifier: MIT */
/*
 * Writers for the tests of the commands for streams. Byte n of all that a device produces is byte n
 * of one pattern, so a recording can be checked against its own core:global_index.
 *
 * device pattern SIZE               Print the start of the pattern.
 * device check FILE                 Check FILE against lines of "OFFSET INDEX" on standard input.
 * device cpu|card NAME SIZE HEADER  Write SIZE bytes, with claims or free-running with a lead.
 * device camera NAME                Write frames, and print how many bytes it produced and lost.
 * device pipe NAME                  Copy standard input to a ring without a header.
 * device script NAME SIZE OPTIONS HEADER
 *                                   Obey the lines of standard input; see obey().
 * device read NAME BLOCK MODE       Be a holding or lossy reader; print the bytes read and lost.
 * device mislead NAME OWN OTHER     Make a ring in the file OWN, and describe it as being in OTHER.
 *
 * Each prints "ready", and all but pipe and script start when their standard input ends. $MEMORY is
 * a writer's kind of memory. If $COUNTER is set, the pattern is counter32.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "bench/must.h"
#include "ring/ring.h"
#include "support/counter.h"
#include "support/pattern.h"

#define BLOCK (48 * KIB)
#define MAX_FRAME (96 * KIB)
#define START_NS INT64_C(1772366400250000000)

static struct physbuf *buf;
static struct physbuf_ring *ring;
static bool is_counter;

static void fill(void *data, size_t size, uint64_t index)
{
	if (is_counter)
		counter_fill_at(data, size, (struct counter){ .width = 4 }, index);
	else
		pattern_fill_at(data, size, 1, index);
}

static int print_pattern(uint64_t size)
{
	char block[BLOCK];

	for (uint64_t at = 0; at < size; at += BLOCK) {
		fill(block, BLOCK, at);
		fwrite(block, 1, MIN(BLOCK, size - at), stdout);
	}
	return 0;
}

static int check(const char *path)
{
	FILE *file = fopen(path, "re");
	char actual[BLOCK], expected[BLOCK];
	uint64_t at = 0, index = 0, next, next_index;
	bool more;

	if (!file)
		err(1, "%s", path);
	do {
		/* NOLINTNEXTLINE(cert-err34-c) */
		more = scanf("%" SCNu64 " %" SCNu64, &next, &next_index) == 2;
		for (size_t size;
		     (size = fread(actual, 1, more ? MIN(BLOCK, next - at) : BLOCK, file));) {
			fill(expected, size, index);
			if (memcmp(actual, expected, size) != 0)
				errx(1, "%s is wrong in the %zu bytes at %" PRIu64, path, size, at);
			at += size;
			index += size;
		}
		index = next_index;
	} while (more);
	return fclose(file);
}

static void create(const char *name, const char *size, const char *options, const char *header)
{
	char all[200];

	snprintf(all, sizeof(all), "name=%s%s", name, options);
	must(physbuf_openf(&buf, "%s:%s,name=%s", getenv("MEMORY") ?: "anon", size, name));
	must(physbuf_ring_create_ex(&ring, buf, all, header));
}

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

static void wait_for_start(void)
{
	say_ready();
	while (getchar() != EOF)
		;
}

static int finish(void)
{
	must(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	physbuf_close(buf);
	return 0;
}

static int write_blocks(const char *name, bool card, uint64_t size, const char *header)
{
	struct physbuf_span span;

	create(name, card ? "768K" : "48M", card ? ",writer=card,lead=48K" : "", header);
	wait_for_start();
	for (uint64_t at = 0; at < size; at += BLOCK) {
		if (card)
			span.data = (char *)physbuf_data(buf) + at % physbuf_size(buf);
		else
			must(physbuf_ring_claim(ring, &span, BLOCK, -1));
		fill(span.data, BLOCK, at);
		must(physbuf_ring_publish(ring, MIN(at + BLOCK, size)));
	}
	return finish();
}

/* Frames 0, 7, 14... follow a drop, frame 40 is a hole, and the stream ends with a drop. */
static int write_frames(const char *name)
{
	uint64_t seed = 1, missing = 0, hole = 0;
	struct physbuf_frame frame;
	struct physbuf_span span;

	create(name, "1M", ",frames=8,max_frame=96K",
	       "datatype=ru16_le\nchannels=3\nshape=128x128\nlens=f/2.8 \"wide\"\n"
	       "start_time=2026-03-01T12:00:00.25Z");
	wait_for_start();
	for (int i = 0; i < 100; i++) {
		must(physbuf_ring_claim(ring, &span, MAX_FRAME, -1));
		if (i == 40) {
			hole = span.size;
			continue;
		}
		frame = (struct physbuf_frame){ span.position,
						6 * (1 + random_below(&seed, MAX_FRAME / 6)),
						START_NS + i * INT64_C(10000000), i % 7 ? 0 : 600,
						.tag = 1000 + i };
		missing += frame.missing;
		fill(span.data, frame.size, frame.position + missing);
		must(physbuf_ring_publish_frame(ring, &frame));
	}
	frame = (struct physbuf_frame){ frame.position + frame.size, .missing = 60 };
	must(physbuf_ring_publish_frame(ring, &frame));
	missing += frame.missing;
	printf("%" PRIu64 " %" PRIu64 "\n", frame.position + missing, hole + missing);
	return finish();
}

static int copy_input(const char *name)
{
	struct physbuf_span span;
	size_t size;

	create(name, "1M", "", NULL);
	say_ready();
	do {
		must(physbuf_ring_claim(ring, &span, 4096, -1));
		size = fread(span.data, 1, span.size, stdin);
		must(physbuf_ring_publish(ring, span.position + size));
	} while (size == span.size);
	return finish();
}

static void dma(uint64_t position, size_t size, uint64_t index)
{
	for (size_t i = 0; i < size; i++)
		fill((char *)physbuf_data(buf) + (position + i) % physbuf_size(buf), 1, index + i);
}

/*
 * "write N" claims, fills and publishes N bytes, and "hole N" leaves them empty. "drop N" drops
 * them, and "pad N" makes them padding. "dma N" fills them with no claim, and "publish N" publishes
 * them, whatever the lead. "estimate N" is a drop whose size is an estimate, and "skip N" one
 * that the ring is not told of. "time N" gives the next frame the time START_NS plus N ms. "set
 * KEY=VALUE" updates the header at the published position, or after "ahead N" so much later.
 * N may be negative, for an update that comes late.
 */
static void obey(const char *verb, const char *word, bool has_frames)
{
	static uint64_t ahead;
	static int64_t time_ns;
	size_t size = strtoul(word, NULL, 10);
	static uint64_t published, filled, shift; /* from a position to its place in the pattern */
	struct physbuf_frame frame = { .position = published, .size = size, .time_ns = time_ns };
	struct physbuf_span span;
	int ret;

	filled = MAX(filled, published);
	if (!strcmp(verb, "time")) {
		time_ns = START_NS + (int64_t)size * 1000000;
		return;
	}
	if (!strcmp(verb, "ahead")) {
		ahead = (uint64_t)strtoll(word, NULL, 10);
		return;
	}
	if (!strcmp(verb, "set")) {
		must(physbuf_ring_update(ring, published + ahead, word, -1));
		ahead = 0;
		return;
	}
	if (!strcmp(verb, "drop") || !strcmp(verb, "estimate")) {
		must(physbuf_ring_drop(ring, size, !strcmp(verb, "estimate")));
		shift += size;
		return;
	}
	if (!strcmp(verb, "skip")) {
		shift += size;
		return;
	}
	if (!strcmp(verb, "pad")) {
		must(physbuf_ring_pad(ring, size));
		published += size;
		shift -= size;
		return;
	}
	if (!strcmp(verb, "dma")) {
		dma(filled, size, filled + shift);
		filled += size;
		return;
	}
	if (strcmp(verb, "publish") != 0) {
		must(physbuf_ring_claim(ring, &span, size, -1));
		fill(span.data, size, published + shift);
	}
	published += size;
	time_ns = 0;
	if (!strcmp(verb, "hole"))
		frame = (struct physbuf_frame){ .position = published };
	ret = has_frames ? physbuf_ring_publish_frame(ring, &frame) :
			   physbuf_ring_publish(ring, published);
	must(ret == -EOVERFLOW ? 0 : ret);
}

static int run_script(const char *name, const char *size, const char *options, const char *header)
{
	char verb[16], word[4097];

	create(name, size, options, header);
	say_ready();
	while (scanf("%15s %4096s", verb, word) == 2)
		obey(verb, word, strstr(options, "frames="));
	return finish();
}

static int read_all(const char *name, size_t block, bool lossy)
{
	struct physbuf_reader *reader;
	struct physbuf_span span;
	uint64_t size = 0;
	int ret;

	must(physbuf_ring_attach_wait(&ring, name, 0, 60000));
	must(physbuf_reader_open(&reader, ring, block,
				 lossy ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS));
	wait_for_start();
	while (!(ret = physbuf_reader_acquire(reader, &span, 60000)))
		size += physbuf_reader_release(reader, &span) ? 0 : span.size;
	printf("%" PRIu64 " %" PRIu64 "\n", size, physbuf_reader_lost(reader));
	must(ret == -ENODATA ? 0 : ret);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	return 0;
}

/* Both paths have the same length. The ring ends up finished, with 4 KiB published. */
static int mislead(const char *name, const char *own, const char *other)
{
	struct pb_description *description;
	char from[PATH_MAX], to[PATH_MAX];
	struct pb_ring_map forged;
	struct physbuf_span span;
	struct stat status;

	if (stat(other, &status) || strlen(own) != strlen(other))
		errx(1, "cannot use %s", other);
	must(physbuf_openf(&buf, "file:%s", own));
	must(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	must(physbuf_ring_claim(ring, &span, 4096, 0));
	must(physbuf_ring_publish(ring, 4096));
	must(physbuf_ring_finish(ring));

	description = ring->map.description;
	memcpy(description->text, other, strlen(other));
	description->config.memory =
		S_ISCHR(status.st_mode) ? (struct pb_identity){ .device = status.st_rdev } :
					  (struct pb_identity){ status.st_dev, status.st_ino, 0 };

	/* The control block's file is named after the memory. */
	pb_ring_map_init(&forged, geteuid(), name);
	pb_ring_open_files(&forged);
	pb_ring_unmap(&forged);
	must(pb_shm_path(from, PB_RING_FILE(PB_CONTROL_KIND, ring->map.control_name)));
	must(pb_shm_path(to, PB_RING_FILE(PB_CONTROL_KIND, forged.control_name)));
	if (rename(from, to))
		err(1, "cannot rename %s", from);
	wait_for_start();
	return finish();
}

int main(int argc, char **argv)
{
	is_counter = getenv("COUNTER");
	if (argc == 3 && !strcmp(argv[1], "pattern"))
		return print_pattern(strtoull(argv[2], NULL, 10));
	if (argc == 3 && !strcmp(argv[1], "check"))
		return check(argv[2]);
	if (argc == 3 && !strcmp(argv[1], "camera"))
		return write_frames(argv[2]);
	if (argc == 3 && !strcmp(argv[1], "pipe"))
		return copy_input(argv[2]);
	if (argc == 6 && !strcmp(argv[1], "script"))
		return run_script(argv[2], argv[3], argv[4], argv[5]);
	if (argc == 5 && !strcmp(argv[1], "read"))
		return read_all(argv[2], strtoul(argv[3], NULL, 10), !strcmp(argv[4], "lossy"));
	if (argc == 5 && !strcmp(argv[1], "mislead"))
		return mislead(argv[2], argv[3], argv[4]);
	if (argc == 5)
		return write_blocks(argv[2], !strcmp(argv[1], "card"), strtoull(argv[3], NULL, 10),
				    argv[4]);
	errx(2, "wrong arguments; see the top of tests/cli/device.c");
}
