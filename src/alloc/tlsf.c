/* SPDX-License-Identifier: MIT */
#include "alloc/alloc.h"

#define NO_CLASS (PB_TLSF_LEVELS * 64U)
#define NOT_FREE UINT32_MAX /* in a block's @prev */
#define FIRST_CAPACITY 1024
#define SMALL_SIZE (128 * KIB)

struct pb_tlsf_block {
	uintptr_t address;
	size_t size;
	uint32_t below, above; /* its neighbours in its region */
	uint32_t prev, next;   /* in its free list; @next also in a hash chain or the spare list */
};

/* Each power of two is split into 64 classes, so blocks of one class differ by under 2%. */
static unsigned int class_of(size_t size)
{
	uint64_t granules = size / PB_TLSF_GRANULE;
	unsigned int shift = 57 - (unsigned int)__builtin_clzll(granules | 64);

	return 64 * shift + (unsigned int)(granules >> shift);
}

/* The first class from @class on that has a free block, or NO_CLASS. */
static unsigned int next_class(const struct pb_tlsf *tlsf, unsigned int class)
{
	unsigned int level = class / 64;
	uint64_t bits = class < NO_CLASS ? tlsf->classes[level] >> class % 64 : 0;

	if (bits)
		return class + (unsigned int)__builtin_ctzll(bits);
	bits = tlsf->levels >> (level + 1);
	if (!bits)
		return NO_CLASS;
	level += 1 + (unsigned int)__builtin_ctzll(bits);
	return 64 * level + (unsigned int)__builtin_ctzll(tlsf->classes[level]);
}

static bool is_free(const struct pb_tlsf *tlsf, uint32_t index)
{
	return index && tlsf->blocks[index].prev != NOT_FREE;
}

/* Entry 0 absorbs the writes to a neighbour that does not exist. */
static void list_free(struct pb_tlsf *tlsf, uint32_t index)
{
	struct pb_tlsf_block *block = &tlsf->blocks[index];
	unsigned int class = class_of(block->size);

	block->prev = 0;
	block->next = tlsf->lists[class];
	tlsf->blocks[block->next].prev = tlsf->lists[class] = index;
	tlsf->classes[class / 64] |= (uint64_t)1 << class % 64;
	tlsf->levels |= (uint64_t)1 << class / 64;
}

static void unlist_free(struct pb_tlsf *tlsf, uint32_t index)
{
	struct pb_tlsf_block *block = &tlsf->blocks[index];
	unsigned int class = class_of(block->size);

	tlsf->blocks[block->next].prev = block->prev;
	*(block->prev ? &tlsf->blocks[block->prev].next : &tlsf->lists[class]) = block->next;
	block->prev = NOT_FREE;
	if (tlsf->lists[class])
		return;
	tlsf->classes[class / 64] &= ~((uint64_t)1 << class % 64);
	if (!tlsf->classes[class / 64])
		tlsf->levels &= ~((uint64_t)1 << class / 64);
}

static void put_spare(struct pb_tlsf *tlsf, uint32_t index)
{
	tlsf->blocks[index].next = tlsf->spare;
	tlsf->spare = index;
	tlsf->spare_count++;
}

static uint32_t get_spare(struct pb_tlsf *tlsf)
{
	uint32_t index = tlsf->spare;

	tlsf->spare = tlsf->blocks[index].next;
	tlsf->spare_count--;
	return index;
}

static uint32_t *bucket_of(const struct pb_tlsf *tlsf, uintptr_t address)
{
	uint64_t hash = address / PB_TLSF_GRANULE * 0x9e3779b97f4a7c15ULL;

	return &tlsf->buckets[(hash >> 32) * tlsf->capacity >> 32];
}

void pb_tlsf_attach(struct pb_tlsf *tlsf, uint32_t index)
{
	uint32_t *bucket = bucket_of(tlsf, tlsf->blocks[index].address);

	tlsf->blocks[index].next = *bucket;
	*bucket = index;
}

