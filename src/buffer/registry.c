/* SPDX-License-Identifier: MIT */
/*
 * A sorted array. Whoever needs the handle itself takes the lock. Small copies cannot afford that,
 * so they read under a sequence count instead; the array is static so that such a read is always of
 * valid memory. Pages of it that are never used are never backed.
 *
 * The entries lie in the middle of the array, so that a change moves those on its shorter side. New
 * mappings come below earlier ones, and the heap and the stack lie beyond them, so those are few.
 */
#include "buffer/buffer.h"

#define SLOTS (2 * (size_t)PB_BUFFERS_MAX)

/* Acquire loads keep the second look at the count behind the reads; on x86 they are free. */
#define GET(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define SET(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)

enum {
	MEMCPY_READS = 1,
	MEMCPY_WRITES = 2
};

struct entry {
	uintptr_t outer_start; /* the outer range has the rounding and the guards */
	uintptr_t start, end;
	uint32_t memcpy_ok;
	uint32_t origin; /* a hash of its file, which an alias shares; 0 if it has none */
	struct physbuf *buf;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static size_t sequence;				  /* odd during a change */
static size_t first = SLOTS / 2, end = SLOTS / 2; /* of the entries that are in use */
static uintptr_t outer_ends[SLOTS]; /* apart, so that a search reads few cache lines */
static struct entry entries[SLOTS];

/* The first entry from @low to @high that ends after @address, or @high. No branch mispredicts. */
static inline size_t search(uintptr_t address, size_t low, size_t high)
{
	if (low >= high)
		return high;
	for (size_t n = high - low; n > 1; n -= n / 2)
		low += GET(outer_ends[low + n / 2 - 1]) <= address ? n / 2 : 0;
	return low + (GET(outer_ends[low]) <= address);
}

/* A thread mostly copies between the same buffers, and with 1,000 buffers a search takes 25 ns. */
static inline size_t search_from(size_t *hint, uintptr_t address, size_t low, size_t high)
{
	size_t i = *hint;

	if (i < low || i > high || (i > low && GET(outer_ends[i - 1]) > address) ||
	    (i < high && GET(outer_ends[i]) <= address))
		*hint = i = search(address, low, high);
	return i;
}

static void store(size_t i, const struct entry *entry, uintptr_t outer_end)
{
	SET(outer_ends[i], outer_end);
	SET(entries[i].outer_start, entry->outer_start);
	SET(entries[i].start, entry->start);
	SET(entries[i].end, entry->end);
	SET(entries[i].memcpy_ok, entry->memcpy_ok);
	SET(entries[i].origin, entry->origin);
	entries[i].buf = entry->buf;
}

/*
 * Inherited memory leaves the list, and so is pageable memory, unless memcpy() would be wrong for
 * it. Other threads of the parent may have held @lock to read, since a fork does not stop them.
 */
static void in_child(void)
{
	size_t kept = first;

	for (size_t i = first; i < end; i++) {
		if (entries[i].buf->inherit && entries[i].memcpy_ok)
			continue;
		entries[i].memcpy_ok = 0;
		pb_map_fill_fork_hole(&entries[i].buf->mem);
		store(kept++, &entries[i], outer_ends[i]);
	}
	end = kept;
	lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static const struct pb_fork_state fork_state = { PB_ORDER_REGISTRY, .child = in_child };

static void begin_change(void)
{
	pb_fork_lock(&fork_state);
	pthread_rwlock_wrlock(&lock);
}

static void end_change(void)
{
	pthread_rwlock_unlock(&lock);
	pb_fork_unlock(&fork_state);
}

/* Free a slot just before entry @index, and return it. */
static size_t open_gap(size_t index)
{
	if (end == SLOTS || (first && index - first < end - index)) {
		for (size_t i = first; i < index; i++)
			store(i - 1, &entries[i], outer_ends[i]);
		SET(first, first - 1);
		return index - 1;
	}
	for (size_t i = end; i > index; i--)
		store(i, &entries[i - 1], outer_ends[i - 1]);
	SET(end, end + 1);
	return index;
}

static void close_gap(size_t index)
{
	if (index - first < end - 1 - index) {
		for (; index > first; index--)
			store(index, &entries[index - 1], outer_ends[index - 1]);
		SET(first, first + 1);
	} else {
		for (; index + 1 < end; index++)
			store(index, &entries[index + 1], outer_ends[index + 1]);
		SET(end, end - 1);
	}
	entries[index].buf = NULL;
}

static struct entry entry_for(struct physbuf *buf, uintptr_t *outer_end)
{
	const struct pb_memory *mem = &buf->mem;
	struct entry entry = { .start = (uintptr_t)mem->data, .buf = buf };

	entry.end = entry.start + mem->size;
	if (buf->origin.device)
		entry.origin = (uint32_t)(buf->origin.inode << 1 ^ buf->origin.device << 20) | 1;

	/* The rest of a wrapped buffer's pages is the caller's. */
	entry.outer_start = mem->guard ? (uintptr_t)mem->map - mem->guard : entry.start;
	*outer_end = mem->guard ? (uintptr_t)mem->map + mem->map_size + mem->guard : entry.end;
	if (mem->gpu >= 0 || mem->gpu_bar)
		*outer_end = entry.start + mem->map_size;
	else if (!pb_memory_is_uncached(mem))
		entry.memcpy_ok = mem->readonly ? MEMCPY_READS : MEMCPY_READS | MEMCPY_WRITES;
	return entry;
}

int pb_registry_add(struct physbuf *buf, struct physbuf **other)
{
	uintptr_t outer_end;
	struct entry entry = entry_for(buf, &outer_end);
	size_t index;
	int ret = 0;

	begin_change();
	index = search(entry.outer_start, first, end);
	if (index < end && entries[index].outer_start < outer_end) {
		*other = entries[index].buf;
		(*other)->users++;
		ret = -EBUSY;
	} else if (end - first == PB_BUFFERS_MAX) {
		ret = pb_fail(-EMFILE,
			      "%d buffers are open, which is the limit; take small blocks "
			      "from a pool instead",
			      PB_BUFFERS_MAX);
	} else {
		SET(sequence, sequence + 1);
		store(open_gap(index), &entry, outer_end);
		SET(sequence, sequence + 1);
	}
	end_change();
	return ret;
}

void pb_registry_remove(struct physbuf *buf)
{
	size_t i;

	begin_change();
	i = search((uintptr_t)buf->mem.data, first, end);
	if (i < end && entries[i].buf == buf) {
		SET(sequence, sequence + 1);
		close_gap(i);
		SET(sequence, sequence + 1);
	}
	end_change();
}

void pb_registry_disable_fast_lookup(const struct physbuf *buf)
{
	begin_change();
	SET(entries[search((uintptr_t)buf->mem.data, first, end)].memcpy_ok, 0);
	end_change();
}

struct physbuf *pb_registry_hold(uintptr_t start, size_t size, uintptr_t *gap_start,
				 uintptr_t *gap_end)
{
	struct physbuf *buf = NULL;
	size_t i;

	/* Until the first change, no fork handler would reset @lock in a child. */
	if (!GET(sequence)) {
		*gap_start = 0;
		*gap_end = UINTPTR_MAX;
		return NULL;
	}
	pthread_rwlock_rdlock(&lock);
	i = search(start, first, end);
	*gap_start = i > first ? outer_ends[i - 1] : 0;
	*gap_end = i < end ? entries[i].outer_start : UINTPTR_MAX;
	if (*gap_end < start + size) {
		buf = entries[i].buf;
		buf->users++;
	}
	pthread_rwlock_unlock(&lock);
	return buf;
}

void pb_registry_release(struct physbuf *buf)
{
	if (buf)
		buf->users--;
}

/* Classify a range against entry @i, the first that ends after its start, or @n for none. */
static inline unsigned int classify(size_t i, size_t n, uintptr_t start, size_t size, bool is_dst)
{
	const struct entry *entry = &entries[i];

	if (i == n || GET(entry->outer_start) >= start + size)
		return is_dst ? PB_DST_OUTSIDE : PB_SRC_OUTSIDE;
	if (start >= GET(entry->start) && start + size <= GET(entry->end) &&
	    GET(entry->memcpy_ok) & (is_dst ? MEMCPY_WRITES : MEMCPY_READS))
		return 0;
	return PB_NEEDS_FULL_LOOKUP;
}

unsigned int pb_registry_fast_lookup(uintptr_t dst, uintptr_t src, size_t size)
{
	static _Thread_local size_t hints[2];
	size_t *hint = hints;
	size_t before = GET(sequence);
	size_t low = GET(first), n = GET(end);
	size_t i = search_from(hint, dst, low, n), j = search_from(hint + 1, src, low, n);
	unsigned int seen = classify(i, n, dst, size, true) | classify(j, n, src, size, false);

	if (!seen && i != j && GET(entries[i].origin) &&
	    GET(entries[i].origin) == GET(entries[j].origin))
		return PB_NEEDS_FULL_LOOKUP;
	return before % 2 || GET(sequence) != before ? PB_NEEDS_FULL_LOOKUP : seen;
}
