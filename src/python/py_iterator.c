/* SPDX-License-Identifier: MIT */
/* next() of a reader, which runs no Python code for most blocks that are ready. */
#include "python/extension.h"

static PyTypeObject *iterator_type;
static PyObject *shortcut_name, *next_name;

static pb_fetch *fetch_for(const struct pb_handle *reader, bool in_place)
{
	if (reader->kind == &pb_feed_kind)
		return pb_feed_fetch;
	return in_place ? pb_reader_fetch_in_place : pb_reader_fetch_copy;
}

PB_PY_METHOD(reader_fetch, pb_reader_kind, reader)
{
	int in_place, timeout_ms, ret;
	struct physbuf_span span;
	PyObject *ready;

	if (!PyArg_ParseTuple(args, "piO!", &in_place, &timeout_ms, &PyList_Type, &ready))
		return NULL;
	ret = fetch_for(reader, in_place)(reader, &span, timeout_ms, ready);
	return ret ? pb_py_no_span(ret, &span) : Py_NewRef(Py_None);
}

/* The next block if there is one now, or else None. Waits and the end are left to Python code. */
static PyObject *poll_block(struct pb_handle *reader, bool in_place, PyObject *ready)
{
	struct physbuf_span span;
	PyObject *block;
	int ret;

	if (PyList_Size(ready) || (reader->has_span && !reader->reading.is_lent))
		Py_RETURN_NONE;
	ret = fetch_for(reader, in_place)(reader, &span, 0, ready);
	if (ret && ret != -ENODATA && ret != -EOWNERDEAD)
		return pb_py_no_span(ret, &span);
	if (!PyList_Size(ready))
		Py_RETURN_NONE;
	block = Py_NewRef(PyList_GetItem(ready, 0));
	return pb_py_checked(block, PySequence_DelItem(ready, 0));
}

/* Call @unlock, which cannot fail, whether or not an exception is set. */
static void call_unlock(PyObject *unlock)
{
	PyObject *type, *value, *traceback;

	PyErr_Fetch(&type, &value, &traceback);
	Py_XDECREF(PyObject_CallNoArgs(unlock));
	PyErr_Restore(type, value, traceback);
}

/* @shortcut is (handle, in_place, ready, lock, unlock). It returns as poll_block() does. */
static PyObject *take_shortcut(PyObject *shortcut)
{
	PyObject *handle, *in_place, *ready, *lock, *unlock, *result;
	struct pb_handle *reader;

	if (!PyArg_UnpackTuple(shortcut, "", 5, 5, &handle, &in_place, &ready, &lock, &unlock))
		return NULL;
	reader = pb_handle_enter(
		pb_handle_is(&pb_feed_kind, handle) ? &pb_feed_kind : &pb_reader_kind, handle);
	if (!reader)
		return NULL;
	result = PyObject_CallFunctionObjArgs(lock, Py_False, NULL); /* without waiting */
	if (result == Py_True) {
		Py_DECREF(result);
		result = poll_block(reader, in_place == Py_True, ready);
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

int pb_py_add_iterator(PyObject *module)
{
	shortcut_name = PyUnicode_InternFromString("_shortcut");
	next_name = shortcut_name ? PyUnicode_InternFromString("_next") : NULL;
	return next_name ? pb_py_add_type(module, &iterator_type, &iterator_spec) : -1;
}
