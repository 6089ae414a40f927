/* SPDX-License-Identifier: MIT */
/* A conversion is checked and planned as a copy whose endpoints differ in size. */
#include "buffer/buffer.h"
#include "copy/copy.h"
#include "sample/unpack/unpack.h"
#include "source/cache/cache.h"

struct job {
	const struct physbuf_converter *converter;
	struct pb_rows rows; /* one, as wide as the source */
	size_t dst_size;
	struct pb_endpoint dst, src;
};

static int check_ranges(const struct job *job)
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

static bool overlap(const struct job *job)
{
	uintptr_t dst = (uintptr_t)job->rows.dst, src = (uintptr_t)job->rows.src;
	struct pb_rows widest = job->rows;

	widest.width = MAX(job->rows.width, job->dst_size);
	return dst - src < job->rows.width || src - dst < job->dst_size ||
	       pb_spans_alias(&widest, job->dst.buf, job->dst_size, job->src.buf, job->rows.width);
}

/* The caller puts the endpoints, even if this fails. */
static int get_endpoints(struct job *job)
{
	const struct pb_rows *rows = &job->rows;
	int ret = pb_endpoint_get(&job->dst, rows->dst, job->dst_size, true);

	if (ret == -ERANGE)
		pb_append_message(", which physbuf_converted_size() must not exceed");
	ret = ret ?: pb_endpoint_get(&job->src, rows->src, rows->width, false);
	if (ret)
		return ret;
	if (job->dst.type == PB_MEMORY_GPU || job->src.type == PB_MEMORY_GPU)
		return pb_fail(-EOPNOTSUPP,
			       "the %s is GPU memory, and only host memory can be converted; "
			       "convert on the host, and use physbuf_copy() for the GPU's side",
			       job->dst.type == PB_MEMORY_GPU ? "destination" : "source");
	if (overlap(job))
		return pb_fail(
			-EINVAL,
			"the destination, %zu bytes at %p, overlaps the source, %zu bytes at "
			"%p, or maps the same memory; convert into a second buffer",
			job->dst_size, rows->dst, rows->width, rows->src);

	if (!job->src.buf && rows->width >= PB_LARGE_COPY)
		job->src.uncached = pb_reread_ns(rows->src) >= PB_UNCACHED_NS;
	return 0;
}

/* As for a small copy, one lookup without a lock may show that both endpoints are cached memory. */
static bool is_small_and_cached(const struct job *job)
{
	size_t size = MAX(job->rows.width, job->dst_size);
	unsigned int seen;

	if (size >= PB_LARGE_COPY || overlap(job))
		return false;
	seen = pb_registry_fast_lookup((uintptr_t)job->rows.dst, (uintptr_t)job->rows.src, size);
	return !(seen & PB_NEEDS_FULL_LOOKUP) && !(seen && pb_cuda_present());
}

int physbuf_convert(struct physbuf_converter *converter, void *dst, const void *src, size_t size)
{
	struct job job = { converter, pb_one_row(dst, src, size),
			   .dst_size = physbuf_converted_size(converter, size) };
	int ret;

	if (!converter)
		return pb_fail(-EINVAL, "the converter is NULL; check that opening it succeeded");
	if (!size)
		return 0;
	ret = check_ranges(&job);
	if (!ret && is_small_and_cached(&job)) {
		pb_unpack(&converter->unpacker, dst, src, size);
		return 0;
	}
	ret = ret ?: get_endpoints(&job);
	if (!ret)
		pb_host_convert(&converter->unpacker,
				&(struct pb_copy){ job.rows, &job.dst, &job.src, true },
				job.dst_size);
	pb_endpoint_put(&job.src);
	pb_endpoint_put(&job.dst);
	return ret;
}
