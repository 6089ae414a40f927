/* SPDX-License-Identifier: MIT */
/* A ring's reader, which here holds one span at a time. */
#include "python/py_functions.h"

#include "python/py_view.h"

static int close_reader(void *reader)
{
	physbuf_reader_close(reader);
	return 0;
}

const struct pb_handle_kind pb_reader_kind = { "reader", close_reader };

PB_PY_FUNCTION(reader_open)
{
	struct physbuf_reader *reader;
	struct pb_handle *ring;
	PyObject *handle;
	int lossy, ret;
	size_t size;

	if (!PyArg_ParseTuple(args, "O&O&p", pb_py_handle, &ring, pb_py_size, &size, &lossy) ||
	    pb_handle_get(ring, &pb_ring_kind))
		return NULL;
	ret = WITHOUT_GIL(physbuf_reader_open(&reader, ring->pointer, size,
					      lossy ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS));
	handle = ret ? pb_py_raise(ret) : pb_handle_new(&pb_reader_kind, reader, ring->owners);
	pb_handle_put(ring, 0);
	return handle;
}

/* Until the span is released, this returns it again. */
PB_PY_FUNCTION(reader_acquire)
{
	struct pb_handle *reader;
	struct physbuf_span span;
	PyObject *view = NULL;
	int timeout_ms, ret = 0;

	if (!PyArg_ParseTuple(args, "O&i", pb_py_handle, &reader, &timeout_ms) ||
	    pb_handle_get(reader, &pb_reader_kind))
		return NULL;
	span = reader->span;
	if (!reader->has_span)
		ret = WITHOUT_GIL(physbuf_reader_acquire(reader->pointer, &span, timeout_ms));
	if (!ret) {
		reader->span = span;
		reader->has_span = true;
		view = pb_view_of_span(&span, true, reader->owners);
	}
	return pb_py_span(pb_handle_put(reader, ret), view, &span);
}

static int release(struct pb_handle *reader)
{
	struct physbuf_span span = reader->span;

	if (!reader->has_span)
		return 0;
	reader->has_span = false;
	return WITHOUT_GIL(physbuf_reader_release(reader->pointer, &span));
}

/* It does nothing if the reader holds no span. */
PB_PY_FUNCTION(reader_release)
{
	struct pb_handle *reader;

	if (!PyArg_ParseTuple(args, "O&", pb_py_handle, &reader))
		return NULL;
	return pb_py_result(WITH_HANDLE(reader, &pb_reader_kind, release(reader)));
}

PB_PY_FUNCTION(reader_frame)
{
	struct physbuf_frame frame = { 0 };
	struct pb_handle *reader;
	uint64_t position;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_handle, &reader, pb_py_u64, &position))
		return NULL;
	ret = HANDLE_CALL(reader, &pb_reader_kind,
			  physbuf_reader_frame(reader->pointer, position, &frame));
	if (ret)
		return pb_py_raise(ret);
	return Py_BuildValue("(KKLKKK)", frame.position, frame.size, frame.time_ns, frame.missing,
			     frame.tag, frame.missing_total);
}

PB_PY_FUNCTION(reader_seek)
{
	struct pb_handle *reader;
	uint64_t position;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_handle, &reader, pb_py_u64, &position))
		return NULL;
	return pb_py_result(HANDLE_CALL(reader, &pb_reader_kind,
					physbuf_reader_seek(reader->pointer, position)));
}

PB_PY_FUNCTION(reader_interrupt)
{
	struct pb_handle *reader;

	if (!PyArg_ParseTuple(args, "O&", pb_py_handle, &reader))
		return NULL;
	return pb_py_result(WITH_HANDLE(reader, &pb_reader_kind,
					(physbuf_reader_interrupt(reader->pointer), 0)));
}

PB_PY_FUNCTION(reader_lost)
{
	struct pb_handle *reader;
	uint64_t lost;

	if (!PyArg_ParseTuple(args, "O&", pb_py_handle, &reader) ||
	    pb_handle_get(reader, &pb_reader_kind))
		return NULL;
	lost = physbuf_reader_lost(reader->pointer);
	pb_handle_put(reader, 0);
	return PyLong_FromUnsignedLongLong(lost);
}

PB_PY_FUNCTION(reader_fd)
{
	struct pb_handle *reader;
	int fd = -1, ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_handle, &reader))
		return NULL;
	ret = HANDLE_CALL(reader, &pb_reader_kind, physbuf_reader_fd(reader->pointer, &fd));
	return ret ? pb_py_raise(ret) : PyLong_FromLong(fd);
}

PyMethodDef pb_py_reader_functions[] = {
	PB_PY_ENTRY(reader_acquire),   PB_PY_ENTRY(reader_fd),	 PB_PY_ENTRY(reader_frame),
	PB_PY_ENTRY(reader_interrupt), PB_PY_ENTRY(reader_lost), PB_PY_ENTRY(reader_open),
	PB_PY_ENTRY(reader_release),   PB_PY_ENTRY(reader_seek), { 0 },
};
