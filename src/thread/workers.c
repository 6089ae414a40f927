/* SPDX-License-Identifier: MIT */
/*
 * Jobs are not queued behind each other. The caller always works on its own job, and the workers
 * spread evenly over all the jobs that are running. Pieces are handed out one at a time, so a
 * worker that wakes late, or cannot be started at all, costs nothing but its help.
 *
 * Workers inherit the scheduling of the caller that starts them. So each class of callers has a
 * pool of its own, and a pinned or idle caller never slows another. Most programs have one class.
 */
#include "thread/thread.h"

#include <pthread.h>

/* A caller wakes this many workers, and each that joins a job as many more. A wake takes 5 us. */
#define WAKE_FAN_OUT 4

/* A caller of yet another class works alone, until some pool's workers have ended. */
#define POOLS 16

/* An asynchronous job notices a change of the thread limit or of its class within this time. */
#define LIMIT_CHECK_NS 10000000

struct run {
	const struct pb_job *job;
	struct pool *pool; /* NULL while no worker may help */
	_Atomic size_t next_item, items;
	_Atomic size_t expected; /* of a run that grows: how many items it will have soon */
	bool grows;
	atomic_bool paused; /* its helpers may stay, but it gets no more, and lets workers end */
	_Atomic unsigned int helpers; /* changed under the lock */
	_Atomic unsigned int wanted;
	_Atomic int error;
	struct pb_saved_error message;
	struct run *next;
};

struct pb_worker {
	struct run *run;
	bool caller;
	unsigned int arrivals; /* as it was when this worker joined */
};

struct pool {
	pthread_mutex_t lock;
	_Atomic uint64_t class; /* changes only while there are no runs and no workers */
	pthread_cond_t left;	/* a job's last helper has gone */
	struct run *runs;
	/* Idle workers sleep on it. pthread_cond_signal() may wait for earlier ones to wake up. */
	_Atomic uint32_t arrivals;
	_Atomic unsigned int workers; /* including those that are being started */
	unsigned int spinning;	      /* workers that will see the next arrival by themselves */
	unsigned int sleeping;
	unsigned int to_wake;
	bool kept; /* its workers stay when they are idle */
};

#define EMPTY_POOL                                                                              \
	{                                                                                       \
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .left = PTHREAD_COND_INITIALIZER \
	}

static struct pool pools[] = { [0 ... POOLS - 1] = EMPTY_POOL };

static void forget_workers(void)
{
	for (size_t i = 0; i < POOLS; i++)
		pools[i] = (struct pool)EMPTY_POOL;
}

static const struct pb_fork_state fork_state = { PB_ORDER_WORKERS, .child = forget_workers };

static bool take_item(struct run *run, size_t last, size_t *item)
{
	*item = run->next_item;
	while (*item < run->items && *item <= last)
		if (atomic_compare_exchange_weak(&run->next_item, item, *item + 1))
			return true;
	return false;
}

/* When another job arrives, workers go back and choose again. */
static bool is_called_away(const struct pb_worker *worker)
{
	return !worker->caller && worker->arrivals != worker->run->pool->arrivals;
}

bool pb_next_item(struct pb_worker *worker, size_t *item)
{
	struct run *run = worker->run;

	return !run->error && !is_called_away(worker) && take_item(run, SIZE_MAX, item);
}

static size_t items_to_come(const struct run *run)
{
	size_t next = run->next_item, items = run->items, expected = run->expected;

	items = MAX(items, expected);
	return items - MIN(items, next);
}

static void work(struct pb_worker *worker)
{
	struct run *run = worker->run;
	int ret = run->job->work(worker, run->job->context), none = 0;

	if (ret && atomic_compare_exchange_strong(&run->error, &none, ret))
		pb_error_save(&run->message);
}

static struct run *least_helped_run(const struct pool *pool)
{
	struct run *best = NULL;

	for (struct run *run = pool->runs; run; run = run->next)
		if (run->helpers < run->wanted && items_to_come(run) && !run->error &&
		    !run->paused && (!best || run->helpers < best->helpers))
			best = run;
	return best;
}

