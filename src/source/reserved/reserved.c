/* SPDX-License-Identifier: MIT */
/*
 * Physical memory through /dev/mem: choose the range, check it, lock it, and only then map it. A
 * file: spec or a descriptor that is /dev/mem comes here too, and gets the same check and lock.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "source/cache/cache.h"
#include "source/file/mapped_file.h"
#include "source/reserved/reserved.h"

#define DEVMEM "/dev/mem"

/* The state of one open call. */
struct request {
	const struct pb_spec *spec;
	struct pb_memory_map map;
	struct pb_range_request range;
	size_t size; /* of the buffer; less than @range.size if any free part will do */
};

/* This also undoes an open that failed after open_device(). */
static void reserved_close(struct pb_memory *mem, bool inherited)
{
	pb_unmap(mem);
	if (mem->state)
		pb_lock_release(mem->state);
	free(mem->state);
	if (!inherited)
		pb_close(mem->fd);
}

static int reserved_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent)
{
	extent->address = pb_memory_file_offset(mem) + offset;
	extent->size = mem->size - offset;
	return 0;
}

static const struct pb_source reserved_source = {
	.name = "reserved",
	.close = reserved_close,
	.extent = reserved_extent,
};

/* Narrow @range to the part of @found in which a buffer of the spec's size may be placed. */
static int narrow_range(struct request *request, const struct pb_reservation *found)
{
	uint64_t rounded = pb_round_up(request->size, pb_page_size());
	unsigned int bits = request->spec->dma_bits;

	if (rounded > found->size)
		return pb_fail(
			-ENOMEM,
			"%s (%zu bytes) does not fit in the reservation, %s; ask for "
			"less, or boot with the parameter that \"physbuf reserve SIZE\" prints",
			PB_SIZE(request->size), request->size, found->spec);
	if (!bits || bits == 64)
		return 0;

	if (found->address + rounded > 1ULL << bits)
		return pb_fail(
			-ERANGE,
			"dma_bits=%u reaches no further than %#llx, and %s has no %s below "
			"that; reserve lower memory with \"physbuf reserve %s --dma-bits %u\"",
			bits, (1ULL << bits) - 1, found->spec, PB_SIZE(rounded),
			PB_SIZE_SPEC(rounded), bits);
	request->range.size = MIN(found->size, (1ULL << bits) - found->address);
	return 0;
}

static int choose_range(struct request *request)
{
	const struct pb_spec *spec = request->spec;
	struct pb_range_request *range = &request->range;
	struct pb_reservation found;
	int ret;

	range->force = spec->force;
	range->size = request->size = spec->size;
	if (spec->kind != PB_KIND_RESERVED || spec->has_address) {
		range->address = spec->has_address ? spec->address : spec->offset;
		if (spec->size)
			return 0;
		pb_set_message(DEVMEM " needs size=, with the physical address as offset=");
		return pb_reservation_suggest(&request->map, range->address, 1, -EINVAL);
	}

	ret = spec->path[0] ? pb_reservation_by_node(&request->map, spec->path, &found) :
			      pb_reservation_only(&request->map, &found);
	if (ret)
		return ret;
	range->address = found.address;
	range->size = found.size;
	range->node = found.node;
	if (spec->size)
		return narrow_range(request, &found);
	if (found.size > PB_SIZE_MAX)
		return pb_fail(-ERANGE,
			       "%s has more than the %s that a buffer can have here; divide it "
			       "into smaller reservations",
			       found.spec, PB_SIZE(PB_SIZE_MAX));
	request->size = (size_t)found.size;
	return 0;
}

static int open_flags(const struct pb_spec *spec)
{
	/* An exclusive lock needs write access, even for a read-only mapping. */
	int flags = spec->readonly && spec->nonexclusive ? O_RDONLY : O_RDWR;

	if (spec->cache == PHYSBUF_CACHE_UNKNOWN)
		return pb_needs_sync(PB_LIVE, PHYSBUF_CACHE_WRITE_BACK) ? flags | O_SYNC : flags;
	return spec->cache == PHYSBUF_CACHE_WRITE_BACK ? flags : flags | O_SYNC;
}

static int open_device(struct pb_memory *mem, const struct pb_spec *spec)
{
	const char *path = spec->kind == PB_KIND_RESERVED ? DEVMEM : spec->path;
	struct stat file;

	if (spec->kind == PB_KIND_FD) {
		mem->fd = PB_CLOFORK(fcntl(spec->fd, F_DUPFD_CLOEXEC, 0));
		return mem->fd < 0 ? pb_fail(-errno, "cannot duplicate the descriptor: %m") : 0;
	}

	mem->fd = PB_CLOFORK(open(path, open_flags(spec) | O_CLOEXEC));
	if (mem->fd < 0)
		return pb_devmem_open_error(PB_LIVE, path, -errno);
	if (!fstat(mem->fd, &file) && pb_is_devmem(&file))
		return 0;

	pb_close(mem->fd);
	return pb_fail(-ENODEV,
		       "%s is not the kernel's memory device, character device 1:1; remove it and "
		       "run \"mknod -m 600 %s c 1 1\"",
		       path, path);
}

/* Locks belong to an inode, so lock /dev/mem whichever node of the device was opened. */
static const char *lock_path(void)
{
	struct stat file;

	return !stat(DEVMEM, &file) && pb_is_devmem(&file) ? DEVMEM : NULL;
}

