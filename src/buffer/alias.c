/* SPDX-License-Identifier: MIT */
/* Telling when two buffers, or two parts of one, are mappings of the same bytes. */

#include "buffer/buffer.h"

/* No file system has these numbers. A System V segment's inode number is its id, and not unique. */
#define PHYSICAL_DEVICE UINT64_MAX
#define SYSTEM_V_DEVICE (UINT64_MAX - 1)

struct walk {
	const struct pb_memory *mem;
	struct pb_origin *origin;
};

/* The buffer has an origin only if all of it is one shared range of one file. */
static int visit(const struct pb_vma *vma, void *context)
{
	const struct walk *walk = context;
	uintptr_t start = (uintptr_t)walk->mem->data;
	const struct pb_origin here = { strncmp(vma->path, "/SYSV", 5) ? vma->filesystem :
									 SYSTEM_V_DEVICE,
					vma->inode, vma->offset + start - vma->start };

	if (vma->start <= start)
		*walk->origin = here;
	if (!vma->shared || memcmp(walk->origin, &here, sizeof(here)) != 0)
		*walk->origin = (struct pb_origin){ 0 };
	return !walk->origin->device || vma->end >= start + walk->mem->size;
}

/* A device's memory may be reached through several files, whose offsets mean different things. */
static bool find_physical(struct pb_origin *origin, struct pb_memory *mem)
{
	PB_KEEP_ERROR();
	struct physbuf_extent extent;

	if (!mem->io || !mem->fixed || !mem->source->extent ||
	    mem->source->extent(mem, 0, &extent) || extent.size < mem->size)
		return false;
	*origin = (struct pb_origin){ PHYSICAL_DEVICE, .offset = extent.address };
	return true;
}

int pb_buffer_find_origin(struct physbuf *buf, bool wrapped)
{
	struct pb_memory *mem = &buf->mem;
	struct stat file;

	/* An unknown driver may give other memory to each descriptor of the same file. */
	if (find_physical(&buf->origin, mem) || !mem->ram)
		return 0;
	if (wrapped && !mem->io)
		return pb_maps_walk(PB_LIVE, 0, PB_MAPS, (uintptr_t)mem->data, visit,
				    &(struct walk){ mem, &buf->origin });
	if (mem->fd < 0)
		return 0;
	if (fstat(mem->fd, &file))
		return pb_fail(-errno, "cannot stat the file that backs a buffer: %m");
	buf->origin = (struct pb_origin){ file.st_dev, file.st_ino, pb_memory_file_offset(mem) };
	return 0;
}

void pb_buffer_set_alias(struct physbuf *buf, struct physbuf *of, size_t offset)
{
	buf->alias_of = of;
	buf->alias_offset = offset;
	pb_registry_disable_fast_lookup(buf);
}

/* The part of an endpoint that lies on one side of a mirror mapping's wrap point. */
struct part {
	uint64_t start, end; /* offsets in the origin */
	uint64_t pointer;    /* the offset of the endpoint's first byte, if it were on that side */
};

static struct part find_part(const struct physbuf *buf, const char *pointer, size_t span,
			     bool after_wrap)
{
	const struct physbuf *base = buf->alias_of ?: buf;
	uint64_t at = (uintptr_t)pointer - (uintptr_t)buf->mem.data + (uint64_t)buf->alias_offset;
	uint64_t low = after_wrap ? base->mem.size : 0, high = low + base->mem.size;
	uint64_t shift = base->origin.offset - low;

	return (struct part){ MIN(MAX(at, low), high) + shift,
			      MIN(MAX(at + span, low), high) + shift, at + shift };
}

/* Rows may interleave, so they are checked as if both parts were in one mapping. */
static bool parts_overlap(struct pb_rows rows, struct part dst, struct part src)
{
	int64_t distance = (int64_t)(dst.pointer - src.pointer);

	if (MAX(dst.start, src.start) >= MIN(dst.end, src.end))
		return false;
	rows.dst = (char *)(uintptr_t)(1 + MAX(distance, 0));
	rows.src = (char *)(uintptr_t)(1 + MAX(-distance, 0));
	return pb_rows_check(&rows);
}

static bool same_origin(const struct physbuf *a, const struct physbuf *b)
{
	return a == b || (a->origin.device && a->origin.device == b->origin.device &&
			  a->origin.inode == b->origin.inode);
}

bool pb_spans_alias(const struct pb_rows *rows, const struct physbuf *dst, size_t dst_span,
		    const struct physbuf *src, size_t src_span)
{
	if (!dst || !src || (dst == src && !dst->alias_of) ||
	    !same_origin(dst->alias_of ?: dst, src->alias_of ?: src))
		return false;
	for (int sides = 0; sides < 4; sides++)
		if (parts_overlap(*rows, find_part(dst, rows->dst, dst_span, sides & 1),
				  find_part(src, rows->src, src_span, sides & 2)))
			return true;
	return false;
}

int pb_check_aliases(const struct pb_rows *rows, const struct physbuf *dst,
		     const struct physbuf *src)
{
	if (!pb_spans_alias(rows, dst, pb_rows_span(rows, rows->dst_pitch), src,
			    pb_rows_span(rows, rows->src_pitch)))
		return 0;
	return pb_fail(
		-EINVAL,
		"the destination at %p and the source at %p are mappings of the same memory, "
		"and overlap within %zu bytes; copy through a second buffer",
		rows->dst, rows->src, rows->width * rows->height);
}
