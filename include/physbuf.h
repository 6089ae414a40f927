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
struct physbuf_feed;
struct physbuf_file;
struct physbuf_mailbox;
struct physbuf_pool;
struct physbuf_reader;
struct physbuf_report;
struct physbuf_ring;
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

/*
 * Pools and rings borrow a buffer, which stays open until they are closed. A timeout is in
 * milliseconds: 0 never waits, a negative one waits for ever, and a signal does not end the wait.
 */

/* Pools */

/** physbuf_pool_create() - Cut @buf into blocks. Block n starts at byte n * @block_size. */
int physbuf_pool_create(struct physbuf_pool **pool, struct physbuf *buf, size_t block_size);

/**
 * physbuf_pool_get() - Take a block. If one is free, this takes no lock and makes no system call.
 *
 * Return: 0; -ETIMEDOUT if none came back in time.
 */
int physbuf_pool_get(struct physbuf_pool *pool, void **block, int timeout_ms);

/** physbuf_pool_put() - Give @block back. -EINVAL unless it is out. */
int physbuf_pool_put(struct physbuf_pool *pool, void *block);

/**
 * physbuf_pool_put_async() - Give @block back once @stream has done all that is queued on it now.
 *
 * On failure the block is still the caller's.
 */
int physbuf_pool_put_async(struct physbuf_pool *pool, void *block, struct CUstream_st *stream);

/** physbuf_pool_close() - Wait for the blocks that streams hold, then free @pool, if not NULL. */
void physbuf_pool_close(struct physbuf_pool *pool);

/*
 * Rings. One writer sends a stream of bytes round a buffer to several readers. A position counts
 * bytes from the start of the stream and never wraps; its place is the remainder by the buffer's
 * size. physbuf-ring(7) has the rules.
 */

enum physbuf_writer {
	PHYSBUF_WRITER_CPU,	     /* writes what it has claimed */
	PHYSBUF_WRITER_CARD,	     /* the same by DMA, or up to a lead past what is published */
	PHYSBUF_WRITER_WATCHED_CARD, /* writes up to a lead past its live position */
};

enum physbuf_reader_mode {
	PHYSBUF_READER_HOLDS, /* claims wait for it */
	PHYSBUF_READER_LOSSY, /* the writer overtakes it */
};

/* A piece of the stream. It is in one piece at @data, even if it runs across the wrap. */
struct physbuf_span {
	void *data; /* a device pointer if the buffer is GPU memory */
	size_t size;
	size_t offset;	   /* of the first byte in the buffer, as physbuf_bus_extent() takes it */
	uint64_t position; /* of the first byte in the stream */
	uint64_t skipped;  /* bytes that were lost between the reader's last span and this one */
};

/**
 * physbuf_ring_create() - Make a ring of all of @buf, and become its writer.
 *
 * Other processes of this user open it by @name, which may be NULL. @lead is 0 for a writer that
 * claims. For a card that cannot wait, it is the most that the card ever writes ahead.
 *
 * Return: 0; -EBUSY if @name has a living writer; -EOPNOTSUPP if @buf needs sync and has none.
 */
int physbuf_ring_create(struct physbuf_ring **ring, struct physbuf *buf, const char *name,
			enum physbuf_writer writer, size_t lead);

/** physbuf_ring_open() - Open the ring called @name to read it. @buf is the writer's memory. */
int physbuf_ring_open(struct physbuf_ring **ring, struct physbuf *buf, const char *name);

/**
 * physbuf_ring_watch() - Say how this process reads a watched card's live position.
 *
 * Call it once for each handle, before opening readers. Their threads call @position.
 */
int physbuf_ring_watch(struct physbuf_ring *ring, uint64_t (*position)(void *context),
		       void *context);

/**
 * physbuf_ring_claim() - Take the next @size bytes to write, once no reader holds them.
 *
 * Several claims may be outstanding. Return: 0; -ETIMEDOUT.
 */
int physbuf_ring_claim(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
		       int timeout_ms);

/**
 * physbuf_ring_publish() - Tell the readers that all before @position is written.
 *
 * Return: 0; -EOVERFLOW if that is further than the writer was allowed to go. It is published
 * nonetheless, but a torn span may have passed as good.
 */
int physbuf_ring_publish(struct physbuf_ring *ring, uint64_t position);

/** physbuf_ring_finish() - End the stream at what is published. Stop the card first. */
int physbuf_ring_finish(struct physbuf_ring *ring);

/** physbuf_ring_fd() - A descriptor that polls readable while the last claim's size is free. */
int physbuf_ring_fd(struct physbuf_ring *ring, int *fd);

/** physbuf_ring_close() - Let go of @ring, which may be NULL. Its open readers carry on. */
void physbuf_ring_close(struct physbuf_ring *ring);

/**
 * physbuf_reader_open() - Read @ring in blocks of @block_size, from the next block that starts.
 *
 * Return: 0; -EOPNOTSUPP if blocks would cross the wrap of memory that cannot be mapped twice.
 */
int physbuf_reader_open(struct physbuf_reader **reader, struct physbuf_ring *ring,
			size_t block_size, enum physbuf_reader_mode mode);

/**
 * physbuf_reader_acquire() - Take the next block that is intact. Only the last can be short.
 *
 * A reader may hold several, and releases them in order.
 *
 * Return: 0; -ETIMEDOUT; -ENODATA at the end of a finished stream; -EOWNERDEAD if the writer went
 * without finishing.
 */
