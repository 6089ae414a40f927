/* SPDX-License-Identifier: MIT */
/* Conversions. A converter is a capsule and no handle, since a forked child may use it too. */
#include "python/extension.h"

#define CONVERTER "physbuf.converter"

static void close_converter(PyObject *capsule)
{
	physbuf_converter_close(PyCapsule_GetPointer(capsule, CONVERTER));
}

int pb_py_converter(PyObject *object, void *out)
{
	*(void **)out = PyCapsule_GetPointer(object, CONVERTER);
	return *(void **)out != NULL;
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
	size_t size;

	if (!PyArg_ParseTuple(args, "O&O&O&", pb_py_converter, &converter, pb_py_writable_view,
			      &dst, pb_py_view, &src))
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

/* The text of the header at a position, or None if that is unknown. */
PB_PY_METHOD(reader_header, pb_reader_kind, reader)
{
	const char *text;
	uint64_t position;
	int ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_u64, &position))
		return NULL;
	ret = physbuf_reader_header(reader->pointer, position, NULL, &text, NULL);
	return ret ? pb_py_result(ret == -ESTALE ? 0 : ret) : PyBytes_FromString(text);
}
