/* SPDX-License-Identifier: MIT */
#include "source/pages/contiguous.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/size.h"
#include "source/mapping.h"
#include "source/pages/capacity.h"
#include "source/pages/pages.h"
#include "source/pages/populate.h"
#include "source/pin.h"
#include "system/cgroup.h"
#include "system/meminfo.h"
#include "system/pagemap.h"
#include "system/read.h"

struct search {
	const struct pb_spec *spec;
	size_t page;
	int node;
	size_t wanted; /* pages in the result */
	size_t most;   /* pages that may be taken to choose from */
	size_t longest;
	int pagemap;

	/* Fill @stock with @count pages. */
	int (*take)(const struct search *search, struct pb_memory *stock, size_t count);
	/* Make @mem out of the pages of @stock that @run lists. */
	int (*gather)(const struct search *search, struct pb_memory *mem,
		      const struct pb_memory *stock, const struct pb_frame *run);
};

static int by_address(const void *a, const void *b)
{
	const struct pb_frame *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

size_t pb_find_run(struct pb_frame *frames, size_t count, size_t page, size_t wanted, size_t *first)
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
static int read_frames(const struct search *search, const struct pb_memory *stock,
		       struct pb_frame *frames, size_t count)
{
	size_t span = search->page - pb_page_size();

	for (size_t i = 0; i < count; i++) {
		const char *start = (char *)stock->map + i * search->page;
		uint64_t head, tail;
		int ret = pb_pagemap_read(search->pagemap, start, 1, &head);

		if (!ret)
			ret = pb_pagemap_read(search->pagemap, start + span, 1, &tail);
		if (ret)
			return ret;
		/* Where a transparent huge page was refused, small ones stand in its place. */
		frames[i].address = head % search->page || tail != head + span ? 0 : head;
		frames[i].offset = i * search->page;
	}
	return 0;
}

static bool is_in_reach(const struct search *search, const struct pb_frame *run)
{
	unsigned int bits = search->spec->dma_bits;

	return !bits || bits >= 64 || !((run->address + search->spec->size - 1) >> bits);
}

/* Returns 0, with @mem mapped but not yet checked; 1 if there is no run; or a negative errno. */
static int choose(struct search *search, struct pb_memory *mem, const struct pb_memory *stock,
		  size_t count)
{
	struct pb_frame *frames = calloc(count, sizeof(*frames));
	size_t first = 0, length;
	int ret;

	if (!frames)
		return pb_fail(-ENOMEM, "out of memory for a list of %zu pages", count);
	ret = read_frames(search, stock, frames, count);
	if (ret)
		goto out_free;

	length = pb_find_run(frames, count, search->page, search->wanted, &first);
	search->longest = MAX(search->longest, length);
	/* In the end, settle for a run beyond dma_bits: an IOMMU can still bring it in reach. */
	if (length == search->wanted &&
	    (count == search->most || is_in_reach(search, frames + first)))
		ret = search->gather(search, mem, stock, frames + first);
	else
		ret = 1;
out_free:
	free(frames);
	return ret;
}

static int try_among(struct search *search, struct pb_memory *mem, size_t count)
{
	struct pb_memory stock = { .fd = -1 };
	struct physbuf_extent extent;
	int ret = search->take(search, &stock, count);

	if (ret)
		return ret == -ENOMEM && count > search->wanted ? 1 : ret;
	ret = choose(search, mem, &stock, count);
	pb_pages_release(&stock);

	mem->data = mem->map;
	if (!ret)
		ret = pb_pinned_extent(mem, 0, &extent);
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

/* Doubling keeps the work within twice that of the round that succeeds. */
static int find(struct search *search, struct pb_memory *mem)
{
	size_t count = search->wanted;
	int ret;

	search->pagemap = pb_pagemap_open();
	if (search->pagemap < 0)
		return pb_fail(search->pagemap, "cannot find contiguous pages: %s",
			       physbuf_error());

	search->most = MAX(search->most, count);
	while ((ret = try_among(search, mem, count)) == 1 && count < search->most)
		count = MIN(2 * count, search->most);
	close(search->pagemap);
	return ret == 1 ? no_run(search) : ret;
}

static int take_huge(const struct search *search, struct pb_memory *stock, size_t count)
{
	return pb_huge_take(stock, count * search->page, search->page, search->node, false);
}

/*
 * Mapping the stock's pages in a new order would leave its file out of order, and so every other
 * mapping of it. Move them to a new file instead: the pool hands out first the page that came back
 * last, and in the final round has no other.
 */
static int gather_huge(const struct search *search, struct pb_memory *mem,
		       const struct pb_memory *stock, const struct pb_frame *run)
{
	size_t page = search->page;
	int node = pb_node_of((char *)stock->map + run->offset, page, page);
	int ret = pb_huge_map(mem, search->wanted * page, page,
			      search->node < 0 ? node : search->node, search->spec->name[0],
			      MAP_NORESERVE);

	for (size_t i = 0; i < search->wanted && !ret; i++) {
		if (fallocate(stock->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			      (off_t)run[i].offset, (off_t)page))
			return pb_fail(-errno, "cannot return a huge page to its pool: %m");
		if (madvise((char *)mem->map + i * page, page, MADV_POPULATE_WRITE))
			return 1;
	}
	return ret;
}

int pb_contiguous_huge(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node)
{
	struct search search = {
		.spec = spec,
		.page = page,
		.node = node,
		.wanted = pb_div_up(spec->size, page),
		.take = take_huge,
		.gather = gather_huge,
	};
	struct pb_cgroup_limit cgroup;
	struct pb_huge_pool pool;
	int ret = pb_check_pool_room(PB_LIVE, search.wanted * page, page, node);

	if (!ret)
		ret = pb_huge_read_pool(&pool, PB_LIVE, page, node);
	if (ret)
		return ret;
	pb_cgroup_hugetlb_limit(&cgroup, PB_LIVE, page);
	search.most = MIN(MIN(pool.free, pool.available), cgroup.room / page);
	return find(&search, mem);
}

static int take_anon(const struct search *search, struct pb_memory *stock, size_t count)
{
	return pb_anon_take(stock, count * search->page, search->page, search->node, false);
}

static int gather_anon(const struct search *search, struct pb_memory *mem,
		       const struct pb_memory *stock, const struct pb_frame *run)
{
	size_t page = search->page;
	int ret = pb_map_space(mem, search->wanted * page, page);

	if (ret)
		return ret;
	/* MREMAP_DONTUNMAP leaves no hole in the stock for another thread to map something into. */
	for (size_t i = 0; i < search->wanted; i++)
		if (mremap((char *)stock->map + run[i].offset, page, page,
			   MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
			   (char *)mem->map + i * page) == MAP_FAILED)
			return pb_fail(-errno,
				       "cannot put %zu pages in order: %m; check "
				       "vm.max_map_count, or use larger pages",
				       search->wanted);

	mem->source = &pb_anon_source;
	mem->page_size = page;
	mem->node = stock->node >= 0 ? stock->node : pb_node_of(mem->map, mem->map_size, page);
	pb_mlock(mem);
	return 0;
}

int pb_contiguous_anon(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node)
{
	struct search search = {
		.spec = spec,
		.page = page,
		.node = node,
		.wanted = pb_div_up(spec->size, page),
		.take = take_anon,
		.gather = gather_anon,
	};
	struct pb_cgroup_limit cgroup;
	uint64_t available;
	int ret = pb_read_available(&available, PB_LIVE, node);

	if (ret)
		return ret;
	/* Other programs live in this memory: borrow a few times the need, and half at most. */
	pb_cgroup_memory_limit(&cgroup, PB_LIVE);
	search.most = MIN(MAX(4 * spec->size, 256 * MIB), MIN(available, cgroup.room) / 2) / page;
	return find(&search, mem);
}
