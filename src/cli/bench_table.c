/* SPDX-License-Identifier: MIT */
/* physbuf bench: the results, as a table and as JSON. */
#include "base/size.h"
#include "cli/cmd_bench.h"
#include "explain/explain.h"

#define BAR_COLUMNS 24

/* The library's rate, with a mark at that of the plain call. */
static void say_bar(struct pb_strbuf *out, const struct pb_timing *timing, double full)
{
	int length = MAX((int)(timing->rate / full * BAR_COLUMNS), 1);
	int mark = timing->plain_rate > 0 ? MAX((int)(timing->plain_rate / full * BAR_COLUMNS), 1) :
					    -1;

	for (int i = 0; i < length || i <= mark; i++)
		pb_strbuf_addf(out, "%c", i == mark ? '|' : i < length ? '#' : ' ');
	pb_strbuf_addf(out, "\n");
}

/* Returns whether the plain call was cut short. */
static bool say_timing(struct pb_strbuf *out, const struct pb_timing *timing, double full)
{
	bool cut = timing->plain_rate > 0 && timing->plain_size < timing->size;

	pb_strbuf_addf(out, "  %9s  %-9s %3u %10s ", PB_SIZE(timing->size), timing->route,
		       timing->threads, PB_RATE(timing->rate));
	if (timing->plain_rate > 0)
		pb_strbuf_addf(out, "%10s%c %5.1fx ", PB_RATE(timing->plain_rate), cut ? '*' : ' ',
			       timing->rate / timing->plain_rate);
	else
		pb_strbuf_addf(out, "%10s  %6s ", "unsafe", "");
	say_bar(out, timing, full);
	return cut;
}

static bool say_sweep(struct pb_strbuf *out, const struct pb_sweep *sweep, size_t count)
{
	bool cut = false;
	double full = 0;

	for (size_t i = 0; i < count; i++)
		full = MAX(full, MAX(sweep->timings[i].rate, sweep->timings[i].plain_rate));
	pb_strbuf_addf(out, "\n%s%s to %s%s\n", pb_cli.colour ? "\033[1m" : "", sweep->from,
		       sweep->to, pb_cli.colour ? "\033[0m" : "");
	pb_strbuf_addf(out, "  %9s  %-8s %4s %10s %10s  %6s\n", "size", "route", "CPUs", "physbuf",
		       sweep->plain, "ratio");
	for (size_t i = 0; i < count; i++)
		cut |= say_timing(out, &sweep->timings[i], full);
	return cut;
}

static void say_set_up(const struct pb_bench *bench, struct pb_strbuf *out)
{
	const struct physbuf *buf = bench->buf;

	pb_strbuf_add_escaped(out, bench->spec);
	pb_strbuf_addf(out, "\n");
	pb_cli_field(out, "buffer", "%s of %s memory, %s, on %s pages", PB_SIZE(physbuf_size(buf)),
		     physbuf_source(buf), pb_cache_name(physbuf_cache_type(buf)),
		     PB_SIZE(physbuf_page_size(buf)));
	pb_cli_field(out, "set-up", "%.1f ms to open", bench->open_seconds * 1e3);
	if (bench->cuda_seconds > 0)
		pb_cli_field(out, "", "%.1f ms to start CUDA", bench->cuda_seconds * 1e3);
	if (bench->prepare_seconds > 0)
		pb_cli_field(out, "", "%.1f ms to prepare for the GPU (%s)",
			     bench->prepare_seconds * 1e3,
			     pb_cuda_state_name(physbuf_cuda_state(buf)));
	if (bench->no_gpu.length)
		pb_cli_field(out, "no GPU", "%s", bench->no_gpu.data);
}

void pb_bench_say(const struct pb_bench *bench, struct pb_strbuf *out)
{
	bool cut = false;

	say_set_up(bench, out);
	for (size_t i = 0; i < bench->sweep_count; i++)
		cut |= say_sweep(out, &bench->sweeps[i], bench->size_count);

	pb_strbuf_addf(
		out,
		"\nA rate counts each byte once, and 1 GB is 10^9 bytes. '|' marks the plain call.\n"
		"The same bytes are copied again and again, so small sizes may stay in cache.\n"
		"\"host\" is ordinary memory. %s\n",
		bench->write ? "Every page was written before it was timed." :
			       "The buffer was only read; --write also writes to it.");
	if (bench->cuda_seconds > 0)
		pb_strbuf_addf(out, "cudaMemcpy was timed before the buffer was registered.\n");
	if (cut)
		pb_strbuf_addf(
			out, "* Timed on a part of that size, as all of it would take too long.\n");
}

static void put_timing(struct pb_json *json, const struct pb_sweep *sweep,
		       const struct pb_timing *timing)
{
	pb_json_object(json, NULL);
	pb_json_string(json, "from", sweep->from);
	pb_json_string(json, "to", sweep->to);
	pb_json_uint(json, "size", timing->size);
	pb_json_string(json, "route", timing->route);
	pb_json_uint(json, "threads", timing->threads);
	pb_json_uint(json, "bytes_per_second", (uint64_t)timing->rate);
	if (timing->plain_rate > 0) {
		pb_json_object(json, "plain");
		pb_json_string(json, "call", sweep->plain);
		pb_json_uint(json, "size", timing->plain_size);
		pb_json_uint(json, "bytes_per_second", (uint64_t)timing->plain_rate);
		pb_json_end_object(json);
	} else {
		pb_json_null(json, "plain");
	}
	pb_json_end_object(json);
}

void pb_bench_put(const struct pb_bench *bench, struct pb_json *json)
{
	pb_json_object(json, NULL);
	pb_json_string(json, "spec", bench->spec);
	pb_json_string(json, "source", physbuf_source(bench->buf));
	pb_json_uint(json, "size", physbuf_size(bench->buf));
	pb_json_string(json, "cache", pb_cache_name(physbuf_cache_type(bench->buf)));
	pb_json_string(json, "cuda", pb_cuda_state_name(physbuf_cuda_state(bench->buf)));
	pb_json_string(json, "gpu_refusal", bench->no_gpu.data);
	pb_json_bool(json, "written", bench->write);
	pb_json_double(json, "open_seconds", bench->open_seconds);
	pb_cli_put_seconds(json, "cuda_seconds", bench->cuda_seconds);
	pb_cli_put_seconds(json, "prepare_seconds", bench->prepare_seconds);
	pb_json_array(json, "copies");
	for (size_t i = 0; i < bench->sweep_count; i++)
		for (size_t j = 0; j < bench->size_count; j++)
			put_timing(json, &bench->sweeps[i], &bench->sweeps[i].timings[j]);
	pb_json_end_array(json);
	pb_json_end_object(json);
}
