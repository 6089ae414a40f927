/* SPDX-License-Identifier: MIT */
/*
 * libphysbuf: DMA memory behind one handle, and the fastest copy to and from it.
 *
 * A function that returns int returns 0 or a negative errno, and on failure leaves a message for
 * physbuf_error(). Every call is thread-safe, with the few exceptions in physbuf-threads(7), but a
 * handle must not be used while it is being closed. Buffers are reference-counted, and handles may
 * be closed in any order. physbuf(7) has an overview and a glossary, and each function has a man
 * page.
 */
#ifndef PHYSBUF_H
#define PHYSBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The version of this header. physbuf_version() gives that of the library that is running. */
#define PHYSBUF_VERSION_MAJOR 1
#define PHYSBUF_VERSION_MINOR 2
#define PHYSBUF_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct physbuf;
struct physbuf_device;
struct physbuf_event;
struct physbuf_feed;
struct physbuf_file;
struct physbuf_heap;
struct physbuf_mailbox;
struct physbuf_pool;
struct physbuf_reader;
struct physbuf_report;
struct physbuf_ring;
struct CUstream_st; /* a pointer to one is a cudaStream_t */

/** physbuf_error() - The cause and remedy of this thread's last failure. Never NULL. */
const char *physbuf_error(void);

/** physbuf_version() - The version of the library that is running, such as "1.2.0". */
const char *physbuf_version(void);

/* Handles */

/**
 * physbuf_open() - Map the memory that @spec names, such as "huge:1G". See physbuf-spec(7).
 *
 * On success the caller owns a reference to *@buf, and drops it with physbuf_close(). On failure
 * *@buf is untouched and nothing stays mapped.
 *
 * Return: 0; -EINVAL for a malformed @spec; -EBUSY if something else uses the range; -ENOMEM if too
 * few pages are free; -EPERM for a missing privilege.
 */
int physbuf_open(struct physbuf **buf, const char *spec);

