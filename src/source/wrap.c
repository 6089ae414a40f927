/* SPDX-License-Identifier: MIT */
/* Memory that the caller mapped and still owns. The library inspects it, and never changes it. */

#include "source/cache/cache.h"
#include "source/file/mapped_file.h"

/* The range may span several VMAs, which are inspected in order of address. */
struct wrapped {
	struct pb_file file; /* describes the latest VMA, but its extents cover all of them */
	unsigned int vmas;
	unsigned int pageable_vmas;
};

_Static_assert(offsetof(struct wrapped, file) == 0, "the hooks take @mem->state for a pb_file");

struct walk {
	struct pb_memory *mem;
	const struct pb_spec *spec;
	struct wrapped *wrapped;
	uintptr_t next; /* the first byte that has not been inspected */
	uintptr_t end;
	bool driver_syncs;
};

static void wrap_close(struct pb_memory *mem, bool inherited)
{
	struct wrapped *wrapped = mem->state;

	pb_unpin(mem, inherited);
	pb_extent_table_free(&wrapped->file.extents);
	free(wrapped);
}

static int wrap_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent)
{
	const struct wrapped *wrapped = mem->state;
	int ret = pb_file_extent(mem, offset, extent);

	if (ret == -EINVAL && wrapped->vmas > 1 && !wrapped->file.extents.error)
		return pb_fail(-EOPNOTSUPP, "this kernel will not pin a range that spans mappings "
					    "of different files; wrap each mapping by itself");
	return ret;
}

static int wrap_sync(struct pb_memory *mem, size_t offset, size_t size,
		     enum physbuf_direction direction, enum pb_owner owner)
{
	const struct wrapped *wrapped = mem->state;

	if (wrapped->vmas > 1 || wrapped->file.kind->sync_by_fd)
		return pb_fail(-EOPNOTSUPP,
			       "only its driver can sync this memory, and a wrapped mapping cannot "
			       "reach the driver; open its descriptor with physbuf_open_fd()");
	return wrapped->file.kind->sync(mem, offset, size, direction, owner);
}

static int describe(struct walk *walk, const struct pb_vma *vma)
{
	struct pb_file *file = &walk->wrapped->file;
	const struct pb_backing *backing = &file->backing;
	int ret = pb_backing_of_vma(&file->backing, PB_LIVE, 0, vma);

	if (ret)
		return ret;
	file->kind = pb_file_kind_of(backing);
	file->offset = vma->offset + (walk->next - vma->start);
	file->size = MIN(vma->end, walk->end) - walk->next;
	file->proven_ram = false;
	memcpy(file->name, vma->path, strlen(vma->path) + 1);
	ret = file->kind->describe_wrapped ? file->kind->describe_wrapped(file) : 0;

	/* An access to a page beyond the end of a file raises SIGBUS. */
	if (!ret && backing->has_size &&
	    file->offset + file->size > pb_round_up(backing->size, backing->page_size))
		return pb_fail(-EFAULT,
			       "the mapping at %#" PRIxPTR " runs past the end of %s, which has "
			       "%" PRIu64 " bytes; wrap less, or make the file larger",
			       walk->next, vma->path, backing->size);
	return ret;
}

static int locate(struct wrapped *wrapped, const struct pb_vma *vma)
{
	struct pb_file *file = &wrapped->file;
	int ret = pb_file_locate(file);

	wrapped->pageable_vmas += ret > 0;
	if (!ret && !vma->shared) {
		file->proven_ram = false;
		ret = pb_fail(-EOPNOTSUPP,
			      "the mapping of %s is private, so what the CPU writes goes to a copy "
			      "that no device sees; map it with MAP_SHARED",
			      vma->path);
	}
	return pb_extent_table_set_error(&file->extents, MIN(ret, 0));
}

/* Whether a copy must be more careful with @type than with @than. Unknown is the strictest. */
static bool is_stricter(enum physbuf_cache type, enum physbuf_cache than)
{
	return than != PHYSBUF_CACHE_UNKNOWN && (type == PHYSBUF_CACHE_UNKNOWN || type > than);
}

