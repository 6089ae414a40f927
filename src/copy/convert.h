/* SPDX-License-Identifier: MIT */
/* Conversions to and from a GPU: those of the calls, and those of a feed. */
#pragma once

#include "copy/copy.h"
#include "sample/unpack/unpack.h"

struct pb_convert_job {
	const struct physbuf_converter *converter;
	struct pb_rows rows; /* one, as wide as the source */
	size_t dst_size;
	struct CUstream_st *stream;
	bool wait; /* as for pb_transfer() */

	struct pb_endpoint dst, src;
	struct pb_cuda_scope scope; /* the stream's, if the destination is on a GPU */
	bool capturing;
};

/* pb_convert_to_gpu() - Run @job, whose source is anywhere, by the kernel. */
int pb_convert_to_gpu(struct pb_convert_job *job);

/* pb_convert_from_gpu() - Run @job, whose destination is host memory, on the CPUs. */
int pb_convert_from_gpu(const struct pb_convert_job *job);

/* pb_round_to_groups() - Round @size down, to whole groups that keep both endpoints aligned. */
static inline size_t pb_round_to_groups(const struct physbuf_converter *converter, size_t size)
{
	return pb_round_down(size, 256 * converter->group_size);
}

/* A place on a GPU for each block's packed bytes, from which a kernel unpacks them. */
struct pb_block_converter {
	struct physbuf *packed; /* the owner closes it. NULL if nothing is converted */
	size_t block_size;
	void *kernel;
	struct physbuf_converter converter;
};

/* pb_block_converter_init() - Copy @converter, and allocate @count blocks on the current @gpu. */
int pb_block_converter_init(struct pb_block_converter *blocks,
			    const struct physbuf_converter *converter, size_t block_size,
			    unsigned int count, int gpu);

static inline char *pb_packed_block(const struct pb_block_converter *blocks, size_t index)
{
	return (char *)physbuf_data(blocks->packed) + index * blocks->block_size;
}

/*
 * pb_block_converter_run() - Unpack what a copy of @rows on @stream brings into the packed blocks.
 *
 * The results of block n go to @first + n * @stride. Where that leaves gaps, no row spans two
 * blocks. A row starts with a whole group, and a part of one at its end is left out.
 */
int pb_block_converter_run(const struct pb_block_converter *blocks, char *first, size_t stride,
			   struct pb_rows rows, struct CUstream_st *stream);
