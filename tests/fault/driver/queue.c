/* SPDX-License-Identifier: MIT */
/* The stand-in's streams and events. Work runs as late as it may: when something waits for it. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "sample/unpack/unpack_gpu.h"
#include "state.h"

/* A place in a stream, after that many operations. */
struct mark {
	CUstream stream;
	unsigned long count;
};

struct operation {
	enum {
		COPY,
		FILL,
		GATHER,
		UNPACK,
		STORE_WORD,
		WAIT_WORD,
		WAIT
	} kind;
	CUdeviceptr dst, src;
	size_t size;
	int byte;
	struct pb_unpack_launch launch;
	struct mark mark;
	struct operation *next;
};

/* Neither kind of handle is given out twice, so that a stale one shows. */
static struct CUstream_st {
	CUcontext context;
	bool live;
	unsigned long queued, done;
	struct operation *first, *last;
} streams[1024];

static struct CUevent_st {
	CUcontext context;
	bool live, polled, of_context;
	struct mark mark;
} events[8192];

static size_t stream_count, event_count;
static bool streams_polled;

static CUstream new_stream(void)
{
	if (stream_count == ARRAY_SIZE(streams))
		misuse("streams pile up");
	streams[stream_count] = (struct CUstream_st){ .context = current_context(), .live = true };
	return &streams[stream_count++];
}

static CUstream resolve(CUstream stream)
{
	CUcontext context = current_context();

	if (!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
		if (!context->default_stream)
			context->default_stream = new_stream();
		return context->default_stream;
	}
	if (!stream->live)
		misuse("a stream is used after its end");
	return stream;
}

static void check_event(CUevent event)
{
	if (!event || !event->live)
		misuse("an event is used that does not exist");
}

static void gather(CUdeviceptr list, size_t count, int gpu)
{
	const uint64_t *piece = (uint64_t *)kernel_bytes(list, count * 3 * sizeof(*piece), gpu);

	for (; count--; piece += 3)
		memcpy(kernel_bytes(piece[0], piece[2], gpu), kernel_bytes(piece[1], piece[2], gpu),
		       piece[2]);
}

static void unpack(const struct pb_unpack_launch *job, int gpu)
{
	const struct pb_datatype *type = &job->how.from;
	size_t size = pb_output_size(job->how.output);
	size_t values = job->width / type->word_size * type->word_values;

	for (size_t y = 0; y < job->height; y++) {
		char *src = kernel_bytes(job->src + y * job->width, job->width, gpu);
		char *dst = kernel_bytes(job->dst + y * job->dst_pitch, values * size, gpu);

		pb_unpack_values(&job->how, dst, src, job->width);
	}
}

/*
 * The lock stays held during a wait, as in cudaFree(), so whoever sets the word must not need it.
 */
static void use_word(const struct operation *op, int gpu)
{
	_Atomic uint32_t *word = (_Atomic uint32_t *)kernel_bytes(op->dst, sizeof(*word), gpu);

	if (op->kind == STORE_WORD)
		*word = (uint32_t)op->size;
	while ((int32_t)(*word - (uint32_t)op->size) < 0)
		sched_yield();
}

static void run_to(struct mark mark)
{
	CUstream stream = mark.stream;

	while (stream && stream->done < mark.count) {
		struct operation *op = stream->first;

		if (op->kind == COPY)
			memcpy(engine_bytes(op->dst, op->size), engine_bytes(op->src, op->size),
			       op->size);
		else if (op->kind == FILL)
			memset(engine_bytes(op->dst, op->size), op->byte, op->size);
		else if (op->kind == GATHER)
			gather(op->src, op->size, stream->context->gpu);
		else if (op->kind == UNPACK)
			unpack(&op->launch, stream->context->gpu);
		else if (op->kind == STORE_WORD || op->kind == WAIT_WORD)
			use_word(op, stream->context->gpu);
		else
			run_to(op->mark);

		stream->first = op->next;
		stream->done++;
		driver_controls.holds.queued--;
		free(op);
	}
}

static struct mark end_of(CUstream stream)
{
	if (driver_controls.streams_capture)
		misuse("a wait or an event ends a graph capture");
	return (struct mark){ stream, stream->queued };
}

