/* SPDX-License-Identifier: MIT */
/* Files of ordinary pages: on disk, tmpfs or hugetlbfs, and memfds. */
#include <inttypes.h>

#include "base/error.h"
#include "base/size.h"
#include "source/file/mapped_file.h"
#include "source/pages/capacity.h"
#include "source/pages/populate.h"

/*
 * A hole takes room when it is first touched, and without room that is a SIGBUS. Finding the holes
 * would move the caller's file position, so count only what must be missing.
 */
static int check_room(const struct pb_file *file, const struct pb_spec *spec)
{
	const struct pb_backing *backing = &file->backing;
	uint64_t size = spec->size ?: backing->size - spec->offset, missing;

	if (spec->offset >= backing->size || size > backing->size - spec->offset ||
	    size <= backing->allocated || (spec->readonly && !backing->in_memory))
		return 0;
	missing = size - backing->allocated;

	if (missing > backing->room)
		return pb_fail(-ENOSPC,
			       "%s has at least %s of holes, and its file system has room for %s; "
			       "make room, or map less with size=",
			       file->name, PB_SIZE(missing), PB_SIZE(backing->room));
	if (backing->in_memory && backing->page_size == pb_page_size() &&
	    pb_check_memory_room(file->root, missing, -1))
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
	return check_room(file, spec);
}

static int refused(const struct pb_file *file, int error)
{
	if (error != -ENOMEM || file->align == pb_page_size())
		return 0;
	return pb_fail(error,
		       "%s needs up to %" PRIu64 " huge pages of %s, and too few are free; raise "
		       "/sys/kernel/mm/hugepages/hugepages-%zukB/nr_hugepages",
		       file->name, pb_div_up(file->offset % file->align + file->size, file->align),
		       PB_SIZE(file->align), file->align / KIB);
}

static int finish(struct pb_file *file, struct pb_memory *mem)
{
	mem->locked = file->align > pb_page_size(); /* huge pages are never swapped */
	if (file->backing.in_memory)
		mem->node = pb_node_of(mem->map, mem->map_size, mem->page_size);
	return 0;
}

const struct pb_file_kind pb_regular_kind = {
	.source = { .name = "file", .close = pb_file_close, .extent = pb_file_extent },
	.describe = describe,
	.refused = refused,
	.finish = finish,
};

/* Of any other driver's file nothing is known but what its mapping shows. */
const struct pb_file_kind pb_driver_kind = {
	.source = { .name = "file", .close = pb_file_close, .extent = pb_file_extent },
};
