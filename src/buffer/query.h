/* SPDX-License-Identifier: MIT */
/* What the command needs from a buffer beyond physbuf.h, without the layout of the handle. */
#pragma once

#include <physbuf.h>

#include "source/source.h"

/* Each matches the member of struct pb_memory with the same name. */
enum pb_buffer_flag {
	PB_BUFFER_RAM = 1 << 0,
	PB_BUFFER_ALLOCATED = 1 << 1,
	PB_BUFFER_FIXED = 1 << 2,
	PB_BUFFER_IO = 1 << 3,
	PB_BUFFER_UNCACHED = 1 << 4, /* see pb_memory_is_uncached() */
};

/* pb_buffer_open() - physbuf_open(), for a spec that has been parsed. */
int pb_buffer_open(struct physbuf **buf, const struct pb_spec *spec);

/* pb_buffer_is() - Whether @buf has any of @flags. */
bool pb_buffer_is(const struct physbuf *buf, unsigned int flags);

/* pb_buffer_gpu() - The CUDA device that holds the memory, or -1 for host memory. */
int pb_buffer_gpu(const struct physbuf *buf);

/* pb_buffer_cuda_gpu() - That device, or the one whose context has registered it, or else 0. */
int pb_buffer_cuda_gpu(const struct physbuf *buf);

/* pb_buffer_cuda_error() - Why a faster registration mode failed, or NULL. Not thread-safe. */
const char *pb_buffer_cuda_error(const struct physbuf *buf);

/* pb_buffer_fd() - The descriptor of the mapped file, which @buf still owns, or -1. */
int pb_buffer_fd(const struct physbuf *buf);

/* pb_buffer_file_offset() - The offset of the first byte of @buf in that file. */
uint64_t pb_buffer_file_offset(const struct physbuf *buf);

/*
 * pb_buffer_set_never_written() - Promise that the writers of rings on @buf only publish.
 *
 * Creating such a ring then leaves the other rings in the same memory running.
 */
void pb_buffer_set_never_written(struct physbuf *buf);
