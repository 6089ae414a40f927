/* SPDX-License-Identifier: MIT */
/* A buffer's accessors. Nothing here makes a system call or calls CUDA. */
#include "buffer/buffer.h"

void *physbuf_data(const struct physbuf *buf)
{
	return buf->mem.data;
}

size_t physbuf_size(const struct physbuf *buf)
{
	return buf->mem.size;
}

size_t physbuf_held_size(const struct physbuf *buf)
{
	return buf->mem.map_size;
}

size_t physbuf_page_size(const struct physbuf *buf)
{
	return buf->mem.page_size;
}

const char *physbuf_source(const struct physbuf *buf)
{
	return buf->mem.source->name;
}

int physbuf_node(const struct physbuf *buf)
{
	return buf->mem.node;
}

int physbuf_gpu(const struct physbuf *buf)
{
	return buf->mem.gpu;
}

unsigned int physbuf_flags(const struct physbuf *buf)
{
	const struct pb_memory *mem = &buf->mem;
	unsigned int flags = 0;

	if (mem->readonly)
		flags |= PHYSBUF_READONLY;
	if (mem->locked)
		flags |= PHYSBUF_LOCKED;
	if (mem->fixed || mem->pin)
		flags |= PHYSBUF_LOCKED | PHYSBUF_STABLE;
	if (mem->needs_sync)
		flags |= PHYSBUF_NEEDS_SYNC;
	if (!mem->io && mem->gpu < 0)
		flags |= PHYSBUF_DIRECT_IO;
	return flags;
}

enum physbuf_cache physbuf_cache_type(const struct physbuf *buf)
{
	return buf->mem.cache;
}

const char *physbuf_cache_evidence(const struct physbuf *buf)
{
	return buf->mem.cache_evidence;
}

enum physbuf_cuda physbuf_cuda_state(const struct physbuf *buf)
{
	return buf->cuda.state;
}
