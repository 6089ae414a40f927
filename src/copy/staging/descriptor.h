/* SPDX-License-Identifier: MIT */
/*
 * A tray is pinned memory for one launch of the gather kernel. The list of pieces grows from its
 * front. From its back grow the bytes of those pieces whose host side the GPU cannot reach.
 */
#pragma once

#include "copy/plan.h"

#define PB_PACKED_MAX ((size_t)64 << 10) /* above this, threads beat packing on one */

struct pb_tray;

/*
 * pb_trays_setup() - Load the kernel and make the trays, unless done since the GPU's last reset.
 *
 * Returns 1 if batches can use them, 0 if the kernel cannot be loaded, or a negative errno. @scope
 * is the primary context.
 */
int pb_trays_setup(const struct pb_cuda_scope *scope);

/* pb_tray_take() - An empty tray. Waits if the GPU has yet to pass all of them. */
int pb_tray_take(struct pb_tray **out, int gpu);

/* These add a piece, or return false if the tray is full. @streaming is as for pb_cpu_copy(). */
bool pb_tray_add(struct pb_tray *tray, uintptr_t dst, uintptr_t src, size_t size);
bool pb_tray_pack(struct pb_tray *tray, uintptr_t dst, const void *src, size_t size,
		  unsigned int streaming);
bool pb_tray_fetch(struct pb_tray *tray, void *dst, uintptr_t src, size_t size,
		   unsigned int streaming);

/* pb_tray_send() - Launch @tray and give it up. If it fetches, wait and unpack it first. */
int pb_tray_send(struct pb_tray *tray, struct CUstream_st *stream);

/* pb_tray_drop() - Give @tray up without launching it. */
void pb_tray_drop(struct pb_tray *tray);
