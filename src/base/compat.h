/* SPDX-License-Identifier: MIT */
/* What glibc 2.28, musl and the headers of Linux 4.18 lack. base.h includes this. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1
#endif

#ifndef __GLIBC__

#define TEMP_FAILURE_RETRY(call)                                 \
	({                                                       \
		typeof(call) retried;                            \
                                                                 \
		while ((retried = (call)) < 0 && errno == EINTR) \
			;                                        \
		retried;                                         \
	})

/* musl has one kind of each. Its rwlock prefers readers, so a writer may wait longer. */
#define PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP PTHREAD_MUTEX_INITIALIZER
#define PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP PTHREAD_RWLOCK_INITIALIZER

/* musl's wrappers always fail with ENOSYS, because Linux schedules threads and not processes. */
#define sched_getscheduler(thread) ((int)syscall(SYS_sched_getscheduler, thread))
#define sched_getparam(thread, param) ((int)syscall(SYS_sched_getparam, thread, param))

/* musl declares the request as an int, and the kernel's headers define it as unsigned. */
#define ioctl(fd, request, ...) ioctl(fd, (int)(request), ##__VA_ARGS__)

#endif
