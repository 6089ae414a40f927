/* SPDX-License-Identifier: MIT */
#include "io/io.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>

#if PB_HAVE_URING
#include "system/uring.h"
#endif

/* A pipe with no reader must fail with EPIPE, and not kill the caller's process with SIGPIPE. */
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

static ssize_t transfer_once(const struct pb_request *request, size_t done)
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

/* After partial progress this returns the byte count, and the next request reports the error. */
static ssize_t transfer_sync(const struct pb_request *request)
{
	struct pollfd ready = { .fd = request->fd, .events = request->write ? POLLOUT : POLLIN };
	size_t done = 0;

	while (done < request->size) {
		ssize_t moved = transfer_once(request, done);

		if (moved < 0 && errno == EAGAIN && poll(&ready, 1, -1) >= 0)
			continue;
		if (moved < 0 && errno == EINTR)
			continue;
		if (moved < 0)
			return done ? (ssize_t)done : -errno;
		done += (size_t)moved;
		if (!moved || request->once)
			break;
	}
	return (ssize_t)done;
}

#if PB_HAVE_URING

#define RETRY_US 1000

bool pb_queue_usable(struct pb_queue *queue)
{
	struct io_uring *uring;

	if (queue->uring || queue->uring_error)
		return !queue->uring_error;
	uring = malloc(sizeof(*uring));
	queue->uring_error = uring ? -pb_uring_open(uring, PB_QUEUE_DEPTH) : ENOMEM;
	if (queue->uring_error)
		free(uring);
	else
		queue->uring = uring;
	return !queue->uring_error;
}

static bool enqueue(struct pb_queue *queue, struct pb_request *request)
{
	struct io_uring_sqe *entry = io_uring_get_sqe(queue->uring);
	int submitted;

	io_uring_prep_rw(request->write ? IORING_OP_WRITE : IORING_OP_READ, entry, request->fd,
			 request->data, (unsigned int)request->size, (uint64_t)request->offset);
	io_uring_sqe_set_data(entry, request);

	/* An SQE cannot be withdrawn, so after a failure this queue never submits again. */
	submitted = io_uring_submit(queue->uring);
	if (submitted != 1)
		queue->uring_error = submitted < 0 ? -submitted : EAGAIN;
	return submitted == 1;
}

void pb_queue_wait(struct pb_queue *queue, struct pb_request *request)
{
	while (request->queued) {
		struct io_uring_cqe *completion;
		struct pb_request *finished;
		int ret = io_uring_wait_cqe(queue->uring, &completion);

		/* Keep waiting after an error: the disk may still access the caller's memory. */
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

	/* These errors come from io_uring itself, as when it cannot start a worker thread. */
	if (request->result == -EAGAIN || request->result == -EINTR ||
	    request->result == -ECANCELED)
		request->result = transfer_sync(request);
}

void pb_queue_close(struct pb_queue *queue, bool inherited)
{
	if (queue->uring && !inherited)
		pb_uring_close(queue->uring);
	free(queue->uring);
}

#else

bool pb_queue_usable(struct pb_queue *queue)
{
	queue->uring_error = ENOSYS;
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

void pb_queue_close(struct pb_queue *queue, bool inherited)
{
	(void)queue;
	(void)inherited;
}

#endif

void pb_queue_submit(struct pb_queue *queue, struct pb_request *request)
{
	request->queued = queue && pb_queue_usable(queue) && enqueue(queue, request);
	if (!request->queued)
		request->result = transfer_sync(request);
}
