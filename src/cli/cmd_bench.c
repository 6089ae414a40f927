/* SPDX-License-Identifier: MIT */
/* physbuf bench: time each direction with the baseline call, and then with the library. */

#include "buffer/buffer.h"
#include "cli/cli.h"
#include "explain/explain.h"
#include "ring/ring.h"

#define STREAM_SPEC "1G" /* larger than any CPU's cache */
#define SMALLEST (4 * KIB)
#define LARGEST (256 * MIB)
#define SIZE_FACTOR 4
#define SIZES_MAX 10
#define SERIES_MAX 12
#define COLD_STEPS 4 /* a cold copy needs at least this many places to go round */

#define ROUNDS 5
#define ROUND_SECONDS 0.004
#define TIME_LIMIT_SECONDS 0.5 /* for one size and one copy function */
#define PROBE (64 * KIB)

/* Not 0, because unwritten pages all map the zero page, which reads faster than any RAM. */
#define FILLER 0x5a

#define COLUMNS 80 /* also in a file, so that a result can be pasted into mail */
/* What is left of a row after its figures, and a mark at the end of a full bar. */
#define BAR_COLUMNS (COLUMNS - 57 - 1)

static struct {
	bool write, force, no_gpu, stream;
	uint64_t size;
} given;

typedef int copy_fn(void *dst, const void *src, size_t size);

struct timing {
	size_t size;
	const char *route;
	unsigned int threads;
	double bandwidth;
	double baseline_bandwidth; /* 0 where the baseline call is not safe */
	size_t baseline_size;	   /* less than @size if all of it would take too long */
};

struct endpoint {
	const char *name; /* "buffer", "host" or "gpu" */
	void *data;
	bool on_gpu;
};

/* The timings of one direction, at each size. */
struct series {
	struct endpoint from, to;
	bool cuda;	  /* the baseline is cudaMemcpy(), not memcpy() */
	size_t cold_span; /* if not 0, each copy takes the next part of so many bytes */
	size_t offset;
	struct timing timings[SIZES_MAX];
	size_t count;
};

#define BASELINE(series) ((series)->cuda ? "cudaMemcpy" : "memcpy")

struct run {
	const char *text; /* of @spec */
	struct pb_spec spec;
	bool has_spec;
	struct physbuf *buf;
	bool write;					    /* the buffer may be written */
	struct physbuf_ring *occupant;			    /* keeps rings out of it meanwhile */
	char no_gpu[PB_MESSAGE_MAX];			    /* why no GPU took part, or "" */
	double open_seconds, cuda_seconds, prepare_seconds; /* 0 for a step that was skipped */

	size_t sizes[SIZES_MAX], size_count, largest;
	size_t span; /* of each endpoint, that copies may use */
	struct series series[SERIES_MAX];
	size_t series_count;
	char *host;
	struct physbuf *gpu_memory;
	struct pb_cuda_scope scope;
	bool entered;
};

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

