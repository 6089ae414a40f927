/* SPDX-License-Identifier: MIT */
/*
 * Writes from a GPU into a ring. The caller claims, and queues the copy and an event. A thread of
 * the ring's then waits for each write in turn, and publishes it. It may block in the driver, as no
 * stream ever waits for it.
 */
#include "copy/copy.h"
#include "ring/ring.h"

/*
 * Asking the driver takes its lock from the writer. With this many ahead, a write is in no hurry.
 */
#define PLENTY_OF_WRITES 8

struct write {
	struct pb_pending_write pending;
	struct pb_stream_event sent; /* follows the copy on its stream, if @has_event */
	bool has_event;
	_Atomic int copied; /* see pb_transfer_detached() */
	int error;	    /* that its caller got, when it could not take the write back */
	atomic_bool ready;  /* its caller is done with it */
};

struct write_queue {
	struct pb_write_queue ops;
	struct pb_service publisher;
	struct physbuf_ring *ring;
	_Atomic uint32_t futex;
	uint64_t since; /* when the oldest write became that, or 0 */
	struct write writes[PB_PENDING_WRITES];
};

static struct write_queue *queue_of(struct pb_service *publisher)
{
	return container_of(publisher, struct write_queue, publisher);
}

/* A device reset has ended the event, but whether the copy ran before it is unknown. */
static int poll_event(const struct write *write)
{
	const struct pb_stream_event *sent = &write->sent;
	PB_CUDA_SCOPE(scope);

	if (pb_cuda_epoch(sent->gpu) != sent->epoch)
		return pb_fail(-ENODEV, "GPU %d was reset; flush the ring before a reset",
			       sent->gpu);
	return pb_cuda_enter(&scope, sent->gpu) ?: pb_cuda_event_done(sent->event);
}

/* 1 if the bytes are in the ring, 0 if not yet, or a negative errno once none are being written. */
static int poll_write(const struct write *write, uint64_t since)
{
	int copied = write->copied;

	if (write->error)
		return pb_fail(write->error, "its copy could not be queued");

	/* The threads that copy cannot find a fault themselves. */
	if (!copied && pb_now_ns() - since > PB_MILLISECOND && poll_event(write) < 0)
		pb_cuda_check_alive(write->sent.gpu, since);
	if (copied < 0)
		return pb_fail(copied, "the GPU has faulted, or was reset");
	return copied && write->has_event ? poll_event(write) : copied;
}

static void wait_for_caller(struct write_queue *queue, const struct write *oldest,
			    uint64_t deadline)
{
	uint32_t prepared;

	if (pb_now_ns() - queue->since < PB_SPIN_NS) {
		sched_yield();
		return;
	}
	prepared = pb_wait_prepare(&queue->futex);
	if (!oldest->ready && !queue->publisher.stopping)
		pb_wait(&queue->futex, prepared, deadline - MIN(deadline, pb_now_ns()));
	if (oldest->ready)
		queue->since = pb_now_ns();
}

static void publish_oldest(struct pb_service *publisher, uint64_t deadline)
{
	struct write_queue *queue = queue_of(publisher);
	const struct pb_writer *writer = queue->ring->writer;
	struct write *oldest = &queue->writes[writer->writes_ended % PB_PENDING_WRITES];
	int ret;

	if (!oldest->ready) {
		wait_for_caller(queue, oldest, deadline);
		return;
	}
	ret = poll_write(oldest, queue->since);
	if (!ret) {
		bool plenty = pb_writes_pending(writer) >= PLENTY_OF_WRITES;

		pb_back_off(queue->since - (plenty ? PB_SPIN_NS : 0));
		return;
	}
	oldest->ready = false;
	pb_writer_end_write(queue->ring, &oldest->pending, MIN(ret, 0));
	queue->since = pb_now_ns();
}

static void wake_publisher(struct pb_service *publisher)
{
	pb_wake(&queue_of(publisher)->futex);
}

