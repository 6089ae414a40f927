/* SPDX-License-Identifier: MIT */
/* The handle: memory from a source, its place in the registry, and its standing with CUDA. */
#pragma once

#include <pthread.h>

#include "source/source.h"

struct pb_vfio_mapping;

/* The rung of the registration ladder that a buffer has reached. See registration.h. */
struct pb_registration {
	pthread_mutex_t lock; /* held while climbing */
	enum pb_cuda_option option;
	_Atomic enum physbuf_cuda state;
	_Atomic int gpu;		  /* whose context holds the registration */
	_Atomic uint64_t epoch;		  /* of that context: a device reset ends it */
	_Atomic uintptr_t device_address; /* of mem.data, for kernels on that GPU */
	char error[768]; /* why the higher rungs failed, and the remedy; under @lock */
};

struct physbuf {
	struct pb_memory mem;
	struct pb_registration cuda;
	unsigned int dma_bits;	 /* the card's address width, or 0 if it was not given */
	unsigned int fork_depth; /* of the process that opened it */

	_Atomic unsigned int users; /* copies that are running now */
	_Atomic uint64_t gpus;	    /* a bit for each GPU that a copy was ever queued on */

	/* Bytes a second in the last large copy that the library waited for; 0 before one. */
	_Atomic uint64_t read_rate;
	_Atomic uint64_t write_rate;

	pthread_mutex_t lock; /* guards @vfio */
	struct pb_vfio_mapping *vfio;
};

/* pb_buffer_open() - physbuf_open(), for a spec that has been parsed. */
int pb_buffer_open(struct physbuf **buf, const struct pb_spec *spec);

/* pb_buffer_adopt() - Make a handle for @mem, which it takes over even if it fails. */
int pb_buffer_adopt(struct physbuf **out, struct pb_memory *mem, const struct pb_spec *spec);

/* pb_buffer_check() - Refuse a handle that is NULL, or that a forked child inherited. */
int pb_buffer_check(const struct physbuf *buf);

/* pb_buffer_check_range() - pb_buffer_check(), and -ERANGE unless the range is inside @buf. */
int pb_buffer_check_range(const struct physbuf *buf, size_t offset, size_t size);

/* pb_vfio_unmap_all() - Undo every physbuf_vfio_map() of @buf. */
void pb_vfio_unmap_all(struct physbuf *buf, bool inherited);