static int time_calls(double *seconds, copy_fn *copy, struct series *series, size_t size,
		      size_t calls)
{
	uint64_t start = pb_now_ns();
	int ret = 0;

	for (size_t i = 0; !ret && i < calls; i++) {
		size_t at = series->offset + size <= series->cold_span ? series->offset : 0;

		ret = copy((char *)series->to.data + at, (char *)series->from.data + at, size);
		series->offset = at + size;
	}
	*seconds = pb_seconds_since(start) / (double)calls;
	return ret;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The median of a few rounds, after one call to warm up and one to choose their length. */
static int measure(double *bandwidth, copy_fn *copy, struct series *series, size_t size)
{
	uint64_t start = pb_now_ns();
	double rounds[ROUNDS];
	size_t count = 1;
	int ret = time_calls(rounds, copy, series, size, 1) ?:
			  time_calls(rounds, copy, series, size, 1);

	for (; !ret && count < ROUNDS && pb_seconds_since(start) < TIME_LIMIT_SECONDS; count++)
		ret = time_calls(&rounds[count], copy, series, size,
				 (size_t)(ROUND_SECONDS / rounds[count - 1]) + 1);
	if (ret)
		return ret;
	qsort(rounds, count, sizeof(*rounds), compare);
	*bandwidth = (double)size / rounds[(count - 1) / 2];
	return 0;
}

static int time_baseline(const struct run *run, struct series *series)
{
	copy_fn *copy = series->cuda ? baseline_cuda_memcpy : baseline_memcpy;
	double bandwidth = 0;
	int ret;

#if !defined(__x86_64__)
	/*
	 * arm64 maps uncached memory as Device memory, on which libc's accesses may raise SIGBUS.
	 */
	if (physbuf_gpu(run->buf) < 0 && pb_memory_is_uncached(&run->buf->mem))
		return 0;
#endif
	/* From uncached memory, a baseline call may need minutes for the largest size. */
	ret = measure(&bandwidth, copy, series, MIN(PROBE, run->largest));
	for (size_t i = 0; !ret && i < series->count; i++) {
		struct timing *timing = &series->timings[i];
		size_t affordable = pb_round_up(
			(size_t)MIN(bandwidth * TIME_LIMIT_SECONDS / 2, (double)PB_SIZE_MAX) + 1,
			PROBE);

		pb_cli_progress("%s to %s: %s of %s", series->from.name, series->to.name,
				BASELINE(series), PB_SIZE(run->sizes[i]));
		timing->baseline_size = MIN(run->sizes[i], affordable);
		ret = measure(&timing->baseline_bandwidth, copy, series, timing->baseline_size);
		bandwidth = timing->baseline_bandwidth;
	}
	return ret;
}

static int time_library(const struct run *run, struct series *series)
{
	for (size_t i = 0; i < series->count; i++) {
		struct timing *timing = &series->timings[i];
		struct pb_preview preview;
		int ret;

		timing->size = run->sizes[i];
		pb_cli_progress("%s to %s: physbuf_copy of %s", series->from.name, series->to.name,
				PB_SIZE(timing->size));
		/* A route can depend on whether copies keep coming, so it is asked for last. */
		ret = measure(&timing->bandwidth, physbuf_copy, series, timing->size);
		ret = ret   ?:
			      pb_copy_preview(&preview, series->to.data, series->from.data,
					      timing->size, false);
		if (ret)
			return ret;
		timing->route = pb_route_name(preview.plan.route);
		timing->threads = preview.plan.threads;
	}
	return 0;
}

static void add_series(struct run *run, struct endpoint from, struct endpoint to, bool and_back)
{
	bool cuda = from.on_gpu || to.on_gpu;

	run->series[run->series_count++] =
		(struct series){ from, to, cuda, .count = run->size_count };
	if (and_back)
		run->series[run->series_count++] =
			(struct series){ to, from, cuda, .count = run->size_count };
}

/* An acquisition never copies the same bytes twice. Uncached memory is always cold. */
static void add_cold_series(struct run *run)
{
	size_t warm = run->series_count, count = 0;

	while (count < run->size_count && run->sizes[count] <= run->span / COLD_STEPS)
		count++;
	if (!count || pb_memory_is_uncached(&run->buf->mem))
		return;
	for (size_t i = 0; i < warm; i++) {
		struct series *cold = &run->series[run->series_count++];

		*cold = run->series[i];
		cold->cold_span = run->span;
		cold->count = count;
	}
}

static void choose_series(struct run *run)
{
	struct endpoint buffer = { "buffer", physbuf_data(run->buf), physbuf_gpu(run->buf) >= 0 };
	struct endpoint host = { "host", run->host, false };
	struct endpoint gpu = { "gpu", run->gpu_memory ? physbuf_data(run->gpu_memory) : NULL,
				true };

	add_series(run, buffer, host, run->write);
	if (gpu.data)
		add_series(run, buffer, gpu, run->write);
	if (gpu.data && !run->has_spec)
		add_series(run, host, gpu, true);
	add_cold_series(run);
}

static int choose_sizes(struct run *run)
{
	size_t size = physbuf_size(run->buf), count = 0;

	if (given.size > size)
		return pb_fail(-ERANGE, "--size is %s, but %s has only %s; name a larger buffer",
			       PB_SIZE(given.size), run->text, PB_SIZE(size));
	run->largest = (size_t)given.size ?: MIN(size, LARGEST);
	/* Beyond --size, nothing is destroyed, and no device is read. */
	run->span =
		given.write || given.force ? run->largest : MAX(run->largest, MIN(size, LARGEST));
	for (size = SMALLEST; !given.size && size < run->largest; size *= SIZE_FACTOR)
		run->sizes[count++] = size;
	run->sizes[count++] = run->largest;
	run->size_count = count;
	return 0;
}

static int open_buffer(struct run *run)
{
	uint64_t start = pb_now_ns();
	int ret;

	run->spec.inspect = true;
	ret = pb_buffer_open(&run->buf, &run->spec);
	if (ret)
		return ret;
	run->open_seconds = pb_seconds_since(start);
	/* A named buffer holds another program's data. */
	if (run->buf->mem.allocated && !*run->spec.name &&
	    !(physbuf_flags(run->buf) & PHYSBUF_READONLY))
		run->write = true;
	return given.force ? 0 : pb_cli_check_ram(run->buf, run->text);
}

/* Runs after the buffer is opened, so that it is still unregistered when cudaMemcpy() is timed. */
static int start_gpu(struct run *run)
{
	int gpu = MAX(run->spec.gpu, 0), ret;
	bool registered = physbuf_cuda_state(run->buf) > PHYSBUF_CUDA_STAGED;
	uint64_t start = pb_now_ns();

	if (given.no_gpu && physbuf_gpu(run->buf) < 0)
		return 0;
	if (pb_cuda_start() < 0) {
		snprintf(run->no_gpu, sizeof(run->no_gpu), "%s", physbuf_error());
		return 0;
	}
	ret = pb_cuda_enter(&run->scope, gpu);
	if (ret)
		return ret;
	run->entered = true;
	if (!registered && physbuf_gpu(run->buf) < 0)
		run->cuda_seconds = pb_seconds_since(start);
	return physbuf_openf(&run->gpu_memory, "gpu:%zu,gpu=%d", run->span, gpu) ?:
		       physbuf_fill(physbuf_data(run->gpu_memory), FILLER, run->span);
}

static int set_up(struct run *run)
{
	int ret = open_buffer(run) ?: choose_sizes(run) ?: start_gpu(run);

	if (ret)
		return ret;
	run->host = aligned_alloc(pb_page_size(), pb_round_up(run->span, pb_page_size()));
	if (!run->host)
		return pb_fail(-ENOMEM, "cannot allocate %s to copy to; give a smaller --size",
			       PB_SIZE(run->span));
	memset(run->host, FILLER, run->span);
	choose_series(run);
	if (!run->write)
		return 0;
	ret = pb_ring_occupy(&run->occupant, run->buf);
	return ret ?: physbuf_fill(physbuf_data(run->buf), FILLER, run->span);
}

static int prepare(struct run *run)
{
	uint64_t start = pb_now_ns();
	int ret = physbuf_prepare(run->buf, run->scope.gpu);

	run->prepare_seconds = pb_seconds_since(start);
	return ret;
}

static int time_all(struct run *run)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < run->series_count; i++)
		ret = time_baseline(run, &run->series[i]);
	if (!ret && run->entered)
		ret = prepare(run);
	for (size_t i = 0; !ret && i < run->series_count; i++)
		ret = time_library(run, &run->series[i]);
	return ret;
}