/** physbuf_openf() - Like physbuf_open(), with the spec formatted as by printf(). */
int physbuf_openf(struct physbuf **buf, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/** physbuf_open_fd() - Map @fd. The caller still owns @fd, and may close it at once. */
int physbuf_open_fd(struct physbuf **buf, int fd, const char *options);

/**
 * physbuf_wrap() - Make a buffer of an existing mapping, or of GPU memory, that the caller owns.
 *
 * The memory must stay mapped until the buffer's last reference is dropped; see physbuf_close().
 *
 * Return: 0; -EBUSY if the range overlaps an open buffer; -EFAULT if part of it is not mapped.
 */
int physbuf_wrap(struct physbuf **buf, void *data, size_t size, const char *options);

/**
 * physbuf_prepare() - Do the one-time setup for copies between @buf and CUDA device @gpu.
 *
 * Later copies between the two do not register, load or allocate anything. This call may wait for
 * the whole GPU.
 */
int physbuf_prepare(struct physbuf *buf, int gpu);

/** physbuf_ref() - Take another reference to @buf, for physbuf_close() to drop. Returns @buf. */
struct physbuf *physbuf_ref(struct physbuf *buf);

/**
 * physbuf_close() - Drop the caller's reference to @buf, which may be NULL.
 *
 * A ring, reader, feed, pool or mailbox holds its own reference. Dropping the last one waits for
 * the library's copies, except host copies under 1 MiB. It then undoes the CUDA registration, the
 * VFIO mapping and the range lock, and unmaps the memory. Stop the device before that. Changes
 * neither errno nor physbuf_error().
 */
void physbuf_close(struct physbuf *buf);

/** physbuf_unlink() - Remove a buffer's name. The memory is freed when its last user closes it. */
int physbuf_unlink(const char *name);

/**
 * physbuf_list() - Call @visit for each named buffer of this user.
 *
 * Return: 0, a negative errno, or the first nonzero value that @visit returned.
 */
int physbuf_list(int (*visit)(const char *name, size_t size, void *context), void *context);

/* Only the library allocates these, and may add members at the end. */
struct physbuf_named_info {
	char name[72];
	uint32_t owner; /* a user id */
	bool in_use;	/* a process has it open */
	uint64_t size;
	uint64_t page_size;
};

/** physbuf_list_all() - The same for each named buffer, of any user, that the caller can read. */
int physbuf_list_all(int (*visit)(const struct physbuf_named_info *info, void *context),
		     void *context);

/**
 * physbuf_remove() - Remove the named buffer "NAME" or "USER/NAME", as physbuf_unlink() does.
 *
 * Return: 0; -ENOENT; -EBUSY if it is in use, unless @force is set.
 */
int physbuf_remove(const char *name, bool force);

/**
 * physbuf_set_inherit() - Choose whether a forked child gets the memory of @buf.
 *
 * The child gets it as plain memory at the same address, and still cannot use the handle. If
 * @copy_size is not NULL, it receives the number of pinned bytes that each fork has to copy.
 *
 * Return: 0; -EOPNOTSUPP for memory that the kernel cannot pass on, such as a GPU's.
 */
int physbuf_set_inherit(struct physbuf *buf, bool inherit, size_t *copy_size);

/* Properties of a buffer. These functions read only the handle, so they work in a forked child. */

enum physbuf_cache {
	PHYSBUF_CACHE_UNKNOWN,
	PHYSBUF_CACHE_WRITE_BACK,
	PHYSBUF_CACHE_WRITE_COMBINING,
	PHYSBUF_CACHE_UNCACHED,
};

enum physbuf_flag {
	PHYSBUF_READONLY = 1 << 0,
	PHYSBUF_LOCKED = 1 << 1,     /* cannot be swapped out, but its pages may still migrate */
	PHYSBUF_STABLE = 1 << 2,     /* its physical addresses are fixed until close */
	PHYSBUF_NEEDS_SYNC = 1 << 3, /* DMA is not coherent with this mapping */
	PHYSBUF_DIRECT_IO = 1 << 4,  /* the kernel can pin it, so O_DIRECT works on it */
};

enum physbuf_cuda {
	PHYSBUF_CUDA_UNTRIED,	    /* not registered until prepare or the first GPU copy */
	PHYSBUF_CUDA_STAGED,	    /* registration failed or is off: copies use bounce buffers */
	PHYSBUF_CUDA_REGISTERED,    /* page-locked, as by cudaHostRegister() */
	PHYSBUF_CUDA_REGISTERED_IO, /* as by cudaHostRegister() with cudaHostRegisterIoMemory */
	PHYSBUF_CUDA_BORROWED,	    /* registered by the application */
	PHYSBUF_CUDA_DEVICE,	    /* GPU memory */
};

/** physbuf_data() - The address of the first byte; a device pointer if @buf is GPU memory. */
void *physbuf_data(const struct physbuf *buf);

/** physbuf_size() - The size that was requested. */
size_t physbuf_size(const struct physbuf *buf);

/** physbuf_held_size() - The size rounded out to whole pages. */
size_t physbuf_held_size(const struct physbuf *buf);

/** physbuf_page_size() - The size of the pages that back @buf. */
size_t physbuf_page_size(const struct physbuf *buf);

/** physbuf_source() - "huge", "anon", "reserved", "dax", "file", "dmaheap", "gpu" or "wrap". */
const char *physbuf_source(const struct physbuf *buf);

/** physbuf_node() - The NUMA node of @buf, or -1 if that is unknown. */
int physbuf_node(const struct physbuf *buf);

/** physbuf_gpu() - The CUDA device that holds the memory of @buf, or -1 for host memory. */
int physbuf_gpu(const struct physbuf *buf);

/** physbuf_flags() - The bits of enum physbuf_flag that currently apply. */
unsigned int physbuf_flags(const struct physbuf *buf);

/** physbuf_cache_type() - The mapping's actual cache type. */
enum physbuf_cache physbuf_cache_type(const struct physbuf *buf);

/** physbuf_cache_evidence() - Text that says how the cache type was found. Valid until close. */
const char *physbuf_cache_evidence(const struct physbuf *buf);

/** physbuf_cuda_state() - The registration mode. physbuf_explain() says why a faster one failed. */
enum physbuf_cuda physbuf_cuda_state(const struct physbuf *buf);

/* Addresses for devices */

/* A scatter-gather segment: an address, and the number of bytes that are contiguous from there. */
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
 * physbuf_physical_extent() - Get the physical address of byte @offset. Valid until close.
 *
 * A device may see memory at other addresses: give it physbuf_bus_extent() instead.
 */
int physbuf_physical_extent(struct physbuf *buf, size_t offset, struct physbuf_extent *extent);

/** physbuf_bus_extent() - Get the DMA address that the PCI @device must use for byte @offset. */
int physbuf_bus_extent(struct physbuf *buf, const char *device, size_t offset,
		       struct physbuf_extent *extent);

/**
 * physbuf_vfio_map() - Map @buf at @iova in the VFIO @container that @device is attached to.
 *
 * physbuf_bus_extent() then returns this address for @device. The mapping is removed when the
 * buffer's last reference is dropped, before the pages are freed.
 */
int physbuf_vfio_map(struct physbuf *buf, const char *device, int container, uint64_t iova);

/** physbuf_export_dmabuf() - Export a gpu: or dmaheap: buffer. The caller closes *@fd. */
int physbuf_export_dmabuf(struct physbuf *buf, int *fd);

/**
 * physbuf_gpu_pointer() - Get a device pointer to @buf, for zero-copy access by kernels on @gpu.
 *
 * Return: 0; -EOPNOTSUPP if the buffer cannot be registered with CUDA.
 */
int physbuf_gpu_pointer(struct physbuf *buf, int gpu, void **pointer);

/**
 * physbuf_host_pointer() - Get the CPU's pointer to @buf. For a host buffer, it is physbuf_data().
 *
 * For "gpu:SIZE,mapped" it is a write-combining mapping through the GPU's BAR.
 *
 * Return: 0; -EOPNOTSUPP for other GPU memory.
 */
int physbuf_host_pointer(struct physbuf *buf, void **pointer);

/** physbuf_sync_for_cpu() - Pass ownership of a range to the CPU, after DMA has completed. */
int physbuf_sync_for_cpu(struct physbuf *buf, size_t offset, size_t size,
			 enum physbuf_direction direction);

/** physbuf_sync_for_device() - Pass ownership of a range to the device, before DMA starts. */
int physbuf_sync_for_device(struct physbuf *buf, size_t offset, size_t size,
			    enum physbuf_direction direction);

/* PCI devices. Descriptor formats, and starting and stopping the card, are the application's. */

/**
 * physbuf_device_open() - Take the device at a @pci address, such as "0000:17:00.0".
 *
 * It must be bound to vfio-pci, which may reset it now, to uio_pci_generic or to no driver.
 *
 * Return: 0; -ENODEV; -EBUSY if it is open already, or if another driver has it.
 */
int physbuf_device_open(struct physbuf_device **device, const char *pci);

/** physbuf_device_bar() - Map memory BAR number @bar, uncached. The caller closes *@registers. */
int physbuf_device_bar(struct physbuf_device *device, unsigned int bar, struct physbuf **registers);

/**
 * physbuf_device_map() - Let @device access @buf until it is closed, and turn bus mastering on.
 *
 * physbuf_bus_extent() then gives the addresses. The device holds a reference to @buf. Stop any DMA
 * that an earlier program has left running before the first call.
 *
 * Return: 0; -EOPNOTSUPP if the device has no driver, and the memory ends with the process.
 */
int physbuf_device_map(struct physbuf_device *device, struct physbuf *buf);

/**
 * physbuf_device_irq() - Get a descriptor that polls readable after interrupt @vector has fired.
 *
 * The device owns *@fd. Reading 8 bytes clears an MSI. A legacy interrupt stays readable, and
 * masked, until this is called again.
 *
 * Return: 0; -ENXIO if there is no such vector; -EOPNOTSUPP if the device has no driver.
 */
int physbuf_device_irq(struct physbuf_device *device, unsigned int vector, int *fd);

/** physbuf_device_close() - Turn bus mastering off, then drop the buffers. @device may be NULL. */
void physbuf_device_close(struct physbuf_device *device);

/*
 * Copies. The source and the destination may each be a buffer, pageable memory or any GPU's memory.
 * Nothing is copied if the call fails with -ERANGE (a range crosses a buffer's boundary), -EINVAL
 * (the ranges overlap) or -EACCES (the destination is readonly).
 */

struct physbuf_copy_op {
	void *dst;
	const void *src;
	size_t size;
};

/**
 * physbuf_copy() - Copy by the fastest route. The copy is complete when the call returns.
 *
 * A copy to or from a GPU is ordered after earlier work on that GPU's legacy default stream.
 */
int physbuf_copy(void *dst, const void *src, size_t size);

/**
 * physbuf_copy_async() - Copy in stream order on @stream.
 *
 * Keep both ranges valid, and the source unchanged, until the stream has completed the copy. The
 * call blocks for two host ranges, and for pageable memory that is in no buffer. A route that needs
 * the CPU is -EOPNOTSUPP in a graph capture.
 */
int physbuf_copy_async(void *dst, const void *src, size_t size, struct CUstream_st *stream);

/**
 * physbuf_copy_batch_async() - Validate all of @ops, then queue them. They may run in any order.
 */
int physbuf_copy_batch_async(const struct physbuf_copy_op *ops, size_t count,
			     struct CUstream_st *stream);

/** physbuf_copy_2d() - Copy @height rows of @width bytes. A pitch is the row stride in bytes. */
int physbuf_copy_2d(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width,
		    size_t height);

/** physbuf_copy_2d_async() - Like physbuf_copy_2d(), with physbuf_copy_async()'s ordering. */
int physbuf_copy_2d_async(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
			  size_t width, size_t height, struct CUstream_st *stream);

/** physbuf_fill() - Set @size bytes to @byte. Ordering and completion are as for physbuf_copy(). */
int physbuf_fill(void *dst, int byte, size_t size);

/**
 * physbuf_set_thread_limit() - Use at most @threads threads for one call, including the caller.
 *
 * 0 restores the default: $PHYSBUF_THREADS, or else the number of CPUs that the process may use.
 */
void physbuf_set_thread_limit(unsigned int threads);

/** physbuf_warm_up() - Initialize CUDA on @gpu in the background, and return at once. */
int physbuf_warm_up(int gpu);

/*
 * Events. They order copies for a caller that has a stream's handle but does not link CUDA, such as
 * a binding. Unlike CUDA's own calls, these never invalidate a graph capture.
 */

/**
 * physbuf_event_record() - Make an event that completes with the work now queued on @stream.
 *
 * A default stream is that of @gpu, or with -1 that of the current GPU. *@event is NULL if there is
 * nothing to wait for, and the calls below accept that. The event may outlive @stream.
 */
int physbuf_event_record(struct physbuf_event **event, int gpu, struct CUstream_st *stream);

/** physbuf_event_query() - Return 0 if @event has completed, or -EAGAIN if it has not. */
int physbuf_event_query(struct physbuf_event *event);

/** physbuf_event_wait() - Wait until @event has completed. */
int physbuf_event_wait(struct physbuf_event *event);

/** physbuf_event_wait_async() - Make later work on @stream wait. @gpu is as for recording. */
int physbuf_event_wait_async(struct physbuf_event *event, int gpu, struct CUstream_st *stream);

/** physbuf_event_close() - Free @event without waiting for it. */
void physbuf_event_close(struct physbuf_event *event);

/** physbuf_gpu_wait() - Wait for the work now queued on every stream of @gpu. */
int physbuf_gpu_wait(int gpu);

/* Why a copy is slow */

enum physbuf_severity {
	PHYSBUF_SEVERITY_NOTE,
	PHYSBUF_SEVERITY_WARNING,
	PHYSBUF_SEVERITY_PROBLEM,
};

/* Only the library allocates these, and may add members at the end. No string is NULL. */
struct physbuf_finding {
	const char *id; /* stable, and listed in physbuf-findings(7) */
	enum physbuf_severity severity;
	const char *cause;
	const char *evidence;
	const char *cost;
	const char *remedy;
	const char *command;	 /* shell text that applies the remedy, or "" */
	double bytes_per_second; /* the resulting bandwidth, or 0 for another kind of cost */
	bool measured;		 /* the cost was measured here; otherwise it is an estimate */
};

/**
 * physbuf_explain() - Report the route that physbuf_copy() would take, what slows it, and the fix.
 *
 * Nothing is copied. A NULL @dst or @src stands for pageable memory. The caller frees *@report.
 */
int physbuf_explain(struct physbuf_report **report, const void *dst, const void *src, size_t size);

/** physbuf_report_text() - The report as readable text. Valid until the report is freed. */
const char *physbuf_report_text(const struct physbuf_report *report);

/** physbuf_report_json() - The report as JSON. Valid until the report is freed. */
const char *physbuf_report_json(const struct physbuf_report *report);

/** physbuf_report_finding() - Finding number @index, most severe first; NULL after the last. */
const struct physbuf_finding *physbuf_report_finding(const struct physbuf_report *report,
						     size_t index);

/** physbuf_report_free() - Free @report, which may be NULL. */
void physbuf_report_free(struct physbuf_report *report);

/*
 * Pools and rings hold a reference to their buffer. A timeout is in milliseconds: 0 does not wait,
 * and a negative one waits forever. A signal does not end the wait, but it is a cancellation point.
 */

/* Pools */

/** physbuf_pool_create() - Divide @buf into blocks. Block n starts at byte n * @block_size. */
int physbuf_pool_create(struct physbuf_pool **pool, struct physbuf *buf, size_t block_size);

/**
 * physbuf_pool_get() - Allocate a block. If one is free, this takes no lock or system call.
 *
 * Return: 0; -ETIMEDOUT if no block became free within the timeout.
 */
int physbuf_pool_get(struct physbuf_pool *pool, void **block, int timeout_ms);

/** physbuf_pool_put() - Return @block to the pool. Fails with -EINVAL unless it is allocated. */
int physbuf_pool_put(struct physbuf_pool *pool, void *block);

/**
 * physbuf_pool_put_async() - Return @block once the work now queued on @stream has completed.
 *
 * On failure the caller still owns the block.
 */
int physbuf_pool_put_async(struct physbuf_pool *pool, void *block, struct CUstream_st *stream);

/** physbuf_pool_close() - Wait for pending asynchronous puts, then free @pool. It may be NULL. */
void physbuf_pool_close(struct physbuf_pool *pool);

/* Heaps. A heap allocates any size from buffers, and keeps its metadata outside them. */

struct physbuf_heap_stats {
	size_t size;	     /* of all its buffers */
	size_t used;	     /* by allocations, each rounded up to 256 bytes */
	size_t pending;	     /* the part of @used that was freed on a stream, and still waits */
	size_t largest_free; /* the largest allocation that needs no new buffer */
	size_t allocations;
	size_t buffers;
};

/** physbuf_heap_create() - Make a heap inside @buf. The heap holds a reference to @buf. */
int physbuf_heap_create(struct physbuf_heap **heap, struct physbuf *buf);

/**
 * physbuf_heap_open() - Make a heap that opens @spec, and more such buffers as it grows.
 *
 * A spec that names fixed memory (name=, an address, a file) is opened once, and never grows.
 */
int physbuf_heap_open(struct physbuf_heap **heap, const char *spec);

/**
 * physbuf_heap_alloc() - Allocate @size bytes. @alignment is a power of two; 0 means 256.
 *
 * Return: 0; -ENOMEM if the heap is full. It never waits for a free.
 */
int physbuf_heap_alloc(struct physbuf_heap *heap, void **data, size_t size, size_t alignment);

/** physbuf_heap_free() - Free @data, which may be NULL. A double or foreign free is -EINVAL. */
int physbuf_heap_free(struct physbuf_heap *heap, void *data);

/**
 * physbuf_heap_free_async() - Free @data once the work now queued on @stream has completed.
 *
 * On failure, the caller still owns @data.
 */
int physbuf_heap_free_async(struct physbuf_heap *heap, void *data, struct CUstream_st *stream);

/** physbuf_heap_get_stats() - Fill in *@stats. */
int physbuf_heap_get_stats(struct physbuf_heap *heap, struct physbuf_heap_stats *stats);

/** physbuf_heap_trim() - Close the buffers of a growing heap in which nothing is allocated. */
int physbuf_heap_trim(struct physbuf_heap *heap);

/** physbuf_heap_close() - Wait for the frees on streams, then free @heap. It may be NULL. */
void physbuf_heap_close(struct physbuf_heap *heap);

/**
 * physbuf_find() - Find the open buffer that contains @data, and @data's offset in it.
 *
 * *@buf is borrowed: do not close it. @offset may be NULL. Return: 0; -ENOENT if there is none.
 */
int physbuf_find(struct physbuf **buf, size_t *offset, const void *data);

struct physbuf_location {
	struct physbuf *buf; /* borrowed: the open buffer or mirror mapping that has it, or NULL */
	int gpu;	     /* the CUDA device that holds it, or -1 for host memory */
	bool pinned;	     /* it is host memory that CUDA has allocated or registered */
	uint64_t reserved[4];
};

/**
 * physbuf_locate() - Find out where the @size bytes at @data are. It never starts CUDA.
 *
 * A reference to @location->buf keeps a ring's or a feed's span mapped after its reader is closed.
 *
 * Return: 0; -ERANGE if the range passes the end of its buffer or of its GPU allocation.
 */
int physbuf_locate(const void *data, size_t size, struct physbuf_location *location);

/* Headers. A stream's header is up to 64 KiB of "key=value" lines. */

struct physbuf_header_entry {
	const char *key;
	const char *value;
};

enum physbuf_value_kind {
	PHYSBUF_VALUE_UNSIGNED,
	PHYSBUF_VALUE_SIGNED,
	PHYSBUF_VALUE_FLOAT,
	PHYSBUF_VALUE_OFFSET, /* offset binary: the code minus half its range */
};

/* Only the library allocates these, and may add members at the end. */
struct physbuf_header {
	const char *text;			    /* as it was given */
	const struct physbuf_header_entry *entries; /* in the order of the text */
	size_t count;

	/* The sample format, from datatype= (by default ru8), channels= and shape=. */
	enum physbuf_value_kind kind;
	unsigned int bits; /* of one value. A complex sample has two */
	bool is_complex;
	bool big_endian;
	bool is_packed; /* the bytes are no array of integers or floats; see physbuf-samples(7) */
	uint64_t channels;
	size_t sample_size;    /* the bytes in one group: whole samples of every channel */
	size_t group_samples;  /* how many samples of each that is; 1 unless @is_packed */
	const uint64_t *shape; /* the samples along each of @rank axes */
	size_t rank;	       /* 0 without shape= */
	uint64_t record_size;  /* the bytes in one such image or record, or else @sample_size */

	/* Each is 0 if its key is absent. */
	double sample_rate;
	double frequency;
	int64_t start_ns; /* UTC since 1970 */
};

/**
 * physbuf_header_parse() - Parse a copy of @text, which may be NULL. The caller frees *@header.
 *
 * Return: 0; -EINVAL for what physbuf_ring_create_ex() would reject.
 */
int physbuf_header_parse(struct physbuf_header **header, const char *text);

/** physbuf_header_get() - The value of @key, or NULL. Valid until @header is freed. */
const char *physbuf_header_get(const struct physbuf_header *header, const char *key);

/** physbuf_header_free() - Free @header, which may be NULL. */
void physbuf_header_free(struct physbuf_header *header);

/* Conversion. A converter unpacks samples into an array of numbers. See physbuf-samples(7). */

struct physbuf_converter;

/**
 * physbuf_converter_open() - Prepare to convert @from a data type, such as "ri12_le", @to f16, f32,
 * i8, i16, i32, u8, u16 or u32. @options may be NULL, or have zero=, scale= and levels=.
 *
 * The caller closes *@converter. Any number of threads may use it at once.
 *
 * Return: 0; -EINVAL for a malformed type or option; -ERANGE if @to cannot hold every value.
 */
int physbuf_converter_open(struct physbuf_converter **converter, const char *from, const char *to,
			   const char *options);

/**
 * physbuf_convert() - Convert the @size bytes at @src, as physbuf_copy() copies any memory.
 *
 * Return: 0; -EINVAL if @size is not whole groups; or an error of physbuf_copy().
 */
int physbuf_convert(struct physbuf_converter *converter, void *dst, const void *src, size_t size);

/** physbuf_convert_async() - The same in order on @stream. @converter may be closed at once. */
int physbuf_convert_async(struct physbuf_converter *converter, void *dst, const void *src,
			  size_t size, struct CUstream_st *stream);

/** physbuf_converted_size() - The bytes that the whole groups in @size bytes are converted to. */
size_t physbuf_converted_size(const struct physbuf_converter *converter, size_t size);

/** physbuf_converter_close() - Free @converter, which may be NULL. */
void physbuf_converter_close(struct physbuf_converter *converter);

/*
 * Ring buffers. One writer (the producer) sends a stream of bytes to several readers (consumers).
 * A position counts bytes from the start of the stream and never wraps. A byte's offset in the
 * buffer is its position modulo the buffer's size. See physbuf-ring(7).
 */

enum physbuf_writer {
	PHYSBUF_WRITER_CPU,	     /* writes what it has claimed */
	PHYSBUF_WRITER_CARD,	     /* DMA to claims, or up to the lead past what is published */
	PHYSBUF_WRITER_WATCHED_CARD, /* DMA up to the lead past the card's own byte counter */
};

enum physbuf_reader_mode {
	PHYSBUF_READER_HOLDS, /* back-pressure: the writer's claims wait for this reader */
	PHYSBUF_READER_LOSSY, /* the writer never waits, and may overrun this reader */
};

/* A range of the stream. It is contiguous at @data, even if it wraps around the buffer's end. */
struct physbuf_span {
	void *data; /* a device pointer if the buffer is GPU memory */
	size_t size;
	size_t offset;	   /* of the first byte in the buffer, as physbuf_bus_extent() takes it */
	uint64_t position; /* of the first byte in the stream */
	uint64_t skipped;  /* bytes lost between the reader's previous span and this one */
};

/* A part of the stream with its own size and time, such as an image, a packet or a trigger. */
struct physbuf_frame {
	uint64_t position; /* of its first byte in the stream */
	uint64_t size;
	int64_t time_ns;	/* of its first sample, UTC since 1970; 0 if unknown */
	uint64_t missing;	/* bytes that the device dropped just before it */
	uint64_t tag;		/* the application's: a trigger number, status bits */
	uint64_t missing_total; /* set by the library: all that is missing up to here */
};

enum physbuf_ring_state {
	PHYSBUF_RING_RUNNING,
	PHYSBUF_RING_FINISHED,
	PHYSBUF_RING_ABANDONED, /* the writer died, or closed without finishing */
	PHYSBUF_RING_REPLACED,	/* it was removed, or something else has taken its memory */
};

struct physbuf_reader_info {
	int pid;
	enum physbuf_reader_mode mode;
	uint64_t position; /* it needs nothing before this */
	uint64_t lag;	   /* bytes published after @position */
	uint64_t lost;
};

struct physbuf_ring_info {
	char name[72];	/* "" for an unnamed ring */
	uint32_t owner; /* a user id */
	int writer_pid;
	enum physbuf_writer writer;
	enum physbuf_ring_state state;
	uint64_t size;
	uint64_t lead;
	uint64_t position; /* published */

	uint64_t frame_records; /* frames=, or 0 for a ring without frames */
	uint64_t max_frame;	/* max_frame=, or 0 */
	uint64_t frames;	/* published so far */
	uint64_t missing;	/* bytes that the device has dropped so far */
	uint64_t estimated;	/* the part of @missing that is only an estimate */
	uint64_t lead_exceeded; /* the number of publishes that went past the claims and the lead */
	uint64_t padding;	/* the part of @position that was padding between frames */
	uint64_t created_ns;	/* on CLOCK_MONOTONIC. It tells rings of one name apart */
	uint64_t reserved[4];

	uint64_t reader_count; /* every holding reader, and up to 64 lossy ones */
	struct physbuf_reader_info readers[128];
};

struct physbuf_ring_details {
	struct physbuf_header *header; /* at the published position, or NULL if that is unknown */
	char commands[128][16];	       /* the start of each reader's program name, or "" */
};

/**
 * physbuf_ring_create() - Make all of @buf a ring buffer. The new handle is its writer.
 *
 * Other processes of this user open it by @name, which may be NULL. @lead is the maximum number of
 * bytes that a free-running card has in flight, or 0 for a writer that uses claims.
 *
 * Return: 0; -EBUSY if @name, or another ring in the same memory, has a live writer; -EOPNOTSUPP if
 * @buf needs cache synchronization and this machine has no way to do it.
 */
int physbuf_ring_create(struct physbuf_ring **ring, struct physbuf *buf, const char *name,
			enum physbuf_writer writer, size_t lead);

/**
 * physbuf_ring_create_ex() - Like physbuf_ring_create(), for a stream that describes itself.
 *
 * @options are like "name=cam,frames=256,max_frame=4M,group=video", and @header is up to 64 KiB of
 * "key=value" lines. Either may be NULL.
 */
int physbuf_ring_create_ex(struct physbuf_ring **ring, struct physbuf *buf, const char *options,
			   const char *header);

/**
 * physbuf_ring_attach() - Open the ring called "NAME" or "USER/NAME", and map its memory read-only.
 *
 * Return: 0; -ENOENT; -EACCES without the right to the ring or its memory; -EOPNOTSUPP if the
 * memory has no path; -EPROTONOSUPPORT if the writer's library has another ring format.
 */
int physbuf_ring_attach(struct physbuf_ring **ring, const char *name);

/**
 * physbuf_ring_attach_wait() - Wait until @name has a living writer or a new ring, and attach.
 *
 * A ring is new if it was created after @since_ns on CLOCK_MONOTONIC; 0 stands for now. The readers
 * of a new ring start at position 0, and count what they have missed as lost. To wait in several
 * calls, pass each the time at which the first began.
 *
 * Return: 0; -ETIMEDOUT; otherwise as physbuf_ring_attach().
 */
int physbuf_ring_attach_wait(struct physbuf_ring **ring, const char *name, uint64_t since_ns,
			     int timeout_ms);

/**
 * physbuf_ring_remove() - Remove the ring called "NAME" or "USER/NAME", but not its buffer.
 *
 * Return: 0; -ENOENT; -EBUSY if it has a writer or a reader, unless @force ends their stream.
 */
int physbuf_ring_remove(const char *name, bool force);

/** physbuf_ring_buffer() - The ring's buffer, which is borrowed: do not close it. */
struct physbuf *physbuf_ring_buffer(const struct physbuf_ring *ring);

/** physbuf_ring_header() - The value of @key, or NULL. A NULL @key gives all the text. */
const char *physbuf_ring_header(const struct physbuf_ring *ring, const char *key);

/** physbuf_ring_status() - Get the position and the state of @ring, and those of its readers. */
int physbuf_ring_status(struct physbuf_ring *ring, struct physbuf_ring_info *info);

/** physbuf_ring_stat() - The same for "NAME" or "USER/NAME". It needs no right to the memory. */
int physbuf_ring_stat(const char *name, struct physbuf_ring_info *info);

/** physbuf_ring_describe() - Add to the @info of a named ring. Free @details->header. */
int physbuf_ring_describe(const struct physbuf_ring_info *info,
			  struct physbuf_ring_details *details);

/**
 * physbuf_ring_list() - Call @visit for each named ring, of any user, that the caller can read.
 *
 * Return: 0, a negative errno, or the first nonzero value that @visit returned.
 */
int physbuf_ring_list(int (*visit)(const struct physbuf_ring_info *info, void *context),
		      void *context);

/** physbuf_ring_open() - Open the ring called @name for reading. @buf is the writer's memory. */
int physbuf_ring_open(struct physbuf_ring **ring, struct physbuf *buf, const char *name);

/**
 * physbuf_ring_watch() - Set the callback that reads a watched card's live position.
 *
 * Call it once for each handle, before opening readers. The readers' threads call @position.
 */
int physbuf_ring_watch(struct physbuf_ring *ring, uint64_t (*position)(void *context),
		       void *context);

/**
 * physbuf_ring_track() - Publish the new @ring of a card from its counter at @offset in @registers.
 *
 * @options are like "bits=24,unit=4K,wrap=ring,rate=10G", and need rate=. The ring keeps a
 * reference to @registers, and a thread samples the counter until the ring is finished or closed.
 * If the counter fails, the ring is abandoned, and physbuf_ring_finish() returns the cause.
 *
 * Return: 0; -EINVAL; -ERANGE for a counter outside @registers; -EBUSY if @ring has been written;
 * -EPROTO if the card is running at an unknown place; -ENODEV if the counter reads as all ones.
 */
int physbuf_ring_track(struct physbuf_ring *ring, struct physbuf *registers, size_t offset,
		       const char *options);

/**
 * physbuf_ring_claim() - Reserve the next @size bytes for writing. Waits for holding readers.
 *
 * Several claims may be outstanding.
 *
 * Return: 0; -ETIMEDOUT if not enough space became free within the timeout; -EDEADLK if none ever
 * would, because a holding reader needs a part of this claim to complete its block.
 */
int physbuf_ring_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
		       int timeout_ms);

