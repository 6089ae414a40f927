/* SPDX-License-Identifier: MIT */
/*
 * Arrays in a forked child.
 *
 * The library keeps its memory from children, but an array is a bare pointer and would fault there.
 * So during os.fork(), and only then, buffers that have an array are inherited.
 */
#include "python/extension.h"

static PyObject *inherited; /* a dict with a view of each buffer that a child will inherit */
static unsigned int forks;  /* that are under way; the hooks of several threads can interleave */

static int let_child_inherit(struct pb_view *view, size_t *total)
{
	PyObject *key = PyLong_FromVoidPtr(view->buf);
	int ret = key ? PyDict_Contains(inherited, key) : -1;
	size_t copy_size;

	if (!ret && !physbuf_set_inherit(view->buf, true, &copy_size)) {
		ret = PyDict_SetItem(inherited, key, &view->ob_base);
		*total += copy_size;
	}
	Py_XDECREF(key);
	return ret < 0 ? ret : 0;
}

/* The hooks run no Python code, in which Ctrl-C would leave a child without its memory. */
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
	if (copied && PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
				       "fork has to copy %zu bytes of pinned, unnamed buffers, "
				       "because arrays use them; open them with name= to share "
				       "them instead",
				       copied))
		return NULL;
	Py_RETURN_NONE;
}

PB_PY_FUNCTION(after_fork)
{
	PyObject *view;
	int in_child;

	if (!PyArg_ParseTuple(args, "p", &in_child))
		return NULL;
	if (in_child)
		pb_reap_copies(true);
	forks = in_child || !forks ? 0 : forks - 1;
	if (!forks && inherited) {
		for (Py_ssize_t i = 0; !in_child && PyDict_Next(inherited, &i, NULL, &view);)
			physbuf_set_inherit(((struct pb_view *)view)->buf, false, NULL);
		Py_CLEAR(inherited);
	}
	Py_RETURN_NONE;
}
