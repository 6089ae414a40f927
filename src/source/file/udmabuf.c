/* SPDX-License-Identifier: MIT */
/* A buffer of the u-dma-buf driver: contiguous RAM from the kernel's DMA allocator. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/error.h"
#include "source/file/mapped_file.h"

#define LINE 128 /* the longest cache line that arm64 has for DMA */

/* One write can carry offset, size and direction, so that no other user's settings interfere. */
#define PACKED_LIMIT ((uint64_t)1 << 32)
#define PACKED_OFFSET_SHIFT 32
#define PACKED_SIZE_UNIT 16
#define PACKED_DIRECTION_SHIFT 2
#define PACKED 1

_Static_assert(PHYSBUF_BIDIRECTIONAL == 0 && PHYSBUF_TO_DEVICE == 1 && PHYSBUF_FROM_DEVICE == 2,
	       "the driver numbers directions as we do");

struct request {
	const char *root;
	const char *sysfs;
	const char *trigger;
	uint64_t offset;
	uint64_t size;
	enum physbuf_direction direction;
};

static int open_attribute(const struct request *request, const char *name)
{
	char path[PATH_MAX];
	int fd, ret = pb_path(path, request->root, "%s/%s", request->sysfs, name);

	if (ret)
		return ret;
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 && (errno == EACCES || errno == EROFS || errno == ENOENT))
		return pb_fail(-EOPNOTSUPP,
			       "this buffer needs sync calls, and %s cannot be written: %m; "
			       "run as root, or let this user write the sync files there",
			       path);
	return fd < 0 ? pb_fail(-errno, "cannot open %s: %m", path) : fd;
}

static int write_attribute(const struct request *request, const char *name, uint64_t value)
{
	char text[24];
	int length = snprintf(text, sizeof(text), "0x%016" PRIx64, value);
	int ret = 0, fd = open_attribute(request, name);

	if (fd < 0)
		return fd;
	if (write(fd, text, (size_t)length) != length)
		ret = pb_fail(-errno, "cannot write %s to %s/%s: %m", text, request->sysfs, name);
	close(fd);
	return ret;
}

/* These settings are shared. The lock keeps out this library's other users, at least. */
static int sync_by_settings(const struct request *request)
{
	int ret = 0, fd = open_attribute(request, "sync_offset");

	if (fd < 0)
		return fd;
	if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
		ret = pb_fail(-errno, "cannot lock %s/sync_offset: %m", request->sysfs);

	ret = ret ?: write_attribute(request, "sync_offset", request->offset);
	ret = ret ?: write_attribute(request, "sync_size", request->size);
	ret = ret ?: write_attribute(request, "sync_direction", request->direction);
	ret = ret ?: write_attribute(request, request->trigger, 1);
	(void)flock(fd, LOCK_UN);
	close(fd);
	return ret;
}

int pb_udmabuf_sync(const char *root, const char *sysfs, uint64_t capacity, uint64_t offset,
		    uint64_t size, enum physbuf_direction direction, enum pb_owner owner)
{
	uint64_t start = pb_round_down(offset, LINE);
	uint64_t end = MIN(pb_round_up(offset + size, LINE), capacity);
	struct request request = {
		.root = root,
		.sysfs = sysfs,
		.trigger = owner == PB_FOR_CPU ? "sync_for_cpu" : "sync_for_device",
		.offset = start,
		.size = end - start,
		.direction = direction,
	};

	if (start >= end)
		return 0;
	if (start >= PACKED_LIMIT || request.size >= PACKED_LIMIT ||
	    request.size % PACKED_SIZE_UNIT)
		return sync_by_settings(&request);
	return write_attribute(&request, request.trigger,
			       start << PACKED_OFFSET_SHIFT | request.size |
				       (uint64_t)direction << PACKED_DIRECTION_SHIFT | PACKED);
}

static int sync_range(struct pb_memory *mem, size_t offset, size_t size,
		      enum physbuf_direction direction, enum pb_owner owner)
{
	const struct pb_file *file = mem->state;

	return pb_udmabuf_sync(file->root, file->backing.sysfs, file->capacity,
			       file->offset + offset, size, direction, owner);
}

static int locate(struct pb_places *places, const struct pb_udmabuf *buffer, const char *sysfs,
		  uint64_t offset, uint64_t size)
{
	if (!buffer->untranslated || !buffer->dma_address)
		return pb_fail(-EOPNOTSUPP,
			       "%s shows only the DMA address %#" PRIx64
			       ", which an IOMMU or a bus "
			       "translates; give its own device that address, from %s/phys_addr",
			       basename(sysfs), buffer->dma_address, sysfs);
	if (offset + size > pb_round_up(buffer->size, pb_page_size()))
		return pb_fail(-EFAULT, "%s has only %" PRIu64 " bytes; map less", basename(sysfs),
			       buffer->size);
	return pb_places_add(places, buffer->dma_address + offset, size);
}

int pb_udmabuf_locate(struct pb_places *places, const char *root, const struct pb_backing *backing,
		      uint64_t offset, uint64_t size)
{
	struct pb_udmabuf buffer;

	return pb_udmabuf_read(&buffer, root, backing->sysfs) ?:
		       locate(places, &buffer, backing->sysfs, offset, size);
}

static int bus_extent(struct pb_memory *mem, const char *device, size_t offset,
		      struct physbuf_extent *extent)
{
	const struct pb_file *file = mem->state;
	char name[PB_PCI_NAME_SIZE];

	if (pb_parse_pci_name(device, name) || strcmp(name, file->udmabuf.pci) != 0 ||
	    !file->udmabuf.dma_address)
		return 1;
	extent->address = file->udmabuf.dma_address + file->offset + offset;
	extent->size = file->size - offset;
	return 0;
}

/* sync_mode says what O_SYNC gives. It is the whole machine's setting, so it is left alone. */
static int choose_flags(struct pb_file *file, enum physbuf_cache wanted)
{
	const struct pb_udmabuf *buffer = &file->udmabuf;

	if (wanted > PHYSBUF_CACHE_WRITE_BACK && wanted != buffer->sync_type)
		return pb_fail(-EOPNOTSUPP,
			       "cache= demands %s, but the sync_mode of %s gives %s; "
			       "echo %d > %s/sync_mode",
			       pb_cache_name(wanted), file->name, pb_cache_name(buffer->sync_type),
			       wanted == PHYSBUF_CACHE_UNCACHED ? 1 : 2, file->backing.sysfs);
	if (!file->borrowed && (wanted ? wanted != PHYSBUF_CACHE_WRITE_BACK : !buffer->coherent))
		file->flags |= O_SYNC;
	return 0;
}

static int describe(struct pb_file *file, const struct pb_spec *spec)
{
	int ret = pb_udmabuf_read(&file->udmabuf, file->root, file->backing.sysfs);

	if (ret)
		return ret;
	file->capacity = file->udmabuf.size;
	return choose_flags(file, spec->cache);
}

static int finish(struct pb_file *file, struct pb_memory *mem)
{
	mem->locked = mem->fixed = true;
	mem->needs_sync = pb_udmabuf_needs_sync(&file->udmabuf, mem->cache);
	return pb_places_refuse(&file->places,
				locate(&file->places, &file->udmabuf, file->backing.sysfs,
				       file->offset, file->size));
}

const struct pb_file_kind pb_udmabuf_kind = {
	.source = {
		.name = "file",
		.close = pb_file_close,
		.extent = pb_file_extent,
		.bus_extent = bus_extent,
		.sync = sync_range,
	},
	.physical = true,
	.describe = describe,
	.finish = finish,
};
