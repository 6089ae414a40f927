/* SPDX-License-Identifier: MIT */
/* Writing to a ring. A call that waits returns None or False after its timeout. */
#include "python/extension.h"

static struct pb_view *memory_of(const struct pb_handle *ring)
{
	return (struct pb_view *)PyList_GetItem(ring->owners, 0);
}

/* The published position, or the end of the writes that are queued. */
static uint64_t next_position(struct pb_handle *ring)
{
	struct physbuf_ring_info info;

	if (ring->flushed == ring->writes && !physbuf_ring_status(ring->pointer, &info))
		ring->published = info.position;
	return ring->published;
}

/* Wait for the queued writes, and let go of their sources. */
static int flush(struct pb_handle *ring, int timeout_ms)
{
	uint64_t writes = ring->writes;
	int ret;

	if (ring->flushed == writes)
		return 0;
	ret = WITHOUT_GIL(physbuf_ring_flush(ring->pointer, timeout_ms));
	if (ret == -ETIMEDOUT)
		return ret;
	ring->flushed = MAX(ring->flushed, writes);
	next_position(ring);		    /* a write that failed has moved it back */
	if (!ret && ring->writes == writes) /* the last one's event may lag a little */
		ret = pb_follow_copies(memory_of(ring)->data, memory_of(ring)->size, false,
				       PB_THIS_THREAD);
	PB_KEEP_ERROR();
	pb_reap_copies(false);
	return ret;
}

static int claim(struct pb_handle *ring, struct physbuf_span *span, size_t size, int timeout_ms)
{
	int ret = flush(ring, timeout_ms) ?:
			  WITHOUT_GIL(physbuf_ring_claim(ring->pointer, span, size, timeout_ms));

	if (!ret) {
		ring->span = *span;
		ring->has_span = true;
	}
	return ret;
}

/* Claims are consecutive, so those that remain end where @span began. */
static int cancel(struct pb_handle *ring, const struct physbuf_span *span)
{
	int ret = WITHOUT_GIL(physbuf_ring_cancel(ring->pointer, span));

	if (!ret) {
		ring->has_span = span->position > ring->published;
		ring->span.position = MIN(ring->published, span->position);
		ring->span.size = (size_t)(span->position - ring->span.position);
	}
	return ret;
}

static int publish(struct pb_handle *ring, uint64_t position)
{
	int ret = WITHOUT_GIL(physbuf_ring_publish(ring->pointer, position));

	if (!ret || ret == -EOVERFLOW) {
		ring->published = position;
		ring->has_span &= position < ring->span.position + ring->span.size;
	}
	return ret;
}

/* A frame that ends inside the newest claim gives the rest back, and an empty one all of it. */
static int publish_frame(struct pb_handle *ring, const struct physbuf_frame *frame)
{
	int ret = WITHOUT_GIL(physbuf_ring_publish_frame(ring->pointer, frame));

	if (!ret || ret == -EOVERFLOW) {
		ring->published = frame->position + frame->size;
		ring->has_span &= ring->published < ring->span.position + !!frame->size;
	}
	return ret;
}

static PyObject *done_in_time(int ret)
{
	return ret && ret != -ETIMEDOUT ? pb_py_raise(ret) : PyBool_FromLong(!ret);
}

/*
 * It adds (view, position, offset) to a list, so that the caller can cancel it after any exception.
 */
PB_PY_METHOD(ring_claim, pb_ring_kind, ring)
{
	struct physbuf_span span;
	int timeout_ms, ret;
	PyObject *claimed, *view;
	size_t size;

	if (!PyArg_ParseTuple(args, "O&iO!", pb_py_size, &size, &timeout_ms, &PyList_Type,
			      &claimed))
		return NULL;
	ret = claim(ring, &span, size, timeout_ms);
	if (ret)
		return done_in_time(ret);
	view = pb_view_of_span(&span, false, ring->owners, ring->owners);
	ret = pb_py_append(claimed, Py_BuildValue("(NKk)", view, span.position, span.offset));
	if (ret)
		cancel(ring, &span);
	return done_in_time(ret);
}

