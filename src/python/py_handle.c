/* SPDX-License-Identifier: MIT */
#include "python/py_handle.h"

#include "base/base.h"

static PyTypeObject *handle_type;

int pb_py_handle(PyObject *object, void *handle)
{
	if (Py_TYPE(object) != handle_type) {
		PyErr_SetString(PyExc_TypeError, "expected a handle");
		return 0;
	}
	*(struct pb_handle **)handle = (struct pb_handle *)object;
	return 1;
}

PyObject *pb_handle_new(const struct pb_handle_kind *kind, void *pointer, PyObject *owners)
{
	struct pb_handle *handle = (struct pb_handle *)PyType_GenericAlloc(handle_type, 0);

	if (!handle) {
		WITHOUT_GIL(kind->close(pointer));
		return NULL;
	}
	handle->kind = kind;
	handle->pointer = pointer;
	handle->owners = Py_XNewRef(owners);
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
	Py_CLEAR(handle->owners);
	return ret;
}

bool pb_handle_is_usable(const struct pb_handle *handle)
{
	return !handle->closed && handle->fork_depth == pb_fork_depth();
}

int pb_handle_get(struct pb_handle *handle, const struct pb_handle_kind *kind)
{
	if (handle->kind != kind) {
		PyErr_Format(PyExc_TypeError, "expected a %s, not a %s", kind->name,
			     handle->kind->name);
	} else if (handle->closed) {
		PyErr_Format(PyExc_ValueError, "the %s is closed", kind->name);
	} else if (!pb_handle_is_usable(handle)) {
		pb_py_raise(pb_fail(-EPERM,
				    "this %s was opened before a fork, and a child can only close "
				    "it; open it in the child",
				    kind->name));
	} else {
		handle->users++;
		return 0;
	}
	return -EBADF;
}

int pb_handle_put(struct pb_handle *handle, int ret)
{
	handle->users--;
	if (ret && handle->closed) {
		PB_KEEP_ERROR();
		close_if_unused(handle);
	}
	return ret ?: close_if_unused(handle);
}

static PyObject *handle_close(PyObject *self, PyObject *Py_UNUSED(args))
{
	struct pb_handle *handle = (struct pb_handle *)self;

	handle->closed = true;
	return pb_py_result(close_if_unused(handle));
}

static PyObject *handle_check(PyObject *self, PyObject *Py_UNUSED(args))
{
	struct pb_handle *handle = (struct pb_handle *)self;

	return pb_py_result(WITH_HANDLE(handle, handle->kind, 0));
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
	return pb_py_add_type(module, &handle_type, &handle_spec);
}
