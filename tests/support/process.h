/* SPDX-License-Identifier: MIT */
/* Threads and children, as a test sees them from inside. */
#pragma once

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "support/eventually.h"
#include "system/system.h"

/* Call @visit, which may be NULL, for each of the library's workers. Returns how many there are. */
static inline unsigned int each_thread(const char *wanted, void (*visit)(pid_t thread))
{
	unsigned int count = 0;
	glob_t names;
	char name[32];

	if (glob("/proc/self/task/*/comm", 0, NULL, &names))
		abort();
	for (size_t i = 0; i < names.gl_pathc; i++) {
		if (pb_read_line(name, sizeof(name), PB_LIVE, "%s", names.gl_pathv[i]) ||
		    strcmp(name, wanted))
			continue;
		count++;
		if (visit)
			visit((pid_t)strtol(names.gl_pathv[i] + strlen("/proc/self/task/"), NULL,
					    10));
	}
	globfree(&names);
	return count;
}

static inline unsigned int each_worker(void (*visit)(pid_t thread))
{
	return each_thread("physbuf-worker", visit);
}

/* Whether @thread, of this process, is in an interruptible sleep. */
static inline bool is_asleep(pid_t thread)
{
	char stat[1024];

	return !pb_read_line(stat, sizeof(stat), PB_LIVE, "/proc/self/task/%d/stat", thread) &&
	       strrchr(stat, ')')[2] == 'S';
}

/* For a thread that must act only once @thread has started to wait. */
static inline void await_sleep(pid_t thread)
{
	eventually(is_asleep(thread));
}

/* What @body returns in a forked child; 128 plus the signal if that dies, or hangs. */
static inline int in_child(int (*body)(void))
{
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(60);
		_exit(body());
	}
	if (child < 0 || waitpid(child, &status, 0) != child)
		return -1;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
