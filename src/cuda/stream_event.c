/* SPDX-License-Identifier: MIT */
/* Events that outlive the call that records them, and so may meet another GPU or a reset. */
#include "cuda/cuda.h"

static bool belongs_to(const struct pb_stream_event *event, const struct pb_cuda_scope *scope)
{
	return event->event && scope && event->gpu == scope->gpu && event->epoch == scope->epoch;
}

int pb_stream_event_call(const struct pb_stream_event *event, const struct pb_cuda_scope *scope,
			 int (*action)(struct CUevent_st *event))
{
	PB_CUDA_SCOPE(own);

	if (belongs_to(event, scope))
		return action(event->event);

	/* A device reset ends a context's work, and frees its events. */
	if (!event->event || event->epoch != pb_cuda_epoch(event->gpu))
		return 1;
	return pb_cuda_enter(&own, event->gpu) ?: action(event->event);
}

static int wait_and_destroy(struct CUevent_st *event)
{
	int ret = pb_cuda_event_wait(event);

	pb_cuda_event_destroy(event);
	return ret;
}

void pb_stream_event_destroy(struct pb_stream_event *event, const struct pb_cuda_scope *scope)
{
	pb_stream_event_call(event, scope, wait_and_destroy);
	event->event = NULL;
}

int pb_stream_event_prepare(struct pb_stream_event *event, const struct pb_cuda_scope *scope)
{
	struct CUevent_st *created;
	int ret;

	if (belongs_to(event, scope))
		return 0;
	ret = pb_cuda_event_create(&created);
	if (ret)
		return ret;
	pb_stream_event_destroy(event, NULL);
	*event = (struct pb_stream_event){ created, scope->gpu, scope->epoch };
	return 0;
}

int pb_stream_event_record(struct pb_stream_event *event, const struct pb_cuda_scope *scope,
			   struct CUstream_st *stream)
{
	return pb_stream_event_prepare(event, scope) ?: pb_cuda_event_record(event->event, stream);
}
