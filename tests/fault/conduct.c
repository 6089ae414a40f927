// SPDX-License-Identifier: MIT
#include "conduct.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>

#include "sandbox.h"
#include "support/process.h"
#include "sweep.h"

#define FDS 256 /* more than any scenario opens */

static _Thread_local bool cancelled;

/* The library's waits call this. Here it only checks that no lock is held. */
WRAP(pthread_testcancel, void, void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	if (cancelled && state == PTHREAD_CANCEL_ENABLE)
		require(!holdings().locks);
	pthread_setcancelstate(state, NULL);
	if (!cancelled)
		__real_pthread_testcancel();
}

static void report_cancel(void *unused)
{
	(void)unused;
	fprintf(stderr, "cancelled in or after %s, by %s\n", last_call, last_step);
	_Exit(1);
}

void run_cancelled(void (*scenario)(void))
{
	int state;

	pthread_cleanup_push(report_cancel, NULL);
	cancelled = true;
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	require(!pthread_cancel(pthread_self()));
	scenario();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	require(state == PTHREAD_CANCEL_ENABLE);
	pthread_cleanup_pop(false);
}

static bool open_at_start[FDS];

static bool is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

/* A mapping of a file that the test made is inherited, once a handle owns it. */
static void check_mappings(void)
{
	static char maps[1 << 18];
	int fd = open("/proc/self/maps", O_RDONLY);
	size_t size = 0;

	for (ssize_t got; (got = read(fd, maps + size, sizeof(maps) - 1 - size)) > 0;)
		size += (size_t)got;
	require(size && !close(fd));
	require(!strstr(maps, "/dev/shm/#") && !strstr(maps, "/dev/shm/physbuf.") &&
		!strstr(maps, "memfd:physbuf") && !strstr(maps, "io_uring"));
}

/* A sanitizer's allocator does not survive a fork among other threads. */
static void use_library(void)
{
#ifndef __SANITIZE_ADDRESS__
	struct physbuf *buf;

	require(!physbuf_open(&buf, "anon:4K,cuda=off"));
	require(!physbuf_fill(physbuf_data(buf), 1, 4 * KIB));
	physbuf_close(buf);
#endif
}

static int check_child(void)
{
	inject_pause(true);
	for (int fd = 0; fd < FDS; fd++)
		require(is_open(fd) == open_at_start[fd]);
	check_mappings();
	use_library();
	return 0;
}

static void *fork_and_check(void *status)
{
	*(int *)status = in_child(check_child);
	return NULL;
}

static void fork_now(void)
{
	const char *call = last_call;
	pthread_t thread;
	int status;

	require(!pthread_create(&thread, NULL, fork_and_check, &status));
	pthread_join(thread, NULL);
	if (status) {
		fprintf(stderr, "status %d from a child forked at %s, by %s\n", status, call,
			last_step);
		_Exit(1);
	}
}

void run_among_forks(void (*scenario)(void))
{
	for (int fd = 0; fd < FDS; fd++)
		open_at_start[fd] = is_open(fd);
	inject_at_each_call(fork_now);
	scenario();
	inject_at_each_call(NULL);

	/* A number that was left close-on-fork would now take the application's file. */
	for (int fd = 0; fd < FDS; fd++)
		require(is_open(fd) || (open_at_start[fd] = dup2(STDERR_FILENO, fd) == fd));
	fork_now();
}

static void report_sigsys(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	fprintf(stderr, "%s called %s\n", last_step,
		seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, info->si_syscall));
	_Exit(1);
}

void run_sandboxed(void (*scenario)(void), bool resources)
{
	sigaction(SIGSYS,
		  &(struct sigaction){ .sa_sigaction = report_sigsys, .sa_flags = SA_SIGINFO },
		  NULL);
	require(!seccomp_load(sandbox_filter(resources, SCMP_ACT_TRAP)));
	scenario();
}
