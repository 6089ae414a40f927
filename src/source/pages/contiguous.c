/* SPDX-License-Identifier: MIT */
/* Allocate more pages than needed, sort them by address, and map a run of adjacent ones. */
#include "source/pages/pages.h"

#include <fcntl.h>
#include <sys/mman.h>

struct search {
	const struct pb_spec *spec;
	size_t page;
	int node;
	size_t wanted; /* pages in the result */
	size_t most;   /* the limit on candidate pages */
	size_t longest;
	int pagemap;
	bool hugetlb;
};

static int by_address(const void *a, const void *b)
{
	const struct pb_page_frame *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

size_t pb_find_run(struct pb_page_frame *frames, size_t count, size_t page, size_t wanted,
		   size_t *first)
{
	size_t longest = 0, length = 0;

	qsort(frames, count, sizeof(*frames), by_address);
	for (size_t i = 0; i < count && longest < wanted; i++) {
		if (!frames[i].address)
			continue;
		length = length && frames[i].address == frames[i - 1].address + page ? length + 1 :
										       1;
		if (length > longest) {
			longest = length;
			*first = i + 1 - length;
		}
	}
	return longest;
}

/* These addresses are only hints, since nothing is pinned yet. */
static int read_frames(const struct search *search, const struct pb_memory *candidates,
		       struct pb_page_frame *frames, size_t count)
{
	size_t span = search->page - pb_page_size();

	for (size_t i = 0; i < count; i++) {
		const char *start = (char *)candidates->map + i * search->page;
		uint64_t head, tail;
		int ret = pb_pagemap_read(search->pagemap, start, 1, &head);

		ret = ret ?: pb_pagemap_read(search->pagemap, start + span, 1, &tail);
		if (ret)
			return ret;
		/* Skip a block that got base pages in place of a transparent huge page. */
		frames[i].address = head % search->page || tail != head + span ? 0 : head;
		frames[i].offset = i * search->page;
	}
	return 0;
}

/*
 * Mapping the candidate pages in a new order would leave their file out of order, and so every
 * other mapping of it. Move them to a new file instead: the pool allocates the most recently freed
 * page first, and in the last round it has no other.
 */
static int gather_huge(const struct search *search, struct pb_memory *mem,
		       const struct pb_memory *candidates, const struct pb_page_frame *run)
{
	size_t page = search->page;
	int node = pb_node_of((char *)candidates->map + run->offset, page, page);
	int ret = pb_huge_map(mem, search->wanted * page, page,
			      search->node < 0 ? node : search->node, search->spec->name[0],
			      MAP_NORESERVE);

	for (size_t i = 0; i < search->wanted && !ret; i++) {
		if (fallocate(candidates->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			      (off_t)run[i].offset, (off_t)page))
			return pb_fail(-errno, "cannot return a huge page to its pool: %m");
		if (madvise((char *)mem->map + i * page, page, MADV_POPULATE_WRITE))
			return 1;
	}
	return ret;
}

static int gather_anon(const struct search *search, struct pb_memory *mem,
		       const struct pb_memory *candidates, const struct pb_page_frame *run)
{
	size_t page = search->page;
	int ret = pb_map_reserve(mem, search->wanted * page, page);

	if (ret)
		return ret;
	/* MREMAP_DONTUNMAP leaves no hole into which another thread could map something. */
	for (size_t i = 0; i < search->wanted; i++)
		if (mremap((char *)candidates->map + run[i].offset, page, page,
			   MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
			   (char *)mem->map + i * page) == MAP_FAILED)
			return pb_fail(-errno,
				       "cannot put %zu pages in order: %m; check "
				       "vm.max_map_count, or use larger pages",
				       search->wanted);

	mem->page_size = page;
	mem->node = candidates->node >= 0 ? candidates->node :
					    pb_node_of(mem->map, mem->map_size, page);
	pb_mlock(mem);
	return 0;
}

/* Returns 0 with @mem mapped but not yet verified, 1 if there is no run, or a negative errno. */
static int choose(struct search *search, struct pb_memory *mem, const struct pb_memory *candidates,
		  struct pb_page_frame *frames, size_t count)
{
	size_t first = 0;
	size_t length = pb_find_run(frames, count, search->page, search->wanted, &first);
	struct physbuf_extent run = { frames[first].address, search->spec->size };

	search->longest = MAX(search->longest, length);

	/* The last round accepts a run beyond dma_bits, since an IOMMU can still remap it. */
	if (length < search->wanted ||
	    (count < search->most && pb_bus_check_width(&run, search->spec->dma_bits)))
		return 1;
	return (search->hugetlb ? gather_huge : gather_anon)(search, mem, candidates,
							     frames + first);
}

static int try_among(struct search *search, struct pb_memory *mem, size_t count)
{
	struct pb_memory candidates = { .fd = -1 };
	struct pb_page_frame *frames;
	struct physbuf_extent extent;
	size_t page = search->page;
	int ret = search->hugetlb ?
			  pb_huge_alloc(&candidates, count * page, page, search->node, false) :
			  pb_anon_alloc(&candidates, count * page, page, search->node, false);

	if (ret)
		return ret == -ENOMEM && count > search->wanted ? 1 : ret;
	frames = calloc(count, sizeof(*frames));
	ret = frames ? read_frames(search, &candidates, frames, count) :
		       pb_fail(-ENOMEM, "out of memory for a list of %zu pages", count);
	ret = ret ?: choose(search, mem, &candidates, frames, count);
	free(frames);
	pb_pages_release(&candidates);

	mem->data = mem->map;
	ret = ret ?: pb_pinned_extent(mem, 0, &extent);
	if (!ret && extent.size < mem->map_size)
		ret = 1;
	if (ret)
		pb_pages_release(mem);
	return ret;
}

static int no_run(const struct search *search)
{
	if (search->longest == search->wanted)
		return pb_fail(
			-EAGAIN,
			"found %s of contiguous pages, but the kernel moved them or gave them "
			"away; try again, or use reserved memory",
			PB_SIZE(search->wanted * search->page));
	return pb_fail(-ENOMEM,
		       "needs %zu physically contiguous pages of %s, and the longest run among %zu "
		       "is %zu (%s); use larger pages, a pool filled at boot with hugepages=, or "
		       "reserved memory",
		       search->wanted, PB_SIZE(search->page), search->most, search->longest,
		       PB_SIZE(search->longest * search->page));
}

/* Each of the next two sets @search->most, to the number of pages that the search may hold. */
static int limit_huge(struct search *search)
{
	size_t page = search->page;
	struct pb_cgroup_limit cgroup;
	struct pb_huge_pool pool;
	int ret = pb_check_pool_capacity(PB_LIVE, search->wanted * page, page, search->node);

	ret = ret ?: pb_huge_read_pool(&pool, PB_LIVE, page, search->node);
	if (ret)
		return ret;
	pb_cgroup_hugetlb_limit(&cgroup, PB_LIVE, page);
	search->most = (size_t)MIN(MIN(MIN(pool.free, pool.available), cgroup.available / page),
				   PB_SIZE_MAX / page);
	return 0;
}

static int limit_anon(struct search *search)
{
	struct pb_cgroup_limit cgroup;
	uint64_t available;
	int ret = pb_read_available(&available, PB_LIVE, search->node);

	if (ret)
		return ret;
	/* Other programs need this memory, so take a few times the request, and half at most. */
	pb_cgroup_memory_limit(&cgroup, PB_LIVE);
	available = MIN(MIN(available, cgroup.available) / 2, PB_SIZE_MAX);
	search->most =
		(size_t)MIN(MAX(4ULL * search->spec->size, 256 * MIB), available) / search->page;
	return 0;
}

int pb_contiguous_alloc(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node,
			bool hugetlb)
{
	size_t count = pb_div_up(spec->size, page);
	struct search search = { spec, page, node, .wanted = count, .hugetlb = hugetlb };
	int ret = hugetlb ? limit_huge(&search) : limit_anon(&search);

	if (ret)
		return ret;
	search.pagemap = pb_pagemap_open();
	if (search.pagemap < 0)
		return pb_fail(search.pagemap, "cannot find contiguous pages: %s", physbuf_error());

	/* Doubling keeps the total work within twice that of the round that succeeds. */
	search.most = MAX(search.most, count);
	while ((ret = try_among(&search, mem, count)) == 1 && count < search.most)
		count = MIN(2 * count, search.most);
	pb_close(search.pagemap);
	return ret == 1 ? no_run(&search) : ret;
}
