/* SPDX-License-Identifier: MIT */
/* Reads and writes in flight: through io_uring where there is one, else done as they are started.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct io_uring;

/* 2 requests in flight are a fifth faster than 1 on a virtual disk, and 4 or 8 no slower. */
#define PB_QUEUE_DEPTH 4

struct pb_request {
	int fd;
	bool write;
	bool direct;
	bool queued; /* the kernel still has it */
	char *data;
	size_t size;
	off_t offset;	/* -1 for a pipe or the like */
	ssize_t result; /* the bytes moved, or a negative errno */
};

/* All 0 is a queue that has not been started. */
struct pb_queue {
	struct io_uring *uring;
	int refusal; /* the errno that rules io_uring out */
};

/* pb_queue_usable() - Whether requests can overlap. The first call sets io_uring up. */
bool pb_queue_usable(struct pb_queue *queue);

/* pb_queue_submit() - Start @request. With a NULL @queue, do it now. */
void pb_queue_submit(struct pb_queue *queue, struct pb_request *request);

/* pb_queue_wait() - Wait for @request's result. Once it returns, the kernel has let go. */
void pb_queue_wait(struct pb_queue *queue, struct pb_request *request);

void pb_queue_close(struct pb_queue *queue);
