/* SPDX-License-Identifier: MIT */
/* physbuf bench: the results, as a table and as JSON. */
#include "cli/cmd_bench.h"

/* What is left of a row after its figures, and a mark at the end of a full bar. */
#define BAR_COLUMNS (PB_BENCH_COLUMNS - 57 - 1)

/* Draws the library's bandwidth as a bar, with a mark at that of the baseline. */
static void print_bar(struct pb_strbuf *out, const struct pb_timing *timing, double full)
{
	int length = MAX((int)(timing->bandwidth / full * BAR_COLUMNS), 1);
	int mark = timing->baseline_bandwidth > 0 ?
			   MAX((int)(timing->baseline_bandwidth / full * BAR_COLUMNS), 1) :
			   -1;

	for (int i = 0; i < length || i <= mark; i++)
		pb_strbuf_addf(out, "%c", i == mark ? '|' : i < length ? '#' : ' ');
	pb_strbuf_addf(out, "\n");
}

/* Returns whether the baseline was timed on only part of the size. */
static bool print_timing(struct pb_strbuf *out, const struct pb_timing *timing, double full)
{
	bool cut = timing->baseline_bandwidth > 0 && timing->baseline_size < timing->size;

	pb_strbuf_addf(out, " %10s  %-9s %3u %10s ", PB_SIZE(timing->size), timing->route,
		       timing->threads, PB_BANDWIDTH(timing->bandwidth));
	if (timing->baseline_bandwidth > 0) {
		double ratio = timing->bandwidth / timing->baseline_bandwidth;

		pb_strbuf_addf(out, "%10s%c %5.*fx ", PB_BANDWIDTH(timing->baseline_bandwidth),
			       cut ? '*' : ' ', ratio < 100 ? 1 : 0, ratio);
	} else {
		pb_strbuf_addf(out, "%10s  %6s ", "unsafe", "");
	}
	print_bar(out, timing, full);
	return cut;
}

static bool print_series(struct pb_strbuf *out, const struct pb_series *series, size_t count)
{
	bool cut = false;
	double full = 0;

	for (size_t i = 0; i < count; i++)
		full = MAX(full, MAX(series->timings[i].bandwidth,
				     series->timings[i].baseline_bandwidth));
	pb_strbuf_addf(out, "\n%s%s to %s%s\n", pb_cli.colour ? "\033[1m" : "", series->from,
		       series->to, pb_cli.colour ? "\033[0m" : "");
	pb_strbuf_addf(out, "  %9s  %-8s %4s %10s %10s  %6s\n", "size", "route", "CPUs", "physbuf",
		       pb_baseline_name(series), "ratio");
	for (size_t i = 0; i < count; i++)
		cut |= print_timing(out, &series->timings[i], full);
	return cut;
}

void pb_bench_print_set_up(const struct pb_bench *bench, struct pb_strbuf *out)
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

void pb_bench_print(const struct pb_bench *bench, struct pb_strbuf *out)
{
	bool cut = false;

	pb_bench_print_set_up(bench, out);
	for (size_t i = 0; i < bench->series_count; i++)
		cut |= print_series(out, &bench->series[i], bench->size_count);

	pb_strbuf_addf(
		out,
		"\nBandwidth counts each byte once; 1 GB is 10^9 bytes. '|' marks the baseline.\n"
		"The same bytes are copied repeatedly, so small sizes may stay in cache.\n"
		"\"host\" is pageable memory. %s\n",
		bench->write ? "Every page was written before it was timed." :
			       "The buffer was only read; --write also writes to it.");
	if (bench->cuda_seconds > 0)
		pb_strbuf_addf(out, "cudaMemcpy was timed before the buffer was registered.\n");
	if (cut)
		pb_strbuf_addf(out,
			       "* Timed on part of that size, as all of it would take too long.\n");
}

static void json_timing(struct pb_json *json, const struct pb_series *series,
			const struct pb_timing *timing)
{
	pb_json_object(json, NULL);
	pb_json_string(json, "from", series->from);
	pb_json_string(json, "to", series->to);
	pb_json_uint(json, "size", timing->size);
	pb_json_string(json, "route", timing->route);
	pb_json_uint(json, "threads", timing->threads);
	pb_json_uint(json, "bytes_per_second", (uint64_t)timing->bandwidth);
	if (timing->baseline_bandwidth > 0) {
		pb_json_object(json, "plain");
		pb_json_string(json, "call", pb_baseline_name(series));
		pb_json_uint(json, "size", timing->baseline_size);
		pb_json_uint(json, "bytes_per_second", (uint64_t)timing->baseline_bandwidth);
		pb_json_end_object(json);
	} else {
		pb_json_null(json, "plain");
	}
	pb_json_end_object(json);
}

void pb_bench_json_set_up(const struct pb_bench *bench, struct pb_json *json)
{
	pb_json_string(json, "spec", bench->spec);
	pb_json_string(json, "source", physbuf_source(bench->buf));
	pb_json_uint(json, "size", physbuf_size(bench->buf));
	pb_json_string(json, "cache", pb_cache_name(physbuf_cache_type(bench->buf)));
	pb_json_string(json, "cuda", pb_cuda_state_name(physbuf_cuda_state(bench->buf)));
	pb_json_string(json, "gpu_refusal", bench->no_gpu.data);
	pb_json_bool(json, "written", bench->write);
	pb_json_double(json, "open_seconds", bench->open_seconds);
	pb_cli_json_seconds(json, "cuda_seconds", bench->cuda_seconds);
	pb_cli_json_seconds(json, "prepare_seconds", bench->prepare_seconds);
}

void pb_bench_to_json(const struct pb_bench *bench, struct pb_json *json)
{
	pb_json_object(json, NULL);
	pb_bench_json_set_up(bench, json);
	pb_json_array(json, "copies");
	for (size_t i = 0; i < bench->series_count; i++)
		for (size_t j = 0; j < bench->size_count; j++)
			json_timing(json, &bench->series[i], &bench->series[i].timings[j]);
	pb_json_end_array(json);
	pb_json_end_object(json);
}
