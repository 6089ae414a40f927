/* SPDX-License-Identifier: MIT */
/* Host memory that the caller mapped, and still owns. It is looked at, and never changed. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "source/cache/cache.h"
#include "source/file/mapped_file.h"
#include "source/pin.h"
#include "source/reserved/devmem.h"

struct wrapped {
	struct pb_places places; /* unused if the pages are to be pinned */
	bool several;		 /* mappings */

	/* If a driver has to sync it: */
	bool only_udmabuf; /* the range is one mapping of this buffer, from @udmabuf_offset */
	uint64_t udmabuf_offset;
	uint64_t udmabuf_size;
	char sysfs[PATH_MAX];
};

/* The range may span several mappings, which are taken one at a time. */
struct memory_map {
	struct pb_memory *mem;
	const struct pb_spec *spec;
	struct wrapped *wrapped;
	uintptr_t next; /* the first byte not yet seen */
	uintptr_t end;
	unsigned int pieces;
	unsigned int pinnable; /* those that are ordinary pages */
	bool driver_syncs;
};

struct piece {
	const struct pb_vma *vma;
	struct pb_backing backing;
	uint64_t offset; /* in the file */
	uint64_t size;
	bool checked; /* /dev/mem that passed the safety check */
};

static void wrap_close(struct pb_memory *mem, bool inherited)
{
	struct wrapped *wrapped = mem->state;

	pb_unpin(mem, inherited);
	pb_places_free(&wrapped->places);
	free(wrapped);
}

static int wrap_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent)
{
	const struct wrapped *wrapped = mem->state;
	int ret;

	if (wrapped->places.count || wrapped->places.error)
		return pb_places_extent(&wrapped->places, offset, extent);
	ret = pb_pinned_extent(mem, offset, extent);
	if (ret == -EINVAL && wrapped->several)
		return pb_fail(-EOPNOTSUPP, "this kernel will not pin a range that spans mappings "
					    "of different files; wrap each mapping by itself");
	return ret;
}

static int wrap_sync(struct pb_memory *mem, size_t offset, size_t size,
		     enum physbuf_direction direction, enum pb_owner owner)
{
	const struct wrapped *wrapped = mem->state;

	if (!wrapped->only_udmabuf)
		return pb_fail(-EOPNOTSUPP,
			       "this memory needs its driver to sync it, which a wrapped mapping "
			       "gives no way to ask; open its descriptor with physbuf_open_fd()");
	return pb_udmabuf_sync(PB_LIVE, wrapped->sysfs, wrapped->udmabuf_size,
			       wrapped->udmabuf_offset + offset, size, direction, owner);
}

static const struct pb_source plain_source = {
	.name = "wrap",
	.close = wrap_close,
	.extent = wrap_extent,
};

static const struct pb_source synced_source = {
	.name = "wrap",
	.close = wrap_close,
	.extent = wrap_extent,
	.sync = wrap_sync,
};

static int check_shared(const struct piece *piece)
{
	if (piece->vma->shared)
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "the mapping of %s is private, so what the CPU writes goes to a copy that "
		       "no device sees; map it with MAP_SHARED",
		       piece->vma->path);
}

static int locate_devmem(struct memory_map *memory_map, struct piece *piece)
{
	uint64_t start = pb_round_down(piece->offset, pb_page_size());
	uint64_t end = pb_round_up(piece->offset + piece->size, pb_page_size());
	int ret = pb_range_check(PB_LIVE, start, end - start, memory_map->spec->force);

	if (!ret)
		ret = check_shared(piece);
	if (ret)
		return ret;
	piece->checked =
		!memory_map->spec->force || !pb_range_check(PB_LIVE, start, end - start, false);
	return pb_places_add(&memory_map->wrapped->places, piece->offset, piece->size);
}

