// SPDX-License-Identifier: MIT
/* The signals, scheduling and lifetime of the library's threads. */
#include "thread/thread.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "support/process.h"
#include "support/ring.h"

#define SIZE (64 * MIB)

static cpu_set_t all_cpus;

static void set_up(void)
{
	unsetenv("PHYSBUF_THREADS");
	cr_assert_eq(sched_getaffinity(0, sizeof(all_cpus), &all_cpus), 0);
}

TestSuite(spawn, .init = set_up, .fini = close_ring, .timeout = 300);

static char *source;
static int source_fd;
static pid_t caller;

/* While there is a worker, only it repairs the source, and the caller faults again and again. */
static void repair(int number)
{
	if (gettid() == caller)
		return;
	if (number == SIGBUS)
		require(!ftruncate(source_fd, SIZE));
	else
		require(!mprotect(source, SIZE, PROT_READ));
}

static void map_source(void)
{
	caller = pb_thread_limit() > 1 ? gettid() : 0;
	source_fd = memfd_create("source", 0);
	require(!ftruncate(source_fd, SIZE));
	source = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, source_fd, 0);
	sigaction(SIGBUS, &(struct sigaction){ .sa_handler = repair }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = repair }, NULL);
}

static int copy_through_faults(void)
{
	char *data;

	map_source();
	require(!physbuf_openf(&buf, "anon:%zu", SIZE));
	data = physbuf_data(buf);

	data[SIZE - 1] = 1;
	require(!ftruncate(source_fd, MIB) && !physbuf_copy(data, source, SIZE) && !data[SIZE - 1]);
	data[SIZE - 1] = 1;
	require(!mprotect(source + MIB, SIZE - MIB, PROT_NONE));
	require(!physbuf_copy(data, source, SIZE) && !data[SIZE - 1]);
	return 0;
}

Test(spawn, a_fault_in_a_copy_reaches_the_programs_handler)
{
	cr_assert_eq(in_child(copy_through_faults), 0);
}

/* What a thread that did an item saw of itself. */
static struct {
	atomic_bool done;
	int policy, nice;
	cpu_set_t cpus;
} seen;

static void look(void)
{
	if (source)
		(void)*(volatile char *)source;
	seen.policy = sched_getscheduler(0);
	seen.nice = getpriority(PRIO_PROCESS, 0);
	require(!sched_getaffinity(0, sizeof(seen.cpus), &seen.cpus));
	seen.done = true;
}

static int look_on_worker(struct pb_worker *worker, void *starter)
{
	(void)worker;
	if (!pthread_equal(pthread_self(), *(pthread_t *)starter) && !seen.done)
		look();
	eventually(seen.done);
	return 0;
}

static void run_job(void)
{
	pthread_t self = pthread_self();

	seen.done = false;
	require(!pb_run(&(struct pb_job){ look_on_worker, &self, 2, 2 }));
}

static void look_at_item(void *unused, size_t item)
{
	(void)unused;
	(void)item;
	look();
}

/* One job serves every thread that calls this, as a feed's does. */
static void run_async_job(void)
{
	static struct pb_async_job *job;
	size_t item;

	seen.done = false;
	require(job || !pb_async_create(&job, look_at_item, NULL));
	usleep(20000); /* it follows its caller only so often */
	pb_async_add_items(job, 1);
	if (!pb_async_set_workers(job, 1) && pb_async_take_item(job, SIZE_MAX, &item))
		look(); /* there is only one CPU */
	eventually(seen.done);
}

static int fault_in_async_job(void)
{
	map_source();
	require(!ftruncate(source_fd, 0));
	run_async_job();
	return 0;
}

Test(spawn, a_fault_in_an_asynchronous_job_reaches_the_programs_handler)
{
	cr_assert_eq(in_child(fault_in_async_job), 0);
}

static void (*run)(void);

static void *run_idle(void *unused)
{
	require(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }));
	run();
	require(seen.policy == SCHED_IDLE);
	return unused;
}

static void *run_nice(void *unused)
{
	require(!setpriority(PRIO_PROCESS, 0, 19));
	run();
	require(seen.nice == 19);
	return unused;
}

static void *run_pinned(void *unused)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	require(!sched_setaffinity(0, sizeof(one), &one));
	run();
	require(CPU_EQUAL(&seen.cpus, &all_cpus));
	return unused;
}

static void *(*first_caller)(void *unused);

static int run_after_first_caller(void)
{
	pthread_t thread;

	require(!pthread_create(&thread, NULL, first_caller, NULL) && !pthread_join(thread, NULL));
	run();
	require(seen.policy == sched_getscheduler(0) && seen.nice == getpriority(PRIO_PROCESS, 0));
	require(CPU_EQUAL(&seen.cpus, &all_cpus));
	return 0;
}

Test(spawn, one_callers_scheduling_never_governs_anothers_work)
{
	void *(*const callers[])(void *) = { run_idle, run_nice, run_pinned };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(callers); i++) {
		first_caller = callers[i / 2];
		run = i % 2 ? run_async_job : run_job;
		cr_expect_eq(in_child(run_after_first_caller), 0, "case %zu", i);
	}
}

static void exit_with_42(void)
{
	_exit(42);
}

/* The last thread of a process calls exit(). */
static int exit_main_thread(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	timer_t timer;

	/* If the library's threads stayed, they would block the signal of in_child()'s alarm. */
	require(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	require(!timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = 60 }, NULL));
	require(!atexit(exit_with_42));
	pthread_exit(NULL);
}

static int copy_and_exit_main_thread(void)
{
	require(!physbuf_openf(&buf, "anon:%zu", SIZE));
	require(!physbuf_copy(physbuf_data(buf), (char *)physbuf_data(buf) + SIZE / 2, SIZE / 2));
	return exit_main_thread();
}

Test(spawn, idle_workers_let_the_process_end)
{
	cr_assert_eq(in_child(copy_and_exit_main_thread), 42);
}

static void *outlive_main_thread(void *fd)
{
	struct physbuf_span claim;

	sleep(3);
	require(each_worker(NULL) == pb_thread_limit() - 1);
	require(!physbuf_ring_claim(ring, &claim, BLOCK, 0) && !physbuf_ring_publish(ring, BLOCK));
	require(readable(*(int *)fd, 30000));
	return NULL;
}

/* In the end one notifier has signalled, and one still waits. */
static int leave_everything_open(void)
{
	struct physbuf_reader *waiting;
	pthread_t thread;
	static int fd;

	require(!physbuf_openf(&buf, "anon:%zu", RING));
	require(!physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	require(!physbuf_reader_open(&waiting, ring, RING, PHYSBUF_READER_LOSSY));
	require(!physbuf_reader_fd(waiting, &fd));
	require(!physbuf_reader_open(&reader, ring, BLOCK, PHYSBUF_READER_HOLDS));
	require(!physbuf_reader_fd(reader, &fd));
	pb_start_workers();
	run_async_job();
	require(!pthread_create(&thread, NULL, outlive_main_thread, &fd));
	return exit_main_thread();
}

Test(spawn, threads_that_stay_last_as_long_as_the_programs_own)
{
	cr_assert_eq(in_child(leave_everything_open), 42);
}
