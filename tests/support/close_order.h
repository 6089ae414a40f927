/* SPDX-License-Identifier: MIT */
/* Closing a buffer, a ring, a reader and optionally a feed in every order. */
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "support/stream.h"

#define CLOSE_BLOCK ((size_t)16 << 10)

/* Whether a span from a feed holds the right bytes. */
typedef bool gpu_span_check(const struct physbuf_span *span);

/* A handle is NULL once it has been closed. */
struct handles {
	struct physbuf *buf;
	struct physbuf_ring *ring;
	struct physbuf_reader *reader;
	struct physbuf_feed *feed;
};

/* Close one handle. Of those that are still open, it is number @index. */
static inline void close_nth(struct handles *open, unsigned int index)
{
	if (open->buf && !index--) {
		physbuf_close(open->buf);
		open->buf = NULL;
	} else if (open->ring && !index--) {
		physbuf_ring_close(open->ring);
		open->ring = NULL;
	} else if (open->reader && !index--) {
		physbuf_reader_close(open->reader);
		open->reader = NULL;
	} else {
		physbuf_feed_close(open->feed);
		open->feed = NULL;
	}
}

static inline void write_one_block(struct physbuf_ring *ring)
{
	struct physbuf_span span;

	require(!physbuf_ring_claim(ring, &span, CLOSE_BLOCK, 0));
	stream_fill(span.data, span.size, span.position);
	require(!physbuf_ring_publish(ring, span.position + span.size));
}

/* Write one block and read one, with whichever handles are still open. */
static inline void use_handles(const struct handles *open, gpu_span_check *check)
{
	struct physbuf_span span;

	if (open->ring)
		write_one_block(open->ring);
	if (open->feed) {
		require(!physbuf_feed_acquire(open->feed, &span, 60000));
		require(check(&span) && !span.skipped);
		require(!physbuf_feed_release(open->feed, &span, NULL));
	} else if (open->reader) {
		require(!physbuf_reader_acquire(open->reader, &span, 0));
		require(span_matches(&span));
		require(!physbuf_reader_release(open->reader, &span));
	}
}

/* @order numbers the permutation. A forked child closes its copies in the same order first. */
static inline void check_close_order(const char *options, gpu_span_check *check, unsigned int order)
{
	struct handles open = { 0 };
	void *data;
	pid_t child;
	int status;

	require(!physbuf_openf(&open.buf, "anon:%zu,%s", 16 * CLOSE_BLOCK, options));
	require(!physbuf_ring_create(&open.ring, open.buf, NULL, PHYSBUF_WRITER_CPU, 0));
	require(!physbuf_reader_open(&open.reader, open.ring, CLOSE_BLOCK, PHYSBUF_READER_HOLDS));
	require(!check || !physbuf_feed_open(&open.feed, open.reader, 0, 2));
	data = physbuf_data(open.buf);
	for (int i = 0; i < 8; i++)
		write_one_block(open.ring);

	child = fork();
	require(!child || (waitpid(child, &status, 0) == child && !status));
	for (unsigned int left = check ? 4 : 3; left; order /= left--) {
		require(is_mapped(data));
		if (child)
			use_handles(&open, check);
		close_nth(&open, order % left);
	}
	require(!is_mapped(data));
	if (!child)
		_exit(0);
}

/* The memory must stay usable until the last close, which unmaps it. @check is NULL for no feed. */
static inline void check_every_close_order(const char *options, gpu_span_check *check)
{
	for (unsigned int order = 0; order < (check ? 24 : 6); order++)
		check_close_order(options, check, order);
}
