/* SPDX-License-Identifier: MIT */
/* Continuous acquisition on top of any buffer: pools, rings and files. */
#ifndef PHYSBUF_RING_H
#define PHYSBUF_RING_H

#include <physbuf.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct physbuf_pool;
struct physbuf_ring;
struct physbuf_reader;
struct physbuf_file;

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

/** physbuf_reader_fd() - A descriptor, the reader's own, that polls readable if acquire is ready.
 */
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

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* PHYSBUF_RING_H */
