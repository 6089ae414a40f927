/* SPDX-License-Identifier: MIT */
#include "copy/copy.h"

#include "copy/cpu/routine.h"
#include "thread/thread.h"

/* How a route is split among threads. A share takes about as long as waking a thread does. */
struct split {
	size_t share;	/* there is a thread for each such part of the copy, */
	size_t threads; /* up to the number that saturates the route */
	size_t min_chunk, max_chunk;
};

/* The bandwidths below are from tuning each value on 16-core Xeons with an H100. */

/* 1, 2, 8 and 16 threads copy 1 GiB at 7, 14, 45 and 58 GB/s. At 2 MiB, 16 are slower than 8. */
static const struct split cached = { 512 * KIB, PB_THREADS_MAX, 64 * KIB, MIB };

/* Each line is a round trip: 0.8, 6.3 and 10 GB/s on 1, 8 and 16 threads. 4 double it at 64 KiB. */
static const struct split uncached_read = { 16 * KIB, PB_THREADS_MAX, 4 * KIB, 256 * KIB };

/* Writes are posted: 7, 25 and 32 GB/s on 1, 4 and 6 threads, and no more on 16. */
static const struct split uncached_write = { 512 * KIB, 6, 64 * KIB, MIB };

/* 8 threads send 35 to 43 GB/s, and 12 up to a tenth more. The engine wants 512 KiB at least. */
static const struct split staged_to_gpu = { 32 * KIB, 12, 512 * KIB, PB_CHUNK_MAX };

/* 8 and 16 threads fetch 34 and 51 GB/s. */
static const struct split staged_from_gpu = { 32 * KIB, PB_THREADS_MAX, MIB, PB_CHUNK_MAX };

/*
 * A feed's threads take a chunk each. 7 send 46 GB/s, and more add nothing. Chunks of 256 KiB, 1, 2
 * and 4 MiB give 28, 36, 38 and 38. Plain stores, which leave a chunk in the cache, halve that.
 */
static const struct split feed_staged = { 0, 7, 256 * KIB, PB_CHUNK_MAX };

/* Each line is a round trip here too: 16 threads reach 9.4 GB/s, with chunks of 256 KiB. */
static const struct split staged_uncached = { 32 * KIB, PB_THREADS_MAX, 32 * KIB, 256 * KIB };

/* memcpy() does 22 GB/s at 1 MiB, which fits a core's own cache twice, and 10 at 2 MiB. */
#define THREADS_MIN (2 * MIB)

/*
 * Plain stores leave the data in the cache for its reader. On 8 threads that costs a tenth at
 * 16 MiB (62 GB/s against 70), and a third at 32 MiB (38 against 57).
 */
#define STREAMING_MIN (32 * MIB)

/* A smaller copy gains nothing from overlap, unless workers can drain it. */
#define SHARED_MIN (128 * KIB)

/*
 * Workers that are awake share even a small copy among four. They also evict what they drain: over
 * lines that are still in the cores' own caches, the engine writes 11 GB/s and not 55. That halves
 * a thread's speed, so fewer threads are better off without it.
 */
#define FEWEST_THREADS 4

/* Below this size, more threads only get in each other's way. A background copy has as few. */
#define ALL_THREADS_MIN (8 * MIB)
#define FEW_TO_GPU 8
#define FEW_FROM_GPU 12

/* Workers that are asleep come 100 us late, and so in time only for this much each. */
#define LONE_SHARE (PB_BOUNCE_SIZE / FEWEST_THREADS)

/* A thread joins a background queue for each so many bytes that wait. */
#define BACKGROUND_SHARE (256 * KIB)

/* For a lone small block, the wait for streaming stores to reach memory adds to its latency. */
#define STAGED_STREAMING_MIN (16 * KIB)

/* Queueing a copy takes 3 us, and a launch 4, with an event to record and query on top. */
#define GATHER_MIN_COUNT 4

/* Those 3 us hardly show beside the 26 that this size takes on PCIe 5. */
#define GATHER_MAX_SIZE MIB

/* The kernel reaches pageable memory through the descriptor buffer. Above this, threads win. */
#define PACKED_MAX_SIZE (64 * KIB)

