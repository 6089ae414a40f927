/* SPDX-License-Identifier: MIT */
/* Seeking, interrupting, and waiting for readers. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "support/ring.h"

TestSuite(ring_seek, .fini = close_ring, .timeout = 300);

Test(ring_seek, a_block_reader_moves_both_ways_and_loses_nothing)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_LOSSY);
	write_blocks(6, BLOCK);
	assert_ok(physbuf_reader_seek(reader, 0));
	acquire_block(2, 0);
	assert_fails(physbuf_reader_seek(reader, 0), -EBUSY, "release");
	assert_ok(physbuf_reader_release(reader, &span));
	assert_ok(physbuf_reader_seek(reader, 4 * BLOCK + 1));
	read_block(5, 0);
	assert_ok(physbuf_reader_seek(reader, 8 * BLOCK));
	write_blocks(2, BLOCK);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ETIMEDOUT);
	write_blocks(1, BLOCK + 8);
	assert_ok(physbuf_ring_finish(ring));
	read_block(8, 0);
	read_block(9, 0);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ENODATA);
	assert_ok(physbuf_reader_seek(reader, 0));
	read_block(6, 0);
	cr_assert_eq(physbuf_reader_lost(reader), 0);
	assert_fails(physbuf_reader_seek(reader, UINT64_MAX), -EINVAL, "subtraction");
}

Test(ring_seek, a_holding_reader_holds_what_it_moved_back_to)
{
	int fd;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_ok(physbuf_reader_fd(reader, &fd));
	assert_ok(physbuf_reader_seek(reader, 100 * BLOCK));
	write_blocks(9, BLOCK);
	cr_assert_not(readable(fd, 0));
	for (int i = 0; i < 2; i++) {
		assert_ok(physbuf_reader_seek(reader, 0));
		cr_assert(readable(fd, 0));
		cr_assert_eq(physbuf_ring_claim(ring, &span, 8, 0), -ETIMEDOUT);
	}
	read_block(5, 0);
}

Test(ring_seek, what_precedes_the_new_position_is_not_counted)
{
	for (size_t block = 0; block <= 64; block += 64) {
		open_described("frames=8", NULL, block, PHYSBUF_READER_HOLDS);
		write_frame(0, 64, 1);
		write_frame(64, 64, 2);
		write_frame(0, 64, 4);
		assert_ok(physbuf_reader_seek(reader, 8));
		read_span(128, 64, 0);
		read_span(192, 64, 4);

		/* A reader that waits for the future holds no records either. */
		assert_ok(physbuf_reader_seek(reader, 256 + 20 * 64 - 8));
		for (int i = 0; i < 20; i++)
			write_frame(0, 64, 8);
		write_frame(0, 64, 0);
		read_span(256 + 20 * 64, 64, 0);
		cr_assert_eq(physbuf_reader_lost(reader), 4);

		assert_ok(physbuf_reader_seek(reader, 0));
		read_span(block ? 0 : 256 + 13 * 64, 64, 0);
		close_ring();
	}
}

static atomic_bool stop;

static void *write_flat_out(void *frames)
{
	struct physbuf_span claim;

	while (!stop) {
		if (physbuf_ring_claim(ring, &claim, 256, 0))
			continue;
		stream_fill(claim.data, claim.size, claim.position);
		require(!(frames ? physbuf_ring_publish_frame(
					   ring,
					   &(struct physbuf_frame){ claim.position, .size = 256 }) :
				   physbuf_ring_publish(ring, claim.position + 256)));
	}
	return NULL;
}

Test(ring_seek, a_holding_reader_that_races_a_claim_loses_nothing)
{
	for (int frames = 0; frames < 2; frames++) {
		uint64_t end = pb_now_ns() + 500000000;
		pthread_t writer;

		open_described(frames ? "frames=64" : NULL, NULL, frames ? 0 : 256,
			       PHYSBUF_READER_HOLDS);
		stop = false;
		cr_assert_eq(pthread_create(&writer, NULL, write_flat_out, frames ? &frames : NULL),
			     0);
		while (pb_now_ns() < end) {
			require(!physbuf_reader_seek(reader, (uint64_t)1 << 62));
			require(!physbuf_reader_seek(reader, 0));
			require(!physbuf_reader_acquire(reader, &span, -1) && span_matches(&span));
			require(!physbuf_reader_release(reader, &span) &&
				!physbuf_reader_lost(reader));
		}
		stop = true;
		pthread_join(writer, NULL);
		close_ring();
	}
}

Test(ring_seek, an_interrupt_ends_one_acquire_even_if_data_is_ready)
{
	int fd;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	physbuf_reader_interrupt(reader);
	assert_ok(physbuf_reader_fd(reader, &fd));
	for (int i = 0; i < 2; i++) {
		cr_assert(readable(fd, 0));
		assert_fails(physbuf_reader_acquire(reader, &span, -1), -EINTR, "interrupt");
		cr_assert_not(readable(fd, 0));
		physbuf_reader_interrupt(reader);
	}
	write_blocks(1, BLOCK);
	physbuf_reader_interrupt(reader);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -EINTR);
	cr_assert(readable(fd, 0));
	read_block(0, 0);
	cr_assert_not(readable(fd, 0));
	write_blocks(1, BLOCK);
	cr_assert(readable(fd, 30000));
	physbuf_reader_interrupt(NULL);
}

static void interrupt_reader(int number)
{
	(void)number;
	physbuf_reader_interrupt(reader);
}

Test(ring_seek, a_signal_handler_interrupts_a_wait)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_reader }, NULL);
	ualarm(20000, 0);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, -1), -EINTR);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 1), -ETIMEDOUT);
}

static void *open_holding_reader(void *out)
{
	require(!physbuf_reader_open(out, ring, 0, PHYSBUF_READER_HOLDS));
	return NULL;
}

Test(ring_seek, a_reader_that_was_waited_for_sees_the_first_frame_and_its_loss)
{
	for (int round = 0; round < 100; round++) {
		struct physbuf_reader *lossy;
		pthread_t thread;

		open_described("frames=4", NULL, 0, PHYSBUF_READER_LOSSY);
		lossy = reader;
		assert_ok(physbuf_ring_wait_readers(ring, 0, 0));
		assert_fails(physbuf_ring_wait_readers(ring, 1, 0), -ETIMEDOUT, "0 of 1");
		assert_fails(physbuf_ring_wait_readers(ring, 65, -1), -EINVAL, "64");
		cr_assert_eq(pthread_create(&thread, NULL, open_holding_reader, &reader), 0);
		assert_ok(physbuf_ring_wait_readers(ring, 1, -1));
		write_frame(8, 8, 16);
		pthread_join(thread, NULL);
		read_span(8, 8, 24);
		physbuf_reader_close(lossy);
		close_ring();
	}
}