/** physbuf_ring_cancel() - Give back what is not published of @span, which is the newest claim. */
int physbuf_ring_cancel(struct physbuf_ring *ring, const struct physbuf_span *span);

/**
 * physbuf_ring_publish() - Tell the readers that all data before @position is written.
 *
 * Return: 0; -EOVERFLOW if @position is beyond both the claims and the lead. It is published
 * anyway, and the readers count what may have been overwritten as lost.
 */
int physbuf_ring_publish(struct physbuf_ring *ring, uint64_t position);

/**
 * physbuf_ring_publish_frame() - Record @frame, and publish the stream up to its end.
 *
 * If it ends inside the newest claim, the rest of that claim is given back. The rest of an earlier
 * claim is padding.
 *
 * Return: 0; -EINVAL if it goes backwards or splits a sample; -EMSGSIZE if it exceeds max_frame=;
 * -EOVERFLOW as for physbuf_ring_publish().
 */
int physbuf_ring_publish_frame(struct physbuf_ring *ring, const struct physbuf_frame *frame);

/**
 * physbuf_ring_pad() - Say that the @size bytes after the last frame are padding, and no loss.
 *
 * It is for a card that writes without claims, and starts each frame in a new slot.
 */
int physbuf_ring_pad(struct physbuf_ring *ring, uint64_t size);

