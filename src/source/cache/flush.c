/* SPDX-License-Identifier: MIT */
#include "source/cache/cache.h"

#if defined(__x86_64__)
#include <cpuid.h>
#define IN_REGISTER "a" /* which the encodings below name */
#else
#define IN_REGISTER "r"
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): an asm template takes none */
#define EACH_LINE(instruction, start, size, line)                    \
	for (uintptr_t at = pb_round_down((uintptr_t)(start), line); \
	     at < (uintptr_t)(start) + (size); at += (line))         \
	__asm__ volatile(instruction : : IN_REGISTER(at) : "memory")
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

#if defined(__x86_64__)

#define HAS_CLFLUSHOPT (1U << 23) /* in EBX */
#define HAS_CLDEMOTE (1U << 25)	  /* in ECX */
#define ASKED 1U

/* A virtual machine traps CPUID. */
static unsigned int eviction_features(void)
{
	static _Atomic unsigned int features;
	unsigned int a, b = 0, c = 0, d;

	if (!features) {
		__get_cpuid_count(7, 0, &a, &b, &c, &d);
		features = (b & HAS_CLFLUSHOPT) | (c & HAS_CLDEMOTE) | ASKED;
	}
	return features;
}

/*
 * The first encoding is CLDEMOTE, which keeps a line in the shared cache. It is a quarter faster.
 */
void pb_evict_lines(const void *start, size_t size)
{
	unsigned int features = eviction_features();

	if (features & HAS_CLDEMOTE)
		EACH_LINE(".byte 0x0f, 0x1c, 0x00", start, size, 64);
	else if (features & HAS_CLFLUSHOPT)
		EACH_LINE(".byte 0x66; clflush (%0)", start, size, 64);
}

#else

void pb_evict_lines(const void *start, size_t size)
{
	(void)start;
	(void)size;
}

#endif
