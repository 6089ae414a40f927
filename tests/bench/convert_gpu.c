/* SPDX-License-Identifier: MIT */
/*
 * convert_gpu [JOB-PREFIX...]
 *
 * Converting feeds beside plain ones, and physbuf_convert() beside a copy of the packed bytes. The
 * table is that of "copy", and a size counts packed bytes.
 */
#include <stdio.h>

#include "base/base.h"
#include "measure.h"

#define RING (960 * MIB) /* a multiple of every block size here */
#define WINDOW (64 * MIB)
#define SINGLE (192 * MIB)

static struct physbuf_converter *converter;

static struct stream {
	struct physbuf *buf;
	struct physbuf_ring *ring;
	struct physbuf_reader *reader;
	struct physbuf_feed *feed;
} converting, plain;

static struct physbuf *open_filled(const char *kind, size_t size, const char *options)
{
	struct physbuf *buf;

	must(physbuf_openf(&buf, "%s%zu%s", kind, size, options));
	must(physbuf_fill(physbuf_data(buf), 0x5a, size));
	return buf;
}

static void open_stream(struct stream *stream, size_t block, struct physbuf_converter *by)
{
	must(physbuf_ring_create(&stream->ring, stream->buf, NULL, PHYSBUF_WRITER_CARD, 0));
	must(physbuf_reader_open(&stream->reader, stream->ring, block, PHYSBUF_READER_HOLDS));
	must(physbuf_feed_open_ex(&stream->feed, stream->reader, 0,
				  (unsigned int)MAX(WINDOW / block, 4), by));
}

static void close_stream(const struct stream *stream)
{
	physbuf_feed_close(stream->feed);
	physbuf_reader_close(stream->reader);
	physbuf_ring_close(stream->ring);
}

static size_t block_size;

static void run_lap(const struct stream *stream, size_t size)
{
	struct physbuf_span span;

	must(physbuf_ring_claim(stream->ring, &span, size, 0));
	must(physbuf_ring_publish(stream->ring, span.position + size));
	for (size_t done = 0; done < size; done += block_size) {
		must(physbuf_feed_acquire(stream->feed, &span, -1));
		must(physbuf_feed_release(stream->feed, &span, NULL));
	}
}

static void by_converting_feed(size_t size)
{
	run_lap(&converting, size);
}

static void by_plain_feed(size_t size)
{
	run_lap(&plain, size);
}

static void time_feed(const char *route, const char *from, const char *to, size_t block)
{
	char name[64];

	snprintf(name, sizeof(name), "feed-%s-%s-%s-%zuK", route, from, to, block / KIB);
	if (!wanted(name))
		return;
	must(physbuf_converter_open(&converter, from, to, "scale=0.001"));
	block_size = block;
	open_stream(&converting, block, converter);
	open_stream(&plain, block, NULL);
	sweep(&(struct job){
		name, .ways = { { "physbuf", by_converting_feed }, { "plain", by_plain_feed } },
		.only = RING });
	close_stream(&plain);
	close_stream(&converting);
	physbuf_converter_close(converter);
}

/* The narrowest type gives the kernel the most values, and the widest the most bytes for each. */
static void time_feeds(const char *route, const char *options)
{
	static const struct {
		const char *from, *to;
		size_t first_block;
	} jobs[] = {
		{ "co4_be", "f32", 256 * KIB },	   { "co4_be", "f16", 256 * KIB },
		{ "ru10_mipi", "f16", 320 * KIB }, { "ri12_le", "f32", 384 * KIB },
		{ "ci16_le", "f32", 256 * KIB },   { "rf64_be", "f32", 256 * KIB },
	};

	converting.buf = open_filled("", RING, options);
	plain.buf = open_filled("", RING, options);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		for (size_t factor = 1; factor <= 64; factor *= 8)
			time_feed(route, jobs[i].from, jobs[i].to, factor * jobs[i].first_block);
	physbuf_close(plain.buf);
	physbuf_close(converting.buf);
}

static void *dst, *src;

static void by_conversion(size_t size)
{
	must(physbuf_convert(converter, dst, src, size));
}

static void by_copy(size_t size)
{
	must(physbuf_copy(dst, src, size));
}

static void time_single(const char *route, const char *from, struct physbuf *to, struct physbuf *of)
{
	char name[64];

	snprintf(name, sizeof(name), "%s-%s", route, from);
	must(physbuf_converter_open(&converter, from, "f32", "scale=0.001"));
	dst = physbuf_data(to);
	src = physbuf_data(of);
	for (size_t size = SINGLE / 4096; size <= SINGLE; size *= 64)
		sweep(&(struct job){ name,
				     .ways = { { "physbuf", by_conversion }, { "copy", by_copy } },
				     .only = size });
	physbuf_converter_close(converter);
}

static void time_singles(void)
{
	struct physbuf *packed = open_filled("gpu:", SINGLE, "");
	struct physbuf *results = open_filled("gpu:", 8 * SINGLE, "");
	struct physbuf *registered = open_filled("", 3 * SINGLE, ",cuda=on");
	struct physbuf *staged = open_filled("", SINGLE, ",cuda=off");

	time_single("within-gpu", "co4_be", results, packed);
	time_single("within-gpu", "ri12_le", results, packed);
	time_single("registered-to-gpu", "co4_be", results, registered);
	time_single("registered-to-gpu", "ri12_le", results, registered);
	time_single("staged-to-gpu", "ri12_le", results, staged);
	time_single("from-gpu", "ri12_le", registered, packed);
	physbuf_close(staged);
	physbuf_close(registered);
	physbuf_close(results);
	physbuf_close(packed);
}

int main(int argc, char **argv)
{
	set_filter(argv + 1, argc - 1);
	puts("job\tbytes\tway\tmedian_us\tspread_percent\tcpu_us\tGB/s\ttime_ratio");
	time_singles();
	time_feeds("registered", ",cuda=on");
	time_feeds("staged", ",cuda=off");
	return 0;
}
