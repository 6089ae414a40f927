/* SPDX-License-Identifier: MIT */
/* Fault injection for pools, rings, feeds and files: each call that they make fails in turn. */
#include <fcntl.h>
#include <poll.h>

#include "ring/ring.h"
#include "scratch.h"
#include "support/close_order.h"
#include "support/pattern.h"
#include "sweep.h"

#define SIZE (64 * KIB)
#define BLOCK (24 * KIB) /* so that some blocks wrap around */

static struct physbuf *buf;

TestSuite(stream, .init = scratch_create, .fini = scratch_remove, .timeout = 300);

static void (*use)(void);

static void with_buffer(void)
{
	UNHARMED(require(!physbuf_openf(&buf, "anon:%zu,name=%s", SIZE, name)));
	use();
	UNHARMED(physbuf_close(buf));
}

static void use_pool(void)
{
	struct physbuf_pool *pool;
	void *block;

	if (!WORKS(physbuf_pool_create(&pool, buf, BLOCK)))
		return;
	if (WORKS(physbuf_pool_get(pool, &block, 0)))
		WORKS(physbuf_pool_put_async(pool, block, NULL));
	physbuf_pool_close(pool);
}

Test(stream, a_pool)
{
	use = use_pool;
	sweep(with_buffer);
}

static void use_mailbox(void)
{
	struct physbuf_mailbox *box;
	uint64_t message;

	if (!WORKS(physbuf_mailbox_create(&box, buf, 4)))
		return;
	require(physbuf_mailbox_receive(box, &message, 1) == -ETIMEDOUT);
	if (WORKS(physbuf_mailbox_send(box, 7)) && WORKS(physbuf_mailbox_receive(box, &message, 0)))
		require(message == 7);
	WORKS(physbuf_mailbox_stop(box));
	physbuf_mailbox_close(box);
}

Test(stream, a_mailbox)
{
	use = use_mailbox;
	sweep(with_buffer);
}

static bool pass_block(struct physbuf_ring *ring, struct physbuf_reader *reader)
{
	struct physbuf_span span;

	if (!WORKS(physbuf_ring_claim(ring, &span, BLOCK, 0)))
		return false;
	stream_fill(span.data, span.size, span.position);
	if (!WORKS(physbuf_ring_publish(ring, span.position + span.size)) ||
	    !WORKS(physbuf_reader_acquire(reader, &span, 0)))
		return false;
	require(span.size == BLOCK && span_matches(&span));
	return WORKS(physbuf_reader_release(reader, &span));
}

static void use_ring(void)
{
	struct physbuf_ring *ring = NULL, *other = NULL;
	struct physbuf_reader *reader = NULL;
	int fd;

	if (WORKS(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0)) &&
	    WORKS(physbuf_ring_open(&other, buf, name)) &&
	    WORKS(physbuf_reader_open(&reader, other, BLOCK, PHYSBUF_READER_HOLDS))) {
		WORKS(physbuf_reader_fd(reader, &fd));
		WORKS(physbuf_ring_fd(ring, &fd));
		for (int i = 0; i < 4 && pass_block(ring, reader); i++)
			;
		WORKS(physbuf_ring_drop(ring, 8, true));
		WORKS(physbuf_ring_finish(ring));
		WORKS(physbuf_ring_drain(ring, 0));
	}
	physbuf_reader_close(reader);
	physbuf_ring_close(other);
	physbuf_ring_close(ring);
}

Test(stream, a_named_ring)
{
	use = use_ring;
	sweep(with_buffer);
}

