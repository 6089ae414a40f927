/* SPDX-License-Identifier: MIT */
#include "python/extension.h"

#include <structmember.h>

struct pb_view_list pb_exported_views;
static PyTypeObject *view_type, *exporter_type;

static bool is_inherited(const struct pb_view *view)
{
	return view->buf && pb_inherited(view);
}

int pb_py_view(PyObject *object, void *out)
{
	*(struct pb_view **)out = (struct pb_view *)object;
	if (Py_TYPE(object) != view_type)
		PyErr_SetString(PyExc_TypeError, "expected a view");
	else if (is_inherited((struct pb_view *)object))
		pb_py_raise(pb_fail(-EPERM, "this memory was mapped before a fork, and a child "
					    "cannot use it; open or read it in the child"));
	else
		return 1;
	return 0;
}

int pb_py_writable_view(PyObject *object, void *out)
{
	if (!pb_py_view(object, out))
		return 0;
	if (!(*(struct pb_view **)out)->readonly)
		return 1;
	pb_py_raise(pb_fail(-EACCES, "the destination is read-only; pass writable memory"));
	return 0;
}

PyObject *pb_view_new(const struct pb_view *like)
{
	struct pb_view *view = (struct pb_view *)PyType_GenericAlloc(view_type, 0);

	if (!view)
		return NULL;
	view->data = like->data;
	view->size = like->size;
	view->gpu = like->gpu;
	view->readonly = like->readonly;
	view->buf = like->buf;
	view->only_stream = like->only_stream;
	view->feed = like->feed;
	view->fork_depth = pb_fork_depth();
	view->owner = Py_XNewRef(like->owner);
	return &view->ob_base;
}

struct pb_view *pb_view_part(struct pb_view *whole, size_t offset, size_t size)
{
	struct pb_view *part = (struct pb_view *)pb_view_new(whole);

	if (part) {
		part->data += offset;
		part->size = size;
		part->fork_depth = whole->fork_depth;
		part->base = (struct pb_view *)Py_NewRef(&(whole->base ?: whole)->ob_base);
	}
	return part;
}

static struct pb_view describe(struct physbuf *buf, PyObject *owner)
{
	return (struct pb_view){ .data = physbuf_data(buf),
				 .size = physbuf_size(buf),
				 .gpu = physbuf_gpu(buf),
				 .readonly = physbuf_flags(buf) & PHYSBUF_READONLY,
				 .buf = buf,
				 .owner = owner };
}

PyObject *pb_view_of_buffer(struct physbuf *buf, PyObject *owner)
{
	struct pb_view whole = describe(buf, owner);
	PyObject *view = pb_view_new(&whole);

	if (view)
		((struct pb_view *)view)->owns_buf = physbuf_ref(buf);
	return view;
}

/* Closing a buffer gives up the GIL, which can cost milliseconds, so spans share one reference. */
static int keep_mapped(struct physbuf *buf, PyObject *mappings)
{
	for (Py_ssize_t i = 0; i < PyList_Size(mappings); i++)
		if (((struct pb_view *)PyList_GetItem(mappings, i))->buf == buf)
			return 0;
	return pb_py_append(mappings, pb_view_of_buffer(buf, NULL));
}

PyObject *pb_view_of_span(const struct physbuf_span *span, bool readonly, PyObject *mappings,
			  PyObject *owner)
{
	struct physbuf_location location;
	struct pb_view part;
	int ret = physbuf_locate(span->data, span->size, &location);

	if (!ret && !location.buf)
		ret = pb_fail(-ENODEV,
			      "a device reset has freed the span's memory; close its reader");
	if (ret || keep_mapped(location.buf, mappings))
		return pb_py_raise(ret);
	part = describe(location.buf, owner);
	part.data = span->data;
	part.size = span->size;
	part.readonly |= readonly;
	return pb_view_new(&part);
}

PyObject *pb_view_export(struct pb_view *view)
{
	struct pb_view *exported = pb_view_part(view, 0, view->size);

	if (exported && view->buf && view->gpu < 0)
		LIST_INSERT_HEAD(&pb_exported_views, exported, link);
	return (PyObject *)exported;
}

static void view_dealloc(struct pb_view *view)
{
	if (view->link.le_prev)
		LIST_REMOVE(view, link);
	if (view->weak_references)
		PyObject_ClearWeakRefs(&view->ob_base);
	if (view->owns_buf)
		WITHOUT_GIL((physbuf_close(view->buf), 0));
	Py_XDECREF((PyObject *)view->base);
	Py_XDECREF(view->owner);
	pb_py_free(view);
}

