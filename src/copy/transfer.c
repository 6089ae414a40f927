/* SPDX-License-Identifier: MIT */
/* One copy, from its checks to its last byte. */
#include "buffer/buffer.h"
#include "copy/staging/staging.h"
#include "source/cache/cache.h"
#include "thread/thread.h"

struct transfer {
	struct pb_rows rows; /* cut short by prepare() where two registrations meet */
	struct pb_rows rest; /* what was cut off */
	struct CUstream_st *stream;
	bool wait;
	_Atomic int *result; /* see pb_transfer_detached(), or NULL */
	bool to_pageable;    /* the destination needs no looking up */
	bool src_is_device;  /* see pb_copy_preview() */

	struct pb_endpoint dst, src;
	int gpu; /* that an endpoint is on, or -1; if there is one, @scope is entered */
	struct pb_cuda_scope scope;
	bool capturing;
	struct pb_plan plan;
};

/* When a copy last used the CPU to reach a GPU. It shows whether workers are worth waking. */
static _Atomic uint64_t last_staged;

static size_t bytes(const struct transfer *t)
{
	return t->rows.width * t->rows.height;
}

/* A NULL @pointer, which only a preview has, is pageable memory. */
static int find(const struct transfer *t, struct pb_endpoint *endpoint, const char *pointer,
		size_t pitch)
{
	bool written = endpoint == &t->dst;

	if (pointer && !(written && t->to_pageable))
		return pb_endpoint_get(endpoint, pointer, pb_rows_span(&t->rows, pitch), written);
	*endpoint = (struct pb_endpoint){ .type = PB_MEMORY_PAGEABLE, .gpu = -1 };
	return 0;
}

static int enter_gpu(struct transfer *t)
{
	int ret = pb_enter_any_stream(&t->scope, t->stream, t->gpu);

	if (ret < 0)
		return ret;
	t->capturing = ret;
	ret = pb_endpoint_attach(&t->dst, t->rows.dst, &t->scope);
	return ret ?: pb_endpoint_attach(&t->src, t->rows.src, &t->scope);
}

/* No handle gives the source's cache type, and the CPU is about to read much of it. */
static bool should_time_source(const struct transfer *t)
{
	return t->rows.src && !t->src.buf && bytes(t) >= PB_LARGE_COPY &&
	       (t->gpu < 0 || t->src.type == PB_MEMORY_PAGEABLE);
}

/* Workers spin for twice PB_SPIN_NS, but ran out of work before the last copy ended. */
static bool is_lone(const struct transfer *t)
{
	return t->gpu >= 0 && bytes(t) >= PB_STAGED_MIN &&
	       pb_now_ns() - last_staged > PB_SPIN_NS + PB_SPIN_NS / 2;
}

/* Check both endpoints and choose the route. Call finish() even if this fails. */
static int prepare(struct transfer *t)
{
	int ret = find(t, &t->dst, t->rows.dst, t->rows.dst_pitch);

	ret = ret ?: find(t, &t->src, t->rows.src, t->rows.src_pitch);
	ret = ret ?: pb_check_aliases(&t->rows, t->dst.buf, t->src.buf);
	if (ret)
		return ret;

	t->gpu = pb_endpoints_gpu(&t->dst, &t->src);
	ret = t->gpu < 0 ? 0 : enter_gpu(t);
	if (ret)
		return ret;

	if (should_time_source(t))
		t->src.uncached = t->src_is_device || pb_reread_ns(t->rows.src) >= PB_UNCACHED_NS;
	t->plan = pb_plan_here(&(struct pb_copy){ t->rows, &t->dst, &t->src, t->wait, is_lone(t) });
	t->rows.width = t->plan.width;
	return 0;
}

/* @t can then be prepared again. */
static void finish(struct transfer *t)
{
	pb_cuda_leave(&t->scope);
	pb_endpoint_put(&t->src);
	pb_endpoint_put(&t->dst);
	t->scope = (struct pb_cuda_scope){ .entered = false };
	t->src.buf = t->dst.buf = NULL;
	t->capturing = false;
}

int pb_copy_preview(struct pb_preview *preview, const void *dst, const void *src, size_t size,
		    bool src_is_device)
{
	struct transfer t = { .rows = pb_one_row((void *)dst, src, MAX(size, 1)),
			      .wait = true,
			      .src_is_device = src_is_device };
	int ret = dst && src ? pb_rows_check(&t.rows) : 0;

	if (!ret && size > PB_SIZE_MAX)
		ret = pb_fail(-ERANGE, "no memory holds %zu bytes; check for a negative size",
			      size);
	ret = ret ?: prepare(&t);
	if (!ret) {
		const struct pb_copy copy = { t.rows, &t.dst, &t.src, true, is_lone(&t) };

		*preview = (struct pb_preview){ t.dst, t.src, t.plan,
						pb_plan(&copy, PB_THREADS_MAX).threads };
	}
	finish(&t);
	return ret;
}

