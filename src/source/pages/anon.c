/* SPDX-License-Identifier: MIT */
/* Anonymous memory: private, on transparent huge pages where possible, or shared under a name. */
#include <sys/mman.h>

#include "source/pages/pages.h"

static int create_shared(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	size_t page = pb_page_size();
	int ret;

	if (spec->page > page || (spec->contiguous && spec->size > page))
		return pb_fail(-EOPNOTSUPP,
			       "a named buffer can be %s only on hugetlb pages; ask for huge:%s",
			       spec->contiguous ? "contiguous" : "given a fixed page size",
			       PB_SIZE_SPEC(spec->size));

	ret = pb_check_mount_capacity(PB_SHM_DIRECTORY, spec->size);
	ret = ret ?: pb_check_memory_capacity(PB_LIVE, spec->size, node);
	ret = ret ?: pb_shm_create_unlinked(PB_SHM_DIRECTORY, spec->size);
	return ret < 0 ? ret : pb_shared_map(mem, ret, spec->size, page, node);
}

/* Unmap the padding that filled the last huge page, and move the guard page to the new end. */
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
		return pb_contiguous_alloc(mem, spec, page, node, false);

	ret = pb_anon_alloc(mem, pb_round_up(spec->size, page), page, node, true);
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