static void use_updates(void)
{
	struct physbuf_ring *ring = NULL, *other = NULL;
	struct physbuf_reader *reader = NULL;
	const char *value;
	struct physbuf_ring_details details = { 0 };
	struct physbuf_ring_info info;
	char options[96];
	int64_t time_ns;

	snprintf(options, sizeof(options), "name=%s", name);
	UNHARMED({
		require(!physbuf_ring_create_ex(&ring, buf, options, "sample_rate=1"));
		require(!physbuf_ring_open(&other, buf, name));
		require(!physbuf_reader_open(&reader, other, BLOCK, PHYSBUF_READER_HOLDS));
	});
	if (WORKS(physbuf_ring_update(ring, 0, "k=v\nstart_time=now", 0)) &&
	    pass_block(ring, reader)) {
		if (WORKS(physbuf_reader_header(reader, 0, "k", &value, NULL)))
			require(!strcmp(value, "v"));
		if (WORKS(physbuf_reader_time(reader, 8, &time_ns)))
			WORKS(physbuf_reader_seek_time(reader, time_ns));
		if (WORKS(physbuf_ring_status(ring, &info)) &&
		    WORKS(physbuf_ring_describe(&info, &details)))
			require(physbuf_header_get(details.header, "k"));
	}
	physbuf_header_free(details.header);
	physbuf_reader_close(reader);
	physbuf_ring_close(other);
	physbuf_ring_close(ring);
}

Test(stream, updates_and_times)
{
	use = use_updates;
	sweep(with_buffer);
}

