/* SPDX-License-Identifier: MIT */
/* Creating and attaching to rings, and the calls that either kind of handle takes. */
#include "python/py_functions.h"

#include "python/py_view.h"
#include "stream/header.h"

static int close_ring(void *ring)
{
	physbuf_ring_close(ring);
	return 0;
}

const struct pb_handle_kind pb_ring_kind = { "ring", close_ring };

PyObject *pb_py_span(int ret, PyObject *view, const struct physbuf_span *span)
{
	if (ret == -ETIMEDOUT)
		Py_RETURN_NONE;
	if (ret)
		return pb_py_raise(ret);
	return Py_BuildValue("(NKkK)", view, (unsigned long long)span->position, span->offset,
			     (unsigned long long)span->skipped);
}

/* Readers, feeds and spans all share the list, whose first item is a view of the ring's buffer. */
static PyObject *new_ring(struct physbuf_ring *ring, PyObject *owner)
{
	PyObject *handle = pb_handle_new(&pb_ring_kind, ring, NULL), *owners;

	if (!handle)
		return NULL;
	owners = Py_BuildValue("[N]", pb_view_of_buffer(physbuf_ring_buffer(ring), owner));
	((struct pb_handle *)handle)->owners = owners;
	if (!owners)
		Py_CLEAR(handle);
	return handle;
}

PB_PY_FUNCTION(ring_create)
{
	const char *options, *header;
	struct physbuf_ring *ring;
	struct pb_view *view;
	int ret;

	if (!PyArg_ParseTuple(args, "O&zz", pb_py_view, &view, &options, &header))
		return NULL;
	if (!view->buf || view->size != physbuf_size(view->buf))
		return PyErr_Format(PyExc_ValueError,
				    "a ring takes a whole buffer, and not a slice of one");
	ret = WITHOUT_GIL(physbuf_ring_create_ex(&ring, view->buf, options, header));
	return ret ? pb_py_raise(ret) : new_ring(ring, view->owner);
}

PB_PY_FUNCTION(ring_attach)
{
	struct physbuf_ring *ring;
	const char *name;
	int ret;

	if (!PyArg_ParseTuple(args, "s", &name))
		return NULL;
	ret = WITHOUT_GIL(physbuf_ring_attach(&ring, name));
	return ret ? pb_py_raise(ret) : new_ring(ring, NULL);
}

PB_PY_FUNCTION(ring_is_running)
{
	struct physbuf_ring_info info;
	const char *name;
	int ret;

	if (!PyArg_ParseTuple(args, "s", &name))
		return NULL;
	ret = WITHOUT_GIL(pb_ring_check_running(name, &info));
	return ret && ret != -ENOENT ? pb_py_raise(ret) : PyBool_FromLong(!ret);
}

PB_PY_FUNCTION(ring_buffer)
{
	struct pb_handle *ring;
	PyObject *view;

	if (!PyArg_ParseTuple(args, "O&", pb_py_handle, &ring) ||
	    pb_handle_get(ring, &pb_ring_kind))
		return NULL;
	view = PySequence_GetItem(ring->owners, 0);
	pb_handle_put(ring, 0);
	return view;
}

PB_PY_FUNCTION(ring_header)
{
	struct pb_handle *ring;
	const char *key;
	PyObject *value;

	if (!PyArg_ParseTuple(args, "O&z", pb_py_handle, &ring, &key) ||
	    pb_handle_get(ring, &pb_ring_kind))
		return NULL;
	value = pb_py_text(physbuf_ring_header(ring->pointer, key));
	pb_handle_put(ring, 0);
	return value;
}

static PyObject *status_tuple(const struct physbuf_ring_info *info)
{
	PyObject *readers = PyList_New(0);

	for (size_t i = 0; readers && i < info->reader_count; i++) {
		const struct physbuf_reader_info *reader = &info->readers[i];
		PyObject *lossy = reader->mode == PHYSBUF_READER_LOSSY ? Py_True : Py_False;

		if (pb_py_append(readers,
				 Py_BuildValue("(iOKKK)", reader->pid, lossy, reader->position,
					       reader->lag, reader->lost)))
			Py_CLEAR(readers);
	}
	return Py_BuildValue("(ii(NIiKKKKKKK)N)", info->writer, info->state, pb_py_text(info->name),
			     info->owner, info->writer_pid, info->size, info->lead, info->position,
			     info->frame_records, info->max_frame, info->frames, info->missing,
			     readers);
}

PB_PY_FUNCTION(ring_status)
{
	struct physbuf_ring_info info = { 0 };
	struct pb_handle *ring;
	int ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_handle, &ring))
		return NULL;
	ret = HANDLE_CALL(ring, &pb_ring_kind, physbuf_ring_status(ring->pointer, &info));
	return ret ? pb_py_raise(ret) : status_tuple(&info);
}

static int add_status(const struct physbuf_ring_info *info, void *list)
{
	return pb_py_append(list, status_tuple(info));
}

PB_PY_FUNCTION(ring_list)
{
	PyObject *list = PyArg_ParseTuple(args, "") ? PyList_New(0) : NULL;
	int ret = list ? physbuf_ring_list(add_status, list) : -ENOMEM;

	if (!ret)
		return list;
	Py_XDECREF(list);
	return pb_py_raise(ret);
}

static uint64_t read_counter(void *counter)
{
	return *(volatile uint64_t *)counter;
}

/* A library thread may read the position, so it comes from memory and not from Python code. */
PB_PY_FUNCTION(ring_watch)
{
	struct pb_handle *ring;
	struct pb_view *counter;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_handle, &ring, pb_py_view, &counter))
		return NULL;
	if (counter->gpu >= 0 || counter->size != sizeof(uint64_t) ||
	    (uintptr_t)counter->data % sizeof(uint64_t))
		return PyErr_Format(PyExc_ValueError,
				    "the counter must be 8 aligned bytes of host memory");
	ret = WITH_HANDLE(ring, &pb_ring_kind,
			  PyList_Append(ring->owners, &counter->ob_base) ?:
				  WITHOUT_GIL(physbuf_ring_watch(ring->pointer, read_counter,
								 counter->data)));
	return pb_py_result(ret);
}

PyMethodDef pb_py_ring_functions[] = {
	PB_PY_ENTRY(ring_attach), PB_PY_ENTRY(ring_buffer),	PB_PY_ENTRY(ring_create),
	PB_PY_ENTRY(ring_header), PB_PY_ENTRY(ring_is_running), PB_PY_ENTRY(ring_list),
	PB_PY_ENTRY(ring_status), PB_PY_ENTRY(ring_watch),	{ 0 },
};
