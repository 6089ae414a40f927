/* SPDX-License-Identifier: MIT */
/* Cache maintenance for a device whose DMA is not coherent with the CPU's cache. */
#include "buffer/buffer.h"
#include "source/cache/cache.h"
#include "thread/thread.h"

/*
 * User space cannot discard a line without writing it back. So a range is cleaned before the device
 * writes it too, or a dirty line would later land on top of the device's data.
 */
static int maintain_cache(const char *start, size_t size, enum physbuf_direction direction,
			  enum pb_owner owner)
{
	if (!PB_CAN_FLUSH)
		return pb_fail(
			-EOPNOTSUPP,
			"DMA is not coherent here, and user space cannot flush %zu bytes from this "
			"CPU's cache; use an uncached mapping, u-dma-buf or a dma-buf",
			size);

	if (direction != PHYSBUF_TO_DEVICE)
		pb_flush_lines(start, size);
	else if (owner == PB_FOR_DEVICE)
		pb_clean_lines(start, size);
	return 0;
}

static int sync_range(struct physbuf *buf, size_t offset, size_t size,
		      enum physbuf_direction direction, enum pb_owner owner)
{
	int ret = pb_buffer_check_range(buf, offset, size);
	struct pb_memory *mem;

	if (ret)
		return ret;
	if ((unsigned int)direction > PHYSBUF_FROM_DEVICE)
		return pb_fail(-EINVAL,
			       "%d is not a direction; use PHYSBUF_TO_DEVICE, PHYSBUF_FROM_DEVICE "
			       "or PHYSBUF_BIDIRECTIONAL",
			       (int)direction);

	mem = &buf->mem;
	pb_fence();
	if (!mem->needs_sync || !size)
		return 0;

	if (mem->source->sync) {
		PB_DEFER_CANCEL();

		ret = mem->source->sync(mem, offset, size, direction, owner);
	} else {
		ret = maintain_cache((char *)mem->data + offset, size, direction, owner);
	}
	pb_fence();
	return ret;
}

int physbuf_sync_for_cpu(struct physbuf *buf, size_t offset, size_t size,
			 enum physbuf_direction direction)
{
	return sync_range(buf, offset, size, direction, PB_FOR_CPU);
}

int physbuf_sync_for_device(struct physbuf *buf, size_t offset, size_t size,
			    enum physbuf_direction direction)
{
	return sync_range(buf, offset, size, direction, PB_FOR_DEVICE);
}
