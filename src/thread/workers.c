/* SPDX-License-Identifier: MIT */
/*
 * Jobs are not queued behind each other. The caller always works on its own job, and the workers
 * spread evenly over all the jobs that are running. Pieces are handed out one at a time, so a
 * worker that wakes late, or cannot be started at all, costs nothing but its help.
 */
#include "thread/workers.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/fork.h"

/*
 * A thread takes 10 us to wake after 0.1 ms asleep, 43 after 1 ms and 97 after 10: as long as a
 * 1 MiB copy. So one that runs out of work looks for more for about that long before it sleeps.
 */
#define SPIN_NS 60000

/* Each worker that joins a job wakes this many more, to spare the caller those system calls. */
#define WAKE_FAN_OUT 4

/* An asynchronous job notices a change of the thread limit within this time. */
#define LIMIT_CHECK_NS 10000000

struct run {
	const struct pb_job *job;
	_Atomic size_t next_item, items;
	bool grows;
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
	pthread_cond_t arrived; /* a job wants help */
	pthread_cond_t left;	/* a job's last helper has gone */
	struct run *runs;
	_Atomic unsigned int arrivals;
	_Atomic unsigned int workers; /* changed under the fork lock */
	unsigned int spinning;	      /* workers that will see the next arrival by themselves */
	unsigned int to_wake;
	cpu_set_t cpus;
};

#define EMPTY_POOL                                                                    \
	{                                                                             \
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,                        \
		.arrived = PTHREAD_COND_INITIALIZER, .left = PTHREAD_COND_INITIALIZER \
	}

static struct pool pool = EMPTY_POOL;

static void forget_workers(void)
{
	pool = (struct pool)EMPTY_POOL;
}

static const struct pb_fork_state fork_state = { PB_ORDER_WORKERS, .child = forget_workers };

int pb_spawn(void *(*run)(void *argument), void *argument, const char *name)
{
	int policy = sched_getscheduler(0), ret;
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ret = pthread_create(&thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (ret) {
		errno = ret;
		return pb_fail(-ret, "cannot start a thread: %m; check ulimit -u and pids.max");
	}

	/* A real-time priority is for the application's thread, not for the library's. */
	if (policy == SCHED_FIFO || policy == SCHED_RR)
		pthread_setschedparam(thread, SCHED_OTHER, &(struct sched_param){ 0 });
	pthread_setname_np(thread, name);
	pthread_detach(thread);
	return 0;
}

bool pb_is_caller(const struct pb_worker *worker)
{
	return worker->caller;
}

static bool take_item(struct run *run, size_t last, size_t *item)
{
	*item = run->next_item;
	while (*item < run->items && *item <= last)
		if (atomic_compare_exchange_weak(&run->next_item, item, *item + 1))
			return true;
	return false;
}

bool pb_next_item(struct pb_worker *worker, size_t *item)
{
	struct run *run = worker->run;

	/* When another job arrives, workers go back and choose again. */
	if (run->error || (!worker->caller && worker->arrivals != pool.arrivals))
		return false;
	return take_item(run, SIZE_MAX, item);
}

static void work(struct pb_worker *worker)
{
	struct run *run = worker->run;
	int ret = run->job->work(worker, run->job->context), none = 0;

	if (ret && atomic_compare_exchange_strong(&run->error, &none, ret))
		pb_error_save(&run->message);
}

static struct run *least_helped_run(void)
{
	struct run *best = NULL;

	for (struct run *run = pool.runs; run; run = run->next)
		if (run->helpers < run->wanted && run->next_item < run->items && !run->error &&
		    (!best || run->helpers < best->helpers))
			best = run;
	return best;
}

/* Called, and returns, with the lock held. */
static void wait_for_arrival(void)
{
	uint64_t until = pb_now_ns() + SPIN_NS;
	unsigned int seen = pool.arrivals;

	pool.spinning++;
	pthread_mutex_unlock(&pool.lock);
	/* Yield, in case a thread with work to do shares this CPU. */
	while (pool.arrivals == seen && pb_now_ns() < until)
		sched_yield();
	pthread_mutex_lock(&pool.lock);
	if (pool.arrivals == seen) {
		pool.spinning--;
		pthread_cond_wait(&pool.arrived, &pool.lock);
	}
}

/* Called, and returns, with the lock held. @cpus is the worker's own affinity. */
static void help(struct run *run, cpu_set_t *cpus)
{
	struct pb_worker worker = { .run = run, .arrivals = pool.arrivals };
	unsigned int wake = MIN(pool.to_wake, WAKE_FAN_OUT);
	bool moved = !CPU_EQUAL(cpus, &pool.cpus);

	run->helpers++;
	pool.to_wake -= wake;
	*cpus = pool.cpus;
	pthread_mutex_unlock(&pool.lock);

	if (moved)
		sched_setaffinity(0, sizeof(*cpus), cpus);
	while (wake--)
		pthread_cond_signal(&pool.arrived);
	work(&worker);

	pthread_mutex_lock(&pool.lock);
	/* Unless it was called away, the job has no use for this many helpers. */
	if (worker.arrivals == pool.arrivals && !run->grows)
		run->wanted = run->helpers - 1;
	/* The caller may return, and @run cease to exist, as soon as this is 0. */
	if (!--run->helpers)
		pthread_cond_broadcast(&pool.left);
}

static void *worker_main(void *unused)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	pthread_mutex_lock(&pool.lock);
	for (;;) {
		struct run *run = least_helped_run();

		if (run)
			help(run, &cpus);
		else
			wait_for_arrival();
	}
	return unused;
}

