/* SPDX-License-Identifier: MIT */
#include "copy/side.h"

#include "base/error.h"
#include "buffer/registration.h"
#include "buffer/registry.h"
#include "source/gpu.h"

static const char *role(bool written)
{
	return written ? "destination" : "source";
}

static void take_answer(struct pb_side *side, const struct pb_cuda_pointer *where,
			const void *pointer)
{
	side->place = where->place;
	side->gpu = where->gpu;
	side->start = MAX(side->start, where->start);
	side->end = MIN(side->end, where->end);
	side->to_device = where->device_address - (uintptr_t)pointer;
	side->mapped = where->device_address;
}

/* @side's range is the gap between open buffers. */
static int find_outside(struct pb_side *side, const void *pointer, size_t size, bool written)
{
	struct pb_cuda_pointer where;
	int ret = pb_cuda_locate(pointer, &where);

	if (ret)
		return ret;
	take_answer(side, &where, pointer);

	if (where.place == PB_PLACE_HOST) {
		side->start = (uintptr_t)pointer;
		side->end = side->start + size;
	} else if (where.place == PB_PLACE_GPU && !pb_side_covers(side, pointer, size)) {
		return pb_fail(-ERANGE,
			       "the %s, %zu bytes at %p, passes the end of its GPU "
			       "allocation after %zu; copy less",
			       role(written), size, pointer,
			       (size_t)(where.end - (uintptr_t)pointer));
	}
	return 0;
}

static int find_inside(struct pb_side *side, const void *pointer, size_t size, bool written)
{
	const struct pb_memory *mem = &side->buf->mem;

	side->start = (uintptr_t)mem->data;
	side->end = side->start + mem->size;
	if (!pb_side_covers(side, pointer, size))
		return pb_fail(-ERANGE,
			       "the %s, %zu bytes at offset %td, crosses the edge of the "
			       "%s buffer of %zu bytes at %p; stay within physbuf_size()",
			       role(written), size, (ptrdiff_t)((uintptr_t)pointer - side->start),
			       mem->source->name, mem->size, mem->data);
	if (written && mem->readonly)
		return pb_fail(-EACCES,
			       "the destination is the readonly %s buffer at %p; open it "
			       "with write access",
			       mem->source->name, mem->data);

	side->gpu = mem->gpu;
	side->place = mem->gpu < 0 ? PB_PLACE_HOST : PB_PLACE_GPU;
	side->mapped = mem->gpu >= 0;
	side->uncached = pb_memory_is_uncached(mem);
	return 0;
}

/* After a reset, CUDA gives the addresses of a dead GPU buffer to new allocations. */
static bool is_reused(const void *pointer)
{
	struct pb_cuda_pointer where;

	return !pb_cuda_locate(pointer, &where) && where.place != PB_PLACE_HOST;
}

int pb_side_find(struct pb_side *side, const void *pointer, size_t size, bool written)
{
	int ret;

	*side = (struct pb_side){ .gpu = -1 };
	side->buf = pb_registry_hold((uintptr_t)pointer, size, &side->start, &side->end);
	if (!side->buf)
		return find_outside(side, pointer, size, written);

	ret = pb_buffer_check(side->buf);
	if (!ret)
		ret = pb_gpu_check(&side->buf->mem);
	if (!ret)
		ret = find_inside(side, pointer, size, written);
	if (!ret)
		return 0;

	pb_side_release(side);
	*side = (struct pb_side){ .start = (uintptr_t)pointer, .end = (uintptr_t)pointer + size };
	if (ret == -ENODEV && is_reused(pointer))
		return find_outside(side, pointer, size, written);
	return ret;
}

void pb_side_release(const struct pb_side *side)
{
	pb_registry_release(side->buf);
}

int pb_side_attach(struct pb_side *side, const void *pointer, const struct pb_cuda_scope *scope)
{
	struct physbuf *buf = side->buf;
	struct pb_cuda_pointer where;
	int ret;

	if (!buf || side->place == PB_PLACE_GPU)
		return 0;

	ret = pb_register(buf, scope);
	switch (ret) {
	case PHYSBUF_CUDA_REGISTERED:
	case PHYSBUF_CUDA_REGISTERED_IO:
		side->place = PB_PLACE_PINNED;
		side->incoherent = ret == PHYSBUF_CUDA_REGISTERED_IO && pb_may_be_cached(&buf->mem);
		side->to_device = buf->cuda.device_address - (uintptr_t)buf->mem.data;
		side->mapped = buf->cuda.gpu == scope->gpu || !side->to_device;
		return 0;
	case PHYSBUF_CUDA_BORROWED:
		/* The application may have registered it in parts, or let go of it since. */
		ret = pb_cuda_locate(pointer, &where);
		if (!ret)
			take_answer(side, &where, pointer);
		return ret;
	default:
		return MIN(ret, 0);
	}
}

/* Close drains the primary context, so give that something which waits for the foreign @stream. */
static int tie_to_primary(int gpu, struct CUstream_st *stream)
{
	struct pb_cuda_scope primary;
	struct CUstream_st *follower;
	struct CUevent_st *event;
	int ret = pb_cuda_event_create(&event);

	if (ret)
		return ret;
	ret = pb_cuda_event_record(event, stream);
	if (!ret)
		ret = pb_cuda_enter(&primary, gpu);
	if (ret)
		goto destroy_event;

	ret = pb_cuda_stream_create(&follower);
	if (!ret) {
		ret = pb_cuda_stream_follow(follower, event);
		pb_cuda_stream_destroy(follower);
	}
	pb_cuda_leave(&primary);
destroy_event:
	pb_cuda_event_destroy(event);
	return ret;
}

int pb_side_queued(const struct pb_side *side, const struct pb_cuda_scope *scope,
		   struct CUstream_st *stream)
{
	uint64_t bit = (uint64_t)1 << scope->gpu;

	if (!side->buf)
		return 0;
	if (!(side->buf->gpus & bit))
		side->buf->gpus |= bit;
	return scope->foreign ? tie_to_primary(scope->gpu, stream) : 0;
}
