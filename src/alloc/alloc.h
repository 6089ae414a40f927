/* SPDX-License-Identifier: MIT */
/* What the pool and the heap are made of. A feed uses the deferred list too. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "cuda/cuda.h"

#define PB_ALLOCATOR_IN_CHILD "make another in the child"

/*
 * A list of memory that was freed on CUDA streams. Its owner knows each piece by an index. The
 * list is polled: a host function would stall the stream, and is never called after a fault.
 *
 * Any thread may use it. A @scope that may be NULL is the current context, and saves driver calls.
 */

struct pb_deferred_ops {
	void (*free)(void *owner, uint32_t index);

	/* Return true to free @older with @index, which comes next on its stream. May be NULL. */
	bool (*merge)(void *owner, uint32_t index, uint32_t older);

	size_t reaped_per_add;	/* for an owner that may never run out, and so never reap */
	bool frees_after_fault; /* which has stopped the stream for good */
};

struct pb_deferred {
	const struct pb_deferred_ops *ops;
	void *owner;
	pthread_mutex_t lock; /* is held around the calls of @ops for items on the list */
	TAILQ_HEAD(pb_deferred_items, pb_deferred_item) pending, spare;
	_Atomic size_t count;	/* of @pending */
	_Atomic uint32_t futex; /* the owner wakes it when memory is freed in another way */
};

void pb_deferred_init(struct pb_deferred *list, const struct pb_deferred_ops *ops, void *owner);

/* pb_deferred_reserve() - Create @count events for a new list, so that adding to it need not. */
int pb_deferred_reserve(struct pb_deferred *list, size_t count, const struct pb_cuda_scope *scope);

/* pb_deferred_destroy() - Wait for the streams, but do not free the items. Not for a child. */
void pb_deferred_destroy(struct pb_deferred *list, const struct pb_cuda_scope *scope);

/*
 * pb_deferred_add() - Free @index, a part of @buf, after the work now on @stream.
 *
 * A default stream, or PB_ALL_STREAMS, is that of @gpu, and of each other GPU that holds @buf or
 * has had a copy of it queued. If @gpu is -1, CUDA is not running and @index is freed at once.
 */
int pb_deferred_add(struct pb_deferred *list, uint32_t index, const struct physbuf *buf,
		    struct CUstream_st *stream, int gpu);

/* pb_deferred_reap() - Free those of the oldest @limit items whose streams are done with them. */
int pb_deferred_reap(struct pb_deferred *list, size_t limit, const struct pb_cuda_scope *scope);

/* pb_deferred_wait() - Repeat @take, which reaps, while it gives -EAGAIN and @deadline is ahead. */
int pb_deferred_wait(struct pb_deferred *list, int (*take)(void *argument), void *argument,
		     uint64_t deadline);

/*
 * An allocator of address ranges, by two-level segregated fit: free blocks are listed by size
 * class, and two bitmaps find the smallest class that is large enough. It never touches the
 * addresses that it manages. The caller does the locking.
 */

#define PB_TLSF_GRANULE 256 /* every block's address and size are multiples of this */
#define PB_TLSF_LEVELS 40   /* enough for 2^52 bytes */

/* Starts as { 0 }. Blocks are known by their index, and 0 means none. */
struct pb_tlsf {
	struct pb_tlsf_block *blocks;
	uint32_t *buckets; /* a hash table of allocated blocks by address, with @capacity chains */
	uint32_t capacity;
	uint32_t spare, spare_count; /* the entries of @blocks that are unused */

	size_t size, used; /* in bytes */
	size_t allocations;

	uint64_t levels; /* a bit for each word of @classes that is not 0 */
	uint64_t classes[PB_TLSF_LEVELS];
	uint32_t lists[PB_TLSF_LEVELS * 64];
};

void pb_tlsf_destroy(struct pb_tlsf *tlsf);

/* pb_tlsf_add() - Add the whole granules in a range. No allocation ever spans two regions. */
int pb_tlsf_add(struct pb_tlsf *tlsf, uintptr_t start, size_t size, uint32_t *region);

/* pb_tlsf_remove() - Remove @region if nothing in it is allocated, and return whether it was. */
bool pb_tlsf_remove(struct pb_tlsf *tlsf, uint32_t region);

/*
 * pb_tlsf_alloc() - Allocate @size bytes, at a multiple of @alignment, which is a power of two.
 *
 * Return: 0; -ENOSPC, with no message, if no free block can hold them; -ENOMEM.
 */
int pb_tlsf_alloc(struct pb_tlsf *tlsf, uintptr_t *address, size_t size, size_t alignment);

/*
 * pb_tlsf_detach() - The first half of a free. Returns the block allocated at @address, or 0.
 *
 * The block stays in use, but is not found again. Pass it to one of the next two functions.
 */
uint32_t pb_tlsf_detach(struct pb_tlsf *tlsf, uintptr_t address);
void pb_tlsf_attach(struct pb_tlsf *tlsf, uint32_t index);
void pb_tlsf_free(struct pb_tlsf *tlsf, uint32_t index);

/* pb_tlsf_block_size() - The size of @block, which is 0 for block 0. */
size_t pb_tlsf_block_size(const struct pb_tlsf *tlsf, uint32_t block);
size_t pb_tlsf_largest_free(const struct pb_tlsf *tlsf);
