/* SPDX-License-Identifier: MIT */
#include "copy/plan.h"

#include "base/util.h"
#include "copy/lane.h"
#include "copy/mover.h"
#include "thread/pool.h"

/* How one kind of work is shared out. A share takes about as long as waking a thread does. */
struct sharing {
	size_t share;	/* there is a thread for each such part of the copy, */
	size_t threads; /* up to the number that saturates the route */
	size_t min_chunk, max_chunk;
};

/* One thread copies 9 GB/s, 8 copy 39 and 16 copy 52. */
static const struct sharing cached = { 512 * KIB, PB_THREADS_MAX, 64 * KIB, MIB };

/* Each line is a round trip, so the rate grows with the threads: 0.9, 5.2 and 6.3 GB/s on 1, 8, 16.
 */
static const struct sharing uncached_read = { 16 * KIB, PB_THREADS_MAX, 4 * KIB, 256 * KIB };

/* Writes are posted. One thread reaches 15 GB/s, and 4 reach 22. */
static const struct sharing uncached_write = { 512 * KIB, 6, 64 * KIB, MIB };

/* 8 to 12 threads fill PCIe 5. Blocks of 256 KiB, 1 MiB and 4 MiB cross it at 33, 45 and 50 GB/s.
 */
static const struct sharing staged = { 512 * KIB, 12, 256 * KIB, PB_SLOT_SIZE };

/* As for an uncached read, in chunks that repay the 4 us of queueing each. */
static const struct sharing staged_uncached = { 32 * KIB, PB_THREADS_MAX, 32 * KIB, 256 * KIB };

/* Below this, source and destination fit in a core's own cache, where memcpy() is fastest. */
#define THREADS_MIN (2 * MIB)

/* From here on they overflow the shared cache too, so reading the destination first is waste. */
#define STREAMING_MIN (32 * MIB)

/* Below this there is one chunk or two, with nothing to overlap, and the driver needs fewer calls.
 */
#define STAGED_MIN (512 * KIB)

/* Each thread gets about four chunks, so that one which starts late holds nobody up. */
static struct pb_plan share_out(enum pb_route route, const struct sharing *how, size_t size,
				unsigned int threads, unsigned int streaming)
{
	size_t used = MAX(MIN(size / how->share, MIN(how->threads, threads)), 1);
	size_t chunk = pb_round_up(size / used / 4, 4 * KIB);

	return (struct pb_plan){
		.route = route,
		.threads = (unsigned int)used,
		.chunk = MIN(MAX(chunk, how->min_chunk), how->max_chunk),
		.streaming = streaming,
	};
}

static struct pb_plan plan_staged(const struct pb_side *host, bool to_gpu, size_t size,
				  unsigned int threads)
{
	bool past_cache = to_gpu || host->uncached || size >= STREAMING_MIN;
	struct pb_plan plan;

	if (host->uncached && to_gpu)
		return share_out(PB_ROUTE_STAGED, &staged_uncached, size, threads, PB_STREAM_SRC);

	/* The driver's route keeps a chunk size, for when it has to fall back to staging. */
	plan = share_out(PB_ROUTE_STAGED, &staged, size, threads, past_cache ? PB_STREAM_DST : 0);
	if (!host->uncached && size < STAGED_MIN) {
		plan.route = PB_ROUTE_DRIVER;
		plan.threads = 1;
	}
	return plan;
}

static struct pb_plan plan_host(const struct pb_side *dst, const struct pb_side *src, size_t size,
				unsigned int threads)
{
	if (src->uncached)
		return share_out(PB_ROUTE_UNCACHED, &uncached_read, size, threads,
				 dst->uncached ? PB_STREAM_SRC | PB_STREAM_DST : PB_STREAM_SRC);
	if (dst->uncached)
		return share_out(PB_ROUTE_UNCACHED, &uncached_write, size, threads, PB_STREAM_DST);
	if (size < THREADS_MIN || threads == 1)
		return (struct pb_plan){ .route = PB_ROUTE_MEMCPY, .threads = 1, .chunk = size };
	if (size < STREAMING_MIN)
		return share_out(PB_ROUTE_THREADS, &cached, size, threads, 0);
	return share_out(PB_ROUTE_STREAM, &cached, size, threads, PB_STREAM_DST);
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
