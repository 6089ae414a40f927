/* SPDX-License-Identifier: MIT */
/*
 * An event that tells when a stream is done with memory that was given back on it. The owner polls
 * it: a host function would stall the stream, and is never called after a fault.
 *
 * @scope is the context that is current. Where it may be NULL, passing it only saves driver calls.
 */
#pragma once

#include "cuda/cuda.h"

/* Starts as { 0 }. It follows the stream to whichever GPU that is on. */
struct pb_stream_event {
	struct CUevent_st *event;
	int gpu;
	uint64_t epoch; /* of the context that @event belongs to */
};

/* pb_stream_event_prepare() - Create the event for @scope now, so that recording does not. */
int pb_stream_event_prepare(struct pb_stream_event *event, const struct pb_cuda_scope *scope);

/*
 * pb_stream_event_record() - Mark the work that is queued on @stream now.
 *
 * @scope is from pb_enter_stream(), and must not be foreign: the application can destroy its own
 * context at any time, so wait for such a stream instead.
 */
int pb_stream_event_record(struct pb_stream_event *event, const struct pb_cuda_scope *scope,
			   struct CUstream_st *stream);

/* pb_stream_event_done() - 1 if that work has ended, 0 if not yet, or a negative errno. */
int pb_stream_event_done(const struct pb_stream_event *event, const struct pb_cuda_scope *scope);

/* pb_stream_event_destroy() - Wait for that work, and free the event. */
void pb_stream_event_destroy(struct pb_stream_event *event, const struct pb_cuda_scope *scope);