static void out_set_up(struct pb_out *out, const struct run *run)
{
	const struct physbuf *buf = run->buf;

	out_string(out, "spec", run->text, "{}\n");
	out_size(out, "size", physbuf_size(buf), "buffer\t{}");
	out_string(out, "source", physbuf_source(buf), " of {} memory");
	out_string(out, "cache", pb_cache_name(physbuf_cache_type(buf)), ", {}");
	out_text(out, ", on %s pages", PB_SIZE(physbuf_page_size(buf)));
	out_seconds(out, "open_seconds", run->open_seconds, "set-up\t{} to open");
	out_seconds(out, "cuda_seconds", run->cuda_seconds, "\t{} to start CUDA");
	out_seconds(out, "prepare_seconds", run->prepare_seconds, "\t{} to prepare for the GPU");
	out_string(out, "cuda", pb_cuda_state_name(physbuf_cuda_state(buf)),
		   run->entered ? " ({})" : NULL);
	out_string(out, "gpu_refusal", *run->no_gpu ? run->no_gpu : NULL, "no GPU\t{}");
	out_bool(out, "written", run->write, NULL);
}

/* Draws the library's bandwidth as a bar, with a mark at that of the baseline. */
static void out_bar(struct pb_out *out, const struct timing *timing, double full)
{
	int length = MAX((int)(timing->bandwidth / full * BAR_COLUMNS), 1);
	int mark = timing->baseline_bandwidth > 0 ?
			   MAX((int)(timing->baseline_bandwidth / full * BAR_COLUMNS), 1) :
			   -1;

	for (int i = 0; i < length || i <= mark; i++)
		out_text(out, "%c", i == mark ? '|' : i < length ? '#' : ' ');
	out_text(out, "\n");
}

