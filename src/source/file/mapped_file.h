/* SPDX-License-Identifier: MIT */
/* Mapping a file of any kind. */
#pragma once

#include "source/file/file_kind.h"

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
