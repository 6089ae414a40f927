/* SPDX-License-Identifier: MIT */
/*
 * Staging for a small copy from a GPU. With one chunk there is nothing to overlap, so it is queued
 * on the caller's own stream, and a program that fetches only results never pays for lanes.
 */
#pragma once

#include "base/util.h"
#include "cuda/cuda.h"

/* Faster than the driver's staging by 1 us at 4 KiB and 4 us at 64. Beyond this, lanes overlap. */
#define PB_POCKET_SIZE (128 * KIB)

/* pb_pockets_setup() - Make the pockets of @scope's GPU, unless done since its last reset. */
int pb_pockets_setup(const struct pb_cuda_scope *scope);

/*
 * pb_pocket_fetch() - Copy @rows, of at most PB_POCKET_SIZE, after the work on @stream.
 *
 * Returns 1, having done nothing, if every pocket is in use: their streams may be stalled.
 */
int pb_pocket_fetch(const struct pb_rows *rows, unsigned int streaming,
		    const struct pb_cuda_scope *scope, struct CUstream_st *stream);
