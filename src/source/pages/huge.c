/* SPDX-License-Identifier: MIT */
/* Choosing among the hugetlb pools. */
#include "source/pages/pages.h"

#define SMALL_HUGE_PAGE (2 * MIB) /* rounding up to this size never counts as waste */

static bool is_efficient(size_t page, size_t size)
{
	return page <= size &&
	       (page <= SMALL_HUGE_PAGE || pb_round_up(size, page) - size <= size / 8);
}

/* Whether a page size that wastes memory is acceptable, once the efficient ones have failed. */
static bool is_acceptable(size_t page, const struct pb_huge_sizes *sizes,
			  const struct pb_spec *spec)
{
	if (spec->contiguous && spec->size > pb_page_size() &&
	    (spec->kind == PB_KIND_HUGE || page <= SMALL_HUGE_PAGE || page / 8 <= spec->size))
		return true;
	return spec->kind == PB_KIND_HUGE &&
	       (page / 2 <= spec->size || page <= SMALL_HUGE_PAGE || page == sizes->default_page);
}

size_t pb_huge_rank(size_t ranked[PB_HUGE_SIZES_MAX], const struct pb_huge_sizes *sizes,
		    const struct pb_spec *spec)
{
	size_t count = 0;

	for (size_t i = sizes->count; i--;) {
		size_t page = sizes->page[i];

		if (spec->page ? page == spec->page : is_efficient(page, spec->size))
			ranked[count++] = page;
	}
	for (size_t i = 0; i < sizes->count && !spec->page; i++) {
		size_t page = sizes->page[i];

		if (!is_efficient(page, spec->size) && is_acceptable(page, sizes, spec))
			ranked[count++] = page;
	}
	return count;
}

static int no_such_size(const struct pb_huge_sizes *sizes, const struct pb_spec *spec)
{
	if (!sizes->count)
		return pb_fail(-EOPNOTSUPP, "/sys/kernel/mm/hugepages lists no pool of huge pages; "
					    "use anon:, or a kernel with CONFIG_HUGETLBFS");
	pb_set_message("this machine has no huge pages of %s; ask for ",
		       PB_SIZE(spec->page ?: spec->size));
	for (size_t i = 0; i < sizes->count; i++)
		pb_append_message("%spage=%s", i ? " or " : "", PB_SIZE_SPEC(sizes->page[i]));
	return -EINVAL;
}

static int create_with(struct pb_memory *mem, const struct pb_spec *spec, size_t page, int node)
{
	/* A single page is contiguous already. */
	if (spec->contiguous && (spec->size > page || spec->dma_bits))
		return pb_contiguous_alloc(mem, spec, page, node, true);
	return pb_huge_alloc(mem, pb_round_up(spec->size, page), page, node, spec->name[0]);
}

int pb_huge_create(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	size_t ranked[PB_HUGE_SIZES_MAX], count;
	struct pb_saved_error saved;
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
		/* Report other errors before -ENOMEM, and the default pool before the rest. */
		if (!ret || (ret == -ENOMEM && (error != ret || ranked[i] == sizes.default_page))) {
			ret = error;
			pb_error_save(&saved);
		}
	}
	pb_error_restore(&saved);
	return ret;
}
