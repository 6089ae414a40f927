/* SPDX-License-Identifier: MIT */
/* Conversions. A converter is a capsule and no handle, since a forked child may use it too. */
#include "python/extension.h"

#define CONVERTER "physbuf.converter"

static void close_converter(PyObject *capsule)
{
	physbuf_converter_close(PyCapsule_GetPointer(capsule, CONVERTER));
}

PB_PY_FUNCTION(converter_open)
{
	struct physbuf_converter *converter;
	const char *from, *to, *options;
	PyObject *capsule;
	int ret;

	if (!PyArg_ParseTuple(args, "sss", &from, &to, &options))
		return NULL;
	ret = physbuf_converter_open(&converter, from, to, *options ? options : NULL);
	if (ret)
		return pb_py_raise(ret);
	capsule = PyCapsule_New(converter, CONVERTER, close_converter);
	if (!capsule)
		physbuf_converter_close(converter);
	return capsule;
}

PB_PY_FUNCTION(convert)
{
	struct physbuf_converter *converter;
	struct pb_view *dst, *src;
	PyObject *capsule;
	size_t size;

	if (!PyArg_ParseTuple(args, "OO&O&", &capsule, pb_py_writable_view, &dst, pb_py_view,
			      &src) ||
	    !(converter = PyCapsule_GetPointer(capsule, CONVERTER)))
		return NULL;
	size = physbuf_converted_size(converter, src->size);
	if (size != dst->size)
		return PyErr_Format(PyExc_ValueError,
				    "the destination has %zu bytes, and the whole groups in the "
				    "source's %zu give %zu; slice the larger one",
				    dst->size, src->size, size);
	return pb_py_result(
		WITHOUT_GIL(physbuf_convert(converter, dst->data, src->data, src->size)));
}
