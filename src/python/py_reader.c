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
	return ret ? pb_py_raise(ret) : pb_handle_new(&pb_reader_kind, reader, ring->owners);
}

/* Until the span is released, this returns it again. */
PB_PY_METHOD(reader_acquire, pb_reader_kind, reader)
{
	struct physbuf_span span;
	PyObject *view = NULL;
	int timeout_ms, ret = 0;

	if (!PyArg_ParseTuple(args, "i", &timeout_ms))
		return NULL;
	span = reader->span;
	if (!reader->has_span)
		ret = WITHOUT_GIL(physbuf_reader_acquire(reader->pointer, &span, timeout_ms));
	if (!ret) {
		reader->span = span;
		reader->has_span = true;
		view = pb_view_of_span(&span, true, reader->owners, reader->owners);
	}
	return pb_py_span(ret, view, &span);
}

/* It does nothing if the reader holds no span. */
PB_PY_METHOD(reader_release, pb_reader_kind, reader)
{
	struct physbuf_span span = reader->span;

	if (!reader->has_span)
		Py_RETURN_NONE;
	reader->has_span = false;
	return pb_py_result(WITHOUT_GIL(physbuf_reader_release(reader->pointer, &span)));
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

PB_PY_METHOD(reader_seek, pb_reader_kind, reader)
{
	uint64_t position;

	if (!PyArg_ParseTuple(args, "O&", pb_py_u64, &position))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_reader_seek(reader->pointer, position)));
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
	int fd = -1, ret;

	ret = WITHOUT_GIL(physbuf_reader_fd(reader->pointer, &fd));
	return ret ? pb_py_raise(ret) : PyLong_FromLong(fd);
}
