/* SPDX-License-Identifier: MIT */
/* An open file, and transfers between it and any kind of memory. */
#pragma once

#include <physbuf.h>
#include <pthread.h>

#include "io/request_queue.h"

struct physbuf_file {
	int fd;
	int shared_fd; /* a duplicate of the caller's descriptor, which has the file offset; or -1
			*/
	int flags;     /* the current status flags of @fd */
	unsigned int fork_depth;

	bool seekable;
	size_t block_size;	/* O_DIRECT sizes and offsets are multiples of this */
	size_t alignment;	/* the memory alignment that O_DIRECT needs */
	const char *not_direct; /* why O_DIRECT is not used, or NULL */

	pthread_mutex_t lock; /* held for the whole of a call */
	struct pb_queue queue;
	struct physbuf *bounce;
	uint64_t written; /* bytes written through this handle */
	uint64_t synced;  /* how many of them are known to be on the disk */
	int sync_error;	  /* an errno, kept because the kernel reports it only once */
	char route[256];
	char name[]; /* for messages */
};

struct pb_file_io {
	bool write;
	char *data;
	size_t size;
	off_t offset; /* -1 unless the file is seekable */
	size_t done;  /* how many bytes have been transferred, counted from the start */
};

/* pb_file_transfer() - Complete all of @transfer, or fail. No I/O is in flight when it returns. */
int pb_file_transfer(struct physbuf_file *file, struct pb_file_io *transfer);