/* Returns whether the baseline was timed on only part of the size. */
static bool out_baseline(struct pb_out *out, const char *call, const struct timing *timing)
{
	bool cut = timing->baseline_size < timing->size;
	double ratio;

	if (timing->baseline_bandwidth <= 0) {
		out_string(out, "plain", NULL, "|    unsafe         ");
		return false;
	}
	ratio = timing->bandwidth / timing->baseline_bandwidth;
	out_object(out, "plain");
	out_string(out, "call", call, NULL);
	out_size(out, "size", timing->baseline_size, NULL);
	out_bandwidth(out, "bytes_per_second", timing->baseline_bandwidth, "{10}");
	out_end(out);
	out_text(out, "%c %5.*fx ", cut ? '*' : ' ', ratio < 100 ? 1 : 0, ratio);
	return cut;
}

static bool out_series(struct pb_out *out, const struct series *series)
{
	const struct timing *timing, *end = series->timings + series->count;
	bool cut = false;
	double full = 0;

	for (timing = series->timings; timing < end; timing++)
		full = MAX(full, MAX(timing->bandwidth, timing->baseline_bandwidth));
	out_text(out, "\n%s%s to %s%s%s\n", pb_cli.colour ? "\033[1m" : "", series->from.name,
		 series->to.name, series->cold_span ? ", cold" : "",
		 pb_cli.colour ? "\033[0m" : "");
	out_text(out, "       size  route    CPUs    physbuf %10s   ratio\n", BASELINE(series));
	for (timing = series->timings; timing < end; timing++) {
		out_object(out, NULL);
		out_string(out, "from", series->from.name, NULL);
		out_string(out, "to", series->to.name, NULL);
		out_size(out, "size", timing->size, " {10}");
		out_string(out, "route", timing->route, "  {-9}");
		out_uint(out, "threads", timing->threads, " {3}");
		out_bandwidth(out, "bytes_per_second", timing->bandwidth, " {10} ");
		cut |= out_baseline(out, BASELINE(series), timing);
		out_bar(out, timing, full);
		out_end(out);
	}
	return cut;
}

