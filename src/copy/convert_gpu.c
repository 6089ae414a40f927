/* SPDX-License-Identifier: MIT */
/*
 * Conversions to and from a GPU. The packed bytes cross the link, and are unpacked where they
 * arrive. Unless the kernel can read them where they are, they cross as any copy does, in pieces.
 */
#include "copy/convert.h"

/* A staged copy needs this much to reach its bandwidth. */
#define TO_GPU_PIECE (64 * MIB)

/* malloc() reuses up to 32 MiB, and maps more than that afresh, with a fault for each page. */
#define FROM_GPU_PIECE (16 * MIB)

static size_t piece_size(const struct pb_convert_job *job, size_t most)
{
	return MIN(job->rows.width, pb_round_to_groups(job->converter, most));
}

static struct pb_rows piece_at(const struct pb_convert_job *job, size_t offset, size_t size)
{
	return pb_one_row(job->rows.dst + physbuf_converted_size(job->converter, offset),
			  job->rows.src + offset, MIN(size, job->rows.width - offset));
}

static bool kernel_reads_source(const struct pb_convert_job *job)
{
	const struct pb_endpoint *src = &job->src;

	if (src->type == PB_MEMORY_GPU && src->gpu != job->dst.gpu)
		return false;
	return src->mapped && !src->incoherent &&
	       pb_endpoint_covers(src, job->rows.src, job->rows.width);
}

static int launch(const struct pb_convert_job *job, void *kernel, struct pb_rows rows,
		  uintptr_t src)
{
	rows.src = (const char *)src;
	return pb_gpu_unpack(kernel, &job->converter->unpacker.how, &rows, job->stream);
}

static int launch_on_copy(const struct pb_convert_job *job, void *kernel)
{
	size_t size = piece_size(job, TO_GPU_PIECE);
	struct pb_scratch *scratch;
	int ret = pb_scratch_get(&scratch, size, job->stream);

	if (ret)
		return ret;
	for (size_t offset = 0; !ret && offset < job->rows.width; offset += size) {
		struct pb_rows piece = piece_at(job, offset, size);

		ret = pb_transfer(pb_one_row(scratch->data, piece.src, piece.width), job->stream,
				  job->wait);
		ret = ret ?: launch(job, kernel, piece, (uintptr_t)scratch->data);
	}
	pb_scratch_put(scratch, job->stream);
	return ret;
}

static int check_stream(const struct pb_convert_job *job)
{
	if (job->scope.gpu != job->dst.gpu)
		return pb_fail(-EINVAL,
			       "the stream is on GPU %d, and the destination on GPU %d; convert on "
			       "a stream of the destination's GPU",
			       job->scope.gpu, job->dst.gpu);
	if (job->capturing && !kernel_reads_source(job))
		return pb_fail(-EOPNOTSUPP,
			       "the stream is capturing a graph, which could not replay the copy "
			       "of this source to the GPU; convert from the same GPU's memory or "
			       "a registered buffer, or outside the capture");
	return 0;
}

int pb_convert_to_gpu(struct pb_convert_job *job)
{
	void *kernel;
	int ret = pb_endpoint_attach(&job->src, job->rows.src, &job->scope);

	ret = ret ?: check_stream(job) ?: pb_gpu_unpack_load(&kernel);
	if (ret)
		return ret;

	/* Whatever fails from here on may leave work in the stream, which a close must wait for. */
	pb_endpoint_used(&job->dst, job->scope.gpu);
	pb_endpoint_used(&job->src, job->scope.gpu);
	if (kernel_reads_source(job))
		ret = launch(job, kernel, job->rows, (uintptr_t)job->rows.src + job->src.to_device);
	else
		ret = launch_on_copy(job, kernel);
	if (ret || job->capturing)
		return ret;
	if (job->wait)
		return pb_cuda_stream_wait(job->stream);
	return pb_endpoint_queued(&job->dst, &job->scope, job->stream) ?:
		       pb_endpoint_queued(&job->src, &job->scope, job->stream);
}

static int fetch_and_convert(const struct pb_convert_job *job, struct pb_rows piece, char *packed)
{
	const struct pb_endpoint cached = { .type = PB_MEMORY_PAGEABLE };
	int ret = pb_transfer(pb_one_row(packed, piece.src, piece.width), job->stream, job->wait);

	if (!ret && !job->wait)
		ret = pb_cuda_stream_wait(job->stream);
	if (ret)
		return ret;
	piece.src = packed;
	pb_host_convert(&job->converter->unpacker,
			&(struct pb_copy){ piece, &job->dst, &cached, .wait = true },
			physbuf_converted_size(job->converter, piece.width));
	return 0;
}

int pb_convert_from_gpu(const struct pb_convert_job *job)
{
	size_t size = piece_size(job, FROM_GPU_PIECE);
	PB_CUDA_SCOPE(scope);
	int ret = pb_enter_stream(&scope, job->stream, job->src.gpu);
	char *packed = ret ? NULL : malloc(size);

	if (!packed)
		return ret   ?:
			       pb_fail(-ENOMEM, "out of memory for %s of samples from the GPU",
				       PB_SIZE(size));
	for (size_t offset = 0; !ret && offset < job->rows.width; offset += size)
		ret = fetch_and_convert(job, piece_at(job, offset, size), packed);
	free(packed);
	return ret;
}
