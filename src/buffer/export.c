/* SPDX-License-Identifier: MIT */
/* A buffer's pointers for kernels and for the CPU, and dma-bufs for other devices. */
#include "buffer/buffer.h"

static int check_export(const struct physbuf *buf, const void *result)
{
	return pb_buffer_check(buf) ?: pb_check_output(result) ?: pb_gpu_check(&buf->mem);
}

/* The application may have registered only a part, or several parts at unrelated addresses. */
static int check_one_registration(const struct pb_memory *mem)
{
	struct pb_cuda_pointer where;
	int ret = pb_cuda_locate(mem->data, &where);

	if (!ret &&
	    (where.type != PB_MEMORY_PINNED || where.end - (uintptr_t)mem->data < mem->size))
		return pb_fail(
			-EOPNOTSUPP,
			"no one registration covers this buffer, so no one "
			"device pointer does; register it whole, or leave that to the library");
	return ret;
}

int physbuf_gpu_pointer(struct physbuf *buf, int gpu, void **pointer)
{
	struct pb_cuda_scope scope;
	uintptr_t address;
	int ret = check_export(buf, pointer);

	if (ret)
		return ret;
	if (buf->mem.gpu >= 0) {
		if (buf->mem.gpu != gpu)
			return pb_fail(-EOPNOTSUPP,
				       "this buffer is on GPU %d, not %d; copy it, or "
				       "enable peer access and use physbuf_data()",
				       buf->mem.gpu, gpu);
		*pointer = buf->mem.data;
		return 0;
	}

	ret = pb_cuda_enter(&scope, gpu);
	if (ret)
		return ret;
	ret = pb_register_or_fail(buf, &scope);
	if (!ret && buf->cuda.state == PHYSBUF_CUDA_BORROWED)
		ret = check_one_registration(&buf->mem);
	if (!ret)
		ret = pb_cuda_device_address(buf->mem.data, &address);
	pb_cuda_leave(&scope);

	if (!ret)
		*pointer = (void *)address;
	return ret;
}

int physbuf_host_pointer(struct physbuf *buf, void **pointer)
{
	int ret = check_export(buf, pointer);

	if (ret)
		return ret;
	if (!pb_memory_for_cpu(&buf->mem))
		return pb_fail(-EOPNOTSUPP,
			       "the CPU has no mapping of this GPU memory; open it as "
			       "gpu:%zu,mapped, or use physbuf_copy()",
			       buf->mem.size);
	*pointer = pb_memory_for_cpu(&buf->mem);
	return 0;
}

int physbuf_export_dmabuf(struct physbuf *buf, int *fd)
{
	struct pb_cuda_scope scope;
	int ret = check_export(buf, fd);

	if (ret)
		return ret;
	if (buf->mem.source->export_dmabuf)
		return buf->mem.source->export_dmabuf(&buf->mem, fd);
	if (buf->mem.gpu < 0)
		return pb_fail(
			-EOPNOTSUPP,
			"only GPU memory and dmaheap: buffers are exported as a dma-buf; for "
			"this %s buffer, use physbuf_bus_extent()",
			buf->mem.source->name);
	if (buf->mem.host)
		return pb_fail(-EOPNOTSUPP,
			       "CUDA does not export memory that it imported from "
			       "Vulkan; open the buffer without the option \"mapped\"");
	if (((uintptr_t)buf->mem.map | buf->mem.map_size) % pb_page_size())
		return pb_fail(-EINVAL,
			       "a dma-buf is made of whole pages, and %zu bytes at %p are "
			       "not; wrap an aligned range, or open a gpu: buffer",
			       buf->mem.map_size, buf->mem.map);

	ret = pb_cuda_enter(&scope, buf->mem.gpu);
	if (ret)
		return ret;
	ret = pb_cuda_export_dmabuf(buf->mem.map, buf->mem.map_size, fd);
	pb_cuda_leave(&scope);
	if (ret == -EOPNOTSUPP || ret == -EINVAL)
		return pb_fail(-EOPNOTSUPP,
			       "%s; that needs NVIDIA's open kernel modules and a GPU "
			       "with GPUDirect RDMA, which physbuf doctor checks",
			       physbuf_error());
	return ret;
}