static void close_queue(struct pb_write_queue *ops)
{
	struct write_queue *queue = container_of(ops, struct write_queue, ops);

	PB_KEEP_ERROR();
	if (!pb_inherited(queue->ring)) {
		pb_service_stop(&queue->publisher);
		for (size_t i = 0; i < PB_PENDING_WRITES; i++)
			pb_stream_event_destroy(&queue->writes[i].sent, NULL);
	}
	free(queue);
}

/* Starting a thread waits for a fork, so the ring is not locked meanwhile. */
static int open_queue(struct physbuf_ring *ring)
{
	PB_DEFER_CANCEL();
	struct write_queue *queue = calloc(1, sizeof(*queue));
	struct pb_write_queue *none = NULL;
	int ret;

	if (!queue)
		return pb_fail(-ENOMEM, "out of memory for a list of asynchronous writes");
	queue->ops.close = close_queue;
	queue->publisher = (struct pb_service){ .step = publish_oldest, .wake = wake_publisher };
	queue->ring = ring;
	ret = pb_service_start(&queue->publisher, "physbuf-publish");
	if (ret || !atomic_compare_exchange_strong(&ring->writer->write_queue, &none, &queue->ops))
		close_queue(&queue->ops);
	return ret;
}

/* The application can destroy a context of its own at any time, so no event is left in one. */
static int follow(struct write *write, const struct pb_cuda_scope *scope,
		  struct CUstream_st *stream)
{
	if (scope->foreign)
		return pb_cuda_stream_wait(stream);
	write->has_event = !pb_stream_event_record(&write->sent, scope, stream);
	return write->has_event ? 0 : pb_cuda_stream_wait(stream);
}

/* If this fails, nothing is writing to the ring any more. */
static int queue_copy(struct write *write, const struct pb_rows *rows, struct CUstream_st *stream)
{
	struct pb_cuda_pointer where;
	PB_CUDA_SCOPE(scope);
	int ret = pb_cuda_locate(rows->src, &where);
	int gpu = !ret && where.type == PB_MEMORY_GPU ? where.gpu : pb_cuda_active_gpu();

	if (!ret && gpu >= 0)
		ret = pb_enter_stream(&scope, stream, gpu);
	ret = ret ?: pb_transfer_detached(*rows, stream, &write->copied);
	if (ret || gpu < 0)
		return ret;

	ret = follow(write, &scope, stream);
	for (uint64_t since = pb_now_ns(); !write->has_event && !write->copied; pb_back_off(since))
		pb_cuda_check_alive(scope.gpu, since);
	return ret;
}

int physbuf_ring_write_async(struct physbuf_ring *ring, const void *src, size_t size,
			     const struct physbuf_frame *frame, struct CUstream_st *stream,
			     int timeout_ms)
{
	struct pb_pending_write pending;
	struct write_queue *queue;
	struct physbuf_span span;
	struct pb_rows rows;
	struct write *write;
	int ret = pb_writer_lock_running(ring) ?: pb_writer_unlock(ring, 0);

	if (!ret && !ring->writer->write_queue)
		ret = open_queue(ring);
	ret = ret ?: pb_writer_begin_write(ring, &pending, &span, size, frame, timeout_ms);
	if (ret)
		return ret;

	PB_DEFER_CANCEL();
	queue = container_of(ring->writer->write_queue, struct write_queue, ops);
	write = &queue->writes[pending.number % PB_PENDING_WRITES];
	write->pending = pending;
	write->has_event = false;
	write->copied = 0;
	rows = pb_one_row(span.data, src, size);
	write->error = ret = queue_copy(write, &rows, stream);
	if (ret && pb_writer_undo_write(ring, &pending))
		return ret;
	if (ret) /* its caller knows, so it is no loss */
		write->pending.frame.size = write->pending.frame.missing = 0;
	write->ready = true;
	pb_wake(&queue->futex);
	return ret;
}
