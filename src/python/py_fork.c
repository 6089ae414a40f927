/* SPDX-License-Identifier: MIT */
/*
 * Arrays in a forked child.
 *
 * The library keeps its memory from children with MADV_DONTFORK, but an array is a bare pointer and
 * would fault there. So during os.fork(), and only then, buffers that have an array are inherited.
 * Shared memory is then shared, and private memory is copied on write. The kernel gives the child
 * its copy of a pinned page at once, so a page that a device or a GPU knows never moves.
 */
#include "python/py_functions.h"

#include <sys/mman.h>

#include "buffer/buffer.h"
#include "python/py_view.h"

static PyObject *inherited; /* a dict with a view of each buffer that a child will inherit */
static unsigned int forks;  /* that are under way; the hooks of several threads can interleave */

static bool is_copied_at_fork(const struct physbuf *buf)
{
	return buf->mem.allocated && buf->mem.fd < 0 && !strcmp(physbuf_source(buf), "anon") &&
	       (buf->mem.pin || physbuf_cuda_state(buf) == PHYSBUF_CUDA_REGISTERED);
}

/* A PFN mapping rejects MADV_DOFORK, but is inherited anyway unless it is a mirror mapping. */
static int let_child_inherit(struct pb_view *view, size_t *copied)
{
	const struct pb_memory *mem = &view->buf->mem;
	PyObject *key = PyLong_FromVoidPtr(view->buf);
	int ret = key ? PyDict_Contains(inherited, key) : -1;

	if (!ret && mem->guard && !madvise(mem->map, mem->map_size, MADV_DOFORK)) {
		ret = PyDict_SetItem(inherited, key, &view->ob_base);
		if (is_copied_at_fork(view->buf))
			*copied += mem->map_size;
	}
	Py_XDECREF(key);
	return ret < 0 ? ret : 0;
}

/* Returns the number of bytes that the fork will have to copy. */
PB_PY_FUNCTION(before_fork)
{
	struct pb_view *view;
	size_t copied = 0;

	if (!PyArg_ParseTuple(args, "") || (!inherited && !(inherited = PyDict_New())))
		return NULL;
	forks++;
	for (view = LIST_FIRST(&pb_exported_views); view; view = LIST_NEXT(view, link))
		if (let_child_inherit(view, &copied))
			return NULL;
	return PyLong_FromSize_t(copied);
}

/* In a child the handle is of no use. Once it is unlisted, its arrays are pageable memory. */
static void finish_fork(struct physbuf *buf, bool in_child)
{
	if (!in_child)
		pb_map_dontfork(&buf->mem);
	else if (!pb_memory_is_uncached(&buf->mem))
		pb_registry_remove(buf);
}

PB_PY_FUNCTION(after_fork)
{
	PyObject *view;
	int in_child;

	if (!PyArg_ParseTuple(args, "p", &in_child))
		return NULL;
	forks = in_child || !forks ? 0 : forks - 1;
	if (!forks && inherited) {
		for (Py_ssize_t i = 0; PyDict_Next(inherited, &i, NULL, &view);)
			finish_fork(((struct pb_view *)view)->buf, in_child);
		Py_CLEAR(inherited);
	}
	Py_RETURN_NONE;
}

PyMethodDef pb_py_fork_functions[] = {
	PB_PY_ENTRY(after_fork),
	PB_PY_ENTRY(before_fork),
	{ 0 },
};