int physbuf_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			   int timeout_ms);

/**
 * physbuf_reader_release() - Give back the oldest @span, once every read of it has ended.
 *
 * Return: 0 if what was read is good; -ESTALE if it may have been overwritten, in which case it is
 * released and counted as lost.
 */
int physbuf_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span);

/** physbuf_reader_lost() - The bytes that @reader has lost so far: skipped, or stale on release. */
uint64_t physbuf_reader_lost(const struct physbuf_reader *reader);

/** physbuf_reader_fd() - The reader's own descriptor, which polls readable if acquire is ready. */
int physbuf_reader_fd(struct physbuf_reader *reader, int *fd);

/** physbuf_reader_close() - Give back all that @reader holds, and free it. It may be NULL. */
void physbuf_reader_close(struct physbuf_reader *reader);

/* Files. The memory may be anything that physbuf_copy() takes, and nothing has to be aligned. */

/** physbuf_file_open() - Open @path with open(2)'s @flags. The library sees to O_DIRECT. */
int physbuf_file_open(struct physbuf_file **file, const char *path, int flags);

/** physbuf_file_open_fd() - Use @fd, which stays the caller's, and share its offset. */
int physbuf_file_open_fd(struct physbuf_file **file, int fd);

/**
 * physbuf_file_write() - Write @size bytes at the file's offset, and move that on.
 *
 * *@done, unless NULL, is @size, or after a failure the leading bytes that are safely written.
 */
int physbuf_file_write(struct physbuf_file *file, const void *data, size_t size, size_t *done);

/**
 * physbuf_file_read() - Read @size bytes at the file's offset, and move that on.
 *
 * *@done, unless NULL, is the bytes that were read. Return: 0; -ENODATA if the file ends first.
 */
int physbuf_file_read(struct physbuf_file *file, void *data, size_t size, size_t *done);

/** physbuf_file_seek() - Set the file's offset. */
int physbuf_file_seek(struct physbuf_file *file, uint64_t offset);

/** physbuf_file_sync() - Wait until all that was written would survive a power cut. */
int physbuf_file_sync(struct physbuf_file *file);

/** physbuf_file_route() - How the last transfer went and why, in words. Valid until the next. */
const char *physbuf_file_route(const struct physbuf_file *file);

/** physbuf_file_close() - physbuf_file_sync(), then free @file whatever the result. NULL is 0. */
int physbuf_file_close(struct physbuf_file *file);

/* Feeds. A feed copies a reader's blocks to a GPU, ahead of the kernels that use them. */

/**
 * physbuf_feed_open() - Bring @reader's blocks into @depth blocks of memory on @gpu.
 *
 * Until the feed is closed, @reader stays open and only the feed acquires from it.
 */
int physbuf_feed_open(struct physbuf_feed **feed, struct physbuf_reader *reader, int gpu,
		      unsigned int depth);

/**
 * physbuf_feed_acquire() - Take the next block. It is whole on the GPU, and was not torn.
 *
 * @span->data is a device pointer, ready for any stream. @timeout_ms does not cut a copy short.
 *
 * Return: as physbuf_reader_acquire().
 */
int physbuf_feed_acquire(struct physbuf_feed *feed, struct physbuf_span *span, int timeout_ms);

/** physbuf_feed_release() - Give @span back once @stream has done all that is queued on it now. */
int physbuf_feed_release(struct physbuf_feed *feed, const struct physbuf_span *span,
			 struct CUstream_st *stream);

/** physbuf_feed_close() - Wait for the whole GPU, then free @feed, if not NULL. */
void physbuf_feed_close(struct physbuf_feed *feed);

/*
 * Mailboxes. One carries 8-byte messages one way, from one sender to one receiver. Either may be
 * the CPU, a resident kernel (physbuf_mailbox.cuh) or a card. physbuf-mailbox(7) has the layout.
 */

/**
 * physbuf_mailbox_create() - Make an empty mailbox of the first 64 + 16 * @slots bytes of @buf.
 *
 * @slots is a power of two: the number of messages that can wait. @buf stays open until close.
 */
int physbuf_mailbox_create(struct physbuf_mailbox **mailbox, struct physbuf *buf,
			   unsigned int slots);

/** physbuf_mailbox_send() - Send @message. Never waits for room: it overwrites the oldest. */
int physbuf_mailbox_send(struct physbuf_mailbox *mailbox, uint64_t message);

/**
 * physbuf_mailbox_receive() - Take the next message. It waits by spinning.
 *
 * Return: 0; -ETIMEDOUT; -ENODATA once the mailbox is stopped and empty.
 */
int physbuf_mailbox_receive(struct physbuf_mailbox *mailbox, uint64_t *message, int timeout_ms);

/** physbuf_mailbox_missed() - The messages that receive has passed over, as overwritten. */
uint64_t physbuf_mailbox_missed(const struct physbuf_mailbox *mailbox);

/** physbuf_mailbox_stop() - Have the receiver end, after the messages that are there now. */
int physbuf_mailbox_stop(struct physbuf_mailbox *mailbox);

/** physbuf_mailbox_close() - physbuf_mailbox_stop(), then free @mailbox, if not NULL. */
void physbuf_mailbox_close(struct physbuf_mailbox *mailbox);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* PHYSBUF_H */
