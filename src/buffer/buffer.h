/* SPDX-License-Identifier: MIT */
/* The buffer handle: memory from a source, with its references and its CUDA registration. */
#pragma once

#include <pthread.h>

#include "cuda/cuda.h"
#include "source/source.h"

struct pb_vfio_mapping;

/* How a buffer is registered with CUDA. */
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

/*
 * The file, or the physical memory, that a buffer maps. @device is 0 if it is private or unknown.
 */
struct pb_origin {
	uint64_t device, inode;
	uint64_t offset; /* of the buffer's first byte */
};

struct physbuf {
	struct pb_memory mem;
	struct pb_registration cuda;
	struct pb_origin origin;

	/* For a mirror or BAR mapping: the buffer whose bytes it repeats, and where it starts. */
	struct physbuf *alias_of;
	size_t alias_offset;

	_Atomic bool inherit; /* see physbuf_set_inherit() */
	bool never_written;   /* its rings only publish, so they leave others in it running */

	/* @mem.host as a buffer of its own, so that copies know the mapping; or NULL. */
	struct physbuf *host;

	unsigned int dma_bits;	    /* the card's address width, or 0 if it was not given */
	unsigned int fork_depth;    /* of the process that opened it */
	char name[PB_NAME_MAX + 1]; /* from name=, or "" */

	_Atomic unsigned int references; /* the caller's, and one for each ring, pool or mailbox */
	_Atomic unsigned int users;	 /* copies that are running now */
	const void *_Atomic batch;	 /* the last running batch that counted itself as a user */
	_Atomic unsigned int dma_stops;	 /* counts the closes of devices that had mapped it */
	_Atomic uint64_t gpus;		 /* a bit for each GPU that a copy was ever queued on */

	/*
	 * Staged copies that threads have yet to finish, and a bit for each GPU that ever had one.
	 */
	_Atomic unsigned int background;
	_Atomic uint64_t background_gpus;

	/* Bytes a second in the last large copy that the library waited for; 0 before one. */
	_Atomic uint64_t read_rate;
	_Atomic uint64_t write_rate;

	pthread_mutex_t lock; /* guards the fields below */
	struct pb_vfio_mapping *vfio;
	void *ring; /* the struct pb_ring_map of the newest ring that was created in it, or NULL */
	char ring_control[PB_NAME_MAX + 1]; /* its file, which outlives it while it has readers */
	struct physbuf *mirror; /* a ring's mirror mapping that lasts until close, or NULL */
};

/* pb_buffer_open() - physbuf_open(), for a spec that has been parsed. */
int pb_buffer_open(struct physbuf **buf, const struct pb_spec *spec);

/* pb_buffer_adopt() - Make a handle for @mem, which it takes over even if it fails. */
int pb_buffer_adopt(struct physbuf **out, struct pb_memory *mem, const struct pb_spec *spec);

/* pb_buffer_check() - Reject a handle that is NULL, or that a forked child inherited. */
int pb_buffer_check(const struct physbuf *buf);

/* pb_buffer_check_range() - pb_buffer_check(), and -ERANGE unless the range is inside @buf. */
int pb_buffer_check_range(const struct physbuf *buf, size_t offset, size_t size);

/* pb_buffer_find_origin() - Set @buf->origin. The caller made the mapping if it is @wrapped. */
int pb_buffer_find_origin(struct physbuf *buf, bool wrapped);

/* pb_buffer_set_alias() - Note that the new @buf repeats the bytes of @of, from @offset on. */
void pb_buffer_set_alias(struct physbuf *buf, struct physbuf *of, size_t offset);

/* pb_check_aliases() - -EINVAL if the endpoints of @rows, in these buffers or NULL, share bytes. */
int pb_check_aliases(const struct pb_rows *rows, const struct physbuf *dst,
		     const struct physbuf *src);