/**
 * physbuf_ring_drop() - Say that the device dropped @size bytes at the published position.
 *
 * Readers count them as lost, as they do a frame's missing bytes.
 */
int physbuf_ring_drop(struct physbuf_ring *ring, uint64_t size, bool is_estimate);

/**
 * physbuf_ring_update() - Change the keys in @header, of up to 4 KiB, from @position on.
 *
 * An empty value removes its key, and a start_time= is the time of @position. Call it before that
 * position is published. It waits while it would push out an update that a holding reader needs.
 *
 * Return: 0; -EINVAL if it changes the sample format or rate, splits a sample, or precedes the last
 * update; -ETIMEDOUT or -EDEADLK, after which the header is unknown from @position until an update
 * succeeds, and that one has these keys too.
 */
int physbuf_ring_update(struct physbuf_ring *ring, uint64_t position, const char *header,
			int timeout_ms);

/**
 * physbuf_ring_write_async() - Claim, copy from @src in order on @stream, and publish on arrival.
 * @frame: NULL without frames. Its position and size are ignored.
 * @timeout_ms: for space, which is all that the call waits for.
 *
 * Writes are published in the order of the calls. The stream's later work may reuse @src.
 *
 * Return: 0; as for physbuf_ring_claim() and physbuf_copy_async(); or the error of an earlier
 * write.
 */
