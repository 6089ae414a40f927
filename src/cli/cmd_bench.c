/* SPDX-License-Identifier: MIT */
/* physbuf bench: timing each direction, by the plain call and then by the library. */
#include "cli/cmd_bench.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/size.h"
#include "buffer/buffer.h"
#include "copy/preview.h"
#include "cuda/cuda.h"

#define DEFAULT_SPEC "256M"
#define SMALLEST (4 * KIB)
#define LARGEST (256 * MIB)
#define SIZE_FACTOR 4

#define ROUNDS 5
#define ROUND_SECONDS 0.004
#define PATIENCE_SECONDS 0.5 /* for one size by one call */
#define PROBE (64 * KIB)

/* Not 0: pages that were never written are all one page, which reads faster than any RAM. */
#define FILLER 0x5a

struct run {
	struct pb_bench bench;
	struct pb_spec spec;
	bool has_spec, force, no_gpu;
	uint64_t only_size;

	size_t sizes[PB_BENCH_SIZES], largest;
	char *host;
	struct physbuf *gpu_memory;
	struct pb_cuda_scope scope;
	bool entered;
};

typedef int copier(void *dst, const void *src, size_t size);

static int plain_host(void *dst, const void *src, size_t size)
{
	memcpy(dst, src, size);
	__asm__ volatile("" : : "r"(dst) : "memory");
	return 0;
}

/* cudaMemcpy() may return before the bytes are there, and physbuf_copy() does not. */
static int plain_cuda(void *dst, const void *src, size_t size)
{
	return pb_cuda_copy_blocking(dst, src, size) ?: pb_cuda_stream_wait(NULL);
}

