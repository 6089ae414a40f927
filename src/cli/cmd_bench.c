/* SPDX-License-Identifier: MIT */
/* physbuf bench: time each direction with the baseline call, and then with the library. */
#include "cli/cmd_bench.h"

#include <stdlib.h>
#include <string.h>

#include "buffer/buffer.h"
#include "cli/spec_operand.h"

#define DEFAULT_SPEC "256M"
#define DEFAULT_STREAM_SPEC "1G" /* larger than any CPU's cache */
#define SMALLEST (4 * KIB)
#define LARGEST (256 * MIB)
#define SIZE_FACTOR 4

#define ROUNDS 5
#define ROUND_SECONDS 0.004
#define TIME_LIMIT_SECONDS 0.5 /* for one size and one copy function */
#define PROBE (64 * KIB)

/* Not 0, because unwritten pages all map the zero page, which reads faster than any RAM. */
#define FILLER 0x5a

struct run {
	struct pb_bench bench;
	struct pb_spec spec;
	bool has_spec, force, no_gpu, stream;
	uint64_t only_size;

	size_t sizes[PB_BENCH_SIZES], largest;
	char *host;
	struct physbuf *gpu_memory;
	struct pb_cuda_scope scope;
	bool entered;
};

typedef int copy_fn(void *dst, const void *src, size_t size);

static int baseline_memcpy(void *dst, const void *src, size_t size)
{
	memcpy(dst, src, size);
	__asm__ volatile("" : : "r"(dst) : "memory");
	return 0;
}

/* cudaMemcpy() may return before the copy is complete, but physbuf_copy() does not. */
static int baseline_cuda_memcpy(void *dst, const void *src, size_t size)
{
	return pb_cuda_copy_blocking(dst, src, size) ?: pb_cuda_stream_wait(NULL);
}