int physbuf_ring_write_async(struct physbuf_ring *ring, const void *src, size_t size,
			     const struct physbuf_frame *frame, struct CUstream_st *stream,
			     int timeout_ms);

/**
 * physbuf_ring_flush() - Wait until those writes are published. Until then, claims are -EBUSY.
 *
 * Return: 0; -ETIMEDOUT; the error of a write that failed, and is counted as lost.
 */
int physbuf_ring_flush(struct physbuf_ring *ring, int timeout_ms);

/**
 * physbuf_ring_drain() - Flush, and wait until the holding readers have released everything.
 *
 * A reader gets a last, short block only after physbuf_ring_finish(), so call that first.
 *
 * Return: 0; -ETIMEDOUT; -EPIPE if the ring was removed or replaced.
 */
int physbuf_ring_drain(struct physbuf_ring *ring, int timeout_ms);

/** physbuf_ring_wait_readers() - Wait until the ring has at least @count holding readers. */
int physbuf_ring_wait_readers(struct physbuf_ring *ring, unsigned int count, int timeout_ms);

/** physbuf_ring_finish() - End the stream at the published position. Stop the card first. */
int physbuf_ring_finish(struct physbuf_ring *ring);

/** physbuf_ring_fd() - Get an fd that polls readable while the last claim's size is available. */
int physbuf_ring_fd(struct physbuf_ring *ring, int *fd);

