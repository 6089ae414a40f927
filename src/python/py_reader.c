/* SPDX-License-Identifier: MIT */
/* A ring's reader, which here holds one span at a time. */
#include "python/extension.h"

static int close_reader(void *reader)
{
	physbuf_reader_close(reader);
	return 0;
}

const struct pb_handle_kind pb_reader_kind = { "reader", .close = close_reader };

PB_PY_METHOD(reader_open, pb_ring_kind, ring)
{
	struct pb_reading reading = { 0 };
	int lossy, ret;

	if (!PyArg_ParseTuple(args, "O&O&ppO&O", pb_py_size, &reading.block_size, pb_py_size,
			      &reading.max_blocks, &lossy, &reading.copies_ahead, pb_py_block_class,
			      &reading.class, &reading.samples))
		return NULL;
	ret = WITHOUT_GIL(physbuf_reader_open(&reading.reader, ring->pointer, reading.block_size,
					      lossy ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS));
	if (ret)
		return pb_py_raise(ret);
	return pb_handle_set_reading(
		pb_handle_new(&pb_reader_kind, reading.reader, Py_NewRef(ring->owners)), &reading);
}

/* The exception tells which blocks to distrust, in attributes. */
static PyObject *raise_overflow(const struct physbuf_span *span)
{
	PyObject *arguments = Py_BuildValue("(iN)", EOVERFLOW, pb_py_text(physbuf_error()));
	PyObject *error = arguments ? PyObject_CallObject(PyExc_OSError, arguments) : NULL;
	PyObject *range = error ? Py_BuildValue("{sK sk sK}", "position", span->position, "size",
						span->size, "skipped", span->skipped) :
				  NULL;

	if (range && !PyObject_SetAttrString(error, "__dict__", range))
		PyErr_SetObject(PyExc_OSError, error);
	Py_XDECREF(range);
	Py_XDECREF(error);
	Py_XDECREF(arguments);
	return NULL;
}

PyObject *pb_py_no_span(int ret, const struct physbuf_span *span)
{
	if (ret == -ETIMEDOUT)
		Py_RETURN_NONE;
	return ret == -EOVERFLOW ? raise_overflow(span) : pb_py_raise(ret);
}

int pb_reader_hold(struct pb_handle *reader, struct physbuf_span *span, int timeout_ms)
{
	size_t max_blocks = reader->reading.max_blocks;
	PyThreadState *thread;
	int ret;

	*span = reader->span;
	if (reader->has_span)
		return 0;
	thread = timeout_ms ? PyEval_SaveThread() : NULL;
	ret = physbuf_reader_acquire_many(reader->pointer, span, max_blocks, timeout_ms);
	if (thread)
		PyEval_RestoreThread(thread);
	if (!ret && !reader->has_span) {
		span->skipped += reader->span.skipped;
		reader->span = *span;
		reader->has_span = true;
	}
	return ret;
}

static PyObject *block_in_place(struct pb_handle *reader, const struct physbuf_span *span)
{
	return pb_block_new(&reader->reading, span,
			    pb_view_of_span(span, true, reader->owners, reader->owners));
}

/* A block in the ring's own memory. Until the span is released, this returns it again. */
PB_PY_METHOD(reader_acquire, pb_reader_kind, reader)
{
	struct physbuf_span span;
	int timeout_ms, ret;

	if (!PyArg_ParseTuple(args, "i", &timeout_ms))
		return NULL;
	ret = pb_reader_hold(reader, &span, timeout_ms);
	return ret ? pb_py_no_span(ret, &span) : block_in_place(reader, &span);
}

/* The loss before a span that is not @delivered, and in it, joins the next span's skipped bytes. */
static int release(struct pb_handle *reader, bool delivered)
{
	struct physbuf_span span = reader->span;
	int ret;

	reader->has_span = reader->reading.is_lent = false;
	ret = WITHOUT_GIL(physbuf_reader_release(reader->pointer, &span));
	reader->span.skipped = delivered || !ret ? 0 : span.skipped + span.size;
	return ret;
}

