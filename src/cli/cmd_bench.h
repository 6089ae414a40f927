/* SPDX-License-Identifier: MIT */
/* What physbuf bench measured, on its way to be shown. */
#pragma once

#include "cli/cli.h"

#define PB_BENCH_SIZES 10
#define PB_BENCH_SWEEPS 6

struct pb_timing {
	size_t size;
	const char *route;
	unsigned int threads;
	double rate;
	double plain_rate; /* 0 where the plain call is not safe */
	size_t plain_size; /* less than @size if all of it would take too long */
};

/* One direction, at each size. */
struct pb_sweep {
	const char *from, *to; /* "buffer", "host" or "gpu" */
	void *dst;
	const void *src;
	const char *plain; /* the call's name */
	bool cuda;
	struct pb_timing timings[PB_BENCH_SIZES];
};

/* A time of 0 means that the step was not taken. */
struct pb_bench {
	const char *spec;
	struct physbuf *buf;
	bool write;		 /* the buffer may be written */
	bool registered;	 /* before the plain calls were timed */
	struct pb_strbuf no_gpu; /* why no GPU took part */

	double open_seconds, cuda_seconds, prepare_seconds;
	size_t size_count, sweep_count;
	struct pb_sweep sweeps[PB_BENCH_SWEEPS];
};

void pb_bench_say(const struct pb_bench *bench, struct pb_strbuf *out);
void pb_bench_put(const struct pb_bench *bench, struct pb_json *json);