static PyObject *view_slice(PyObject *self, PyObject *args)
{
	struct pb_view *whole = (struct pb_view *)self;
	size_t offset, size;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_size, &offset, pb_py_size, &size))
		return NULL;
	if (offset > whole->size || size > whole->size - offset)
		return pb_py_raise(pb_fail(-ERANGE,
					   "%zu bytes at offset %zu pass the end of a buffer of "
					   "%zu bytes; use a smaller range",
					   size, offset, whole->size));
	return (PyObject *)pb_view_part(whole, offset, size);
}

static PyObject *view_inherited(PyObject *self, void *Py_UNUSED(closure))
{
	return PyBool_FromLong(is_inherited((struct pb_view *)self));
}

/* Each consumer gets a view of its own, since some keep the object but release the buffer. */
static int view_getbuffer(PyObject *self, Py_buffer *buffer, int flags)
{
	struct pb_view *view;
	PyObject *exported;
	int ret;

	buffer->obj = NULL;
	if (!pb_py_view(self, &view))
		return -1;
	if (view->gpu >= 0) {
		PyErr_Format(PyExc_BufferError,
			     "this memory is on GPU %d, where the CPU cannot access it; use "
			     "from_dlpack() or physbuf.copy()",
			     view->gpu);
		return -1;
	}
	exported = pb_view_export(view);
	if (!exported)
		return -1;
	ret = PyBuffer_FillInfo(buffer, exported, view->data, (Py_ssize_t)view->size,
				view->readonly, flags);
	Py_DECREF(exported);
	return ret;
}

/* Without this slot, consumers such as numpy.frombuffer() release the buffer at once. */
static void release_nothing(PyObject *Py_UNUSED(self), Py_buffer *Py_UNUSED(buffer))
{
}

static PyMemberDef view_members[] = {
	{ "address", T_ULONG, offsetof(struct pb_view, data), READONLY, NULL },
	{ "size", T_ULONG, offsetof(struct pb_view, size), READONLY, NULL },
	{ "gpu", T_INT, offsetof(struct pb_view, gpu), READONLY, NULL },
	{ "readonly", T_BOOL, offsetof(struct pb_view, readonly), READONLY, NULL },
	{ "only_stream", T_ULONG, offsetof(struct pb_view, only_stream), READONLY, NULL },
	{ "feed", T_OBJECT, offsetof(struct pb_view, feed), READONLY, NULL },
	{ "__weaklistoffset__", T_PYSSIZET, offsetof(struct pb_view, weak_references), READONLY,
	  NULL },
	{ 0 },
};

static PyGetSetDef view_properties[] = { { .name = "inherited", .get = view_inherited }, { 0 } };
static PyMethodDef view_methods[] = { { "slice", view_slice, METH_VARARGS, NULL }, { 0 } };

static PyType_Spec view_spec = {
	.name = "physbuf._core.View",
	.basicsize = sizeof(struct pb_view),
	.flags = Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, view_dealloc },
				  { Py_tp_members, view_members },
				  { Py_tp_getset, view_properties },
				  { Py_tp_methods, view_methods },
				  { Py_bf_getbuffer, view_getbuffer },
				  { Py_bf_releasebuffer, release_nothing },
				  { 0 } },
};

/*
 * The base class that gives a Python class the buffer protocol, through its _export() method.
 *
 * numpy.ndarray(buffer=) releases the buffer at once and keeps only the object that it was given,
 * which must then keep the view. Its request is the one for PyBUF_ANY_CONTIGUOUS.
 */
static int exporter_getbuffer(PyObject *self, Py_buffer *buffer, int flags)
{
	bool keep = (flags & PyBUF_ANY_CONTIGUOUS) == PyBUF_ANY_CONTIGUOUS;
	PyObject *view = PyObject_CallMethod(self, "_export", "O", keep ? Py_True : Py_False);
	int ret = view ? view_getbuffer(view, buffer, flags) : -1;

	Py_XDECREF(view);
	return ret;
}

static PyType_Spec exporter_spec = {
	.name = "physbuf._core.Exporter",
	.basicsize = sizeof(PyObject),
	.flags = Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
	.slots = (PyType_Slot[]){ { Py_bf_getbuffer, exporter_getbuffer },
				  { Py_bf_releasebuffer, release_nothing },
				  { 0 } },
};

bool pb_py_is_memory(PyObject *object)
{
	return PyObject_TypeCheck(object, exporter_type);
}

int pb_py_add_views(PyObject *module)
{
	return pb_py_add_type(module, &view_type, &view_spec) ?:
		       pb_py_add_type(module, &exporter_type, &exporter_spec);
}
