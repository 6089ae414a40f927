/* SPDX-License-Identifier: MIT */
/* physbuf bench --stream: a feed's bandwidth and CPU use by block size, from the user's memory. */
#include "cli/cmd_bench.h"
#include "cli/feed_timing.h"

#define SMALLEST (4 * KIB)
#define PINNED_SIZE (256 * MIB)
#define PINNED_ROUNDS 5

enum way {
	SINGLE,
	MANY,
	PACED,
	WAYS
};

struct table {
	double pinned; /* the baseline's bandwidth */
	size_t count;
	struct row {
		size_t block_size;
		struct pb_feed_timing timings[WAYS];
	} rows[PB_BENCH_SIZES];
};

static int time_pinned(double *bandwidth, int gpu)
{
	struct physbuf *host = NULL, *device = NULL;
	int ret = physbuf_openf(&host, "%zu,cuda=on,gpu=%d", PINNED_SIZE, gpu) ?:
			  physbuf_openf(&device, "gpu:%zu,gpu=%d", PINNED_SIZE, gpu);

	for (int i = 0; i < PINNED_ROUNDS && !ret; i++) {
		uint64_t start = pb_now_ns();
		double seconds;

		ret = physbuf_copy(physbuf_data(device), physbuf_data(host), PINNED_SIZE);
		seconds = pb_seconds_since(start);
		*bandwidth = MAX(*bandwidth, PINNED_SIZE / seconds);
	}
	physbuf_close(device);
	physbuf_close(host);
	return ret;
}

static int time_row(struct row *row, struct pb_feed_run run)
{
	int ret = 0;

	row->block_size = run.block_size;
	pb_cli_progress("a feed with blocks of %s", PB_SIZE(run.block_size));
	for (enum way way = 0; way < WAYS && !ret; way++) {
		run.acquire_many = way == SINGLE ? NULL : physbuf_feed_acquire_many;
		run.paced = way == PACED;
		ret = pb_time_feed(&row->timings[way], &run);
	}
	return ret == -EAGAIN ?
		       pb_fail(ret, "cannot start a thread; check ulimit -u and pids.max") :
		       ret;
}

/* Blocks are powers of two that divide the buffer, so that any memory can be a ring of them. */
static int time_table(struct table *table, const struct pb_bench *bench, struct pb_feed_run run,
		      size_t only_size)
{
	size_t size = physbuf_size(bench->buf);
	int ret;

	for (run.step = only_size ?: PB_FEED_BURST; size % run.step || run.step > size / 4;
	     run.step /= 2)
		if (only_size || run.step == SMALLEST)
			return pb_fail(
				-EINVAL,
				"%s has %zu bytes, which is not four or more whole blocks of "
				"%s; change the buffer's size, or give another --size",
				bench->spec, size, PB_SIZE(run.step));
	while (only_size && run.step < PB_FEED_BURST && !(size % (2 * run.step)) &&
	       2 * run.step <= size / 4)
		run.step *= 2;

	ret = time_pinned(&table->pinned, run.gpu);
	for (run.block_size = only_size ?: SMALLEST;
	     !ret && run.block_size <= (only_size ?: run.step); run.block_size *= 4)
		ret = time_row(&table->rows[table->count++], run);
	return ret;
}

static void print_table(const struct table *table, const struct pb_bench *bench,
			struct pb_strbuf *out)
{
	pb_bench_print_set_up(bench, out);
	pb_cli_field(out, "pinned", "%s in one large copy", PB_BANDWIDTH(table->pinned));
	pb_strbuf_addf(out, "\n  %9s  %-22s  %-22s  %s\n", "", "physbuf_feed_acquire",
		       "..._acquire_many", "paced at 10 GB/s");
	pb_strbuf_addf(out, "  %9s  %10s %5s %5s  %10s %5s %5s  %5s %10s\n", "block", "bandwidth",
		       "ratio", "cores", "bandwidth", "ratio", "cores", "cores", "lost");
	for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
		pb_strbuf_addf(out, " %10s", PB_SIZE(row->block_size));
		for (const struct pb_feed_timing *timing = row->timings;
		     timing < row->timings + PACED; timing++)
			pb_strbuf_addf(out, "  %10s %5.2f %5.1f", PB_BANDWIDTH(timing->bandwidth),
				       timing->bandwidth / table->pinned, timing->cores);
		pb_strbuf_addf(out, "  %5.2f %10s\n", row->timings[PACED].cores,
			       row->timings[PACED].lost ? PB_SIZE(row->timings[PACED].lost) :
							  "none");
	}
	pb_strbuf_addf(
		out,
		"\nThe writer only publishes, and no kernel runs. The ratio is to the pinned copy.\n"
		"A buffer that fits in the CPU's cache gives too high a staged bandwidth.\n");
}

static void json_table(const struct table *table, const struct pb_bench *bench,
		       struct pb_json *json)
{
	static const char *const names[] = { "single", "many", "paced" };

	pb_json_object(json, NULL);
	pb_bench_json_set_up(bench, json);
	pb_json_uint(json, "pinned_bytes_per_second", (uint64_t)table->pinned);
	pb_json_array(json, "feeds");
	for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
		for (enum way way = 0; way < WAYS; way++) {
			pb_json_object(json, NULL);
			pb_json_uint(json, "block_size", row->block_size);
			pb_json_string(json, "mode", names[way]);
			pb_json_uint(json, "bytes_per_second",
				     (uint64_t)row->timings[way].bandwidth);
			pb_json_double(json, "cores", row->timings[way].cores);
			pb_json_uint(json, "lost", row->timings[way].lost);
			pb_json_end_object(json);
		}
	}
	pb_json_end_array(json);
	pb_json_end_object(json);
}

int pb_bench_stream(struct pb_bench *bench, int gpu, size_t only_size, struct pb_json *out)
{
	struct pb_feed_run run = { .buf = bench->buf, .gpu = gpu };
	struct table table = { 0 };
	struct pb_cuda_scope scope;
	uint64_t start;
	int ret = pb_cuda_enter(&scope, gpu);

	if (ret)
		return ret;
	start = pb_now_ns();
	ret = physbuf_prepare(bench->buf, gpu);
	bench->prepare_seconds = pb_seconds_since(start);
	ret = ret ?: pb_cuda_stream_create(&run.stream);
	if (!ret) {
		ret = time_table(&table, bench, run, only_size);
		pb_cuda_stream_destroy(run.stream);
	}
	pb_cuda_leave(&scope);

	if (!ret && pb_cli.json)
		json_table(&table, bench, out);
	else if (!ret)
		print_table(&table, bench, &out->text);
	return ret;
}
