/* SPDX-License-Identifier: MIT */
/* physbuf._core, the extension module. */
#include "python/extension.h"

PB_PY_FUNCTION(last_error)
{
	return PyArg_ParseTuple(args, "") ? pb_py_text(physbuf_error()) : NULL;
}

PB_PY_FUNCTION(parse_size)
{
	const char *what, *text;
	uint64_t size;
	int ret;

	if (!PyArg_ParseTuple(args, "ss", &what, &text))
		return NULL;
	ret = pb_parse_size(what, text, &size);
	return ret ? pb_py_raise(ret) : PyLong_FromUnsignedLongLong(size);
}

/* A list of (name, value) for the items of a spec. An item without "=" has the value None. */
PB_PY_FUNCTION(spec_items)
{
	struct pb_items items;
	const char *spec;
	PyObject *list = PyArg_ParseTuple(args, "y", &spec) ? PyList_New(0) : NULL;
	int ret = list ? pb_items_begin(&items, spec) : -ENOMEM;

	for (char *name; !ret && items.next && !(ret = pb_items_next(&items, &name));) {
		const char *value = pb_item_split(name, '=');

		ret = pb_py_append(list,
				   Py_BuildValue("(NN)", pb_py_text(name), pb_py_text(value)));
	}
	return pb_py_checked(list, ret);
}

/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*): the linker's names for a section's bounds */
extern PyMethodDef *__start_pb_py_functions[], *__stop_pb_py_functions[];

static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "physbuf._core", .m_size = -1 };

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
	PyObject *module = PyModule_Create(&definition);
	int ret = !module || pb_py_add_views(module) || pb_py_add_handles(module) ||
		  pb_py_add_blocks(module) || pb_py_add_endpoints(module) ||
		  pb_py_add_iterator(module) ||
		  PyModule_AddStringConstant(module, "version", physbuf_version());

	for (PyMethodDef **each = __start_pb_py_functions; each != __stop_pb_py_functions; each++)
		ret = ret ?: PyModule_AddFunctions(module, *each);
	if (ret)
		Py_CLEAR(module);
	return module;
}
