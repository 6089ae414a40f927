/* SPDX-License-Identifier: MIT */
/* Arithmetic that every directory needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */
#include <time.h>
#include <unistd.h>

#include "base/compat.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PB_PRINTF(string, first) __attribute__((format(printf, string, first)))

static inline uint64_t pb_round_down64(uint64_t value, uint64_t unit)
{
	return value - value % unit;
}

static inline uint64_t pb_round_up64(uint64_t value, uint64_t unit)
{
	return pb_round_down64(value + unit - 1, unit);
}

static inline uint64_t pb_div_up64(uint64_t value, uint64_t unit)
{
	return value / unit + (value % unit != 0);
}

/* The result is a size_t, unless @value is wider: a physical address on a 32-bit CPU. */
#define PB_AS_WIDE_AS(value, result) ((typeof(1 ? (value) : (size_t)0))(result))
#define pb_round_down(value, unit) PB_AS_WIDE_AS(value, pb_round_down64(value, unit))
#define pb_round_up(value, unit) PB_AS_WIDE_AS(value, pb_round_up64(value, unit))
#define pb_div_up(value, unit) PB_AS_WIDE_AS(value, pb_div_up64(value, unit))

/* For a count that is only shown or compared, and that may not fit where size_t has 32 bits. */
static inline size_t pb_clamp_size(uint64_t size)
{
	return (size_t)MIN(size, SIZE_MAX);
}

static inline bool pb_is_power_of_two(uint64_t value)
{
	return value && !(value & (value - 1));
}

/* A hexadecimal digit's value, or 16. Not <ctype.h>, which follows the application's locale. */
static inline unsigned int pb_digit(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned int)(c - '0');
	if ((c | 0x20) >= 'a' && (c | 0x20) <= 'f')
		return (unsigned int)((c | 0x20) - 'a' + 10);
	return 16;
}

/* The last component of @path, like GNU's basename(), which musl lacks. */
static inline const char *pb_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static inline size_t pb_page_size(void)
{
	return (size_t)getpagesize();
}

static inline uint64_t pb_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Never 0, so that a rate can be divided by it. */
static inline double pb_seconds_since(uint64_t start_ns)
{
	return (double)(pb_now_ns() - start_ns + 1) / 1e9;
}

/* The body of a spin loop. */
static inline void pb_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
	__asm__ volatile("yield");
#endif
}
