/* SPDX-License-Identifier: MIT */
/*
 * Files and devices that can be mapped, and the hooks by which their kinds differ. mapped_file.c
 * calls those for a file that the library maps, and wrap.c for a mapping that the caller made.
 */
#pragma once

#include "source/source.h"

struct pb_file {
	const struct pb_file_kind *kind;
	struct pb_source source;
	const char *root;
	struct pb_backing backing;
	char name[PATH_MAX]; /* for messages */
	int fd;		     /* owned by the library; -1 before open; unused if @wrapped */
	int flags;
	bool borrowed;	 /* @fd is a duplicate of the caller's descriptor */
	bool wrapped;	 /* the caller made the mapping, and @offset is from /proc/PID/maps */
	bool force;	 /* the spec of a wrapped mapping has that option */
	bool proven_ram; /* the range passed the /dev/mem safety check without force */
	int node;	 /* if its driver says, or -1 */

	uint64_t capacity; /* the size of the whole file; UINT64_MAX if that is unknown */
	uint64_t offset;   /* of the requested range */
	uint64_t size;	   /* of the requested range */
	uint64_t origin;   /* the mmap() offset of the file's byte 0 */
	size_t align;	   /* of a mapping's address, offset and size */
	bool from_origin;  /* the driver can map only from its first page */

	struct pb_lock lock;
	int map_lock; /* the descriptor that locks a UIO map instead, or -1 */

	struct pb_extent_table extents;
	union {
		struct pb_uio_map uio;
		struct pb_udmabuf udmabuf;
		struct pb_dax dax;
		struct pb_bar bar;
	};
};

/* Every hook may be NULL. */
struct pb_file_kind {
	const char *name; /* for physbuf_source(); NULL means "file" */
	bool physical;	  /* a fixed physical range, which open locks against other owners */
	bool resident;	  /* never swapped out, even where it is not a physical range */
	bool sync_by_fd;  /* sync() needs @fd, so it cannot serve a wrapped mapping */

	/* Set @capacity and what else differs. If @fd is -1, it may add to @flags, or open @fd. */
	int (*describe)(struct pb_file *file, const struct pb_spec *spec);

	/* For a wrapped mapping, in place of describe(): read what the other hooks need. */
	int (*describe_wrapped)(struct pb_file *file);

	/* Fail with the cause and the fix for @error from mmap(), or return 0 if unknown. */
	int (*mmap_error)(const struct pb_file *file, int error);

	/* Append the range to @extents. Returns 1 if the file has no fixed physical addresses. */
	int (*locate)(struct pb_file *file);

	/* Whether a mapping of this cache @type needs sync(). If NULL, every mapping does. */
	bool (*needs_sync)(const struct pb_file *file, enum physbuf_cache type);

	/* As in struct pb_source. @mem->state points to the struct pb_file. */
	typeof(((struct pb_source *)NULL)->sync) sync;
	typeof(((struct pb_source *)NULL)->bus_extent) bus_extent;
};

extern const struct pb_file_kind pb_regular_kind, pb_devmem_kind, pb_dax_kind, pb_bar_kind,
	pb_uio_kind, pb_udmabuf_kind, pb_dmabuf_kind;

/* pb_uio_node() - If @path is like "/sys/class/uio/uio0/maps/map1", get its device @node. */
bool pb_uio_node(char node[PATH_MAX], const char *path);

/* pb_dax_absent() - Fail with the reason why there is no DAX device at @path. */
int pb_dax_absent(const char *root, const char *path);

/* pb_file_kind_of() - Return the hooks for the kind of file that @backing describes. */
const struct pb_file_kind *pb_file_kind_of(const struct pb_backing *backing);

/*
 * pb_file_locate() - Append the physical extents of @file's range to @file->extents.
 *
 * Return: 0; 1 for pageable memory, which must be pinned instead; or why there are no addresses.
 */
int pb_file_locate(struct pb_file *file);

/* pb_file_needs_sync() - Whether the driver must sync a mapping of @file with this cache @type. */
bool pb_file_needs_sync(const struct pb_file *file, enum physbuf_cache type);

/* pb_file_extent() - The extent() of a pb_source whose @mem->state points to a struct pb_file. */
int pb_file_extent(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent);

/* pb_file_open_as() - Map @fd, which the caller keeps, as if it were @backing under @root. */
int pb_file_open_as(struct pb_memory *mem, const struct pb_spec *spec, int fd, const char *root,
		    const struct pb_backing *backing);
