/* SPDX-License-Identifier: MIT */
/* A conversion is checked and planned as a copy whose endpoints differ in size. */
#include "copy/convert.h"

#include "buffer/buffer.h"
#include "source/cache/cache.h"

static int check_ranges(const struct pb_convert_job *job)
{
	const struct pb_rows *rows = &job->rows,
			     output = pb_one_row(rows->dst, NULL, job->dst_size);
	size_t group = job->converter->group_size, whole = pb_round_down(rows->width, group);
	int ret = pb_rows_check_endpoint("source", rows->src, 0, rows) ?:
			  pb_rows_check_endpoint("destination", rows->dst, 0, &output);

	if (ret || whole == rows->width)
		return ret;
	return pb_fail(-EINVAL,
		       "%s comes in groups of %zu bytes, and %zu is no multiple of that; convert "
		       "%zu or %zu bytes",
		       job->converter->from, group, rows->width, whole, whole + group);
}

static bool ranges_overlap(const void *dst, size_t dst_size, const void *src, size_t size)
{
	return (uintptr_t)dst - (uintptr_t)src < size || (uintptr_t)src - (uintptr_t)dst < dst_size;
}

static bool overlap(const struct pb_convert_job *job)
{
	struct pb_rows widest = job->rows;

	widest.width = MAX(job->rows.width, job->dst_size);
	return ranges_overlap(job->rows.dst, job->dst_size, job->rows.src, job->rows.width) ||
	       pb_spans_alias(&widest, job->dst.buf, job->dst_size, job->src.buf, job->rows.width);
}

/* A kernel's address for the source depends on the context, so that is entered in between. */
static int get_endpoints(struct pb_convert_job *job)
{
	const struct pb_rows *rows = &job->rows;
	int ret = pb_endpoint_get(&job->dst, rows->dst, job->dst_size, true);

	if (ret == -ERANGE)
		pb_append_message(", which physbuf_converted_size() must not exceed");
	if (!ret && job->dst.type == PB_MEMORY_GPU)
		ret = pb_enter_any_stream(&job->scope, job->stream, job->dst.gpu);
	if (ret < 0)
		return ret;
	job->capturing = ret;

	ret = pb_endpoint_get(&job->src, rows->src, rows->width, false);
	if (ret || !overlap(job))
		return ret;
	return pb_fail(-EINVAL,
		       "the destination, %zu bytes at %p, overlaps the source, %zu bytes at %p, "
		       "or maps the same memory; convert into a second buffer",
		       job->dst_size, rows->dst, rows->width, rows->src);
}

static int wait_for_stream(const struct pb_convert_job *job)
{
	int gpu = job->wait ? -1 : pb_cuda_active_gpu();
	PB_CUDA_SCOPE(scope);

	if (gpu < 0)
		return 0;
	return pb_enter_stream(&scope, job->stream, gpu) ?: pb_cuda_stream_wait(job->stream);
}

static int convert_on_host(struct pb_convert_job *job)
{
	int ret = wait_for_stream(job);

	if (ret)
		return ret;
	if (!job->src.buf && job->rows.width >= PB_LARGE_COPY)
		job->src.uncached = pb_reread_ns(job->rows.src) >= PB_UNCACHED_NS;
	pb_host_convert(&job->converter->unpacker,
			&(struct pb_copy){ job->rows, &job->dst, &job->src, .wait = true },
			job->dst_size);
	return 0;
}

static int run(struct pb_convert_job *job)
{
	if (job->dst.type == PB_MEMORY_GPU)
		return pb_convert_to_gpu(job);
	return job->src.type == PB_MEMORY_GPU ? pb_convert_from_gpu(job) : convert_on_host(job);
}

static int convert(const struct physbuf_converter *converter, struct pb_rows rows,
		   struct CUstream_st *stream, bool wait)
{
	struct pb_convert_job job = { converter, rows,
				      physbuf_converted_size(converter, rows.width), stream,
				      .wait = wait };
	int ret;

	if (!converter)
		return pb_fail(-EINVAL, "the converter is NULL; check that opening it succeeded");
	if (!rows.width)
		return 0;
	ret = check_ranges(&job) ?: get_endpoints(&job) ?: run(&job);
	pb_cuda_leave(&job.scope);
	pb_endpoint_put(&job.src);
	pb_endpoint_put(&job.dst);
	return ret;
}

/* As for a small copy, one lookup without a lock may show that both endpoints are cached memory. */
static bool is_small_and_cached(const struct physbuf_converter *converter, const void *dst,
				const void *src, size_t size)
{
	size_t groups = size / converter->group_size, dst_size = groups * converter->converted_size;
	unsigned int seen;

	if (MAX(size, dst_size) >= PB_LARGE_COPY || groups * converter->group_size != size ||
	    (intptr_t)dst <= 0 || (intptr_t)src <= 0 || ranges_overlap(dst, dst_size, src, size))
		return false;
	seen = pb_registry_fast_lookup((uintptr_t)dst, (uintptr_t)src, MAX(size, dst_size));
	return !(seen & PB_NEEDS_FULL_LOOKUP) && !(seen && pb_cuda_present());
}

int physbuf_convert(struct physbuf_converter *converter, void *dst, const void *src, size_t size)
{
	if (!converter || !is_small_and_cached(converter, dst, src, size))
		return convert(converter, pb_one_row(dst, src, size), NULL, true);
	pb_unpack(&converter->unpacker, dst, src, size);
	return 0;
}

int physbuf_convert_async(struct physbuf_converter *converter, void *dst, const void *src,
			  size_t size, struct CUstream_st *stream)
{
	if (!pb_cuda_present())
		return physbuf_convert(converter, dst, src, size);
	return convert(converter, pb_one_row(dst, src, size), stream, false);
}
