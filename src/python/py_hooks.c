/* SPDX-License-Identifier: MIT */
/* What the package knows about other libraries and about types, for the extension to call. */
#include "python/extension.h"

struct pb_py_hooks pb_py_hooks;

PB_PY_FUNCTION(set_hooks)
{
	struct pb_py_hooks hooks;

	if (!PyArg_ParseTuple(args, "O!OOOOOO", &PyDict_Type, &hooks.shortcuts, &hooks.bytes,
			      &hooks.find, &hooks.of_format, &hooks.of_dlpack, &hooks.check,
			      &hooks.current))
		return NULL;
	Py_INCREF(args); /* for good */
	pb_py_hooks = hooks;
	Py_RETURN_NONE;
}
