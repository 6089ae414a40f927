/* SPDX-License-Identifier: MIT */
/*
 * The calls that can fail, except those that give memory (holdings.c). munmap() is not failed:
 * nothing could then be given back. close() fails as it does in Linux, after closing.
 */
#include "inject.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#if PB_HAVE_URING
#include <liburing.h>
#endif

#include "source/cache/cache.h"

static atomic_bool armed;
static atomic_long left;
static bool lasts;
static const char **first;

void inject(long skip, bool lasting, const char **failed)
{
	left = skip;
	lasts = lasting;
	first = failed;
	armed = true;
}

bool inject_pause(bool paused)
{
	return !atomic_exchange(&armed, !paused);
}

bool injected(void)
{
	return left < 0;
}

static _Thread_local void (*action)(void);
static _Thread_local int fork_delays;
_Thread_local const char *last_call = "its start";

void inject_at_each_call(void (*new_action)(void))
{
	action = new_action;
	left = LONG_MAX;
	armed = action;
}

static void act(void)
{
	int error = errno;

	if (!action || fork_delays || !armed)
		return;
	armed = false;
	action();
	armed = true;
	errno = error;
}

void delay_forks(int change)
{
	fork_delays += change;
	if (change < 0)
		act();
}

bool should_fail(const char *call)
{
	long turn = armed ? left-- : 1;

	last_call = call;
	act();
	if (!turn)
		*first = call;
	return !turn || (turn < 0 && lasts);
}

#define LIST(...) __VA_ARGS__

