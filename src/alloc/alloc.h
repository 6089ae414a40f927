/* SPDX-License-Identifier: MIT */
/* What the pool and the heap are made of. */
#pragma once

#include "cuda/cuda.h"

/*
 * An event that tells when a stream is done with memory that was given back on it. The owner polls
 * it: a host function would stall the stream, and is never called after a fault.
 *
 * @scope is the context that is current. Where it may be NULL, passing it only saves driver calls.
 */

/* Starts as { 0 }. It follows the stream to whichever GPU that is on. */
struct pb_stream_event {
	struct CUevent_st *event;
	int gpu;
	uint64_t epoch; /* of the context that @event belongs to */
};

/* pb_stream_event_prepare() - Create the event for @scope now, so that recording does not. */
int pb_stream_event_prepare(struct pb_stream_event *event, const struct pb_cuda_scope *scope);

/*
 * pb_stream_event_record() - Mark the work that is queued on @stream now.
 *
 * @scope is from pb_enter_stream(), and must not be foreign: the application can destroy its own
 * context at any time, so wait for such a stream instead.
 */
int pb_stream_event_record(struct pb_stream_event *event, const struct pb_cuda_scope *scope,
			   struct CUstream_st *stream);

/* pb_stream_event_done() - 1 if that work has ended, 0 if not yet, or a negative errno. */
int pb_stream_event_done(const struct pb_stream_event *event, const struct pb_cuda_scope *scope);

/* pb_stream_event_destroy() - Wait for that work, and free the event. */
void pb_stream_event_destroy(struct pb_stream_event *event, const struct pb_cuda_scope *scope);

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
 * The block stays in use, but is not found again. Pass it to pb_tlsf_free().
 */
uint32_t pb_tlsf_detach(struct pb_tlsf *tlsf, uintptr_t address);
void pb_tlsf_free(struct pb_tlsf *tlsf, uint32_t index);

/* pb_tlsf_block_size() - The size of @block, which is 0 for block 0. */
size_t pb_tlsf_block_size(const struct pb_tlsf *tlsf, uint32_t block);
size_t pb_tlsf_largest_free(const struct pb_tlsf *tlsf);
