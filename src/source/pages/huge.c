/* SPDX-License-Identifier: MIT */
/* Pages from the hugetlb pools. They are always in a file, so that they can be mapped again. */
#include <stdio.h>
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

#define MODEST_PAGE (2 * MIB) /* rounding up to this is never called waste */

static bool is_thrifty(size_t page, size_t size)
{
	return page <= size && (page <= MODEST_PAGE || pb_round_up(size, page) - size <= size / 8);
}

/* Whether to take a size that wastes memory, once the thrifty ones have failed. */
static bool is_bearable(size_t page, const struct pb_huge_sizes *sizes, const struct pb_spec *spec)
{
	if (spec->contiguous && spec->size > pb_page_size() &&
	    (spec->kind == PB_KIND_HUGE || page <= MODEST_PAGE || page / 8 <= spec->size))
		return true;
	return spec->kind == PB_KIND_HUGE &&
	       (page / 2 <= spec->size || page <= MODEST_PAGE || page == sizes->default_page);
}

size_t pb_huge_rank(size_t ranked[PB_HUGE_SIZES_MAX], const struct pb_huge_sizes *sizes,
		    const struct pb_spec *spec)
{
	size_t count = 0;

	for (size_t i = sizes->count; i--;) {
		size_t page = sizes->page[i];

		if (spec->page ? page == spec->page : is_thrifty(page, spec->size))
			ranked[count++] = page;
	}
	for (size_t i = 0; i < sizes->count && !spec->page; i++) {
		size_t page = sizes->page[i];

		if (!is_thrifty(page, spec->size) && is_bearable(page, sizes, spec))
			ranked[count++] = page;
	}
	return count;
}

static int no_such_size(const struct pb_huge_sizes *sizes, const struct pb_spec *spec)
{
	char list[PB_HUGE_SIZES_MAX * 40];
	size_t used = 0;

	if (!sizes->count)
		return pb_fail(-EOPNOTSUPP, "/sys/kernel/mm/hugepages lists no pool of huge pages; "
					    "use anon:, or a kernel with CONFIG_HUGETLBFS");
	for (size_t i = 0; i < sizes->count; i++)
		used += (size_t)snprintf(list + used, sizeof(list) - used, "%spage=%s",
					 i ? " or " : "", PB_SIZE_SPEC(sizes->page[i]));
	return pb_fail(-EINVAL, "this machine has no huge pages of %s; ask for %s",
		       PB_SIZE(spec->page ? spec->page : spec->size), list);
}

static int make_file(size_t size, size_t page, bool named)
{
	unsigned int shift = (unsigned int)__builtin_ctzl(page);
	const char *directory;
	int fd, ret;

	if (named) {
		ret = pb_huge_directory(&directory, page);
		if (!ret)
			ret = pb_check_folder_room(directory, size);
		return ret ? ret : pb_shm_create_unlinked(directory, size);
	}

	fd = memfd_create("physbuf", MFD_CLOEXEC | MFD_HUGETLB | shift << MAP_HUGE_SHIFT);
	if (fd < 0)
		return pb_fail(-errno, "cannot make a file of %s pages: %m; check ulimit -n",
			       PB_SIZE(page));
	ret = pb_set_file_size(fd, size);
	if (!ret)
		return fd;
	close(fd);
	return ret;
}

int pb_huge_map(struct pb_memory *mem, size_t size, size_t page, int node, bool named, int flags)
{
	int ret = make_file(size, page, named);

	if (ret < 0)
		return ret;
	mem->source = &pb_huge_source;
	mem->fd = ret;
	mem->page_size = page;
	mem->locked = true; /* they are never swapped */

	ret = pb_map(mem, size, page, MAP_SHARED | flags, mem->fd, 0);
	if (!ret)
		ret = pb_place(mem, node);
	if (ret)
		pb_pages_release(mem);
	return ret;
}

int pb_huge_take(struct pb_memory *mem, size_t size, size_t page, int node, bool named)
{
	struct pb_saved_error failure;
	int ret = pb_check_pool_room(PB_LIVE, size, page, node);

	if (ret)
		return ret;
	ret = pb_huge_map(mem, size, page, node, named, 0);
	if (!ret)
		ret = pb_populate(mem, 0);
	if (!ret)
		return 0;

	/* Someone may have been quicker. If so, the check now has the better words. */
	pb_pages_release(mem);
	pb_error_save(&failure);
	if (ret == -ENOMEM && pb_check_pool_room(PB_LIVE, size, page, node) == -ENOMEM)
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

static int create_with(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node)
{
	/* One page needs no sorting. */
	if (spec->contiguous && (spec->size > page || spec->dma_bits))
		return pb_contiguous_huge(mem, spec, page, node);
	return pb_huge_take(mem, pb_round_up(spec->size, page), page, node, spec->name[0]);
}

int pb_huge_create(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	size_t ranked[PB_HUGE_SIZES_MAX], count;
	struct pb_saved_error refusal;
	struct pb_huge_sizes sizes;
	int ret = pb_huge_read_sizes(&sizes, PB_LIVE);

	if (ret)
		return ret;
	count = pb_huge_rank(ranked, &sizes, spec);
	if (!count)
		return no_such_size(&sizes, spec);

	for (size_t i = 0; i < count; i++) {
		int error = create_with(mem, spec, ranked[i], node);

		if (!error)
			return 0;
		/* Report a real fault before a shortage, and the default pool before the others. */
		if (!ret || (ret == -ENOMEM && (error != ret || ranked[i] == sizes.default_page))) {
			ret = error;
			pb_error_save(&refusal);
		}
	}
	pb_error_restore(&refusal);
	return ret;
}
