/* SPDX-License-Identifier: MIT */
/*
 * A feed's blocks. Each goes back to the feed when its last view is freed.
 *
 * A view holds the GPU memory but does not keep the feed open, or an array that outlived its loop
 * would keep the reader open, and so stop the writer.
 */
#include "python/extension.h"

#define BLOCK "physbuf.block"
#define STREAM_HINT "; in Python, give stream= to blocks()"

struct feed {
	struct physbuf_feed *feed;
	struct CUstream_st *stream; /* the only one that uses the blocks, or NULL */
	size_t held;		    /* of the feed's blocks, those that have views */
	uint64_t stalled_since;	    /* when freed blocks began to wait for all the streams, or 0 */
	size_t group_size, converted_size; /* so many of the ring's bytes give so many of a span */

	/* Blocks that were freed while @stream was capturing a graph. There is space for all. */
	size_t unreleased_count;
	struct physbuf_span unreleased[];
};

/* The owner of a block's views. */
struct block {
	struct pb_handle *handle; /* NULL until the block is handed out */
	PyObject *mappings;	  /* which outlive the feed */
	struct physbuf_span span;
	size_t count; /* of the feed's blocks that it is made of */
};

static int close_feed(void *feed)
{
	physbuf_feed_close(((struct feed *)feed)->feed);
	free(feed);
	return 0;
}

const struct pb_handle_kind pb_feed_kind = { "reader", .close = close_feed, .is_feed = true };

PB_PY_METHOD(feed_open, pb_reader_kind, reader)
{
	struct physbuf_converter *converter = NULL;
	struct CUstream_st *stream;
	struct physbuf_feed *opened;
	size_t group_size = 1;
	struct feed *feed;
	int gpu, depth, ret;

	if (!PyArg_ParseTuple(args, "iiO&|O&O&", &gpu, &depth, pb_py_pointer, &stream,
			      pb_py_converter, &converter, pb_py_size, &group_size))
		return NULL;
	ret = WITHOUT_GIL(physbuf_feed_open_ex(&opened, reader->pointer, gpu, (unsigned int)depth,
					       converter));
	if (ret)
		return pb_py_raise(ret);
	feed = calloc(1, sizeof(*feed) + (size_t)depth * sizeof(*feed->unreleased));
	if (!feed) {
		WITHOUT_GIL((physbuf_feed_close(opened), 0));
		return PyErr_NoMemory();
	}
	feed->feed = opened;
	feed->stream = stream;
	feed->group_size = group_size;
	feed->converted_size = physbuf_converted_size(converter, group_size) ?: 1;
	return pb_handle_set_reading(
		pb_handle_new(&pb_feed_kind, feed, PySequence_List(reader->owners)),
		&reader->reading);
}

static int release(const struct feed *feed, const struct physbuf_span *span)
{
	return feed->stream ? physbuf_feed_release(feed->feed, span, feed->stream) :
			      physbuf_feed_release_context(feed->feed, span);
}

/* This is not a __del__ method, which would swallow a KeyboardInterrupt. */
static void free_block(PyObject *capsule)
{
	struct block *block = PyCapsule_GetPointer(capsule, BLOCK);

	if (block->handle && pb_handle_is_usable(block->handle)) {
		struct feed *feed = block->handle->pointer;

		feed->held -= block->count;
		if (release(feed, &block->span))
			feed->unreleased[feed->unreleased_count++] = block->span;
	}
	Py_XDECREF((PyObject *)block->handle);
	Py_XDECREF(block->mappings);
	PyMem_Free(block);
}

static int retry_releases(struct feed *feed)
{
	int ret = 0;

	while (feed->unreleased_count &&
	       !(ret = release(feed, &feed->unreleased[feed->unreleased_count - 1])))
		feed->unreleased_count--;
	return ret == -EOPNOTSUPP ? 0 : ret;
}

static int hand_out(struct pb_handle *handle, struct physbuf_span span, PyObject *ready)
{
	struct block *block = PyMem_Calloc(1, sizeof(*block));
	PyObject *owner = block ? PyCapsule_New(block, BLOCK, free_block) : NULL;
	struct feed *feed = handle->pointer;
	struct physbuf_span in_ring = span;
	PyObject *view;
	int ret;

	if (!owner) {
		PyMem_Free(block);
		return pb_fail(-ENOMEM, "out of memory for a block");
	}
	block->mappings = Py_NewRef(handle->owners);
	block->span = span;
	in_ring.size = span.size / feed->converted_size * feed->group_size;
	block->count = pb_div_up(in_ring.size, handle->reading.block_size ?: SIZE_MAX) ?: 1;
	view = pb_view_of_span(&span, false, handle->owners, owner);
	if (view) {
		((struct pb_view *)view)->only_stream = feed->stream;
		((struct pb_view *)view)->feed = &handle->ob_base;
	}
	ret = pb_py_append(ready, pb_block_new(&handle->reading, &in_ring, view));
	if (!ret) {
		block->handle = (struct pb_handle *)Py_NewRef(&handle->ob_base);
		feed->held += block->count;
		handle->has_span = false;
	}
	Py_DECREF(owner);
	return ret;
}

int pb_feed_fetch(struct pb_handle *handle, struct physbuf_span *span, int timeout_ms,
		  PyObject *ready)
{
	struct feed *feed = handle->pointer;
	int ret = retry_releases(feed);
	bool stalled;

	*span = handle->span;
	if (!ret && !handle->has_span)
		ret = WITHOUT_GIL(physbuf_feed_acquire_many(
			feed->feed, span, handle->reading.max_blocks, timeout_ms));
	stalled = ret == -ETIMEDOUT && strstr(physbuf_error(), "every stream");
	feed->stalled_since = stalled ? feed->stalled_since ?: pb_now_ns() : 0;
	if (stalled || (ret == -EOPNOTSUPP && !feed->stream))
		pb_append_message(STREAM_HINT);
	if (ret)
		return ret;
	handle->span = *span;
	handle->has_span = true;
	return hand_out(handle, *span, ready);
}

/* Returns the seconds for which freed blocks have been waiting for all the streams, or None. */
PB_PY_METHOD(feed_acquire, pb_feed_kind, handle)
{
	const struct feed *feed = handle->pointer;
	struct physbuf_span span;
	int timeout_ms, ret;
	PyObject *ready;

	if (!PyArg_ParseTuple(args, "iO!", &timeout_ms, &PyList_Type, &ready))
		return NULL;
	ret = pb_feed_fetch(handle, &span, timeout_ms, ready);
	if (feed->stalled_since)
		return PyFloat_FromDouble((double)(pb_now_ns() - feed->stalled_since) / 1e9);
	return ret ? pb_py_no_span(ret, &span) : Py_NewRef(Py_None);
}

PB_PY_METHOD(feed_held, pb_feed_kind, handle)
{
	return PyLong_FromSize_t(((struct feed *)handle->pointer)->held);
}