PB_PY_METHOD(ring_cancel, pb_ring_kind, ring)
{
	struct physbuf_span span = { 0 };
	struct pb_view *view;

	if (!PyArg_ParseTuple(args, "O&O&O&", pb_py_view, &view, pb_py_u64, &span.position,
			      pb_py_size, &span.offset))
		return NULL;
	span.data = view->data;
	span.size = view->size;
	return pb_py_result(cancel(ring, &span));
}

/* Wait for the queued copies into what is about to be published. */
static int follow_copies(const struct pb_handle *ring, uint64_t end)
{
	const struct pb_view *whole = memory_of(ring);
	size_t size = (size_t)MIN(end - MIN(end, ring->published), whole->size);
	size_t offset = (size_t)(ring->published % whole->size);
	size_t first = MIN(size, whole->size - offset);

	pb_reap_copies(false);
	return pb_follow_copies(whole->data + offset, first, false, PB_THIS_THREAD) ?:
		       pb_follow_copies(whole->data, size - first, false, PB_THIS_THREAD);
}

PB_PY_METHOD(ring_publish, pb_ring_kind, ring)
{
	uint64_t position;

	if (!PyArg_ParseTuple(args, "O&", pb_py_u64, &position))
		return NULL;
	return pb_py_result(follow_copies(ring, position) ?: publish(ring, position));
}

/* From (time_ns, missing, tag). */
static int to_frame(PyObject *object, void *out)
{
	struct physbuf_frame *frame = out;
	long long time_ns;

	if (!PyArg_Parse(object, "(LO&O&)", &time_ns, pb_py_u64, &frame->missing, pb_py_u64,
			 &frame->tag))
		return 0;
	frame->time_ns = time_ns;
	return 1;
}

PB_PY_METHOD(ring_publish_frame, pb_ring_kind, ring)
{
	struct physbuf_frame frame = { 0 };

	if (!PyArg_ParseTuple(args, "O&O&O&", pb_py_u64, &frame.position, pb_py_u64, &frame.size,
			      to_frame, &frame))
		return NULL;
	return pb_py_result(follow_copies(ring, frame.position + frame.size) ?:
				    publish_frame(ring, &frame));
}

static int copy_and_publish(struct pb_handle *ring, const struct physbuf_span *span,
			    const void *data, struct physbuf_frame *frame)
{
	int ret = WITHOUT_GIL(physbuf_copy(span->data, data, span->size));

	if (!ret && frame) {
		frame->position = span->position;
		frame->size = span->size;
		ret = publish_frame(ring, frame);
	} else if (!ret) {
		ret = publish(ring, span->position + span->size);
	}
	if (ret && ring->has_span) {
		PB_KEEP_ERROR();
		cancel(ring, span);
	}
	return ret;
}

static int write_now(struct pb_handle *ring, const struct pb_view *src, struct physbuf_frame *frame,
		     int timeout_ms)
{
	struct physbuf_span span;

	return claim(ring, &span, src->size, timeout_ms) ?:
		       copy_and_publish(ring, &span, src->data, frame);
}

/* The write is listed as a copy, which keeps @src alive and makes its next uses follow. */
static int queue_write(struct pb_handle *ring, struct pb_view *src,
		       const struct physbuf_frame *frame, int timeout_ms,
		       struct CUstream_st *stream, PyObject *owner)
{
	struct pb_view *whole = memory_of(ring), *dst;
	uint64_t position = next_position(ring);
	size_t offset = (size_t)(position % whole->size);
	bool wraps = src->size > whole->size - offset;
	int ret;

	dst = pb_view_part(whole, wraps ? 0 : offset, wraps ? whole->size : src->size);
	if (!dst)
		return -1;
	ret = WITHOUT_GIL(physbuf_ring_write_async(ring->pointer, src->data, src->size, frame,
						   stream, timeout_ms));
	if (!ret) {
		ring->writes++;
		ring->published = position + src->size; /* a flush may have seen it published */
		ret = pb_add_copy(dst, src,
				  (struct pb_py_stream){ MAX(dst->gpu, src->gpu), stream }, owner);
	}
	Py_DECREF(&dst->ob_base);
	return ret;
}

/*
 * Claim, copy and publish in one call, so that no signal handler can raise in between. With a
 * stream's handle, which its owner keeps valid, all that is queued.
 */
