/* SPDX-License-Identifier: MIT */
/*
 * Registering a buffer with CUDA, as cudaHostRegister() does. The modes are tried in order: as
 * pageable memory, as I/O memory, and last not at all, which leaves copies staged. The handle keeps
 * the mode in use, and why the faster ones failed.
 */
#pragma once

#include "buffer/buffer.h"
#include "cuda/cuda.h"

/* pb_register_at_open() - Do what the spec's cuda= asks for. */
int pb_register_at_open(struct physbuf *buf, const struct pb_spec *spec);

/*
 * pb_register() - Register @buf for @scope's GPU, unless that was done since its last reset.
 *
 * If CUDA rejects the memory, the buffer is left staged. If the cause may pass, some later calls
 * try again. Returns the mode, or a negative errno.
 */
int pb_register(struct physbuf *buf, const struct pb_cuda_scope *scope);

/* pb_register_ahead() - The same, but a failed registration is tried again now, and not later. */
int pb_register_ahead(struct physbuf *buf, const struct pb_cuda_scope *scope);

/* pb_register_or_fail() - pb_register(), but staging is -EOPNOTSUPP, with the reason. */
int pb_register_or_fail(struct physbuf *buf, const struct pb_cuda_scope *scope);

/* pb_registration_pins() - 1 if @buf's registration pins it, 0 if not, or -1 if it has none. */
int pb_registration_pins(const struct physbuf *buf);

/* pb_unregister() - Wait for the copies that were queued on @buf, and undo our own registration. */
void pb_unregister(struct physbuf *buf);

/* pb_may_be_cached() - Whether the CPU may hold lines of @mem that an I/O registration misses. */
static inline bool pb_may_be_cached(const struct pb_memory *mem)
{
	return mem->cache == PHYSBUF_CACHE_WRITE_BACK || mem->cache == PHYSBUF_CACHE_UNKNOWN;
}
