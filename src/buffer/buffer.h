/* SPDX-License-Identifier: MIT */
/* The buffer handle: memory from a source, with its references and its CUDA registration. */
#pragma once

#include <pthread.h>

#include "buffer/query.h"
#include "cuda/retry.h"
#include "source/source.h"

struct pb_vfio_mapping;

/* How a buffer is registered with CUDA. See registration.h. */
struct pb_registration {
	pthread_mutex_t lock; /* held while registering */
	enum pb_cuda_option option;
	_Atomic enum physbuf_cuda state;
	_Atomic int gpu;		  /* whose context holds the registration */
	_Atomic uint64_t epoch;		  /* of that context: a device reset ends it */
	_Atomic uintptr_t device_address; /* of mem.data, for kernels on that GPU */
	struct pb_retry retry;
	char error[768]; /* why the faster modes failed, and the remedy; under @lock */
};

struct physbuf {
	struct pb_memory mem;
	struct pb_registration cuda;

	/* For a mirror or BAR mapping: the buffer whose bytes it repeats, and where it starts. */
	struct physbuf *alias_of;
	size_t alias_offset;

	bool never_written; /* see pb_buffer_set_never_written() */

	/* @mem.host as a buffer of its own, so that copies know the mapping; or NULL. */
	struct physbuf *host;

	unsigned int dma_bits;	    /* the card's address width, or 0 if it was not given */
	unsigned int fork_depth;    /* of the process that opened it */
	char name[PB_NAME_MAX + 1]; /* from name=, or "" */

	_Atomic unsigned int references; /* the caller's, and one for each ring, pool or mailbox */
	_Atomic unsigned int users;	 /* copies that are running now */
	const void *_Atomic batch;	 /* the last running batch that counted itself as a user */
	_Atomic uint64_t gpus;		 /* a bit for each GPU that a copy was ever queued on */

	/* Bytes a second in the last large copy that the library waited for; 0 before one. */
	_Atomic uint64_t read_rate;
	_Atomic uint64_t write_rate;

	pthread_mutex_t lock; /* guards the fields below */
	struct pb_vfio_mapping *vfio;
	void *ring; /* the control block of the newest ring that was created in it, or NULL */
	struct physbuf *mirror; /* a ring's mirror mapping that lasts until close, or NULL */
};

/* pb_buffer_adopt() - Make a handle for @mem, which it takes over even if it fails. */
int pb_buffer_adopt(struct physbuf **out, struct pb_memory *mem, const struct pb_spec *spec);

/* pb_buffer_get() - Take a reference to @buf, and return @buf. physbuf_close() drops one. */
struct physbuf *pb_buffer_get(struct physbuf *buf);

/* pb_buffer_check() - Reject a handle that is NULL, or that a forked child inherited. */
int pb_buffer_check(const struct physbuf *buf);

/* pb_buffer_check_range() - pb_buffer_check(), and -ERANGE unless the range is inside @buf. */
int pb_buffer_check_range(const struct physbuf *buf, size_t offset, size_t size);

/* pb_check_has_addresses() - Fail with -EOPNOTSUPP for GPU memory, whose addresses are hidden. */
int pb_check_has_addresses(const struct pb_memory *mem);

/* pb_check_dma() - Check a buffer and a PCI @device for DMA. @name gets the device's sysfs name. */
int pb_check_dma(const struct physbuf *buf, const char *device, char name[PB_PCI_NAME_SIZE]);
