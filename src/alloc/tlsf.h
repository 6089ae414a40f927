/* SPDX-License-Identifier: MIT */
/*
 * An allocator of address ranges, by two-level segregated fit: free blocks are listed by size
 * class, and two bitmaps find the smallest class that is large enough. It never touches the
 * addresses that it manages. The caller does the locking.
 */
#pragma once

#include "base/util.h"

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