static void use_by_name(void)
{
	struct physbuf_ring *ring = NULL, *other = NULL;
	struct physbuf_reader *reader = NULL;
	struct physbuf_header *header = NULL;
	struct physbuf_ring_info info;
	struct physbuf_span span;
	size_t stale;

	UNHARMED({
		require(!physbuf_ring_create_ex(&ring, buf, NULL, NULL));
		physbuf_ring_close(ring);
		require(!physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	});
	if (WORKS(physbuf_ring_claim(ring, &span, 16, 0)) && WORKS(physbuf_ring_publish(ring, 8)))
		WORKS(physbuf_ring_cancel(ring, &span));
	if (WORKS(physbuf_ring_attach_wait(&other, name, 1, 0)) &&
	    WORKS(physbuf_header_parse(&header, physbuf_ring_header(other, NULL))) &&
	    WORKS(physbuf_reader_open(&reader, other, 4, PHYSBUF_READER_HOLDS)) &&
	    WORKS(physbuf_reader_acquire_many(reader, &span, 4, 0)) &&
	    WORKS(physbuf_reader_release_many(reader, &span, &stale)))
		require(span.size == 8 && !stale && !physbuf_header_get(header, "shape"));
	WORKS(physbuf_ring_stat(name, &info));
	WORKS(physbuf_ring_remove(name, true));
	physbuf_header_free(header);
	physbuf_reader_close(reader);
	physbuf_ring_close(other);
	physbuf_ring_close(ring);
}

Test(stream, a_ring_that_was_waited_for)
{
	use = use_by_name;
	sweep(with_buffer);
}

static int count_ring(const struct physbuf_ring_info *info, void *count)
{
	*(int *)count += !strcmp(info->name, name);
	return 0;
}

static void pass_frame(struct physbuf_ring *ring, struct physbuf_reader *reader)
{
	struct physbuf_frame frame = { .size = BLOCK, .tag = 7 };
	struct physbuf_span span;

	if (!WORKS(physbuf_ring_claim(ring, &span, BLOCK, 0)) ||
	    !WORKS(physbuf_ring_publish_frame(ring, &frame)) ||
	    !WORKS(physbuf_reader_seek(reader, 0)))
		return;
	physbuf_reader_interrupt(reader);
	require(physbuf_reader_acquire(reader, &span, 0) == -EINTR);
	if (!WORKS(physbuf_reader_acquire(reader, &span, 0)))
		return;
	require(!physbuf_reader_frame(reader, span.position, &frame) && frame.tag == 7);
	WORKS(physbuf_reader_release(reader, &span));
}

static void use_frames(void)
{
	struct physbuf_ring *ring = NULL, *other = NULL;
	struct physbuf_reader *reader = NULL;
	struct physbuf_ring_info info;
	char options[64];
	int fd;

	snprintf(options, sizeof(options), "name=%s,frames=4,group=%u", name, getegid());
	if (WORKS(physbuf_ring_create_ex(&ring, buf, options, "channels=2")) &&
	    WORKS(physbuf_ring_attach(&other, name)) &&
	    WORKS(physbuf_reader_open(&reader, other, 0, PHYSBUF_READER_HOLDS))) {
		require(!strcmp(physbuf_ring_header(other, "channels"), "2"));
		WORKS(physbuf_reader_fd(reader, &fd));
		WORKS(physbuf_ring_wait_readers(ring, 1, 0));
		pass_frame(ring, reader);
		WORKS(physbuf_ring_pad(ring, 8));
		WORKS(physbuf_ring_status(other, &info));
	}
	physbuf_reader_close(reader);
	physbuf_ring_close(other);
	physbuf_ring_close(ring);
}

Test(stream, an_attached_ring_with_frames)
{
	use = use_frames;
	sweep(with_buffer);
}

static uint64_t read_counter(void *unused)
{
	(void)unused;
	poll(NULL, 0, 0); /* a cancellation point, as reading a driver's file is */
	return BLOCK;
}

static void use_watched_card(void)
{
	struct physbuf_reader *reader = NULL;
	struct physbuf_ring *ring = NULL, *attached = NULL;
	struct physbuf_span span;
	char options[64];
	int listed = 0;
	bool was_paused;

	snprintf(options, sizeof(options), "name=%s,writer=watched", name);
	UNHARMED(require(!physbuf_ring_create_ex(&ring, buf, options, NULL)));
	if (WORKS(physbuf_ring_watch(ring, read_counter, NULL)) &&
	    WORKS(physbuf_ring_attach(&attached, name)) &&
	    WORKS(physbuf_reader_open(&reader, attached, BLOCK, PHYSBUF_READER_LOSSY)) &&
	    WORKS(physbuf_ring_publish(ring, BLOCK)) &&
	    WORKS(physbuf_reader_acquire(reader, &span, 0))) {
		WORKS(physbuf_reader_release(reader, &span));
		WORKS(physbuf_ring_finish(ring));
	}

	/* Other tests' rings come and go, so the number of calls would differ from try to try. */
	was_paused = inject_pause(true);
	require(!physbuf_ring_list(count_ring, &listed) && listed == 1);
	inject_pause(was_paused);
	physbuf_reader_close(reader);
	physbuf_ring_close(attached);
	physbuf_ring_close(ring);
}

Test(stream, a_watched_card)
{
	use = use_watched_card;
	sweep(with_buffer);
}

static void use_tracked_card(void)
{
	struct physbuf_ring *ring = NULL;
	struct physbuf_ring_info info;
	uint32_t *counter = physbuf_data(buf);

	*counter = 0;
	if (WORKS(physbuf_ring_create_ex(&ring, buf, "writer=card,lead=8", NULL)) &&
	    WORKS(physbuf_ring_track(ring, buf, 0, "rate=1K,poll=1h"))) {
		*counter = 8;
		if (WORKS(physbuf_ring_finish(ring)))
			require(!physbuf_ring_status(ring, &info) && info.position == 8);
	}
	physbuf_ring_close(ring);
}

Test(stream, a_tracked_card)
{
	use = use_tracked_card;
	sweep(with_buffer);
}

/* Claims of many sizes wrap around, while every allocation and mapping would fail. */
static void run_without_resources(bool frames)
{
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	const char *call = NULL;

	assert_ok(physbuf_openf(&buf, "anon:%zu,name=%s", SIZE, name));
	assert_ok(physbuf_ring_create_ex(&ring, buf, frames ? "frames=4" : NULL, NULL));
	assert_ok(physbuf_reader_open(&reader, ring, frames ? 0 : 3 * KIB, PHYSBUF_READER_HOLDS));
	inject(0, true, &call);
	for (size_t size = 8; size < SIZE - 3 * KIB; size += 808) {
		struct physbuf_frame frame = { .size = size, .missing = 8 };
		struct physbuf_span span;

		require(!physbuf_ring_claim(ring, &span, size, 0));
		frame.position = span.position;
		require(!(frames ? physbuf_ring_publish_frame(ring, &frame) :
				   physbuf_ring_publish(ring, span.position + size)));
		while (!physbuf_reader_acquire(reader, &span, 0))
			require(!physbuf_reader_release(reader, &span));
	}
	inject_pause(true);
	cr_assert_not(injected(), "it called %s", call);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_close(buf);
}

Test(stream, a_running_ring_needs_no_resources)
{
	run_without_resources(false);
}

Test(stream, a_running_ring_with_frames_needs_no_resources)
{
	run_without_resources(true);
}

#if PB_HAVE_CUDA

Test(stream, a_feed_and_its_reader_ring_and_buffer_close_in_any_order)
{
	struct driver_holdings before;

	load_driver();
	check_close_order("cuda=on", is_on_gpu, 0); /* creates what the library keeps for good */
	before = driver->holds;
	check_every_close_order("cuda=on", is_on_gpu);
	cr_assert_arr_eq(&driver->holds, &before, sizeof(before));
}

Test(stream, a_ring_in_registered_memory_registers_its_wrap_at_creation_and_keeps_it)
{
	struct driver_holdings created;
	struct physbuf_ring *ring;
	struct physbuf_span span;

	load_driver();
	assert_ok(physbuf_openf(&buf, "anon:%zu,name=%s,cuda=on", SIZE, name));
	for (int i = 0; i < 2; i++) {
		assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
		created = i ? created : driver->holds;
		assert_ok(physbuf_ring_claim(ring, &span, SIZE - 8, 0));
		assert_ok(physbuf_ring_publish(ring, SIZE - 8));
		assert_ok(physbuf_ring_claim(ring, &span, BLOCK, 0));
		cr_assert_eq(physbuf_cuda_state(ring->writer->claim_mirror),
			     PHYSBUF_CUDA_REGISTERED);
		physbuf_ring_close(ring);
		cr_assert_arr_eq(&driver->holds, &created, sizeof(created));
	}
	physbuf_close(buf);
	cr_assert_not(is_mapped((char *)span.data + 8));
}

/* The feed is closed last, so a reference that a failure leaks or drops twice is detected. */
static void use_feed(void)
{
	struct physbuf_feed *feed = NULL;
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_span span;

	UNHARMED({
		require(!physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
		require(!physbuf_reader_open(&reader, ring, CLOSE_BLOCK, PHYSBUF_READER_HOLDS));
		write_one_block(ring);
	});
	WORKS(physbuf_feed_open(&feed, reader, 0, 2));
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	if (feed && WORKS(physbuf_feed_acquire(feed, &span, 60000))) {
		require(is_on_gpu(&span));
		WORKS(physbuf_feed_release(feed, &span, NULL));
	}
	UNHARMED(physbuf_feed_close(feed));
}

Test(stream, a_feed)
{
	load_driver();
	use = use_feed;
	sweep(with_buffer);
}

#endif

/* Write a whole number of disk blocks, and then an unaligned tail. */
static bool write_file(const char *path, const char *data)
{
	struct physbuf_file *file;
	bool written;
	size_t done;

	if (!WORKS(physbuf_file_open(&file, path, O_WRONLY | O_CREAT | O_TRUNC)))
		return false;
	written = WORKS(physbuf_file_write(file, data, BLOCK, &done)) &&
		  WORKS(physbuf_file_write(file, data + BLOCK, 100, &done)) &&
		  WORKS(physbuf_file_sync(file));
	return WORKS(physbuf_file_close(file)) && written;
}

static void use_descriptor(void)
{
	struct physbuf_file *file;

	if (WORKS(physbuf_file_open_fd(&file, STDERR_FILENO)))
		WORKS(physbuf_file_close(file));
}

Test(stream, a_callers_descriptor)
{
	sweep(use_descriptor);
}

static void use_file(void)
{
	char *data = physbuf_data(buf);
	struct physbuf_file *file;
	const char *path;
	size_t done;

	UNHARMED(path = tree_prepare("/shot"));
	pattern_fill(data, SIZE, 1);
	if (!write_file(path, data) || !WORKS(physbuf_file_open(&file, path, O_RDONLY)))
		return;
	memset(data, 0, SIZE);
	if (WORKS(physbuf_file_seek(file, 0)) &&
	    WORKS(physbuf_file_read(file, data, BLOCK + 100, &done)))
		require(done == BLOCK + 100 && pattern_check(data, done, 1) == done);
	memset(data, 0, SIZE);
	if (WORKS(physbuf_file_seek(file, 0)) &&
	    WORKS(physbuf_file_read_some(file, data, BLOCK, &done, 0)))
		require(done && pattern_check(data, done, 1) == done);
	WORKS(physbuf_file_close(file));
}

Test(stream, a_file_on_disk)
{
	use = use_file;
	sweep(with_buffer);
}
