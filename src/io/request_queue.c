/* SPDX-License-Identifier: MIT */
#include "io/request_queue.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#if PB_HAVE_URING
#include <liburing.h>
#endif

#include "base/util.h"

/* A reader that has gone is an error to report, and no reason to end the caller's process. */
static ssize_t write_without_sigpipe(int fd, const void *data, size_t size)
{
	sigset_t sigpipe, before;
	ssize_t moved;
	int error;

	sigemptyset(&sigpipe);
	sigaddset(&sigpipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
	moved = write(fd, data, size);
	error = errno;
	if (moved != (ssize_t)size && !sigismember(&before, SIGPIPE))
		sigtimedwait(&sigpipe, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = error;
	return moved;
}

static ssize_t move_once(const struct pb_request *request, size_t done)
{
	char *data = request->data + done;
	size_t size = request->size - done;
	off_t offset = request->offset + (off_t)done;

	if (request->offset < 0)
		return request->write ? write_without_sigpipe(request->fd, data, size) :
					read(request->fd, data, size);
	return request->write ? pwrite(request->fd, data, size, offset) :
				pread(request->fd, data, size, offset);
}

/* An error after some progress is left for the next request to meet. */
static ssize_t move_now(const struct pb_request *request)
{
	struct pollfd ready = { .fd = request->fd, .events = request->write ? POLLOUT : POLLIN };
	size_t done = 0;

	while (done < request->size) {
		ssize_t moved = move_once(request, done);

		if (moved < 0 && errno == EAGAIN && poll(&ready, 1, -1) >= 0)
			continue;
		if (moved < 0 && errno == EINTR)
			continue;
		if (moved < 0)
			return done ? (ssize_t)done : -errno;
		done += (size_t)moved;
		if (!moved || request->direct) /* what is left may not be aligned */
			break;
	}
	return (ssize_t)done;
}

#if PB_HAVE_URING

#define RETRY_US 1000

bool pb_queue_usable(struct pb_queue *queue)
{
	struct io_uring *uring;

	if (queue->uring || queue->refusal)
		return !queue->refusal;
	uring = malloc(sizeof(*uring));
	queue->refusal = uring ? -io_uring_queue_init(PB_QUEUE_DEPTH, uring, 0) : ENOMEM;
	if (queue->refusal)
		free(uring);
	else
		queue->uring = uring;
	return !queue->refusal;
}

static bool enqueue(struct pb_queue *queue, struct pb_request *request)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(queue->uring);
	int submitted;

	io_uring_prep_rw(request->write ? IORING_OP_WRITE : IORING_OP_READ, entry, request->fd,
			 request->data, (unsigned int)request->size, (uint64_t)request->offset);
	io_uring_sqe_set_data(entry, request);

	/* An entry cannot be taken back, so after a failure nothing is ever submitted again. */
	submitted = io_uring_submit(queue->uring);
	if (submitted != 1)
		queue->refusal = submitted < 0 ? -submitted : EAGAIN;
	return submitted == 1;
}

void pb_queue_wait(struct pb_queue *queue, struct pb_request *request)
{
	while (request->queued) {
		struct io_uring_cqe *completion;
		struct pb_request *finished;
		int ret = io_uring_wait_cqe(queue->uring, &completion);

		/* Giving up is no choice while the disk can still reach the caller's memory. */
		if (ret) {
			if (ret != -EINTR)
				usleep(RETRY_US);
			continue;
		}
		finished = io_uring_cqe_get_data(completion);
		finished->result = completion->res;
		finished->queued = false;
		io_uring_cqe_seen(queue->uring, completion);
	}

	/* These come from io_uring itself, as when it may not start a worker. */
	if (request->result == -EAGAIN || request->result == -EINTR ||
	    request->result == -ECANCELED)
		request->result = move_now(request);
}

void pb_queue_close(struct pb_queue *queue)
{
	if (queue->uring)
		io_uring_queue_exit(queue->uring);
	free(queue->uring);
}

#else

bool pb_queue_usable(struct pb_queue *queue)
{
	queue->refusal = ENOSYS;
	return false;
}

static bool enqueue(struct pb_queue *queue, struct pb_request *request)
{
	(void)queue;
	(void)request;
	return false;
}

void pb_queue_wait(struct pb_queue *queue, struct pb_request *request)
{
	(void)queue;
	(void)request;
}

void pb_queue_close(struct pb_queue *queue)
{
	(void)queue;
}

#endif

void pb_queue_submit(struct pb_queue *queue, struct pb_request *request)
{
	request->queued = queue && pb_queue_usable(queue) && enqueue(queue, request);
	if (!request->queued)
		request->result = move_now(request);
}
