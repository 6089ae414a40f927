/* SPDX-License-Identifier: MIT */
/* An open file, and moving bytes between it and any memory. */
#pragma once

#include <physbuf.h>
#include <pthread.h>

#include "io/request_queue.h"

struct physbuf_file {
	char *name; /* for messages */
	int fd;
	int shared_fd; /* if not -1, the caller's description, whose offset stands for @fd's */
	int flags;     /* of @fd, as they are now */
	unsigned int fork_depth;

	bool seekable;
	size_t block_size;	/* O_DIRECT moves multiples of it, at multiples of it */
	size_t alignment;	/* that O_DIRECT needs of memory */
	const char *not_direct; /* why O_DIRECT is not used, or NULL */

	pthread_mutex_t lock; /* held for the whole of a call */
	struct pb_queue queue;
	struct physbuf *bounce;
	uint64_t written; /* bytes, through this handle */
	uint64_t synced;  /* how many of them are known to be on the disk */
	int sync_error;	  /* an errno, kept because the kernel reports it only once */
	char route[256];
};

struct pb_file_io {
	bool write;
	char *data;
	size_t size;
	off_t offset; /* -1 unless the file is seekable */
	size_t done;  /* leading bytes that have been moved */
};

/* pb_file_transfer() - Do all of @transfer, or fail. Nothing is in flight when it returns. */
int pb_file_transfer(struct physbuf_file *file, struct pb_file_io *transfer);
