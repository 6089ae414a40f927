/* SPDX-License-Identifier: MIT */
/* Pinned memory of the library's own, kept for the life of the process. */
#pragma once

#include "cuda/cuda.h"

struct pb_pinned {
	char *data; /* NULL until it is first needed */
	uintptr_t device_address;
	uint64_t epoch; /* of the context that it is registered in */
};

/*
 * pb_pinned_setup() - Allocate @size bytes if that is still to do, and register them for @scope.
 *
 * The memory outlives a device reset, which undoes only the registration. The caller holds a lock.
 */
int pb_pinned_setup(struct pb_pinned *pinned, size_t size, const struct pb_cuda_scope *scope);

/* pb_pinned_settle() - After a failure, let @stream finish with memory that the next copy gets. */
void pb_pinned_settle(struct CUstream_st *stream);