static int classify(struct walk *walk, const struct pb_vma *vma)
{
	const struct pb_file *file = &walk->wrapped->file;
	struct pb_memory *mem = walk->mem;
	bool first = !walk->wrapped->vmas;
	struct pb_cache_info info;
	struct pb_cache_query query = {
		.root = PB_LIVE,
		.address = (const void *)walk->next,
		.vma = vma,
		.backing = &file->backing,
		.may_read = file->proven_ram,
	};
	int ret = pb_cache_find(&info, &query);

	if (ret)
		return ret;
	if (walk->spec->cache && !first && info.type != mem->cache)
		return pb_fail(-EOPNOTSUPP,
			       "cache= requires one type, but the range has both %s and %s memory; "
			       "wrap each mapping by itself",
			       pb_cache_name(mem->cache), pb_cache_name(info.type));
	if (first || is_stricter(info.type, mem->cache)) {
		mem->cache = info.type;
		memcpy(mem->cache_evidence, info.evidence, sizeof(mem->cache_evidence));
	}
	mem->ram &= info.ram || file->proven_ram;
	walk->driver_syncs |= pb_file_needs_sync(file, info.type);
	mem->needs_sync |=
		file->kind->sync ? walk->driver_syncs : pb_needs_sync(PB_LIVE, info.type);
	return 0;
}

/* The whole range has the most restrictive properties of any of its VMAs. */
static void merge(struct pb_memory *mem, const struct pb_file *file, const struct pb_vma *vma)
{
	const struct pb_backing *backing = &file->backing;
	bool fixed = vma->shared && (file->kind->physical || (file->kind->resident && backing->io));

	mem->readonly |= !vma->writable;
	mem->io |= backing->io;
	mem->fixed &= fixed;
	mem->locked &= fixed || backing->page_size > pb_page_size();
	mem->page_size = MIN(mem->page_size, backing->page_size);
}

static int visit(const struct pb_vma *vma, void *context)
{
	struct walk *walk = context;
	struct wrapped *wrapped = walk->wrapped;
	int ret;

	if (vma->start > walk->next || !(vma->readable || vma->writable))
		return 1;

	ret = describe(walk, vma);
	ret = ret ?: locate(wrapped, vma);
	ret = ret ?: classify(walk, vma);
	if (ret)
		return ret;

	merge(walk->mem, &wrapped->file, vma);
	wrapped->vmas++;
	walk->next += (size_t)wrapped->file.size;
	return walk->next == walk->end;
}

static int inspect_range(struct walk *walk)
{
	const struct pb_memory *mem = walk->mem;
	struct wrapped *wrapped = walk->wrapped;
	int ret = pb_maps_walk(PB_LIVE, 0, PB_MAPS, walk->next, visit, walk);

	if (ret)
		return ret;
	if (walk->next < walk->end)
		return pb_fail(-EFAULT,
			       "of the %zu bytes at %p, only the first %zu are mapped and "
			       "accessible; check the pointer and the size",
			       mem->size, mem->data, walk->next - (uintptr_t)mem->data);
	if (wrapped->pageable_vmas && wrapped->pageable_vmas != wrapped->vmas)
		ret = pb_fail(-EOPNOTSUPP, "the range mixes pageable memory with a device's "
					   "memory; wrap each mapping by itself");
	return pb_extent_table_set_error(&wrapped->file.extents, ret);
}

static int wrap_host(struct pb_memory *mem, const struct pb_spec *spec)
{
	uintptr_t start = (uintptr_t)spec->data, first_page = pb_round_down(start, pb_page_size());
	struct wrapped *wrapped = calloc(1, sizeof(*wrapped));
	struct walk walk = { mem, spec, wrapped, .next = start, .end = start + spec->size };
	int ret;

	if (!wrapped)
		return pb_fail(-ENOMEM, "out of memory for a buffer's handle");
	wrapped->file.root = PB_LIVE;
	wrapped->file.wrapped = true;
	wrapped->file.force = spec->force;

	mem->state = wrapped;
	mem->data = spec->data;
	mem->size = spec->size;
	mem->page_size = SIZE_MAX;
	mem->ram = mem->fixed = mem->locked = true;
	ret = inspect_range(&walk);
	if (ret) {
		wrap_close(mem, false);
		return ret;
	}

	mem->map = (void *)first_page;
	mem->map_size = pb_round_up(walk.end, pb_page_size()) - first_page;
	mem->fixed &= !wrapped->file.extents.error;
	wrapped->file.source = (struct pb_source){
		.name = "wrap",
		.close = wrap_close,
		.extent = wrap_extent,
		.sync = walk.driver_syncs ? wrap_sync : NULL,
	};
	mem->source = &wrapped->file.source;
	return 0;
}

int pb_wrap_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	int ret = pb_gpu_wrap(mem, spec);

	return ret > 0 ? wrap_host(mem, spec) : ret;
}
