/* SPDX-License-Identifier: MIT */
/*
 * Staged copies that run in stream order after their call has returned.
 *
 * The caller queues every transfer of the copy on its stream at once, between operations that wait
 * for and set words in pinned memory. A thread then runs a staging queue whose engine is just those
 * words. Neither it nor its workers ever call CUDA: cudaFree() and its like hold the driver's lock
 * while they wait for the stream, and the stream waits for these threads.
 *
 * Each stream with such copies has a lane of its own, so that a stalled one holds up no other.
 */
#include "buffer/buffer.h"
#include "copy/staging/staging.h"
#include "thread/thread.h"

/* One queue is always left for the copies that block. */
#define LANES (PB_STAGED_QUEUES - 1)

/*
 * Each counts the lane's chunks, and wraps. They never go back, as a stream may look at one late.
 */
struct words {
	_Alignas(128) _Atomic uint32_t
		started;	    /* the GPU has come to a copy whose first chunk this is */
	_Atomic uint32_t completed; /* by the GPU */
	_Alignas(128) _Atomic uint32_t submitted;
	_Atomic uint32_t retired;
};

_Static_assert((LANES + 1) * sizeof(struct words) <= PB_STAGED_SPARE, "the words fit");

struct request {
	struct pb_rows rows;
	struct pb_plan plan;
	struct physbuf *buf;
	_Atomic int *result;
};

struct lane {
	struct pb_engine engine;
	struct words *words;
	uintptr_t words_on_gpu;

	/* These change under @lanes_lock, and only while the lane has no other user. */
	unsigned int users; /* requests, and callers that are about to make one */
	atomic_bool has_thread;
	struct pb_copy_queue *queue; /* NULL if the lane is free */
	uint64_t stream_id, epoch, class;
	uint32_t base; /* the words' value for the queue's chunk 0 */

	pthread_mutex_t caller_lock; /* the thread never takes it */
	size_t chunks;		     /* that callers have put on the stream */
	atomic_bool failed;	     /* the GPU will do no more of them */

	_Atomic uint32_t futex;
	_Atomic size_t backlog; /* bytes of the requests that are not in the queue yet */
	_Atomic size_t requested, finished;
	size_t taken;
	struct request requests[PB_BACKGROUND_COPIES];
};

static struct lanes {
	struct lane *lane;
	_Atomic uint64_t epoch; /* for which @usable was found */
	atomic_bool usable;
} gpus[PB_GPUS_MAX];

/* The threads take it, so it is never held over a call to CUDA. */
static pthread_mutex_t lanes_lock = PTHREAD_MUTEX_INITIALIZER;

static struct request *request_at(struct lane *lane, size_t count)
{
	return &lane->requests[count % PB_BACKGROUND_COPIES];
}

/* Whether @word has counted the first @chunks of the lane's queue. */
static bool has_reached(const struct lane *lane, uint32_t word, size_t chunks)
{
	return (int32_t)(word - lane->base - (uint32_t)chunks) >= 0;
}

static bool has_failed(const struct lane *lane)
{
	return lane->failed || pb_cuda_is_lost(lane->queue->pool->gpu, lane->epoch);
}

static int let_through(struct pb_engine *engine, const struct pb_rows *rows,
		       struct CUstream_st *stream)
{
	(void)rows, (void)stream;
	container_of(engine, struct lane, engine)->words->submitted++;
	return 0;
}

static int poll_word(struct pb_engine *engine, size_t chunk)
{
	const struct lane *lane = container_of(engine, struct lane, engine);
	bool failed = has_failed(lane);

	if (has_reached(lane, lane->words->completed, chunk + 1))
		return 1;
	return failed ? pb_fail(-EIO, "the GPU stopped during a copy") : 0;
}

static void put_lane(struct lane *lane)
{
	struct pb_copy_queue *queue = NULL;

	pthread_mutex_lock(&lanes_lock);
	if (!--lane->users) {
		queue = lane->queue;
		lane->queue = NULL;
		lane->base += (uint32_t)queue->retired;
	}
	pthread_mutex_unlock(&lanes_lock);
	if (queue)
		pb_staged_put(queue);
}

