/* SPDX-License-Identifier: MIT */
/*
 * Appends samples to a data file through a double buffer: a thread writes one half while the caller
 * fills the other.
 *
 * The process may be killed between any two system calls. So only one request is in flight, and
 * each ends on a whole sample. O_DIRECT needs whole pages too, so the file is written in units that
 * are both. The rest stays in the buffer, and is written again with the data that follows it.
 */
#pragma once

#include <pthread.h>

#include "stream/sigmf/format.h"

struct pb_data_writer {
	size_t unit;
	struct physbuf *filling, *writing;
	size_t filled;	/* the caller adds to this */
	uint64_t start; /* the file offset of @filling, a multiple of @unit */

	const char *path;
	int fd; /* for what cannot use O_DIRECT */
	struct physbuf_file *file;

	/* The thread writes @size bytes of @writing at @offset. */
	struct {
		pthread_t id;
		bool running;
		uint64_t offset;
		size_t size;
		int result;
		struct pb_saved_error error;
	} thread;
};

/* pb_data_writer_init() - Set up @writer, which can then write any number of files in turn. */
void pb_data_writer_init(struct pb_data_writer *writer, size_t sample_size);
void pb_data_writer_free(struct pb_data_writer *writer);

/* pb_data_writer_open() - Create the file @path, which must not exist. The caller keeps @path. */
int pb_data_writer_open(struct pb_data_writer *writer, const char *path);

/* pb_data_writer_sync() - Wait until all that was submitted is on the disk. */
int pb_data_writer_sync(struct pb_data_writer *writer);

/* pb_data_writer_close() - Close the file. If anything was submitted, sync first. */
void pb_data_writer_close(struct pb_data_writer *writer);

/* pb_data_writer_reserve() - Get space for @size bytes after those that are filled. */
int pb_data_writer_reserve(struct pb_data_writer *writer, size_t size, void **space);

/* pb_data_writer_submit() - Start to write the whole units that are filled, or @all the bytes. */
int pb_data_writer_submit(struct pb_data_writer *writer, bool all);

/* pb_data_writer_write() - Write whole units from @data, with no copy. Nothing may be filled. */
int pb_data_writer_write(struct pb_data_writer *writer, const void *data, size_t size);

/* pb_data_writer_truncate() - Cut the file to @size bytes. No write may be under way. */
int pb_data_writer_truncate(struct pb_data_writer *writer, uint64_t size);

static inline uint64_t pb_data_writer_size(const struct pb_data_writer *writer)
{
	return writer->start + writer->filled;
}
