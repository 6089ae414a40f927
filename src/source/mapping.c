/* SPDX-License-Identifier: MIT */
#include "source/source.h"

#include <sys/mman.h>

#define UNBACKED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define TRIES 64

/* What pb_map() made for calls that are still in progress. Any more than these stay in a child. */
static struct unowned {
	void *_Atomic map;
	size_t size;
} unowned[64];

static void unmap_unowned(void)
{
	for (struct unowned *entry = unowned; entry < unowned + ARRAY_SIZE(unowned); entry++)
		if (entry->map)
			munmap(atomic_exchange(&entry->map, NULL), entry->size);
}

static const struct pb_fork_state fork_state = { PB_ORDER_MAPPINGS, .child = unmap_unowned };

static struct unowned *replace_unowned(void *old, void *new)
{
	for (struct unowned *entry = unowned; entry < unowned + ARRAY_SIZE(unowned); entry++)
		if (atomic_compare_exchange_strong(&entry->map, &(void *){ old }, new))
			return entry;
	return NULL;
}

static bool map_unowned(const struct pb_memory *mem, int flags, int fd, off_t offset)
{
	int prot = mem->readonly ? PROT_READ : PROT_READ | PROT_WRITE;
	struct unowned *entry;
	bool mapped;

	pb_fork_register(&fork_state);
	pb_fork_block();
	mapped = mmap(mem->map, mem->map_size, prot, flags, fd, offset) != MAP_FAILED;
	entry = mapped ? replace_unowned(NULL, mem->map) : NULL;
	if (entry)
		entry->size = mem->map_size;
	pb_fork_unblock();
	return mapped;
}

void pb_map_set_owned(const struct pb_memory *mem)
{
	replace_unowned(mem->map, NULL);
}

void pb_map_dontfork(const struct pb_memory *mem)
{
	/* If this fails, a child merely keeps the mapping. */
	if (mem->guard)
		madvise(mem->map, mem->map_size, MADV_DONTFORK);
}

int pb_map_reserve(struct pb_memory *mem, size_t size, size_t align)
{
	size_t guard = pb_page_size(), slack = MAX(align, guard) - guard, before;
	size_t total = pb_clamp_size((uint64_t)size + 2 * guard + slack);
	char *space = mmap(NULL, total, PROT_NONE, UNBACKED, -1, 0);

	if (space == MAP_FAILED)
		return pb_fail(-errno,
			       "cannot find %s of address space: %m; ask for less, or "
			       "check ulimit -v and vm.max_map_count",
			       PB_SIZE(size));

	before = -((uintptr_t)space + guard) & (MAX(align, guard) - 1);
	if (before)
		munmap(space, before);
	if (slack > before)
		munmap(space + before + size + 2 * guard, slack - before);

	mem->map = space + before + guard;
	mem->map_size = size;
	mem->guard = guard;
	return 0;
}

int pb_map(struct pb_memory *mem, size_t size, size_t align, int flags, int fd, off_t offset)
{
	int ret;

	/*
	 * Avoid MAP_FIXED. When a driver rejects the mapping, the kernel may or may not have
	 * removed the old one, and clean-up could then unmap what another thread has mapped into
	 * the hole. So unmap first, and start again if another thread takes the address.
	 */
	for (int tries = 0; tries < TRIES; tries++) {
		ret = pb_map_reserve(mem, size, align);
		if (ret)
			return ret;
		if (munmap(mem->map, size)) {
			ret = -errno;
			pb_unmap(mem);
			break;
		}
		if (map_unowned(mem, flags | MAP_FIXED_NOREPLACE, fd, offset))
			return 0;

		ret = -errno;
		munmap((char *)mem->map - mem->guard, mem->guard);
		munmap((char *)mem->map + size, mem->guard);
		if (ret != -EEXIST)
			break;
	}

	mem->map = NULL;
	errno = -ret;
	return pb_fail(ret, "cannot map %s: %m", PB_SIZE(size));
}

void pb_unmap(struct pb_memory *mem)
{
	if (!mem->map)
		return;
	pb_fork_block();
	replace_unowned(mem->map, NULL);
	munmap((char *)mem->map - mem->guard, mem->map_size + 2 * mem->guard);
	pb_fork_unblock();
	mem->map = NULL;
}

void pb_map_fill_fork_hole(const struct pb_memory *mem)
{
	/* This fails, as it should, where the child did inherit the mapping. */
	if (mem->guard)
		(void)mmap(mem->map, mem->map_size, PROT_NONE, UNBACKED | MAP_FIXED_NOREPLACE, -1,
			   0);
}
