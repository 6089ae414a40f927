/* SPDX-License-Identifier: MIT */
#include "source/source.h"

#include <inttypes.h>

#include "base/error.h"
#include "source/gpu.h"

static int open_wrapped(struct pb_memory *mem, const struct pb_spec *spec)
{
	int ret = pb_gpu_wrap(mem, spec);

	return ret > 0 ? pb_wrap_open(mem, spec) : ret;
}

static int (*const openers[])(struct pb_memory *mem, const struct pb_spec *spec) = {
	[PB_KIND_BEST] = pb_pages_open, [PB_KIND_HUGE] = pb_pages_open,
	[PB_KIND_ANON] = pb_pages_open, [PB_KIND_RESERVED] = pb_reserved_open,
	[PB_KIND_DAX] = pb_file_open,	[PB_KIND_FILE] = pb_file_open,
	[PB_KIND_GPU] = pb_gpu_open,	[PB_KIND_FD] = pb_fd_open,
	[PB_KIND_WRAP] = open_wrapped,
};

static int check_cache(const struct pb_memory *mem, enum physbuf_cache wanted)
{
	if (wanted == PHYSBUF_CACHE_UNKNOWN || wanted == mem->cache)
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "cache= demands %s, but this %s memory is %s (%s); "
		       "leave cache= out to take it as it is",
		       pb_cache_name(wanted), mem->source->name, pb_cache_name(mem->cache),
		       mem->cache_evidence);
}

static int check_contiguous(struct pb_memory *mem)
{
	struct physbuf_extent first;
	int ret;

	if (!mem->source->extent)
		return pb_fail(-EOPNOTSUPP,
			       "this %s memory has no physical addresses, so it "
			       "cannot be shown to be contiguous; use reserved, dax or huge memory",
			       mem->source->name);

	ret = mem->source->extent(mem, 0, &first);
	if (ret)
		return pb_fail(ret, "cannot show that the memory is contiguous: %s",
			       physbuf_error());
	if (first.size < mem->size)
		return pb_fail(-ENOMEM,
			       "only the first %" PRIu64 " of %zu bytes are physically "
			       "contiguous; use reserved memory, or a scatter-gather list",
			       first.size, mem->size);
	return 0;
}

int pb_memory_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	int ret;

	*mem = (struct pb_memory){
		.fd = -1,
		.node = -1,
		.gpu = -1,
		.page_size = pb_page_size(),
		.readonly = spec->readonly,
	};
	ret = openers[spec->kind](mem, spec);
	if (ret)
		return ret;

	ret = check_cache(mem, spec->cache);
	if (!ret && spec->contiguous)
		ret = check_contiguous(mem);
	if (ret)
		pb_memory_close(mem, false);
	return ret;
}

void pb_memory_close(struct pb_memory *mem, bool inherited)
{
	struct pb_saved_error saved;

	pb_error_save(&saved);
	mem->source->close(mem, inherited);
	pb_error_restore(&saved);
}
