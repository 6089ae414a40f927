/* SPDX-License-Identifier: MIT */
#include "copy/plan.h"

#include "base/util.h"
#include "copy/mover.h"
#include "copy/tune.h"

struct pb_tune pb_tune = { 0,	      2 * MIB,	32 * MIB,  512 * KIB, MIB, 512 * KIB,
			   512 * KIB, 2 * MIB,	256 * KIB, 12,	      1,   32 * MIB,
			   2,	      16 * KIB, 256 * KIB, 512 * KIB, 6,   256 * KIB };

/* One thread for each @share bytes, and chunks that give each thread about four turns. */
static struct pb_plan spread(enum pb_route route, size_t size, size_t share, size_t threads,
			     size_t min_chunk, size_t max_chunk)
{
	size_t used = MAX(MIN(size / share, threads), 1);
	size_t chunk = pb_round_up(size / used / 4, 4 * KIB);

	return (struct pb_plan){
		.route = route,
		.threads = (unsigned int)used,
		.chunk = MIN(MAX(chunk, min_chunk), max_chunk),
	};
}

static struct pb_plan plan_staged(const struct pb_side *host, bool to_gpu, size_t size,
				  unsigned int threads)
{
	struct pb_plan plan;

	if (host->uncached && to_gpu) {
		plan = spread(PB_ROUTE_STAGED, size, 2 * pb_tune.read_share, threads, 32 * KIB,
			      pb_tune.uc_stage_chunk);
		plan.streaming = PB_STREAM_SRC;
		return plan;
	}

	plan = spread(PB_ROUTE_STAGED, size, pb_tune.stage_share,
		      MIN(threads, host->uncached ? pb_tune.write_threads : pb_tune.stage_threads),
		      pb_tune.stage_min_chunk, pb_tune.stage_chunk);
	if (to_gpu ? pb_tune.stage_nt : host->uncached || size >= pb_tune.drain_nt_min)
		plan.streaming = PB_STREAM_DST;
	if (!host->uncached && size < pb_tune.driver_max) {
		plan.route = PB_ROUTE_DRIVER;
		plan.threads = 1;
	}
	return plan;
}

static struct pb_plan plan_host(const struct pb_side *dst, const struct pb_side *src, size_t size,
				unsigned int threads)
{
	struct pb_plan plan;

	if (src->uncached) {
		plan = spread(PB_ROUTE_UNCACHED, size, pb_tune.read_share, threads, 4 * KIB,
			      pb_tune.read_chunk);
		plan.streaming = dst->uncached ? PB_STREAM_SRC | PB_STREAM_DST : PB_STREAM_SRC;
	} else if (dst->uncached) {
		plan = spread(PB_ROUTE_UNCACHED, size, pb_tune.write_share,
			      MIN(threads, pb_tune.write_threads), 64 * KIB, pb_tune.host_chunk);
		plan.streaming = PB_STREAM_DST;
	} else if (size < pb_tune.parallel_min || threads == 1) {
		plan = (struct pb_plan){ .route = PB_ROUTE_MEMCPY, .threads = 1, .chunk = size };
	} else {
		plan = spread(PB_ROUTE_THREADS, size, pb_tune.host_share, threads, 64 * KIB,
			      pb_tune.host_chunk);
		if (size >= pb_tune.stream_min) {
			plan.route = PB_ROUTE_STREAM;
			plan.streaming = PB_STREAM_DST;
		}
	}
	return plan;
}

struct pb_plan pb_plan(const struct pb_side *dst, const struct pb_side *src, size_t size,
		       unsigned int threads)
{
	bool to_gpu = dst->place == PB_PLACE_GPU;
	const struct pb_side *other = to_gpu ? src : dst;

	if (!to_gpu && src->place != PB_PLACE_GPU)
		return plan_host(dst, src, size, threads);
	if (other->place == PB_PLACE_HOST)
		return plan_staged(other, to_gpu, size, threads);
	return (struct pb_plan){ .route = PB_ROUTE_DIRECT, .threads = 1, .chunk = size };
}

const char *pb_route_name(enum pb_route route)
{
	static const char *const names[] = {
		[PB_ROUTE_MEMCPY] = "memcpy",	 [PB_ROUTE_THREADS] = "threads",
		[PB_ROUTE_STREAM] = "streaming", [PB_ROUTE_UNCACHED] = "uncached",
		[PB_ROUTE_DIRECT] = "direct",	 [PB_ROUTE_DRIVER] = "driver",
		[PB_ROUTE_STAGED] = "staged",
	};

	return names[route];
}
