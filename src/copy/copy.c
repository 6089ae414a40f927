/* SPDX-License-Identifier: MIT */
/* The copy calls, and the fast path that keeps small ones as fast as memcpy(). */

#include "copy/copy.h"
#include "buffer/buffer.h"

/* What pb_registry_fast_lookup() sees, if the copy is well formed and too small to be timed. */
static inline unsigned int fast_lookup(const void *dst, const void *src, size_t size)
{
	uintptr_t to = (uintptr_t)dst, from = (uintptr_t)src;

	if (size >= PB_LARGE_COPY || (intptr_t)to <= 0 || (intptr_t)from <= 0 || to - from < size ||
	    from - to < size)
		return PB_NEEDS_FULL_LOOKUP;
	return pb_registry_fast_lookup(to, from, size);
}

/* Each endpoint is cached memory in a buffer, or @outside all buffers and perhaps a GPU's. */
static int locate_and_copy(void *dst, const void *src, size_t size, unsigned int outside)
{
	const struct pb_rows rows = pb_one_row(dst, src, size);
	bool to_pageable = false;

	if (outside & PB_DST_OUTSIDE) {
		enum pb_memory_type type = pb_cuda_memory_type(dst);

		if (type == PB_MEMORY_GPU)
			return pb_transfer(rows, NULL, true);
		to_pageable = type == PB_MEMORY_PAGEABLE;
	}
	if (outside & PB_SRC_OUTSIDE && pb_cuda_memory_type(src) == PB_MEMORY_GPU)
		return to_pageable ? pb_transfer_to_pageable(rows) : pb_transfer(rows, NULL, true);
	memcpy(dst, src, size);
	return 0;
}

int physbuf_copy(void *dst, const void *src, size_t size)
{
	unsigned int seen = fast_lookup(dst, src, size);

	if (seen & PB_NEEDS_FULL_LOOKUP)
		return pb_transfer(pb_one_row(dst, src, size), NULL, true);
	if (seen && pb_cuda_present())
		return locate_and_copy(dst, src, size, seen);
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
	PB_CUDA_SCOPE(scope);
	int ret = pb_enter_stream(&scope, NULL, gpu) ?: pb_cuda_fill(dst, byte, size, NULL);

	return ret ?: pb_cuda_stream_wait(NULL);
}

int physbuf_fill(void *dst, int byte, size_t size)
{
	const struct pb_rows rows = pb_one_row(dst, NULL, size);
	struct pb_endpoint endpoint;
	int ret;

	if (!size)
		return 0;
	ret = pb_rows_check_endpoint("destination", dst, 0, &rows);
	if (!ret)
		ret = pb_endpoint_get(&endpoint, dst, size, true);
	if (ret)
		return ret;

	if (endpoint.type == PB_MEMORY_GPU) {
		ret = fill_gpu(dst, byte, size, endpoint.gpu);
	} else {
		const struct pb_endpoint cached = { .type = PB_MEMORY_PAGEABLE };
		struct pb_plan plan =
			pb_plan_here(&(struct pb_copy){ rows, &endpoint, &cached, .wait = true });

		pb_host_fill(dst, byte, size, &plan);
	}
	pb_endpoint_put(&endpoint);
	return ret;
}
