/* SPDX-License-Identifier: MIT */
/* A process's threads, and the process that holds a lock. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

struct pb_task {
	pid_t tid;
	char name[16];
	char state;	    /* as ps shows it: T is stopped, t traced, and Z has exited */
	uint64_t cpu_ticks; /* the CPU time that it has used */
	long threads;	    /* in its process */
};

/* pb_task_read() - Read thread @tid of process @pid. */
int pb_task_read(struct pb_task *task, const char *root, pid_t pid, pid_t tid);

/* pb_tasks_walk() - Visit each thread of @pid. One that starts or ends meanwhile may be missed. */
int pb_tasks_walk(const char *root, pid_t pid,
		  void (*visit)(const struct pb_task *task, void *context), void *context);

/* pb_flock_holder() - The process that holds an flock() on @file, or 0 if the kernel hides it. */
pid_t pb_flock_holder(const char *root, const struct stat *file);
