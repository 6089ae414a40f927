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

/* The tuple of pb_py_frame(), if @reading is by frames. */
static int describe(struct pb_block *block, struct pb_reading *reading)
{
	if (!reading->block_size)
		block->frame = pb_py_frame(reading->reader, block->position);
	return reading->block_size || block->frame ? 0 : -1;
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
	block->skipped = span->skipped;
	if (!block->consumers || describe(block, reading))
		Py_CLEAR(object);
	return object;
}

static void block_dealloc(struct pb_block *block)
{
	Py_XDECREF(block->view);
	Py_XDECREF(block->consumers);
	Py_XDECREF(block->samples);
	Py_XDECREF(block->frame);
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
	MEMBER("_view", T_OBJECT_EX, view),
	MEMBER("_consumers", T_OBJECT_EX, consumers),
	MEMBER("_samples", T_OBJECT_EX, samples),
	MEMBER("_frame", T_OBJECT, frame),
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
