/* SPDX-License-Identifier: MIT */
/* A conversion whose endpoints have been checked, and its routes to and from a GPU. */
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