/**
 * physbuf_ring_close() - Drop the caller's reference to @ring, if not NULL. Readers keep theirs.
 */
void physbuf_ring_close(struct physbuf_ring *ring);

/**
 * physbuf_reader_open() - Read @ring in blocks of @block_size, from the next block boundary.
 *
 * On a ring with frames, a @block_size of 0 gives one whole frame for each span.
 *
 * Return: 0; -EOPNOTSUPP if blocks would wrap around, and the memory does not support a mirror
 * mapping.
 */
int physbuf_reader_open(struct physbuf_reader **reader, struct physbuf_ring *ring,
			size_t block_size, enum physbuf_reader_mode mode);

/**
 * physbuf_reader_acquire() - Acquire the next intact block. Only the last block can be short.
 *
 * A reader may hold several spans, and must release them in order.
 *
 * Return: 0; -ETIMEDOUT; -ENODATA at the end of a finished stream; -EOWNERDEAD if the writer died
 * or closed without finishing; -EINTR after physbuf_reader_interrupt(); -EOVERFLOW, once, if the
 * writer exceeded its lead and may have overwritten spans that were released as intact. Then they
 * lie in the @span->size bytes from @span->position, @span->skipped of those bytes have joined the
 * reader's loss, nothing is acquired, and the reader can go on.
 */
