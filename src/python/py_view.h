/* SPDX-License-Identifier: MIT */
/* A view is a range of memory that stays valid for as long as the view exists. It has no close. */
#pragma once

#include "python/py_call.h"

#include <sys/queue.h>

struct pb_view {
	PyObject ob_base;
	char *data;
	size_t size;
	int gpu; /* or -1 for host memory */
	bool readonly;
	struct physbuf *buf; /* a reference to the buffer that contains it, or NULL */
	PyObject *owner;     /* whatever else keeps the memory valid, or NULL */

	LIST_ENTRY(pb_view) link; /* in pb_exported_views, if link.le_prev is set */
};

/* The views that another library uses through a bare pointer. Guarded by the GIL. */
extern LIST_HEAD(pb_view_list, pb_view) pb_exported_views;

/* pb_py_view() - A converter for "O&", which also rejects a buffer that a child inherited. */
int pb_py_view(PyObject *object, void *out);

/* pb_py_writable_view() - The same, and it rejects read-only memory. */
int pb_py_writable_view(PyObject *object, void *out);

/* pb_view_new() - A view of memory that is in no buffer. It takes a reference to @owner. */
PyObject *pb_view_new(void *data, size_t size, int gpu, bool readonly, PyObject *owner);

/* pb_view_of_buffer() - A view of all of @buf. It takes a reference to both arguments. */
PyObject *pb_view_of_buffer(struct physbuf *buf, PyObject *owner);

/* pb_view_of_span() - A view of @span, with a reference to the buffer or mirror that it is in. */
PyObject *pb_view_of_span(const struct physbuf_span *span, bool readonly, PyObject *owner);

/* pb_view_export() - A new view of the same memory, which is listed in pb_exported_views. */
PyObject *pb_view_export(struct pb_view *view);

int pb_py_add_views(PyObject *module);
