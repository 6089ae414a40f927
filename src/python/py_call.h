/* SPDX-License-Identifier: MIT */
/*
 * Calling the library from Python: arguments, the GIL and errors.
 *
 * The extension makes every call memory-safe, whatever its arguments and whatever other threads do.
 * The package in physbuf/ adds names, defaults and waits that a signal can end.
 */
#pragma once

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <errno.h>
#include <physbuf.h>
#include <stdlib.h>
#include <string.h>

/* Make a call that returns int, while other Python threads run. */
#define WITHOUT_GIL(call)                                     \
	({                                                    \
		PyThreadState *thread_ = PyEval_SaveThread(); \
		int result_ = (call);                         \
                                                              \
		PyEval_RestoreThread(thread_);                \
		result_;                                      \
	})

/* Every function of the extension takes a tuple, which keeps its arguments alive. */
#define PB_PY_FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define PB_PY_ENTRY(name)                       \
	{                                       \
#name, name, METH_VARARGS, NULL \
	}

/* pb_py_raise() - Raise OSError for the negative errno @ret, unless an exception is already set. */
PyObject *pb_py_raise(int ret);

/* pb_py_result() - None if @ret is 0, and otherwise pb_py_raise(). */
PyObject *pb_py_result(int ret);

/* pb_py_text() - A str of @text, which may be NULL for None, or hold any bytes. */
PyObject *pb_py_text(const char *text);

/* pb_py_append() - Append @item, which may be NULL after an error, to @list and drop it. */
int pb_py_append(PyObject *list, PyObject *item);

/* Converters for "O&". Unlike "K", they raise OverflowError for a value that is out of range. */
int pb_py_u64(PyObject *object, void *u64);
int pb_py_size(PyObject *object, void *size);
int pb_py_pointer(PyObject *object, void *pointer);

/* pb_py_add_type() - Create a type from @spec, store it at @type and add it to @module. */
int pb_py_add_type(PyObject *module, PyTypeObject **type, PyType_Spec *spec);

/* pb_py_free() - The last step of a tp_dealloc. */
void pb_py_free(void *object);
