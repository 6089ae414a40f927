/* SPDX-License-Identifier: MIT */
/* The calls that give and take memory and locks. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/base.h"
#include "inject.h"

static void *_Atomic blocks[4096];
static atomic_long block_count;

static bool replace_block(void *old, void *new)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		void *expected = old;

		if (blocks[i] == old && atomic_compare_exchange_strong(&blocks[i], &expected, new))
			return true;
	}
	return false;
}

static void *gain(void *block)
{
	if (block && !replace_block(NULL, block))
		abort();
	block_count += block != NULL;
	return block;
}

static void lose(void *block)
{
	block_count -= block && replace_block(block, NULL);
}

static bool runs_out(const char *call)
{
	if (!should_fail(call))
		return false;
	errno = ENOMEM;
	return true;
}

WRAP(malloc, void *, size_t size)
{
	return runs_out("malloc") ? NULL : gain(__real_malloc(size));
}

WRAP(calloc, void *, size_t count, size_t size)
{
	return runs_out("calloc") ? NULL : gain(__real_calloc(count, size));
}

WRAP(realloc, void *, void *block, size_t size)
{
	if (runs_out("realloc"))
		return NULL;
	lose(block);
	return gain(__real_realloc(block, size));
}

WRAP(reallocarray, void *, void *block, size_t count, size_t size)
{
	if (runs_out("reallocarray"))
		return NULL;
	lose(block);
	return gain(__real_reallocarray(block, count, size));
}

WRAP(strdup, char *, const char *text)
{
	return runs_out("strdup") ? NULL : gain(__real_strdup(text));
}

WRAP(realpath, char *, const char *path, char *resolved)
{
	if (runs_out("realpath"))
		return NULL;
	return resolved ? __real_realpath(path, resolved) : gain(__real_realpath(path, NULL));
}

WRAP(vasprintf, int, char **text, const char *format, va_list args)
{
	int length = runs_out("vasprintf") ? -1 : __real_vasprintf(text, format, args);

	if (length >= 0)
		gain(*text);
	return length;
}

/* What getline() becomes in an optimized build. */
WRAP(__getdelim, ssize_t, char **line, size_t *size, int end, FILE *file)
{
	ssize_t length;

	if (runs_out("getline"))
		return -1;
	lose(*line);
	length = __real___getdelim(line, size, end, file);
	gain(*line);
	return length;
}

WRAP(free, void, void *block)
{
	lose(block);
	__real_free(block);
}

/* Only one thread of a test maps and unmaps. */
static struct span {
	uintptr_t start, end;
} spans[256];

static long mapped, strays;

static void add_span(uintptr_t start, uintptr_t end)
{
	struct span *span = spans;

	if (start >= end)
		return;
	while (span->end)
		if (++span == spans + ARRAY_SIZE(spans))
			abort();
	*span = (struct span){ start, end };
	mapped += (long)(end - start);
}

/* Returns whether all of the range was ours. */
static bool cut(const void *address, size_t size)
{
	uintptr_t start = (uintptr_t)address, end = pb_round_up(start + size, pb_page_size());
	long before = mapped;

	for (struct span *span = spans; span < spans + ARRAY_SIZE(spans); span++) {
		struct span old = *span;

		if (old.start < end && start < old.end) {
			*span = (struct span){ 0 };
			mapped -= (long)(old.end - old.start);
			add_span(old.start, start);
			add_span(end, old.end);
		}
	}
	return before - mapped == (long)(end - start);
}

static void *note_mapping(void *address, size_t size)
{
	if (address != MAP_FAILED) {
		cut(address, size);
		add_span((uintptr_t)address,
			 pb_round_up((uintptr_t)address + size, pb_page_size()));
	}
	return address;
}

WRAP(mmap64, void *, void *address, size_t size, int access, int flags, int fd, off_t offset)
{
	if (runs_out("mmap"))
		return MAP_FAILED;
	return note_mapping(__real_mmap64(address, size, access, flags, fd, offset), size);
}

WRAP(mremap, void *, void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list rest;
	void *address;

	if (runs_out("mremap"))
		return MAP_FAILED;
	va_start(rest, flags);
	address = __real_mremap(old, old_size, size, flags,
				flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL);
	va_end(rest);
	if (address != MAP_FAILED && !(flags & MREMAP_DONTUNMAP))
		cut(old, old_size);
	return note_mapping(address, size);
}

WRAP(munmap, int, void *address, size_t size)
{
	strays += !cut(address, size);
	return __real_munmap(address, size);
}

static _Thread_local long locks;

#define WRAP_LOCK(name, type, change, delays_forks) \
	WRAP(name, int, __typeof__(type) *lock)     \
	{                                           \
		int ret = __real_##name(lock);      \
                                                    \
		locks += ret ? 0 : (change);        \
		if (!ret && (delays_forks))         \
			delay_forks(change);        \
		return ret;                         \
	}

WRAP_LOCK(pthread_mutex_lock, pthread_mutex_t, 1, false)
WRAP_LOCK(pthread_mutex_unlock, pthread_mutex_t, -1, false)
WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, 1, true)
WRAP_LOCK(pthread_rwlock_tryrdlock, pthread_rwlock_t, 1, true)
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, 1, true)
WRAP_LOCK(pthread_rwlock_unlock, pthread_rwlock_t, -1, true)

WRAP(pb_fork_lock, void, const struct pb_fork_state *state)
{
	__real_pb_fork_lock(state);
	delay_forks(1);
}

WRAP(pb_fork_unlock, void, const struct pb_fork_state *state)
{
	__real_pb_fork_unlock(state);
	delay_forks(-1);
}

struct holdings holdings(void)
{
	return (struct holdings){ block_count, mapped, strays, locks };
}
