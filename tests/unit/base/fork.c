// SPDX-License-Identifier: MIT
/*
 * What goes on during a fork, and what a child has. tests/fault forks in the middle of each call.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>

#include "support/process.h"
#include "support/ring.h"

#define SIZE (8 * MIB)

TestSuite(forks, .fini = close_ring, .timeout = 300);

static sem_t forking, resume;

/* It is installed before the library's handler, so it runs after it. */
static void stall_fork(void)
{
	sem_post(&forking);
	sem_wait(&resume);
}

static int do_nothing(void)
{
	return 0;
}

static void *fork_slowly(void *unused)
{
	require(!in_child(do_nothing));
	return unused;
}

/* The fork lasts until the calls have returned, so one that waits for it ends in the alarm. */
static int acquire_during_fork(void)
{
	static char src[SIZE], dst[SIZE];
	pthread_t thread;
	int fd;

	require(!pthread_atfork(stall_fork, NULL, NULL));
	require(!physbuf_openf(&buf, "anon:%zu", RING));
	require(!physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	require(!physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	require(!physbuf_reader_fd(reader, &fd));
	require(dlopen("libutil.so.1", RTLD_NOW)); /* so that each copy looks for CUDA's driver */
	require(!pthread_create(&thread, NULL, fork_slowly, NULL) && !sem_wait(&forking));

	require(!physbuf_fill(src, 1, SIZE) && !physbuf_copy(dst, src, SIZE) && dst[SIZE - 1] == 1);
	require(!physbuf_ring_claim(ring, &span, BLOCK, -1));
	require(!physbuf_copy(span.data, src, BLOCK) && !physbuf_ring_publish(ring, BLOCK));
	require(readable(fd, -1) && !physbuf_reader_acquire(reader, &span, -1));
	require(!physbuf_reader_release(reader, &span));

	require(!sem_post(&resume) && !pthread_join(thread, NULL));
	return 0;
}

Test(forks, copies_and_rings_never_wait_for_one)
{
	sem_init(&forking, 0, 0);
	sem_init(&resume, 0, 0);
	cr_assert_eq(in_child(acquire_during_fork), 0);
}

static struct physbuf_file *file;

static int reuse_numbers_and_close(void)
{
	int fds[32];

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = dup(STDERR_FILENO);
	require(!physbuf_file_close(file));
	close_ring();
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		require(fcntl(fds[i], F_GETFD) >= 0);
	return 0;
}

Test(forks, closing_an_inherited_handle_closes_no_descriptor_of_the_child)
{
	int memory = open_shareable(&buf, RING), fd;
	char name[32];

	snprintf(name, sizeof(name), "forks-%d", getpid());
	assert_ok(physbuf_ring_create(&ring, buf, name, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	assert_ok(physbuf_reader_fd(reader, &fd));
	assert_ok(physbuf_file_open_fd(&file, memory));
	cr_assert_eq(in_child(reuse_numbers_and_close), 0);
	assert_ok(physbuf_file_close(file));
	close(memory);
}
