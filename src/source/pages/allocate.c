/* SPDX-License-Identifier: MIT */
#include "source/pages/pages.h"

#include <sys/mman.h>

void pb_pages_release(struct pb_memory *mem)
{
	pb_unpin(mem, false);
	pb_unmap(mem);
	if (mem->fd >= 0)
		pb_close(mem->fd);
	mem->fd = -1;
}

static int release_on_error(struct pb_memory *mem, int error)
{
	if (error)
		pb_pages_release(mem);
	return error;
}

int pb_anon_alloc(struct pb_memory *mem, size_t size, size_t page, int node, bool lock)
{
	size_t thp = page > pb_page_size() ? page : 0;
	int ret = pb_check_memory_capacity(PB_LIVE, size, node) ?: pb_map_reserve(mem, size, page);

	if (ret)
		return ret;
	mem->page_size = pb_page_size();

	/* Ignore a failure, since pb_populate() finds out which page size the kernel gave. */
	madvise(mem->map, size, thp ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	ret = pb_set_placement(mem, node);
	if (!ret && lock)
		pb_mlock(mem);

	/* Allow access last, or mlockall(MCL_FUTURE) would fault the pages in too early. */
	if (!ret && mprotect(mem->map, size, PROT_READ | PROT_WRITE))
		ret = pb_fail(-errno,
			      "cannot allocate %s: %m; check ulimit -d and vm.overcommit_memory",
			      PB_SIZE(size));

	/* Without MLOCK_ONFAULT, mlockall(MCL_FUTURE) may have allocated the pages already. */
	return release_on_error(
		mem,
		ret ?: pb_populate(mem, thp, PB_POPULATE_WRITE | (lock ? PB_POPULATE_NEW : 0)));
}

static int map_shared(struct pb_memory *mem, int fd, size_t size, size_t page, int node, int flags)
{
	mem->fd = fd;
	mem->page_size = page;
	mem->locked = page > pb_page_size(); /* huge pages are never swapped */
	return pb_map(mem, size, page, MAP_SHARED | flags, fd, 0) ?: pb_set_placement(mem, node);
}

int pb_shared_map(struct pb_memory *mem, int fd, size_t size, size_t page, int node)
{
	int ret = map_shared(mem, fd, pb_round_up(size, page), page, node, 0);
	struct stat status;
	unsigned int flags = PB_POPULATE_WRITE;

	if (!ret && page == pb_page_size() && !fstat(fd, &status))
		flags |= status.st_blocks ? PB_POPULATE_READ : PB_POPULATE_NEW;
	if (!ret && !mem->locked)
		pb_mlock(mem);
	return release_on_error(mem, ret ?: pb_populate(mem, 0, flags));
}

/* Huge pages are always in a file, so that they can be mapped a second time. */
static int create_huge_file(size_t size, size_t page, bool named)
{
	unsigned int shift = (unsigned int)__builtin_ctzl(page);
	const char *directory;
	int fd, ret;

	if (named) {
		ret = pb_huge_directory(&directory, page);
		ret = ret ?: pb_check_mount_capacity(directory, size);
		return ret ?: pb_shm_create_unlinked(directory, size);
	}

	fd = PB_CLOFORK(
		memfd_create("physbuf", MFD_CLOEXEC | MFD_HUGETLB | shift << MAP_HUGE_SHIFT));
	if (fd < 0)
		return pb_fail(-errno, "cannot make a file of %s pages: %m; check ulimit -n",
			       PB_SIZE(page));
	return pb_size_new_file(fd, size);
}

int pb_huge_map(struct pb_memory *mem, size_t size, size_t page, int node, bool named, int flags)
{
	int fd = create_huge_file(size, page, named);

	return fd < 0 ? fd : release_on_error(mem, map_shared(mem, fd, size, page, node, flags));
}

int pb_huge_alloc(struct pb_memory *mem, size_t size, size_t page, int node, bool named)
{
	struct pb_saved_error failure;
	int ret = pb_check_pool_capacity(PB_LIVE, size, page, node);

	if (ret)
		return ret;
	ret = pb_huge_map(mem, size, page, node, named, 0) ?:
							     pb_populate(mem, 0, PB_POPULATE_WRITE);
	if (!ret)
		return 0;

	/* Another process may have taken the pages. If so, the check now gives a better message. */
	pb_pages_release(mem);
	pb_error_save(&failure);
	if (ret == -ENOMEM && pb_check_pool_capacity(PB_LIVE, size, page, node) == -ENOMEM)
		return ret;
	pb_error_restore(&failure);
	if (ret == -ENOMEM && !named)
		return pb_fail(
			ret,
			"cannot get %zu pages of %s, though the pool seems to have them (%s); "
			"check for a cpuset or a container's limit, or raise nr_hugepages",
			size / page, PB_SIZE(page), physbuf_error());
	return ret;
}
