/* SPDX-License-Identifier: MIT */
/*
 * A buffer of pageable memory that is marked as I/O memory, to test the copy routes for the latter.
 */
#pragma once

#include "buffer/buffer.h"
#include "thread/thread.h"

static inline int open_as_io(struct physbuf **buf, const char *text, enum physbuf_cache cache)
{
	PB_DEFER_CANCEL();
	struct pb_memory mem;
	struct pb_spec spec;
	int ret = pb_spec_parse(&spec, text);

	if (!ret)
		ret = pb_memory_open(&mem, &spec);
	if (ret)
		return ret;
	mem.io = true;
	mem.cache = cache;
	return pb_buffer_adopt(buf, &mem, &spec);
}