int physbuf_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			   int timeout_ms);

/**
 * physbuf_reader_acquire_many() - Acquire up to @max_blocks consecutive blocks as one span.
 *
 * The call waits only for the first block. The span stops before any loss and at the end of the
 * buffer. A frame, or a short last block, comes alone.
 */
int physbuf_reader_acquire_many(struct physbuf_reader *reader, struct physbuf_span *span,
				size_t max_blocks, int timeout_ms);

/**
 * physbuf_reader_release() - Release the oldest held @span, after every read of it has completed.
 *
 * Return: 0 if the data was intact; -ESTALE if it may have been overwritten, in which case the span
 * is released and counted as lost.
 */
int physbuf_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span);

/**
 * physbuf_reader_release_many() - The same, but lose only the blocks that may be overwritten.
 *
 * Those are the first *@stale bytes of @span, and the rest is intact. Stale blocks are no error.
 */
int physbuf_reader_release_many(struct physbuf_reader *reader, const struct physbuf_span *span,
				size_t *stale);

/**
 * physbuf_reader_frame() - Get the record of the frame that contains @position, or follows a hole.
 *
 * It always succeeds for a span that a frame reader, or its feed, holds. On a ring without frames
 * it describes a span that @reader holds, with the bytes that were dropped before or in it.
 *
 * Return: 0; -ESTALE if the record was overwritten; -EAGAIN if the frame is not published yet.
 */
int physbuf_reader_frame(struct physbuf_reader *reader, uint64_t position,
			 struct physbuf_frame *frame);

/**
 * physbuf_reader_header() - Get the value that @key has at @position, or NULL if it has none.
 *
 * A NULL @key gives all the text. *@value is valid until the next such call for @reader. *@until,
 * unless that is NULL, is where the next update starts, or else the published position.
 *
 * Return: 0; -ESTALE if the header is unknown up to *@until; -EAGAIN past the published position.
 */
int physbuf_reader_header(struct physbuf_reader *reader, uint64_t position, const char *key,
			  const char **value, uint64_t *until);

/**
 * physbuf_reader_time() - Get the time of the sample at @position, in UTC since 1970.
 *
 * Return: 0; -ENODATA if the stream gives no time there; -ESTALE if the ring no longer has it;
 * -EAGAIN if it is not published yet.
 */
int physbuf_reader_time(struct physbuf_reader *reader, uint64_t position, int64_t *time_ns);

/**
 * physbuf_reader_seek() - Move to the first intact block or frame at or after @position.
 *
 * 0 gives the oldest, and @position may be in the future. Nothing is counted as lost.
 *
 * Return: 0; -EBUSY while @reader has a span or a feed.
 */
int physbuf_reader_seek(struct physbuf_reader *reader, uint64_t position);

/**
 * physbuf_reader_seek_time() - Move to the first sample or frame at or after @time_ns.
 *
 * Blocks count from there. The time may be in the future.
 *
 * Return: 0; -ESTALE if the ring no longer holds it; -ENODATA if the stream gives no such time;
 * -EBUSY as above; -EOPNOTSUPP if blocks could wrap around, and the memory has no mirror mapping.
 */
int physbuf_reader_seek_time(struct physbuf_reader *reader, int64_t time_ns);

/** physbuf_reader_interrupt() - Make one acquire fail with -EINTR. It is async-signal-safe. */
void physbuf_reader_interrupt(struct physbuf_reader *reader);

/** physbuf_reader_lost() - The number of bytes lost so far: skipped, or stale on release. */
uint64_t physbuf_reader_lost(const struct physbuf_reader *reader);

/** physbuf_reader_fd() - Get an fd, owned by @reader, that polls readable when acquire is ready. */
int physbuf_reader_fd(struct physbuf_reader *reader, int *fd);

/**
 * physbuf_reader_gpu_descriptor() - Hand @reader over to a resident kernel on @gpu, for good.
 *
 * The kernel passes *@descriptor to physbuf_gpu_reader_open(), from physbuf_ring.cuh, and reads the
 * ring in place. Closing @reader tells the kernel to exit, and waits for the whole GPU.
 *
 * Return: 0; -EOPNOTSUPP if the ring is watched or tracked, has frames, needs sync or cannot be
 * registered, if it has a lead and @reader is not on the writer's handle, or after a seek by time;
 * -EBUSY if @reader has a span, a feed or a kernel.
 */
int physbuf_reader_gpu_descriptor(struct physbuf_reader *reader, int gpu, void **descriptor);

/**
 * physbuf_reader_close() - Drop the caller's reference to @reader, which may be NULL.
 *
 * A feed holds its own reference. Dropping the last one releases the spans that the reader holds.
 */
void physbuf_reader_close(struct physbuf_reader *reader);