/* A copy to the GPU must not read its source before the stream's earlier work is done. */
static bool may_start(const struct lane *lane, const struct request *request)
{
	const struct pb_copy_queue *queue = lane->queue;

	if (!pb_copy_queue_is_empty(queue))
		return !queue->plan.to_gpu && !request->plan.to_gpu &&
		       !pb_copy_queue_is_full(queue);
	return !request->plan.to_gpu ||
	       lane->words->started == lane->base + (uint32_t)queue->added + 1 || has_failed(lane);
}

static void start_requests(struct lane *lane)
{
	for (; lane->taken < lane->requested; lane->taken++) {
		const struct request *request = request_at(lane, lane->taken);

		if (!may_start(lane, request))
			return;
		lane->backlog -= request->rows.width * request->rows.height;
		lane->queue->plan = request->plan;
		pb_copy_queue_add(lane->queue, &request->rows);
	}
}

static void finish_request(struct lane *lane, int result)
{
	const struct request *request = request_at(lane, lane->finished);

	if (request->result)
		*request->result = result;
	request->buf->background--;
	lane->finished++;
	put_lane(lane);
}

/* Returns false if all that the lane can do is wait for the GPU. */
static bool step(struct lane *lane)
{
	struct pb_copy_queue *queue = lane->queue;
	size_t retired = queue->retired; /* NOLINT(*NullDereference): a request holds the lane */
	int ret;

	start_requests(lane);
	if (pb_copy_queue_is_empty(queue))
		return false;
	ret = pb_copy_queue_retire(queue);
	if (queue->retired != retired)
		lane->words->retired = lane->base + (uint32_t)queue->retired;
	if (ret)
		finish_request(lane, ret);
	return ret || pb_copy_queue_help(queue, lane->backlog) || queue->retired != retired;
}

static void serve(struct lane *lane)
{
	for (uint64_t since = pb_now_ns(); lane->finished < lane->requested;) {
		if (step(lane))
			since = pb_now_ns();
		else if (pb_now_ns() - since > PB_IDLE_MS * PB_MILLISECOND && pb_threads_orphaned())
			lane->failed = true;
		else
			pb_back_off(since);
	}
}

/* Returns false if the thread has been idle for long, and is no longer the lane's. */
static bool wait_for_request(struct lane *lane)
{
	uint64_t since = pb_now_ns();
	bool stays = true;

	while (stays && lane->finished == lane->requested) {
		uint64_t idle = pb_now_ns() - since;

		if (idle < PB_SPIN_NS) {
			sched_yield();
		} else {
			uint32_t prepared = pb_wait_prepare(&lane->futex);

			if (lane->finished == lane->requested)
				pb_wait(&lane->futex, prepared, PB_NEVER);
		}
		if (idle > PB_IDLE_MS * PB_MILLISECOND) {
			pthread_mutex_lock(&lanes_lock);
			lane->has_thread = stays = lane->users;
			pthread_mutex_unlock(&lanes_lock);
		}
	}
	return stays;
}

static void *lane_thread(void *lane)
{
	while (wait_for_request(lane))
		serve(lane);
	return NULL;
}

static int make_lanes(struct lanes *lanes)
{
	struct lane *lane = lanes->lane;

	if (!lane) {
		lane = calloc(LANES, sizeof(*lane));
		if (!lane)
			return pb_fail(-ENOMEM, "out of memory for a list of asynchronous copies");
		for (size_t i = 0; i < LANES; i++) {
			lane[i].engine = (struct pb_engine){ let_through, poll_word };
			pthread_mutex_init(&lane[i].caller_lock, NULL);
		}
		lanes->lane = lane;
	}
	return 0;
}

