/* SPDX-License-Identifier: MIT */
#include "python/extension.h"

/* It is here so that the files which py_handle.c calls can recognize a handle. */
PyTypeObject *pb_handle_type;

PyObject *pb_py_text(const char *text)
{
	return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace") :
		      Py_NewRef(Py_None);
}

PyObject *pb_py_raise(int ret)
{
	PyObject *arguments;

	if (PyErr_Occurred())
		return NULL;
	arguments = Py_BuildValue("(iN)", -ret, pb_py_text(physbuf_error()));
	if (arguments)
		PyErr_SetObject(PyExc_OSError, arguments);
	Py_XDECREF(arguments);
	return NULL;
}

PyObject *pb_py_result(int ret)
{
	return ret ? pb_py_raise(ret) : Py_NewRef(Py_None);
}

PyObject *pb_py_checked(PyObject *result, int ret)
{
	if (!ret)
		return result;
	Py_XDECREF(result);
	return pb_py_raise(ret);
}

int pb_py_append(PyObject *list, PyObject *item)
{
	int ret = item ? PyList_Append(list, item) : -1;

	Py_XDECREF(item);
	return ret;
}

int pb_py_u64(PyObject *object, void *u64)
{
	PyObject *index = PyNumber_Index(object);

	if (!index)
		return 0;
	*(uint64_t *)u64 = PyLong_AsUnsignedLongLong(index);
	Py_DECREF(index);
	return !PyErr_Occurred();
}

int pb_py_size(PyObject *object, void *size)
{
	PyObject *index = PyNumber_Index(object);

	if (!index)
		return 0;
	*(size_t *)size = PyLong_AsSize_t(index);
	Py_DECREF(index);
	return !PyErr_Occurred();
}

int pb_py_uint(PyObject *object, void *number)
{
	size_t size;

	if (!pb_py_size(object, &size))
		return 0;
	*(unsigned int *)number = (unsigned int)MIN(size, UINT_MAX);
	return 1;
}

int pb_py_pointer(PyObject *object, void *pointer)
{
	size_t address;

	if (!pb_py_size(object, &address))
		return 0;
	*(void **)pointer = (void *)address;
	return 1;
}

int pb_py_add_type(PyObject *module, PyTypeObject **type, PyType_Spec *spec)
{
	*type = (PyTypeObject *)PyType_FromSpec(spec);
	return *type ? PyModule_AddType(module, *type) : -1;
}

void pb_py_free(void *object)
{
	PyTypeObject *type = Py_TYPE((PyObject *)object);

	((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
	Py_DECREF(type);
}
