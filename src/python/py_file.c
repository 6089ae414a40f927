/* SPDX-License-Identifier: MIT */
/* File transfers. */
#include "python/extension.h"

static int close_file(void *file)
{
	return physbuf_file_close(file);
}

static const struct pb_handle_kind file_kind = { "file", .close = close_file };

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

PB_PY_METHOD(file_write, file_kind, file)
{
	struct pb_view *src;

	if (!PyArg_ParseTuple(args, "O&", pb_py_view, &src))
		return NULL;
	return pb_py_result(
		WITHOUT_GIL(physbuf_file_write(file->pointer, src->data, src->size, NULL)));
}

PB_PY_METHOD(file_read, file_kind, file)
{
	struct pb_view *dst;
	size_t done = 0;
	int ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_writable_view, &dst))
		return NULL;
	ret = WITHOUT_GIL(physbuf_file_read(file->pointer, dst->data, dst->size, &done));
	return ret && ret != -ENODATA ? pb_py_raise(ret) : PyLong_FromSize_t(done);
}

PB_PY_METHOD(file_seek, file_kind, file)
{
	uint64_t offset;

	if (!PyArg_ParseTuple(args, "O&", pb_py_u64, &offset))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_file_seek(file->pointer, offset)));
}

PB_PY_METHOD(file_sync, file_kind, file)
{
	return pb_py_result(WITHOUT_GIL(physbuf_file_sync(file->pointer)));
}

PB_PY_METHOD(file_route, file_kind, file)
{
	/* A transfer in another thread rewrites the text. */
	return pb_py_text(file->users == 1 ? physbuf_file_route(file->pointer) : "");
}
