/* SPDX-License-Identifier: MIT */
/* The slots of a feed. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "buffer/buffer.h"

/*
 * A feed's GPU memory, which has one slot for each block. Runs of adjacent slots are allocated for
 * transfers, lent to the application as spans, and returned on its streams in any order.
 *
 * Any thread may call pb_slots_release(). The other calls belong to the thread that is acquiring.
 */

struct pb_slots {
	struct physbuf *memory;
	size_t stride;
	uint32_t count;
	struct pb_loan *loans; /* indexed by a span's first slot */

	uint64_t *busy; /* a bit for each slot */
	uint32_t free_count;
	uint32_t cursor; /* the search for free slots starts here */

	pthread_mutex_t lock; /* protects the fields below */
	TAILQ_HEAD(pb_release_list, pb_release) pending, spare;
	_Atomic uint32_t futex; /* is woken by each release */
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

/* pb_slots_lend() - Record that the application has @span, which fills @count slots. */
void pb_slots_lend(struct pb_slots *slots, const struct physbuf_span *span, uint32_t first,
		   uint32_t count);

/* pb_slots_release() - physbuf_feed_release(). */
int pb_slots_release(struct pb_slots *slots, const struct physbuf_span *span,
		     struct CUstream_st *stream);

/* pb_slots_reclaim() - Free the released slots whose streams are done with them. */
int pb_slots_reclaim(struct pb_slots *slots, const struct pb_cuda_scope *scope);

/*
 * pb_slots_wait() - Wait until a slot is free. Returns -ETIMEDOUT at @deadline.
 *
 * Returns -EINTR, with no message, within 50 ms of *@interrupted becoming true.
 */
int pb_slots_wait(struct pb_slots *slots, const struct pb_cuda_scope *scope, uint64_t deadline,
		  const _Atomic bool *interrupted);
