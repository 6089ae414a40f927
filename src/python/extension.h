/* SPDX-License-Identifier: MIT */
/*
 * physbuf._core, the extension. It makes every call memory-safe, whatever its arguments and
 * whatever other threads do. The package in physbuf/ adds names, defaults and waits that a signal
 * can end. The GIL guards every member of the structs below.
 */
#pragma once

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <sys/queue.h>

#include "base/base.h"

/* Make a call that returns int, while other Python threads run. */
#define WITHOUT_GIL(call)                                     \
	({                                                    \
		PyThreadState *thread_ = PyEval_SaveThread(); \
		int result_ = (call);                         \
                                                              \
		PyEval_RestoreThread(thread_);                \
		result_;                                      \
	})

/*
 * Define a function of the module; physbuf/_core.pyi has the signatures. The linker collects them
 * in one section. Each takes a tuple, which keeps its arguments alive.
 */
#define PB_PY_FUNCTION(name)                                                                 \
	static PyObject *name(PyObject *module, PyObject *args);                             \
	__attribute__((used, section("pb_py_functions"))) static PyMethodDef *name##_entry = \
		(PyMethodDef[]){ { #name, name, METH_VARARGS, NULL }, { 0 } };               \
	static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)

/* pb_py_raise() - Raise OSError for the negative errno @ret, unless an exception is already set. */
PyObject *pb_py_raise(int ret);

/* pb_py_result() - None if @ret is 0, and otherwise pb_py_raise(). */
PyObject *pb_py_result(int ret);

/* pb_py_checked() - @result if @ret is 0. Otherwise it drops @result, if any, and raises. */
PyObject *pb_py_checked(PyObject *result, int ret);

/* pb_py_text() - A str of @text, which may be NULL for None, or hold any bytes. */
PyObject *pb_py_text(const char *text);

/* pb_py_append() - Append @item, which may be NULL after an error, to @list and drop it. */
int pb_py_append(PyObject *list, PyObject *item);

/* Converters for "O&". Unlike "K", they raise OverflowError for a value that is out of range. */
int pb_py_u64(PyObject *object, void *u64);
int pb_py_size(PyObject *object, void *size);
int pb_py_uint(PyObject *object, void *number); /* it saturates at UINT_MAX */
int pb_py_pointer(PyObject *object, void *pointer);

/* pb_py_add_type() - Create a type from @spec, store it at @type and add it to @module. */
int pb_py_add_type(PyObject *module, PyTypeObject **type, PyType_Spec *spec);

/* pb_py_free() - The last step of a tp_dealloc. */
void pb_py_free(void *object);

/* A view is a range of memory that stays valid for as long as the view exists. It has no close. */
struct pb_view {
	PyObject ob_base;
	char *data;
	size_t size;
	int gpu; /* or -1 for host memory */
	bool readonly;
	struct physbuf *buf;	 /* the buffer that contains it, or NULL */
	bool owns_buf;		 /* otherwise @base or @owner leads to the view that does */
	unsigned int fork_depth; /* of the process that opened @buf */
	struct pb_view *base;	 /* the view that it is a part of, or NULL */
	PyObject *owner;	 /* whatever else keeps the memory valid, or NULL */
	PyObject *weak_references;
	struct CUstream_st *only_stream; /* the one that its feed waits for, or NULL */
	PyObject *feed;			 /* that feed's handle, which @owner keeps */

	LIST_ENTRY(pb_view) link; /* in pb_exported_views, if link.le_prev is set */
};

/* The views that another library uses through a bare pointer. */
extern LIST_HEAD(pb_view_list, pb_view) pb_exported_views;

/* pb_py_view() - A converter for "O&", which also rejects a buffer that a child inherited. */
int pb_py_view(PyObject *object, void *out);

/* pb_py_writable_view() - The same, and it rejects read-only memory. */
int pb_py_writable_view(PyObject *object, void *out);

/* pb_py_buffer() - The same as pb_py_view(), and it rejects memory that is in no buffer. */
int pb_py_buffer(PyObject *object, void *out);

/* pb_view_offset() - Where @view starts in its buffer. */
size_t pb_view_offset(const struct pb_view *view);

/* pb_py_opened() - A view that takes over *@buf if @ret is 0, and otherwise an exception. */
PyObject *pb_py_opened(int ret, struct physbuf *const *buf, PyObject *owner);

/* pb_view_new() - A view with the members of @like. It takes a reference to the owner. */
PyObject *pb_view_new(const struct pb_view *like);

/* pb_view_of_buffer() - A view of all of @buf. It takes a reference to both arguments. */
PyObject *pb_view_of_buffer(struct physbuf *buf, PyObject *owner);

/* pb_view_part() - A view of the @size bytes at @offset, which must be inside @whole. */
struct pb_view *pb_view_part(struct pb_view *whole, size_t offset, size_t size);

/* pb_view_of_new_memory() - A view of @size new bytes, which are not cleared. */
PyObject *pb_view_of_new_memory(size_t size);

/* pb_view_of_span() - A view of @span. @owner keeps the list @mappings, which gets its buffer. */
PyObject *pb_view_of_span(const struct physbuf_span *span, bool readonly, PyObject *mappings,
			  PyObject *owner);

/* pb_view_export() - A new view of the same memory, which is listed in pb_exported_views. */
PyObject *pb_view_export(struct pb_view *view);

/* pb_view_of_memoryview() - A view of @memory, which nothing else may release, and its format. */
PyObject *pb_view_of_memoryview(PyObject *memory, const char **format);

struct pb_dlpack_type {
	int code, bits;
};

/* pb_view_of_dlpack() - A view of the tensor in @capsule, and the type of its elements. */
PyObject *pb_view_of_dlpack(PyObject *capsule, bool readonly, struct pb_dlpack_type *type);

/* pb_py_is_memory() - Whether @object is a physbuf.Memory. */
bool pb_py_is_memory(PyObject *object);

int pb_py_add_views(PyObject *module);

/* The objects of those names in physbuf/_foreign.py, _elements.py and _stream.py. */
extern struct pb_py_hooks {
	PyObject *shortcuts, *bytes;
	PyObject *find, *of_format, *of_dlpack, *check, *current;
} pb_py_hooks;

#define PB_LEGACY_STREAM ((struct CUstream_st *)1)
#define PB_PER_THREAD_STREAM ((struct CUstream_st *)2)

/*
 * A default stream is that of @gpu. As a waiter, a NULL @handle is the calling thread, for a call
 * that is itself ordered after the legacy stream of @gpu, unless that is -1.
 */
struct pb_py_stream {
	int gpu;
	struct CUstream_st *handle;
};

#define PB_THIS_THREAD ((struct pb_py_stream){ -1, NULL })
#define PB_NO_EVENT 1

static inline bool pb_py_is_default(struct pb_py_stream stream)
{
	return (uintptr_t)stream.handle <= (uintptr_t)PB_PER_THREAD_STREAM;
}

bool pb_py_same_stream(struct pb_py_stream one, struct pb_py_stream other);

/* pb_py_wait() - Make @waiter wait for @event. It needs no GIL. */
int pb_py_wait(struct physbuf_event *event, struct pb_py_stream waiter);

/* pb_follow_stream() - Make @waiter wait for @other. Returns PB_NO_EVENT if that is capturing. */
int pb_follow_stream(struct pb_py_stream other, struct pb_py_stream waiter);

/* pb_follow_consumers() - Follow the libraries that have @view, where they are and took it. */
int pb_follow_consumers(const struct pb_view *view, PyObject *consumers,
			struct pb_py_stream waiter);

/* pb_add_copy() - List the copy that was just queued on @stream, which @owner keeps valid. */
int pb_add_copy(struct pb_view *dst, struct pb_view *src, struct pb_py_stream stream,
		PyObject *owner);

/* pb_reap_copies() - Let go of the copies that have completed, or in a forked child of @all. */
void pb_reap_copies(bool all);

/* pb_follow_copies() - Follow the listed copies that conflict with a use of those bytes. */
int pb_follow_copies(const void *data, size_t size, bool writes, struct pb_py_stream waiter);

/*
 * pb_dlpack_exchange() - A capsule of @array, from the table of C functions that its type has.
 *
 * *@producer is the stream that is working on it, with a NULL handle for host memory.
 */
PyObject *pb_dlpack_exchange(PyObject *table, PyObject *array, struct pb_py_stream *producer,
			     bool *is_complex);

/* One side of a copy. */
struct pb_py_endpoint {
	PyObject ob_base;
	struct pb_view *view;
	PyObject *elements;
	PyObject
		*consumers; /* true if other libraries have it; on a GPU, a dict of their streams */
};

/* pb_py_endpoint() - A GPU array's library makes @stream, or the legacy one, wait for its work. */
struct pb_py_endpoint *pb_py_endpoint(PyObject *array, struct CUstream_st *stream);

/* pb_py_check_elements() - Raise TypeError unless the elements agree. @what has those of @dst. */
int pb_py_check_elements(const char *what, PyObject *dst, PyObject *src);

/* pb_py_order() - Follow all the work that is queued on @endpoint. Reap the copies first. */
int pb_py_order(const struct pb_py_endpoint *endpoint, bool writes, struct pb_py_stream waiter);

int pb_py_add_endpoints(PyObject *module);

/* pb_py_converter() - A converter for "O&", from a capsule to its struct physbuf_converter. */
int pb_py_converter(PyObject *object, void *out);

/* How a reader, or its feed, makes blocks. */
struct pb_reading {
	struct physbuf_reader *reader;
	size_t block_size;     /* or 0 for frames */
	size_t max_blocks;     /* in one span */
	int copies_ahead;      /* whether it may */
	PyObject *class;       /* of the blocks */
	PyObject *samples;     /* their layout */
	PyObject *header;      /* the last one's text, which the next shares if it can; or NULL */
	uint64_t header_until; /* a published position up to which that is in force */

	bool is_lent; /* the held span has been made a block that is read in place */

	/* A copy of published bytes that no span has covered yet, or NULL. */
	struct pb_view *ahead;
	uint64_t ahead_position;
};

struct pb_block {
	PyObject ob_base;
	uint64_t position, skipped;
	size_t offset, span_size;
	PyObject *view, *consumers, *samples;
	PyObject *frame;   /* from pb_py_frame(), or NULL */
	PyObject *header;  /* the text at its first byte, or None if that is unknown */
	PyObject *time_ns; /* of that byte, or None */
	PyObject *updates; /* a list of (offset, header, time_ns) for its later segments, or NULL */
};

/* pb_block_new() - The block of @span, which is held. It takes over @view, which may be NULL. */
PyObject *pb_block_new(struct pb_reading *reading, const struct physbuf_span *span, PyObject *view);

/* pb_py_frame() - The members of the record of the frame at @position, as a tuple. */
PyObject *pb_py_frame(struct physbuf_reader *reader, uint64_t position);

/* pb_py_block_class() - A converter for "O&", which takes a subclass of _core.Block. */
int pb_py_block_class(PyObject *object, void *out);

int pb_py_add_blocks(PyObject *module);

struct pb_handle_kind {
	const char *name;
	int (*close)(void *pointer);
	bool is_feed;
};

extern PyTypeObject *pb_handle_type;

/*
 * The owner of a ring, reader, feed, file, event or device. One thread may close it while another
 * uses it: the library's close then runs when that call returns.
 */
struct pb_handle {
	PyObject ob_base;
	const struct pb_handle_kind *kind;
	void *pointer;
	PyObject *owners; /* a list of the views that must outlive @pointer, or NULL */
	unsigned int users;
	unsigned int fork_depth;
	bool closed;

	/*
	 * The span that a reader holds or a feed has yet to hand out, or a writer's newest claim
	 * until it is published. It is kept here so that no exception can lose it.
	 */
	struct physbuf_span span;
	bool has_span;
	uint64_t published;	  /* by a writer, or queued to be */
	uint64_t writes, flushed; /* counts of those that were queued, and that have surely ended */
	struct pb_reading reading;
};

extern const struct pb_handle_kind pb_ring_kind, pb_reader_kind, pb_feed_kind;

/* pb_handle_new() - Take over @pointer and @owners, even on failure or after an exception. */
PyObject *pb_handle_new(const struct pb_handle_kind *kind, void *pointer, PyObject *owners);

bool pb_handle_is(const struct pb_handle_kind *kind, PyObject *object);

/* pb_handle_enter() - Keep @object, a handle of @kind, open until pb_handle_leave(), or raise. */
struct pb_handle *pb_handle_enter(const struct pb_handle_kind *kind, PyObject *object);

/* pb_handle_leave() - Returns @result, unless a close that had to wait for this call fails. */
PyObject *pb_handle_leave(struct pb_handle *handle, PyObject *result);

/* pb_handle_call() - Call @method with the first of @args, which is kept open, and the others. */
PyObject *pb_handle_call(const struct pb_handle_kind *kind, PyObject *args,
			 PyObject *(*method)(struct pb_handle *handle, PyObject *args));

/* Define a function whose first argument is an open handle of @kind, which it calls @self. */
#define PB_PY_METHOD(name, kind, self)                                  \
	static PyObject *name##_method(struct pb_handle *, PyObject *); \
	PB_PY_FUNCTION(name)                                            \
	{                                                               \
		return pb_handle_call(&(kind), args, name##_method);    \
	}                                                               \
	static PyObject *name##_method(struct pb_handle *(self),        \
				       __attribute__((unused)) PyObject *args)

/* pb_handle_keep() - Keep what @view wraps until @handle is closed, as a reference cannot. */
int pb_handle_keep(struct pb_handle *handle, struct pb_view *view);

/* pb_handle_set_reading() - Give @handle, which may be NULL, a copy of @reading. Returns it. */
PyObject *pb_handle_set_reading(PyObject *handle, const struct pb_reading *reading);

/* pb_handle_is_usable() - Whether @handle is open, and belongs to this process. */
bool pb_handle_is_usable(const struct pb_handle *handle);

int pb_py_add_handles(PyObject *module);

/* pb_is_closed_feed() - Whether @object is the handle of a feed whose stream may be gone. */
static inline bool pb_is_closed_feed(PyObject *object)
{
	const struct pb_handle *handle = (struct pb_handle *)object;

	return Py_TYPE(object) == pb_handle_type && handle->kind->is_feed && handle->closed;
}

/* pb_py_no_span() - For an acquire that failed with @ret: None after a timeout, or an exception. */
PyObject *pb_py_no_span(int ret, const struct physbuf_span *span);

/*
 * pb_reader_hold() - Make @reader hold a span, which stays in the handle until it is released.
 *
 * *@span is that span, or after a failure what the library says. A poll keeps the GIL.
 */
int pb_reader_hold(struct pb_handle *reader, struct physbuf_span *span, int timeout_ms);

/* pb_reader_release_copy() - Release the span, and add @block, its copy, to @ready if intact. */
int pb_reader_release_copy(struct pb_handle *reader, PyObject *block, PyObject *ready);

/*
 * Add the next block to the list @ready, where an exception from a signal handler cannot lose it.
 * A copy that was overwritten is left out, and a block in place first releases the one before it.
 * After a failure, *@span is for pb_py_no_span().
 */
typedef int pb_fetch(struct pb_handle *reader, struct physbuf_span *span, int timeout_ms,
		     PyObject *ready);
pb_fetch pb_reader_fetch_copy, pb_reader_fetch_in_place, pb_feed_fetch;

int pb_py_add_iterator(PyObject *module);
