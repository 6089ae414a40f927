/* SPDX-License-Identifier: MIT */
/* A ring's reader, which here holds one span at a time. */
#include "python/extension.h"

static int close_reader(void *reader)
{
	physbuf_reader_close(reader);
	return 0;
}

const struct pb_handle_kind pb_reader_kind = { "reader", close_reader };

PB_PY_METHOD(reader_open, pb_ring_kind, ring)
{
	struct physbuf_reader *reader;
	int lossy, ret;
	size_t size;

	if (!PyArg_ParseTuple(args, "O&p", pb_py_size, &size, &lossy))
		return NULL;
	ret = WITHOUT_GIL(physbuf_reader_open(&reader, ring->pointer, size,
					      lossy ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS));
	return ret ? pb_py_raise(ret) :
		     pb_handle_new(&pb_reader_kind, reader, Py_NewRef(ring->owners));
}

/* Until the span is released, this returns it again. */
PB_PY_METHOD(reader_acquire, pb_reader_kind, reader)
{
	struct physbuf_span span = reader->span;
	int timeout_ms, ret = 0;

	if (!PyArg_ParseTuple(args, "i", &timeout_ms))
		return NULL;
	if (!reader->has_span)
		ret = WITHOUT_GIL(physbuf_reader_acquire(reader->pointer, &span, timeout_ms));
	if (!ret && !reader->has_span) {
		span.skipped += reader->span.skipped;
		reader->span = span;
		reader->has_span = true;
	}
	return pb_py_span(ret, &span, true, reader->owners, reader->owners);
}

/* The loss before a span that is not @delivered, and in it, joins the next span's skipped bytes. */
static int release(struct pb_handle *reader, bool delivered)
{
	struct physbuf_span span = reader->span;
	int ret;

	reader->has_span = false;
	ret = WITHOUT_GIL(physbuf_reader_release(reader->pointer, &span));
	reader->span.skipped = delivered || !ret ? 0 : span.skipped + span.size;
	return ret;
}

/* It does nothing if the reader holds no span. */
PB_PY_METHOD(reader_release, pb_reader_kind, reader)
{
	return pb_py_result(reader->has_span ? release(reader, true) : 0);
}

/* Release the span, and in the same step add @block, its copy, to a list if it was intact. */
PB_PY_METHOD(reader_release_copy, pb_reader_kind, reader)
{
	PyObject *ready, *block;
	int ret;

	if (!PyArg_ParseTuple(args, "OO!", &block, &PyList_Type, &ready) ||
	    PyList_Append(ready, block))
		return NULL;
	ret = reader->has_span ? release(reader, false) : -ESTALE; /* a signal handler may seek */
	if (ret && PySequence_DelItem(ready, -1))
		return NULL;
	return pb_py_result(ret == -ESTALE ? 0 : ret);
}

PB_PY_METHOD(reader_frame, pb_reader_kind, reader)
{
	struct physbuf_frame frame = { 0 };
	uint64_t position;
	int ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_u64, &position))
		return NULL;
	ret = WITHOUT_GIL(physbuf_reader_frame(reader->pointer, position, &frame));
	if (ret)
		return pb_py_raise(ret);
	return Py_BuildValue("(KKLKKK)", frame.position, frame.size, frame.time_ns, frame.missing,
			     frame.tag, frame.missing_total);
}

/* With the list, it drops what an interrupted read left: the list's items, and a held span. */
PB_PY_METHOD(reader_seek, pb_reader_kind, reader)
{
	PyObject *ready = NULL;
	uint64_t position;
	int ret;

	if (!PyArg_ParseTuple(args, "O&|O!", pb_py_u64, &position, &PyList_Type, &ready))
		return NULL;
	ret = WITHOUT_GIL(physbuf_reader_seek(reader->pointer, position));
	if (ready && ret == -EBUSY && reader->has_span) {
		release(reader, false);
		ret = WITHOUT_GIL(physbuf_reader_seek(reader->pointer, position));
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
