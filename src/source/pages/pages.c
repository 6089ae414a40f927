/* SPDX-License-Identifier: MIT */
#include "source/pages/pages.h"

#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/size.h"
#include "source/cache/cache.h"
#include "source/mapping.h"
#include "source/pages/populate.h"
#include "source/pin.h"
#include "system/read.h"

static void close_file(struct pb_memory *mem)
{
	if (mem->fd >= 0)
		close(mem->fd);
	mem->fd = -1;
}

static void close_pages(struct pb_memory *mem, bool inherited)
{
	pb_unpin(mem, inherited);
	if (mem->map)
		pb_unmap(mem);
	close_file(mem);
	pb_named_end_draft(mem);
}

const struct pb_source pb_huge_source = {
	.name = "huge",
	.close = close_pages,
	.extent = pb_pinned_extent,
	.publish = pb_named_publish,
};

const struct pb_source pb_anon_source = {
	.name = "anon",
	.close = close_pages,
	.extent = pb_pinned_extent,
	.publish = pb_named_publish,
};

void pb_pages_release(struct pb_memory *mem)
{
	close_pages(mem, false);
}

void pb_pages_disown(struct pb_memory *mem)
{
	pb_pin_disown(mem);
	if (mem->source == &pb_huge_source || mem->source == &pb_anon_source)
		close_file(mem);
}

static int create_best(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	struct pb_saved_error refusal;
	struct pb_thp thp;
	int ret;

	if (spec->page == pb_page_size())
		return pb_anon_create(mem, spec, node);

	ret = pb_huge_create(mem, spec, node);
	if (!ret)
		return 0;
	if (!spec->page)
		return pb_anon_create(mem, spec, node);

	/* Only the pool is sure to give a demanded size, so its remedy is the one to report. */
	pb_error_save(&refusal);
	pb_thp_read(&thp, PB_LIVE);
	if (spec->page == thp.page && !pb_anon_create(mem, spec, node))
		return 0;
	pb_error_restore(&refusal);
	return ret;
}

int pb_pages_create(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	if (spec->kind == PB_KIND_HUGE)
		return pb_huge_create(mem, spec, node);
	if (spec->kind == PB_KIND_ANON)
		return pb_anon_create(mem, spec, node);
	return create_best(mem, spec, node);
}

int pb_pages_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	int node, ret;

	if (spec->cache != PHYSBUF_CACHE_UNKNOWN && spec->cache != PHYSBUF_CACHE_WRITE_BACK)
		return pb_fail(-EOPNOTSUPP,
			       "cache= demands %s, but the kernel allocates only write-back pages; "
			       "leave cache= out, or use reserved memory or a driver's buffer",
			       pb_cache_name(spec->cache));
	ret = pb_choose_node(&node, PB_LIVE, spec);
	if (ret)
		return ret;

	/* Pages that are faulted in for reading would all be the kernel's one page of zeros. */
	mem->readonly = false;
	mem->size = spec->size;
	ret = spec->name[0] ? pb_named_open(mem, spec, node) : pb_pages_create(mem, spec, node);
	if (ret)
		return ret;
	if (spec->readonly && mprotect(mem->map, mem->map_size, PROT_READ)) {
		ret = pb_fail(-errno, "cannot make %s readonly: %m", PB_SIZE(mem->map_size));
		pb_pages_release(mem);
		return ret;
	}

	mem->data = mem->map;
	mem->readonly = spec->readonly;
	mem->allocated = true;
	mem->ram = true;
	mem->cache = PHYSBUF_CACHE_WRITE_BACK;
	mem->needs_sync = pb_needs_sync(PB_LIVE, mem->cache);
	strcpy(mem->cache_evidence, "it is ordinary RAM from the kernel's allocator");
	return 0;
}
