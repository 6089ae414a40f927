/* SPDX-License-Identifier: MIT */
/* The default way to read: checked copies of a ring in host memory, with no Python code for each.
 */
#include "python/extension.h"

static PyTypeObject *iterator_type;
static PyObject *shortcut_name, *next_name;

static PyObject *copy_span(const struct physbuf_span *span)
{
	PyObject *view = pb_view_of_new_memory(span->size);

	if (!view)
		return NULL;
	return pb_py_checked(view, WITHOUT_GIL(physbuf_copy(((struct pb_view *)view)->data,
							    span->data, span->size)));
}

/* Add a copy of the held @span to @ready, unless it was overwritten. */
static PyObject *copy_block(struct pb_handle *reader, const struct physbuf_span *span,
			    PyObject *ready)
{
	PyObject *block = pb_block_new(&reader->reading, span, copy_span(span));
	int ret = block ? pb_reader_release_copy(reader, block, ready) : -1;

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

/* @shortcut is (handle, ready, try_lock, unlock). It returns as poll_block() does. */
static PyObject *take_shortcut(PyObject *shortcut)
{
	PyObject *handle, *ready, *try_lock, *unlock, *result;
	struct pb_handle *reader;

	if (!PyArg_ParseTuple(shortcut, "OO!OO", &handle, &PyList_Type, &ready, &try_lock,
			      &unlock) ||
	    !(reader = pb_handle_enter(&pb_reader_kind, handle)))
		return NULL;
	result = PyObject_CallNoArgs(try_lock);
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
