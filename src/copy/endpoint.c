/* SPDX-License-Identifier: MIT */
#include "copy/copy.h"

#include "buffer/buffer.h"

static const char *role(bool written)
{
	return written ? "destination" : "source";
}

static void set_from_cuda(struct pb_endpoint *endpoint, const struct pb_cuda_pointer *where,
			  const void *pointer)
{
	endpoint->type = where->type;
	endpoint->gpu = where->gpu;
	endpoint->start = MAX(endpoint->start, where->start);
	endpoint->end = MIN(endpoint->end, where->end);
	endpoint->to_device = where->device_address - (uintptr_t)pointer;
	endpoint->mapped = where->device_address;
}

/* @endpoint's range is the gap between open buffers. */
static int find_outside(struct pb_endpoint *endpoint, const void *pointer, size_t size,
			bool written)
{
	struct pb_cuda_pointer where;
	int ret = pb_cuda_locate_range(pointer, size, &where);

	if (ret)
		return ret;
	set_from_cuda(endpoint, &where, pointer);

	if (where.type == PB_MEMORY_PAGEABLE) {
		endpoint->start = (uintptr_t)pointer;
		endpoint->end = endpoint->start + size;
	} else if (where.type == PB_MEMORY_GPU && !pb_endpoint_covers(endpoint, pointer, size)) {
		return pb_fail(-ERANGE,
			       "the %s, %zu bytes at %p, passes the end of its GPU "
			       "allocation after %zu; copy less",
			       role(written), size, pointer,
			       (size_t)(where.end - (uintptr_t)pointer));
	}
	return 0;
}

static int find_inside(struct pb_endpoint *endpoint, const void *pointer, size_t size, bool written)
{
	const struct pb_memory *mem = &endpoint->buf->mem;

	endpoint->start = (uintptr_t)mem->data;
	endpoint->end = endpoint->start + mem->size;
	if (!pb_endpoint_covers(endpoint, pointer, size))
		return pb_fail(-ERANGE,
			       "the %s, %zu bytes at offset %td, crosses the edge of the "
			       "%s buffer of %zu bytes at %p; stay within physbuf_size()",
			       role(written), size,
			       (ptrdiff_t)((uintptr_t)pointer - endpoint->start), mem->source->name,
			       mem->size, mem->data);
	if (written && mem->readonly)
		return pb_fail(-EACCES,
			       "the destination is the readonly %s buffer at %p; open it "
			       "with write access",
			       mem->source->name, mem->data);

	endpoint->gpu = mem->gpu;
	endpoint->type = mem->gpu < 0 ? PB_MEMORY_PAGEABLE : PB_MEMORY_GPU;
	endpoint->mapped = mem->gpu >= 0;
	endpoint->uncached = mem->gpu < 0 && pb_memory_is_uncached(mem);
	endpoint->to_host = mem->host ? (uintptr_t)mem->host - (uintptr_t)mem->data : 0;
	endpoint->gpu_bar = mem->gpu_bar;
	return 0;
}

/* After a reset, CUDA gives the addresses of a dead GPU buffer to new allocations. */
static bool is_reused(const void *pointer)
{
	struct pb_cuda_pointer where;

	return !pb_cuda_locate(pointer, &where) && where.type != PB_MEMORY_PAGEABLE;
}

int pb_endpoint_get(struct pb_endpoint *endpoint, const void *pointer, size_t size, bool written)
{
	int ret;

	*endpoint = (struct pb_endpoint){ .gpu = -1 };
	endpoint->buf =
		pb_registry_hold((uintptr_t)pointer, size, &endpoint->start, &endpoint->end);
	if (!endpoint->buf)
		return find_outside(endpoint, pointer, size, written);

	ret = pb_buffer_check(endpoint->buf) ?: pb_gpu_check(&endpoint->buf->mem);
	ret = ret ?: find_inside(endpoint, pointer, size, written);
	if (!ret)
		return 0;

	pb_endpoint_put(endpoint);
	*endpoint = (struct pb_endpoint){ .start = (uintptr_t)pointer,
					  .end = (uintptr_t)pointer + size };
	if (ret == -ENODEV && is_reused(pointer))
		return find_outside(endpoint, pointer, size, written);
	return ret;
}

void pb_endpoint_put(const struct pb_endpoint *endpoint)
{
	pb_registry_release(endpoint->buf);
}

int pb_endpoint_attach(struct pb_endpoint *endpoint, const void *pointer,
		       const struct pb_cuda_scope *scope)
{
	struct physbuf *buf = endpoint->buf;
	struct pb_cuda_pointer where;
	int ret;

	if (!buf || endpoint->type == PB_MEMORY_GPU)
		return 0;

	ret = pb_register(buf, scope);
	switch (ret) {
	case PHYSBUF_CUDA_REGISTERED:
	case PHYSBUF_CUDA_REGISTERED_IO:
		endpoint->type = PB_MEMORY_PINNED;
		endpoint->incoherent =
			ret == PHYSBUF_CUDA_REGISTERED_IO && pb_may_be_cached(&buf->mem);
		endpoint->to_device = buf->cuda.device_address - (uintptr_t)buf->mem.data;
		endpoint->mapped = buf->cuda.gpu == scope->gpu || !endpoint->to_device;
		return 0;
	case PHYSBUF_CUDA_BORROWED:
		/* The application may have registered it in parts, or unregistered it since. */
		ret = pb_cuda_locate(pointer, &where);
		if (!ret)
			set_from_cuda(endpoint, &where, pointer);
		return ret;
	default:
		return MIN(ret, 0);
	}
}

static int follow_in_primary(int gpu, struct CUevent_st *event)
{
	PB_CUDA_SCOPE(primary);
	struct CUstream_st *follower;
	int ret = pb_cuda_enter(&primary, gpu) ?: pb_cuda_stream_create(&follower);

	if (ret)
		return ret;
	ret = pb_cuda_stream_follow(follower, event);
	pb_cuda_stream_destroy(follower);
	return ret;
}

/* Close drains the primary context, so give that something which waits for the foreign @stream. */
static int tie_to_primary(int gpu, struct CUstream_st *stream)
{
	struct CUevent_st *event;
	int ret = pb_cuda_event_create(&event);

	if (ret)
		return ret;
	ret = pb_cuda_event_record(event, stream) ?: follow_in_primary(gpu, event);
	pb_cuda_event_destroy(event);
	return ret;
}

void pb_endpoint_used(const struct pb_endpoint *endpoint, int gpu)
{
	uint64_t bit = (uint64_t)1 << gpu;

	if (endpoint->buf && !(endpoint->buf->gpus & bit))
		endpoint->buf->gpus |= bit;
}

int pb_endpoint_queued(const struct pb_endpoint *endpoint, const struct pb_cuda_scope *scope,
		       struct CUstream_st *stream)
{
	pb_endpoint_used(endpoint, scope->gpu);
	return endpoint->buf && scope->foreign ? tie_to_primary(scope->gpu, stream) : 0;
}
