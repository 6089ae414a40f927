/* SPDX-License-Identifier: MIT */
/*
 * long_stream SPEC
 * Runs a stream past position 2^32, in a ring of 7 MiB. That does not divide 2^32, so a position
 * that is cut to 32 bits gives the wrong offset. Only the ends of each block are written.
 */
#include <err.h>
#include <inttypes.h>

#include "base/base.h"
#include "bench/must.h"

#define RING_SIZE (7 * MIB)
#define BLOCK (3 * MIB)
#define BLOCKS 1500

static void check(const struct physbuf_span *span, uint64_t position)
{
	if (span->position != position || span->size != BLOCK ||
	    span->offset != position % RING_SIZE)
		errx(1, "the span at %" PRIu64 " has position %" PRIu64 " and offset %zu", position,
		     span->position, span->offset);
}

static uint64_t *last_word(const struct physbuf_span *span)
{
	return (uint64_t *)span->data + BLOCK / sizeof(uint64_t) - 1;
}

int main(int argc, char **argv)
{
	struct physbuf_reader *reader, *idle;
	struct physbuf_span span;
	struct physbuf_ring *ring;
	struct physbuf *buf;

	if (argc != 2)
		errx(2, "usage: long_stream SPEC");
	must(physbuf_open(&buf, argv[1]));
	must(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	must(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	must(physbuf_reader_open(&idle, ring, BLOCK, PHYSBUF_READER_LOSSY));

	for (uint64_t position = 0; position < (uint64_t)BLOCKS * BLOCK; position += BLOCK) {
		must(physbuf_ring_claim(ring, &span, BLOCK, 0));
		check(&span, position);
		*(uint64_t *)span.data = *last_word(&span) = position;
		must(physbuf_ring_publish(ring, position + BLOCK));

		must(physbuf_reader_acquire(reader, &span, 0));
		check(&span, position);
		if (*(uint64_t *)span.data != position || *last_word(&span) != position)
			errx(1, "the block at %" PRIu64 " has the wrong data", position);
		must(physbuf_reader_release(reader, &span));
	}

	must(physbuf_reader_acquire(idle, &span, 0));
	if (span.position <= UINT32_MAX || span.skipped != span.position ||
	    physbuf_reader_lost(idle) != span.position)
		errx(1, "a reader at %" PRIu64 " counts %" PRIu64 " bytes as lost", span.position,
		     physbuf_reader_lost(idle));
	return 0;
}
