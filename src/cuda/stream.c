/* SPDX-License-Identifier: MIT */
/* Streams, events, and the copies that are queued on them. */
#include "cuda/driver.h"

int pb_cuda_stream_create(struct CUstream_st **stream)
{
	return pb_cuda_check(pb_cu.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING), "make a stream");
}

void pb_cuda_stream_destroy(struct CUstream_st *stream)
{
	pb_cu.cuStreamDestroy(stream);
}

int pb_cuda_stream_wait(struct CUstream_st *stream)
{
	PB_RELAX_CAPTURE();

	return pb_cuda_check(pb_cu.cuStreamSynchronize(stream), "wait for the stream");
}

static int progress(CUresult result)
{
	if (result == CUDA_ERROR_NOT_READY)
		return 0;
	return result ? pb_cuda_fail(result, "follow the GPU's progress") : 1;
}

int pb_cuda_stream_done(struct CUstream_st *stream)
{
	PB_RELAX_CAPTURE();

	return progress(pb_cu.cuStreamQuery(stream));
}

int pb_cuda_stream_follow(struct CUstream_st *stream, struct CUevent_st *event)
{
	return pb_cuda_check(pb_cu.cuStreamWaitEvent(stream, event, 0), "order two streams");
}

int pb_cuda_stream_id(struct CUstream_st *stream, uint64_t *id)
{
	unsigned long long number = UINT64_MAX - 1;
	CUresult result =
		stream == PB_ALL_STREAMS ? CUDA_SUCCESS : pb_cu.cuStreamGetId(stream, &number);

	*id = number + 1;
	return pb_cuda_check(result, "use the stream");
}

int pb_cuda_event_create(struct CUevent_st **event)
{
	return pb_cuda_check(pb_cu.cuEventCreate(event, CU_EVENT_DISABLE_TIMING), "make an event");
}

void pb_cuda_event_destroy(struct CUevent_st *event)
{
	pb_cu.cuEventDestroy(event);
}

bool pb_cuda_records_all_streams(void)
{
	return pb_cu.cuCtxRecordEvent;
}

int pb_cuda_event_record(struct CUevent_st *event, struct CUstream_st *stream)
{
	CUcontext context;
	CUresult result;

	if (stream != PB_ALL_STREAMS)
		return pb_cuda_check(pb_cu.cuEventRecord(event, stream), "record an event");
	if (!pb_cuda_records_all_streams())
		return pb_cuda_drain();
	result = pb_cu.cuCtxGetCurrent(&context) ?: pb_cu.cuCtxRecordEvent(context, event);
	return pb_cuda_check(result, "record an event after the work of all streams");
}

int pb_cuda_event_wait(struct CUevent_st *event)
{
	PB_RELAX_CAPTURE();

	return pb_cuda_check(pb_cu.cuEventSynchronize(event), "wait for the GPU");
}

int pb_cuda_event_done(struct CUevent_st *event)
{
	PB_RELAX_CAPTURE();

	return progress(pb_cu.cuEventQuery(event));
}

static CUresult copy_each_row(const struct pb_rows *rows, CUstream stream)
{
	CUresult result = CUDA_SUCCESS;

	for (size_t y = 0; y < rows->height && !result; y++)
		result = pb_cu.cuMemcpyAsync((CUdeviceptr)(rows->dst + y * rows->dst_pitch),
					     (CUdeviceptr)(rows->src + y * rows->src_pitch),
					     rows->width, stream);
	return result;
}

static CUresult copy_pitched(const struct pb_rows *rows, CUstream stream)
{
	const CUDA_MEMCPY2D copy = {
		.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
		.srcDevice = (CUdeviceptr)rows->src,
		.srcPitch = rows->src_pitch,
		.dstMemoryType = CU_MEMORYTYPE_UNIFIED,
		.dstDevice = (CUdeviceptr)rows->dst,
		.dstPitch = rows->dst_pitch,
		.WidthInBytes = rows->width,
		.Height = rows->height,
	};

	return pb_cu.cuMemcpy2DAsync(&copy, stream);
}

int pb_cuda_copy(const struct pb_rows *rows, struct CUstream_st *stream)
{
	/* The copy engine's pitch has 31 bits. */
	bool pitched = rows->height > 1 && MAX(rows->dst_pitch, rows->src_pitch) <= INT32_MAX;
	CUresult result = pitched ? copy_pitched(rows, stream) : CUDA_ERROR_INVALID_VALUE;

	/* Within a GPU, the driver may also reject a pitch that it did not choose itself. */
	if (result == CUDA_ERROR_INVALID_VALUE)
		result = copy_each_row(rows, stream);
	return pb_cuda_check(result, "copy with the GPU");
}

int pb_cuda_copy_blocking(void *dst, const void *src, size_t size)
{
	PB_RELAX_CAPTURE();

	return pb_cuda_check(pb_cu.cuMemcpy((CUdeviceptr)dst, (CUdeviceptr)src, size),
			     "copy with the GPU");
}

int pb_cuda_word_ops(const struct pb_word_op *ops, size_t count, struct CUstream_st *stream)
{
	CUstreamBatchMemOpParams batch[2] = { 0 };

	/* A wait and a write have the same members. With no flags, a write follows a fence. */
	for (size_t i = 0; i < count; i++) {
		batch[i].operation = ops[i].wait ? CU_STREAM_MEM_OP_WAIT_VALUE_32 :
						   CU_STREAM_MEM_OP_WRITE_VALUE_32;
		batch[i].waitValue.address = ops[i].device_address;
		batch[i].waitValue.value = ops[i].value;
	}
	return pb_cuda_check(pb_cu.cuStreamBatchMemOp(stream, (unsigned int)count, batch, 0),
			     "make a stream wait for the CPU");
}

int pb_cuda_fill(void *dst, int byte, size_t size, struct CUstream_st *stream)
{
	return pb_cuda_check(
		pb_cu.cuMemsetD8Async((CUdeviceptr)dst, (unsigned char)byte, size, stream),
		"fill GPU memory");
}
