/* SPDX-License-Identifier: MIT */
/* One copy, from its checks to its last byte. */
#pragma once

#include "cuda/cuda.h"

/* pb_transfer() - Copy @rows in order on @stream. With @wait, the stream is the default one. */
int pb_transfer(struct pb_rows rows, struct CUstream_st *stream, bool wait);

/* CUDA's word on each side that was seen to touch no buffer, or NULL. Asking again takes time. */
struct pb_located {
	const struct pb_cuda_pointer *dst, *src;
};

/* pb_transfer_located() - pb_transfer() with @wait, for a caller that has asked already. */
int pb_transfer_located(struct pb_rows rows, struct pb_located located);

/* pb_enter_stream() - Enter the context for @stream, or @gpu's if that is a default stream. */
int pb_enter_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu);
