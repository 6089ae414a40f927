/* SPDX-License-Identifier: MIT */
/* A dma-buf. Its exporter does the cache's upkeep, for the whole buffer at once. */
#include <linux/dma-buf.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "source/file/mapped_file.h"

static int sync_all(struct pb_memory *mem, size_t offset, size_t size,
		    enum physbuf_direction direction, enum pb_owner owner)
{
	/* The flags speak of the CPU: it writes what goes to the device. */
	static const uint64_t access[] = {
		[PHYSBUF_BIDIRECTIONAL] = DMA_BUF_SYNC_RW,
		[PHYSBUF_TO_DEVICE] = DMA_BUF_SYNC_WRITE,
		[PHYSBUF_FROM_DEVICE] = DMA_BUF_SYNC_READ,
	};
	const struct pb_file *file = mem->state;
	struct dma_buf_sync request = {
		access[direction] | (owner == PB_FOR_CPU ? DMA_BUF_SYNC_START : DMA_BUF_SYNC_END),
	};

	(void)offset;
	(void)size;
	while (ioctl(file->fd, DMA_BUF_IOCTL_SYNC, &request))
		if (errno != EINTR && errno != EAGAIN)
			return pb_fail(-errno,
				       "the exporter of this dma-buf cannot hand it to the %s: %m; "
				       "do not trust its contents, and see the kernel's log",
				       owner == PB_FOR_CPU ? "CPU" : "device");
	return 0;
}

static int describe(struct pb_file *file, const struct pb_spec *spec)
{
	(void)spec;
	file->capacity = file->backing.size;
	file->from_origin = true; /* DRM's shmem helpers accept an offset, and then ignore it */
	return 0;
}

static int refused(const struct pb_file *file, int error)
{
	if (error != -EINVAL && error != -ENODEV && error != -EOPNOTSUPP && error != -ENOSYS)
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "%s is a dma-buf whose exporter does not let the CPU map it; "
		       "give it to a driver that imports it instead",
		       file->name);
}

static int finish(struct pb_file *file, struct pb_memory *mem)
{
	mem->needs_sync = true; /* only the exporter knows */
	return pb_places_refuse(&file->places, pb_fail(-EOPNOTSUPP, PB_DMABUF_HAS_NO_ADDRESSES));
}

const struct pb_file_kind pb_dmabuf_kind = {
	.source = {
		.name = "file",
		.close = pb_file_close,
		.extent = pb_file_extent,
		.sync = sync_all,
	},
	.describe = describe,
	.refused = refused,
	.finish = finish,
};
