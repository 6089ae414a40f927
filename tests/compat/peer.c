/* SPDX-License-Identifier: MIT */
/*
 * peer old|new write|read NAME
 *
 * A program that uses only the calls of release 1.0. The first word says which library it expects
 * to run with. It prints a byte once its ring or reader is open, and the writer then waits for its
 * standard input to end. If it cannot open the ring, it exits with the errno.
 */
#include "peer.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "support/stream.h"

static void write_stream(struct physbuf_ring *ring)
{
	struct physbuf_span span;
	char byte;

	require(write(STDOUT_FILENO, "", 1) == 1 && !read(STDIN_FILENO, &byte, 1));
	for (size_t at = 0; at < PEER_TOTAL; at += span.size) {
		require(!physbuf_ring_claim(ring, &span, PEER_BLOCK / 3, 60000));
		stream_fill(span.data, span.size, span.position);
		require(!physbuf_ring_publish(ring, at + span.size));
	}
	require(!physbuf_ring_finish(ring));
}

static void read_stream(struct physbuf_ring *ring)
{
	struct physbuf_reader *reader;
	struct physbuf_span span;

	require(!physbuf_reader_open(&reader, ring, PEER_BLOCK, PHYSBUF_READER_HOLDS));
	require(write(STDOUT_FILENO, "", 1) == 1);
	for (size_t at = 0; at < PEER_TOTAL; at += PEER_BLOCK) {
		require(!physbuf_reader_acquire(reader, &span, 60000));
		require(span.position == at && span_matches(&span));
		require(!physbuf_reader_release(reader, &span));
	}
	require(physbuf_reader_acquire(reader, &span, 60000) == -ENODATA);
	physbuf_reader_close(reader);
}

int main(int argc, char **argv)
{
	struct physbuf_ring *ring = NULL;
	struct physbuf *buf;
	bool writes;
	int ret;

	require(argc == 4 &&
		!strcmp(argv[1], dlsym(RTLD_DEFAULT, "physbuf_ring_attach") ? "new" : "old"));
	writes = !strcmp(argv[2], "write");
	require(!physbuf_openf(&buf, "anon:%zu,name=%s", PEER_RING_SIZE, argv[3]));
	ret = writes ? physbuf_ring_create(&ring, buf, argv[3], PHYSBUF_WRITER_CPU, 0) :
		       physbuf_ring_open(&ring, buf, argv[3]);
	if (!ret)
		(writes ? write_stream : read_stream)(ring);
	physbuf_ring_close(ring);
	physbuf_close(buf);
	return -ret;
}
