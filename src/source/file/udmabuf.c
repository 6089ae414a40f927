/* SPDX-License-Identifier: MIT */
/* A buffer of the u-dma-buf driver: contiguous RAM from the kernel's DMA allocator. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "source/file/mapped_file.h"

#define LINE 128 /* arm64's largest cache line for DMA */

/* One write can carry offset, size and direction, so that no other user's settings interfere. */
#define PACKED_LIMIT ((uint64_t)1 << 32)
#define PACKED_OFFSET_SHIFT 32
#define PACKED_SIZE_UNIT 16
#define PACKED_DIRECTION_SHIFT 2
#define PACKED 1

_Static_assert(PHYSBUF_BIDIRECTIONAL == 0 && PHYSBUF_TO_DEVICE == 1 && PHYSBUF_FROM_DEVICE == 2,
	       "the driver numbers directions as we do");

static int open_attribute(const struct pb_file *file, const char *name)
{
	char path[PATH_MAX];
	int fd, ret = pb_path(path, file->root, "%s/%s", file->backing.sysfs, name);

	if (ret)
		return ret;
	/* It is not close-on-fork, because a sync must not wait for a fork. */
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 && (errno == EACCES || errno == EROFS || errno == ENOENT))
		return pb_fail(-EOPNOTSUPP,
			       "this buffer needs sync calls, and %s cannot be written: %m; "
			       "run as root, or let this user write the sync files there",
			       path);
	return fd < 0 ? pb_fail(-errno, "cannot open %s: %m", path) : fd;
}

static int write_attribute(const struct pb_file *file, const char *name, uint64_t value)
{
	char text[24];
	int length = snprintf(text, sizeof(text), "0x%016" PRIx64, value);
	int ret = 0, fd = open_attribute(file, name);

	if (fd < 0)
		return fd;
	if (write(fd, text, (size_t)length) != length)
		ret = pb_fail(-errno, "cannot write %s to %s/%s: %m", text, file->backing.sysfs,
			      name);
	pb_close(fd);
	return ret;
}

/* All users share these attributes. The lock excludes only other users of this library. */
static int sync_by_settings(const struct pb_file *file, const char *trigger, uint64_t offset,
			    uint64_t size, enum physbuf_direction direction)
{
	int ret, fd = open_attribute(file, "sync_offset");

	if (fd < 0)
		return fd;
	ret = pb_flock(fd, file->backing.sysfs);
	ret = ret ?: write_attribute(file, "sync_offset", offset);
	ret = ret ?: write_attribute(file, "sync_size", size);
	ret = ret ?: write_attribute(file, "sync_direction", direction);
	ret = ret ?: write_attribute(file, trigger, 1);
	(void)flock(fd, LOCK_UN);
	pb_close(fd);
	return ret;
}

static int sync_range(struct pb_memory *mem, size_t offset, size_t size,
		      enum physbuf_direction direction, enum pb_owner owner)
{
	const struct pb_file *file = mem->state;
	const char *trigger = owner == PB_FOR_CPU ? "sync_for_cpu" : "sync_for_device";
	uint64_t start = pb_round_down(file->offset + offset, LINE);
	uint64_t end = MIN(pb_round_up(file->offset + offset + size, LINE), file->udmabuf.size);
	uint64_t length = end - start;

	if (start >= end)
		return 0;
	if (start >= PACKED_LIMIT || length >= PACKED_LIMIT || length % PACKED_SIZE_UNIT)
		return sync_by_settings(file, trigger, start, length, direction);
	return write_attribute(file, trigger,
			       start << PACKED_OFFSET_SHIFT | length |
				       (uint64_t)direction << PACKED_DIRECTION_SHIFT | PACKED);
}

static bool needs_sync(const struct pb_file *file, enum physbuf_cache type)
{
	return !file->udmabuf.coherent && type <= PHYSBUF_CACHE_WRITE_BACK;
}

static int locate(struct pb_file *file)
{
	const struct pb_udmabuf *buffer = &file->udmabuf;
	const char *sysfs = file->backing.sysfs;

	if (!buffer->untranslated || !buffer->dma_address)
		return pb_fail(
			-EOPNOTSUPP,
			"%s shows only the DMA address %#" PRIx64 ", which an IOMMU or a "
			"bus translates; give its own device that address, from %s/phys_addr",
			pb_basename(sysfs), buffer->dma_address, sysfs);
	if (file->offset + file->size > pb_round_up(buffer->size, pb_page_size()))
		return pb_fail(-EFAULT, "%s has only %" PRIu64 " bytes; map less",
			       pb_basename(sysfs), buffer->size);
	if (pb_check_dma_ranges(file->root))
		return -EOPNOTSUPP;
	return pb_extent_table_add(&file->extents, buffer->dma_address + file->offset, file->size);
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

/* sync_mode selects the type that O_SYNC gives. It is system-wide, so it is never changed. */
static int choose_flags(struct pb_file *file, enum physbuf_cache wanted)
{
	const struct pb_udmabuf *buffer = &file->udmabuf;

	if (wanted > PHYSBUF_CACHE_WRITE_BACK && wanted != buffer->sync_type)
		return pb_fail(-EOPNOTSUPP,
			       "cache= requires %s, but the sync_mode of %s gives %s; "
			       "echo %d > %s/sync_mode",
			       pb_cache_name(wanted), file->name, pb_cache_name(buffer->sync_type),
			       wanted == PHYSBUF_CACHE_UNCACHED ? 1 : 2, file->backing.sysfs);
	if (!file->borrowed && (wanted ? wanted != PHYSBUF_CACHE_WRITE_BACK : !buffer->coherent))
		file->flags |= O_SYNC;
	return 0;
}

static int read_buffer(struct pb_file *file)
{
	return pb_udmabuf_read(&file->udmabuf, file->root, file->backing.sysfs);
}

static int describe(struct pb_file *file, const struct pb_spec *spec)
{
	int ret = read_buffer(file);

	file->capacity = file->udmabuf.size;
	return ret ?: choose_flags(file, spec->cache);
}

const struct pb_file_kind pb_udmabuf_kind = {
	.physical = true,
	.describe = describe,
	.describe_wrapped = read_buffer,
	.locate = locate,
	.needs_sync = needs_sync,
	.sync = sync_range,
	.bus_extent = bus_extent,
};
