/* SPDX-License-Identifier: MIT */
/* Views of other libraries' memory: the buffer protocol, and __cuda_array_interface__. */
#include "python/py_functions.h"

#include "copy/copy.h"
#include "python/py_view.h"

/* Whether a struct module format has the code 'O'. Names of fields are between colons. */
static bool holds_objects(const char *format)
{
	for (bool in_name = false; format && *format; format++) {
		in_name ^= *format == ':';
		if (*format == 'O' && !in_name)
			return true;
	}
	return false;
}

static void release_buffer(PyObject *capsule)
{
	Py_buffer *buffer = PyCapsule_GetPointer(capsule, NULL);

	PyBuffer_Release(buffer);
	PyMem_Free(buffer);
}

static PyObject *view_of_export(const Py_buffer *buffer, PyObject *owner)
{
	if (!PyBuffer_IsContiguous(buffer, 'C'))
		return PyErr_Format(PyExc_ValueError,
				    "the array is not C-contiguous; use "
				    "numpy.ascontiguousarray() to get one that is");
	if (holds_objects(buffer->format))
		return PyErr_Format(PyExc_TypeError,
				    "the array holds Python objects; use an array of numbers");
	return pb_view_new(buffer->buf, (size_t)buffer->len, -1, buffer->readonly, owner);
}

/* Returns None if the object's type lacks the buffer protocol. */
PB_PY_FUNCTION(view_of_host_array)
{
	PyObject *object, *owner, *view = NULL;
	Py_buffer *buffer;

	if (!PyArg_ParseTuple(args, "O", &object))
		return NULL;
	if (!PyObject_CheckBuffer(object))
		Py_RETURN_NONE;
	buffer = PyMem_Calloc(1, sizeof(*buffer));
	owner = buffer ? PyCapsule_New(buffer, NULL, release_buffer) : NULL;
	if (!owner) {
		PyMem_Free(buffer);
		return PyErr_NoMemory();
	}
	if (!PyObject_GetBuffer(object, buffer, PyBUF_FULL_RO))
		view = view_of_export(buffer, owner);
	Py_DECREF(owner);
	return view;
}

/* A view of new memory, which unlike that of bytearray(size) is not cleared first. */
PB_PY_FUNCTION(view_of_new_memory)
{
	PyObject *owner, *view;
	Py_ssize_t size;

	if (!PyArg_ParseTuple(args, "n", &size))
		return NULL;
	owner = PyBytes_FromStringAndSize(NULL, size);
	view = owner ? pb_view_new(PyBytes_AsString(owner), (size_t)size, -1, false, owner) : NULL;
	Py_XDECREF(owner);
	return view;
}

static int locate_and_wait(struct pb_cuda_pointer *where, void *data, size_t size,
			   struct CUstream_st *stream)
{
	struct pb_cuda_scope scope;
	int ret = pb_cuda_locate(data, where);

	if (ret)
		return ret;
	if (where->type == PB_MEMORY_PAGEABLE || size > where->end - (uintptr_t)data)
		return pb_fail(-EFAULT,
			       "__cuda_array_interface__ describes %zu bytes at %p, which are not "
			       "inside one CUDA allocation; pass an array that has not been freed",
			       size, data);
	if (!stream)
		return 0;
	ret = pb_enter_stream(&scope, stream, where->gpu);
	if (ret)
		return ret;
	ret = pb_cuda_stream_wait(stream);
	pb_cuda_leave(&scope);
	return ret;
}

/* The address is a plain integer, so ask the driver about it. A stream of 0 means none. */
PB_PY_FUNCTION(view_of_cuda_array)
{
	struct pb_cuda_pointer where = { .type = PB_MEMORY_PAGEABLE };
	struct CUstream_st *stream;
	int readonly, ret;
	PyObject *owner;
	size_t size;
	void *data;

	if (!PyArg_ParseTuple(args, "OO&O&pO&", &owner, pb_py_pointer, &data, pb_py_size, &size,
			      &readonly, pb_py_pointer, &stream))
		return NULL;
	ret = size ? WITHOUT_GIL(locate_and_wait(&where, data, size, stream)) : 0;
	if (ret)
		return pb_py_raise(ret);
	return pb_view_new(data, size, where.type == PB_MEMORY_GPU ? where.gpu : -1, readonly,
			   owner);
}

PyMethodDef pb_py_foreign_functions[] = {
	PB_PY_ENTRY(view_of_cuda_array),
	PB_PY_ENTRY(view_of_host_array),
	PB_PY_ENTRY(view_of_new_memory),
	{ 0 },
};
