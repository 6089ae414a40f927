// SPDX-License-Identifier: MIT
/* SCHED_FIFO callers, with the kernel's throttling off, so that a starved thread never runs. */
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "support/stream.h"

#define WAIT_S 20

static void pin_to(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	require(!sched_setaffinity(0, sizeof(one), &one));
}

static void set_priority(int priority)
{
	require(!sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER,
				    &(struct sched_param){ priority }));
}

/* In a child, whose only thread is its main one. */
static void run_in_child(void (*body)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		body();
		_exit(0);
	}
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert_eq(status, 0);
}

#define MESSAGES 20

static void *send_slowly(void *box)
{
	set_priority(0);
	for (uint64_t i = 0; i < MESSAGES; i++) {
		usleep(2000);
		require(!physbuf_mailbox_send(box, i));
	}
	return NULL;
}

static void receive_on_the_senders_cpu(void)
{
	struct physbuf_mailbox *box;
	struct physbuf *buf;
	pthread_t sender;
	uint64_t message;

	pin_to(1);
	require(!physbuf_open(&buf, "anon:4K") && !physbuf_mailbox_create(&box, buf, 32));
	require(!pthread_create(&sender, NULL, send_slowly, box));
	set_priority(10);
	for (uint64_t i = 0; i < MESSAGES; i++)
		require(!physbuf_mailbox_receive(box, &message, 1000 * WAIT_S) && message == i);
}

Test(realtime, a_mailboxs_receiver_lets_its_sender_run)
{
	run_in_child(receive_on_the_senders_cpu);
}

/* The publish only wakes the notifier, which must then run on this busy CPU. */
static void poll_without_sleeping(void)
{
	struct pollfd ready = { .events = POLLIN };
	time_t until = time(NULL) + WAIT_S;
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_span span;
	struct physbuf *buf;

	pin_to(1);
	set_priority(10);
	require(!physbuf_open(&buf, "anon:4K"));
	require(!physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CPU, 0));
	require(!physbuf_reader_open(&reader, ring, 4096, PHYSBUF_READER_HOLDS));
	require(!physbuf_reader_fd(reader, &ready.fd));
	require(!physbuf_ring_claim(ring, &span, 4096, 0) && !physbuf_ring_publish(ring, 4096));
	while (!poll(&ready, 1, 0))
		require(time(NULL) < until);
}

Test(realtime, a_poller_lets_the_notifier_run)
{
	run_in_child(poll_without_sleeping);
}

/* The worker is the newest of the process's three threads. */
static pid_t find_worker(void)
{
	pid_t newest = 0;
	glob_t tasks;

	require(!glob("/proc/self/task/*", 0, NULL, &tasks) && tasks.gl_pathc == 3);
	for (size_t i = 0; i < tasks.gl_pathc; i++)
		newest = MAX(newest, (pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, NULL, 10));
	globfree(&tasks);
	return newest;
}

static void *start_workers_while_pinned(void *unused)
{
	struct physbuf *buf;
	cpu_set_t cpus;
	pid_t worker;

	pin_to(1);
	set_priority(10);
	require(!physbuf_open(&buf, "anon:16M"));
	worker = find_worker();
	require(sched_getscheduler(worker) == SCHED_OTHER);
	require(!sched_getaffinity(worker, sizeof(cpus), &cpus));
	require(CPU_COUNT(&cpus) == 1 && CPU_ISSET(0, &cpus));
	return unused;
}

static void open_on_a_pinned_thread(void)
{
	pthread_t thread;

	pin_to(0);
	require(!pthread_create(&thread, NULL, start_workers_while_pinned, NULL));
	pthread_join(thread, NULL);
}

Test(realtime, workers_take_neither_the_priority_nor_the_cpu_of_their_caller)
{
	run_in_child(open_on_a_pinned_thread);
}
