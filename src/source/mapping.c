/* SPDX-License-Identifier: MIT */
#include "source/mapping.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/size.h"

#define UNBACKED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define TRIES 64

int pb_map_reserve(struct pb_memory *mem, size_t size, size_t align)
{
	size_t guard = pb_page_size(), slack = MAX(align, guard) - guard, before;
	char *space = mmap(NULL, size + 2 * guard + slack, PROT_NONE, UNBACKED, -1, 0);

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
	int prot = mem->readonly ? PROT_READ : PROT_READ | PROT_WRITE;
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
		if (mmap(mem->map, size, prot, flags | MAP_FIXED_NOREPLACE, fd, offset) !=
		    MAP_FAILED)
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
	munmap((char *)mem->map - mem->guard, mem->map_size + 2 * mem->guard);
	mem->map = NULL;
}

void pb_map_fill_fork_hole(const struct pb_memory *mem)
{
	/* This fails, as it should, where the child did inherit the mapping. */
	if (mem->guard)
		(void)mmap(mem->map, mem->map_size, PROT_NONE, UNBACKED | MAP_FIXED_NOREPLACE, -1,
			   0);
}