static int time_calls(double *seconds, copy_fn *copy, const struct pb_series *series, size_t size,
		      size_t calls)
{
	uint64_t start = pb_now_ns();
	int ret = 0;

	for (size_t i = 0; !ret && i < calls; i++)
		ret = copy(series->dst, series->src, size);
	*seconds = pb_seconds_since(start) / (double)calls;
	return ret;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The median of a few rounds, after one call to warm up and one to choose their length. */
static int measure(double *bandwidth, copy_fn *copy, const struct pb_series *series, size_t size)
{
	uint64_t start = pb_now_ns();
	double rounds[ROUNDS];
	size_t count = 1;
	int ret = copy(series->dst, series->src, size) ?: time_calls(rounds, copy, series, size, 1);

	for (; !ret && count < ROUNDS && pb_seconds_since(start) < TIME_LIMIT_SECONDS; count++)
		ret = time_calls(&rounds[count], copy, series, size,
				 (size_t)(ROUND_SECONDS / rounds[count - 1]) + 1);
	if (ret)
		return ret;
	qsort(rounds, count, sizeof(*rounds), compare);
	*bandwidth = (double)size / rounds[(count - 1) / 2];
	return 0;
}

/* arm64 maps uncached memory as Device memory, on which libc's accesses may raise SIGBUS. */
static bool baseline_is_safe(const struct physbuf *buf)
{
#if defined(__x86_64__)
	(void)buf;
	return true;
#else
	return !pb_buffer_is(buf, PB_BUFFER_UNCACHED);
#endif
}

static int time_baseline(const struct run *run, struct pb_series *series)
{
	copy_fn *copy = series->cuda ? baseline_cuda_memcpy : baseline_memcpy;
	double bandwidth = 0;
	int ret;

	if (!baseline_is_safe(run->bench.buf))
		return 0;
	/* From uncached memory, a baseline call may need minutes for the largest size. */
	ret = measure(&bandwidth, copy, series, MIN(PROBE, run->largest));
	for (size_t i = 0; !ret && i < run->bench.size_count; i++) {
		struct pb_timing *timing = &series->timings[i];
		size_t affordable = pb_round_up(
			(size_t)MIN(bandwidth * TIME_LIMIT_SECONDS / 2, (double)PB_SIZE_MAX) + 1,
			PROBE);

		pb_cli_progress("%s to %s: %s of %s", series->from, series->to,
				pb_baseline_name(series), PB_SIZE(run->sizes[i]));
		timing->baseline_size = MIN(run->sizes[i], affordable);
		ret = measure(&timing->baseline_bandwidth, copy, series, timing->baseline_size);
		bandwidth = timing->baseline_bandwidth;
	}
	return ret;
}

static int time_library(const struct run *run, struct pb_series *series)
{
	for (size_t i = 0; i < run->bench.size_count; i++) {
		struct pb_timing *timing = &series->timings[i];
		struct pb_preview preview;
		int ret;

		timing->size = run->sizes[i];
		pb_cli_progress("%s to %s: physbuf_copy of %s", series->from, series->to,
				PB_SIZE(timing->size));
		ret = pb_copy_preview(&preview, series->dst, series->src, timing->size) ?:
			      measure(&timing->bandwidth, physbuf_copy, series, timing->size);
		if (ret)
			return ret;
		timing->route = pb_route_name(preview.plan.route);
		timing->threads = preview.plan.threads;
	}
	return 0;
}

struct endpoint {
	const char *name;
	void *data;
	bool on_gpu;
};

static void add_series(struct pb_bench *bench, struct endpoint from, struct endpoint to,
		       bool and_back)
{
	bool cuda = from.on_gpu || to.on_gpu;

	bench->series[bench->series_count++] =
		(struct pb_series){ from.name, to.name, to.data, from.data, .cuda = cuda };
	if (and_back)
		bench->series[bench->series_count++] =
			(struct pb_series){ to.name, from.name, from.data, to.data, .cuda = cuda };
}

static void choose_series(struct run *run)
{
	struct pb_bench *bench = &run->bench;
	struct endpoint buffer = { "buffer", physbuf_data(bench->buf),
				   pb_buffer_gpu(bench->buf) >= 0 };
	struct endpoint host = { "host", run->host, false }, gpu = { "gpu", NULL, true };

	add_series(bench, buffer, host, bench->write);
	if (!run->gpu_memory)
		return;
	gpu.data = physbuf_data(run->gpu_memory);
	add_series(bench, buffer, gpu, bench->write);
	if (!run->has_spec)
		add_series(bench, host, gpu, true);
}

static int choose_sizes(struct run *run)
{
	size_t size = physbuf_size(run->bench.buf), count = 0;

	if (run->only_size > size)
		return pb_fail(-ERANGE, "--size is %s, but %s has only %s; name a larger buffer",
			       PB_SIZE(run->only_size), run->bench.spec, PB_SIZE(size));
	run->largest = (size_t)run->only_size ?: MIN(size, LARGEST);
	for (size = SMALLEST; !run->only_size && size < run->largest; size *= SIZE_FACTOR)
		run->sizes[count++] = size;
	run->sizes[count++] = run->largest;
	run->bench.size_count = count;
	return 0;
}

static int open_buffer(struct run *run)
{
	struct pb_bench *bench = &run->bench;
	uint64_t start = pb_now_ns();
	int ret = pb_buffer_open(&bench->buf, &run->spec);
	bool host;

	if (ret)
		return ret;
	bench->open_seconds = pb_seconds_since(start);
	host = pb_buffer_gpu(bench->buf) < 0;
	if (host && !pb_buffer_is(bench->buf, PB_BUFFER_RAM) && !run->force)
		return pb_fail(-EPERM,
			       "%s is not known to be RAM, and reading device memory may pop a "
			       "FIFO or clear a flag; add --force if reading it many times is safe",
			       bench->spec);
	/* A named buffer holds another program's data. */
	if (pb_buffer_is(bench->buf, PB_BUFFER_ALLOCATED) && !*run->spec.name &&
	    !(physbuf_flags(bench->buf) & PHYSBUF_READONLY))
		bench->write = true;
	bench->registered = host && physbuf_cuda_state(bench->buf) > PHYSBUF_CUDA_STAGED;
	return 0;
}

/* Runs after the buffer is opened, so that it is still unregistered when cudaMemcpy() is timed. */
static int start_gpu(struct run *run)
{
	struct pb_bench *bench = &run->bench;
	int gpu = MAX(run->spec.gpu, 0), ret;
	uint64_t start = pb_now_ns();

	if (run->no_gpu && pb_buffer_gpu(bench->buf) < 0)
		return 0;
	if (pb_cuda_start() < 0) {
		pb_strbuf_addf(&bench->no_gpu, "%s", physbuf_error());
		return pb_strbuf_check(&bench->no_gpu);
	}
	ret = pb_cuda_enter(&run->scope, gpu);
	if (ret)
		return ret;
	run->entered = true;
	if (!bench->registered && pb_buffer_gpu(bench->buf) < 0)
		bench->cuda_seconds = pb_seconds_since(start);
	return physbuf_openf(&run->gpu_memory, "gpu:%zu,gpu=%d", run->largest, gpu) ?:
		       physbuf_fill(physbuf_data(run->gpu_memory), FILLER, run->largest);
}

static int set_up(struct run *run)
{
	int ret;

	pb_cli_progress("setting up");
	ret = open_buffer(run) ?: choose_sizes(run) ?: start_gpu(run);
	if (ret)
		return ret;
	run->host = aligned_alloc(pb_page_size(), pb_round_up(run->largest, pb_page_size()));
	if (!run->host)
		return pb_fail(-ENOMEM, "cannot allocate %s to copy to; give a smaller --size",
			       PB_SIZE(run->largest));
	memset(run->host, FILLER, run->largest);
	choose_series(run);
	return run->bench.write ? physbuf_fill(physbuf_data(run->bench.buf), FILLER, run->largest) :
				  0;
}

static int time_all(struct run *run)
{
	struct pb_bench *bench = &run->bench;
	int ret = 0;

	for (size_t i = 0; !ret && i < bench->series_count; i++)
		ret = time_baseline(run, &bench->series[i]);
	if (!ret && run->entered) {
		uint64_t start = pb_now_ns();

		ret = physbuf_prepare(bench->buf, run->scope.gpu);
		bench->prepare_seconds = pb_seconds_since(start);
	}
	for (size_t i = 0; !ret && i < bench->series_count; i++)
		ret = time_library(run, &bench->series[i]);
	return ret;
}

static int bench_copies(struct run *run, struct pb_json *out)
{
	int ret = set_up(run) ?: time_all(run);

	if (!ret && pb_cli.json)
		pb_bench_to_json(&run->bench, out);
	else if (!ret)
		pb_bench_print(&run->bench, &out->text);
	return ret;
}

static int bench_stream(struct run *run, struct pb_json *out)
{
	struct pb_bench *bench = &run->bench;
	int ret = pb_cuda_start();

	pb_cli_progress("setting up");
	ret = ret < 0 ? ret : open_buffer(run);
	if (!ret)
		pb_buffer_set_never_written(bench->buf);
	if (!ret && bench->write)
		ret = physbuf_fill(physbuf_data(bench->buf), FILLER, physbuf_size(bench->buf));
	return ret   ?:
		       pb_bench_stream(bench, MAX(run->spec.gpu, 0), pb_clamp_size(run->only_size),
				       out);
}

static void tear_down(struct run *run)
{
	free(run->host);
	physbuf_close(run->gpu_memory);
	physbuf_close(run->bench.buf);
	if (run->entered)
		pb_cuda_leave(&run->scope);
	pb_strbuf_free(&run->bench.no_gpu);
}

int pb_cli_bench(int argc, char **argv)
{
	struct run run = { 0 };
	const char *size = NULL;
	const struct pb_option options[] = {
		{ "write", .flag = &run.bench.write },
		{ "force", .flag = &run.force },
		{ "no-gpu", .flag = &run.no_gpu },
		{ "stream", .flag = &run.stream },
		{ "size", .value = &size },
		{ 0 },
	};
	int status, ret = pb_cli_parse(argc, argv, options, 1);
	struct pb_json out = { 0 };

	if (ret < 0 || (size && !pb_cli_size("--size", size, &run.only_size)))
		return PB_EXIT_USAGE;
	run.has_spec = ret;
	run.bench.spec = run.has_spec ? argv[1] :
			 run.stream   ? DEFAULT_STREAM_SPEC :
			 size	      ?:
					DEFAULT_SPEC;
	if (run.has_spec && !pb_cli_spec(&run.spec, run.bench.spec))
		return PB_EXIT_USAGE;
	if (!run.has_spec && pb_spec_parse(&run.spec, run.bench.spec))
		return pb_cli_usage("%s", physbuf_error());
	if (run.bench.write && run.spec.readonly)
		return pb_cli_usage("--write and readonly contradict each other; remove one");
	if (run.stream && (run.bench.write || run.no_gpu))
		return pb_cli_usage("--stream only reads the buffer, and needs a GPU; remove %s",
				    run.no_gpu ? "--no-gpu" : "--write");

	pb_cli.max_columns = PB_BENCH_COLUMNS;
	ret = run.stream ? bench_stream(&run, &out) : bench_copies(&run, &out);
	pb_cli_progress_end();
	status = ret ? pb_cli_fail(ret) : pb_cli_print(&out.text, PB_EXIT_OK);
	tear_down(&run);
	return status;
}
