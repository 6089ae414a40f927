/* SPDX-License-Identifier: MIT */
/* Doing ahead of time what a first copy would. */
#include "buffer/buffer.h"
#include "copy/staging/staging.h"
#include "thread/thread.h"

static int prepare(struct physbuf *buf, const struct pb_cuda_scope *scope)
{
	int mode = pb_register_ahead(buf, scope);
	int ret = mode < 0 ? mode : pb_gather_setup(scope, true);

	if (ret < 0)
		return ret;
	if (mode == PHYSBUF_CUDA_REGISTERED || mode == PHYSBUF_CUDA_DEVICE)
		return 0;

	/* Workers flush around an I/O registration, and a borrowed one may cover only a part. */
	pb_start_workers();
	if (mode == PHYSBUF_CUDA_REGISTERED_IO)
		return 0;
	ret = pb_bounce_setup(scope);
	return ret ? ret : pb_double_buffers_setup(scope->gpu);
}

int physbuf_prepare(struct physbuf *buf, int gpu)
{
	struct pb_cuda_scope scope;
	int ret = pb_buffer_check(buf);

	if (!ret)
		ret = pb_gpu_check(&buf->mem);
	if (!ret)
		ret = pb_cuda_enter(&scope, gpu);
	if (ret)
		return ret;
	ret = prepare(buf, &scope);
	pb_cuda_leave(&scope);
	return ret;
}
