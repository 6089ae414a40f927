/* SPDX-License-Identifier: MIT */
/* One copy, from its checks to its last byte. */
#pragma once

#include "cuda/cuda.h"

/* pb_transfer() - Copy @rows in order on @stream. With @wait, the stream is the default one. */
int pb_transfer(struct pb_rows rows, struct CUstream_st *stream, bool wait);

/* pb_transfer_to_pageable() - The same with @wait, to pageable memory that is in no buffer. */
int pb_transfer_to_pageable(struct pb_rows rows);

/* pb_enter_stream() - Enter the context for @stream, or @gpu's if that is a default stream. */
int pb_enter_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu);

/* pb_enter_any_stream() - The same, but a stream that is capturing a graph is no error: it is 1. */
int pb_enter_any_stream(struct pb_cuda_scope *scope, struct CUstream_st *stream, int gpu);

/* pb_check_capture() - Queue nothing, and fail unless a graph on @stream could replay @rows. */
int pb_check_capture(struct pb_rows rows, struct CUstream_st *stream);