/* A worker that cannot be started is no error: the caller does that much more of the job. */
static void start_workers(unsigned int workers)
{
	if (pool.workers >= workers)
		return;
	pb_fork_lock(&fork_state);
	while (pool.workers < workers && !pb_spawn(worker_main, NULL, "physbuf-worker"))
		pool.workers++;
	pb_fork_unlock(&fork_state);
}

void pb_start_workers(void)
{
	if (!pb_fork_init())
		start_workers(pb_thread_limit() - 1);
}

/* Have @count more workers look for a job. @added, unless NULL, is a new one. */
static void wake_workers(unsigned int count, struct run *added)
{
	cpu_set_t cpus;
	bool known = pb_allowed_cpus(&cpus), all_asleep;

	pthread_mutex_lock(&pool.lock);
	if (known)
		pool.cpus = cpus;
	all_asleep = !pool.spinning;
	count -= MIN(count, MAX(pool.spinning, 1));
	pool.to_wake = added ? pool.to_wake + count : MAX(pool.to_wake, count);
	pool.spinning = 0;
	if (added) {
		added->next = pool.runs;
		pool.runs = added;
	}
	pool.arrivals++;
	pthread_mutex_unlock(&pool.lock);

	if (all_asleep)
		pthread_cond_signal(&pool.arrived);
}

static void retire(struct run *run)
{
	uint64_t until = pb_now_ns() + SPIN_NS;
	struct run **link = &pool.runs;

	while (run->helpers && pb_now_ns() < until)
		pb_relax();

	pthread_mutex_lock(&pool.lock);
	while (run->helpers)
		pthread_cond_wait(&pool.left, &pool.lock);
	while (*link != run)
		link = &(*link)->next;
	*link = run->next;
	if (!pool.runs)
		pool.to_wake = 0;
	pthread_mutex_unlock(&pool.lock);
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
	run.grows = false;
	atomic_init(&run.helpers, 0);
	atomic_init(&run.error, 0);
	if (threads <= 1 || pb_fork_init())
		return job->work(&worker, job->context);

	/* Workers use this stack frame, so the thread must not be cancelled out of it. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	atomic_init(&run.wanted, (unsigned int)threads - 1);
	start_workers(run.wanted);
	wake_workers(run.wanted, &run);
	work(&worker);
	retire(&run);
	pthread_setcancelstate(cancel_state, NULL);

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
};

static int take_async_items(struct pb_worker *worker, void *context)
{
	const struct pb_async_job *job = context;
	size_t item;

	while (pb_next_item(worker, &item))
		job->work(job->context, item);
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

	/* From now on, a fork resets the list of jobs in the child. */
	pb_fork_lock(&fork_state);
	pb_fork_unlock(&fork_state);
	wake_workers(0, &job->run);
	*out = job;
	return 0;
}

void pb_async_destroy(struct pb_async_job *job)
{
	if (job && job->fork_depth == pb_fork_depth()) {
		job->run.items = 0;
		retire(&job->run);
	}
	free(job);
}

void pb_async_add_item(struct pb_async_job *job)
{
	job->run.items++;
}

unsigned int pb_async_set_workers(struct pb_async_job *job, unsigned int workers)
{
	struct run *run = &job->run;
	uint64_t now = pb_now_ns();
	size_t waiting = run->items - run->next_item;
	unsigned int helpers = run->helpers;

	if (workers && now >= job->next_limit_check) {
		job->max_workers = pb_thread_limit() - 1;
		job->next_limit_check = now + LIMIT_CHECK_NS;
	}
	run->wanted = workers = MIN(workers, job->max_workers);
	if (waiting && helpers < workers) {
		start_workers(workers);
		wake_workers((unsigned int)MIN(workers - helpers, waiting), NULL);
	}
	return workers;
}

bool pb_async_take_item(struct pb_async_job *job, size_t last, size_t *item)
{
	return take_item(&job->run, last, item);
}
