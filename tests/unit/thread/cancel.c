// SPDX-License-Identifier: MIT
/* Each wait can be cancelled, and leaves its handle usable. tests/fault checks the other calls. */
#include "support/cancel.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "buffer/buffer.h"
#include "support/ring.h"
#include "support/scratch_tree.h"

TestSuite(cancel, .fini = close_ring, .timeout = 300);

static void acquire(void)
{
	physbuf_reader_acquire(reader, &span, -1);
}

Test(cancel, a_reader)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_cancellable(acquire);
	write_blocks(1, BLOCK);
	read_block(0, 0);
}

static void claim(void)
{
	physbuf_ring_claim(ring, &span, BLOCK, -1);
}

Test(cancel, a_writer)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(4, BLOCK);
	assert_cancellable(claim);
	read_block(0, 0);
	assert_ok(physbuf_ring_claim(ring, &span, BLOCK, 0));
	cr_assert_eq(span.position, RING);
}

static void wait_for_readers(void)
{
	physbuf_ring_wait_readers(ring, 2, -1);
}

Test(cancel, a_writer_that_waits_for_readers)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	assert_cancellable(wait_for_readers);
	assert_ok(physbuf_ring_wait_readers(ring, 1, 0));
}

static void drain(void)
{
	physbuf_ring_drain(ring, -1);
}

Test(cancel, a_writer_that_drains)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(1, BLOCK);
	assert_cancellable(drain);
	read_block(0, 0);
	assert_ok(physbuf_ring_drain(ring, 0));
}

static void update(void)
{
	physbuf_ring_update(ring, 2 * BLOCK, "k=last", -1);
}

Test(cancel, a_writer_that_waits_to_update)
{
	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(1, BLOCK);
	for (int i = 0; i < 1024; i++)
		assert_ok(physbuf_ring_update(ring, BLOCK, "k=v", 0));
	assert_cancellable(update);
	read_block(0, 0);
	assert_ok(physbuf_ring_update(ring, 2 * BLOCK, "k=last", 0));
}

static void wait_for_ring(void)
{
	physbuf_ring_attach_wait(&ring, "never-created", 0, -1);
}

Test(cancel, a_reader_that_waits_for_a_ring)
{
	int lowest = dup(STDIN_FILENO);

	close(lowest);
	assert_cancellable(wait_for_ring);
	cr_assert_eq(dup(STDIN_FILENO), lowest);
}

static void *use_descriptor_with_a_request_pending(void *finished)
{
	int fd;

	pthread_cancel(pthread_self());
	require(!physbuf_reader_fd(reader, &fd));
	require(!physbuf_reader_acquire(reader, &span, -1));
	require(!physbuf_reader_release(reader, &span));
	*(bool *)finished = true;
	pthread_testcancel();
	return NULL;
}

Test(cancel, a_request_stays_pending_through_calls_that_need_not_wait)
{
	bool finished = false;
	pthread_t thread;
	void *result;

	open_ring(PHYSBUF_WRITER_CPU, 0, PHYSBUF_READER_HOLDS);
	write_blocks(1, BLOCK);
	pthread_create(&thread, NULL, use_descriptor_with_a_request_pending, &finished);
	pthread_join(thread, &result);
	cr_assert(finished && result == PTHREAD_CANCELED);
	write_blocks(1, BLOCK);
	read_block(1, 0);
}

static struct physbuf_pool *pool;
static void *block;

static void get_block(void)
{
	physbuf_pool_get(pool, &block, -1);
}

Test(cancel, a_pool)
{
	assert_ok(physbuf_open(&buf, "anon:4K"));
	assert_ok(physbuf_pool_create(&pool, buf, 4 * KIB));
	get_block();
	assert_cancellable(get_block);
	assert_ok(physbuf_pool_put(pool, block));
	assert_ok(physbuf_pool_get(pool, &block, 0));
	physbuf_pool_close(pool);
}

static struct physbuf_mailbox *box;
static uint64_t message;

static void receive(void)
{
	physbuf_mailbox_receive(box, &message, -1);
}

Test(cancel, a_mailbox)
{
	assert_ok(physbuf_open(&buf, "anon:4K"));
	buf->mem.needs_sync = false; /* it may be set on arm64, but no device is involved */
	assert_ok(physbuf_mailbox_create(&box, buf, 4));
	assert_cancellable(receive);
	assert_ok(physbuf_mailbox_send(box, 7));
	receive();
	cr_assert_eq(message, 7);
	physbuf_mailbox_close(box);
}

static struct physbuf_file *file;
static const char *fifo;

static void open_fifo(void)
{
	physbuf_file_open(&file, fifo, O_RDONLY);
}

static void read_file(void)
{
	physbuf_file_read(file, physbuf_data(buf), 3, NULL);
}

static void write_file(void)
{
	physbuf_file_write(file, physbuf_data(buf), physbuf_size(buf), NULL);
}

/* Closing the buffer would wait for ever for a transfer that still held it. */
Test(cancel, a_pipe)
{
	tree_create();
	fifo = tree_prepare("/fifo");
	cr_assert_eq(mkfifo(fifo, 0600), 0);
	assert_cancellable(open_fifo);

	assert_ok(physbuf_open(&buf, "anon:2M"));
	assert_ok(physbuf_file_open(&file, fifo, O_RDWR));
	assert_cancellable(read_file);
	assert_ok(physbuf_file_write(file, "abc", 3, NULL));
	read_file();
	cr_assert_str_eq(physbuf_data(buf), "abc");
	assert_cancellable(write_file);
	assert_ok(physbuf_file_close(file));
	tree_remove();
}
