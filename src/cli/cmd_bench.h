/* SPDX-License-Identifier: MIT */
/* The results of physbuf bench: cmd_bench.c measures them, and bench_table.c prints them. */
#pragma once

#include "cli/cli.h"

#define PB_BENCH_SIZES 10
#define PB_BENCH_SERIES 6
#define PB_BENCH_COLUMNS 80 /* also in a file, so that a result can be pasted into mail */

struct pb_timing {
	size_t size;
	const char *route;
	unsigned int threads;
	double bandwidth;
	double baseline_bandwidth; /* 0 where the baseline call is not safe */
	size_t baseline_size;	   /* less than @size if all of it would take too long */
};

/* The timings of one direction, at each size. */
struct pb_series {
	const char *from, *to; /* "buffer", "host" or "gpu" */
	void *dst;
	const void *src;
	bool cuda; /* the baseline is cudaMemcpy(), not memcpy() */
	struct pb_timing timings[PB_BENCH_SIZES];
};

/* A time of 0 means that the step was skipped. */
struct pb_bench {
	const char *spec;
	struct physbuf *buf;
	bool write;		 /* the buffer may be written */
	bool registered;	 /* before the baseline calls were timed */
	struct pb_strbuf no_gpu; /* why no GPU took part */

	double open_seconds, cuda_seconds, prepare_seconds;
	size_t size_count, series_count;
	struct pb_series series[PB_BENCH_SERIES];
};

static inline const char *pb_baseline_name(const struct pb_series *series)
{
	return series->cuda ? "cudaMemcpy" : "memcpy";
}

void pb_bench_print(const struct pb_bench *bench, struct pb_strbuf *out);
void pb_bench_to_json(const struct pb_bench *bench, struct pb_json *json);

/* The parts of those that describe the buffer. */
void pb_bench_print_set_up(const struct pb_bench *bench, struct pb_strbuf *out);
void pb_bench_json_set_up(const struct pb_bench *bench, struct pb_json *json);

/* pb_bench_stream() - Time feeds from @bench->buf, and write the table. @only_size may be 0. */
int pb_bench_stream(struct pb_bench *bench, int gpu, size_t only_size, struct pb_json *out);
