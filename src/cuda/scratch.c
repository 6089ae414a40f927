/* SPDX-License-Identifier: MIT */
/*
 * GPU memory that is needed only until a stream has done some work. It is kept for as long as its
 * context lives, because freeing it would wait for resident kernels. A stream never waits for
 * another's, as that one may be stalled, so each stream that is busy comes to have its own.
 */
#include <pthread.h>

#include "cuda/driver.h"

#define SCRATCH_MIN MIB

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pb_scratch *list;

static int context_id(uint64_t *id)
{
	unsigned long long number = 0;
	CUcontext context;
	CUresult result = pb_cu.cuCtxGetCurrent(&context) ?: pb_cu.cuCtxGetId(context, &number);

	*id = number;
	return pb_cuda_check(result, "use the CUDA context");
}

/* 1 if @scratch can serve as @wanted, 0 if not, or a negative errno. */
static int suits(const struct pb_scratch *scratch, const struct pb_scratch *wanted)
{
	if (scratch->taken || scratch->context != wanted->context || scratch->size < wanted->size)
		return 0;
	return scratch->stream == wanted->stream ? 1 : pb_cuda_event_done(scratch->event);
}

static int take(struct pb_scratch **out, const struct pb_scratch *wanted)
{
	int ret = 0;

	pthread_mutex_lock(&list_lock);
	for (*out = list; *out; *out = (*out)->next) {
		ret = suits(*out, wanted);
		if (ret)
			break;
	}
	if (ret > 0) {
		(*out)->taken = true;
		(*out)->stream = wanted->stream;
	}
	pthread_mutex_unlock(&list_lock);
	return ret;
}

static int add(struct pb_scratch **out, const struct pb_scratch *wanted)
{
	struct pb_scratch *scratch = malloc(sizeof(*scratch));
	int ret;

	if (!scratch)
		return pb_fail(-ENOMEM, "out of memory to keep track of GPU memory");
	*scratch = *wanted;
	ret = pb_cuda_event_create(&scratch->event);
	if (ret)
		goto err_free;
	ret = pb_cuda_alloc(&scratch->data, scratch->size);
	if (ret)
		goto err_event;

	pthread_mutex_lock(&list_lock);
	scratch->next = list;
	*out = list = scratch;
	pthread_mutex_unlock(&list_lock);
	return 0;

err_event:
	pb_cuda_event_destroy(scratch->event);
err_free:
	free(scratch);
	return ret;
}

int pb_scratch_get(struct pb_scratch **scratch, size_t size, struct CUstream_st *stream)
{
	struct pb_scratch wanted = { .size = SCRATCH_MIN, .taken = true };
	int ret = context_id(&wanted.context) ?: pb_cuda_stream_id(stream, &wanted.stream);

	/* Few sizes, so that those which have become too small add up to little. */
	while (wanted.size < size)
		wanted.size *= 8;
	ret = ret ?: take(scratch, &wanted);
	return ret ? MIN(ret, 0) : add(scratch, &wanted);
}

void pb_scratch_put(struct pb_scratch *scratch, struct CUstream_st *stream)
{
	PB_KEEP_ERROR();

	if (pb_cuda_event_record(scratch->event, stream))
		pb_cuda_stream_wait(stream);
	scratch->taken = false;
}
