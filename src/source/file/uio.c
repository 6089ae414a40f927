/* SPDX-License-Identifier: MIT */
/* A map of a UIO device. The page number of the mmap() offset selects the map, not a position. */
#include <fcntl.h>
#include <sys/file.h>

#include "source/file/mapped_file.h"

#define MAPS_MAX 64

/* Parse "/sys/class/uio/uioNUMBER/maps/mapINDEX". */
static bool parse_map_path(const char *path, uint64_t *number, uint64_t *index)
{
	return pb_scan_word(&path, "/sys/class/uio/uio") && pb_scan_number(&path, 10, number) &&
	       pb_scan_word(&path, "/maps/map") && pb_scan_number(&path, 10, index) &&
	       *index < MAPS_MAX && !path[strspn(path, "/")];
}

bool pb_uio_node(char node[PATH_MAX], const char *path)
{
	uint64_t number, index;

	return parse_map_path(path, &number, &index) &&
	       !pb_path(node, PB_LIVE, "/dev/uio%" PRIu64, number);
}

/*
 * Drivers act whenever their node is closed: uio_pci_generic turns off the device's DMA. A second
 * opener must therefore be rejected before it opens the node, so the lock is on a sysfs file. That
 * file is read-only, which allows only flock(), and so a lock covers a whole map.
 */
static int lock_map(struct pb_file *file, uint64_t index, bool shared)
{
	char path[PATH_MAX];
	int ret = pb_path(path, file->root, "%s/maps/map%" PRIu64 "/addr", file->backing.sysfs,
			  index);

	if (ret)
		return ret;
	file->map_lock = PB_CLOFORK(open(path, O_RDONLY | O_CLOEXEC));
	if (file->map_lock >= 0 && !flock(file->map_lock, LOCK_NB | (shared ? LOCK_SH : LOCK_EX)))
		return 0;
	if (errno != EWOULDBLOCK)
		return pb_fail(-errno, "cannot lock %s: %m", path);
	return pb_fail(-EBUSY,
		       "map %" PRIu64
		       " of %s is held by another handle, in this process or another; "
		       "close that, or give both the option nonexclusive",
		       index, pb_basename(file->backing.sysfs));
}

static int describe(struct pb_file *file, const struct pb_spec *spec)
{
	const char *sysfs = file->backing.sysfs;
	uint64_t number, index;
	bool by_offset = !parse_map_path(spec->path, &number, &index);
	int ret;

	if (by_offset) {
		index = spec->offset / pb_page_size();
		file->offset = spec->offset % pb_page_size();
	}

	ret = index < MAPS_MAX ? pb_uio_read_map(&file->uio, file->root, sysfs, index) : -ENOENT;
	if (ret == -ENOENT && index && by_offset)
		return pb_fail(-ENXIO,
			       "with UIO, offset=%" PRIu64 " chooses map %" PRIu64
			       ", which %s lacks; "
			       "for a part of map 0, open file:%s/maps/map0,offset=%" PRIu64,
			       spec->offset, index, pb_basename(sysfs), sysfs, spec->offset);
	if (ret == -ENOENT)
		return pb_fail(-ENXIO, "%s has no map %" PRIu64 "; %s/maps lists those that it has",
			       pb_basename(sysfs), index, sysfs);
	if (ret)
		return ret;
	if (file->uio.offset >= pb_page_size())
		return pb_fail(-EINVAL,
			       "map %" PRIu64 " of %s starts %" PRIu64 " bytes into a page, which "
			       "is more than a page; check its driver",
			       index, pb_basename(sysfs), file->uio.offset);

	file->capacity = file->uio.size - file->uio.offset;
	file->origin = index * pb_page_size() + file->uio.offset;
	file->from_origin = true;
	return lock_map(file, index, spec->nonexclusive);
}

static int locate(struct pb_file *file)
{
	uint64_t start = pb_round_down(file->uio.address, pb_page_size()) + file->uio.offset;

	if (file->wrapped && file->backing.io)
		return pb_fail(-EOPNOTSUPP,
			       "the kernel shows no addresses for a wrapped PFN mapping of %s; "
			       "open it with file: instead",
			       file->name);
	if (!pb_uio_is_physical(&file->uio, file->backing.io))
		return 1;
	return pb_extent_table_add(&file->extents, start + file->offset, file->size);
}

const struct pb_file_kind pb_uio_kind = {
	.resident = true,
	.describe = describe,
	.locate = locate,
};