/* The threads may outlive a device reset, and so must the memory that they use. */
static int find_usable(const struct pb_staging_pool *pool)
{
	/* No lane has these words, so they stay 0. */
	const struct pb_word_op passes = {
		pb_staging_spare(pool).device_address + LANES * sizeof(struct words), .wait = true
	};
	PB_CUDA_SCOPE(scope);
	int ret;

	if (pool->from_driver)
		return 0;
	ret = pb_cuda_enter(&scope, pool->gpu) ?: pb_cuda_word_ops(&passes, 1, pool->streams[0]);
	return ret == -EOPNOTSUPP ? 0 : ret ?: 1;
}

int pb_background_setup(int gpu)
{
	const struct pb_staging_pool *pool = pb_staged_pool(gpu);
	struct lanes *lanes = &gpus[gpu];
	int usable, ret = pb_staged_setup(gpu, false);

	if (ret || likely(lanes->epoch == pool->epoch))
		return ret ?: lanes->usable;
	usable = find_usable(pool);
	if (usable < 0)
		return usable;

	pthread_mutex_lock(&lanes_lock);
	ret = make_lanes(lanes);
	if (!ret) {
		lanes->usable = usable;
		lanes->epoch = pool->epoch;
	}
	pthread_mutex_unlock(&lanes_lock);
	return ret ?: usable;
}

bool pb_background_is_unusable(int gpu)
{
	return gpus[gpu].epoch && !gpus[gpu].usable;
}

/*
 * The lane of the stream, or else a free one, or NULL. A thread keeps the scheduling of the caller
 * that started it, and so takes on no other class of callers.
 */
static struct lane *find_lane(const struct pb_cuda_scope *scope, uint64_t stream_id, uint64_t class)
{
	struct lane *lane = gpus[scope->gpu].lane, *found = NULL;
	struct lane *end = lane + pb_staged_pool(scope->gpu)->layout.count / PB_STAGED_DEPTH - 1;

	for (; lane < end; lane++) {
		if (lane->users && lane->stream_id == stream_id && lane->epoch == scope->epoch)
			return lane;
		if (!found && !lane->users && (!lane->has_thread || lane->class == class))
			found = lane;
	}
	return found;
}

static void open_lane(struct lane *lane, struct pb_copy_queue *queue)
{
	struct pb_staging_spare spare = pb_staging_spare(queue->pool);
	size_t offset = (size_t)(lane - gpus[queue->pool->gpu].lane) * sizeof(struct words);

	queue->engine = &lane->engine;
	lane->queue = queue;
	lane->words = (struct words *)(spare.data + offset);
	lane->words_on_gpu = spare.device_address + offset;
	lane->words->started = lane->words->completed = lane->base; /* behind, after a failure */
	lane->chunks = 0;
	lane->failed = false;
}

/* While a lane is free, a copy that blocks has the queue for it, and soon gives that back. */
static struct lane *get_lane(const struct pb_cuda_scope *scope, uint64_t stream_id,
			     const struct pb_plan *plan)
{
	uint64_t class = pb_spawn_class();
	struct pb_copy_queue *queue = NULL;
	struct lane *lane;

	pthread_mutex_lock(&lanes_lock);
	while ((lane = find_lane(scope, stream_id, class)) && !lane->users && !queue) {
		pthread_mutex_unlock(&lanes_lock);
		if (pb_staged_get(&queue, plan, scope->gpu))
			return NULL;
		pthread_mutex_lock(&lanes_lock);
	}
	if (lane && !lane->users++) {
		open_lane(lane, queue);
		lane->stream_id = stream_id;
		lane->epoch = scope->epoch;
		lane->class = class;
		queue = NULL;
	}
	pthread_mutex_unlock(&lanes_lock);
	if (queue)
		pb_staged_put(queue);
	return lane;
}

/* The operations between two transfers, which take one call. */
struct word_ops {
	const struct lane *lane;
	struct pb_word_op op[2];
	size_t count;
};

static void add_op(struct word_ops *ops, const _Atomic uint32_t *word, size_t chunks, bool wait)
{
	const struct lane *lane = ops->lane;

	if (wait && has_reached(lane, *word, chunks))
		return;
	ops->op[ops->count++] = (struct pb_word_op){ lane->words_on_gpu + ((uintptr_t)word -
									   (uintptr_t)lane->words),
						     lane->base + (uint32_t)chunks, wait };
}

