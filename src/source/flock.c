/* SPDX-License-Identifier: MIT */
/* flock() has no timeout, and only a signal handler could interrupt it. So this polls. */
#include "source/source.h"

#include <sys/file.h>

#include "thread/thread.h"

#define PATIENCE_S 8
#define LOOK_NS (250 * PB_MILLISECOND) /* between looks at the holder */
#define FIRST_SLEEP_US 20
#define LONGEST_SLEEP_US 5000

struct holder {
	pid_t pid; /* 0 if it is unknown */
	char name[16];
	bool stopped;
	uint64_t cpu_ticks;
};

/* A debugger can stop just the thread that has the lock, so any stopped thread counts. */
static void add_thread(const struct pb_task *task, void *context)
{
	struct holder *holder = context;

	if (task->tid == holder->pid)
		memcpy(holder->name, task->name, sizeof(holder->name));
	holder->stopped |= task->state == 'T' || task->state == 't';
	holder->cpu_ticks += task->cpu_ticks;
}

/* Update @holder, and return whether the lock has changed hands or its holder has run. */
static bool has_run(struct holder *holder, int fd)
{
	const struct holder before = *holder;
	struct stat file;

	PB_KEEP_ERROR();
	*holder = (struct holder){ .pid = fstat(fd, &file) ? 0 : pb_flock_holder(PB_LIVE, &file) };
	if (!holder->pid)
		return false;
	pb_tasks_walk(PB_LIVE, holder->pid, add_thread, holder);
	return holder->pid != before.pid ||
	       (!holder->stopped && holder->cpu_ticks != before.cpu_ticks);
}

static int give_up(struct holder *holder, const char *path)
{
	if (!holder->pid)
		return pb_fail(
			-ETIMEDOUT,
			"a process that /proc/locks does not show has held %s for %d s; find "
			"it with lslocks outside any container, and resume or end it",
			path, PATIENCE_S);

	pb_make_printable(holder->name);
	return pb_fail(
		-ETIMEDOUT,
		"process %d (%s) holds %s, and %s for %d s; resume it, with kill -CONT %d or "
		"in its debugger, or end it",
		holder->pid, holder->name, path,
		holder->stopped ? "has been stopped" : "has not run", PATIENCE_S, holder->pid);
}

int pb_flock(int fd, const char *path)
{
	uint64_t last_look = pb_now_ns(), last_run = last_look;
	useconds_t sleep_us = FIRST_SLEEP_US;
	struct holder holder = { 0 };

	while (flock(fd, LOCK_EX | LOCK_NB)) {
		uint64_t now = pb_now_ns();

		if (errno != EWOULDBLOCK)
			return pb_fail(-errno, "cannot lock %s: %m", path);
		if (now - last_look >= LOOK_NS) {
			last_look = now;
			if (has_run(&holder, fd))
				last_run = now;
			else if (now - last_run >= PB_MILLISECOND * 1000 * PATIENCE_S)
				return give_up(&holder, path);
		}
		usleep(sleep_us);
		sleep_us = MIN(2 * sleep_us, LONGEST_SLEEP_US);
	}
	return 0;
}
