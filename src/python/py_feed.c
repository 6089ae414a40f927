/* SPDX-License-Identifier: MIT */
/*
 * A feed's blocks. Each goes back to the feed when its last view is freed.
 *
 * A view holds the GPU memory but does not keep the feed open, or an array that outlived its loop
 * would keep the reader open, and so stop the writer.
 */
#include "python/extension.h"

#define BLOCK "physbuf.block"

/* The owner of a block's views. */
struct block {
	struct pb_handle *feed;
	PyObject *mappings; /* which outlive the feed */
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

PB_PY_METHOD(feed_open, pb_reader_kind, reader)
{
	struct physbuf_feed *feed;
	unsigned int depth;
	int gpu, ret;
	PyObject *handle, *owners;

	if (!PyArg_ParseTuple(args, "iI", &gpu, &depth))
		return NULL;
	owners = PySequence_List(reader->owners);
	ret = owners ? WITHOUT_GIL(physbuf_feed_open(&feed, reader->pointer, gpu, depth)) : -ENOMEM;
	handle = ret ? pb_py_raise(ret) : pb_handle_new(&feed_kind, feed, owners);
	Py_XDECREF(owners);
	return handle;
}

/* After a failure the block stays in use, and the next acquire reports a GPU that has faulted. */
static void give_back(const struct block *block)
{
	if (block->any_stream && WITHOUT_GIL(physbuf_gpu_wait(block->gpu)))
		return;
	if (pb_handle_is_usable(block->feed))
		physbuf_feed_release(block->feed->pointer, &block->span,
				     block->any_stream ? NULL : block->stream);
}

/* This is not a __del__ method, which would swallow a KeyboardInterrupt. */
static void free_block(PyObject *capsule)
{
	struct block *block = PyCapsule_GetPointer(capsule, BLOCK);
	struct pb_handle *feed = block->feed;

	if (pb_handle_is_usable(feed))
		give_back(block);
	feed->blocks_held--;
	Py_XDECREF(block->stream_owner);
	Py_DECREF(block->mappings);
	Py_DECREF(&feed->ob_base);
	PyMem_Free(block);
}

static PyObject *view_of_block(struct pb_handle *feed, const struct physbuf_span *span)
{
	struct block *block = PyMem_Calloc(1, sizeof(*block));
	PyObject *owner = block ? PyCapsule_New(block, BLOCK, free_block) : NULL, *view;

	if (!owner) {
		PyMem_Free(block);
		physbuf_feed_release(feed->pointer, span, NULL);
		return PyErr_NoMemory();
	}
	Py_INCREF(&feed->ob_base);
	feed->blocks_held++;
	block->feed = feed;
	block->mappings = Py_NewRef(feed->owners);
	block->span = *span;
	view = pb_view_of_span(span, false, feed->owners, owner);
	if (view)
		block->gpu = ((struct pb_view *)view)->gpu;
	Py_DECREF(owner);
	return view;
}

/* It adds the span to a list, where an exception from a signal handler cannot lose it. */
PB_PY_METHOD(feed_acquire, feed_kind, feed)
{
	PyObject *view = NULL, *list;
	struct physbuf_span span;
	int timeout_ms, ret;

	if (!PyArg_ParseTuple(args, "iO!", &timeout_ms, &PyList_Type, &list))
		return NULL;
	ret = WITHOUT_GIL(physbuf_feed_acquire(feed->pointer, &span, timeout_ms));
	if (!ret)
		view = view_of_block(feed, &span);
	if (ret != -ETIMEDOUT && pb_py_append(list, pb_py_span(ret, view, &span)))
		return NULL;
	Py_RETURN_NONE;
}

PB_PY_METHOD(feed_held, feed_kind, feed)
{
	return PyLong_FromSize_t(feed->blocks_held);
}

/* Note that a stream will use the view's block. A stream of 0 is one that cannot be tracked. */
PB_PY_FUNCTION(feed_record_stream)
{
	struct CUstream_st *stream;
	PyObject *stream_owner;
	struct pb_view *view;
	struct block *block;

	if (!PyArg_ParseTuple(args, "O&O&O", pb_py_view, &view, pb_py_pointer, &stream,
			      &stream_owner))
		return NULL;
	if (!view->owner || !PyCapsule_IsValid(view->owner, BLOCK))
		Py_RETURN_NONE;
	block = PyCapsule_GetPointer(view->owner, BLOCK);
	if (!stream || (block->stream && block->stream != stream)) {
		block->any_stream = true;
	} else if (!block->stream) {
		block->stream = stream;
		block->stream_owner = Py_NewRef(stream_owner);
	}
	Py_RETURN_NONE;
}
