/* SPDX-License-Identifier: MIT */
/* The default way to read: checked copies of a ring in host memory, with no Python code for each.
 */
#include "python/extension.h"

#include <stdatomic.h>

/*
 * One thread reads cold memory at about 7 GB/s, and the library uses more only from 2 MiB. So a
 * reader that is behind copies several blocks at once. They share that memory, and a block that is
 * kept keeps it all, so small ones are left out.
 */
#define AHEAD_SIZE (4 * MIB)
#define AHEAD_BLOCK_MIN (512 * KIB)

/* Giving up the GIL would take about as long as the copy. */
#define KEEP_GIL_MAX (8 * KIB)

static PyTypeObject *iterator_type;
static PyObject *shortcut_name, *next_name;

static PyObject *copy_of(const void *data, size_t size)
{
	PyObject *view = pb_view_of_new_memory(size);
	void *copy;

	if (!view)
		return NULL;
	copy = ((struct pb_view *)view)->data;
	return pb_py_checked(view, size <= KEEP_GIL_MAX ?
					   physbuf_copy(copy, data, size) :
					   WITHOUT_GIL(physbuf_copy(copy, data, size)));
}

/* The size of @span, or of it and the published blocks after it if those are to be copied too. */
static size_t size_to_copy(const struct pb_handle *reader, const struct physbuf_span *span)
{
	const struct pb_reading *reading = &reader->reading;
	const struct pb_view *ring;
	uint64_t size;

	if (span->size < AHEAD_BLOCK_MIN || !reading->copies_ahead ||
	    span->size != reading->block_size)
		return span->size;
	ring = (struct pb_view *)PyList_GetItem(reader->owners, 0);
	size = MIN(reading->header_until - span->position, ring->size - span->offset);
	/* Only an acquire makes a card's bytes visible in memory that is not coherent. */
	if (size < AHEAD_SIZE || physbuf_flags(ring->buf) & PHYSBUF_NEEDS_SYNC ||
	    physbuf_cache_type(ring->buf) != PHYSBUF_CACHE_WRITE_BACK)
		return span->size;
	atomic_thread_fence(memory_order_acquire);
	return span->size > AHEAD_SIZE / 2 ? span->size : pb_round_down(AHEAD_SIZE, span->size);
}

/*
 * A copy of @span. A part that was copied ahead is as good: its bytes were published by then, so
 * the overrun check at its own release covers that copy too.
 */
static PyObject *copy_span(struct pb_handle *reader, const struct physbuf_span *span)
{
	struct pb_reading *reading = &reader->reading;
	struct pb_view *copy = reading->ahead, *part;
	size_t size;

	reading->ahead = NULL;
	if (!copy || reading->ahead_position != span->position || copy->size < span->size) {
		Py_XDECREF((PyObject *)copy);
		size = size_to_copy(reader, span);
		copy = (struct pb_view *)copy_of(span->data, size);
	}
	if (!copy || copy->size == span->size)
		return (PyObject *)copy;
	part = pb_view_part(copy, 0, span->size);
	reading->ahead = part ? pb_view_part(copy, span->size, copy->size - span->size) : NULL;
	reading->ahead_position = span->position + span->size;
	Py_DECREF((PyObject *)copy);
	return pb_py_checked((PyObject *)part, !reading->ahead);
}

/* Add a copy of the held @span to @ready, unless it was overwritten. */
static PyObject *copy_block(struct pb_handle *reader, const struct physbuf_span *span,
			    PyObject *ready)
{
	PyObject *block = pb_block_new(&reader->reading, span, Py_NewRef(Py_None));
	PyObject *view = block ? copy_span(reader, span) : NULL;
	int ret = -1;

	if (view) {
		Py_DECREF(((struct pb_block *)block)->view);
		((struct pb_block *)block)->view = view;
		ret = pb_reader_release_copy(reader, block, ready);
	}
	Py_XDECREF(block);
	return pb_py_result(ret);
}

PB_PY_METHOD(reader_copy, pb_reader_kind, reader)
{
	struct physbuf_span span;
	int timeout_ms, ret;
	PyObject *ready;

	if (!PyArg_ParseTuple(args, "iO!", &timeout_ms, &PyList_Type, &ready))
		return NULL;
	ret = pb_reader_hold(reader, &span, timeout_ms);
	return ret ? pb_py_no_span(ret, &span) : copy_block(reader, &span, ready);
}

/* The next block if there is one now, or else None. Waits and the end are left to Python code. */
static PyObject *poll_block(struct pb_handle *reader, PyObject *ready)
{
	struct physbuf_span span;
	PyObject *result;
	int ret;

	if (PyList_Size(ready) || reader->has_span)
		Py_RETURN_NONE;
	ret = pb_reader_hold(reader, &span, 0);
	if (ret)
		return pb_py_no_span(ret == -ENODATA || ret == -EOWNERDEAD ? -ETIMEDOUT : ret,
				     &span);
	result = copy_block(reader, &span, ready);
	if (!result || !PyList_Size(ready))
		return result;
	Py_DECREF(result);
	result = Py_NewRef(PyList_GetItem(ready, 0));
	return pb_py_checked(result, PySequence_DelItem(ready, 0));
}

/* Call @unlock, which cannot fail, whether or not an exception is set. */
static void call_unlock(PyObject *unlock)
{
	PyObject *type, *value, *traceback;

	PyErr_Fetch(&type, &value, &traceback);
	Py_XDECREF(PyObject_CallNoArgs(unlock));
	PyErr_Restore(type, value, traceback);
}

/* @shortcut is (handle, ready, lock, unlock). It returns as poll_block() does. */
static PyObject *take_shortcut(PyObject *shortcut)
{
	PyObject *handle, *ready, *lock, *unlock, *result;
	struct pb_handle *reader;

	if (!PyArg_UnpackTuple(shortcut, "", 4, 4, &handle, &ready, &lock, &unlock) ||
	    !(reader = pb_handle_enter(&pb_reader_kind, handle)))
		return NULL;
	result = PyObject_CallFunctionObjArgs(lock, Py_False, NULL); /* without waiting */
	if (result == Py_True) {
		Py_DECREF(result);
		result = poll_block(reader, ready);
		call_unlock(unlock);
	} else if (result) {
		Py_DECREF(result);
		result = Py_NewRef(Py_None);
	}
	return pb_handle_leave(reader, result);
}

/* The base class of physbuf.Reader. It tries the object's _shortcut, and then calls its _next(). */
static PyObject *iterator_next(PyObject *self)
{
	PyObject *shortcut = PyObject_GetAttr(self, shortcut_name), *block;

	if (!shortcut)
		return NULL;
	block = PyTuple_Check(shortcut) ? take_shortcut(shortcut) : Py_NewRef(Py_None);
	Py_DECREF(shortcut);
	if (block != Py_None)
		return block;
	Py_DECREF(block);
	return PyObject_CallMethodObjArgs(self, next_name, NULL);
}

static PyType_Spec iterator_spec = {
	.name = "physbuf._core.Iterator",
	.basicsize = sizeof(PyObject),
	.flags = Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
	.slots = (PyType_Slot[]){ { Py_tp_iter, PyObject_SelfIter },
				  { Py_tp_iternext, iterator_next },
				  { 0 } },
};

int pb_py_add_host_reader(PyObject *module)
{
	shortcut_name = PyUnicode_InternFromString("_shortcut");
	next_name = shortcut_name ? PyUnicode_InternFromString("_next") : NULL;
	return next_name ? pb_py_add_type(module, &iterator_type, &iterator_spec) : -1;
}
