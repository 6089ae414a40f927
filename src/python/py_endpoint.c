/* SPDX-License-Identifier: MIT */
/*
 * The memory behind any library's array, and the order of its uses. The most common arrays are
 * handled here, and physbuf/_foreign.py has the others.
 */
#include "python/extension.h"

#include <structmember.h>

static PyTypeObject *endpoint_type;

static struct {
	PyObject *view, *get_view, *element_types, *consumers, *requires_grad, *is_conj;
} names;

/* It takes over the arguments. One that is NULL, after an exception, makes it fail. */
static PyObject *endpoint_new(PyObject *view, PyObject *elements, PyObject *consumers)
{
	struct pb_py_endpoint *endpoint = NULL;
	struct pb_view *checked;

	if (view && elements && consumers && pb_py_view(view, &checked))
		endpoint = (struct pb_py_endpoint *)PyType_GenericAlloc(endpoint_type, 0);
	if (!endpoint) {
		Py_XDECREF(view);
		Py_XDECREF(elements);
		Py_XDECREF(consumers);
		return NULL;
	}
	endpoint->view = checked;
	endpoint->elements = elements;
	endpoint->consumers = consumers;
	return &endpoint->ob_base;
}

PB_PY_FUNCTION(endpoint_of_view)
{
	PyObject *view, *elements, *consumers;

	if (!PyArg_ParseTuple(args, "OOO", &view, &elements, &consumers))
		return NULL;
	return endpoint_new(Py_NewRef(view), Py_NewRef(elements), Py_NewRef(consumers));
}

/* The method is for memory that is closed, or that a forked child has to open again. */
static PyObject *view_of_memory(PyObject *memory)
{
	PyObject *view = PyObject_GetAttr(memory, names.view);
	struct pb_view *checked;

	if (!view || pb_py_view(view, &checked))
		return view;
	PyErr_Clear();
	Py_DECREF(view);
	return PyObject_CallMethodObjArgs(memory, names.get_view, NULL);
}

static PyObject *of_memory(PyObject *memory)
{
	PyObject *view = view_of_memory(memory);
	PyObject *elements = view ? PyObject_GetAttr(memory, names.element_types) : NULL;
	PyObject *consumers = elements ? PyObject_GetAttr(memory, names.consumers) : NULL;

	return endpoint_new(view, elements, consumers);
}

static PyObject *of_memoryview(PyObject *memory)
{
	const char *format;
	PyObject *view = pb_view_of_memoryview(memory, &format);

	if (!view)
		return NULL;
	return endpoint_new(view, PyObject_CallFunction(pb_py_hooks.of_format, "s", format),
			    Py_NewRef(Py_True));
}

PB_PY_FUNCTION(endpoint_of_memoryview)
{
	PyObject *memory;

	return PyArg_ParseTuple(args, "O!", &PyMemoryView_Type, &memory) ? of_memoryview(memory) :
									   NULL;
}

/* The next array most likely has the same type. */
static PyObject *elements_of(struct pb_dlpack_type type)
{
	static struct pb_dlpack_type last_type;
	static PyObject *last;
	PyObject *elements, *old;

	if (last && type.code == last_type.code && type.bits == last_type.bits)
		return Py_NewRef(last);
	elements = PyObject_CallFunction(pb_py_hooks.of_dlpack, "ii", type.code, type.bits);
	old = last;
	last = Py_XNewRef(elements);
	last_type = type;
	Py_XDECREF(old);
	return elements;
}

/* The export of a GPU array is ordered after its producer's work, and that of a host array not. */
static PyObject *of_capsule(PyObject *capsule, bool readonly)
{
	struct pb_dlpack_type type;
	PyObject *view = pb_view_of_dlpack(capsule, readonly, &type);

	if (!view)
		return NULL;
	return endpoint_new(view, elements_of(type),
			    PyBool_FromLong(((struct pb_view *)view)->gpu < 0));
}

PB_PY_FUNCTION(endpoint_of_dlpack)
{
	PyObject *capsule;
	int readonly;

	return PyArg_ParseTuple(args, "Op", &capsule, &readonly) ? of_capsule(capsule, readonly) :
								   NULL;
}

/* It drops @answer, which may be NULL. */
static bool is_false(PyObject *answer)
{
	Py_XDECREF(answer);
	return answer == Py_False;
}

/* As PyTorch's __dlpack__() does, in a fraction of the time. Its table makes no checks itself. */
static PyObject *of_tensor(PyObject *table, PyObject *tensor, struct CUstream_st *stream)
{
	PyObject *capsule, *endpoint = NULL;
	struct pb_py_stream producer;
	bool is_complex;

	if (!is_false(PyObject_GetAttr(tensor, names.requires_grad)) ||
	    !(capsule = pb_dlpack_exchange(table, tensor, &producer, &is_complex)))
		return NULL;
	/* If no event can be recorded, the producer is capturing, and @stream is to join in. */
	if ((!is_complex || is_false(PyObject_CallMethodObjArgs(tensor, names.is_conj, NULL))) &&
	    (!producer.handle ||
	     !pb_follow_stream(producer, (struct pb_py_stream){ producer.gpu, stream })))
		endpoint = of_capsule(capsule, false);
	Py_DECREF(capsule);
	return endpoint;
}

