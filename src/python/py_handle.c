/* SPDX-License-Identifier: MIT */
#include "python/extension.h"

PyObject *pb_handle_new(const struct pb_handle_kind *kind, void *pointer, PyObject *owners)
{
	struct pb_handle *handle =
		PyErr_Occurred() ? NULL :
				   (struct pb_handle *)PyType_GenericAlloc(pb_handle_type, 0);

	if (!handle) {
		WITHOUT_GIL(kind->close(pointer));
		Py_XDECREF(owners);
		return NULL;
	}
	handle->kind = kind;
	handle->pointer = pointer;
	handle->owners = owners;
	handle->fork_depth = pb_fork_depth();
	return &handle->ob_base;
}

static int close_if_unused(struct pb_handle *handle)
{
	void *pointer = handle->pointer;
	int ret;

	if (!handle->closed || handle->users || !pointer)
		return 0;
	handle->pointer = NULL;
	ret = WITHOUT_GIL(handle->kind->close(pointer));
	if (handle->writes)
		pb_reap_copies(false);
	Py_CLEAR(handle->owners);
	Py_CLEAR(handle->reading.class);
	Py_CLEAR(handle->reading.samples);
	Py_CLEAR(handle->reading.header);
	Py_CLEAR(handle->reading.ahead);
	return ret;
}

int pb_handle_keep(struct pb_handle *handle, struct pb_view *view)
{
	return view->owner ? PyList_Append(handle->owners, &view->ob_base) : 0;
}

PyObject *pb_handle_set_reading(PyObject *handle, const struct pb_reading *reading)
{
	if (handle)
		((struct pb_handle *)handle)->reading =
			(struct pb_reading){ .reader = reading->reader,
					     .block_size = reading->block_size,
					     .max_blocks = reading->max_blocks,
					     .copies_ahead = reading->copies_ahead,
					     .class = Py_NewRef(reading->class),
					     .samples = Py_NewRef(reading->samples) };
	return handle;
}

bool pb_handle_is_usable(const struct pb_handle *handle)
{
	return !handle->closed && !pb_inherited(handle);
}

static PyObject *handle_check(PyObject *self, PyObject *Py_UNUSED(args))
{
	const struct pb_handle *handle = (struct pb_handle *)self;

	if (handle->closed)
		return PyErr_Format(PyExc_ValueError, "the %s is closed", handle->kind->name);
	if (pb_check_handle(handle, handle->kind->name, "open it in the child"))
		return pb_py_raise(-EPERM);
	Py_RETURN_NONE;
}

bool pb_handle_is(const struct pb_handle_kind *kind, PyObject *object)
{
	return Py_TYPE(object) == pb_handle_type && ((struct pb_handle *)object)->kind == kind;
}

struct pb_handle *pb_handle_enter(const struct pb_handle_kind *kind, PyObject *object)
{
	struct pb_handle *handle = (struct pb_handle *)object;

	if (!pb_handle_is(kind, object)) {
		PyErr_Format(PyExc_TypeError, "expected the handle of a %s", kind->name);
		return NULL;
	}
	if (!pb_handle_is_usable(handle)) {
		Py_XDECREF(handle_check(object, NULL));
		return NULL;
	}
	handle->users++;
	return handle;
}

PyObject *pb_handle_leave(struct pb_handle *handle, PyObject *result)
{
	handle->users--;
	return pb_py_checked(result, close_if_unused(handle));
}

PyObject *pb_handle_call(const struct pb_handle_kind *kind, PyObject *args,
			 PyObject *(*method)(struct pb_handle *handle, PyObject *args))
{
	struct pb_handle *handle =
		pb_handle_enter(kind, PyTuple_Size(args) ? PyTuple_GetItem(args, 0) : Py_None);
	PyObject *result;

	if (!handle)
		return NULL;
	args = PyTuple_GetSlice(args, 1, PY_SSIZE_T_MAX);
	result = args ? method(handle, args) : NULL;
	Py_XDECREF(args);
	return pb_handle_leave(handle, result);
}

static PyObject *handle_close(PyObject *self, PyObject *Py_UNUSED(args))
{
	struct pb_handle *handle = (struct pb_handle *)self;

	handle->closed = true;
	return pb_py_result(close_if_unused(handle));
}

static PyObject *handle_closed(PyObject *self, void *Py_UNUSED(closure))
{
	return PyBool_FromLong(((struct pb_handle *)self)->closed);
}

static void handle_dealloc(struct pb_handle *handle)
{
	handle->closed = true;
	close_if_unused(handle);
	pb_py_free(handle);
}

static PyGetSetDef handle_properties[] = { { .name = "closed", .get = handle_closed }, { 0 } };

static PyMethodDef handle_methods[] = {
	{ "check", handle_check, METH_NOARGS, NULL },
	{ "close", handle_close, METH_NOARGS, NULL },
	{ 0 },
};

static PyType_Spec handle_spec = {
	.name = "physbuf._core.Handle",
	.basicsize = sizeof(struct pb_handle),
	.flags = Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, handle_dealloc },
				  { Py_tp_getset, handle_properties },
				  { Py_tp_methods, handle_methods },
				  { 0 } },
};

int pb_py_add_handles(PyObject *module)
{
	return pb_py_add_type(module, &pb_handle_type, &handle_spec);
}
