/* SPDX-License-Identifier: MIT */
#include "source/cache/cache.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): an asm template takes none */
#define EACH_LINE(instruction, start, size, line)                    \
	for (uintptr_t at = pb_round_down((uintptr_t)(start), line); \
	     at < (uintptr_t)(start) + (size); at += (line))         \
	__asm__ volatile(instruction : : "r"(at) : "memory")
/* NOLINTEND(bugprone-macro-parentheses) */

#if defined(__aarch64__)

static uint64_t line_size(void)
{
	uint64_t type;

	__asm__("mrs %0, ctr_el0" : "=r"(type));
	return (uint64_t)4 << (type >> 16 & 0xf);
}

void pb_flush_lines(const void *start, size_t size)
{
	uint64_t line = line_size();

	EACH_LINE("dc civac, %0", start, size, line);
	pb_fence();
}

void pb_clean_lines(const void *start, size_t size)
{
	uint64_t line = line_size();

	EACH_LINE("dc cvac, %0", start, size, line);
	pb_fence();
}

#else

void pb_flush_lines(const void *start, size_t size)
{
	pb_fence();
#if defined(__x86_64__)
	/* This encoding is CLFLUSHOPT, which a CPU that lacks it runs as the slower CLFLUSH. */
	EACH_LINE(".byte 0x66; clflush (%0)", start, size, 64);
#else
	(void)start;
	(void)size;
#endif
	pb_fence();
}

void pb_clean_lines(const void *start, size_t size)
{
	pb_flush_lines(start, size);
}

#endif