void run_all(CUcontext context)
{
	for (CUstream stream = streams; stream < streams + stream_count; stream++)
		if (!context || stream->context == context)
			run_to(end_of(stream));
}

void drop_queues(CUcontext context)
{
	run_all(NULL);
	for (CUstream stream = streams; stream < streams + stream_count; stream++) {
		if (stream->live && stream->context == context) {
			stream->live = false;
			driver_controls.holds.streams -=
				stream != context->default_stream && stream != context->follower;
		}
	}
	for (CUevent event = events; event < events + event_count; event++) {
		if (event->live && event->context == context) {
			event->live = false;
			driver_controls.holds.events--;
		}
	}
}

static CUresult enqueue(CUstream stream, struct operation what)
{
	struct operation *op = malloc(sizeof(*op));

	if (!op)
		abort();
	*op = what;
	streams_polled = false;
	*(stream->first ? &stream->last->next : &stream->first) = op;
	stream->last = op;
	stream->queued++;
	driver_controls.holds.queued++;
	return CUDA_SUCCESS;
}

/* The driver is done with pageable memory by the time that the call returns. */
static CUresult copy_rows(const CUDA_MEMCPY2D *rows, CUstream stream)
{
	size_t width = rows->WidthInBytes, gaps = rows->Height - 1;
	enum reach dst = reach_of(rows->dstDevice, gaps * rows->dstPitch + width);
	enum reach src = reach_of(rows->srcDevice, gaps * rows->srcPitch + width);

	if (dst == REACH_INVALID || src == REACH_INVALID)
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t y = 0; y < rows->Height; y++)
		enqueue(stream, (struct operation){ .kind = COPY,
						    .dst = rows->dstDevice + y * rows->dstPitch,
						    .src = rows->srcDevice + y * rows->srcPitch,
						    .size = width });
	if (dst == REACH_PAGEABLE || src == REACH_PAGEABLE)
		run_to(end_of(stream));
	return CUDA_SUCCESS;
}

static CUresult copy(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream)
{
	const CUDA_MEMCPY2D row = {
		.dstDevice = dst, .srcDevice = src, .WidthInBytes = size, .Height = 1
	};

	return copy_rows(&row, resolve(stream));
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t size)
{
	BEGIN(NEEDS_CONTEXT);
	CUresult result = copy(dst, src, size, NULL);

	run_to(end_of(resolve(NULL)));
	return result;
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream stream)
{
	BEGIN(NEEDS_CONTEXT);
	return copy(dst, src, size, stream);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *rows, CUstream stream)
{
	BEGIN(NEEDS_CONTEXT);
	return copy_rows(rows, resolve(stream));
}

CUresult cuMemsetD8Async(CUdeviceptr dst, unsigned char byte, size_t size, CUstream stream)
{
	BEGIN(NEEDS_CONTEXT);
	if (reach_of(dst, size) != REACH_DIRECT)
		return CUDA_ERROR_INVALID_VALUE;
	return enqueue(resolve(stream),
		       (struct operation){ .kind = FILL, .dst = dst, .size = size, .byte = byte });
}

CUresult cuLaunchKernel(CUfunction function, unsigned int blocks, unsigned int grid_y,
			unsigned int grid_z, unsigned int threads, unsigned int block_y,
			unsigned int block_z, unsigned int shared, CUstream stream,
			void **arguments, void **extra)
{
	BEGIN(NEEDS_CONTEXT);
	bool unpacks = function == function_in(current_context(), true);

	stream = resolve(stream);
	if (!blocks || !grid_y || !threads || grid_z * block_y * block_z != 1 || shared || extra)
		return CUDA_ERROR_INVALID_VALUE;
	if (stream->context != current_context() ||
	    function != function_in(stream->context, unpacks))
		return CUDA_ERROR_INVALID_HANDLE;
	driver_controls.launches++;
	if (unpacks)
		return enqueue(
			stream,
			(struct operation){ .kind = UNPACK,
					    .launch = *(struct pb_unpack_launch *)arguments[0] });
	return enqueue(stream, (struct operation){ .kind = GATHER,
						   .src = *(uintptr_t *)arguments[0],
						   .size = blocks });
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags)
{
	BEGIN(NEEDS_CONTEXT);
	if (flags != CU_STREAM_NON_BLOCKING)
		misuse("the stand-in has no streams that wait for the default one");
	*stream = new_stream();
	driver_controls.holds.streams++;
	return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
	BEGIN_RELEASE(NEEDS_START);
	resolve(stream)->live = false;
	driver_controls.holds.streams--;
	return begun;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
	BEGIN(NEEDS_START);
	*context = resolve(stream)->context;
	return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
	BEGIN(NEEDS_CONTEXT);
	*id = (unsigned long long)(resolve(stream) - streams);
	return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
	BEGIN(NEEDS_CONTEXT);
	resolve(stream);
	*status = driver_controls.streams_capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE :
						    CU_STREAM_CAPTURE_STATUS_NONE;
	return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
	BEGIN(NEEDS_CONTEXT);
	run_to(end_of(resolve(stream)));
	return CUDA_SUCCESS;
}

