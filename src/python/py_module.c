/* SPDX-License-Identifier: MIT */
/* physbuf._core, the extension module. */
#include "python/py_functions.h"

#include "base/base.h"
#include "python/py_view.h"

PB_PY_FUNCTION(version)
{
	return PyArg_ParseTuple(args, "") ? pb_py_text(physbuf_version()) : NULL;
}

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

static PyMethodDef functions[] = {
	PB_PY_ENTRY(last_error),
	PB_PY_ENTRY(parse_size),
	PB_PY_ENTRY(version),
	{ 0 },
};

static PyMethodDef *const tables[] = {
	pb_py_buffer_functions, pb_py_copy_functions,	pb_py_dlpack_functions,
	pb_py_feed_functions,	pb_py_file_functions,	pb_py_foreign_functions,
	pb_py_fork_functions,	pb_py_reader_functions, pb_py_ring_functions,
	pb_py_writer_functions,
};

static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "physbuf._core", .m_size = -1,
				  .m_methods = functions };

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
	PyObject *module = PyModule_Create(&definition);
	int ret = !module || pb_py_add_views(module) || pb_py_add_handles(module);

	for (size_t i = 0; i < ARRAY_SIZE(tables) && !ret; i++)
		ret = PyModule_AddFunctions(module, tables[i]);
	if (ret)
		Py_CLEAR(module);
	return module;
}
