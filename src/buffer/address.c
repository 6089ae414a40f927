/* SPDX-License-Identifier: MIT */
/* The addresses that go into a card's registers. */

#include "buffer/buffer.h"
#include "thread/thread.h"

/*
 * Finding a device's address translation takes a dozen system calls, and a scatter-gather list may
 * have a million extents. So a call that continues where this thread's last one ended reuses the
 * translation. Any other call reads it again, since the device may have been bound to VFIO since.
 */
static _Thread_local struct {
	const struct physbuf *buf;
	size_t next;
	struct pb_bus bus;
} walk;

static int check_query(const struct physbuf *buf, size_t offset,
		       const struct physbuf_extent *extent)
{
	int ret = pb_buffer_check(buf) ?: pb_check_output(extent);

	if (!ret && offset >= buf->mem.size)
		return pb_fail(-ERANGE,
			       "offset %zu is past the end of a buffer of %zu bytes; stay below "
			       "physbuf_size()",
			       offset, buf->mem.size);
	return ret;
}

static int find_physical(struct pb_memory *mem, size_t offset, struct physbuf_extent *extent)
{
	int ret = pb_check_has_addresses(mem);

	if (ret)
		return ret;
	if (!mem->source->extent)
		return pb_fail(-EOPNOTSUPP,
			       "the physical addresses of this %s memory are unknown; ask its "
			       "driver, or use a huge or reserved buffer",
			       mem->source->name);

	ret = mem->source->extent(mem, offset, extent);
	if (!ret)
		extent->size = MIN(extent->size, mem->size - offset);
	return ret;
}

int physbuf_physical_extent(struct physbuf *buf, size_t offset, struct physbuf_extent *extent)
{
	PB_DEFER_CANCEL();
	struct physbuf_extent found;
	int ret = check_query(buf, offset, extent);

	if (!ret)
		ret = find_physical(&buf->mem, offset, &found);
	if (!ret)
		*extent = found;
	return ret;
}

static int from_physical(struct physbuf *buf, const char *device, size_t offset,
			 struct physbuf_extent *extent)
{
	int ret = 0;

	if (walk.buf != buf || walk.next != offset || strcmp(walk.bus.device, device) != 0)
		ret = pb_bus_find(&walk.bus, PB_LIVE, device);
	walk.buf = NULL;

	if (!ret)
		ret = find_physical(&buf->mem, offset, extent);
	if (!ret && !buf->mem.ram)
		ret = pb_bus_check_peer(PB_LIVE, extent);
	if (!ret)
		ret = pb_bus_translate(&walk.bus, extent);
	if (ret)
		return ret;
	walk.buf = offset + extent->size < buf->mem.size ? buf : NULL;
	walk.next = offset + (size_t)extent->size;
	return 0;
}

static int find_bus(struct physbuf *buf, const char *device, size_t offset,
		    struct physbuf_extent *extent)
{
	uint64_t iova = pb_vfio_address(buf, device);
	struct pb_memory *mem = &buf->mem;
	int ret = 1;

	if (iova) {
		*extent = (struct physbuf_extent){ iova + offset, mem->size - offset };
		return 0;
	}
	if (mem->source->bus_extent)
		ret = mem->source->bus_extent(mem, device, offset, extent);
	if (!ret)
		extent->size = MIN(extent->size, mem->size - offset);
	return ret == 1 ? from_physical(buf, device, offset, extent) : ret;
}

int physbuf_bus_extent(struct physbuf *buf, const char *device, size_t offset,
		       struct physbuf_extent *extent)
{
	PB_DEFER_CANCEL();
	char name[PB_PCI_NAME_SIZE];
	struct physbuf_extent found;
	int ret = check_query(buf, offset, extent);

	if (!ret)
		ret = pb_check_dma(buf, device, name);
	if (!ret)
		ret = find_bus(buf, name, offset, &found);
	if (!ret)
		ret = pb_bus_check_width(&found, buf->dma_bits);
	if (!ret)
		*extent = found;
	return ret;
}

/* The open buffer or mirror mapping whose data has @data, or NULL. The caller releases it. */
static struct physbuf *hold_containing(const void *data, size_t *offset)
{
	uintptr_t gap_start, gap_end;
	struct physbuf *buf = pb_registry_hold((uintptr_t)data, 1, &gap_start, &gap_end);

	*offset = buf ? (uintptr_t)data - (uintptr_t)buf->mem.data : 0;
	if (!buf || *offset < buf->mem.size)
		return buf;
	pb_registry_release(buf);
	return NULL;
}

int physbuf_find(struct physbuf **buf, size_t *offset, const void *data)
{
	int ret = pb_check_output(buf);
	struct physbuf *found;
	size_t at;

	if (ret)
		return ret;
	found = hold_containing(data, &at);
	if (!found)
		return pb_fail(-ENOENT, "%p is in no open buffer; wrap its memory first", data);
	*buf = found->alias_of ?: found;
	if (offset)
		*offset = (at + found->alias_offset) % (*buf)->mem.size;
	pb_registry_release(found);
	return 0;
}

static int locate_in_buffer(struct physbuf *buf, size_t offset, size_t size,
			    struct physbuf_location *location)
{
	enum physbuf_cuda state = buf->cuda.state;
	bool known = state != PHYSBUF_CUDA_UNTRIED && state != PHYSBUF_CUDA_STAGED;
	int ret = pb_buffer_check_range(buf, offset, size);

	if (!ret)
		*location = (struct physbuf_location){ .buf = buf,
						       .gpu = buf->mem.gpu,
						       .pinned = known && buf->mem.gpu < 0 };
	return ret;
}

static int locate_elsewhere(const void *data, size_t size, struct physbuf_location *location)
{
	PB_DEFER_CANCEL();
	struct pb_cuda_pointer where;
	int ret = pb_cuda_locate_range(data, size, &where);

	if (ret)
		return ret;
	if (where.type == PB_MEMORY_GPU && size > where.end - (uintptr_t)data)
		return pb_fail(-ERANGE,
			       "%zu bytes at %p pass the end of their GPU allocation; check the "
			       "size",
			       size, data);
	*location = (struct physbuf_location){ .gpu = where.type == PB_MEMORY_GPU ? where.gpu : -1,
					       .pinned = where.type == PB_MEMORY_PINNED };
	return 0;
}

int physbuf_locate(const void *data, size_t size, struct physbuf_location *location)
{
	int ret = pb_check_output(location);
	struct physbuf *buf;
	size_t offset;

	if (ret)
		return ret;
	buf = hold_containing(data, &offset);
	ret = buf ? locate_in_buffer(buf, offset, size, location) :
		    locate_elsewhere(data, size, location);
	pb_registry_release(buf);
	return ret;
}