/* Called, and returns, with the lock held. Returns false if the worker has been idle for long. */
static bool wait_for_arrival(struct pool *pool)
{
	uint64_t until = pb_now_ns() + PB_SPIN_NS;
	unsigned int seen = pool->arrivals;
	bool woken;

	pool->spinning++;
	pthread_mutex_unlock(&pool->lock);
	/* Yield, in case a thread with work to do shares this CPU. */
	while (pool->arrivals == seen && pb_now_ns() < until)
		sched_yield();
	pthread_mutex_lock(&pool->lock);
	if (pool->arrivals != seen)
		return true;
	pool->spinning--;
	pool->sleeping++;
	pthread_mutex_unlock(&pool->lock);
	woken = pb_futex_wait(&pool->arrivals, seen, PB_IDLE_MS * PB_MILLISECOND);
	pthread_mutex_lock(&pool->lock);
	pool->sleeping--;
	return woken || pool->arrivals != seen;
}

static unsigned int next_to_wake(const struct pool *pool, unsigned int wanted)
{
	return MIN(wanted, MIN(pool->sleeping, WAKE_FAN_OUT));
}

/* Called, and returns, with the lock held. */
static void help(struct pool *pool, struct run *run)
{
	struct pb_worker worker = { .run = run, .arrivals = pool->arrivals };
	unsigned int wake = next_to_wake(pool, pool->to_wake);

	run->helpers++;
	pool->to_wake -= wake;
	pthread_mutex_unlock(&pool->lock);

	pb_futex_wake(&pool->arrivals, wake);
	work(&worker);

	pthread_mutex_lock(&pool->lock);
	/* Unless it was called away, the job has no use for this many helpers. */
	if (worker.arrivals == pool->arrivals && !run->grows)
		run->wanted = run->helpers - 1;
	/* The caller may return, and @run cease to exist, as soon as this is 0. */
	if (!--run->helpers)
		pthread_cond_broadcast(&pool->left);
}

/* An asynchronous job stays on the list between its uses. */
static bool wants_help(const struct pool *pool)
{
	for (const struct run *run = pool->runs; run; run = run->next)
		if (!run->grows || (run->wanted && !run->paused))
			return true;
	return false;
}

/* Called, and returns, with the lock held. */
static bool should_end(struct pool *pool)
{
	bool orphaned;

	if (!pool->kept && !wants_help(pool))
		return true;
	pthread_mutex_unlock(&pool->lock);
	orphaned = pb_threads_orphaned();
	pthread_mutex_lock(&pool->lock);
	return orphaned;
}

