/* SPDX-License-Identifier: MIT */
/* physbuf bench --stream: a feed's bandwidth and CPU use by block size, from the user's memory. */
#include "cli/cli.h"
#include "cuda/cuda.h"

#define SMALLEST (4 * KIB)
#define PINNED_SIZE (256 * MIB)
#define PINNED_ROUNDS 5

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

static int time_row(struct pb_out *out, struct pb_feed_run run, double pinned)
{
	static const char *const modes[] = { "single", "many", "paced" };

	pb_cli_progress("a feed with blocks of %s", PB_SIZE(run.block_size));
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct pb_feed_timing timing;
		int ret;

		run.many = i;
		run.paced = !strcmp(modes[i], "paced");
		ret = pb_time_feed(&timing, &run);
		if (ret == -EAGAIN)
			return pb_fail(ret, "cannot start a thread; check ulimit -u and pids.max");
		if (ret)
			return ret;

		out_object(out, NULL);
		out_size(out, "block_size", run.block_size, i ? NULL : " {10}");
		out_string(out, "mode", modes[i], NULL);
		out_bandwidth(out, "bytes_per_second", timing.bandwidth,
			      run.paced ? NULL : "  {10}");
		if (!run.paced)
			out_text(out, " %5.2f", timing.bandwidth / pinned);
		out_double(out, "cores", timing.cores, run.paced ? "  {5}" : " {5}");
		out_size(out, "lost", timing.lost, NULL);
		if (run.paced)
			out_text(out, " %10s\n", timing.lost ? PB_SIZE(timing.lost) : "none");
		out_end(out);
	}
	return 0;
}

/* Blocks are powers of two that divide the buffer, so that any memory can be a ring of them. */
static int choose_step(size_t *step, size_t size, const char *spec, size_t only_size)
{
	for (*step = only_size ?: PB_FEED_BURST; size % *step || *step > size / 4; *step /= 2)
		if (only_size || *step == SMALLEST)
			return pb_fail(-EINVAL,
				       "%s has %zu bytes, which is not four or more whole blocks "
				       "of %s; change the buffer's size, or give another --size",
				       spec, size, PB_SIZE(*step));
	while (only_size && *step < PB_FEED_BURST && !(size % (2 * *step)) && 2 * *step <= size / 4)
		*step *= 2;
	return 0;
}

int pb_bench_stream(struct pb_out *out, struct physbuf *buf, const char *spec, int gpu,
		    size_t only_size)
{
	struct pb_feed_run run = { .buf = buf, .gpu = gpu, .block_size = only_size ?: SMALLEST };
	int ret = choose_step(&run.step, physbuf_size(buf), spec, only_size);
	double pinned = 0;

	ret = ret ?: time_pinned(&pinned, gpu) ?: pb_cuda_stream_create(&run.stream);
	if (ret)
		return ret;
	out_bandwidth(out, "pinned_bytes_per_second", pinned, "pinned\t{} in one large copy");
	out_text(out,
		 "\n             physbuf_feed_acquire    ..._acquire_many        paced at 10 GB/s\n"
		 "      block   bandwidth ratio cores   bandwidth ratio cores  cores       lost\n");
	out_array(out, "feeds");
	for (; !ret && run.block_size <= (only_size ?: run.step); run.block_size *= 4)
		ret = time_row(out, run, pinned);
	out_end(out);
	out_text(
		out,
		"\nThe writer only publishes, and no kernel runs. The ratio is to the pinned copy.\n"
		"A buffer that fits in the CPU's cache gives too high a staged bandwidth.\n");
	pb_cuda_stream_destroy(run.stream);
	return ret;
}
