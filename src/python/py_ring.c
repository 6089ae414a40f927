/* SPDX-License-Identifier: MIT */
/* Creating and attaching to rings, and the calls that either kind of handle takes. */
#include "python/extension.h"
#include "stream/arrivals.h"

static int close_ring(void *ring)
{
	physbuf_ring_close(ring);
	return 0;
}

const struct pb_handle_kind pb_ring_kind = { "ring", .close = close_ring };

/* Readers, feeds and spans all share the list, whose first item is a view of the ring's buffer. */
static PyObject *new_ring(struct physbuf_ring *ring, PyObject *owner)
{
	PyObject *view = pb_view_of_buffer(physbuf_ring_buffer(ring), owner);

	return pb_handle_new(&pb_ring_kind, ring, Py_BuildValue("[N]", view));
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
	return ret ? pb_py_raise(ret) : new_ring(ring, &view->ob_base);
}

/* With a time and a timeout it waits for a writer, and returns None if none came. */
PB_PY_FUNCTION(ring_attach)
{
	struct physbuf_ring *ring;
	int timeout_ms = 0, ret;
	uint64_t since_ns = 0;
	const char *name;

	if (!PyArg_ParseTuple(args, "s|O&i", &name, pb_py_u64, &since_ns, &timeout_ms))
		return NULL;
	ret = WITHOUT_GIL(since_ns ? physbuf_ring_attach_wait(&ring, name, since_ns, timeout_ms) :
				     physbuf_ring_attach(&ring, name));
	if (ret == -ETIMEDOUT && since_ns)
		Py_RETURN_NONE;
	return ret ? pb_py_raise(ret) : new_ring(ring, NULL);
}

static int close_arrivals(void *arrivals)
{
	pb_arrivals_close(arrivals);
	return 0;
}

static const struct pb_handle_kind arrivals_kind = { "reader", .close = close_arrivals };

PB_PY_METHOD(arrivals_open, pb_ring_kind, ring)
{
	struct pb_arrivals *arrivals;
	const char *name;
	int ret;

	if (!PyArg_ParseTuple(args, "s", &name))
		return NULL;
	ret = WITHOUT_GIL(pb_arrivals_open(&arrivals, name, ring->pointer));
	if (ret)
		pb_py_raise(ret);
	return pb_handle_new(&arrivals_kind, arrivals, NULL);
}

/* Returns None if no writer came. */
PB_PY_METHOD(arrivals_attach, arrivals_kind, arrivals)
{
	struct physbuf_ring *ring;
	int timeout_ms, ret;
	uint64_t after_ns;

	if (!PyArg_ParseTuple(args, "O&i", pb_py_u64, &after_ns, &timeout_ms))
		return NULL;
	ret = WITHOUT_GIL(pb_arrivals_attach(arrivals->pointer, &ring, after_ns, timeout_ms));
	if (ret == -ETIMEDOUT)
		Py_RETURN_NONE;
	return ret ? pb_py_raise(ret) : new_ring(ring, NULL);
}

PB_PY_METHOD(arrivals_missed, arrivals_kind, arrivals)
{
	uint64_t read;

	if (!PyArg_ParseTuple(args, "O&", pb_py_u64, &read))
		return NULL;
	return PyLong_FromUnsignedLongLong(pb_arrivals_missed(arrivals->pointer, read));
}

PB_PY_METHOD(ring_buffer, pb_ring_kind, ring)
{
	return PySequence_GetItem(ring->owners, 0);
}

static PyObject *header_dict(const struct physbuf_header *header)
{
	PyObject *entries = PyList_New(0), *shape = PyList_New(0);
	int ret = !entries || !shape;

	for (size_t i = 0; !ret && i < header->count; i++)
		ret = pb_py_append(entries,
				   Py_BuildValue("(NN)", pb_py_text(header->entries[i].key),
						 pb_py_text(header->entries[i].value)));
	for (size_t i = 0; !ret && i < header->rank; i++)
		ret = pb_py_append(shape, PyLong_FromUnsignedLongLong(header->shape[i]));
	return Py_BuildValue("{sN sN si sI si si si sK sk sk}", "entries",
			     pb_py_checked(entries, ret), "shape", pb_py_checked(shape, ret),
			     "kind", header->kind, "bits", header->bits, "is_complex",
			     header->is_complex, "big_endian", header->big_endian, "is_packed",
			     header->is_packed, "channels", header->channels, "sample_size",
			     header->sample_size, "group_samples", header->group_samples);
}

PB_PY_FUNCTION(header_parse)
{
	struct physbuf_header *header = NULL;
	PyObject *result;
	const char *text;
	int ret;

	if (!PyArg_ParseTuple(args, "y", &text))
		return NULL;
	ret = physbuf_header_parse(&header, text);
	result = ret ? pb_py_raise(ret) : header_dict(header);
	physbuf_header_free(header);
	return result;
}

PB_PY_METHOD(ring_header, pb_ring_kind, ring)
{
	return PyBytes_FromString(physbuf_ring_header(ring->pointer, NULL) ?: "");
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
	return Py_BuildValue("(ii(NIiKKKKKKK)N(KKK))", info->writer, info->state,
			     pb_py_text(info->name), info->owner, info->writer_pid, info->size,
			     info->lead, info->position, info->frame_records, info->max_frame,
			     info->frames, info->missing, readers, info->estimated,
			     info->lead_exceeded, info->padding);
}

PB_PY_METHOD(ring_status, pb_ring_kind, ring)
{
	struct physbuf_ring_info info = { 0 };
	int ret;

	ret = WITHOUT_GIL(physbuf_ring_status(ring->pointer, &info));
	return ret ? pb_py_raise(ret) : status_tuple(&info);
}

static int add_status(const struct physbuf_ring_info *info, void *list)
{
	return pb_py_append(list, status_tuple(info));
}

PB_PY_FUNCTION(ring_list)
{
	PyObject *list = PyArg_ParseTuple(args, "") ? PyList_New(0) : NULL;

	return pb_py_checked(list, list ? physbuf_ring_list(add_status, list) : -ENOMEM);
}

static uint64_t read_counter(void *counter)
{
	return *(volatile uint64_t *)counter;
}

/* A library thread may read the position, so it comes from memory and not from Python code. */
PB_PY_METHOD(ring_watch, pb_ring_kind, ring)
{
	struct pb_view *counter;
	int ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_view, &counter))
		return NULL;
	if (counter->gpu >= 0 || counter->size != sizeof(uint64_t) ||
	    (uintptr_t)counter->data % sizeof(uint64_t))
		return PyErr_Format(PyExc_ValueError,
				    "the counter must be 8 aligned bytes of host memory");
	ret = PyList_Append(ring->owners, &counter->ob_base) ?:
		      WITHOUT_GIL(physbuf_ring_watch(ring->pointer, read_counter, counter->data));
	return pb_py_result(ret);
}
