/* SPDX-License-Identifier: MIT */
/* A ring of four blocks and one reader, for Criterion tests. */
#pragma once

#include <poll.h>
#include <sys/mman.h>

#include "base/base.h"
#include "support/check.h"
#include "support/stream.h"

#define BLOCK (64 * KIB)
#define RING (4 * BLOCK)

static struct physbuf *buf;
static struct physbuf_ring *ring;
static struct physbuf_reader *reader;
static struct physbuf_span span;

static inline void close_ring(void)
{
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_close(buf);
	reader = NULL;
	ring = NULL;
	buf = NULL;
}

/* Open memory that can be mapped twice and that children can open. Returns its descriptor. */
static inline int open_shareable(struct physbuf **out, size_t size)
{
	int fd = memfd_create("ring", MFD_CLOEXEC);

	cr_assert_eq(ftruncate(fd, (off_t)size), 0);
	assert_ok(physbuf_open_fd(out, fd, NULL));
	return fd;
}

static inline void open_ring(enum physbuf_writer writer, size_t lead, enum physbuf_reader_mode mode)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu", RING));
	assert_ok(physbuf_ring_create(&ring, buf, NULL, writer, lead));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, mode));
}

static inline void write_blocks(int count, size_t size)
{
	struct physbuf_span claim;

	while (count--) {
		assert_ok(physbuf_ring_claim(ring, &claim, size, 0));
		stream_fill(claim.data, claim.size, claim.position);
		assert_ok(physbuf_ring_publish(ring, claim.position + claim.size));
	}
}

static inline void acquire_block(uint64_t block, uint64_t skipped)
{
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert_eq(span.position, block * BLOCK, "got block %zu", (size_t)span.position / BLOCK);
	cr_assert_eq(span.skipped, skipped * BLOCK);
	cr_assert_eq(span.offset, span.position % RING);
	cr_assert(span_matches(&span));
}

static inline void read_block(uint64_t block, uint64_t skipped)
{
	acquire_block(block, skipped);
	assert_ok(physbuf_reader_release(reader, &span));
}

static inline bool readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) == 1;
}

/* Create a ring with @options in memory that can be mapped twice, and open a reader on it. */
static inline void open_described(const char *options, const char *header, size_t block_size,
				  enum physbuf_reader_mode mode)
{
	close(open_shareable(&buf, RING));
	assert_ok(physbuf_ring_create_ex(&ring, buf, options, header));
	assert_ok(physbuf_reader_open(&reader, ring, block_size, mode));
}

/* Claim, fill and publish a frame of @size bytes that follows a @hole and @missing bytes. */
static inline void write_frame(size_t hole, size_t size, uint64_t missing)
{
	struct physbuf_span claim;

	assert_ok(physbuf_ring_claim(ring, &claim, hole + size, 0));
	stream_fill((char *)claim.data + hole, size, claim.position + hole);
	assert_ok(physbuf_ring_publish_frame(
		ring, &(struct physbuf_frame){ claim.position + hole, size, .missing = missing }));
}

static inline void read_span(uint64_t position, size_t size, uint64_t skipped)
{
	assert_ok(physbuf_reader_acquire(reader, &span, 0));
	cr_assert(span.position == position && span.size == size && span.skipped == skipped,
		  "got %zu bytes at %zu after %zu", span.size, (size_t)span.position,
		  (size_t)span.skipped);
	cr_assert(span_matches(&span));
	assert_ok(physbuf_reader_release(reader, &span));
}
