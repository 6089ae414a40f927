/* SPDX-License-Identifier: MIT */
/* What a process may do while the library is at work: take signals, fork, unload it, and exit. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

#include "buffer/buffer.h"
#include "copy/copy.h"
#include "support/eventually.h"
#include "support/pattern.h"
#include "support/process.h"
#include "sweep.h"

#define SIZE (4 * MIB)

static struct physbuf *buf;
static char *data;
static atomic_bool stop;
static atomic_uint rounds;

static void set_up(void)
{
	assert_ok(physbuf_openf(&buf, "anon:%zu", 2 * SIZE));
	data = physbuf_data(buf);
	pattern_fill(data, SIZE, 1);
}

static void tear_down(void)
{
	physbuf_close(buf);
}

TestSuite(process, .init = set_up, .fini = tear_down, .timeout = 300);

/* From the first half of a buffer to the second, on three threads whatever the machine has. */
static void copy_with_workers(char *halves)
{
	const struct pb_rows rows = pb_one_row(halves + SIZE, halves, SIZE);

	memset(rows.dst, 0, SIZE);
	pb_host_copy(&rows, &(struct pb_plan){ .threads = 3, .chunk = 64 * KIB });
	require(!memcmp(rows.dst, rows.src, SIZE));
}

static int open_copy_and_close(void)
{
	struct physbuf *own;

	require(!physbuf_openf(&own, "anon:%zu", 2 * SIZE));
	require(!physbuf_fill(physbuf_data(own), 1, SIZE));
	copy_with_workers(physbuf_data(own));
	physbuf_close(own);
	return 0;
}

static void count_signal(int number)
{
	(void)number;
	rounds++;
}

static void *pester(void *victim)
{
	while (!stop) {
		pthread_kill(*(pthread_t *)victim, SIGUSR1);
		usleep(100);
	}
	return NULL;
}

static void *release_later(void *released)
{
	eventually(is_asleep(getpid()));
	*(atomic_bool *)released = true;
	pb_registry_release(buf);
	return NULL;
}

static void check_close_waits(void)
{
	atomic_bool released = false;
	pthread_t releaser;

	buf->users++; /* as a running copy does */
	cr_assert_eq(pthread_create(&releaser, NULL, release_later, &released), 0);
	physbuf_close(buf);
	cr_assert(released);
	pthread_join(releaser, NULL);
	buf = NULL;
}

static void check_timeouts_hold(void)
{
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_pool *pool;
	struct physbuf_span span;
	uint64_t start;
	void *block;

	assert_ok(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	assert_ok(physbuf_reader_open(&reader, ring, SIZE, PHYSBUF_READER_HOLDS));
	start = pb_now_ns();
	cr_assert_eq(physbuf_reader_acquire(reader, &span, 50), -ETIMEDOUT, "%s", physbuf_error());
	cr_assert_geq(pb_now_ns() - start, 50000000);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);

	assert_ok(physbuf_pool_create(&pool, buf, 2 * SIZE));
	assert_ok(physbuf_pool_get(pool, &block, 0));
	start = pb_now_ns();
	cr_assert_eq(physbuf_pool_get(pool, &block, 50), -ETIMEDOUT, "%s", physbuf_error());
	cr_assert_geq(pb_now_ns() - start, 50000000);
	physbuf_pool_close(pool);
}

Test(process, signals_neither_fail_a_call_nor_cut_a_wait_short)
{
	pthread_t self = pthread_self(), sender;

	/* Without SA_RESTART. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	cr_assert_eq(pthread_create(&sender, NULL, pester, &self), 0);
	for (int round = 0; round < 20 || rounds < 100; round++)
		open_copy_and_close();
	check_timeouts_hold();
	check_close_waits();
	stop = true;
	pthread_join(sender, NULL);
}

/* It allocates nothing, because a sanitizer's allocator does not survive a fork in mid-call. */
static void *keep_busy(void *unused)
{
	struct physbuf passing = { .mem = { .data = &passing, .size = 1, .gpu = -1 } }, *other;

	while (!stop) {
		copy_with_workers(data);
		for (int i = 0; i < 1000; i++) {
			require(!pb_registry_add(&passing, &other));
			pb_registry_remove(&passing);
		}
		require(!physbuf_copy(data + SIZE, data, SIZE));
		rounds++;
	}
	return unused;
}

static pthread_t start_busy_thread(void)
{
	pthread_t thread;

	cr_assert_eq(pthread_create(&thread, NULL, keep_busy, NULL), 0);
	eventually(rounds >= 3);
	return thread;
}

static int close_inherited_and_work(void)
{
	physbuf_close(buf); /* which a copy may be holding, in a thread that is gone */
	open_copy_and_close();
	require(each_worker(NULL) >= 2);
	return 0;
}

Test(process, a_child_forked_among_busy_workers_starts_its_own)
{
	pthread_t busy = start_busy_thread();

	for (int round = 0; round < 30; round++)
		cr_assert_eq(in_child(close_inherited_and_work), 0, "round %d", round);
	stop = true;
	pthread_join(busy, NULL);
	cr_assert_eq(pattern_check(data + SIZE, SIZE, 1), SIZE);
}

Test(process, exit_with_buffers_open_and_workers_busy_is_clean, .exit_code = 3)
{
	start_busy_thread();
	exit(3);
}

#ifdef SHARED_LIBRARY

static int do_nothing(void)
{
	return 0;
}

#define FIND(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* Its workers are still spinning, and its fork handlers are still listed. */
Test(process, outlives_dlclose)
{
	for (int round = 0; round < 5; round++) {
		void *library = dlopen(SHARED_LIBRARY, RTLD_NOW);
		struct physbuf *own;

		cr_assert_not_null(library, "%s", dlerror());
		cr_assert_eq(FIND(library, physbuf_open)(&own, "anon:16M"), 0);
		cr_assert_eq(
			FIND(library, physbuf_copy)(FIND(library, physbuf_data)(own), data, SIZE),
			0);
		FIND(library, physbuf_close)(own);
		cr_assert_eq(FIND(library, physbuf_copy)(data + SIZE, data, SIZE), 0);
		cr_assert_eq(dlclose(library), 0);

		usleep(2000);
		cr_assert_eq(in_child(do_nothing), 0);
	}
	cr_assert_not_null(dlopen(SHARED_LIBRARY, RTLD_NOW | RTLD_NOLOAD), "its code has gone");
}

#endif
