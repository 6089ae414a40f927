/* SPDX-License-Identifier: MIT */
/*
 * Each version of a ring's files still opens. The fixtures are finished rings, put together from
 * the tables in physbuf-ring(7). They must never change.
 */
#include <stdio.h>

#include "ring/ring.h"
#include "support/ring.h"

static char name[32];
static struct physbuf_ring_info info;

static void set_up(void)
{
	snprintf(name, sizeof(name), "format-%d", getpid());
	close(open_shareable(&buf, RING));
	card_write(buf, 0, RING);
}

static void tear_down(void)
{
	close_ring();
	pb_ring_remove(name, true);
}

TestSuite(ring_format, .init = set_up, .fini = tear_down, .timeout = 300);

static void install(const char *fixture, const struct pb_shm_name *id)
{
	size_t size;
	char *data;
	int fd;

	assert_ok(pb_read_file(&data, &size, DATA_DIR, "/ring/%s", fixture));
	fd = pb_shm_create_unlinked(PB_SHM_DIRECTORY, size);
	cr_assert_eq(write(fd, data, size), (ssize_t)size);
	assert_ok(pb_shm_publish(id, fd));
	pb_close(fd);
	free(data);
}

static void open_from_the_start(size_t block_size)
{
	assert_ok(physbuf_ring_open(&ring, buf, name));
	assert_ok(physbuf_ring_status(ring, &info));
	cr_assert(info.writer == PHYSBUF_WRITER_CARD && info.size == RING && info.lead == 4096);
	cr_assert_eq(info.state, PHYSBUF_RING_FINISHED);
	assert_ok(physbuf_reader_open(&reader, ring, block_size, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_reader_seek(reader, 0));
}

Test(ring_format, control_block_1_ignores_a_description_that_was_left_behind)
{
	install("control-1", PB_CONTROL_FILE(name));
	install("description-1", PB_DESCRIPTION_FILE(name));
	open_from_the_start(BLOCK);
	cr_assert(!info.writer_pid && !info.frames && !*physbuf_ring_header(ring, NULL));
	read_span(0, BLOCK, 0);
	read_span(BLOCK, BLOCK, 0);
	read_span(2 * BLOCK, 8, 0);
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 0), -ENODATA);
}

Test(ring_format, control_block_2_with_description_1)
{
	const struct physbuf_frame last = { 384, 128, 4000, 8, 13, 12 };
	struct physbuf_frame frame;

	install("control-2", PB_CONTROL_FILE(name));
	assert_fails(physbuf_ring_attach(&ring, name), -EBADMSG, "gone");
	install("control-2", PB_CONTROL_FILE(name));
	install("description-1", PB_DESCRIPTION_FILE(name));
	open_from_the_start(0);
	cr_assert(info.writer_pid == 4321 && info.frames == 4 && info.missing == 12);
	cr_assert(info.frame_records == 2 && info.max_frame == 1024);
	cr_assert_str_eq(physbuf_ring_header(ring, "sample_rate"), "2.5e9");
	cr_assert_str_eq(ring->description.path, "/nonexistent/ring");
	read_span(128, 128, 0);
	read_span(384, 128, 128 + 8);
	assert_ok(physbuf_reader_frame(reader, 256, &frame));
	cr_assert_arr_eq(&frame, &last, sizeof(last));

	physbuf_reader_close(reader);
	assert_ok(physbuf_reader_open(&reader, ring, 128, PHYSBUF_READER_LOSSY));
	assert_ok(physbuf_reader_seek(reader, 0));
	read_span(0, 128, 4);
	read_span(128, 128, 0);
	read_span(384, 128, 128 + 8);
}
