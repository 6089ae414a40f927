/* SPDX-License-Identifier: MIT */
/* The default way to read: checked copies of a ring in host memory. */
#include "python/extension.h"

#include <stdatomic.h>

/*
 * One thread reads cold memory at about 7 GB/s, and the library uses more only from 2 MiB. So a
 * reader that is behind copies several blocks at once. They share that memory, and a block that is
 * kept keeps it all, so small ones are left out.
 */
#define AHEAD_SIZE (4 * MIB)
#define AHEAD_BLOCK_MIN (512 * KIB)

/* Giving up the GIL would take about as long as the copy. */
#define KEEP_GIL_MAX (8 * KIB)

static PyObject *copy_of(const void *data, size_t size)
{
	PyObject *view = pb_view_of_new_memory(size);
	void *copy;

	if (!view)
		return NULL;
	copy = ((struct pb_view *)view)->data;
	return pb_py_checked(view, size <= KEEP_GIL_MAX ?
					   physbuf_copy(copy, data, size) :
					   WITHOUT_GIL(physbuf_copy(copy, data, size)));
}

/* The size of @span, or of it and the published blocks after it if those are to be copied too. */
static size_t size_to_copy(const struct pb_handle *reader, const struct physbuf_span *span)
{
	const struct pb_reading *reading = &reader->reading;
	const struct pb_view *ring;
	uint64_t size;

	if (span->size < AHEAD_BLOCK_MIN || !reading->copies_ahead ||
	    span->size != reading->block_size)
		return span->size;
	ring = (struct pb_view *)PyList_GetItem(reader->owners, 0);
	size = MIN(reading->header_until - span->position, ring->size - span->offset);
	/* Only an acquire makes a card's bytes visible in memory that is not coherent. */
	if (size < AHEAD_SIZE || physbuf_flags(ring->buf) & PHYSBUF_NEEDS_SYNC ||
	    physbuf_cache_type(ring->buf) != PHYSBUF_CACHE_WRITE_BACK)
		return span->size;
	atomic_thread_fence(memory_order_acquire);
	return span->size > AHEAD_SIZE / 2 ? span->size : pb_round_down(AHEAD_SIZE, span->size);
}

/*
 * A copy of @span. A part that was copied ahead is as good: its bytes were published by then, so
 * the overrun check at its own release covers that copy too.
 */
static PyObject *copy_span(struct pb_handle *reader, const struct physbuf_span *span)
{
	struct pb_reading *reading = &reader->reading;
	struct pb_view *copy = reading->ahead, *part;
	size_t size;

	reading->ahead = NULL;
	if (!copy || reading->ahead_position != span->position || copy->size < span->size) {
		Py_XDECREF((PyObject *)copy);
		size = size_to_copy(reader, span);
		copy = (struct pb_view *)copy_of(span->data, size);
	}
	if (!copy || copy->size == span->size)
		return (PyObject *)copy;
	part = pb_view_part(copy, 0, span->size);
	reading->ahead = part ? pb_view_part(copy, span->size, copy->size - span->size) : NULL;
	reading->ahead_position = span->position + span->size;
	Py_DECREF((PyObject *)copy);
	return pb_py_checked((PyObject *)part, !reading->ahead);
}

int pb_reader_fetch_copy(struct pb_handle *reader, struct physbuf_span *span, int timeout_ms,
			 PyObject *ready)
{
	int ret = pb_reader_hold(reader, span, timeout_ms);
	PyObject *block, *view;

	if (ret)
		return ret;
	block = pb_block_new(&reader->reading, span, Py_NewRef(Py_None));
	view = block ? copy_span(reader, span) : NULL;
	if (view) {
		Py_DECREF(((struct pb_block *)block)->view);
		((struct pb_block *)block)->view = view;
	}
	ret = view ? pb_reader_release_copy(reader, block, ready) : -1;
	Py_XDECREF(block);
	return ret;
}