static int locate(struct memory_map *memory_map, struct piece *piece)
{
	struct pb_places *places = &memory_map->wrapped->places;
	const struct pb_backing *backing = &piece->backing;
	int ret;

	if (backing->kind == PB_BACKING_DMABUF)
		return pb_fail(-EOPNOTSUPP, PB_DMABUF_HAS_NO_ADDRESSES);
	if (!backing->io && backing->kind != PB_BACKING_DAX &&
	    backing->kind != PB_BACKING_UDMABUF) {
		memory_map->pinnable++;
		return 0;
	}
	if (backing->kind == PB_BACKING_DEVMEM)
		return locate_devmem(memory_map, piece);
	ret = check_shared(piece);
	if (ret)
		return ret;

	switch (backing->kind) {
	case PB_BACKING_BAR:
		return pb_places_add(places, piece->offset, piece->size);
	case PB_BACKING_DAX:
		return pb_dax_locate(places, PB_LIVE, backing, piece->offset, piece->size);
	case PB_BACKING_UDMABUF:
		return pb_udmabuf_locate(places, PB_LIVE, backing, piece->offset, piece->size);
	default:
		return pb_fail(-EOPNOTSUPP,
			       "%s maps raw frames, whose addresses the kernel does not show; %s",
			       piece->vma->path,
			       backing->kind == PB_BACKING_UIO ? "open it with file: instead" :
								 "ask its driver for them");
	}
}

/* Which of two types a copy must allow for. */
static bool is_stricter(enum physbuf_cache type, enum physbuf_cache than)
{
	static const int rank[] = {
		[PHYSBUF_CACHE_WRITE_BACK] = 0,
		[PHYSBUF_CACHE_WRITE_COMBINING] = 1,
		[PHYSBUF_CACHE_UNCACHED] = 2,
		[PHYSBUF_CACHE_UNKNOWN] = 3,
	};

	return rank[type] > rank[than];
}

static int find_sync(struct memory_map *memory_map, const struct piece *piece,
		     enum physbuf_cache type)
{
	struct wrapped *wrapped = memory_map->wrapped;
	struct pb_udmabuf buffer;
	int ret;

	if (piece->backing.kind == PB_BACKING_DMABUF)
		memory_map->driver_syncs = true;
	if (piece->backing.kind != PB_BACKING_UDMABUF) {
		memory_map->mem->needs_sync |= pb_needs_sync(PB_LIVE, type);
		return 0;
	}

	ret = pb_udmabuf_read(&buffer, PB_LIVE, piece->backing.sysfs);
	if (ret)
		return ret;
	memory_map->driver_syncs |= pb_udmabuf_needs_sync(&buffer, type);
	wrapped->only_udmabuf = piece->size == memory_map->mem->size;
	wrapped->udmabuf_offset = piece->offset;
	wrapped->udmabuf_size = buffer.size;
	memcpy(wrapped->sysfs, piece->backing.sysfs, sizeof(wrapped->sysfs));
	return 0;
}

static int classify(struct memory_map *memory_map, const struct piece *piece)
{
	struct pb_memory *mem = memory_map->mem;
	const struct pb_backing *backing = &piece->backing;
	struct pb_cache_info info;
	struct pb_cache_query query = {
		.root = PB_LIVE,
		.address = (const void *)memory_map->next,
		.vma = piece->vma,
		.backing = backing,
		.may_read = piece->checked,
	};
	int ret = pb_cache_find(&info, &query);

	if (ret)
		return ret;
	if (memory_map->spec->cache && memory_map->pieces && info.type != mem->cache)
		return pb_fail(-EOPNOTSUPP,
			       "cache= demands one type, but the range has both %s and %s memory; "
			       "wrap each mapping by itself",
			       pb_cache_name(mem->cache), pb_cache_name(info.type));
	if (!memory_map->pieces || is_stricter(info.type, mem->cache)) {
		mem->cache = info.type;
		(void)snprintf(mem->cache_evidence, sizeof(mem->cache_evidence), "%s",
			       info.evidence);
	}
	mem->ram &= info.ram || piece->checked;
	return find_sync(memory_map, piece, info.type);
}

/* What holds for the whole range is what holds for its worst part. */
static void merge(struct pb_memory *mem, const struct piece *piece)
{
	const struct pb_backing *backing = &piece->backing;
	bool fixed = piece->vma->shared && backing->kind != PB_BACKING_ORDINARY &&
		     backing->kind != PB_BACKING_DMABUF && backing->kind != PB_BACKING_DRIVER &&
		     (backing->kind != PB_BACKING_UIO || backing->io);

	mem->readonly |= !piece->vma->writable;
	mem->io |= backing->io;
	mem->fixed &= fixed;
	mem->locked &= fixed || backing->page_size > pb_page_size();
	mem->page_size = MIN(mem->page_size, backing->page_size);
}

