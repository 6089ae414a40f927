/* SPDX-License-Identifier: MIT */
/* Asynchronous writes without a GPU. Their source is host memory, but a thread still publishes. */
#include <pthread.h>

#include "ring/ring.h"
#include "support/ring.h"

#define THREADS 4
#define FRAMES 2000

TestSuite(pending, .fini = close_ring, .timeout = 300);

static char source[RING];

Test(pending, writes_wrap_and_are_published_by_the_finish)
{
	open_described(NULL, NULL, BLOCK, PHYSBUF_READER_HOLDS);
	write_blocks(3, BLOCK);
	read_block(0, 0);
	stream_fill(source, 2 * BLOCK, 3 * BLOCK);
	assert_ok(physbuf_ring_write_async(ring, source, 2 * BLOCK, NULL, NULL, 0));
	assert_fails(physbuf_ring_write_async(ring, source, 8, NULL, NULL, 0), -ETIMEDOUT, "space");
	assert_ok(physbuf_ring_finish(ring));
	for (uint64_t block = 1; block < 5; block++)
		read_block(block, 0);
	assert_fails(physbuf_ring_write_async(ring, source, 8, NULL, NULL, 0), -EPIPE, "finished");
}

Test(pending, a_bad_write_is_rejected_and_takes_no_space)
{
	const struct physbuf_frame frame = { 0 };

	open_described(NULL, NULL, BLOCK, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_ring_write_async(ring, source, 8, &frame, NULL, 0), -EINVAL,
		     "no frames");
	assert_fails(physbuf_ring_write_async(ring, NULL, 8, NULL, NULL, 0), -EINVAL, "NULL");
	cr_assert_eq(physbuf_ring_write_async(ring, source, 0, NULL, NULL, 0), -EINVAL);
	cr_assert_eq(physbuf_ring_write_async(NULL, source, 8, NULL, NULL, 0), -EINVAL);
	assert_ok(physbuf_ring_claim(ring, &span, 8, 0));
	cr_assert_eq(span.position, 0);
	assert_fails(physbuf_ring_write_async(ring, source, 8, NULL, NULL, 0), -EBUSY, "cancel it");
}

Test(pending, a_frame_is_checked_before_it_is_claimed)
{
	const struct physbuf_frame frame = { 0 };

	open_described("frames=8,max_frame=1K", "datatype=ri16_le", 0, PHYSBUF_READER_HOLDS);
	assert_fails(physbuf_ring_write_async(ring, source, 8, NULL, NULL, 0), -EINVAL,
		     "has frames");
	assert_fails(physbuf_ring_write_async(ring, source, 7, &frame, NULL, 0), -EINVAL, "whole");
	assert_fails(physbuf_ring_write_async(ring, source, 2 * KIB, &frame, NULL, 0), -EMSGSIZE,
		     "max_frame");
	stream_fill(source, 8, 0);
	assert_ok(physbuf_ring_write_async(ring, source, 8, &frame, NULL, 0));
	assert_ok(physbuf_ring_flush(ring, -1));
	read_span(0, 8, 0);
}

/* Two writes are begun by hand, as no GPU is here to be slow. */
Test(pending, a_wait_leaves_out_the_writes_that_begin_after_it)
{
	struct pb_pending_write first, second;

	open_described(NULL, NULL, BLOCK, PHYSBUF_READER_HOLDS);
	assert_ok(pb_writer_begin_write(ring, &first, &span, 8, NULL, 0));
	assert_ok(pb_writer_begin_write(ring, &second, &span, 8, NULL, 0));
	assert_fails(physbuf_ring_flush(ring, 0), -ETIMEDOUT, "2 asynchronous writes");
	pb_writer_end_write(ring, &first, 0);
	assert_ok(pb_writer_wait_writes(ring, first.number + 1, 0));
	cr_assert(pb_writer_undo_write(ring, &second));
	assert_ok(pb_writer_wait_writes(ring, second.number + 1, 0));
}

static void *write_frames(void *first)
{
	for (uint64_t tag = (uintptr_t)first; tag < THREADS * FRAMES; tag += THREADS)
		require(!physbuf_ring_write_async(ring, &tag, sizeof(tag),
						  &(struct physbuf_frame){ .tag = tag }, NULL, -1));
	return NULL;
}

Test(pending, threads_share_a_writer_and_each_keeps_its_order)
{
	pthread_t threads[THREADS];
	struct physbuf_frame frame;
	uint64_t next[THREADS];

	open_described("frames=4096", NULL, 0, PHYSBUF_READER_HOLDS);
	for (uintptr_t i = 0; i < THREADS; i++) {
		next[i] = i;
		cr_assert_eq(pthread_create(&threads[i], NULL, write_frames, (void *)i), 0);
	}
	for (size_t i = 0; i < THREADS * FRAMES; i++) {
		require(!physbuf_reader_acquire(reader, &span, 30000));
		require(!physbuf_reader_frame(reader, span.position, &frame));
		require(*(uint64_t *)span.data == frame.tag &&
			frame.tag == next[frame.tag % THREADS]);
		next[frame.tag % THREADS] += THREADS;
		require(!physbuf_reader_release(reader, &span));
	}
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
}
