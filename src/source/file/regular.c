/* SPDX-License-Identifier: MIT */
/* Regular files on disk, tmpfs or hugetlbfs, and memfds. */

#include "source/file/mapped_file.h"
#include "source/pages/pages.h"

/*
 * A hole is allocated on first access, which raises SIGBUS if no space is left. Seeking the holes
 * would move the caller's file position, so this checks a lower bound on their size.
 */
static int check_holes(const struct pb_file *file, const struct pb_spec *spec)
{
	const struct pb_backing *backing = &file->backing;
	uint64_t size = spec->size ?: backing->size - spec->offset, missing;

	if (spec->offset >= backing->size || size > backing->size - spec->offset ||
	    size <= backing->allocated || (spec->readonly && !backing->in_memory))
		return 0;
	missing = size - backing->allocated;

	if (missing > backing->fs_available)
		return pb_fail(-ENOSPC,
			       "%s has at least %s of holes, and its file system has only %s free; "
			       "free some space, or map less with size=",
			       file->name, PB_SIZE(missing), PB_SIZE(backing->fs_available));
	if (backing->in_memory && backing->page_size == pb_page_size() &&
	    pb_check_memory_capacity(file->root, missing, -1))
		return pb_fail(-ENOMEM, "to fill its holes, %s %s", file->name, physbuf_error());
	return 0;
}

static int describe(struct pb_file *file, const struct pb_spec *spec)
{
	if (!file->backing.has_size)
		return pb_fail(-ENODEV,
			       "the size of %s cannot be read; name a regular file or a device",
			       file->name);
	file->capacity = file->backing.size;
	return check_holes(file, spec);
}

static int mmap_error(const struct pb_file *file, int error)
{
	size_t most =
		pb_clamp_size(pb_round_up(file->offset % file->align + file->size, file->align));

	if (error != -ENOMEM || file->align == pb_page_size() ||
	    pb_check_pool_capacity(file->root, most, file->align, -1) != -ENOMEM)
		return 0;
	return pb_fail(error, "if it has no pages yet, %s %s", file->name, physbuf_error());
}

/* A caller's private mapping of such a file may have become anonymous memory. */
static int locate(struct pb_file *file)
{
	if (file->backing.in_memory || file->wrapped)
		return 1;
	return pb_fail(-EOPNOTSUPP,
		       "%s is on a disk, and the kernel will not pin such pages; copy it to a "
		       "huge, anon or reserved buffer",
		       file->name);
}

const struct pb_file_kind pb_regular_kind = {
	.describe = describe,
	.mmap_error = mmap_error,
	.locate = locate,
};
