/* SPDX-License-Identifier: MIT */
/*
 * A descriptor buffer holds the scatter-gather list for one launch of the gather kernel, in pinned
 * memory. The list grows from its front. From its back grow the bytes of those pieces whose host
 * endpoint is pageable.
 */
#pragma once

#include "copy/staging/staging.h"

/* A list that is being built. */
struct pb_sg_list {
	struct pb_staging_buffer *buffer; /* NULL between lists */
	int gpu;
	unsigned int count;
	size_t back; /* the offset at which the packed bytes start */
	bool fetches;
};

/*
 * pb_gather_setup() - Load the kernel and make the descriptor buffers, once for each GPU reset.
 *
 * Returns 1 if batches can use them, 0 if the kernel cannot be loaded, or a negative errno. @scope
 * is the primary context. With @preparing, a failed load is tried again now, and not later.
 */
int pb_gather_setup(const struct pb_cuda_scope *scope, bool preparing);

/* pb_sg_start() - Start an empty list. Waits if the GPU still uses every descriptor buffer. */
int pb_sg_start(struct pb_sg_list *list, int gpu);

/* These add a piece, or return false if the list is full. @streaming is as for pb_cpu_copy(). */
bool pb_sg_add(struct pb_sg_list *list, uintptr_t dst, uintptr_t src, size_t size);
bool pb_sg_pack(struct pb_sg_list *list, uintptr_t dst, const void *src, size_t size,
		unsigned int streaming);
bool pb_sg_fetch(struct pb_sg_list *list, void *dst, uintptr_t src, size_t size,
		 unsigned int streaming);

/* pb_sg_submit() - Launch the kernel and end @list. If it has fetches, wait and unpack them. */
int pb_sg_submit(struct pb_sg_list *list, struct CUstream_st *stream);

/* pb_sg_end() - End @list, if one was started, and give its descriptor buffer back. */
void pb_sg_end(struct pb_sg_list *list);
