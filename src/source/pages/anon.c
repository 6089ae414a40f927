/* SPDX-License-Identifier: MIT */
/* Ordinary pages: private and transparently huge where possible, or shared under a name. */
#include <sys/mman.h>

#include "base/error.h"
#include "base/size.h"
#include "source/mapping.h"
#include "source/pages/capacity.h"
#include "source/pages/contiguous.h"
#include "source/pages/pages.h"
#include "source/pages/populate.h"
#include "source/shm.h"
#include "system/read.h"

int pb_anon_take(struct pb_memory *mem, size_t size, size_t page, int node, bool lock)
{
	size_t thp = page > pb_page_size() ? page : 0;
	int ret = pb_check_memory_room(PB_LIVE, size, node);

	if (!ret)
		ret = pb_map_space(mem, size, page);
	if (ret)
		return ret;
	mem->source = &pb_anon_source;
	mem->page_size = pb_page_size();

	/* The advice may fail, since what was got is found out afterwards. */
	madvise(mem->map, size, thp ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	ret = pb_place(mem, node);
	if (ret)
		goto err_release;
	if (lock)
		pb_mlock(mem);

	/* Only now, or mlockall(MCL_FUTURE) would have faulted it in before all of the above. */
	if (mprotect(mem->map, size, PROT_READ | PROT_WRITE)) {
		ret = pb_fail(-errno,
			      "cannot allocate %s: %m; check ulimit -d and vm.overcommit_memory",
			      PB_SIZE(size));
		goto err_release;
	}
	ret = pb_populate(mem, thp);
	if (!ret)
		return 0;

err_release:
	pb_pages_release(mem);
	return ret;
}

int pb_shared_take(struct pb_memory *mem, int fd, size_t size, size_t page, int node)
{
	bool huge = page > pb_page_size();
	int ret;

	mem->source = huge ? &pb_huge_source : &pb_anon_source;
	mem->fd = fd;
	mem->page_size = page;
	mem->locked = huge;

	ret = pb_map(mem, pb_round_up(size, page), page, MAP_SHARED, fd, 0);
	if (!ret)
		ret = pb_place(mem, node);
	if (!ret && !huge)
		pb_mlock(mem);
	if (!ret)
		ret = pb_populate(mem, 0);
	if (ret)
		pb_pages_release(mem);
	return ret;
}

static int create_shared(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	size_t page = pb_page_size();
	int ret;

	if (spec->page > page || (spec->contiguous && spec->size > page))
		return pb_fail(-EOPNOTSUPP,
			       "a named buffer can be %s only on hugetlb pages; ask for huge:%s",
			       spec->contiguous ? "contiguous" : "sure of its page size",
			       PB_SIZE_SPEC(spec->size));

	ret = pb_check_folder_room(PB_SHM_DIRECTORY, spec->size);
	if (!ret)
		ret = pb_check_memory_room(PB_LIVE, spec->size, node);
	if (!ret)
		ret = pb_shm_create_unlinked(PB_SHM_DIRECTORY, spec->size);
	return ret < 0 ? ret : pb_shared_take(mem, ret, spec->size, page, node);
}

/* Give back what was added to fill a last huge page, and move the guard up. */
static int trim(struct pb_memory *mem, size_t size)
{
	char *end = (char *)mem->map + size;

	if (size == mem->map_size)
		return 0;
	if (mmap(end, mem->guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
		    MAP_FAILED ||
	    munmap(end + mem->guard, mem->map_size - size))
		return pb_fail(-errno, "cannot trim the buffer to %s: %m; check vm.max_map_count",
			       PB_SIZE(size));
	mem->map_size = size;
	return 0;
}

static int choose_page(size_t *page, const struct pb_spec *spec)
{
	size_t base = pb_page_size();
	struct pb_thp thp;

	*page = base;
	if (spec->page == base || (!spec->page && spec->size <= base))
		return 0;

	pb_thp_read(&thp, PB_LIVE);
	if (spec->page && spec->page != thp.page)
		return pb_fail(-EINVAL,
			       "anon memory has no pages of %s here; leave page= out, or ask for "
			       "huge:%s",
			       PB_SIZE(spec->page), PB_SIZE_SPEC(spec->size));
	if (spec->page && !thp.enabled)
		return pb_fail(-EOPNOTSUPP,
			       "page=%s needs transparent huge pages, which are off; "
			       "echo madvise > %s",
			       PB_SIZE_SPEC(spec->page), thp.path);
	if (thp.enabled && (spec->page || spec->contiguous || spec->size >= thp.page))
		*page = thp.page;
	return 0;
}

int pb_anon_create(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	size_t page;
	int ret = choose_page(&page, spec);

	if (ret)
		return ret;
	if (spec->name[0])
		return create_shared(mem, spec, node);
	if (spec->contiguous)
		return pb_contiguous_anon(mem, spec, page, node);

	ret = pb_anon_take(mem, pb_round_up(spec->size, page), page, node, true);
	if (ret || mem->page_size == page)
		return ret;

	if (spec->page)
		ret = pb_fail(-ENOMEM,
			      "the kernel could not give all of %s as transparent pages of %s; "
			      "echo 1 > /proc/sys/vm/compact_memory, or ask for huge:%s",
			      PB_SIZE(spec->size), PB_SIZE(page), PB_SIZE_SPEC(spec->size));
	else
		ret = trim(mem, pb_round_up(spec->size, mem->page_size));
	if (ret)
		pb_pages_release(mem);
	return ret;
}
