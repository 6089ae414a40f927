/* SPDX-License-Identifier: MIT */
/*
 * The owner of a ring, reader, feed or file. One thread may close it while another uses it: the
 * library's close then runs when that call returns. The GIL guards every member.
 */
#pragma once

#include "python/py_call.h"

struct pb_handle_kind {
	const char *name;
	int (*close)(void *pointer);
};

struct pb_handle {
	PyObject ob_base;
	const struct pb_handle_kind *kind;
	void *pointer;
	PyObject *owners; /* a list of what must outlive @pointer, or NULL */
	unsigned int users;
	unsigned int fork_depth;
	bool closed;

	/*
	 * The span that a reader holds, or a writer's newest claim until it is published. It is
	 * kept here so that an exception between two calls cannot lose it.
	 */
	struct physbuf_span span;
	bool has_span;

	size_t loans; /* a feed's blocks that have views */
};

/* pb_py_handle() - A converter for "O&". */
int pb_py_handle(PyObject *object, void *handle);

/* pb_handle_new() - Take over @pointer, even on failure, and take a reference to @owners. */
PyObject *pb_handle_new(const struct pb_handle_kind *kind, void *pointer, PyObject *owners);

/* pb_handle_is_usable() - Whether @handle is open, and belongs to this process. */
bool pb_handle_is_usable(const struct pb_handle *handle);

/* pb_handle_get() - Keep @handle open until pb_handle_put(). Raises, and returns -EBADF, if not. */
int pb_handle_get(struct pb_handle *handle, const struct pb_handle_kind *kind);

/* pb_handle_put() - Returns @ret, or if that is 0, the result of a close that had to wait. */
int pb_handle_put(struct pb_handle *handle, int ret);

/* Evaluate @call, which returns int and uses @handle->pointer, while @handle is kept open. */
#define WITH_HANDLE(handle, kind, call) (pb_handle_get(handle, kind) ?: pb_handle_put(handle, call))

/* The same, without the GIL. */
#define HANDLE_CALL(handle, kind, call) WITH_HANDLE(handle, kind, WITHOUT_GIL(call))

int pb_py_add_handles(PyObject *module);
