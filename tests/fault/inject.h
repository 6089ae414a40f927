/* SPDX-License-Identifier: MIT */
/* Making one call fail, and keeping count of what the process holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * inject() - Fail the call after the next @skip, and with @lasting every later one too.
 *
 * The name of that call goes to *@failed at once, where another process can see it after a crash.
 */
void inject(long skip, bool lasting, const char **failed);

/* inject_pause() - While paused, calls neither fail nor count. Returns the state before. */
bool inject_pause(bool paused);

/*
 * inject_at_each_call() - Fail nothing, but run @action before each of this thread's calls, and
 * after each of its unlocks, unless it holds what a fork would wait for. NULL ends that.
 */
void inject_at_each_call(void (*action)(void));

/* This thread has taken (1) or released (-1) something that a fork waits for. */
void delay_forks(int change);

/* The name of this thread's latest call. */
extern _Thread_local const char *last_call;

/* injected() - Whether a call has been failed. */
bool injected(void);

/* should_fail() - Count a call, and say whether its turn has come. */
bool should_fail(const char *call);

/* Kept by the wrappers, so it leaves out what libc, Criterion and the sanitizers hold. */
struct holdings {
	long blocks; /* from malloc() and the like */
	long mapped; /* bytes */
	long strays; /* calls to munmap() that covered something else */
	long locks;  /* held by this thread */
};

struct holdings holdings(void);

/* A name that dlsym() never finds. */
extern const char *missing_symbol;

/* Stands in for pb_flush_lines(), if set. */
extern void (*flush_hook)(const void *start, size_t size);

/*
 * The linker sends the calls of the library and the tests to each function that is named by a
 * macro with WRAP at the start of a line.
 */
#define WRAP(name, type, ...)                                 \
	extern __typeof__(name) __real_##name, __wrap_##name; \
	type __wrap_##name(__VA_ARGS__)
