/* SPDX-License-Identifier: MIT */
#include "copy/staging/staging.h"

#include "copy/cpu/routine.h"

static struct pb_staging_pool pools[PB_GPUS_MAX];

int pb_bounce_setup(const struct pb_cuda_scope *scope)
{
	/* Together they fill one huge page. */
	static const struct pb_staging_layout layout = { .size = PB_BOUNCE_SIZE, .count = 16 };

	return pb_staging_setup(&pools[scope->gpu], &layout, scope);
}

int pb_bounce_fetch(const struct pb_rows *rows, unsigned int streaming,
		    const struct pb_cuda_scope *scope, struct CUstream_st *stream)
{
	struct pb_staging_buffer *buffer;
	struct pb_staged_rows staged;
	int ret = pb_bounce_setup(scope);

	if (!ret)
		ret = pb_staging_get(&buffer, &pools[scope->gpu], false);
	if (ret || !buffer)
		return ret ? ret : 1;

	staged = pb_rows_through(rows, buffer->data);
	ret = pb_cuda_copy(&staged.in, stream);
	if (!ret)
		ret = pb_cuda_stream_wait(stream);
	if (ret)
		pb_staging_quiesce(stream);
	else
		pb_cpu_copy(pb_best_routine(), &staged.out, streaming);
	pb_staging_put(&pools[scope->gpu], buffer);
	return ret;
}