static int lock_range(struct pb_memory *mem, struct request *request)
{
	struct pb_lock *lock = mem->state = malloc(sizeof(*lock));
	struct pb_range_request *range = &request->range;
	uint64_t page_offset = range->address % pb_page_size();
	int ret;

	if (!lock)
		return pb_fail(-ENOMEM, "out of memory for a range lock");
	*lock = (struct pb_lock){
		.start = range->address - page_offset,
		.size = pb_round_up(page_offset + request->size, pb_page_size()),
		.limit = range->address + range->size,
		.shared = request->spec->nonexclusive,
		.fd = -1,
	};
	ret = request->spec->unlocked ? 0 : pb_lock_take(lock, mem->fd, lock_path());
	if (ret == -EBUSY && request->size < range->size)
		return pb_fail(ret, "the reservation has no free part of %s: %s",
			       PB_SIZE(request->size), physbuf_error());
	if (ret)
		return ret;

	range->address = lock->start + page_offset;
	range->size = request->size;
	return 0;
}

static int mmap_error(const struct request *request, int error)
{
	switch (error) {
	case -EPERM:
		return pb_range_mmap_error(&request->map, &request->range);
	case -EACCES:
		return pb_fail(error,
			       "the descriptor of " DEVMEM " lacks the access that the mapping "
			       "needs; open it with O_RDWR, or add readonly");
	case -EAGAIN:
		return pb_fail(-EBUSY,
			       "%s at %#" PRIx64
			       " overlaps a live mapping of another cache type, so "
			       "the kernel rejects this one; unmap that first (grep " DEVMEM
			       " /proc/*/maps finds it), or ask for the same type",
			       PB_SIZE(request->size), request->range.address);
	default:
		return error;
	}
}

static int map_range(struct pb_memory *mem, const struct request *request)
{
	const struct pb_lock *lock = mem->state;
	bool ram = mem->ram;
	int flags = fcntl(mem->fd, F_GETFL), ret;

	if (flags < 0)
		return pb_fail(-errno, "cannot read the flags of " DEVMEM ": %m");

	mem->fd_offset = (off_t)lock->start;
	ret = pb_map(mem, (size_t)lock->size, pb_page_size(), MAP_SHARED, mem->fd, mem->fd_offset);
	if (ret)
		return mmap_error(request, ret);

	mem->data = (char *)mem->map + (request->range.address - lock->start);
	mem->size = request->size;
	mem->node = pb_node_of_range(PB_LIVE, lock->start, lock->size);
	mem->locked = mem->fixed = true;
	mem->source = &reserved_source;
	ret = pb_cache_classify(mem, &(struct pb_cache_query){ PB_LIVE, .may_read = ram }, flags);
	mem->ram = ram; /* only the safety check may say so */
	return ret;
}

/* Persistent memory can be opened without /dev/mem. */
static int suggest_dax(const struct request *request, int error)
{
	const struct pb_mem_item *item =
		pb_memory_map_lookup(&request->map, request->range.address, NULL).item;

	if (item && item->to == PB_E820_PRAM)
		return pb_reservation_suggest_dax(&request->map, item, error);
	return error;
}

static int check_and_open(struct pb_memory *mem, struct request *request)
{
	int ret, checked = pb_range_request_check(&request->map, &request->range);

	if (checked < 0 && checked != -EPERM)
		return checked;
	mem->ram = !checked;

	/* The force option cannot help a user who cannot open the device, so report that first. */
	ret = open_device(mem, request->spec);
	if (ret)
		return suggest_dax(request, ret);
	if (checked >= 0)
		return 0;
	pb_close(mem->fd);
	return checked; /* the successful open has not replaced the check's message */
}

int pb_reserved_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	struct request request = { .spec = spec };
	int ret = pb_memory_map_read(&request.map, PB_LIVE);

	if (ret)
		return pb_fail(ret, "cannot tell which physical memory is safe: %s",
			       physbuf_error());
	ret = choose_range(&request) ?: check_and_open(mem, &request);
	if (!ret) {
		ret = lock_range(mem, &request) ?: map_range(mem, &request);
		if (ret)
			reserved_close(mem, false);
	}
	pb_memory_map_free(&request.map);
	return ret;
}

int pb_reserved_parse_range(struct pb_spec *spec, char *text)
{
	const char *address = pb_item_split(text, '@');
	int ret;

	if (strchr(text, '$'))
		return pb_fail(-EINVAL,
			       "\"%.64s\" has the '$' of the kernel command line; in a spec, write "
			       "reserved:SIZE@ADDRESS",
			       text);

	ret = pb_option_size(&spec->size, text, NULL);
	if (ret || !address)
		return ret;

	spec->has_address = true;
	ret = pb_parse_size("the address", address, &spec->address);
	if (!ret && spec->address > INT64_MAX - PB_RANGE_MAX)
		return pb_fail(-EINVAL,
			       "the address \"%.64s\" is beyond any physical memory; "
			       "physbuf doctor lists the reserved ranges",
			       address);
	return ret;
}

static int locate_wrapped(struct pb_file *file)
{
	int ret = pb_range_check(file->root, file->offset, file->size, file->force);

	file->proven_ram = !ret;
	return ret < 0 ? ret : pb_extent_table_add(&file->extents, file->offset, file->size);
}

/* Only wrapped mappings use these hooks, since pb_reserved_open() does all of an open. */
const struct pb_file_kind pb_devmem_kind = { .physical = true, .locate = locate_wrapped };
