/* SPDX-License-Identifier: MIT */
#include "source/pages/pages.h"

#include <sys/mman.h>

#include "source/cache/cache.h"

static void close_pages(struct pb_memory *mem, bool inherited)
{
	if (inherited)
		mem->fd = -1;
	pb_unpin(mem, inherited);
	pb_pages_release(mem);
	pb_named_unlock(mem);
}

static const struct pb_source huge_source = {
	.name = "huge",
	.close = close_pages,
	.extent = pb_pinned_extent,
	.publish = pb_named_publish,
};

static const struct pb_source anon_source = {
	.name = "anon",
	.close = close_pages,
	.extent = pb_pinned_extent,
	.publish = pb_named_publish,
};

static int create(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	struct pb_saved_error saved;
	struct pb_thp thp;
	int ret;

	if (spec->kind == PB_KIND_HUGE)
		return pb_huge_create(mem, spec, node);
	if (spec->kind == PB_KIND_ANON || spec->page == pb_page_size())
		return pb_anon_create(mem, spec, node);

	ret = pb_huge_create(mem, spec, node);
	if (!ret || !spec->page)
		return ret ? pb_anon_create(mem, spec, node) : 0;

	/* Only a hugetlb pool guarantees a page size, so report its error if both fail. */
	pb_error_save(&saved);
	pb_thp_read(&thp, PB_LIVE);
	if (spec->page == thp.page && !pb_anon_create(mem, spec, node))
		return 0;
	pb_error_restore(&saved);
	return ret;
}

int pb_pages_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	int node, ret;

	if (spec->cache != PHYSBUF_CACHE_UNKNOWN && spec->cache != PHYSBUF_CACHE_WRITE_BACK)
		return pb_fail(
			-EOPNOTSUPP,
			"cache= requires %s, but the kernel allocates only write-back pages; "
			"leave cache= out, or use %s",
			pb_cache_name(spec->cache),
			spec->cache == PHYSBUF_CACHE_UNCACHED ?
				"reserved memory or a driver's buffer" :
				"a driver's buffer or the resourceN_wc file of a PCI BAR");
	ret = pb_choose_node(&node, PB_LIVE, spec);
	if (ret)
		return ret;

	/* Populate for writing, since read faults would all map the kernel's zero page. */
	mem->readonly = false;
	mem->size = spec->size;
	ret = spec->name[0] ? pb_named_attach(mem, spec, node) : 1;
	if (ret > 0)
		ret = create(mem, spec, node);
	if (!ret && spec->readonly && mprotect(mem->map, mem->map_size, PROT_READ))
		ret = pb_fail(-errno, "cannot make %s readonly: %m", PB_SIZE(mem->map_size));
	if (ret) {
		close_pages(mem, false);
		return ret;
	}

	/* Transparent huge pages are private, so large pages in a file are from a hugetlb pool. */
	mem->source = mem->fd >= 0 && mem->page_size > pb_page_size() ? &huge_source : &anon_source;
	mem->data = mem->map;
	mem->readonly = spec->readonly;
	mem->allocated = true;
	mem->ram = true;
	mem->cache = PHYSBUF_CACHE_WRITE_BACK;
	mem->needs_sync = pb_needs_sync(PB_LIVE, mem->cache);
	strcpy(mem->cache_evidence, "it is System RAM from the kernel's allocator");
	return 0;
}
