/* SPDX-License-Identifier: MIT */
/*
 * A small copy from a GPU to pageable memory, through one bounce buffer. With one chunk there is
 * nothing to overlap, so it is queued on the caller's own stream. A program that fetches only small
 * results never pays for the double buffers.
 */
#pragma once

#include "cuda/cuda.h"

int pb_bounce_setup(const struct pb_cuda_scope *scope);

/*
 * pb_bounce_fetch() - Copy @rows, of at most PB_BOUNCE_SIZE bytes, after the work on @stream.
 *
 * Returns 1, having done nothing, if every bounce buffer is in use: their streams may be stalled.
 */
int pb_bounce_fetch(const struct pb_rows *rows, unsigned int streaming,
		    const struct pb_cuda_scope *scope, struct CUstream_st *stream);