static int queue_ops(struct word_ops *ops, struct CUstream_st *stream)
{
	size_t count = ops->count;

	ops->count = 0;
	return count ? pb_cuda_word_ops(ops->op, count, stream) : 0;
}

/* Put on @stream what the lane's queue will ask of its engine, for the chunks from @first on. */
static int queue_transfers(const struct lane *lane, const struct request *request, size_t first,
			   struct CUstream_st *stream)
{
	const struct words *words = lane->words;
	bool to_gpu = request->plan.to_gpu;
	struct word_ops ops = { .lane = lane };

	if (to_gpu)
		add_op(&ops, &words->started, first + 1, false);
	for (size_t n = first; n < lane->chunks; n++) {
		struct pb_rows part = pb_rows_chunk(&request->rows, request->plan.chunk, n - first);
		struct pb_staged_rows staged =
			pb_rows_through(&part, lane->queue->buffers[n % PB_STAGED_DEPTH].data);
		int ret;

		if (to_gpu)
			add_op(&ops, &words->submitted, n + 1, true);
		else if (n >= PB_STAGED_DEPTH)
			add_op(&ops, &words->retired, n + 1 - PB_STAGED_DEPTH, true);
		ret = queue_ops(&ops, stream) ?:
			      pb_cuda_copy(to_gpu ? &staged.out : &staged.in, stream);
		if (ret)
			return ret;
		add_op(&ops, &words->completed, n + 1, false);
	}
	if (!to_gpu && !request->result)
		add_op(&ops, &words->retired, lane->chunks, true);
	return queue_ops(&ops, stream);
}

/* The thread gets the request first, as the driver may make room on the stream by waiting. */
static int add_request(struct lane *lane, const struct request *request, struct CUstream_st *stream)
{
	size_t first = lane->chunks, count = lane->requested;
	int ret;

	if (has_failed(lane) || count - lane->finished == PB_BACKGROUND_COPIES)
		return 1;
	if (!lane->has_thread && pb_fork_try_block()) {
		lane->has_thread = !pb_spawn(lane_thread, lane, "physbuf-lane");
		pb_fork_unblock();
	}
	if (!lane->has_thread)
		return 1;

	pthread_mutex_lock(&lanes_lock);
	lane->users++;
	pthread_mutex_unlock(&lanes_lock);

	lane->chunks += pb_rows_chunks(&request->rows, request->plan.chunk);
	lane->backlog += request->rows.width * request->rows.height;
	request->buf->background_gpus |= (uint64_t)1 << lane->queue->pool->gpu;
	request->buf->background++;
	*request_at(lane, count) = *request;
	lane->requested++;
	pb_wake(&lane->futex);

	ret = queue_transfers(lane, request, first, stream);
	if (ret) {
		pb_staging_quiesce(stream);
		lane->failed = true;
		for (uint64_t since = pb_now_ns(); lane->finished <= count;)
			pb_back_off(since);
	}
	return ret;
}

int pb_background_copy(const struct pb_rows *rows, const struct pb_plan *plan, struct physbuf *buf,
		       const struct pb_cuda_scope *scope, struct CUstream_st *stream,
		       _Atomic int *result)
{
	const struct request request = { *rows, *plan, buf, result };
	struct lane *lane;
	uint64_t stream_id;
	int ret;

	if (scope->foreign || pb_background_setup(scope->gpu) <= 0)
		return 1;
	ret = pb_cuda_stream_id(stream, &stream_id);
	lane = ret ? NULL : get_lane(scope, stream_id, plan);
	if (!lane)
		return ret ?: 1;

	pthread_mutex_lock(&lane->caller_lock);
	ret = add_request(lane, &request, stream);
	pthread_mutex_unlock(&lane->caller_lock);
	put_lane(lane);
	return ret;
}