PB_PY_METHOD(ring_write, pb_ring_kind, ring)
{
	struct physbuf_frame given = { 0 }, *frame;
	struct CUstream_st *stream;
	PyObject *record, *owner;
	struct pb_view *src;
	int timeout_ms;

	if (!PyArg_ParseTuple(args, "O&OO&Oi", pb_py_view, &src, &record, pb_py_pointer, &stream,
			      &owner, &timeout_ms) ||
	    (record != Py_None && !to_frame(record, &given)))
		return NULL;
	/* Publishing after that claim would pass off its unwritten bytes as data. */
	if (ring->has_span)
		return pb_py_raise(pb_fail(-EBUSY,
					   "the %zu bytes at position %" PRIu64 " are claimed but "
					   "not published; publish or cancel them first",
					   ring->span.size, ring->span.position));
	frame = record == Py_None ? NULL : &given;
	return done_in_time(stream ? queue_write(ring, src, frame, timeout_ms, stream, owner) :
				     write_now(ring, src, frame, timeout_ms));
}

PB_PY_METHOD(ring_next_position, pb_ring_kind, ring)
{
	return PyLong_FromUnsignedLongLong(next_position(ring));
}

PB_PY_METHOD(ring_flush, pb_ring_kind, ring)
{
	int timeout_ms;

	if (!PyArg_ParseTuple(args, "i", &timeout_ms))
		return NULL;
	return done_in_time(flush(ring, timeout_ms));
}

/* Without a position, it is at the first whole sample that is not published or queued. */
PB_PY_METHOD(ring_update, pb_ring_kind, ring)
{
	uint64_t position = 0, sample_size;
	int timeout_ms;
	const char *text;
	PyObject *given;

	if (!PyArg_ParseTuple(args, "OO&si", &given, pb_py_u64, &sample_size, &text, &timeout_ms) ||
	    (given != Py_None && !pb_py_u64(given, &position)))
		return NULL;
	if (given == Py_None)
		position = pb_round_up(next_position(ring), sample_size ?: 1);
	return done_in_time(
		WITHOUT_GIL(physbuf_ring_update(ring->pointer, position, text, timeout_ms)));
}

PB_PY_METHOD(ring_wait_readers, pb_ring_kind, ring)
{
	unsigned int count;
	int timeout_ms;

	if (!PyArg_ParseTuple(args, "O&i", pb_py_uint, &count, &timeout_ms))
		return NULL;
	return done_in_time(
		WITHOUT_GIL(physbuf_ring_wait_readers(ring->pointer, count, timeout_ms)));
}

PB_PY_METHOD(ring_track, pb_ring_kind, ring)
{
	struct pb_view *counter;
	const char *options;

	if (!PyArg_ParseTuple(args, "O&s", pb_py_buffer, &counter, &options) ||
	    pb_handle_keep(ring, counter))
		return NULL;
	return pb_py_result(WITHOUT_GIL(
		physbuf_ring_track(ring->pointer, counter->buf, pb_view_offset(counter), options)));
}

PB_PY_METHOD(ring_drain, pb_ring_kind, ring)
{
	int timeout_ms;

	if (!PyArg_ParseTuple(args, "i", &timeout_ms))
		return NULL;
	return done_in_time(flush(ring, timeout_ms) ?:
				    WITHOUT_GIL(physbuf_ring_drain(ring->pointer, timeout_ms)));
}

PB_PY_METHOD(ring_drop, pb_ring_kind, ring)
{
	int is_estimate;
	uint64_t size;

	if (!PyArg_ParseTuple(args, "O&p", pb_py_u64, &size, &is_estimate))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_ring_drop(ring->pointer, size, is_estimate)));
}

PB_PY_METHOD(ring_pad, pb_ring_kind, ring)
{
	uint64_t size;

	if (!PyArg_ParseTuple(args, "O&", pb_py_u64, &size))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_ring_pad(ring->pointer, size)));
}

PB_PY_METHOD(ring_finish, pb_ring_kind, ring)
{
	return pb_py_result(WITHOUT_GIL(physbuf_ring_finish(ring->pointer)));
}

PB_PY_METHOD(ring_fd, pb_ring_kind, ring)
{
	int fd = -1, ret = WITHOUT_GIL(physbuf_ring_fd(ring->pointer, &fd));

	return ret ? pb_py_raise(ret) : PyLong_FromLong(fd);
}
