/* SPDX-License-Identifier: MIT */
/*
 * A feed's blocks. Each goes back to the feed when its last view is freed.
 *
 * A view holds the GPU memory but does not keep the feed open, or an array that outlived its loop
 * would keep the reader open, and so stop the writer.
 */
#include "python/py_functions.h"

#include "cuda/cuda.h"
#include "python/py_view.h"

#define LOAN "physbuf.loan"

/* The owner of a block's views. */
struct loan {
	struct pb_handle *feed;
	struct physbuf_span span;
	int gpu;

	/* The one stream that uses the block, and the object that keeps that stream valid. */
	struct CUstream_st *stream;
	PyObject *stream_owner;
	bool any_stream; /* several streams use it, or one that may be destroyed at any time */
};

static int close_feed(void *feed)
{
	physbuf_feed_close(feed);
	return 0;
}

static const struct pb_handle_kind feed_kind = { "reader", close_feed };

PB_PY_FUNCTION(feed_open)
{
	struct physbuf_feed *feed;
	struct pb_handle *reader;
	int gpu, depth, ret;
	PyObject *handle;

	if (!PyArg_ParseTuple(args, "O&ii", pb_py_handle, &reader, &gpu, &depth) ||
	    pb_handle_get(reader, &pb_reader_kind))
		return NULL;
	ret = WITHOUT_GIL(physbuf_feed_open(&feed, reader->pointer, gpu, (unsigned int)depth));
	handle = ret ? pb_py_raise(ret) : pb_handle_new(&feed_kind, feed, reader->owners);
	pb_handle_put(reader, 0);
	return handle;
}

static int wait_for_gpu(int gpu)
{
	struct pb_cuda_scope scope;
	int ret = pb_cuda_enter(&scope, gpu);

	if (ret)
		return ret;
	ret = pb_cuda_drain();
	pb_cuda_leave(&scope);
	return ret;
}

/* After a failure the block stays in use, and the next acquire reports a GPU that has faulted. */
static int give_back(const struct loan *loan)
{
	if (!loan->any_stream)
		return physbuf_feed_release(loan->feed->pointer, &loan->span, loan->stream);
	return WITHOUT_GIL(wait_for_gpu(loan->gpu) ?:
				   physbuf_feed_release(loan->feed->pointer, &loan->span, NULL));
}

/* This is not a __del__ method, which would swallow a KeyboardInterrupt. */
static void end_loan(PyObject *capsule)
{
	struct loan *loan = PyCapsule_GetPointer(capsule, LOAN);
	struct pb_handle *feed = loan->feed;

	if (pb_handle_is_usable(feed))
		WITH_HANDLE(feed, &feed_kind, give_back(loan));
	feed->loans--;
	Py_XDECREF(loan->stream_owner);
	Py_DECREF(&feed->ob_base);
	PyMem_Free(loan);
}

static PyObject *lend(struct pb_handle *feed, const struct physbuf_span *span)
{
	struct loan *loan = PyMem_Calloc(1, sizeof(*loan));
	PyObject *owner = loan ? PyCapsule_New(loan, LOAN, end_loan) : NULL, *view;

	if (!owner) {
		PyMem_Free(loan);
		physbuf_feed_release(feed->pointer, span, NULL);
		return PyErr_NoMemory();
	}
	Py_INCREF(&feed->ob_base);
	feed->loans++;
	loan->feed = feed;
	loan->span = *span;
	view = pb_view_of_span(span, false, owner);
	if (view)
		loan->gpu = ((struct pb_view *)view)->gpu;
	Py_DECREF(owner);
	return view;
}

/* It adds the span to a list, where an exception from a signal handler cannot lose it. */
PB_PY_FUNCTION(feed_acquire)
{
	PyObject *view = NULL, *list;
	struct physbuf_span span;
	struct pb_handle *feed;
	int timeout_ms, ret;

	if (!PyArg_ParseTuple(args, "O&iO!", pb_py_handle, &feed, &timeout_ms, &PyList_Type,
			      &list) ||
	    pb_handle_get(feed, &feed_kind))
		return NULL;
	ret = WITHOUT_GIL(physbuf_feed_acquire(feed->pointer, &span, timeout_ms));
	if (!ret)
		view = lend(feed, &span);
	ret = pb_handle_put(feed, ret);
	if (ret != -ETIMEDOUT && pb_py_append(list, pb_py_span(ret, view, &span)))
		return NULL;
	Py_RETURN_NONE;
}

PB_PY_FUNCTION(feed_loans)
{
	struct pb_handle *feed;

	return PyArg_ParseTuple(args, "O&", pb_py_handle, &feed) ? PyLong_FromSize_t(feed->loans) :
								   NULL;
}

/* Note that a stream will use the view's block. A stream of 0 is one that cannot be tracked. */
PB_PY_FUNCTION(feed_record_stream)
{
	struct CUstream_st *stream;
	PyObject *stream_owner;
	struct pb_view *view;
	struct loan *loan;

	if (!PyArg_ParseTuple(args, "O&O&O", pb_py_view, &view, pb_py_pointer, &stream,
			      &stream_owner))
		return NULL;
	if (!view->owner || !PyCapsule_IsValid(view->owner, LOAN))
		Py_RETURN_NONE;
	loan = PyCapsule_GetPointer(view->owner, LOAN);
	if (!stream || (loan->stream && loan->stream != stream)) {
		loan->any_stream = true;
	} else if (!loan->stream) {
		loan->stream = stream;
		loan->stream_owner = Py_NewRef(stream_owner);
	}
	Py_RETURN_NONE;
}

PyMethodDef pb_py_feed_functions[] = {
	PB_PY_ENTRY(feed_acquire),
	PB_PY_ENTRY(feed_loans),
	PB_PY_ENTRY(feed_open),
	PB_PY_ENTRY(feed_record_stream),
	{ 0 },
};