static int bench_copies(struct pb_out *out, struct run *run)
{
	int ret = set_up(run) ?: time_all(run);
	bool cut = false;

	if (ret)
		return ret;
	out_set_up(out, run);
	for (int cold = 0; cold < 2; cold++) {
		out_array(out, cold ? "cold_copies" : "copies");
		for (size_t i = 0; i < run->series_count; i++)
			if ((run->series[i].cold_span > 0) == cold)
				cut |= out_series(out, &run->series[i]);
		out_end(out);
	}

	out_text(
		out,
		"\nBandwidth counts each byte once; 1 GB is 10^9 bytes. '|' marks the baseline.\n"
		"A cold copy takes new bytes each time. The others repeat, and may stay in cache.\n"
		"\"host\" is pageable memory. %s\n",
		run->write ? "Every page was written before it was timed." :
			     "The buffer was only read; --write also writes to it.");
	if (run->cuda_seconds > 0)
		out_text(out, "cudaMemcpy was timed before the buffer was registered.\n");
	if (cut)
		out_text(out, "* Timed on part of that size, as all of it would take too long.\n");
	return 0;
}

static int bench_stream(struct pb_out *out, struct run *run)
{
	int ret = pb_cuda_start();

	ret = ret < 0 ? ret : open_buffer(run);
	if (ret)
		return ret;
	run->buf->never_written = true;
	if (run->write)
		ret = physbuf_fill(physbuf_data(run->buf), FILLER, physbuf_size(run->buf));
	ret = ret ?: pb_cuda_enter(&run->scope, MAX(run->spec.gpu, 0));
	run->entered = !ret;
	ret = ret ?: prepare(run);
	if (ret)
		return ret;
	out_set_up(out, run);
	return pb_bench_stream(out, run->buf, run->text, run->scope.gpu, pb_clamp_size(given.size));
}

static int run(struct pb_out *out, char **operands)
{
	const struct pb_size_text size = pb_size_exact(given.size ?: LARGEST);
	struct run run = { .text = operands[0], .has_spec = operands[0], .write = given.write };
	int ret;

	if (!run.has_spec)
		run.text = given.stream ? STREAM_SPEC : size.text;
	else if (!pb_cli_spec(NULL, run.text))
		return PB_EXIT_USAGE;
	if (pb_spec_parse(&run.spec, run.text))
		return pb_cli_usage("%s", physbuf_error());
	if (given.write && run.spec.readonly)
		return pb_cli_usage("--write and readonly contradict each other; remove one");
	if (given.stream && (given.write || given.no_gpu))
		return pb_cli_usage("--stream only reads the buffer, and needs a GPU; remove %s",
				    given.no_gpu ? "--no-gpu" : "--write");

	pb_cli.max_columns = COLUMNS;
	pb_cli_progress("setting up");
	ret = given.stream ? bench_stream(out, &run) : bench_copies(out, &run);
	pb_cli_progress_end();
	free(run.host);
	physbuf_ring_close(run.occupant);
	physbuf_close(run.gpu_memory);
	physbuf_close(run.buf);
	if (run.entered)
		pb_cuda_leave(&run.scope);
	return ret;
}

static const struct pb_option options[] = {
	{ "write", NULL, "Also time writes to it, which destroy its contents",
	  .flag = &given.write },
	{ "force", NULL, "Allow device memory, where even a read may have side effects",
	  .flag = &given.force },
	{ "size", "SIZE", "Time only this size", .size = &given.size },
	{ "stream", NULL,
	  "Time a feed from a ring in the buffer to the GPU instead, by\n"
	  "block size. SPEC then defaults to 1G",
	  .flag = &given.stream },
	{ "no-gpu", NULL, "Do not start CUDA or use any GPU", .flag = &given.no_gpu },
	{ 0 },
};

const struct pb_verb pb_verb_bench = {
	.name = "bench",
	.operands = "[SPEC]",
	.summary = "Compare copy bandwidth with memcpy and cudaMemcpy",
	.description =
		"Measure the bandwidth of copies between a buffer, pageable memory and the GPU,\n"
		"against memcpy and cudaMemcpy, from small sizes to large. SPEC defaults to 256M.\n"
		"Memory that this command did not allocate is only read.\n",
	.examples = "  physbuf bench\n"
		    "  physbuf bench --stream 1G,cuda=off\n"
		    "  sudo physbuf bench reserved\n"
		    "  sudo physbuf bench --force file:/dev/uio0,size=16M\n",
	.options = options,
	.run = run,
};
