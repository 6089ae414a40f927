/* SPDX-License-Identifier: MIT */
/* The start and the end of a stream, and what takes its name or its memory afterwards. */
#include <fcntl.h>
#include <signal.h>

#include "ring/ring.h"
#include "support/eventually.h"
#include "support/process.h"
#include "support/ring.h"

static char name[32], second_name[40], file[64];
static struct physbuf_ring *attached, *newer;
static struct physbuf *other;

static void set_up(void)
{
	int fd;

	snprintf(name, sizeof(name), "life-%d", getpid());
	snprintf(second_name, sizeof(second_name), "%s-2", name);
	snprintf(file, sizeof(file), "/tmp/physbuf-%s", name);
	fd = open(file, O_RDWR | O_CREAT | O_EXCL, 0600);
	cr_assert_eq(ftruncate(fd, 2 * RING), 0);
	close(fd);
	assert_ok(physbuf_openf(&buf, "file:%s,size=%zu", file, RING));
}

static void tear_down(void)
{
	physbuf_ring_close(attached);
	physbuf_ring_close(newer);
	physbuf_close(other);
	close_ring();
	physbuf_ring_remove(name, true);
	unlink(file);
}

TestSuite(ring_life, .init = set_up, .fini = tear_down, .timeout = 300);

static void end_stream(void)
{
	assert_ok(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	ring = NULL;
}

static void start_stream(void)
{
	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_ring_attach(&attached, name));
	assert_ok(physbuf_reader_open(&reader, attached, BLOCK, PHYSBUF_READER_HOLDS));
	write_blocks(3, BLOCK);
}

static int create_newer(const char *ring_name, size_t overlap)
{
	physbuf_ring_close(newer);
	physbuf_close(other);
	newer = NULL;
	assert_ok(physbuf_openf(&other, "file:%s,offset=%zu,size=%zu", file, RING - overlap, RING));
	return physbuf_ring_create(&newer, other, ring_name, PHYSBUF_WRITER_CPU, 0);
}

static void check_replaced(uint64_t block)
{
	assert_fails(physbuf_reader_acquire(reader, &span, -1), -EOWNERDEAD, "replaced");
	cr_assert_eq(physbuf_reader_lost(reader), (3 - block) * BLOCK);
}

static bool has_file(const char *control_name)
{
	char path[PATH_MAX];

	return !pb_shm_path(path, PB_RING_FILE(PB_CONTROL_KIND, control_name)) &&
	       !access(path, F_OK);
}

Test(ring_life, a_ring_with_a_writer_keeps_its_memory_to_the_last_byte)
{
	start_stream();
	assert_ok(create_newer(second_name, 0));
	assert_fails(create_newer(second_name, 1), -EBUSY, name);
	assert_fails(create_newer(NULL, 1), -EBUSY, "has a writer");
	assert_fails(pb_ring_occupy(&newer, other), -EBUSY, "has a writer");
	assert_fails(physbuf_ring_create_ex(&newer, buf, NULL, NULL), -EBUSY, "running ring");
	cr_assert_eq(physbuf_ring_attach(&newer, second_name), -ENOENT);
	assert_ok(physbuf_ring_finish(ring));
	cr_assert_eq(create_newer(second_name, 1), -EBUSY);
	read_block(0, 0);

	end_stream();
	assert_ok(create_newer(NULL, 1));
	check_replaced(1);
	assert_fails(physbuf_ring_create(&ring, buf, name, 0, 0), -EBUSY, "no name");
}

Test(ring_life, a_finished_stream_outlives_its_name_but_not_its_memory)
{
	char control_name[PB_NAME_MAX + 1];

	start_stream();
	strcpy(control_name, ring->map.control_name);
	end_stream();
	assert_ok(create_newer(name, 0));
	read_block(0, 0);
	assert_ok(pb_ring_occupy(&ring, buf));
	check_replaced(1);

	physbuf_reader_close(reader);
	reader = NULL;
	cr_assert(has_file(control_name));
	physbuf_ring_close(attached);
	cr_assert_not(has_file(control_name));
	assert_ok(physbuf_ring_attach(&attached, name));
}