static int time_calls(double *seconds, copier *copy, const struct pb_sweep *sweep, size_t size,
		      size_t calls)
{
	uint64_t start = pb_now_ns();
	int ret = 0;

	for (size_t i = 0; !ret && i < calls; i++)
		ret = copy(sweep->dst, sweep->src, size);
	*seconds = pb_seconds_since(start) / (double)calls;
	return ret;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The median of a few rounds, after a call that warms up and one that sizes them. */
static int measure(double *rate, copier *copy, const struct pb_sweep *sweep, size_t size)
{
	uint64_t start = pb_now_ns();
	double rounds[ROUNDS];
	size_t count = 1;
	int ret = copy(sweep->dst, sweep->src, size) ?: time_calls(rounds, copy, sweep, size, 1);

	for (; !ret && count < ROUNDS && pb_seconds_since(start) < PATIENCE_SECONDS; count++)
		ret = time_calls(&rounds[count], copy, sweep, size,
				 (size_t)(ROUND_SECONDS / rounds[count - 1]) + 1);
	if (ret)
		return ret;
	qsort(rounds, count, sizeof(*rounds), compare);
	*rate = (double)size / rounds[(count - 1) / 2];
	return 0;
}

/* arm64 maps uncached memory as a device's, on which libc's accesses may raise SIGBUS. */
static bool plain_is_safe(const struct physbuf *buf)
{
#if defined(__x86_64__)
	(void)buf;
	return true;
#else
	return !pb_memory_is_uncached(&buf->mem);
#endif
}

static int time_plain(const struct run *run, struct pb_sweep *sweep)
{
	copier *copy = sweep->cuda ? plain_cuda : plain_host;
	double rate = 0;
	int ret;

	if (!plain_is_safe(run->bench.buf))
		return 0;
	/* From uncached memory, a plain call may need minutes for the largest size. */
	ret = measure(&rate, copy, sweep, MIN(PROBE, run->largest));
	for (size_t i = 0; !ret && i < run->bench.size_count; i++) {
		struct pb_timing *timing = &sweep->timings[i];
		size_t bearable = pb_round_up((size_t)(rate * PATIENCE_SECONDS / 2) + 1, PROBE);

		pb_cli_progress("%s to %s: %s of %s", sweep->from, sweep->to, sweep->plain,
				PB_SIZE(run->sizes[i]));
		timing->plain_size = MIN(run->sizes[i], bearable);
		ret = measure(&timing->plain_rate, copy, sweep, timing->plain_size);
		rate = timing->plain_rate;
	}
	return ret;
}

static int time_library(const struct run *run, struct pb_sweep *sweep)
{
	for (size_t i = 0; i < run->bench.size_count; i++) {
		struct pb_timing *timing = &sweep->timings[i];
		struct pb_preview preview;
		int ret;

		timing->size = run->sizes[i];
		pb_cli_progress("%s to %s: physbuf_copy of %s", sweep->from, sweep->to,
				PB_SIZE(timing->size));
		ret = pb_copy_preview(&preview, sweep->dst, sweep->src, timing->size) ?:
			      measure(&timing->rate, physbuf_copy, sweep, timing->size);
		if (ret)
			return ret;
		timing->route = pb_route_name(preview.plan.route);
		timing->threads = preview.plan.threads;
	}
	return 0;
}

struct place {
	const char *name;
	void *data;
	bool on_gpu;
};

static void add_sweeps(struct pb_bench *bench, struct place from, struct place to, bool and_back)
{
	bool cuda = from.on_gpu || to.on_gpu;
	const char *plain = cuda ? "cudaMemcpy" : "memcpy";

	bench->sweeps[bench->sweep_count++] =
		(struct pb_sweep){ from.name, to.name,	      to.data,
				   from.data, .plain = plain, .cuda = cuda };
	if (and_back)
		bench->sweeps[bench->sweep_count++] =
			(struct pb_sweep){ to.name, from.name,	    from.data,
					   to.data, .plain = plain, .cuda = cuda };
}

static void choose_sweeps(struct run *run)
{
	struct pb_bench *bench = &run->bench;
	struct place buffer = { "buffer", physbuf_data(bench->buf), bench->buf->mem.gpu >= 0 };
	struct place host = { "host", run->host, false }, gpu = { "gpu", NULL, true };

	add_sweeps(bench, buffer, host, bench->write);
	if (!run->gpu_memory)
		return;
	gpu.data = physbuf_data(run->gpu_memory);
	add_sweeps(bench, buffer, gpu, bench->write);
	if (!run->has_spec)
		add_sweeps(bench, host, gpu, true);
}

static int choose_sizes(struct run *run)
{
	size_t size = physbuf_size(run->bench.buf), count = 0;

	if (run->only_size > size)
		return pb_fail(-ERANGE, "--size is %s, but %s has only %s; name a larger buffer",
			       PB_SIZE(run->only_size), run->bench.spec, PB_SIZE(size));
	run->largest = run->only_size ?: MIN(size, LARGEST);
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
	const struct pb_memory *mem;

	if (ret)
		return ret;
	bench->open_seconds = pb_seconds_since(start);
	mem = &bench->buf->mem;
	if (!mem->ram && mem->gpu < 0 && !run->force)
		return pb_fail(-EPERM,
			       "%s is not known to be RAM, and to read a device's memory may pop a "
			       "FIFO or clear a flag; add --force if reading it many times is safe",
			       bench->spec);
	/* A named buffer holds another program's data. */
	if (mem->allocated && !*run->spec.name && !mem->readonly)
		bench->write = true;
	bench->registered = mem->gpu < 0 && physbuf_cuda_state(bench->buf) > PHYSBUF_CUDA_STAGED;
	return 0;
}

/* After the buffer is open, so that it is not yet registered when cudaMemcpy() is timed. */
static int start_gpu(struct run *run)
{
	struct pb_bench *bench = &run->bench;
	int gpu = MAX(run->spec.gpu, 0), ret;
	uint64_t start = pb_now_ns();

	if (run->no_gpu && bench->buf->mem.gpu < 0)
		return 0;
	if (pb_cuda_start() < 0) {
		pb_strbuf_addf(&bench->no_gpu, "%s", physbuf_error());
		return pb_strbuf_check(&bench->no_gpu);
	}
	ret = pb_cuda_enter(&run->scope, gpu);
	if (ret)
		return ret;
	run->entered = true;
	if (!bench->registered && bench->buf->mem.gpu < 0)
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
		return pb_fail(-ENOMEM,
			       "no memory is left for %s to copy to; give a smaller --size",
			       PB_SIZE(run->largest));
	memset(run->host, FILLER, run->largest);
	choose_sweeps(run);
	return run->bench.write ? physbuf_fill(physbuf_data(run->bench.buf), FILLER, run->largest) :
				  0;
}

static int time_all(struct run *run)
{
	struct pb_bench *bench = &run->bench;
	int ret = 0;

	for (size_t i = 0; !ret && i < bench->sweep_count; i++)
		ret = time_plain(run, &bench->sweeps[i]);
	if (!ret && run->entered) {
		uint64_t start = pb_now_ns();

		ret = physbuf_prepare(bench->buf, run->scope.gpu);
		bench->prepare_seconds = pb_seconds_since(start);
	}
	for (size_t i = 0; !ret && i < bench->sweep_count; i++)
		ret = time_library(run, &bench->sweeps[i]);
	return ret;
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
		{ "size", .value = &size },
		{ 0 },
	};
	int status, ret = pb_cli_parse(argc, argv, options, 1);
	struct pb_json out = { 0 };

	if (ret < 0 || (size && !pb_cli_size("--size", size, &run.only_size)))
		return PB_EXIT_USAGE;
	run.has_spec = ret;
	run.bench.spec = run.has_spec ? argv[1] : size ?: DEFAULT_SPEC;
	if (!pb_cli_spec(&run.spec, run.bench.spec))
		return PB_EXIT_USAGE;
	if (run.bench.write && run.spec.readonly)
		return pb_cli_usage("--write and readonly contradict each other; leave one out");

	ret = set_up(&run) ?: time_all(&run);
	pb_cli_progress_end();
	if (!ret && pb_cli.json)
		pb_bench_put(&run.bench, &out);
	else if (!ret)
		pb_bench_say(&run.bench, &out.text);
	status = ret ? pb_cli_fail(ret) : pb_cli_print(&out.text, PB_EXIT_FINE);
	tear_down(&run);
	return status;
}