/* Queued transfers of 256 KiB, 1, 4 and 16 MiB reach 33, 45, 50 and 52 GB/s. */
#define FEED_CHUNK_MAX (16 * MIB)

/* Enough to keep the workers and the copy engine busy, in at most 64 MiB. */
#define FEED_CHUNKS_MAX 32

/* One thread stages this in a millisecond, which is how far a stream may fall behind for each. */
#define BACKLOG_PER_THREAD (8 * MIB)

/* Each thread gets about four chunks, so that one which starts late holds nobody up. */
static struct pb_plan split_up(enum pb_route route, const struct split *how, size_t size,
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

static unsigned int few_threads(const struct pb_copy *copy)
{
	return copy->dst->type == PB_MEMORY_GPU ? FEW_TO_GPU : FEW_FROM_GPU;
}

static size_t staged_threads(const struct pb_copy *copy, const struct split *how, size_t size)
{
	size_t threads = size / how->share;

	if (how == &staged_uncached)
		return threads;
	threads = MAX(copy->lone ? size / LONE_SHARE : threads, FEWEST_THREADS);
	return MIN(threads, size < ALL_THREADS_MIN ? few_threads(copy) : how->threads);
}

/*
 * Threads share each chunk, and about eight chunks let them work side by side with the engine. A
 * lone copy has small pieces, so that a worker which comes late and cold holds nobody up.
 */
static struct pb_plan plan_staged(const struct pb_copy *copy, unsigned int threads)
{
	bool to_gpu = copy->dst->type == PB_MEMORY_GPU;
	bool uncached = to_gpu ? copy->src->uncached : copy->dst->uncached;
	const struct split *how = !to_gpu  ? &staged_from_gpu :
				  uncached ? &staged_uncached :
					     &staged_to_gpu;
	size_t size = copy->rows.width * copy->rows.height;
	size_t wanted = staged_threads(copy, how, size), used = MAX(MIN(wanted, threads), 1);
	size_t chunk = MAX(pb_round_up(size / 8, 4 * KIB), used > 1 ? how->min_chunk : SHARED_MIN);

	return (struct pb_plan){
		.route = PB_ROUTE_STAGED,
		.threads = (unsigned int)used,
		.chunk = MIN(chunk, PB_CHUNK_MAX),
		.streaming = how == &staged_uncached ? PB_STREAM_SRC : PB_STREAM_DST,
		.to_gpu = to_gpu,
		.pieces = copy->lone && used > 1 ? PB_THREADS_MAX : (unsigned int)used,
		.evicts = !to_gpu && used >= FEWEST_THREADS,
		.streaming_min = uncached ? 0 : STAGED_STREAMING_MIN,
		.backlog_per_thread = 1,
	};
}

/* From a GPU, the driver is as fast as threads that are too few to evict, or as a large bounce. */
static bool suits_driver(const struct pb_copy *copy, size_t size, unsigned int threads)
{
	if (copy->dst->type == PB_MEMORY_GPU)
		return !copy->src->uncached && size < PB_STAGED_MIN;
	if (copy->dst->uncached || !copy->wait || copy->rows.height > 1 || size < PB_STAGED_MIN)
		return false;
	return threads == 1 || (copy->lone && size >= SHARED_MIN && size < PB_BOUNCE_SIZE);
}

/* The other two ways keep the rest of a staged plan, for when they have to fall back. */
static struct pb_plan plan_unregistered(const struct pb_copy *copy, size_t size,
					unsigned int threads)
{
	struct pb_plan plan = plan_staged(copy, 1);
	size_t bounce_below = copy->lone  ? PB_BOUNCE_SIZE :
			      plan.to_gpu ? SHARED_MIN :
					    PB_STAGED_MIN;

	if (suits_driver(copy, size, threads)) {
		plan.route = PB_ROUTE_DRIVER;
	} else if (size < bounce_below && plan.streaming != PB_STREAM_SRC) {
		plan.bounce = true;
		plan.chunk = PB_BOUNCE_SIZE;
	} else {
		plan = plan_staged(copy, threads);
	}
	return plan;
}

/* Copies of any size share a queue, and each chunk costs the caller two calls of the driver. */
struct pb_plan pb_plan_background(const struct pb_copy *copy, unsigned int threads)
{
	struct pb_plan plan = plan_staged(copy, 1);
	bool slow_reads = plan.streaming == PB_STREAM_SRC;

	plan.threads = MIN(threads, slow_reads ? PB_THREADS_MAX : few_threads(copy));
	plan.chunk = PB_CHUNK_MAX;
	plan.pieces = FEW_TO_GPU; /* either way, as a queue cannot change them */
	plan.evicts = !plan.to_gpu && plan.threads >= FEWEST_THREADS;
	plan.backlog_per_thread = slow_reads ? staged_uncached.share : BACKGROUND_SHARE;
	return plan;
}

static struct pb_plan plan_host(const struct pb_endpoint *dst, const struct pb_endpoint *src,
				size_t size, unsigned int threads)
{
	if (src->uncached)
		return split_up(PB_ROUTE_UNCACHED, &uncached_read, size, threads,
				dst->uncached ? PB_STREAM_SRC | PB_STREAM_DST : PB_STREAM_SRC);
	if (dst->uncached)
		return split_up(PB_ROUTE_UNCACHED, &uncached_write, size, threads, PB_STREAM_DST);
	if (size < THREADS_MIN || threads == 1)
		return (struct pb_plan){ .route = PB_ROUTE_MEMCPY, .threads = 1, .chunk = size };
	if (size < STREAMING_MIN)
		return split_up(PB_ROUTE_THREADS, &cached, size, threads, 0);
	return split_up(PB_ROUTE_STREAM, &cached, size, threads, PB_STREAM_DST);
}

/* The GPU's own DMA must stay within one registration. This is how much of each row does. */
static size_t direct_width(const struct pb_copy *copy, bool to_gpu)
{
	const struct pb_endpoint *other = to_gpu ? copy->src : copy->dst;
	const struct pb_rows *rows = &copy->rows;
	const char *start = to_gpu ? rows->src : rows->dst;
	size_t span = pb_rows_span(rows, to_gpu ? rows->src_pitch : rows->dst_pitch);

	if (other->type == PB_MEMORY_PAGEABLE)
		return 0;
	if (other->type == PB_MEMORY_GPU || pb_endpoint_covers(other, start, span))
		return rows->width;
	return rows->height == 1 ? other->end - (uintptr_t)start : 0;
}

/* The route blocks, so it must not replace an asynchronous copy that would return at once. */
static bool suits_bar(const struct pb_copy *copy, bool to_gpu)
{
	const struct pb_endpoint *gpu = to_gpu ? copy->dst : copy->src;
	const struct pb_endpoint *other = to_gpu ? copy->src : copy->dst;

	return gpu->to_host && other->type != PB_MEMORY_GPU && !other->uncached &&
	       (copy->wait || other->type == PB_MEMORY_PAGEABLE) && copy->rows.height == 1 &&
	       copy->rows.width <= (to_gpu ? PB_MAPPED_WRITE_MAX : PB_MAPPED_READ_MAX);
}

struct pb_plan pb_plan(const struct pb_copy *copy, unsigned int threads)
{
	bool to_gpu = copy->dst->type == PB_MEMORY_GPU;
	size_t size = copy->rows.width * copy->rows.height;
	struct pb_plan plan;

	if (to_gpu || copy->src->type == PB_MEMORY_GPU) {
		size_t width = direct_width(copy, to_gpu);

		if (suits_bar(copy, to_gpu))
			return (struct pb_plan){
				PB_ROUTE_MAPPED,
				.threads = 1,
				.chunk = size,
				.streaming = to_gpu ? PB_STREAM_DST : PB_STREAM_SRC,
				.width = size,
				.to_gpu = to_gpu,
				.read_back = to_gpu
			};
		if (width)
			return (struct pb_plan){ PB_ROUTE_DIRECT, .threads = 1, .chunk = size,
						 .width = width, .to_gpu = to_gpu };
		plan = plan_unregistered(copy, size, threads);
	} else {
		plan = plan_host(copy->dst, copy->src, size, threads);
	}
	plan.width = copy->rows.width;
	plan.to_gpu = to_gpu;
	plan.read_back = copy->dst->gpu_bar;
	plan.blocking = plan.route == PB_ROUTE_DRIVER && copy->wait && copy->rows.height == 1;
	return plan;
}

/*
 * The slower or else the larger endpoint sets the pace. A copy on one thread leaves streaming
 * stores to memcpy(), which a conversion cannot. Its chunk counts bytes of the destination.
 */
struct pb_plan pb_plan_conversion(const struct pb_copy *copy, size_t dst_size, unsigned int threads)
{
	size_t src_size = copy->rows.width;
	size_t size = copy->src->uncached ? src_size : MAX(dst_size, src_size);
	struct pb_plan plan = plan_host(copy->dst, copy->src, size, threads);

	if (!copy->src->uncached && dst_size >= STREAMING_MIN)
		plan.streaming |= PB_STREAM_DST;
	plan.chunk = dst_size / pb_div_up(size, plan.chunk);
	plan.width = src_size;
	plan.read_back = copy->dst->gpu_bar;
	return plan;
}

bool pb_plan_capture(const struct pb_copy *copy, const struct pb_plan *plan)
{
	return plan->route == PB_ROUTE_DIRECT && !copy->dst->incoherent && !copy->src->incoherent;
}

bool pb_plan_batch(size_t count)
{
	return count >= GATHER_MIN_COUNT;
}

static bool kernel_reaches(const struct pb_endpoint *endpoint, const void *pointer, size_t size,
			   int gpu)
{
	if (endpoint->type == PB_MEMORY_GPU)
		return endpoint->gpu == gpu && endpoint->mapped;
	if (endpoint->type == PB_MEMORY_PAGEABLE)
		return size <= PACKED_MAX_SIZE;
	return endpoint->mapped && !endpoint->incoherent &&
	       pb_endpoint_covers(endpoint, pointer, size);
}

bool pb_plan_gather(const struct pb_copy *copy, int gpu)
{
	size_t size = copy->rows.width;

	return size <= GATHER_MAX_SIZE && pb_endpoints_gpu(copy->dst, copy->src) >= 0 &&
	       kernel_reaches(copy->dst, copy->rows.dst, size, gpu) &&
	       kernel_reaches(copy->src, copy->rows.src, size, gpu);
}

struct pb_plan pb_plan_feed(const struct pb_endpoint *src, size_t ring_size, size_t block_size,
			    unsigned int depth)
{
	const struct split *how = src->uncached ? &staged_uncached : &feed_staged;
	size_t window = MIN(block_size * depth, ring_size), chunk;

	/* With transfers of a quarter of the window, some can be queued while others are in use. */
	if (src->type != PB_MEMORY_PAGEABLE)
		return (struct pb_plan){ PB_ROUTE_DIRECT, .chunk = MIN(window / 4, FEED_CHUNK_MAX),
					 .to_gpu = true, .depth = MIN(depth, FEED_CHUNKS_MAX) };

	chunk = MIN(MAX(window / FEED_CHUNKS_MAX, how->min_chunk), how->max_chunk);
	chunk = pb_round_up(MIN(chunk, MAX(window / 4, block_size)), 4 * KIB);
	return (struct pb_plan){
		.route = PB_ROUTE_STAGED,
		.chunk = chunk,
		.to_gpu = true,
		.depth = (unsigned int)MIN(depth * pb_div_up(block_size, chunk), FEED_CHUNKS_MAX),
		.streaming = src->uncached ? PB_STREAM_SRC : PB_STREAM_DST,
		.streaming_min = src->uncached ? 0 : STAGED_STREAMING_MIN,
		.threads = (unsigned int)how->threads,
		.backlog_per_thread =
			src->uncached ? chunk : MAX(MIN(ring_size / 64, BACKLOG_PER_THREAD), chunk),
	};
}

const char *pb_route_name(enum pb_route route)
{
	static const char *const names[] = {
		[PB_ROUTE_MEMCPY] = "memcpy",	 [PB_ROUTE_THREADS] = "threads",
		[PB_ROUTE_STREAM] = "streaming", [PB_ROUTE_UNCACHED] = "uncached",
		[PB_ROUTE_DIRECT] = "direct",	 [PB_ROUTE_DRIVER] = "driver",
		[PB_ROUTE_STAGED] = "staged",	 [PB_ROUTE_MAPPED] = "mapped",
	};

	return names[route];
}
