/* SPDX-License-Identifier: MIT */
#include "copy/staging/staging.h"

#include "base/error.h"
#include "base/size.h"
#include "source/source.h"

int pb_pinned_setup(struct pb_pinned *pinned, size_t size, const struct pb_cuda_scope *scope)
{
	int ret = 0;

	if (!pinned->data) {
		const struct pb_spec spec = {
			.kind = PB_KIND_ANON, .size = size, .gpu = -1, .node = -1
		};
		struct pb_memory mem;

		ret = pb_memory_open(&mem, &spec);
		if (!ret)
			pinned->data = mem.data;
	}
	if (!ret && pinned->epoch != scope->epoch)
		ret = pb_cuda_register(pinned->data, size, 0, &pinned->device_address);
	if (ret)
		return pb_fail(ret, "cannot get %s of pinned memory to copy through: %s",
			       PB_SIZE(size), physbuf_error());

	pinned->epoch = scope->epoch;
	return 0;
}

void pb_pinned_settle(struct CUstream_st *stream)
{
	struct pb_saved_error saved;

	pb_error_save(&saved);
	pb_cuda_stream_wait(stream);
	pb_error_restore(&saved);
}
