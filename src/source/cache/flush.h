/* SPDX-License-Identifier: MIT */
/* The CPU's side of memory that something else reads or writes behind its cache. */
#pragma once

#include <stddef.h>

/* pb_fence() - Order all accesses, streaming ones too, as a device sees them. */
static inline void pb_fence(void)
{
#if defined(__x86_64__)
	/* The locked instruction that compilers prefer does not order streaming loads. */
	__asm__ volatile("mfence" ::: "memory");
#elif defined(__aarch64__)
	__asm__ volatile("dsb sy" ::: "memory");
#else
	__sync_synchronize();
#endif
}

/* Whether user space can do the two below on this architecture. Each ends with a fence. */
#if defined(__x86_64__) || defined(__aarch64__)
#define PB_CAN_FLUSH 1
#else
#define PB_CAN_FLUSH 0
#endif

/* pb_flush_lines() - Write back and drop every cache line that the range touches. */
void pb_flush_lines(const void *start, size_t size);

/* pb_clean_lines() - Write them back; they may stay in the cache. */
void pb_clean_lines(const void *start, size_t size);
