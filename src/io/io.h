/* SPDX-License-Identifier: MIT */
/* File transfers. */
#pragma once

#include <pthread.h>

#include "base/base.h"

/* The bounce buffers that all open files share. A transfer has one only while it runs. */

#define PB_FILE_BOUNCE_SIZE (32 * MIB)

/* Starts as { 0 }. */
struct pb_file_bounce {
	struct physbuf *buf;
	struct pb_bounce_slot *slot; /* NULL if @buf is a small one, made for this transfer alone */
};

/*
 * pb_bounce_pool_get() - Take a shared buffer, or allocate a small one if all of them are in use.
 *
 * It never waits, since the transfers that have the shared ones may be blocked on pipes.
 */
int pb_bounce_pool_get(struct pb_file_bounce *bounce);

/* pb_bounce_pool_put() - Give the buffer back, if @bounce has one. */
void pb_bounce_pool_put(struct pb_file_bounce *bounce);

/* Each open file has a reference to the pool. Dropping the last one frees the buffers. */
void pb_bounce_pool_ref(void);
void pb_bounce_pool_unref(void);

/* A queue of reads and writes. They use io_uring if it is available, and are synchronous if not. */

struct io_uring;

/* On a virtual disk, 2 requests in flight are 20% faster than 1, and 4 or 8 are no slower. */
#define PB_QUEUE_DEPTH 4

struct pb_request {
	int fd;
	bool write;
	bool once;   /* make one system call, however short it is */
	bool queued; /* submitted to io_uring, and not yet complete */
	char *data;
	size_t size;
	off_t offset;	/* -1 if the file is not seekable */
	ssize_t result; /* the bytes transferred, or a negative errno */
};

/* A zero-initialized queue is valid. */
struct pb_queue {
	struct io_uring *uring;
	int uring_error; /* the errno that makes io_uring unusable, or 0 */
};

/* pb_queue_usable() - Whether requests can overlap. The first call sets io_uring up. */
bool pb_queue_usable(struct pb_queue *queue);

/* pb_queue_submit() - Start @request. If @queue is NULL, complete it synchronously. */
void pb_queue_submit(struct pb_queue *queue, struct pb_request *request);

/* pb_queue_wait() - Wait for @request's result. The kernel no longer uses its memory afterwards. */
void pb_queue_wait(struct pb_queue *queue, struct pb_request *request);

void pb_queue_close(struct pb_queue *queue, bool inherited);

/* An open file, and transfers between it and any kind of memory. */

struct physbuf_file {
	int fd;
	int shared_fd; /* a duplicate of the caller's descriptor, with the file offset; or -1 */
	int flags;     /* the current status flags of @fd */
	bool borrowed; /* others may move the file offset */
	unsigned int fork_depth;

	bool seekable;
	size_t block_size;	/* O_DIRECT sizes and offsets are multiples of this */
	size_t alignment;	/* the memory alignment that O_DIRECT needs */
	const char *not_direct; /* why O_DIRECT is not used, or NULL */

	pthread_mutex_t lock; /* held for the whole of a call */
	struct pb_queue queue;
	struct physbuf *held; /* the buffer that the running transfer's memory is in, or NULL */
	struct pb_file_bounce bounce;
	uint64_t written; /* bytes written through this handle */
	uint64_t synced;  /* how many of them are known to be on the disk */
	int sync_error;	  /* an errno, kept because the kernel reports it only once */
	char route[384];
	char name[]; /* for messages */
};

struct pb_file_io {
	bool write;
	char *data;
	size_t size;
	off_t offset;	/* -1 unless the file is seekable */
	size_t done;	/* how many bytes have been transferred, counted from the start */
	bool some;	/* a read ends once it has any data, */
	int timeout_ms; /* and waits this long for that */

	bool reserved;		   /* the file offset has been moved past all of it */
	const char *bounce_reason; /* why all of it needs a bounce buffer, or NULL */
	bool may_fault;		   /* an access by the CPU could raise a signal */
};

/* pb_file_begin_transfer() - Check @transfer's memory, and keep its buffer from being freed. */
int pb_file_begin_transfer(struct physbuf_file *file, struct pb_file_io *transfer);

/* pb_file_end_transfer() - Release what the transfer took, however far it got. */
void pb_file_end_transfer(struct physbuf_file *file);

/* pb_file_transfer() - Complete all of @transfer, or fail. No I/O is in flight when it returns. */
int pb_file_transfer(struct physbuf_file *file, struct pb_file_io *transfer);