static int wait_for_stream(struct CUstream_st *stream, int gpu)
{
	PB_CUDA_SCOPE(scope);

	return pb_enter_stream(&scope, stream, gpu) ?: pb_cuda_stream_wait(stream);
}

/* Wait for whatever the route itself would not be ordered after. */
static int wait_for_earlier_work(const struct transfer *t)
{
	int gpu;

	if (t->gpu < 0) {
		gpu = t->wait ? -1 : pb_cuda_active_gpu();
		return gpu < 0 ? 0 : wait_for_stream(t->stream, gpu);
	}
	if (t->plan.route == PB_ROUTE_DIRECT) {
		bool two_gpus = t->src.type == PB_MEMORY_GPU && t->src.gpu != t->gpu;

		return two_gpus && pb_is_legacy_stream(t->stream) ?
			       wait_for_stream(NULL, t->src.gpu) :
			       0;
	}
	if ((t->plan.bounce && !t->plan.to_gpu) || t->plan.blocking)
		return 0;
	return pb_cuda_stream_wait(t->stream);
}

static int mark_queued(const struct transfer *t)
{
	int ret = pb_endpoint_queued(&t->dst, &t->scope, t->stream);

	return ret ? ret : pb_endpoint_queued(&t->src, &t->scope, t->stream);
}

static int run_direct(const struct transfer *t)
{
	size_t dst_span = pb_rows_span(&t->rows, t->rows.dst_pitch);
	int ret;

	/* A dirty line would hide the source from the GPU, or later overwrite what it wrote. */
	if (t->src.incoherent)
		pb_host_flush(t->rows.src, pb_rows_span(&t->rows, t->rows.src_pitch));
	if (t->dst.incoherent)
		pb_host_flush(t->rows.dst, dst_span);

	ret = pb_cuda_copy(&t->rows, t->stream);
	if (ret)
		return ret;
	if (!t->wait && !t->dst.incoherent)
		return mark_queued(t);

	ret = pb_cuda_stream_wait(t->stream);
	if (t->dst.incoherent) /* the CPU may have fetched lines ahead meanwhile */
		pb_host_flush(t->rows.dst, dst_span);
	return ret;
}

/* For when the planned route turns out to be unavailable. */
static int fall_back_to_staging(const struct transfer *t)
{
	int ret = pb_cuda_stream_wait(t->stream) ?: pb_staged_setup(t->gpu, false);

	return ret ?: pb_staged_copy(&t->rows, &t->plan, t->gpu);
}

static int run_staged(const struct transfer *t)
{
	int ret = t->plan.bounce ? pb_bounce_copy(&t->rows, &t->plan, t->gpu, t->stream) :
				   pb_staged_copy(&t->rows, &t->plan, t->gpu);

	return ret > 0 ? fall_back_to_staging(t) : ret;
}

static int run_driver(const struct transfer *t)
{
	const struct pb_rows *rows = &t->rows;
	int ret;

	if (!t->plan.blocking) {
		ret = run_direct(t);
	} else {
		ret = pb_cuda_copy_blocking(rows->dst, rows->src, rows->width);
		/* To a GPU, that returns as soon as the driver has its own copy of the source. */
		if (!ret && t->plan.to_gpu)
			ret = pb_cuda_stream_wait(t->stream);
	}

	/* The driver gives -EINVAL for a range that runs into a registration. */
	return ret == -EINVAL ? fall_back_to_staging(t) : ret;
}

static int run_mapped(const struct transfer *t)
{
	const struct pb_rows rows =
		pb_one_row((void *)((uintptr_t)t->rows.dst + t->dst.to_host),
			   (void *)((uintptr_t)t->rows.src + t->src.to_host), t->rows.width);

	pb_host_copy(&rows, &t->plan);
	return 0;
}

static int run_route(const struct transfer *t)
{
	switch (t->plan.route) {
	case PB_ROUTE_DIRECT:
		return run_direct(t);
	case PB_ROUTE_DRIVER:
		return run_driver(t);
	case PB_ROUTE_STAGED:
		return run_staged(t);
	case PB_ROUTE_MAPPED:
		return run_mapped(t);
	case PB_ROUTE_MEMCPY:
	case PB_ROUTE_THREADS:
	case PB_ROUTE_STREAM:
	case PB_ROUTE_UNCACHED:
		pb_host_copy(&t->rows, &t->plan);
	}
	return 0;
}

/*
 * Returns 1 if the caller has to do the copy. Memory outside a buffer may be freed as soon as the
 * call returns, as after cudaMemcpyAsync().
 */