static void *worker_main(void *argument)
{
	struct pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	for (;;) {
		struct run *run = least_helped_run(pool);

		if (run)
			help(pool, run);
		else if (!wait_for_arrival(pool) && should_end(pool))
			break;
	}
	pool->workers--;
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

/*
 * A worker that cannot be started is no error: the caller does that much more of the job. That
 * includes the time of a fork, which holds locks that pthread_create() needs.
 */
static void start_workers(struct pool *pool, unsigned int workers)
{
	unsigned int count = pool->workers;

	if (count >= workers || !pb_fork_try_block())
		return;
	for (; count < workers; count = pool->workers) {
		if (atomic_compare_exchange_strong(&pool->workers, &count, count + 1) &&
		    pb_spawn(worker_main, pool, "physbuf-worker")) {
			pool->workers--;
			break;
		}
	}
	pb_fork_unblock();
}

/* Find or claim the pool of @class, and lock it. Returns NULL if other classes have them all. */
static struct pool *lock_pool(uint64_t class)
{
	pb_fork_register(&fork_state);
	for (int claim = 0; claim < 2; claim++) {
		for (struct pool *pool = pools; pool < pools + POOLS; pool++) {
			if (pool->class != class && (!claim || pool->workers))
				continue;
			pthread_mutex_lock(&pool->lock);
			if (claim && !pool->workers && !pool->runs && !pool->kept)
				pool->class = class;
			if (pool->class == class)
				return pool;
			pthread_mutex_unlock(&pool->lock);
		}
	}
	return NULL;
}

void pb_start_workers(void)
{
	unsigned int workers = pb_thread_limit() - 1;
	struct pool *pool = !workers || pb_fork_init() ? NULL : lock_pool(pb_spawn_class());

	if (!pool)
		return;
	pool->kept = true;
	pthread_mutex_unlock(&pool->lock);

	/* Unlike a copy, this may wait for a fork. */
	pb_fork_block();
	start_workers(pool, workers);
	pb_fork_unblock();
}

/* Have @count more workers look for a job. @added, unless NULL, is a new one. */
static void wake_and_unlock(struct pool *pool, unsigned int count, struct run *added)
{
	unsigned int wake = pool->spinning ? 0 : next_to_wake(pool, count);

	count -= MIN(count, pool->spinning + wake);
	pool->to_wake = added ? pool->to_wake + count : MAX(pool->to_wake, count);
	pool->spinning = 0;
	if (added) {
		added->next = pool->runs;
		pool->runs = added;
	}
	pool->arrivals++;
	pthread_mutex_unlock(&pool->lock);

	pb_futex_wake(&pool->arrivals, wake);
}

static void wake_workers(struct pool *pool, unsigned int count)
{
	pthread_mutex_lock(&pool->lock);
	wake_and_unlock(pool, count, NULL);
}

/* Offer @run to the workers of @class. None of them ends until it is retired. */
static void post(struct run *run, uint64_t class)
{
	unsigned int wanted = run->wanted; /* a worker that leaves the run lowers it */

	run->pool = lock_pool(class);
	if (!run->pool)
		return;
	wake_and_unlock(run->pool, wanted, run);
	start_workers(run->pool, wanted);
}

static void retire(struct run *run)
{
	uint64_t until = pb_now_ns() + PB_SPIN_NS;
	struct pool *pool = run->pool;
	struct run **link;

	if (!pool)
		return;
	while (run->helpers && pb_now_ns() < until)
		pb_relax();

	pthread_mutex_lock(&pool->lock);
	while (run->helpers)
		pthread_cond_wait(&pool->left, &pool->lock);
	for (link = &pool->runs; *link != run;)
		link = &(*link)->next;
	*link = run->next;
	if (!wants_help(pool))
		pool->to_wake = 0;
	pthread_mutex_unlock(&pool->lock);
	run->pool = NULL;
}

int pb_run(const struct pb_job *job)
{
	size_t threads = MIN(MIN(job->threads, PB_THREADS_MAX), job->items);
	struct run run; /* not cleared as a whole: the message is large */
	struct pb_worker worker = { .run = &run, .caller = true };
	int cancel_state;

	run.job = job;
	atomic_init(&run.next_item, 0);
	atomic_init(&run.items, job->items);
	atomic_init(&run.expected, 0);
	run.grows = false;
	atomic_init(&run.paused, false);
	atomic_init(&run.helpers, 0);
	atomic_init(&run.error, 0);
	if (threads <= 1 || pb_fork_init())
		return job->work(&worker, job->context);

	/* Workers use this stack frame, so the thread must not be cancelled out of it. */
	cancel_state = pb_cancel_disable();
	atomic_init(&run.wanted, (unsigned int)threads - 1);
	post(&run, pb_spawn_class());
	work(&worker);
	retire(&run);
	pb_cancel_restore(&cancel_state);

	if (run.error)
		pb_error_restore(&run.message);
	return run.error;
}

struct pb_async_job {
	struct run run;
	struct pb_job job;
	void (*work)(void *context, size_t item);
	void *context;
	unsigned int fork_depth;
	unsigned int max_workers; /* by the thread limit, which takes system calls to find */
	uint64_t next_limit_check;
	pthread_t caller; /* at the last check */
	atomic_bool is_low_priority;
};

/*
 * To leave a job and join it again would take the pool's lock twice, so a worker also stays in case
 * more is expected. But a caller of another class has to wait until it has left, which could take
 * long at a low priority.
 */
static bool wait_for_item(const struct pb_worker *worker, const struct pb_async_job *job)
{
	struct run *run = worker->run;
	uint64_t until = 0;
	size_t timed = 0;

	while (run->helpers <= run->wanted && !is_called_away(worker)) {
		size_t expected = run->expected, next = run->next_item;

		if (!expected || (next >= expected && job->is_low_priority))
			break;
		if (next < run->items)
			return true;
		if (expected != timed)
			until = pb_now_ns() + PB_SPIN_NS;
		else if (pb_now_ns() >= until)
			atomic_compare_exchange_strong(&run->expected, &timed, 0);
		timed = expected;
		sched_yield();
	}
	return false;
}

static int take_async_items(struct pb_worker *worker, void *context)
{
	const struct pb_async_job *job = context;
	size_t item;

	do {
		while (pb_next_item(worker, &item))
			job->work(job->context, item);
	} while (wait_for_item(worker, job));
	return 0;
}

int pb_async_create(struct pb_async_job **out, void (*do_item)(void *context, size_t item),
		    void *context)
{
	struct pb_async_job *job = malloc(sizeof(*job));

	if (!job)
		return pb_fail(-ENOMEM, "out of memory for a job of the worker threads");
	*job = (struct pb_async_job){ .run = { .job = &job->job, .grows = true },
				      .job = { .work = take_async_items, .context = job },
				      .work = do_item,
				      .context = context,
				      .fork_depth = pb_fork_depth() };
	*out = job;
	return 0;
}

size_t pb_async_pause(struct pb_async_job *job)
{
	job->run.paused = true;
	return job->run.items;
}

void pb_async_destroy(struct pb_async_job *job)
{
	PB_DEFER_CANCEL();

	if (job && !pb_inherited(job)) {
		job->run.items = job->run.expected = 0;
		retire(&job->run);
	}
	free(job);
}

void pb_async_add_items(struct pb_async_job *job, size_t count)
{
	job->run.items += count;
}

void pb_async_expect(struct pb_async_job *job, size_t total)
{
	job->run.expected = total;
}

/*
 * The thread that drives a job need not be the one that made it, or that drove it before. Returns
 * true if the job has moved to another pool, and has called @workers there.
 */
static bool follow_caller(struct pb_async_job *job, unsigned int workers)
{
	PB_DEFER_CANCEL();
	struct run *run = &job->run;
	uint64_t class = pb_spawn_class();
	unsigned int limit = pb_thread_limit() - 1;
	bool moves = !run->pool || run->pool->class != class;

	if (moves) {
		run->wanted = 0;
		if (run->pool)
			wake_workers(run->pool, 0); /* so that each leaves after its item */
		retire(run);
		job->is_low_priority = pb_is_low_priority();
		run->wanted = MIN(workers, limit);
		post(run, class);
	}
	job->max_workers = run->pool ? limit : 0;
	return moves;
}

unsigned int pb_async_set_workers(struct pb_async_job *job, unsigned int workers)
{
	struct run *run = &job->run;
	uint64_t now = pb_now_ns();
	size_t waiting = items_to_come(run);
	unsigned int helpers;

	run->paused = false;
	if (workers &&
	    (now >= job->next_limit_check || !pthread_equal(job->caller, pthread_self()))) {
		job->caller = pthread_self();
		job->next_limit_check = now + LIMIT_CHECK_NS;
		if (follow_caller(job, (unsigned int)MIN(workers, waiting)))
			waiting = 0;
	}
	run->wanted = workers = MIN(workers, job->max_workers);
	helpers = run->helpers;
	if (waiting && helpers < workers) {
		start_workers(run->pool, workers);
		wake_workers(run->pool, (unsigned int)MIN(workers - helpers, waiting));
	}
	return workers;
}

bool pb_async_take_item(struct pb_async_job *job, size_t last, size_t *item)
{
	return take_item(&job->run, last, item);
}
