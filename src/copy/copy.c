/* SPDX-License-Identifier: MIT */
/* The copy calls, and the short cut that keeps small ones as fast as memcpy(). */
#include <string.h>

#include "base/error.h"
#include "buffer/registry.h"
#include "copy/host.h"
#include "copy/rows.h"
#include "copy/side.h"
#include "copy/transfer.h"

static bool is_on_host(const void *pointer)
{
	struct pb_cuda_pointer where;

	return !pb_cuda_locate(pointer, &where) && where.place != PB_PLACE_GPU;
}

/* Whether the copy is valid and the planner is sure to choose memcpy(). False proves nothing. */
static inline bool is_plain(const void *dst, const void *src, size_t size)
{
	uintptr_t to = (uintptr_t)dst, from = (uintptr_t)src;
	unsigned int seen;

	if (size >= PB_LARGE_COPY || (intptr_t)to <= 0 || (intptr_t)from <= 0 || to - from < size ||
	    from - to < size)
		return false;

	seen = pb_registry_glance(to, from, size);
	if (seen & PB_LOOK_HARDER)
		return false;
	if (!seen || !pb_cuda_present())
		return true;
	return (!(seen & PB_DST_OUTSIDE) || is_on_host(dst)) &&
	       (!(seen & PB_SRC_OUTSIDE) || is_on_host(src));
}

int physbuf_copy(void *dst, const void *src, size_t size)
{
	if (!is_plain(dst, src, size))
		return pb_transfer(pb_one_row(dst, src, size), NULL, true);
	memcpy(dst, src, size);
	return 0;
}

int physbuf_copy_async(void *dst, const void *src, size_t size, struct CUstream_st *stream)
{
	if (!pb_cuda_present())
		return physbuf_copy(dst, src, size);
	return pb_transfer(pb_one_row(dst, src, size), stream, false);
}

int physbuf_copy_2d(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width,
		    size_t height)
{
	return pb_transfer((struct pb_rows){ dst, src, dst_pitch, src_pitch, width, height }, NULL,
			   true);
}

int physbuf_copy_2d_async(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
			  size_t width, size_t height, struct CUstream_st *stream)
{
	return pb_transfer((struct pb_rows){ dst, src, dst_pitch, src_pitch, width, height },
			   stream, false);
}

static int fill_gpu(void *dst, int byte, size_t size, int gpu)
{
	struct pb_cuda_scope scope;
	int ret = pb_enter_stream(&scope, NULL, gpu);

	if (ret)
		return ret;
	ret = pb_cuda_fill(dst, byte, size, NULL);
	if (!ret)
		ret = pb_cuda_stream_wait(NULL);
	pb_cuda_leave(&scope);
	return ret;
}

int physbuf_fill(void *dst, int byte, size_t size)
{
	const struct pb_rows rows = pb_one_row(dst, NULL, size);
	struct pb_side side;
	int ret;

	if (!size)
		return 0;
	ret = pb_rows_check_side("destination", dst, 0, &rows);
	if (!ret)
		ret = pb_side_find(&side, dst, size, true);
	if (ret)
		return ret;

	if (side.place == PB_PLACE_GPU) {
		ret = fill_gpu(dst, byte, size, side.gpu);
	} else {
		struct pb_plan plan =
			pb_plan_here(&side, &(struct pb_side){ .place = PB_PLACE_HOST }, size);

		pb_host_fill(dst, byte, size, &plan);
	}
	pb_side_release(&side);
	return ret;
}
