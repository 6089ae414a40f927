/* SPDX-License-Identifier: MIT */
/* Views of other libraries' memory: the buffer protocol, and __cuda_array_interface__. */
#include "python/extension.h"

#include <sys/mman.h>

/* malloc() maps a large allocation anew each time, and small pages then cost more than the copy. */
#define HUGE_PAGES_MIN (4 * MIB)

/* The view keeps @memory, and that keeps the producer's export. */
PyObject *pb_view_of_memoryview(PyObject *memory, const char **format)
{
	struct pb_view like = { .gpu = -1, .owner = memory };
	Py_buffer buffer;

	if (PyObject_GetBuffer(memory, &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT))
		return NULL;
	like.data = buffer.buf;
	like.size = (size_t)buffer.len;
	like.readonly = buffer.readonly;
	*format = buffer.format;
	PyBuffer_Release(&buffer);
	return pb_view_new(&like);
}

PyObject *pb_view_of_new_memory(size_t size)
{
	struct pb_view like = { .size = size, .gpu = -1 };
	PyObject *view;

	like.owner = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)MIN(size, SSIZE_MAX));
	if (!like.owner)
		return NULL;
	like.data = PyBytes_AsString(like.owner);
	if (size >= HUGE_PAGES_MIN) {
		size_t in_page = (uintptr_t)like.data % (size_t)getpagesize();

		madvise(like.data - in_page, size + in_page, MADV_HUGEPAGE);
	}
	view = pb_view_new(&like);
	Py_DECREF(like.owner);
	return view;
}

PB_PY_FUNCTION(view_of_new_memory)
{
	size_t size;

	return PyArg_ParseTuple(args, "O&", pb_py_size, &size) ? pb_view_of_new_memory(size) : NULL;
}

/* The address is a plain integer, so ask the library about it. */
PB_PY_FUNCTION(view_of_cuda_array)
{
	struct physbuf_location location = { .gpu = -1 };
	struct pb_view like = { 0 };
	int readonly, ret;

	if (!PyArg_ParseTuple(args, "OO&O&p", &like.owner, pb_py_pointer, &like.data, pb_py_size,
			      &like.size, &readonly))
		return NULL;
	ret = like.size ? WITHOUT_GIL(physbuf_locate(like.data, like.size, &location)) : 0;
	if (ret == -ERANGE || (!ret && like.size && location.gpu < 0 && !location.pinned))
		ret = pb_fail(-EFAULT,
			      "__cuda_array_interface__ describes %zu bytes at %p, which are not "
			      "inside one CUDA allocation; pass an array that has not been freed",
			      like.size, like.data);
	like.gpu = location.gpu;
	like.readonly = readonly;
	return ret ? pb_py_raise(ret) : pb_view_new(&like);
}
