/* SPDX-License-Identifier: MIT */
#include "alloc/alloc.h"

static bool belongs_to(const struct pb_stream_event *event, const struct pb_cuda_scope *scope)
{
	return event->event && scope && event->gpu == scope->gpu && event->epoch == scope->epoch;
}

/* Call @action on the event, in its context. Returns 1 if there is no event any more. */
static int with_event(const struct pb_stream_event *event, const struct pb_cuda_scope *current,
		      int (*action)(struct CUevent_st *event))
{
	struct pb_cuda_scope scope;
	int ret;

	if (belongs_to(event, current))
		return action(event->event);

	/* A device reset ends a context's work, and frees its events. */
	if (!event->event || event->epoch != pb_cuda_epoch(event->gpu))
		return 1;
	ret = pb_cuda_enter(&scope, event->gpu);
	if (ret)
		return ret;
	ret = action(event->event);
	pb_cuda_leave(&scope);
	return ret;
}

int pb_stream_event_done(const struct pb_stream_event *event, const struct pb_cuda_scope *scope)
{
	return with_event(event, scope, pb_cuda_event_done);
}

static int wait_and_destroy(struct CUevent_st *event)
{
	int ret = pb_cuda_event_wait(event);

	pb_cuda_event_destroy(event);
	return ret;
}

void pb_stream_event_destroy(struct pb_stream_event *event, const struct pb_cuda_scope *scope)
{
	with_event(event, scope, wait_and_destroy);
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
	int ret = pb_stream_event_prepare(event, scope);

	return ret ? ret : pb_cuda_event_record(event->event, stream);
}