uint32_t pb_tlsf_detach(struct pb_tlsf *tlsf, uintptr_t address)
{
	uint32_t *link = bucket_of(tlsf, address), index;

	while ((index = *link) && tlsf->blocks[index].address != address)
		link = &tlsf->blocks[index].next;
	if (index)
		*link = tlsf->blocks[index].next;
	return index;
}

/* Double the tables. */
static int grow(struct pb_tlsf *tlsf)
{
	uint32_t old_capacity = tlsf->capacity, *old_buckets = tlsf->buckets;
	uint32_t capacity = old_capacity ? 2 * old_capacity : FIRST_CAPACITY;
	uint32_t *buckets = capacity ? calloc(capacity, sizeof(*buckets)) : NULL;
	struct pb_tlsf_block *blocks =
		buckets ? realloc(tlsf->blocks, capacity * sizeof(*blocks)) : NULL;

	if (!blocks) {
		free(buckets);
		return pb_fail(-ENOMEM, "out of memory to track more than %zu allocations",
			       tlsf->allocations);
	}
	tlsf->blocks = blocks;
	tlsf->buckets = buckets;
	tlsf->capacity = capacity;
	blocks[0] = (struct pb_tlsf_block){ 0 };
	for (uint32_t index = capacity - 1; index >= MAX(old_capacity, 1); index--)
		put_spare(tlsf, index);

	for (uint32_t i = 0; i < old_capacity; i++) {
		for (uint32_t index = old_buckets[i], next; index; index = next) {
			next = blocks[index].next;
			pb_tlsf_attach(tlsf, index);
		}
	}
	free(old_buckets);
	return 0;
}

/* Cut a block that is in no list after @size bytes, and return the upper part. */
static uint32_t split(struct pb_tlsf *tlsf, uint32_t index, size_t size)
{
	struct pb_tlsf_block *block = &tlsf->blocks[index];
	uint32_t upper = get_spare(tlsf);

	tlsf->blocks[upper] = (struct pb_tlsf_block){ .address = block->address + size,
						      .size = block->size - size,
						      .below = index,
						      .above = block->above,
						      .prev = NOT_FREE };
	tlsf->blocks[block->above].below = upper;
	block->above = upper;
	block->size = size;
	return upper;
}

/* The lower block survives, so the first block of a region keeps its index. */
static void merge_with_above(struct pb_tlsf *tlsf, uint32_t index)
{
	struct pb_tlsf_block *block = &tlsf->blocks[index];
	uint32_t upper = block->above;

	block->size += tlsf->blocks[upper].size;
	block->above = tlsf->blocks[upper].above;
	tlsf->blocks[block->above].below = index;
	put_spare(tlsf, upper);
}

static bool fits(const struct pb_tlsf_block *block, size_t size, size_t alignment)
{
	return (-block->address & (alignment - 1)) + size <= block->size;
}

/*
 * Only the first block of each list is tried at first, and for the default alignment one of the
 * first two fits. Whole lists are searched only before giving up.
 */
static uint32_t find_free(const struct pb_tlsf *tlsf, size_t size, size_t alignment)
{
	unsigned int first = next_class(tlsf, class_of(size));

	for (unsigned int class = first; class < NO_CLASS; class = next_class(tlsf, class + 1))
		if (fits(&tlsf->blocks[tlsf->lists[class]], size, alignment))
			return tlsf->lists[class];
	for (unsigned int class = first; class < NO_CLASS; class = next_class(tlsf, class + 1))
		for (uint32_t index = tlsf->lists[class]; index; index = tlsf->blocks[index].next)
			if (fits(&tlsf->blocks[index], size, alignment))
				return index;
	return 0;
}

/*
 * Where in a free block to allocate. A small allocation goes beside the smaller neighbour and a
 * large one beside the larger, so that small ones do not end up between large holes. Under random
 * churn, the first failure then comes at 82% full, not at 79%.
 */
