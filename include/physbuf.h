/* SPDX-License-Identifier: MIT */
/*
 * libphysbuf: DMA memory behind one handle, and the fastest copy to and from it.
 *
 * A function that returns int gives 0 or a negative errno, and on failure leaves a message for
 * physbuf_error(). Every call is thread-safe, except using a handle while it is being closed.
 * physbuf(7) is the tour, and each function has a page of its own.
 */
#ifndef PHYSBUF_H
#define PHYSBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct physbuf;
struct physbuf_report;
struct CUstream_st; /* a pointer to one is a cudaStream_t */

/** physbuf_error() - The cause and remedy of this thread's last failure. Never NULL. */
const char *physbuf_error(void);

/** physbuf_version() - The version of the library that is running, such as "1.0.0". */
const char *physbuf_version(void);

/* Handles */

/**
 * physbuf_open() - Map the memory that @spec names, such as "huge:1G". See physbuf-spec(7).
 *
 * On success the caller owns *@buf and ends it with physbuf_close(). On failure *@buf is untouched
 * and nothing stays mapped.
 *
 * Return: 0; -EINVAL for a malformed @spec; -EBUSY if something else uses the range; -ENOMEM if
 * too few pages are free; -EPERM for a missing privilege.
 */
int physbuf_open(struct physbuf **buf, const char *spec);

