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
 * A driver may act whenever its node is opened or closed, so the lock is on a sysfs file instead.
 * That file is read-only, which allows only flock(), and so a lock covers a whole map.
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

/* Open the same memory as the map, through the resource file of its BAR. */
static int open_bar(struct pb_file *file)
{
	struct physbuf_extent start = { file->uio.address + file->uio.offset, 1 };
	char path[PATH_MAX];
	struct pb_bar bar;

	if (!pb_bar_find(&bar, file->root, start))
		return pb_fail(-ENXIO, "no BAR is at %#" PRIx64 "; check /sys/bus/pci",
			       start.address);
	if (pb_locked_down(file->root) == PB_YES)
		return pb_fail(-EPERM,
			       "kernel lockdown forbids mapping its BAR instead; boot without it");
	if (pb_path(path, file->root, "/sys/bus/pci/devices/%s/resource%u", bar.pci, bar.index))
		return -ENAMETOOLONG;

	file->fd = PB_CLOFORK(open(path, file->flags | O_CLOEXEC));
	if (file->fd < 0)
		return pb_fail(-errno,
			       "%s cannot be opened instead: %m; run as root, grant access to "
			       "that file as physbuf-deploy(7) shows",
			       path);
	pb_parse_bar_path(&file->backing, path);
	file->origin = file->uio.offset;
	return 0;
}

/*
 * uio_pci_generic turns bus mastering off whenever any process closes its node. That stops the card
 * of an owner who crashes, so the node is for one who takes an idle card alone, in order to write
 * to it. Anyone else would stop a card that is not theirs.
 */
static int avoid_node(struct pb_file *file, const struct pb_spec *spec)
{
	char driver[32];
	bool may_own;
	int ret = pb_read_line(driver, sizeof(driver), file->root, "%s/name", file->backing.sysfs);

	if (ret || strcmp(driver, "uio_pci_generic") != 0)
		return ret;
	may_own = !spec->readonly && !spec->nonexclusive &&
		  pb_pci_bus_master(file->root, file->backing.sysfs, "device") == PB_NO;
	if (may_own && !spec->inspect)
		return 0;
	ret = open_bar(file);
	if (!ret || may_own)
		return 0;
	return pb_fail(ret,
		       "closing %s would turn off the card's DMA, and %s, or give "
		       "physbuf_open_fd() the descriptor of the program that runs the card",
		       file->name, physbuf_error());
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
	ret = lock_map(file, index, spec->nonexclusive);
	return ret || file->borrowed ? ret : avoid_node(file, spec);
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
