/* SPDX-License-Identifier: MIT */
/*
 * A reader gets frames one at a time, and a small one is copied on one thread. So where frames lie
 * side by side and many are waiting, one copy takes the next ones too. Each is still acquired and
 * checked in its turn, which is after its copy.
 */
#include "stream/pump_out.h"

/* Without the cache synchronization and the barriers of an acquire, other memory could be stale. */
static bool is_coherent(const struct pb_tap *tap)
{
	return tap->is_cached &&
	       !(physbuf_flags(physbuf_ring_buffer(tap->ring)) & PHYSBUF_NEEDS_SYNC);
}

/* A batch of adjacent frames comes before each attempt, which bounds what is copied in vain. */
static size_t choose_size(struct pb_copy_ahead *ahead, const struct pb_tap *tap,
			  const struct pb_stream_sink *sink, const struct physbuf_span *span)
{
	struct physbuf_ring_info info;
	size_t size;

	if (tap->block || !sink->keeps_space || ahead->run < sink->batch_size)
		return span->size;
	if (!is_coherent(tap) || physbuf_ring_status(tap->ring, &info) ||
	    info.position - span->position < sink->batch_size) {
		ahead->run = 0;
		return span->size;
	}
	size = (size_t)MIN(sink->batch_size, info.size - span->offset);
	return span->size > size / 2 ? span->size : size;
}

int pb_copy_ahead(struct pb_copy_ahead *ahead, const struct pb_tap *tap, struct pb_output *output,
		  const struct physbuf_span *span, char **copy)
{
	size_t size = span->size;
	void *space;
	int ret;

	if (span->position != ahead->position)
		ahead->run = ahead->left = 0;
	if (ahead->left < span->size) {
		ahead->left = 0;
		size = choose_size(ahead, tap, output->sink, span);
	}
	ret = output->sink->reserve(output, size, &space);
	if (ret)
		return ret;
	if (ahead->left && space != ahead->space)
		ahead->run = ahead->left = 0;
	if (!ahead->left) {
		ret = pb_tap_copy(tap, space, span->data, size);
		ahead->left = size;
	}
	*copy = space;
	ahead->position = span->position + span->size;
	ahead->space = *copy + span->size;
	ahead->left -= span->size;
	ahead->run += span->size;
	return ret;
}
