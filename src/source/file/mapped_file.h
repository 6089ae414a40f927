/* SPDX-License-Identifier: MIT */
/* What is common to mapping any file, and the hooks by which each kind of file differs. */
#pragma once

#include "source/file/extent_table.h"
#include "source/lock.h"
#include "system/bar.h"

#define PB_DMABUF_HAS_NO_ADDRESSES                                                              \
	"a dma-buf's exporter may move it, and shows no addresses; pass its descriptor to the " \
	"device's driver"

struct pb_file;

/* Every hook may be NULL. */
struct pb_file_kind {
	struct pb_source source;
	bool physical; /* a physical range, whose bytes have one owner unless it is nonexclusive */

	/* Set the file's size, and whatever else differs. May add to @flags, if @fd is -1. */
	int (*describe)(struct pb_file *file, const struct pb_spec *spec);

	/* Fail with the cause and remedy of @error from mmap(), or return 0 if it knows neither. */
	int (*refused)(const struct pb_file *file, int error);

	/* Fill in @mem and the file's places, once it is mapped and classified. */
	int (*finish)(struct pb_file *file, struct pb_memory *mem);
};

struct pb_file {
	const struct pb_file_kind *kind;
	const char *root;
	struct pb_backing backing;
	char name[PATH_MAX]; /* for messages */
	int fd;		     /* our own; -1 until a path has been opened */
	int flags;
	bool borrowed; /* @fd is a duplicate of the caller's */
	int uio_map;   /* the one that the path names, or -1 */

	uint64_t capacity; /* the bytes that there are; UINT64_MAX if nothing says */
	uint64_t offset;   /* of the part that is wanted, */
	uint64_t size;	   /* and its size */
	uint64_t origin;   /* the offset at which mmap() finds byte 0 */
	size_t align;	   /* of a mapping's address, offset and size */
	bool from_origin;  /* the driver maps from its first page or not at all */

	struct pb_lock lock;
	int map_lock; /* UIO's instead, or -1 */

	struct pb_places places;
	union {
		struct pb_uio_map uio;
		struct pb_udmabuf udmabuf;
		struct pb_dax dax;
		struct pb_bar bar;
	};
};

extern const struct pb_file_kind pb_regular_kind, pb_dax_kind, pb_bar_kind, pb_uio_kind,
	pb_udmabuf_kind, pb_dmabuf_kind, pb_driver_kind;

/* For the kinds' struct pb_source. An extent comes from the places, or else from a pin. */
void pb_file_close(struct pb_memory *mem, bool inherited);
int pb_file_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent);

/* pb_file_open_as() - Open @fd, which stays the caller's, as if it were @backing under @root. */
int pb_file_open_as(struct pb_memory *mem, const struct pb_spec *spec, int fd, const char *root,
		    const struct pb_backing *backing);

/* pb_uio_resolve() - Turn "/sys/class/uio/uio0/maps/map1" into its device and *@map, else 1. */
int pb_uio_resolve(char device[PATH_MAX], int *map, const char *path);

/* pb_dax_absent() - Fail with the reason why there is no DAX device at @path. */
int pb_dax_absent(const char *root, const char *path);

/* pb_udmabuf_sync() - Have the driver hand over @size bytes at @offset, of its @capacity. */
int pb_udmabuf_sync(const char *root, const char *sysfs, uint64_t capacity, uint64_t offset,
		    uint64_t size, enum physbuf_direction direction, enum pb_owner owner);

/* pb_udmabuf_needs_sync() - Whether a mapping of this @type needs that. */
static inline bool pb_udmabuf_needs_sync(const struct pb_udmabuf *buffer, enum physbuf_cache type)
{
	return !buffer->coherent && type <= PHYSBUF_CACHE_WRITE_BACK;
}