/** physbuf_openf() - physbuf_open(), with the spec made as by printf(). */
int physbuf_openf(struct physbuf **buf, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/** physbuf_open_fd() - Map @fd, which stays the caller's and may be closed at once. */
int physbuf_open_fd(struct physbuf **buf, int fd, const char *options);

/**
 * physbuf_wrap() - Adopt a mapping, or GPU memory, that the caller still owns.
 *
 * Close the handle before unmapping the memory.
 *
 * Return: 0; -EBUSY if the range overlaps an open buffer; -EFAULT if it is not all mapped.
 */
int physbuf_wrap(struct physbuf **buf, void *data, size_t size, const char *options);

/**
 * physbuf_prepare() - Do now all that a first copy between @buf and CUDA device @gpu would.
 *
 * Later copies between the two register, load and allocate nothing. May wait for the whole GPU.
 */
int physbuf_prepare(struct physbuf *buf, int gpu);

/**
 * physbuf_close() - Wait for the library's copies that use @buf, then release it.
 *
 * Stop the device first. @buf may be NULL. Changes neither errno nor physbuf_error().
 */
void physbuf_close(struct physbuf *buf);

/** physbuf_unlink() - Remove a buffer's name. The memory goes when its last user closes it. */
int physbuf_unlink(const char *name);

/**
 * physbuf_list() - Call @visit for each named buffer of this user.
 *
 * Return: 0, a negative errno, or the first value other than 0 that @visit returned.
 */
int physbuf_list(int (*visit)(const char *name, size_t size, void *context), void *context);

/* What a handle is. These answer from the handle alone, so they work in a forked child. */

enum physbuf_cache {
	PHYSBUF_CACHE_UNKNOWN,
	PHYSBUF_CACHE_WRITE_BACK,
	PHYSBUF_CACHE_WRITE_COMBINING,
	PHYSBUF_CACHE_UNCACHED,
};

enum physbuf_flag {
	PHYSBUF_READONLY = 1 << 0,
	PHYSBUF_LOCKED = 1 << 1,     /* cannot be swapped out, though it may still move */
	PHYSBUF_STABLE = 1 << 2,     /* its physical addresses hold until close */
	PHYSBUF_NEEDS_SYNC = 1 << 3, /* DMA is not coherent with this mapping */
	PHYSBUF_DIRECT_IO = 1 << 4,  /* the kernel can pin it, so O_DIRECT works on it */
};

enum physbuf_cuda {
	PHYSBUF_CUDA_UNTRIED,	 /* registration waits for prepare or the first GPU copy */
	PHYSBUF_CUDA_STAGED,	 /* refused or turned off: the CPU copies through pinned chunks */
	PHYSBUF_CUDA_REGISTERED, /* as ordinary memory */
	PHYSBUF_CUDA_REGISTERED_IO, /* as I/O memory */
	PHYSBUF_CUDA_BORROWED,	    /* by the application */
	PHYSBUF_CUDA_DEVICE,	    /* it is GPU memory */
};

/** physbuf_data() - The first byte; a device pointer if the buffer is GPU memory. */
void *physbuf_data(const struct physbuf *buf);

/** physbuf_size() - The size that was asked for. */
size_t physbuf_size(const struct physbuf *buf);

/** physbuf_held_size() - The size rounded out to whole pages. */
size_t physbuf_held_size(const struct physbuf *buf);

/** physbuf_page_size() - The size of the pages behind it. */
size_t physbuf_page_size(const struct physbuf *buf);

/** physbuf_source() - "huge", "anon", "reserved", "dax", "file", "gpu" or "wrap". */
const char *physbuf_source(const struct physbuf *buf);

/** physbuf_node() - Its NUMA node, or -1 if that is unknown. */
int physbuf_node(const struct physbuf *buf);

/** physbuf_flags() - The bits of enum physbuf_flag that hold now. */
unsigned int physbuf_flags(const struct physbuf *buf);

/** physbuf_cache_type() - The cache type that the mapping really has. */
enum physbuf_cache physbuf_cache_type(const struct physbuf *buf);

/** physbuf_cache_evidence() - How the cache type is known, in words. Valid until close. */
const char *physbuf_cache_evidence(const struct physbuf *buf);

/** physbuf_cuda_state() - How a GPU reaches it. physbuf_explain() says why. */
enum physbuf_cuda physbuf_cuda_state(const struct physbuf *buf);

/* Addresses for devices */

/* The address of one byte, and the number of bytes that are contiguous from there. */
struct physbuf_extent {
	uint64_t address;
	uint64_t size;
};

enum physbuf_direction {
	PHYSBUF_BIDIRECTIONAL,
	PHYSBUF_TO_DEVICE,
	PHYSBUF_FROM_DEVICE,
};

/**
 * physbuf_physical_extent() - Where byte @offset is in physical memory. Holds until close.
 *
 * A device may see memory at other addresses: give it physbuf_bus_extent() instead.
 */
int physbuf_physical_extent(struct physbuf *buf, size_t offset, struct physbuf_extent *extent);

/** physbuf_bus_extent() - The address at which the PCI @device reaches byte @offset. */
int physbuf_bus_extent(struct physbuf *buf, const char *device, size_t offset,
		       struct physbuf_extent *extent);

/**
 * physbuf_vfio_map() - Map @buf at @iova in the VFIO @container that @device is attached to.
 *
 * physbuf_bus_extent() then answers for @device. Close undoes it before the pages are freed.
 */
int physbuf_vfio_map(struct physbuf *buf, const char *device, int container, uint64_t iova);

/** physbuf_export_dmabuf() - Make a dma-buf of GPU memory. The caller closes *@fd. */
int physbuf_export_dmabuf(struct physbuf *buf, int *fd);

/**
 * physbuf_gpu_pointer() - The address at which kernels on @gpu reach the buffer's first byte.
 *
 * Return: 0; -EOPNOTSUPP if the buffer is not registered and cannot be.
 */
int physbuf_gpu_pointer(struct physbuf *buf, int gpu, void **pointer);

/** physbuf_sync_for_cpu() - Take a range back from the device, once its DMA has ended. */
int physbuf_sync_for_cpu(struct physbuf *buf, size_t offset, size_t size,
			 enum physbuf_direction direction);

/** physbuf_sync_for_device() - Hand a range to the device, before its DMA starts. */
int physbuf_sync_for_device(struct physbuf *buf, size_t offset, size_t size,
			    enum physbuf_direction direction);

/*
 * Copies. Either side may be a buffer, ordinary memory or any GPU's memory. Nothing is copied after
 * -ERANGE (a range crosses a buffer's edge), -EINVAL (the ranges overlap) or -EACCES (a readonly
 * destination).
 */

struct physbuf_copy_op {
	void *dst;
	const void *src;
	size_t size;
};

/**
 * physbuf_copy() - Copy by the fastest route. The bytes are there when it returns.
 *
 * With a GPU side it is ordered after earlier work on that GPU's legacy default stream.
 */
int physbuf_copy(void *dst, const void *src, size_t size);

/**
 * physbuf_copy_async() - Copy in order on @stream.
 *
 * Both ranges stay valid, and the source unchanged, until the stream passes the copy. A route that
 * needs the CPU makes the caller wait. A capturing stream is -EOPNOTSUPP.
 */
int physbuf_copy_async(void *dst, const void *src, size_t size, struct CUstream_st *stream);

/** physbuf_copy_batch_async() - Check all of @ops, then queue them in no order among them. */
int physbuf_copy_batch_async(const struct physbuf_copy_op *ops, size_t count,
			     struct CUstream_st *stream);

/** physbuf_copy_2d() - Copy @height rows of @width bytes; a pitch leads from row to row. */
int physbuf_copy_2d(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width,
		    size_t height);

/** physbuf_copy_2d_async() - physbuf_copy_2d(), ordered as physbuf_copy_async() is. */
int physbuf_copy_2d_async(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
			  size_t width, size_t height, struct CUstream_st *stream);

/** physbuf_fill() - Set @size bytes to @byte, ordered and finished as physbuf_copy() is. */
int physbuf_fill(void *dst, int byte, size_t size);

/**
 * physbuf_set_thread_limit() - Let at most @threads work on one call, the caller among them.
 *
 * 0 brings back the default: $PHYSBUF_THREADS, else the CPUs that the process may use.
 */
void physbuf_set_thread_limit(unsigned int threads);

/** physbuf_warm_up() - Start CUDA on @gpu in the background, and return at once. */
int physbuf_warm_up(int gpu);

/* Why a copy is slow */

enum physbuf_severity {
	PHYSBUF_SEVERITY_NOTE,
	PHYSBUF_SEVERITY_WARNING,
	PHYSBUF_SEVERITY_PROBLEM,
};

/* Only the library makes these, and it may add members at the end. No string is NULL. */
struct physbuf_finding {
	const char *id; /* stable, and listed in physbuf-findings(7) */
	enum physbuf_severity severity;
	const char *cause;
	const char *evidence;
	const char *cost;
	const char *remedy;
	const char *command;	 /* shell text that applies the remedy, or "" */
	double bytes_per_second; /* the rate that the cause leaves, or 0 if it is not a rate */
	bool measured;		 /* the cost was measured here; otherwise it is an estimate */
};

/**
 * physbuf_explain() - Say which route physbuf_copy() would take, what slows it, and what to do.
 *
 * Copies nothing. NULL for one side stands for ordinary memory. The caller frees *@report.
 */
int physbuf_explain(struct physbuf_report **report, const void *dst, const void *src, size_t size);

/** physbuf_report_text() - The report, for a person. Valid until the report is freed. */
const char *physbuf_report_text(const struct physbuf_report *report);

/** physbuf_report_json() - The report, for a program. Valid until the report is freed. */
const char *physbuf_report_json(const struct physbuf_report *report);

/** physbuf_report_finding() - Finding number @index, the worst first; NULL past the last. */
const struct physbuf_finding *physbuf_report_finding(const struct physbuf_report *report,
						     size_t index);

/** physbuf_report_free() - Free @report, which may be NULL. */
void physbuf_report_free(struct physbuf_report *report);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* PHYSBUF_H */
