/* SPDX-License-Identifier: MIT */
/* CPU cache maintenance and barriers, for memory that a device accesses without snooping. */
#pragma once

#include <stddef.h>

/* pb_fence() - Order all accesses, including non-temporal ones, as seen by a device. */
static inline void pb_fence(void)
{
#if defined(__x86_64__)
	/* The locked instruction that compilers prefer does not order streaming loads. */
	__asm__ volatile("mfence" ::: "memory");
#elif defined(__aarch64__) || defined(__arm__)
	__asm__ volatile("dsb sy" ::: "memory");
#else
	__sync_synchronize();
#endif
}

/* Whether user space can flush and clean the cache here. Both functions end with a fence. */
#if defined(__x86_64__) || defined(__aarch64__)
#define PB_CAN_FLUSH 1
#else
#define PB_CAN_FLUSH 0
#endif

/* pb_flush_lines() - Write back and invalidate every cache line that the range touches. */
void pb_flush_lines(const void *start, size_t size);

/* pb_clean_lines() - Write those lines back. They may stay in the cache. */
void pb_clean_lines(const void *start, size_t size);