/* Release the block that was read in place, if there is one, after the copies out of it. */
static int release_lent(struct pb_handle *reader)
{
	int ret;

	if (!reader->reading.is_lent)
		return 0;
	pb_reap_copies(false);
	ret = pb_follow_copies(reader->span.data, reader->span.size, true, PB_THIS_THREAD);
	return ret || !reader->reading.is_lent ? ret : release(reader, true);
}

PB_PY_METHOD(reader_release, pb_reader_kind, reader)
{
	return pb_py_result(release_lent(reader));
}

int pb_reader_fetch_in_place(struct pb_handle *reader, struct physbuf_span *span, int timeout_ms,
			     PyObject *ready)
{
	int ret;

	*span = reader->span;
	ret = release_lent(reader) ?: pb_reader_hold(reader, span, timeout_ms);
	ret = ret ?: pb_py_append(ready, block_in_place(reader, span));
	reader->reading.is_lent |= !ret;
	return ret;
}

int pb_reader_release_copy(struct pb_handle *reader, PyObject *block, PyObject *ready)
{
	int ret;

	if (PyList_Append(ready, block))
		return -1;
	ret = reader->has_span ? release(reader, false) : -ESTALE; /* a signal handler may seek */
	if (ret && PySequence_DelItem(ready, -1))
		return -1;
	return ret == -ESTALE ? 0 : ret;
}

PB_PY_METHOD(reader_release_copy, pb_reader_kind, reader)
{
	PyObject *ready, *block;

	if (!PyArg_ParseTuple(args, "OO!", &block, &PyList_Type, &ready))
		return NULL;
	return pb_py_result(pb_reader_release_copy(reader, block, ready));
}

PB_PY_METHOD(reader_frame, pb_reader_kind, reader)
{
	uint64_t position;

	if (!PyArg_ParseTuple(args, "O&", pb_py_u64, &position))
		return NULL;
	return pb_py_frame(reader->pointer, position);
}

static int seek(const struct pb_handle *reader, uint64_t position, const int64_t *time_ns)
{
	return WITHOUT_GIL(time_ns ? physbuf_reader_seek_time(reader->pointer, *time_ns) :
				     physbuf_reader_seek(reader->pointer, position));
}

/*
 * To a time unless that is None, or else to the position. With the list, it drops what an
 * interrupted read left: the list's items, and a held span.
 */
PB_PY_METHOD(reader_seek, pb_reader_kind, reader)
{
	PyObject *time, *ready = NULL;
	int64_t time_ns = 0;
	uint64_t position;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O|O!", pb_py_u64, &position, &time, &PyList_Type, &ready) ||
	    (time != Py_None && (time_ns = PyLong_AsLongLong(time)) == -1 && PyErr_Occurred()))
		return NULL;
	ret = seek(reader, position, time == Py_None ? NULL : &time_ns);
	if (ready && ret == -EBUSY && reader->has_span) {
		release(reader, false);
		ret = seek(reader, position, time == Py_None ? NULL : &time_ns);
	}
	return pb_py_result(ret || !ready ? ret : PyList_SetSlice(ready, 0, PY_SSIZE_T_MAX, NULL));
}

PB_PY_METHOD(reader_interrupt, pb_reader_kind, reader)
{
	physbuf_reader_interrupt(reader->pointer);
	Py_RETURN_NONE;
}

PB_PY_METHOD(reader_lost, pb_reader_kind, reader)
{
	return PyLong_FromUnsignedLongLong(physbuf_reader_lost(reader->pointer));
}

PB_PY_METHOD(reader_fd, pb_reader_kind, reader)
{
	int fd = -1, ret = WITHOUT_GIL(physbuf_reader_fd(reader->pointer, &fd));

	return ret ? pb_py_raise(ret) : PyLong_FromLong(fd);
}
