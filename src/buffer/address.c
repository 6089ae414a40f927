/* SPDX-License-Identifier: MIT */
/* The addresses that go into a card's registers. */
#include <string.h>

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
	int ret = pb_buffer_check(buf);

	if (ret)
		return ret;
	if (!extent)
		return pb_fail(-EINVAL, "there is nowhere to put the extent; pass its address");
	if (offset >= buf->mem.size)
		return pb_fail(-ERANGE,
			       "offset %zu is past the end of a buffer of %zu bytes; stay below "
			       "physbuf_size()",
			       offset, buf->mem.size);
	return 0;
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

int physbuf_find(struct physbuf **buf, size_t *offset, const void *data)
{
	uintptr_t gap_start, gap_end;
	struct physbuf *found;
	size_t at;
	int ret = 0;

	if (!buf)
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the handle's address");
	found = pb_registry_hold((uintptr_t)data, 1, &gap_start, &gap_end);
	at = found ? (uintptr_t)data - (uintptr_t)found->mem.data : 0;
	if (!found || at >= found->mem.size) {
		ret = pb_fail(-ENOENT, "%p is in no open buffer; wrap its memory first", data);
	} else {
		*buf = found->alias_of ?: found;
		if (offset)
			*offset = (at + found->alias_offset) % (*buf)->mem.size;
	}
	pb_registry_release(found);
	return ret;
}