/* pb_spans_alias() - The same test, for endpoints that span only so many bytes of @rows. */
bool pb_spans_alias(const struct pb_rows *rows, const struct physbuf *dst, size_t dst_span,
		    const struct physbuf *src, size_t src_span);

/* pb_check_has_addresses() - Fail with -EOPNOTSUPP for GPU memory, whose addresses are hidden. */
int pb_check_has_addresses(const struct pb_memory *mem);

/* pb_check_dma() - Check a buffer and a PCI @device for DMA. @name gets the device's sysfs name. */
int pb_check_dma(const struct physbuf *buf, const char *device, char name[PB_PCI_NAME_SIZE]);

/*
 * Registering a buffer with CUDA, as cudaHostRegister() does. The modes are tried in order: as
 * pageable memory, as I/O memory, and last not at all, which leaves copies staged. The handle keeps
 * the mode in use, and why the faster ones failed.
 */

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

/* pb_gpu_wait() - physbuf_gpu_wait(). Unless it is to be called @often, it keeps no memory. */
int pb_gpu_wait(int gpu, bool often);

/* pb_wait_for_background() - Wait for @buf's staged copies, or end them if their GPU stopped. */
void pb_wait_for_background(const struct physbuf *buf);

/* pb_unregister() - Wait for the copies that were queued on @buf, and undo our own registration. */
void pb_unregister(struct physbuf *buf);

/* pb_may_be_cached() - Whether the CPU may hold lines of @mem that an I/O registration misses. */
static inline bool pb_may_be_cached(const struct pb_memory *mem)
{
	return mem->cache == PHYSBUF_CACHE_WRITE_BACK || mem->cache == PHYSBUF_CACHE_UNKNOWN;
}

/* The registry of open buffers, which finds the buffer that a pointer is in. */

#define PB_BUFFERS_MAX 16384 /* each takes three of the 65,530 mappings that Linux allows */

/* pb_registry_add() - -EBUSY, with *@other held, if @buf overlaps that open buffer. */
int pb_registry_add(struct physbuf *buf, struct physbuf **other);

/* pb_registry_remove() - Stop new copies from finding @buf. It need not be listed. */
void pb_registry_remove(struct physbuf *buf);

/*
 * pb_registry_hold() - The first buffer that the range touches, guard pages included, or NULL.
 *
 * Its close waits until pb_registry_release(). *@gap_start and *@gap_end are set to the gap
 * between buffers around a range that touches none.
 */
struct physbuf *pb_registry_hold(uintptr_t start, size_t size, uintptr_t *gap_start,
				 uintptr_t *gap_end);
void pb_registry_release(struct physbuf *buf);

/* With no bit set, both endpoints are inside buffers for which memcpy() is right. */
enum pb_fast_lookup {
	PB_DST_OUTSIDE = 1 << 0, /* it touches no buffer */
	PB_SRC_OUTSIDE = 1 << 1,
	PB_NEEDS_FULL_LOOKUP = 1 << 2,
};

/* pb_registry_fast_lookup() - Classify both endpoints of a small copy without a lock. */
unsigned int pb_registry_fast_lookup(uintptr_t dst, uintptr_t src, size_t size);

/* pb_registry_disable_fast_lookup() - Make every copy of the listed @buf need the full lookup. */
void pb_registry_disable_fast_lookup(const struct physbuf *buf);

/* What physbuf_vfio_map() has recorded in a handle. */

/* pb_vfio_address() - Where @device, spelt as sysfs does, sees @buf's first byte; 0 if nowhere. */
uint64_t pb_vfio_address(struct physbuf *buf, const char *device);

/* pb_vfio_unmap() - Undo the physbuf_vfio_map() of @buf for @device, alone in its container. */
void pb_vfio_unmap(struct physbuf *buf, const char *device);

/* pb_vfio_unmap_all() - Undo every physbuf_vfio_map() of @buf. */
void pb_vfio_unmap_all(struct physbuf *buf, bool inherited);
