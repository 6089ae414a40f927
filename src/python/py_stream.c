/* SPDX-License-Identifier: MIT */
/* Following what other libraries have queued on a GPU, which is known only by its stream. */
#include "python/extension.h"

bool pb_py_same_stream(struct pb_py_stream one, struct pb_py_stream other)
{
	return one.handle == other.handle && (!pb_py_is_default(one) || one.gpu == other.gpu);
}

int pb_py_wait(struct physbuf_event *event, struct pb_py_stream waiter)
{
	return waiter.handle ? physbuf_event_wait_async(event, waiter.gpu, waiter.handle) :
			       physbuf_event_wait(event);
}

static bool is_capturing(struct pb_py_stream stream)
{
	struct physbuf_event *event = NULL;
	bool capturing = !physbuf_event_record(&event, stream.gpu, stream.handle) && !event;

	physbuf_event_close(event);
	return capturing;
}

static int record_and_wait(struct pb_py_stream other, struct pb_py_stream waiter)
{
	struct physbuf_event *event;
	int ret = physbuf_event_record(&event, other.gpu, other.handle);

	/*
	 * A blocking stream's capture hides the legacy stream, but what it captures does not run.
	 */
	if (ret == -EOPNOTSUPP && waiter.handle && is_capturing(waiter))
		return 0;
	if (ret || !event)
		return ret ?: PB_NO_EVENT;
	ret = pb_py_wait(event, waiter);
	physbuf_event_close(event);
	return ret;
}

int pb_follow_stream(struct pb_py_stream other, struct pb_py_stream waiter)
{
	struct pb_py_stream implied = { waiter.gpu, waiter.handle ?: PB_LEGACY_STREAM };

	if ((waiter.handle || waiter.gpu >= 0) && pb_py_same_stream(other, implied))
		return 0;
	return WITHOUT_GIL(record_and_wait(other, waiter));
}

/* From (gpu, handle). */
static bool to_stream(PyObject *key, struct pb_py_stream *stream)
{
	PyObject *handle = PyTuple_GetItem(key, 1);

	if (!handle || !pb_py_pointer(handle, &stream->handle))
		return false;
	stream->gpu = (int)PyLong_AsLong(PyTuple_GetItem(key, 0));
	return !PyErr_Occurred();
}

/* No other thread may have the dict @streams. physbuf/_stream.py describes it. */
static int follow_all(PyObject *streams, int their_gpu, struct pb_py_stream waiter)
{
	struct pb_py_stream other;
	PyObject *key, *owner;
	int ret = 0;

	/* The work of a stream that may be gone can be reached only through its whole GPU. */
	for (Py_ssize_t i = 0; PyDict_Next(streams, &i, &key, &owner);) {
		if (owner != Py_None && !pb_is_closed_feed(owner))
			continue;
		if (!to_stream(key, &other))
			return -1;
		if (other.gpu != waiter.gpu || other.handle != waiter.handle)
			return WITHOUT_GIL(physbuf_gpu_wait(their_gpu));
	}
	for (Py_ssize_t i = 0; ret >= 0 && PyDict_Next(streams, &i, &key, NULL);)
		ret = to_stream(key, &other) ? pb_follow_stream(other, waiter) : -1;
	return MIN(ret, 0);
}

PB_PY_FUNCTION(follow_streams)
{
	PyObject *streams;
	int gpu, ret;

	if (!PyArg_ParseTuple(args, "O!i", &PyDict_Type, &streams, &gpu) ||
	    !(streams = PyDict_Copy(streams)))
		return NULL;
	ret = follow_all(streams, gpu, PB_THIS_THREAD);
	Py_DECREF(streams);
	return pb_py_result(ret);
}

int pb_follow_consumers(const struct pb_view *view, PyObject *consumers, struct pb_py_stream waiter)
{
	struct physbuf_location location = { 0 };
	int ret = view->size ? PyObject_IsTrue(consumers) : 0;
	PyObject *streams;

	if (ret <= 0)
		return ret;
	if (view->gpu < 0 &&
	    ((ret = physbuf_locate(view->data, view->size, &location)) || !location.pinned))
		return ret;
	streams = PyObject_CallFunction(pb_py_hooks.current, "i", view->gpu);
	if (!streams)
		return -1;
	ret = view->gpu < 0 ? 0 : PyDict_Merge(streams, consumers, false);
	ret = ret ?: follow_all(streams, view->gpu, waiter);
	Py_DECREF(streams);
	return ret;
}

PB_PY_FUNCTION(gpu_wait)
{
	int gpu;

	if (!PyArg_ParseTuple(args, "i", &gpu))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_gpu_wait(gpu)));
}
