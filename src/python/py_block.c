/* SPDX-License-Identifier: MIT */
/*
 * The base class of physbuf.Block. A reader's block is made here in one step, which no signal
 * handler can interrupt, and which costs a fraction of a constructor in Python.
 */
#include "python/extension.h"

#include <structmember.h>

static PyTypeObject *block_type;

int pb_py_block_class(PyObject *object, void *out)
{
	*(PyObject **)out = object;
	if (PyType_Check(object) && PyType_IsSubtype((PyTypeObject *)object, block_type))
		return 1;
	PyErr_SetString(PyExc_TypeError, "expected a class of blocks");
	return 0;
}

PyObject *pb_py_frame(struct physbuf_reader *reader, uint64_t position)
{
	struct physbuf_frame frame = { 0 };
	int ret = physbuf_reader_frame(reader, position, &frame);

	if (ret)
		return pb_py_raise(ret);
	return Py_BuildValue("(KKLKKK)", frame.position, frame.size, frame.time_ns, frame.missing,
			     frame.tag, frame.missing_total);
}

/* None if it is unknown. The GIL keeps other threads from replacing the library's text. */
static PyObject *header_at(struct pb_reading *reading, uint64_t position)
{
	const char *text = NULL;
	int ret = physbuf_reader_header(reading->reader, position, NULL, &text,
					&reading->header_until);

	if (ret)
		return pb_py_result(ret == -ESTALE ? 0 : ret);
	if (!reading->header || strcmp(PyBytes_AsString(reading->header), text) != 0) {
		Py_XDECREF(reading->header);
		reading->header = PyBytes_FromString(text);
	}
	return Py_XNewRef(reading->header);
}

static PyObject *time_at(const struct pb_reading *reading, uint64_t position)
{
	int64_t time_ns;
	int ret = physbuf_reader_time(reading->reader, position, &time_ns);

	if (ret)
		return pb_py_result(ret == -ENODATA || ret == -ESTALE || ret == -EAGAIN ? 0 : ret);
	return PyLong_FromLongLong(time_ns);
}

static bool add_update(struct pb_block *block, struct pb_reading *reading, uint64_t position)
{
	PyObject *header = header_at(reading, position);
	PyObject *time_ns = header ? time_at(reading, position) : NULL;
	PyObject *update = Py_BuildValue("(KNN)", position - block->position, header, time_ns);

	if (update && !block->updates && !(block->updates = PyList_New(0)))
		Py_CLEAR(update);
	return !pb_py_append(block->updates, update);
}

/* The ring forgets all this once the span is released, and a block may be kept for ever. */
static bool describe(struct pb_block *block, struct pb_reading *reading, uint64_t end)
{
	uint64_t position = block->position;

	if (!(block->header = header_at(reading, position)) ||
	    !(block->time_ns = time_at(reading, position)))
		return false;
	while (reading->header_until > position && reading->header_until < end) {
		position = reading->header_until;
		if (!add_update(block, reading, position))
			return false;
	}
	return reading->block_size ||
	       (block->frame = pb_py_frame(reading->reader, block->position));
}

PyObject *pb_block_new(struct pb_reading *reading, const struct physbuf_span *span, PyObject *view)
{
	PyObject *object = view ? PyType_GenericAlloc((PyTypeObject *)reading->class, 0) : NULL;
	struct pb_block *block = (struct pb_block *)object;

	if (!block) {
		Py_XDECREF(view);
		return NULL;
	}
	block->view = view;
	block->samples = Py_NewRef(reading->samples);
	block->consumers = PyDict_New();
	block->position = span->position;
	block->offset = span->offset;
	block->span_size = span->size;
	block->skipped = span->skipped;
	if (!block->consumers || !describe(block, reading, span->position + span->size))
		Py_CLEAR(object);
	return object;
}

static void block_dealloc(struct pb_block *block)
{
	Py_XDECREF(block->view);
	Py_XDECREF(block->consumers);
	Py_XDECREF(block->samples);
	Py_XDECREF(block->frame);
	Py_XDECREF(block->header);
	Py_XDECREF(block->time_ns);
	Py_XDECREF(block->updates);
	pb_py_free(block);
}

#define MEMBER(name, type, member)                                     \
	{                                                              \
		name, type, offsetof(struct pb_block, member), 0, NULL \
	}

static PyMemberDef block_members[] = {
	MEMBER("position", T_ULONGLONG, position),
	MEMBER("offset", T_ULONG, offset),
	MEMBER("skipped", T_ULONGLONG, skipped),
	MEMBER("time_ns", T_OBJECT, time_ns),
	MEMBER("_span_size", T_ULONG, span_size),
	MEMBER("_view", T_OBJECT_EX, view),
	MEMBER("_consumers", T_OBJECT_EX, consumers),
	MEMBER("_samples", T_OBJECT_EX, samples),
	MEMBER("_frame", T_OBJECT, frame),
	MEMBER("_header", T_OBJECT, header),
	MEMBER("_updates", T_OBJECT, updates),
	{ 0 },
};

static PyType_Spec block_spec = {
	.name = "physbuf._core.Block",
	.basicsize = sizeof(struct pb_block),
	.flags = Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
	.slots = (PyType_Slot[]){ { Py_tp_dealloc, block_dealloc },
				  { Py_tp_members, block_members },
				  { 0 } },
};

int pb_py_add_blocks(PyObject *module)
{
	return pb_py_add_type(module, &block_type, &block_spec);
}
