/* SPDX-License-Identifier: MIT */
/*
 * Converting an array of blocks on their way to a GPU. The copy engine brings each chunk, and the
 * kernel follows it on the same stream. A kernel that read the host's memory itself would keep the
 * GPU's cores from the application for as long as the link is busy.
 */
#include "copy/convert.h"

int pb_block_converter_init(struct pb_block_converter *blocks,
			    const struct physbuf_converter *converter, size_t block_size,
			    unsigned int count, int gpu)
{
	blocks->converter = *converter;
	blocks->block_size = block_size;
	return pb_gpu_unpack_load(&blocks->kernel) ?:
		       physbuf_openf(&blocks->packed, "gpu:%zu,gpu=%d", block_size * count, gpu);
}

int pb_block_converter_run(const struct pb_block_converter *blocks, char *first, size_t stride,
			   struct pb_rows rows, struct CUstream_st *stream)
{
	const struct physbuf_converter *converter = &blocks->converter;
	size_t offset = (size_t)(rows.dst - pb_packed_block(blocks, 0));

	rows.src = rows.dst;
	rows.dst = first + offset / blocks->block_size * stride +
		   physbuf_converted_size(converter, offset % blocks->block_size);
	rows.dst_pitch = stride;
	rows.width = pb_round_down(rows.width, converter->group_size);
	if (!rows.width)
		return 0;
	return pb_gpu_unpack(blocks->kernel, &converter->unpacker.how, &rows, stream);
}
