/* SPDX-License-Identifier: MIT */
/* Copies, and reports on them. */
#include "python/extension.h"

static bool sizes_match(const struct pb_view *dst, const struct pb_view *src)
{
	if (dst->size != src->size)
		PyErr_Format(
			PyExc_ValueError,
			"the destination has %zu bytes and the source %zu; slice the larger one",
			dst->size, src->size);
	return dst->size == src->size;
}

static int copy_now(const struct pb_view *dst, const struct pb_view *src)
{
	return WITHOUT_GIL(physbuf_copy(dst->data, src->data, dst->size));
}

/* It follows no GPU work. */
PB_PY_FUNCTION(copy_view)
{
	struct pb_view *dst, *src;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_writable_view, &dst, pb_py_view, &src) ||
	    !sizes_match(dst, src))
		return NULL;
	return pb_py_result(copy_now(dst, src));
}

/* Each GPU has a default stream of its own, so the thread waits for both, and then copies. */
static int leave_default_streams(struct pb_py_stream *stream, int other_gpu)
{
	struct pb_py_stream one = { stream->gpu, stream->handle ?: PB_LEGACY_STREAM };
	struct pb_py_stream other = { other_gpu, one.handle };
	int ret = pb_follow_stream(one, PB_THIS_THREAD);

	stream->handle = NULL;
	if (ret >= 0)
		ret = pb_follow_stream(other, PB_THIS_THREAD);
	return MIN(ret, 0);
}

static int copy_in_order(const struct pb_py_endpoint *to, const struct pb_py_endpoint *from,
			 struct CUstream_st *handle, PyObject *owner)
{
	struct pb_view *dst = to->view, *src = from->view;
	struct pb_py_stream stream = { MAX(dst->gpu, src->gpu), handle };
	int other_gpu = MIN(dst->gpu, src->gpu), ret = 0;

	if (pb_py_check_elements("the destination", to->elements, from->elements) ||
	    !pb_py_writable_view(&dst->ob_base, &dst) || !sizes_match(dst, src))
		return -1;
	if (other_gpu >= 0 && other_gpu != stream.gpu && pb_py_is_default(stream))
		ret = leave_default_streams(&stream, other_gpu);
	pb_reap_copies(false);
	ret = ret ?: pb_py_order(to, true, stream) ?: pb_py_order(from, false, stream);
	if (ret || !stream.handle)
		return ret ?: copy_now(dst, src);
	ret = WITHOUT_GIL(physbuf_copy_async(dst->data, src->data, dst->size, stream.handle));
	return ret ?: pb_add_copy(dst, src, stream, owner);
}

/* With a stream's handle and its owner, the copy is queued. */
PB_PY_FUNCTION(copy)
{
	PyObject *dst, *src, *owner = Py_None, *result = NULL;
	struct CUstream_st *stream = NULL;
	struct pb_py_endpoint *to, *from;

	if (!PyArg_ParseTuple(args, "OO|O&O", &dst, &src, pb_py_pointer, &stream, &owner))
		return NULL;
	to = pb_py_endpoint(dst, stream);
	from = to ? pb_py_endpoint(src, stream) : NULL;
	if (from)
		result = pb_py_result(copy_in_order(to, from, stream, owner));
	Py_XDECREF((PyObject *)from);
	Py_XDECREF((PyObject *)to);
	return result;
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
	if (dst && src && !sizes_match(dst, src))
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
