/* SPDX-License-Identifier: MIT */
/*
 * Starting the library's threads. They are detached, and have names of up to 15 bytes that begin
 * with "physbuf-". They block every signal except those that a fault raises.
 *
 * A thread takes its scheduling from the one that starts it, and an unprivileged thread cannot
 * raise its priority again. So threads that several callers share must be kept by class.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* A process lasts as long as any of its threads. One of ours that is idle this long may end. */
#define PB_IDLE_MS 2000

/* pb_spawn() - Start a thread for bulk work. It has no real-time priority. */
int pb_spawn(void *(*run)(void *argument), void *argument, const char *name);

/* pb_spawn_urgent() - Start a thread that does very little, and that the caller may poll for. */
int pb_spawn_urgent(void *(*run)(void *argument), void *argument, const char *name);

/* pb_spawn_class() - A value, never 0, that callers share if pb_spawn() gives them equal threads.
 */
uint64_t pb_spawn_class(void);

/* pb_allowed_cpus() - The CPUs of the caller and its threads. False if the kernel does not say. */
bool pb_allowed_cpus(cpu_set_t *cpus);

/* pb_is_realtime() - Whether the calling thread can starve others on its CPU. A system call. */
bool pb_is_realtime(void);

/*
 * pb_threads_orphaned() - Whether all of the application's threads have exited.
 *
 * The process then lives only for the library's. So one that stays while it is idle must ask every
 * PB_IDLE_MS, and end if so. It usually costs one system call.
 */
bool pb_threads_orphaned(void);
