/* SPDX-License-Identifier: MIT */
/* A dma-buf. Its exporter does the cache maintenance, always for the whole buffer. */
#include <linux/dma-buf.h>
#include <sys/ioctl.h>

#include "source/file/mapped_file.h"

static int sync_all(struct pb_memory *mem, size_t offset, size_t size,
		    enum physbuf_direction direction, enum pb_owner owner)
{
	/* The flags describe the CPU's access: the CPU writes the data that goes to the device. */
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
			return pb_fail(
				-errno,
				"the exporter of this dma-buf cannot sync it for the %s: %m; "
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

static int mmap_error(const struct pb_file *file, int error)
{
	if (error != -EINVAL && error != -ENODEV && error != -EOPNOTSUPP && error != -ENOSYS)
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "%s is a dma-buf whose exporter does not let the CPU map it; "
		       "give it to a driver that imports it instead",
		       file->name);
}

static int locate(struct pb_file *file)
{
	(void)file;
	return pb_fail(-EOPNOTSUPP, "a dma-buf's exporter may move it, and shows no addresses; "
				    "pass its descriptor to the device's driver, from "
				    "physbuf_export_dmabuf() for a dmaheap: buffer");
}

const struct pb_file_kind pb_dmabuf_kind = {
	.describe = describe,
	.mmap_error = mmap_error,
	.locate = locate,
	.sync = sync_all, /* always needed: only the exporter knows whether DMA is coherent */
	.sync_by_fd = true,
};
