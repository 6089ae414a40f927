/* SPDX-License-Identifier: MIT */
/* Physical memory through /dev/mem: choose the range, check it, lock it, and only then map it. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/size.h"
#include "source/cache/cache.h"
#include "source/lock.h"
#include "source/mapping.h"
#include "source/reserved/devmem.h"
#include "source/reserved/range_check.h"
#include "source/reserved/reservation.h"
#include "system/read.h"
#include "system/srat.h"

#define DEVMEM "/dev/mem"

/* One open in progress. */
struct request {
	const struct pb_spec *spec;
	const char *path; /* NULL to use @fd */
	int fd;

	struct pb_memory_map memory_map;
	struct pb_range_request claim;
	uint64_t size; /* of the buffer; less than the claim's if any free part of that will do */
};

static void reserved_close(struct pb_memory *mem, bool inherited)
{
	(void)inherited;
	pb_unmap(mem);
	pb_lock_release(mem->state);
	free(mem->state);
	close(mem->fd);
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

/* Narrow the claim to where a buffer of the spec's size may go. */
static int choose_part(struct request *request, const struct pb_reservation *found)
{
	uint64_t held = pb_round_up(request->size, pb_page_size());
	unsigned int bits = request->spec->dma_bits;

	if (held > found->size)
		return pb_fail(-ENOMEM,
			       "%s (%" PRIu64
			       " bytes) does not fit in the reservation, %s; ask for "
			       "less, or boot with the line that \"physbuf reserve SIZE\" prints",
			       PB_SIZE(request->size), request->size, found->spec);
	if (!bits || bits == 64)
		return 0;

	if (found->address + held > 1ULL << bits)
		return pb_fail(
			-ERANGE,
			"dma_bits=%u reaches no further than %#llx, and %s has no %s below "
			"that; reserve lower memory with \"physbuf reserve %s --dma-bits %u\"",
			bits, (1ULL << bits) - 1, found->spec, PB_SIZE(held), PB_SIZE_SPEC(held),
			bits);
	request->claim.size = MIN(found->size, (1ULL << bits) - found->address);
	return 0;
}

static int choose_range(struct request *request)
{
	const struct pb_spec *spec = request->spec;
	struct pb_range_request *claim = &request->claim;
	struct pb_reservation found;
	int ret;

	claim->force = spec->force;
	claim->size = request->size = spec->size;
	if (spec->kind != PB_KIND_RESERVED || spec->has_address) {
		claim->address = spec->has_address ? spec->address : spec->offset;
		if (spec->size)
			return 0;
		pb_set_message(DEVMEM " needs size=, with the physical address as offset=");
		return pb_reservation_offer(&request->memory_map, claim->address, 1, -EINVAL);
	}

	ret = spec->path[0] ? pb_reservation_by_node(&request->memory_map, spec->path, &found) :
			      pb_reservation_only(&request->memory_map, &found);
	if (ret)
		return ret;
	claim->address = found.address;
	claim->size = found.size;
	claim->node = found.node;
	if (spec->size)
		return choose_part(request, &found);
	request->size = found.size;
	return 0;
}

static int open_flags(const struct pb_spec *spec)
{
	/* An exclusive lock takes write access, even if the mapping has none. */
	int flags = spec->readonly && spec->nonexclusive ? O_RDONLY : O_RDWR;

	if (spec->cache == PHYSBUF_CACHE_UNKNOWN)
		return pb_needs_sync(PB_LIVE, PHYSBUF_CACHE_WRITE_BACK) ? flags | O_SYNC : flags;
	return spec->cache == PHYSBUF_CACHE_WRITE_BACK ? flags : flags | O_SYNC;
}

static int open_device(struct pb_memory *mem, const struct request *request)
{
	struct stat file;

	if (!request->path) {
		mem->fd = fcntl(request->fd, F_DUPFD_CLOEXEC, 0);
		return mem->fd < 0 ? pb_fail(-errno, "cannot duplicate the descriptor: %m") : 0;
	}

	mem->fd = open(request->path, open_flags(request->spec) | O_CLOEXEC);
	if (mem->fd < 0)
		return pb_devmem_refused(PB_LIVE, request->path, -errno);
	if (!fstat(mem->fd, &file) && pb_is_devmem(&file))
		return 0;

	close(mem->fd);
	return pb_fail(-ENODEV,
		       "%s is not the kernel's memory device, character device 1:1; remove it and "
		       "run \"mknod -m 600 %s c 1 1\"",
		       request->path, request->path);
}

/* Whichever node of the device was opened, all must lock the same one. */
static const char *lock_path(void)
{
	struct stat file;

	return !stat(DEVMEM, &file) && pb_is_devmem(&file) ? DEVMEM : NULL;
}

static int lock_range(struct pb_lock *lock, struct request *request, int fd)
{
	struct pb_range_request *claim = &request->claim;
	uint64_t lead = claim->address % pb_page_size();
	int ret;

	*lock = (struct pb_lock){
		.start = claim->address - lead,
		.size = pb_round_up(lead + request->size, pb_page_size()),
		.limit = claim->address + claim->size,
		.shared = request->spec->nonexclusive,
	};
	ret = pb_lock_take(lock, fd, lock_path());
	if (ret == -EBUSY && request->size < claim->size)
		return pb_fail(ret, "the reservation has no free part of %s: %s",
			       PB_SIZE(request->size), physbuf_error());
	if (ret)
		return ret;

	claim->address = lock->start + lead;
	claim->size = request->size;
	return 0;
}

static int map_refused(const struct request *request, int error)
{
	switch (error) {
	case -EPERM:
		return pb_claim_refused(&request->memory_map, &request->claim);
	case -EACCES:
		return pb_fail(error,
			       "the descriptor of " DEVMEM " lacks the access that the mapping "
			       "needs; open it with O_RDWR, or add readonly");
	case -EAGAIN:
		return pb_fail(-EBUSY,
			       "%s at %#" PRIx64
			       " overlaps a live mapping of another cache type, so "
			       "the kernel refuses this one; unmap that first (grep " DEVMEM
			       " /proc/*/maps finds it), or ask for the same type",
			       PB_SIZE(request->size), request->claim.address);
	default:
		return error;
	}
}

static int map_range(struct pb_memory *mem, const struct request *request,
		     const struct pb_lock *lock)
{
	int flags = fcntl(mem->fd, F_GETFL), ret;

	if (flags < 0)
		return pb_fail(-errno, "cannot read the flags of " DEVMEM ": %m");

	mem->fd_offset = (off_t)lock->start;
	ret = pb_map(mem, lock->size, pb_page_size(), MAP_SHARED, mem->fd, mem->fd_offset);
	if (ret)
		return map_refused(request, ret);

	mem->data = (char *)mem->map + (request->claim.address - lock->start);
	mem->size = request->size;
	mem->node = pb_node_of_range(PB_LIVE, lock->start, lock->size);
	mem->io = mem->locked = mem->fixed = true;
	mem->source = &reserved_source;

	ret = pb_cache_classify(mem, flags);
	if (ret)
		pb_unmap(mem);
	return ret;
}

static int check_and_open(struct pb_memory *mem, struct request *request)
{
	int doubt = pb_range_request_check(&request->memory_map, &request->claim, &mem->ram), ret;

	if (doubt && doubt != -EPERM)
		return doubt;

	/* Force is no remedy for someone who cannot open the device, so that failure comes first.
	 */
	ret = open_device(mem, request);
	if (ret || !doubt)
		return ret;
	close(mem->fd);
	return pb_range_request_check(&request->memory_map, &request->claim, &mem->ram);
}

static int open_surveyed(struct pb_memory *mem, struct request *request)
{
	struct pb_lock *lock;
	int ret;

	ret = choose_range(request);
	if (!ret)
		ret = check_and_open(mem, request);
	if (ret)
		return ret;

	mem->state = lock = malloc(sizeof(*lock));
	if (!lock) {
		ret = pb_fail(-ENOMEM, "out of memory for a range lock");
		goto err_close;
	}
	ret = lock_range(lock, request, mem->fd);
	if (ret)
		goto err_free;
	ret = map_range(mem, request, lock);
	if (ret)
		goto err_unlock;
	return 0;

err_unlock:
	pb_lock_release(lock);
err_free:
	free(lock);
err_close:
	close(mem->fd);
	return ret;
}

static int open_range(struct pb_memory *mem, const struct pb_spec *spec, const char *path, int fd)
{
	struct request request = { .spec = spec, .path = path, .fd = fd };
	int ret = pb_memory_map_read(&request.memory_map, PB_LIVE);

	if (ret)
		return pb_fail(ret, "cannot tell which physical memory is safe: %s",
			       physbuf_error());
	ret = open_surveyed(mem, &request);
	pb_memory_map_free(&request.memory_map);
	return ret;
}

int pb_reserved_open(struct pb_memory *mem, const struct pb_spec *spec)
{
	return open_range(mem, spec, DEVMEM, -1);
}

int pb_devmem_open_path(struct pb_memory *mem, const struct pb_spec *spec)
{
	return open_range(mem, spec, spec->path, -1);
}

int pb_devmem_open_fd(struct pb_memory *mem, const struct pb_spec *spec, int fd)
{
	return open_range(mem, spec, NULL, fd);
}
