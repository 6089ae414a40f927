/* SPDX-License-Identifier: MIT */
/* A queue of reads and writes. They use io_uring if it is available, and are synchronous if not. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct io_uring;

/* On a virtual disk, 2 requests in flight are 20% faster than 1, and 4 or 8 are no slower. */
#define PB_QUEUE_DEPTH 4

struct pb_request {
	int fd;
	int stop_fd; /* a read of a stream ends with -EINTR once this is readable; or -1 */
	bool write;
	bool direct;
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
