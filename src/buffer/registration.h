/* SPDX-License-Identifier: MIT */
/*
 * The registration ladder: as ordinary memory, else as I/O memory, else staged. The handle keeps
 * the rung, and why the higher ones failed.
 */
#pragma once

#include "buffer/buffer.h"
#include "cuda/cuda.h"

/* pb_register_at_open() - Do what the spec's cuda= asks for. */
int pb_register_at_open(struct physbuf *buf, const struct pb_spec *spec);

/*
 * pb_register() - Climb the ladder for @scope's GPU, unless that was done since its last reset.
 *
 * A refusal is no failure: it leaves the buffer staged. Returns the rung, or a negative errno.
 */
int pb_register(struct physbuf *buf, const struct pb_cuda_scope *scope);

/* pb_register_or_fail() - The same, but staging is -EOPNOTSUPP, with the reason. */
int pb_register_or_fail(struct physbuf *buf, const struct pb_cuda_scope *scope);

/* pb_unregister() - Wait for the copies that were queued on @buf, and undo our own registration. */
void pb_unregister(struct physbuf *buf);

/* pb_may_be_cached() - Whether the CPU may hold lines of @mem that an I/O registration misses. */
static inline bool pb_may_be_cached(const struct pb_memory *mem)
{
	return mem->cache == PHYSBUF_CACHE_WRITE_BACK || mem->cache == PHYSBUF_CACHE_UNKNOWN;
}
