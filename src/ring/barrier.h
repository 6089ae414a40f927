/* SPDX-License-Identifier: MIT */
/*
 * The barriers between a ring's data and its control block.
 *
 * A full fence always does the job, and costs more than the rest of a call. x86 orders everything
 * but a store followed by a load, weakly ordered stores, and loads from write-combining memory. The
 * control block's own atomics handle the first, and these functions the other two.
 */
#pragma once

#include "source/cache/flush.h"
#include "source/source.h"

/* pb_write_barrier() - Order earlier accesses before later stores, including non-temporal ones. */
static inline void pb_write_barrier(void)
{
#if defined(__x86_64__)
	__asm__ volatile("sfence" ::: "memory");
#else
	pb_fence();
#endif
}

/* pb_read_barrier() - Order loads from @mem against loads from a control block, both ways. */
static inline void pb_read_barrier(const struct pb_memory *mem)
{
#if defined(__x86_64__)
	/* A streaming load from write-back memory is an ordinary load. */
	if (likely(mem->cache == PHYSBUF_CACHE_WRITE_BACK)) {
		atomic_signal_fence(memory_order_seq_cst);
		return;
	}
#endif
	(void)mem;
	pb_fence();
}
