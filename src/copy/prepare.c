/* SPDX-License-Identifier: MIT */
/* Doing ahead of time what a first copy would. */
#include "buffer/buffer.h"
#include "copy/staging/staging.h"
#include "thread/thread.h"

int physbuf_prepare(struct physbuf *buf, int gpu)
{
	PB_CUDA_SCOPE(scope);
	int ret = pb_buffer_check(buf) ?: pb_gpu_check(&buf->mem) ?: pb_cuda_enter(&scope, gpu);
	int mode = ret ?: pb_register_ahead(buf, &scope);

	ret = mode < 0 ? mode : pb_gather_setup(&scope, true);
	if (ret < 0)
		return ret;
	if (mode == PHYSBUF_CUDA_REGISTERED || mode == PHYSBUF_CUDA_DEVICE)
		return 0;

	/* Workers flush around an I/O registration, and a borrowed one may cover only a part. */
	pb_start_workers();
	if (mode == PHYSBUF_CUDA_REGISTERED_IO)
		return 0;
	ret = pb_staged_setup(gpu, true) ?: pb_background_setup(gpu);
	return MIN(ret, 0);
}