static size_t choose_offset(const struct pb_tlsf *tlsf, uint32_t index, size_t size,
			    size_t alignment)
{
	const struct pb_tlsf_block *block = &tlsf->blocks[index];
	size_t below = tlsf->blocks[block->below].size, above = tlsf->blocks[block->above].size;

	if (size < SMALL_SIZE ? above < below : above > below)
		return block->size - size -
		       ((block->address + block->size - size) & (alignment - 1));
	return -block->address & (alignment - 1);
}

int pb_tlsf_alloc(struct pb_tlsf *tlsf, uintptr_t *address, size_t size, size_t alignment)
{
	size_t rounded = pb_round_up(size, PB_TLSF_GRANULE);
	uint32_t index = size <= tlsf->size ? find_free(tlsf, rounded, alignment) : 0;
	size_t offset;

	if (!index)
		return -ENOSPC;
	if (unlikely(tlsf->spare_count < 2) && grow(tlsf))
		return -ENOMEM;

	unlist_free(tlsf, index);
	offset = choose_offset(tlsf, index, rounded, alignment);
	if (offset) {
		uint32_t lower = index;

		index = split(tlsf, lower, offset);
		list_free(tlsf, lower);
	}
	if (tlsf->blocks[index].size > rounded)
		list_free(tlsf, split(tlsf, index, rounded));

	pb_tlsf_attach(tlsf, index);
	tlsf->used += rounded;
	tlsf->allocations++;
	*address = tlsf->blocks[index].address;
	return 0;
}

void pb_tlsf_free(struct pb_tlsf *tlsf, uint32_t index)
{
	uint32_t below = tlsf->blocks[index].below, above = tlsf->blocks[index].above;

	tlsf->used -= tlsf->blocks[index].size;
	tlsf->allocations--;
	if (is_free(tlsf, above)) {
		unlist_free(tlsf, above);
		merge_with_above(tlsf, index);
	}
	if (is_free(tlsf, below)) {
		unlist_free(tlsf, below);
		merge_with_above(tlsf, below);
		index = below;
	}
	list_free(tlsf, index);
}

int pb_tlsf_add(struct pb_tlsf *tlsf, uintptr_t start, size_t size, uint32_t *region)
{
	uintptr_t first = pb_round_up(start, PB_TLSF_GRANULE);
	uintptr_t end = pb_round_down(start + size, PB_TLSF_GRANULE);

	if (end <= first)
		return pb_fail(-EINVAL,
			       "%zu bytes at %p hold no aligned block of %d; use a larger buffer",
			       size, (void *)start, PB_TLSF_GRANULE);
	if (!tlsf->spare_count && grow(tlsf))
		return -ENOMEM;
	*region = get_spare(tlsf);
	tlsf->blocks[*region] = (struct pb_tlsf_block){ .address = first, .size = end - first };
	tlsf->size += end - first;
	list_free(tlsf, *region);
	return 0;
}

bool pb_tlsf_remove(struct pb_tlsf *tlsf, uint32_t region)
{
	if (!is_free(tlsf, region) || tlsf->blocks[region].above)
		return false;
	tlsf->size -= tlsf->blocks[region].size;
	unlist_free(tlsf, region);
	put_spare(tlsf, region);
	return true;
}

size_t pb_tlsf_block_size(const struct pb_tlsf *tlsf, uint32_t block)
{
	return tlsf->blocks[block].size;
}

size_t pb_tlsf_largest_free(const struct pb_tlsf *tlsf)
{
	size_t largest = 0;
	int level;

	if (!tlsf->levels)
		return 0;
	level = 63 - __builtin_clzll(tlsf->levels);
	for (uint32_t index = tlsf->lists[64 * level + 63 - __builtin_clzll(tlsf->classes[level])];
	     index; index = tlsf->blocks[index].next)
		largest = MAX(largest, tlsf->blocks[index].size);
	return largest;
}

void pb_tlsf_destroy(struct pb_tlsf *tlsf)
{
	free(tlsf->blocks);
	free(tlsf->buckets);
}