/* Asking twice, with nothing queued in between, counts as waiting for every stream. */
CUresult cuStreamQuery(CUstream stream)
{
	BEGIN(NEEDS_CONTEXT);
	if (streams_polled)
		run_all(current_context());
	streams_polled = true;
	return resolve(stream)->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned int count, CUstreamBatchMemOpParams *ops,
			    unsigned int flags)
{
	BEGIN(NEEDS_CONTEXT);
	if (driver_controls.cannot_wait_on_words)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (flags || !count)
		return CUDA_ERROR_INVALID_VALUE;
	for (; count--; ops++)
		enqueue(resolve(stream),
			(struct operation){ .kind = ops->operation ==
								    CU_STREAM_MEM_OP_WAIT_VALUE_32 ?
							    WAIT_WORD :
							    STORE_WORD,
					    .dst = ops->waitValue.address,
					    .size = ops->waitValue.value });
	return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags)
{
	BEGIN(NEEDS_CONTEXT);
	check_event(event);
	if (flags)
		return CUDA_ERROR_INVALID_VALUE;
	return enqueue(resolve(stream), (struct operation){ .kind = WAIT, .mark = event->mark });
}

CUresult cuEventCreate(CUevent *event, unsigned int flags)
{
	BEGIN(NEEDS_CONTEXT);
	(void)flags;
	if (event_count == ARRAY_SIZE(events))
		misuse("events pile up");
	*event = &events[event_count++];
	**event = (struct CUevent_st){ .context = current_context(), .live = true };
	driver_controls.holds.events++;
	return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
	BEGIN_RELEASE(NEEDS_START);
	check_event(event);
	event->live = false;
	driver_controls.holds.events--;
	return begun;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
	BEGIN(NEEDS_CONTEXT);
	check_event(event);
	stream = resolve(stream);
	if (stream->context != event->context)
		return CUDA_ERROR_INVALID_HANDLE;
	event->mark = end_of(stream);
	event->polled = event->of_context = false;
	return CUDA_SUCCESS;
}

/* The header of a toolkit before 12.5 lacks this. */
CUresult cuCtxRecordEvent(CUcontext context, CUevent event); /* NOLINT(*-redundant-declaration) */

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
	BEGIN(NEEDS_CONTEXT);
	check_event(event);
	if (context != current_context() || context != event->context)
		return CUDA_ERROR_INVALID_HANDLE;
	if (!context->follower)
		context->follower = new_stream();
	for (CUstream stream = streams; stream < streams + stream_count; stream++)
		if (stream->context == context && stream != context->follower && stream->first)
			enqueue(context->follower,
				(struct operation){ .kind = WAIT, .mark = end_of(stream) });
	event->mark = end_of(context->follower);
	event->polled = false;
	event->of_context = true;
	return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
	BEGIN(NEEDS_START);
	check_event(event);
	run_to(event->mark);
	return CUDA_SUCCESS;
}

/* Asking twice counts as waiting. */
CUresult cuEventQuery(CUevent event)
{
	BEGIN(NEEDS_START);
	check_event(event);
	if (event->of_context && driver_controls.resident_kernel)
		return CUDA_ERROR_NOT_READY;
	if (!event->polled && event->mark.stream && event->mark.stream->done < event->mark.count) {
		event->polled = true;
		return CUDA_ERROR_NOT_READY;
	}
	run_to(event->mark);
	return CUDA_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
