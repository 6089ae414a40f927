/* SPDX-License-Identifier: MIT */
/* The extension's functions, with a table for each file. physbuf/_core.pyi has the signatures. */
#pragma once

#include "python/py_handle.h"

extern PyMethodDef pb_py_buffer_functions[];
extern PyMethodDef pb_py_copy_functions[];
extern PyMethodDef pb_py_dlpack_functions[];
extern PyMethodDef pb_py_feed_functions[];
extern PyMethodDef pb_py_file_functions[];
extern PyMethodDef pb_py_foreign_functions[];
extern PyMethodDef pb_py_fork_functions[];
extern PyMethodDef pb_py_reader_functions[];
extern PyMethodDef pb_py_ring_functions[];
extern PyMethodDef pb_py_writer_functions[];

extern const struct pb_handle_kind pb_ring_kind, pb_reader_kind;

/*
 * pb_py_span() - (view, position, offset, skipped) if @ret is 0, None after a timeout, and
 * otherwise an exception. It takes over @view.
 */
PyObject *pb_py_span(int ret, PyObject *view, const struct physbuf_span *span);