/* Files. These accept any memory that physbuf_copy() does, and nothing has to be aligned. */

/** physbuf_file_open() - Open @path with open(2)'s @flags. The library manages O_DIRECT itself. */
int physbuf_file_open(struct physbuf_file **file, const char *path, int flags);

/** physbuf_file_open_fd() - Use @fd and share its file offset. The caller still owns @fd. */
int physbuf_file_open_fd(struct physbuf_file **file, int fd);

/**
 * physbuf_file_write() - Write @size bytes at the file offset, and advance the offset.
 *
 * If @done is not NULL, it receives @size, or after a failure the number of leading bytes that are
 * safely written.
 */
int physbuf_file_write(struct physbuf_file *file, const void *data, size_t size, size_t *done);

/**
 * physbuf_file_read() - Read @size bytes at the file offset, and advance the offset.
 *
 * If @done is not NULL, it receives the number of bytes that were read.
 *
 * Return: 0; -ENODATA if the file ends first.
 */
int physbuf_file_read(struct physbuf_file *file, void *data, size_t size, size_t *done);

/**
 * physbuf_file_read_some() - Read from 1 to @size bytes: what a pipe, socket or device has now.
 *
 * It waits only for the first byte. *@done receives the number of bytes that were read.
 *
 * Return: 0; -ETIMEDOUT; -ENODATA at the end of the file.
 */
int physbuf_file_read_some(struct physbuf_file *file, void *data, size_t size, size_t *done,
			   int timeout_ms);

/** physbuf_file_seek() - Set the file offset. */
int physbuf_file_seek(struct physbuf_file *file, uint64_t offset);

/** physbuf_file_sync() - Wait until all written data is on stable storage. */
int physbuf_file_sync(struct physbuf_file *file);

/** physbuf_file_route() - Describe the last transfer's I/O path. Valid until the next transfer. */
const char *physbuf_file_route(const struct physbuf_file *file);

/** physbuf_file_close() - Sync, then free @file even if that failed. Returns 0 for NULL. */
int physbuf_file_close(struct physbuf_file *file);

/* Feeds. A feed is a prefetch queue that copies a reader's blocks to a GPU while kernels run. */

/**
 * physbuf_feed_open() - Prefetch @reader's blocks into @depth blocks of memory on @gpu.
 *
 * The feed holds a reference to @reader. While it is open, only the feed may acquire from @reader.
 */
int physbuf_feed_open(struct physbuf_feed **feed, struct physbuf_reader *reader, int gpu,
		      unsigned int depth);

/**
 * physbuf_feed_open_ex() - The same, but @converter, unless NULL, converts each block on the GPU.
 *
 * A span's size then counts converted bytes, and its other members the ring's. The reader's blocks
 * must be whole groups. The feed keeps its own copy of @converter.
 */
int physbuf_feed_open_ex(struct physbuf_feed **feed, struct physbuf_reader *reader, int gpu,
			 unsigned int depth, struct physbuf_converter *converter);

/**
 * physbuf_feed_acquire() - Acquire the next block, which has been copied to the GPU intact.
 *
 * @span->data is a device pointer that any stream may use at once. The call waits for a copy in
 * progress even after @timeout_ms.
 *
 * Return: as for physbuf_reader_acquire().
 */
int physbuf_feed_acquire(struct physbuf_feed *feed, struct physbuf_span *span, int timeout_ms);

/**
 * physbuf_feed_acquire_many() - Take up to @max_blocks consecutive intact blocks as one span.
 *
 * The span is contiguous on the GPU, and is released once. The call waits only for the first block,
 * and stops at any loss. A block size that is no multiple of 256 gives one block at a time.
 */
int physbuf_feed_acquire_many(struct physbuf_feed *feed, struct physbuf_span *span,
			      size_t max_blocks, int timeout_ms);

/** physbuf_feed_release() - Release @span once the work now queued on @stream has completed. */
int physbuf_feed_release(struct physbuf_feed *feed, const struct physbuf_span *span,
			 struct CUstream_st *stream);

/**
 * physbuf_feed_release_context() - Release @span, whichever of its GPU's streams use it.
 *
 * It is reused once every stream has completed the work that precedes a later acquire. This call
 * neither waits nor calls CUDA, but that acquire must not coincide with a graph capture.
 */
int physbuf_feed_release_context(struct physbuf_feed *feed, const struct physbuf_span *span);

/** physbuf_feed_close() - Wait for the whole GPU, then free @feed. It may be NULL. */
void physbuf_feed_close(struct physbuf_feed *feed);

/*
 * Mailboxes. A mailbox is a low-latency queue of 8-byte messages from one sender to one receiver.
 * Either may be the CPU, a resident kernel (physbuf_mailbox.cuh) or a card. See physbuf-mailbox(7).
 */

/**
 * physbuf_mailbox_create() - Create an empty mailbox in the first 64 + 16 * @slots bytes of @buf.
 *
 * @slots is the number of messages that can be queued, and must be a power of two. The mailbox
 * holds a reference to @buf.
 */
int physbuf_mailbox_create(struct physbuf_mailbox **mailbox, struct physbuf *buf,
			   unsigned int slots);

/**
 * physbuf_mailbox_send() - Send @message without waiting. If full, overwrite the oldest message.
 */
int physbuf_mailbox_send(struct physbuf_mailbox *mailbox, uint64_t message);

/**
 * physbuf_mailbox_receive() - Receive the next message, busy-waiting for it if necessary.
 *
 * Return: 0; -ETIMEDOUT; -ENODATA once the mailbox is stopped and empty.
 */
int physbuf_mailbox_receive(struct physbuf_mailbox *mailbox, uint64_t *message, int timeout_ms);

/**
 * physbuf_mailbox_missed() - The number of messages that were overwritten before being received.
 */
uint64_t physbuf_mailbox_missed(const struct physbuf_mailbox *mailbox);

/** physbuf_mailbox_stop() - Tell the receiver to stop after the messages that are queued now. */
int physbuf_mailbox_stop(struct physbuf_mailbox *mailbox);

/** physbuf_mailbox_close() - Call physbuf_mailbox_stop(), then free @mailbox. It may be NULL. */
void physbuf_mailbox_close(struct physbuf_mailbox *mailbox);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* PHYSBUF_H */
