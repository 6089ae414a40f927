/* SPDX-License-Identifier: MIT */
/* PCI devices. */
#include "python/extension.h"

static int close_device(void *device)
{
	physbuf_device_close(device);
	return 0;
}

static const struct pb_handle_kind device_kind = { "device", .close = close_device };

PB_PY_FUNCTION(device_open)
{
	struct physbuf_device *device;
	const char *pci;
	int ret;

	if (!PyArg_ParseTuple(args, "s", &pci))
		return NULL;
	ret = WITHOUT_GIL(physbuf_device_open(&device, pci));
	return ret ? pb_py_raise(ret) : pb_handle_new(&device_kind, device, PyList_New(0));
}

PB_PY_METHOD(device_bar, device_kind, device)
{
	struct physbuf *registers;
	unsigned int bar;

	if (!PyArg_ParseTuple(args, "O&", pb_py_uint, &bar))
		return NULL;
	return pb_py_opened(WITHOUT_GIL(physbuf_device_bar(device->pointer, bar, &registers)),
			    &registers, NULL);
}

PB_PY_METHOD(device_map, device_kind, device)
{
	struct pb_view *view;

	if (!PyArg_ParseTuple(args, "O&", pb_py_buffer, &view) || pb_handle_keep(device, view))
		return NULL;
	return pb_py_result(WITHOUT_GIL(physbuf_device_map(device->pointer, view->buf)));
}

PB_PY_METHOD(device_irq, device_kind, device)
{
	unsigned int vector;
	int fd = -1, ret;

	if (!PyArg_ParseTuple(args, "O&", pb_py_uint, &vector))
		return NULL;
	ret = WITHOUT_GIL(physbuf_device_irq(device->pointer, vector, &fd));
	return ret ? pb_py_raise(ret) : PyLong_FromLong(fd);
}
