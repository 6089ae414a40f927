/* SPDX-License-Identifier: MIT */
/* Events, and the queued copies that they follow. physbuf/_order.py decides what waits for what. */
#include "python/extension.h"

static int close_event(void *event)
{
	physbuf_event_close(event);
	return 0;
}

static const struct pb_handle_kind event_kind = { "event", close_event };

/* None if there is nothing to wait for. */
static PyObject *record(int gpu, struct CUstream_st *stream)
{
	struct physbuf_event *event;
	int ret = WITHOUT_GIL(physbuf_event_record(&event, gpu, stream));

	return ret || !event ? pb_py_result(ret) : pb_handle_new(&event_kind, event, NULL);
}

PB_PY_FUNCTION(event_record)
{
	struct CUstream_st *stream;
	int gpu;

	if (!PyArg_ParseTuple(args, "iO&", &gpu, pb_py_pointer, &stream))
		return NULL;
	return record(gpu, stream);
}

/* An event that failed is no longer pending: the GPU's next user hears of the fault. */
PB_PY_METHOD(event_pending, event_kind, event)
{
	return PyBool_FromLong(physbuf_event_query(event->pointer) == -EAGAIN);
}

/* With a stream of 0, the calling thread waits. */
PB_PY_METHOD(event_wait, event_kind, event)
{
	struct CUstream_st *stream;
	int gpu;

	if (!PyArg_ParseTuple(args, "iO&", &gpu, pb_py_pointer, &stream))
		return NULL;
	return pb_py_result(
		WITHOUT_GIL(stream ? physbuf_event_wait_async(event->pointer, gpu, stream) :
				     physbuf_event_wait(event->pointer)));
}

PB_PY_FUNCTION(gpu_wait)
{
	int gpu;

	if (!PyArg_ParseTuple(args, "i", &gpu))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_gpu_wait(gpu)));
}

/* It files @note under the copy's event, so that no exception can leave a copy that is unknown. */
PB_PY_FUNCTION(copy_async)
{
	PyObject *queued, *note, *event;
	struct CUstream_st *stream;
	struct pb_view *dst, *src;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&O&O!O", pb_py_writable_view, &dst, pb_py_view, &src,
			      pb_py_pointer, &stream, &PyDict_Type, &queued, &note) ||
	    !pb_py_sizes_match(dst, src))
		return NULL;
	ret = WITHOUT_GIL(physbuf_copy_async(dst->data, src->data, dst->size, stream));
	event = ret ? NULL : record(MAX(dst->gpu, src->gpu), stream);
	if (!event)
		return pb_py_raise(ret);
	ret = event == Py_None ? 0 : PyDict_SetItem(queued, event, note);
	Py_DECREF(event);
	return pb_py_result(ret);
}

/* (pinned, in_buffer, start, end). A mirror or BAR mapping gets the addresses that it repeats. */
PB_PY_FUNCTION(view_locate)
{
	struct physbuf_location location = { 0 };
	size_t start, size, offset;
	struct pb_view *view;
	struct physbuf *buf;
	int ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_view, &view))
		return NULL;
	start = (size_t)view->data;
	size = view->size;
	ret = size ? physbuf_locate(view->data, size, &location) : 0;
	if (ret)
		return pb_py_raise(ret);
	if (location.buf && !physbuf_find(&buf, &offset, view->data)) {
		bool wraps = size > physbuf_size(buf) - offset;

		start = (size_t)physbuf_data(buf) + (wraps ? 0 : offset);
		size = wraps ? physbuf_size(buf) : size;
	}
	return Py_BuildValue("(iikk)", location.pinned, !!location.buf, start, start + size);
}