#define WRAP_FAILING(name, type, failure, error, parameters, arguments) \
	WRAP(name, type, LIST parameters)                               \
	{                                                               \
		if (!should_fail(#name))                                \
			return __real_##name(LIST arguments);           \
		errno = (error);                                        \
		return (failure);                                       \
	}

#define WRAP_INT(name, error, parameters, arguments) \
	WRAP_FAILING(name, int, -1, error, parameters, arguments)
#define WRAP_LONG(name, error, parameters, arguments) \
	WRAP_FAILING(name, long, -1, error, parameters, arguments)

/* clang-format off */
WRAP_INT(access, ENOMEM, (const char *p, int m), (p, m))
WRAP_INT(eventfd, EMFILE, (unsigned int n, int f), (n, f))
WRAP_INT(fallocate64, ENOSPC, (int fd, int m, off_t o, off_t n), (fd, m, o, n))
WRAP_INT(fchmod, EIO, (int fd, mode_t m), (fd, m))
WRAP_INT(fdatasync, EIO, (int fd), (fd))
WRAP_INT(flock, ENOLCK, (int fd, int how), (fd, how))
WRAP_INT(fstat64, ENOMEM, (int fd, struct stat64 *s), (fd, s))
WRAP_INT(fstatat64, ENOMEM, (int fd, const char *p, struct stat64 *s, int f), (fd, p, s, f))
WRAP_INT(fstatfs64, EIO, (int fd, struct statfs64 *s), (fd, s))
WRAP_INT(ftruncate64, EIO, (int fd, off_t n), (fd, n))
WRAP_INT(getrlimit64, EPERM, (__rlimit_resource_t r, struct rlimit64 *l), (r, l))
WRAP_INT(linkat, ENOSPC, (int a, const char *p, int b, const char *q, int f), (a, p, b, q, f))
WRAP_INT(madvise, ENOMEM, (void *p, size_t n, int a), (p, n, a))
WRAP_INT(memfd_create, EMFILE, (const char *p, unsigned int f), (p, f))
WRAP_INT(mincore, EAGAIN, (void *p, size_t n, unsigned char *v), (p, n, v))
WRAP_INT(mlock2, ENOMEM, (const void *p, size_t n, unsigned int f), (p, n, f))
WRAP_INT(mprotect, ENOMEM, (void *p, size_t n, int f), (p, n, f))
WRAP_INT(scandir64, EMFILE, (const char *p, struct dirent64 ***l, int (*f)(const struct dirent64 *),
	 int (*c)(const struct dirent64 **, const struct dirent64 **)), (p, l, f, c))
WRAP_INT(sched_getaffinity, EINVAL, (pid_t t, size_t n, cpu_set_t *s), (t, n, s))
WRAP_INT(sched_getscheduler, EPERM, (pid_t t), (t))
WRAP_INT(sched_setaffinity, EPERM, (pid_t t, size_t n, const cpu_set_t *s), (t, n, s))
WRAP_INT(stat64, ENOMEM, (const char *p, struct stat64 *s), (p, s))
WRAP_INT(statfs64, EIO, (const char *p, struct statfs64 *s), (p, s))
WRAP_INT(statx, ENOMEM, (int fd, const char *p, int f, unsigned int m, struct statx *s),
	 (fd, p, f, m, s))
WRAP_INT(rename, ENOSPC, (const char *p, const char *q), (p, q))
WRAP_INT(unlink, EIO, (const char *p), (p))
WRAP_LONG(lseek64, EINVAL, (int fd, off_t o, int w), (fd, o, w))
WRAP_LONG(pread64, EIO, (int fd, void *p, size_t n, off_t o), (fd, p, n, o))
WRAP_LONG(process_vm_readv, ENOMEM, (pid_t t, const struct iovec *a, unsigned long m,
	  const struct iovec *b, unsigned long n, unsigned long f), (t, a, m, b, n, f))
WRAP_LONG(pwrite64, ENOSPC, (int fd, const void *p, size_t n, off_t o), (fd, p, n, o))
WRAP_LONG(read, EIO, (int fd, void *p, size_t n), (fd, p, n))
WRAP_LONG(readlink, ENOMEM, (const char *p, char *b, size_t n), (p, b, n))
WRAP_LONG(readlinkat, ENOMEM, (int fd, const char *p, char *b, size_t n), (fd, p, b, n))
WRAP_LONG(write, ENOSPC, (int fd, const void *p, size_t n), (fd, p, n))
WRAP_FAILING(dlopen, void *, NULL, ENOMEM, (const char *p, int f), (p, f))
WRAP_FAILING(fopen64, FILE *, NULL, EMFILE, (const char *p, const char *m), (p, m))
WRAP_FAILING(opendir, DIR *, NULL, EMFILE, (const char *p), (p))
WRAP_FAILING(pthread_create, int, EAGAIN, 0,
	     (pthread_t *t, const pthread_attr_t *a, void *(*run)(void *), void *p), (t, a, run, p))
WRAP_FAILING(pthread_setname_np, int, EMFILE, 0, (pthread_t t, const char *p), (t, p))
WRAP_FAILING(readdir64, struct dirent64 *, NULL, EIO, (DIR *d), (d))
#if PB_HAVE_URING
WRAP_FAILING(io_uring_queue_init, int, -ENOMEM, 0,
	     (unsigned int n, struct io_uring *r, unsigned int f), (n, r, f))
WRAP_FAILING(io_uring_register_buffers, int, -ENOMEM, 0,
	     (struct io_uring *r, const struct iovec *v, unsigned int n), (r, v, n))
WRAP_FAILING(io_uring_ring_dontfork, int, -ENOMEM, 0, (struct io_uring *r), (r))
WRAP_FAILING(io_uring_submit, int, -EAGAIN, 0, (struct io_uring *r), (r))
#endif
/* clang-format on */

/* These have one more argument or none, and a missing one reads as junk that is not used. */
#define WRAP_VARIADIC(name, error, first_type, second_type)                           \
	WRAP(name, int, first_type a, second_type b, ...)                             \
	{                                                                             \
		va_list rest;                                                         \
		int ret;                                                              \
                                                                                      \
		va_start(rest, b);                                                    \
		ret = should_fail(#name) ? (errno = (error), -1) :                    \
					   __real_##name(a, b, va_arg(rest, void *)); \
		va_end(rest);                                                         \
		return ret;                                                           \
	}

WRAP_VARIADIC(fcntl64, ENOLCK, int, int)
WRAP_VARIADIC(ioctl, EIO, int, unsigned long)
WRAP_VARIADIC(open64, EMFILE, const char *, int)

/* gettid and futex do not fail, and the number of futex calls differs from run to run. */
WRAP(syscall, long, long number, ...)
{
	long arguments[6];
	va_list rest;

	if (number != SYS_futex && number != SYS_gettid && should_fail("syscall")) {
		errno = EPERM;
		return -1;
	}
	va_start(rest, number);
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	return __real_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
			      arguments[4], arguments[5]);
}

WRAP(close, int, int fd)
{
	bool fails = should_fail("close");
	int ret = __real_close(fd);

	if (!fails)
		return ret;
	errno = EIO;
	return -1;
}

const char *missing_symbol = "";

WRAP(dlsym, void *, void *library, const char *name)
{
	return should_fail("dlsym") || !strcmp(name, missing_symbol) ? NULL :
								       __real_dlsym(library, name);
}

void (*flush_hook)(const void *start, size_t size);

WRAP(pb_flush_lines, void, const void *start, size_t size)
{
	(flush_hook ?: __real_pb_flush_lines)(start, size);
}
