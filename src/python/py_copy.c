/* SPDX-License-Identifier: MIT */
/* Copies, and reports on them. */
#include "python/extension.h"

bool pb_py_sizes_match(const struct pb_view *dst, const struct pb_view *src)
{
	if (dst->size != src->size)
		PyErr_Format(
			PyExc_ValueError,
			"the destination has %zu bytes and the source %zu; slice the larger one",
			dst->size, src->size);
	return dst->size == src->size;
}

PB_PY_FUNCTION(copy)
{
	struct pb_view *dst, *src;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_writable_view, &dst, pb_py_view, &src) ||
	    !pb_py_sizes_match(dst, src))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_copy(dst->data, src->data, dst->size)));
}

PB_PY_FUNCTION(fill)
{
	struct pb_view *dst;
	unsigned char byte;

	if (!PyArg_ParseTuple(args, "O&b", pb_py_writable_view, &dst, &byte))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_fill(dst->data, byte, dst->size)));
}

static PyObject *list_findings(const struct physbuf_report *report)
{
	const struct physbuf_finding *finding;
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && (finding = physbuf_report_finding(report, i)); i++) {
		PyObject *members = Py_BuildValue(
			"(siNNNNNdO)", finding->id, finding->severity, pb_py_text(finding->cause),
			pb_py_text(finding->evidence), pb_py_text(finding->cost),
			pb_py_text(finding->remedy), pb_py_text(finding->command),
			finding->bytes_per_second, finding->measured ? Py_True : Py_False);

		if (pb_py_append(list, members))
			Py_CLEAR(list);
	}
	return list;
}

static int to_view_or_null(PyObject *object, void *view)
{
	*(struct pb_view **)view = NULL;
	return object == Py_None || pb_py_view(object, view);
}

PB_PY_FUNCTION(explain)
{
	struct physbuf_report *report;
	PyObject *findings, *result;
	struct pb_view *dst, *src;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&", to_view_or_null, &dst, to_view_or_null, &src))
		return NULL;
	if (!dst && !src)
		return PyErr_Format(PyExc_TypeError, "both sides are None; pass at least one");
	if (dst && src && !pb_py_sizes_match(dst, src))
		return NULL;
	ret = WITHOUT_GIL(physbuf_explain(&report, dst ? dst->data : NULL, src ? src->data : NULL,
					  (dst ?: src)->size));
	if (ret)
		return pb_py_raise(ret);
	findings = list_findings(report);
	result = findings ? Py_BuildValue("(NNN)", pb_py_text(physbuf_report_text(report)),
					  pb_py_text(physbuf_report_json(report)), findings) :
			    NULL;
	physbuf_report_free(report);
	return result;
}

PB_PY_FUNCTION(set_thread_limit)
{
	unsigned int threads;

	if (!PyArg_ParseTuple(args, "O&", pb_py_uint, &threads))
		return NULL;
	WITHOUT_GIL((physbuf_set_thread_limit(threads), 0));
	Py_RETURN_NONE;
}

PB_PY_FUNCTION(warm_up)
{
	int gpu;

	return PyArg_ParseTuple(args, "i", &gpu) ? pb_py_result(WITHOUT_GIL(physbuf_warm_up(gpu))) :
						   NULL;
}