/* Touching a page beyond the end of a file is a SIGBUS. */
static int check_backed(const struct memory_map *memory_map, const struct piece *piece)
{
	struct pb_backing backing = piece->backing;
	struct pb_dax dax;

	if (backing.kind == PB_BACKING_DAX && !pb_dax_read(&dax, PB_LIVE, backing.sysfs)) {
		backing.has_size = true;
		backing.size = dax.size;
	}
	if (!backing.has_size ||
	    piece->offset + piece->size <= pb_round_up(backing.size, backing.page_size))
		return 0;
	return pb_fail(-EFAULT,
		       "the mapping at %#" PRIxPTR " runs past the end of %s, which has %" PRIu64
		       " bytes; wrap less, or make the file larger",
		       memory_map->next, piece->vma->path, backing.size);
}

static int visit(const struct pb_vma *vma, void *context)
{
	struct memory_map *memory_map = context;
	struct piece piece = { .vma = vma };
	int ret;

	if (vma->end <= memory_map->next)
		return 0;
	if (vma->start > memory_map->next || !(vma->readable || vma->writable))
		return 1;

	piece.offset = vma->offset + (memory_map->next - vma->start);
	piece.size = MIN(vma->end, memory_map->end) - memory_map->next;
	ret = pb_backing_of_vma(&piece.backing, PB_LIVE, 0, vma);
	ret = ret ?: check_backed(memory_map, &piece);
	ret = ret ?: pb_places_refuse(&memory_map->wrapped->places, locate(memory_map, &piece));
	ret = ret ?: classify(memory_map, &piece);
	if (ret)
		return ret;

	merge(memory_map->mem, &piece);
	memory_map->pieces++;
	memory_map->next += piece.size;
	return memory_map->next == memory_map->end;
}

static int survey_range(struct memory_map *memory_map)
{
	const struct pb_memory *mem = memory_map->mem;
	int ret = pb_maps_walk(PB_LIVE, 0, PB_MAPS, visit, memory_map);

	if (ret)
		return ret;
	if (memory_map->next < memory_map->end)
		return pb_fail(-EFAULT,
			       "of the %zu bytes at %p, only the first %zu are mapped and "
			       "accessible; check the pointer and the size",
			       mem->size, mem->data, memory_map->next - (uintptr_t)mem->data);
	if (!memory_map->pinnable || memory_map->pinnable == memory_map->pieces)
		return 0;
	return pb_places_refuse(&memory_map->wrapped->places,
				pb_fail(-EOPNOTSUPP,
					"the range mixes ordinary pages with a device's "
					"memory; wrap each mapping by itself"));
}

int pb_wrap_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	uintptr_t start = (uintptr_t)spec->data, first_page = pb_round_down(start, pb_page_size());
	struct memory_map memory_map = {
		.mem = mem, .spec = spec, .next = start, .end = start + spec->size
	};
	int ret;

	memory_map.wrapped = calloc(1, sizeof(*memory_map.wrapped));
	if (!memory_map.wrapped)
		return pb_fail(-ENOMEM, "out of memory for a buffer's handle");

	mem->state = memory_map.wrapped;
	mem->data = spec->data;
	mem->size = spec->size;
	mem->page_size = SIZE_MAX;
	mem->ram = mem->fixed = mem->locked = true;
	ret = survey_range(&memory_map);
	if (ret) {
		wrap_close(mem, false);
		return ret;
	}

	mem->map = (void *)first_page;
	mem->map_size = pb_round_up(memory_map.end, pb_page_size()) - first_page;
	memory_map.wrapped->several = memory_map.pieces > 1;
	mem->fixed &= !memory_map.wrapped->places.error;
	mem->needs_sync |= memory_map.driver_syncs;
	mem->source = memory_map.driver_syncs ? &synced_source : &plain_source;
	return 0;
}