/* NULL, with or without an exception, leaves @array to the package, which has the messages. */
static PyObject *take_shortcut(PyObject *array, struct CUstream_st *stream)
{
	PyObject *table =
		PyDict_GetItemWithError(pb_py_hooks.shortcuts, (PyObject *)Py_TYPE(array));
	PyObject *memory, *endpoint;

	if (table != Py_None)
		return table ? of_tensor(table, array, stream) : NULL;
	memory = PyMemoryView_FromObject(array);
	endpoint = memory ? of_memoryview(memory) : NULL;
	Py_XDECREF(memory);
	return endpoint;
}

struct pb_py_endpoint *pb_py_endpoint(PyObject *array, struct CUstream_st *stream)
{
	PyObject *found;

	if (pb_py_is_memory(array))
		return (struct pb_py_endpoint *)of_memory(array);
	stream = stream ?: PB_LEGACY_STREAM;
	found = take_shortcut(array, stream);
	if (!found && (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_Exception))) {
		PyErr_Clear();
		found = PyObject_CallFunction(pb_py_hooks.find, "Ok", array, (unsigned long)stream);
	}
	if (found && Py_TYPE(found) != endpoint_type) {
		Py_CLEAR(found);
		PyErr_SetString(PyExc_TypeError, "expected an endpoint");
	}
	return (struct pb_py_endpoint *)found;
}

PB_PY_FUNCTION(endpoint)
{
	struct CUstream_st *stream = NULL;
	PyObject *array;

	if (!PyArg_ParseTuple(args, "O|O&", &array, pb_py_pointer, &stream))
		return NULL;
	return (PyObject *)pb_py_endpoint(array, stream);
}

int pb_py_check_elements(const char *what, PyObject *dst, PyObject *src)
{
	PyObject *result;

	/* These need no call. */
	if (dst == src || dst == pb_py_hooks.bytes || src == pb_py_hooks.bytes)
		return 0;
	result = PyObject_CallFunction(pb_py_hooks.check, "sOO", what, dst, src);
	Py_XDECREF(result);
	return result ? 0 : -1;
}

static int order(const struct pb_view *view, PyObject *consumers, bool writes,
		 struct pb_py_stream waiter)
{
	return pb_follow_copies(view->data, view->size, writes, waiter) ?:
		       pb_follow_consumers(view, consumers, waiter);
}

int pb_py_order(const struct pb_py_endpoint *endpoint, bool writes, struct pb_py_stream waiter)
{
	return order(endpoint->view, endpoint->consumers, writes, waiter);
}

PB_PY_FUNCTION(follow)
{
	struct pb_py_stream waiter = PB_THIS_THREAD;
	PyObject *consumers = Py_None;
	struct pb_view *view;
	int writes;

	if (!PyArg_ParseTuple(args, "O&p|OiO&", pb_py_view, &view, &writes, &consumers, &waiter.gpu,
			      pb_py_pointer, &waiter.handle))
		return NULL;
	pb_reap_copies(false);
	return pb_py_result(order(view, consumers, writes, waiter));
}

static PyObject *endpoint_order(PyObject *self, PyObject *args)
{
	struct pb_py_endpoint *endpoint = (struct pb_py_endpoint *)self;
	struct pb_py_stream waiter = PB_THIS_THREAD;
	int writes;

	if (!PyArg_ParseTuple(args, "pi|O&", &writes, &waiter.gpu, pb_py_pointer, &waiter.handle))
		return NULL;
	pb_reap_copies(false);
	return pb_py_checked(Py_NewRef(&endpoint->view->ob_base),
			     pb_py_order(endpoint, writes, waiter));
}

static void endpoint_dealloc(struct pb_py_endpoint *endpoint)
{
	Py_DECREF(&endpoint->view->ob_base);
	Py_DECREF(endpoint->elements);
	Py_DECREF(endpoint->consumers);
	pb_py_free(endpoint);
}

static PyMemberDef endpoint_members[] = {
	{ "view", T_OBJECT, offsetof(struct pb_py_endpoint, view), READONLY, NULL },
	{ "elements", T_OBJECT, offsetof(struct pb_py_endpoint, elements), READONLY, NULL },
	{ 0 },
};

static PyMethodDef endpoint_methods[] = { { "order", endpoint_order, METH_VARARGS, NULL }, { 0 } };

static PyType_Spec endpoint_spec = {
	.name = "physbuf._core.Endpoint",
	.basicsize = sizeof(struct pb_py_endpoint),
	.flags = Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, endpoint_dealloc },
				  { Py_tp_members, endpoint_members },
				  { Py_tp_methods, endpoint_methods },
				  { 0 } },
};

int pb_py_add_endpoints(PyObject *module)
{
	if (!(names.view = PyUnicode_InternFromString("_view")) ||
	    !(names.get_view = PyUnicode_InternFromString("_get_view")) ||
	    !(names.element_types = PyUnicode_InternFromString("_element_types")) ||
	    !(names.consumers = PyUnicode_InternFromString("_consumers")) ||
	    !(names.requires_grad = PyUnicode_InternFromString("requires_grad")) ||
	    !(names.is_conj = PyUnicode_InternFromString("is_conj")))
		return -1;
	return pb_py_add_type(module, &endpoint_type, &endpoint_spec);
}
