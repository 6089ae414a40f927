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

bool pb_buffer_is(const struct physbuf *buf, unsigned int flags)
{
	const struct pb_memory *mem = &buf->mem;

	return (flags & PB_BUFFER_RAM && mem->ram) ||
	       (flags & PB_BUFFER_ALLOCATED && mem->allocated) ||
	       (flags & PB_BUFFER_FIXED && mem->fixed) || (flags & PB_BUFFER_IO && mem->io) ||
	       (flags & PB_BUFFER_UNCACHED && mem->gpu < 0 && pb_memory_is_uncached(mem));
}

int pb_buffer_cuda_gpu(const struct physbuf *buf)
{
	return buf->mem.gpu >= 0 ? buf->mem.gpu : buf->cuda.gpu;
}

const char *pb_buffer_cuda_error(const struct physbuf *buf)
{
	return *buf->cuda.error ? buf->cuda.error : NULL;
}

int pb_buffer_fd(const struct physbuf *buf)
{
	return buf->mem.fd;
}

uint64_t pb_buffer_file_offset(const struct physbuf *buf)
{
	return pb_memory_file_offset(&buf->mem);
}

void pb_buffer_set_never_written(struct physbuf *buf)
{
	buf->never_written = true;
}
