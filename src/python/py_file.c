/* SPDX-License-Identifier: MIT */
/* File transfers. */
#include "python/py_functions.h"

#include "python/py_view.h"

static int close_file(void *file)
{
	return physbuf_file_close(file);
}

static const struct pb_handle_kind file_kind = { "file", close_file };

PB_PY_FUNCTION(file_open)
{
	struct physbuf_file *file;
	const char *path;
	int flags, ret;

	if (!PyArg_ParseTuple(args, "yi", &path, &flags))
		return NULL;
	ret = WITHOUT_GIL(physbuf_file_open(&file, path, flags));
	return ret ? pb_py_raise(ret) : pb_handle_new(&file_kind, file, NULL);
}

PB_PY_FUNCTION(file_open_fd)
{
	struct physbuf_file *file;
	int fd, ret;

	if (!PyArg_ParseTuple(args, "i", &fd))
		return NULL;
	ret = WITHOUT_GIL(physbuf_file_open_fd(&file, fd));
	return ret ? pb_py_raise(ret) : pb_handle_new(&file_kind, file, NULL);
}

PB_PY_FUNCTION(file_write)
{
	struct pb_handle *file;
	struct pb_view *src;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_handle, &file, pb_py_view, &src))
		return NULL;
	return pb_py_result(HANDLE_CALL(
		file, &file_kind, physbuf_file_write(file->pointer, src->data, src->size, NULL)));
}

PB_PY_FUNCTION(file_read)
{
	struct pb_handle *file;
	struct pb_view *dst;
	size_t done = 0;
	int ret;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_handle, &file, pb_py_writable_view, &dst))
		return NULL;
	ret = HANDLE_CALL(file, &file_kind,
			  physbuf_file_read(file->pointer, dst->data, dst->size, &done));
	return ret && ret != -ENODATA ? pb_py_raise(ret) : PyLong_FromSize_t(done);
}

PB_PY_FUNCTION(file_seek)
{
	struct pb_handle *file;
	uint64_t offset;

	if (!PyArg_ParseTuple(args, "O&O&", pb_py_handle, &file, pb_py_u64, &offset))
		return NULL;
	return pb_py_result(
		HANDLE_CALL(file, &file_kind, physbuf_file_seek(file->pointer, offset)));
}

PB_PY_FUNCTION(file_sync)
{
	struct pb_handle *file;

	if (!PyArg_ParseTuple(args, "O&", pb_py_handle, &file))
		return NULL;
	return pb_py_result(HANDLE_CALL(file, &file_kind, physbuf_file_sync(file->pointer)));
}

PB_PY_FUNCTION(file_route)
{
	struct pb_handle *file;
	PyObject *route;

	if (!PyArg_ParseTuple(args, "O&", pb_py_handle, &file) || pb_handle_get(file, &file_kind))
		return NULL;
	/* A transfer in another thread rewrites the text. */
	route = pb_py_text(file->users == 1 ? physbuf_file_route(file->pointer) : "");
	pb_handle_put(file, 0);
	return route;
}

PyMethodDef pb_py_file_functions[] = {
	PB_PY_ENTRY(file_open),	 PB_PY_ENTRY(file_open_fd),
	PB_PY_ENTRY(file_read),	 PB_PY_ENTRY(file_route),
	PB_PY_ENTRY(file_seek),	 PB_PY_ENTRY(file_sync),
	PB_PY_ENTRY(file_write), { 0 },
};
