/* SPDX-License-Identifier: MIT */
/* Rings and GPUs. */
#pragma once

#include "alloc/alloc.h"
#include "ring/ring.h"

/*
 * A feed's GPU memory, which has one slot for each block. Runs of adjacent slots are allocated for
 * transfers, handed to the application as spans, and released on its streams in any order.
 *
 * Any thread may call pb_slots_release(). The other calls belong to the thread that is acquiring.
 */

struct pb_slots {
	struct physbuf *memory;
	size_t stride;
	uint32_t count;
	struct pb_slot_span *spans; /* indexed by a span's first slot */

	uint64_t *busy; /* a bit for each slot */
	uint32_t free_count;
	uint32_t cursor; /* the search for free slots starts here */

	struct pb_deferred deferred;
	_Atomic uint32_t after_all_streams; /* spans that were released so, and are not free yet */

	/* A lock-free stack of those spans that have no event yet, and about how many slots. */
	_Atomic uint32_t unrecorded, unrecorded_count;
};

/* pb_slots_init() - Allocate the memory. Call pb_slots_destroy() even if this fails. */
int pb_slots_init(struct pb_slots *slots, size_t stride, uint32_t count,
		  const struct pb_cuda_scope *scope);

/* pb_slots_destroy() - @scope is NULL if the context was reset, or in a forked child. */
void pb_slots_destroy(struct pb_slots *slots, const struct pb_cuda_scope *scope);

static inline char *pb_slot_data(const struct pb_slots *slots, uint32_t slot)
{
	return (char *)slots->memory->mem.data + slot * slots->stride;
}

/* pb_slots_find() - Find the next run of free slots, of up to @limit. Returns its length. */
uint32_t pb_slots_find(const struct pb_slots *slots, uint32_t limit, uint32_t *first);

void pb_slots_alloc(struct pb_slots *slots, uint32_t first, uint32_t count);
void pb_slots_free(struct pb_slots *slots, uint32_t first, uint32_t count);

/* pb_slots_hand_out() - Note that the application has @span, which fills @count slots. */
void pb_slots_hand_out(struct pb_slots *slots, const struct physbuf_span *span, uint32_t first,
		       uint32_t count);

/* pb_slots_release() - physbuf_feed_release(). With PB_ALL_STREAMS it never waits. */
int pb_slots_release(struct pb_slots *slots, const struct physbuf_span *span,
		     struct CUstream_st *stream);

/*
 * pb_slots_record() - Record the event for the spans that were released after all streams.
 *
 * Unless it is @urgent, this does nothing for a few spans, or if the driver would have to wait.
 */
int pb_slots_record(struct pb_slots *slots, bool urgent);

/* pb_slots_time_out() - Fail with -ETIMEDOUT, and say why no slot became free. */
int pb_slots_time_out(const struct pb_slots *slots);

/*
 * A monitor is a thread that makes the system calls which a resident kernel cannot. It wakes a
 * writer that sleeps until the kernel releases a span, notices the writer's death, and keeps the
 * reader's position and loss up to date.
 */

struct pb_monitor {
	struct pb_service service;
	const struct physbuf_reader *reader;
	struct pb_kernel_reader *kernel;
	const _Atomic uint64_t *released; /* the kernel stores it at each release */
	uint64_t seen, active;		  /* its last value, and when that changed */
	uint64_t interval;
	_Atomic uint32_t futex;
};

/* pb_monitor_start() - Start the thread, which pb_service_stop() ends. */
int pb_monitor_start(struct pb_monitor *monitor, const struct physbuf_reader *reader,
		     struct pb_kernel_reader *kernel, const _Atomic uint64_t *released);
