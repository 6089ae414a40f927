/* SPDX-License-Identifier: MIT */
/* Opening buffers, and the calls that take one. A view stands for its part of the buffer. */
#include "python/extension.h"

int pb_py_buffer(PyObject *object, void *out)
{
	if (!pb_py_view(object, out))
		return 0;
	if ((*(struct pb_view **)out)->buf)
		return 1;
	PyErr_SetString(PyExc_TypeError, "this memory is not a buffer; use physbuf.wrap()");
	return 0;
}

size_t pb_view_offset(const struct pb_view *view)
{
	return (size_t)(view->data - (char *)physbuf_data(view->buf));
}

PyObject *pb_py_opened(int ret, struct physbuf *const *buf, PyObject *owner)
{
	PyObject *view;

	if (ret)
		return pb_py_raise(ret);
	view = pb_view_of_buffer(*buf, owner);
	physbuf_close(*buf);
	return view;
}

PB_PY_FUNCTION(buffer_open)
{
	struct physbuf *buf;
	const char *spec;

	if (!PyArg_ParseTuple(args, "y", &spec))
		return NULL;
	return pb_py_opened(WITHOUT_GIL(physbuf_open(&buf, spec)), &buf, NULL);
}

PB_PY_FUNCTION(buffer_open_fd)
{
	struct physbuf *buf;
	const char *options;
	int fd;

	if (!PyArg_ParseTuple(args, "iz", &fd, &options))
		return NULL;
	return pb_py_opened(WITHOUT_GIL(physbuf_open_fd(&buf, fd, options)), &buf, NULL);
}

PB_PY_FUNCTION(buffer_wrap)
{
	struct pb_view *view;
	struct physbuf *buf;
	const char *options;

	if (!PyArg_ParseTuple(args, "O&z", pb_py_view, &view, &options))
		return NULL;
	return pb_py_opened(WITHOUT_GIL(physbuf_wrap(&buf, view->data, view->size, options)), &buf,
			    &view->ob_base);
}

PB_PY_FUNCTION(buffer_unlink)
{
	const char *name;

	if (!PyArg_ParseTuple(args, "s", &name))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_unlink(name)));
}

static int add_name(const char *name, size_t size, void *list)
{
	return pb_py_append(list, Py_BuildValue("(Nk)", pb_py_text(name), size));
}

PB_PY_FUNCTION(buffer_list)
{
	PyObject *list = PyArg_ParseTuple(args, "") ? PyList_New(0) : NULL;

	return pb_py_checked(list, list ? physbuf_list(add_name, list) : -ENOMEM);
}

PB_PY_FUNCTION(buffer_properties)
{
	const struct physbuf *buf;
	struct pb_view *view;

	if (!PyArg_ParseTuple(args, "O&", pb_py_buffer, &view))
		return NULL;
	buf = view->buf;
	return Py_BuildValue("{ss sk sk sk si sI si sN si}", "source", physbuf_source(buf),
			     "offset", pb_view_offset(view), "held_size", physbuf_held_size(buf),
			     "page_size", physbuf_page_size(buf), "node", physbuf_node(buf),
			     "flags", physbuf_flags(buf), "cache", physbuf_cache_type(buf),
			     "cache_evidence", pb_py_text(physbuf_cache_evidence(buf)),
			     "cuda_state", physbuf_cuda_state(buf));
}

PB_PY_FUNCTION(buffer_prepare)
{
	struct pb_view *view;
	int gpu;

	if (!PyArg_ParseTuple(args, "O&i", pb_py_buffer, &view, &gpu))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_prepare(view->buf, gpu)));
}

static int find_extent(const struct pb_view *view, const char *device, size_t offset,
		       struct physbuf_extent *extent)
{
	offset += pb_view_offset(view);
	return device ? physbuf_bus_extent(view->buf, device, offset, extent) :
			physbuf_physical_extent(view->buf, offset, extent);
}

PB_PY_FUNCTION(buffer_extent)
{
	struct physbuf_extent extent;
	struct pb_view *view;
	const char *device;
	size_t offset;
	int ret;

	if (!PyArg_ParseTuple(args, "O&zO&", pb_py_buffer, &view, &device, pb_py_size, &offset))
		return NULL;
	if (offset >= view->size)
		return PyErr_Format(PyExc_IndexError, "offset %zu is outside %zu bytes", offset,
				    view->size);
	ret = WITHOUT_GIL(find_extent(view, device, offset, &extent));
	if (ret)
		return pb_py_raise(ret);
	return Py_BuildValue("(Kk)", (unsigned long long)extent.address,
			     (size_t)MIN(extent.size, view->size - offset));
}

PB_PY_FUNCTION(buffer_vfio_map)
{
	struct pb_view *view;
	const char *device;
	int container;
	uint64_t iova;

	if (!PyArg_ParseTuple(args, "O&siO&", pb_py_buffer, &view, &device, &container, pb_py_u64,
			      &iova))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_vfio_map(view->buf, device, container, iova)));
}

PB_PY_FUNCTION(buffer_export_dmabuf)
{
	struct pb_view *view;
	int fd, ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_buffer, &view))
		return NULL;
	ret = WITHOUT_GIL(physbuf_export_dmabuf(view->buf, &fd));
	return ret ? pb_py_raise(ret) : PyLong_FromLong(fd);
}

PB_PY_FUNCTION(buffer_gpu_pointer)
{
	struct pb_view *view;
	void *pointer;
	int gpu, ret;

	if (!PyArg_ParseTuple(args, "O&i", pb_py_buffer, &view, &gpu))
		return NULL;
	ret = WITHOUT_GIL(physbuf_gpu_pointer(view->buf, gpu, &pointer));
	return ret ? pb_py_raise(ret) : PyLong_FromVoidPtr((char *)pointer + pb_view_offset(view));
}

PB_PY_FUNCTION(buffer_host_view)
{
	struct pb_view *view;
	void *pointer;
	int ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_buffer, &view))
		return NULL;
	if (view->gpu < 0)
		return Py_NewRef(&view->ob_base);
	ret = WITHOUT_GIL(physbuf_host_pointer(view->buf, &pointer));
	if (ret)
		return pb_py_raise(ret);
	return pb_view_new(&(struct pb_view){ .data = (char *)pointer + pb_view_offset(view),
					      .size = view->size,
					      .gpu = -1,
					      .buf = view->buf,
					      .owner = &view->ob_base });
}

PB_PY_FUNCTION(buffer_sync)
{
	typeof(physbuf_sync_for_cpu) *call;
	struct pb_view *view;
	int for_cpu, direction;

	if (!PyArg_ParseTuple(args, "O&pi", pb_py_buffer, &view, &for_cpu, &direction))
		return NULL;
	call = for_cpu ? physbuf_sync_for_cpu : physbuf_sync_for_device;
	return pb_py_result(WITHOUT_GIL(call(view->buf, pb_view_offset(view), view->size,
					     (enum physbuf_direction)direction)));
}