Test(ring_life, a_ring_in_unknown_memory_ends_with_its_name)
{
	start_stream();
	end_stream();
	assert_ok(physbuf_wrap(
		&other, mmap(NULL, RING, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
		RING, NULL));
	assert_ok(physbuf_ring_create(&newer, other, name, PHYSBUF_WRITER_CPU, 0));
	check_replaced(0);
}

Test(ring_life, a_ring_in_unknown_memory_ends_with_the_next_in_its_buffer_handle)
{
	static char memory[RING];

	assert_ok(physbuf_wrap(&other, memory, RING, NULL));
	assert_ok(physbuf_ring_create(&ring, other, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_ring_open(&attached, other, name));
	assert_ok(physbuf_reader_open(&reader, attached, BLOCK, PHYSBUF_READER_HOLDS));
	write_blocks(3, BLOCK);
	end_stream();
	assert_ok(physbuf_ring_create_ex(&newer, other, NULL, NULL));
	check_replaced(0);
}

Test(ring_life, a_buffers_handle_can_be_used_again_once_its_ring_is_finished)
{
	start_stream();
	assert_ok(physbuf_ring_finish(ring));
	assert_ok(physbuf_ring_create_ex(&newer, buf, NULL, NULL));
	check_replaced(0);
	assert_fails(physbuf_ring_drain(ring, -1), -EPIPE, "replaced");
}

static int die_with_an_unnamed_ring(void)
{
	int fd = open(file, O_WRONLY);

	require(!physbuf_openf(&other, "file:%s,offset=%zu", file, RING));
	require(!physbuf_ring_create_ex(&newer, other, NULL, NULL));
	require(write(fd, newer->map.control_name, PB_NAME_MAX + 1) > 0);
	return raise(SIGKILL);
}

Test(ring_life, the_next_ring_removes_what_a_killed_process_left)
{
	cr_assert_eq(in_child(die_with_an_unnamed_ring), 128 + SIGKILL);
	assert_ok(physbuf_ring_create_ex(&ring, buf, NULL, NULL));
	cr_assert(*(char *)physbuf_data(buf) && !has_file(physbuf_data(buf)));
}

static int die_with_a_named_ring(void)
{
	require(!physbuf_openf(&other, "file:%s,offset=%zu", file, RING));
	require(!physbuf_ring_create(&newer, other, second_name, PHYSBUF_WRITER_CPU, 0));
	return raise(SIGKILL);
}

Test(ring_life, a_killed_writers_control_block_lasts_as_long_as_its_name)
{
	struct pb_ring_map killed;

	cr_assert_eq(in_child(die_with_a_named_ring), 128 + SIGKILL);
	pb_ring_map_init(&killed, geteuid(), second_name);
	assert_ok(pb_ring_open_files(&killed));
	pb_ring_unmap(&killed);
	for (int named = 1; named >= 0; named--) {
		assert_ok(physbuf_ring_create_ex(&ring, buf, NULL, NULL));
		cr_assert_eq(has_file(killed.control_name), named);
		end_stream();
		pb_shm_unlink_as(PB_RING_FILE(PB_DESCRIPTION_KIND, second_name), geteuid());
	}
}

Test(ring_life, a_damaged_control_block_does_not_keep_the_writer_from_restarting)
{
	start_stream();
	end_stream();
	physbuf_reader_close(reader);
	reader = NULL;
	cr_assert_eq(ftruncate(attached->map.control_fd, 0), 0);
	assert_fails(physbuf_ring_attach(&newer, name), -EBADMSG, "wrong size");
	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
}

static _Atomic pid_t waiter;

static void *wait_for_ring(void *unused)
{
	waiter = gettid();
	require(!physbuf_ring_attach_wait(&attached, name, 0, -1));
	return unused;
}

Test(ring_life, a_reader_that_waited_is_owed_all_of_even_the_shortest_stream)
{
	pthread_t thread;

	assert_fails(physbuf_ring_attach_wait(&attached, name, 0, 1), -ETIMEDOUT, "no ring named");
	assert_fails(physbuf_ring_attach_wait(&attached, "a/b/c", 0, -1), -EINVAL, "valid name");
	cr_assert_eq(pthread_create(&thread, NULL, wait_for_ring, NULL), 0);
	eventually(waiter && is_asleep(waiter));
	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_ring_drop(ring, BLOCK, false));
	write_blocks(6, BLOCK);
	end_stream();
	cr_assert_eq(pthread_join(thread, NULL), 0);

	assert_ok(physbuf_reader_open(&reader, attached, BLOCK, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_reader_seek(reader, 0));
	read_block(2, 3);
	cr_assert_eq(physbuf_reader_lost(reader), 3 * BLOCK);
}

Test(ring_life, a_wait_joins_an_older_ring_where_it_is_and_ignores_one_that_has_ended)
{
	uint64_t before = pb_now_ns();
	struct physbuf_reader *late;

	start_stream();
	assert_ok(physbuf_ring_attach_wait(&newer, name, 0, 0));
	assert_ok(physbuf_reader_open(&late, newer, BLOCK, PHYSBUF_READER_LOSSY));
	physbuf_ring_close(newer);
	end_stream();
	cr_assert(physbuf_reader_acquire(late, &span, 0) == -ENODATA && !physbuf_reader_lost(late));
	physbuf_reader_close(late);

	assert_fails(physbuf_ring_attach_wait(&newer, name, 0, 0), -ETIMEDOUT, "has ended");
	assert_ok(physbuf_ring_attach_wait(&newer, name, before, 0));
	unlink(file);
	assert_fails(physbuf_ring_attach_wait(&ring, name, before, -1), -ENOENT, file);
}
