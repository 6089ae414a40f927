/* SPDX-License-Identifier: MIT */
/* Waiting for a GPU's work, for a caller that does not link CUDA. */

#include "buffer/buffer.h"
#include "thread/thread.h"

struct physbuf_event {
	struct pb_stream_event recorded;
};

/* Returns 1 if there is no event, or a device reset has ended it. */
static int call(struct physbuf_event *event, int (*action)(struct CUevent_st *event))
{
	PB_DEFER_CANCEL();

	return event ? pb_stream_event_call(&event->recorded, NULL, action) : 1;
}

static int destroy(struct CUevent_st *event)
{
	pb_cuda_event_destroy(event);
	return 0;
}

/* The application can destroy its own context at any time, so no event is left in one. */
static int record(struct physbuf_event **out, const struct pb_cuda_scope *scope,
		  struct CUstream_st *stream)
{
	struct physbuf_event *event;
	int ret;

	if (scope->foreign)
		return pb_cuda_stream_wait(stream);
	event = calloc(1, sizeof(*event));
	if (!event)
		return pb_fail(-ENOMEM, "out of memory for an event");
	ret = pb_stream_event_record(&event->recorded, scope, stream);
	if (ret) {
		pb_stream_event_call(&event->recorded, scope, destroy);
		free(event);
	} else {
		*out = event;
	}
	return ret;
}

int physbuf_event_record(struct physbuf_event **event, int gpu, struct CUstream_st *stream)
{
	PB_DEFER_CANCEL();
	int current = pb_cuda_active_gpu(), ret = pb_check_output(event);
	PB_CUDA_SCOPE(scope);

	if (ret)
		return ret;
	*event = NULL;
	if (current < 0)
		return 0;
	ret = pb_enter_any_stream(&scope, stream, gpu < 0 ? current : gpu);
	return ret ? MIN(ret, 0) : record(event, &scope, stream); /* a capture runs nothing */
}

int physbuf_event_query(struct physbuf_event *event)
{
	int done = call(event, pb_cuda_event_done);

	return done ? MIN(done, 0) : pb_fail(-EAGAIN, "the event has not completed yet");
}

int physbuf_event_wait(struct physbuf_event *event)
{
	int ret = call(event, pb_cuda_event_wait);

	return MIN(ret, 0);
}

int physbuf_event_wait_async(struct physbuf_event *event, int gpu, struct CUstream_st *stream)
{
	PB_DEFER_CANCEL();
	PB_CUDA_SCOPE(scope);
	int ret;

	if (!event || event->recorded.epoch != pb_cuda_epoch(event->recorded.gpu))
		return 0; /* a device reset has ended its work */
	ret = pb_enter_any_stream(&scope, stream, gpu < 0 ? pb_cuda_active_gpu() : gpu);
	if (ret < 0)
		return ret;
	/* A graph cannot depend on work from outside its capture. */
	return ret ? physbuf_event_wait(event) :
		     pb_cuda_stream_follow(stream, event->recorded.event);
}

void physbuf_event_close(struct physbuf_event *event)
{
	PB_KEEP_ERROR();
	call(event, destroy);
	free(event);
}

/* The caller's own context, if it has one, is where its work most likely is. */
int pb_gpu_wait(int gpu, bool often)
{
	PB_DEFER_CANCEL();
	struct pb_cuda_scope scope;
	int ret;

	if (pb_cuda_active_gpu() < 0)
		return 0;
	ret = pb_cuda_enter_callers(&scope, gpu);
	if (ret)
		return ret;
	if (often)
		pb_cuda_prepare_drain(&scope);
	ret = pb_cuda_drain();
	pb_cuda_leave(&scope);

	if (scope.foreign && !pb_cuda_enter(&scope, gpu)) {
		ret = pb_cuda_drain() ?: ret;
		pb_cuda_leave(&scope);
	}
	return ret;
}

int physbuf_gpu_wait(int gpu)
{
	return pb_gpu_wait(gpu, true);
}