static int run_in_background(const struct transfer *t)
{
	const struct pb_copy copy = { t->rows, &t->dst, &t->src, .wait = false };
	struct physbuf *host = t->plan.to_gpu ? t->src.buf : t->dst.buf;
	struct pb_plan plan;
	int ret;

	if (t->wait || !host || t->gpu < 0 || t->gpu != t->scope.gpu ||
	    t->plan.route == PB_ROUTE_DIRECT)
		return 1;

	/* If nothing is ahead of it, a small copy is over before a thread could wake. */
	if (!t->result && bytes(t) < PB_BACKGROUND_MIN) {
		ret = pb_cuda_stream_done(t->stream);
		if (ret)
			return ret;
	}
	plan = pb_plan_background(&copy, pb_thread_limit());
	if (plan.threads == 1)
		return 1;
	pb_endpoint_used(t->plan.to_gpu ? &t->dst : &t->src, t->gpu);
	return pb_background_copy(&t->rows, &plan, host, &t->scope, t->stream,
				  t->rest.width ? NULL : t->result);
}

static int run(const struct transfer *t)
{
	bool timed = bytes(t) >= PB_LARGE_COPY && (t->wait || t->plan.route != PB_ROUTE_DIRECT);
	int ret = wait_for_earlier_work(t);
	uint64_t start, bandwidth;

	/* A first copy's set-up would make the bandwidth look several times worse than it is. */
	if (!ret && t->plan.route == PB_ROUTE_STAGED && !t->plan.bounce)
		ret = pb_staged_setup(t->gpu, false);
	if (ret || !timed)
		return ret ? ret : run_route(t);

	start = pb_now_ns();
	ret = run_route(t);
	bandwidth = (uint64_t)((double)bytes(t) * 1e9 / (double)(pb_now_ns() - start + 1));
	if (!ret && t->src.buf)
		t->src.buf->read_rate = bandwidth;
	if (!ret && t->dst.buf)
		t->dst.buf->write_rate = bandwidth;
	return ret;
}

/* Prepare each part of @t's rows that one plan covers, and pass it to @handle. */
static inline int each_part(struct transfer *t, int (*handle)(const struct transfer *t))
{
	int ret = 0;

	/* The first pass checks the whole range, so an error comes before any byte has moved. */
	for (; !ret && t->rows.width; t->rows = t->rest) {
		t->rest = t->rows;
		ret = prepare(t);
		t->rest.dst += t->rows.width;
		t->rest.src += t->rows.width;
		t->rest.width -= t->rows.width;

		ret = ret ?: handle(t);
		finish(t);
	}
	return ret;
}

static int check_replayable(const struct transfer *t)
{
	if (pb_plan_capture(&(struct pb_copy){ t->rows, &t->dst, &t->src, .wait = false },
			    &t->plan))
		return 0;
	if (t->plan.route == PB_ROUTE_DIRECT)
		return pb_fail(-EOPNOTSUPP,
			       "the stream is capturing a graph, which could not replay the cache "
			       "flushes of cuda=io; make this copy outside the capture");
	return pb_fail(
		-EOPNOTSUPP,
		"the stream is capturing a graph, which could not replay the CPU's part of a "
		"copy on the %s route; copy between GPU memory and a registered buffer, or "
		"outside the capture",
		pb_route_name(t->plan.route));
}

int pb_check_capture(struct pb_rows rows, struct CUstream_st *stream)
{
	return each_part(&(struct transfer){ rows, .stream = stream }, check_replayable);
}

/* Nothing may wait for the stream or record an event on it, as that would end the capture. */
static int capture(const struct transfer *t)
{
	int ret = check_replayable(t) ?: pb_check_capture(t->rest, t->stream);

	if (ret)
		return ret;
	pb_endpoint_used(&t->dst, t->scope.gpu);
	pb_endpoint_used(&t->src, t->scope.gpu);
	return pb_cuda_copy(&t->rows, t->stream);
}

static int run_or_capture(const struct transfer *t)
{
	int ret = t->capturing ? capture(t) : run_in_background(t);

	if (ret <= 0)
		return ret;
	ret = run(t);
	if (t->gpu >= 0 && t->plan.route != PB_ROUTE_DIRECT && bytes(t) >= PB_STAGED_MIN)
		last_staged = pb_now_ns();
	if (ret && t->result && t->gpu >= 0)
		pb_staging_quiesce(t->stream);
	if (!ret && t->result && !t->rest.width)
		*t->result = 1;
	return ret;
}

static int transfer(struct transfer *t)
{
	if (!t->rows.width || !t->rows.height)
		return 0;
	return pb_rows_check(&t->rows) ?: each_part(t, run_or_capture);
}

int pb_transfer(struct pb_rows rows, struct CUstream_st *stream, bool wait)
{
	return transfer(&(struct transfer){ rows, .stream = stream, .wait = wait });
}

int pb_transfer_detached(struct pb_rows rows, struct CUstream_st *stream, _Atomic int *result)
{
	return transfer(&(struct transfer){ rows, .stream = stream, .result = result });
}

int pb_transfer_to_pageable(struct pb_rows rows)
{
	return transfer(&(struct transfer){ rows, .wait = true, .to_pageable = true });
}
