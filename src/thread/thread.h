/* SPDX-License-Identifier: MIT */
/* Threads, waiting and cancellation. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/base.h"

/*
 * pthread_cancel(). A thread may be cancelled only where it waits and holds nothing.
 *
 * libc's cancellation points include open(), close(), read(), write(), poll(), usleep(),
 * fallocate(), eventfd_write() and pthread_cond_wait(). The CUDA driver and an application's
 * callback may call any of them. So:
 *
 * - A public call that is not a fast path starts with PB_DEFER_CANCEL().
 * - A fast path has it only in the rare branch or helper that reaches a cancellation point, because
 *   it costs two atomic operations. Locking a mutex and pb_wake() are not cancellation points.
 * - Code between pb_cuda_enter() and pb_cuda_leave() is covered already.
 * - pb_wait() is a cancellation point. A public call that waits must reach it holding nothing: no
 *   lock, reference or CUDA scope. If it cannot, it undoes that with pthread_cleanup_push(). A wait
 *   that spins first calls pthread_testcancel() before it spins.
 *
 * tests/fault runs each of its scenarios, and their error paths, with a cancellation pending.
 */

/* pb_cancel_disable() - Returns the state for pb_cancel_restore(). Pairs may nest. */
static inline int pb_cancel_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

/* pb_cancel_restore() - Not a cancellation point: a request stays pending. Preserves errno. */
static inline void pb_cancel_restore(const int *state)
{
	pthread_setcancelstate(*state, NULL);
}

/* PB_DEFER_CANCEL() - A declaration that disables cancellation until the end of its block. */
#define PB_DEFER_CANCEL() \
	__attribute__((cleanup(pb_cancel_restore), unused)) int cancel_state = pb_cancel_disable()

/*
 * Waiting for a condition on a futex, which may be shared between processes.
 *
 * Bit 0 of the futex word means that a waiter may be asleep, and the other bits count wake-ups.
 * Unlike a count of waiters, this stays correct when a waiter dies. A waiter calls
 * pb_wait_prepare(), tests its condition, and only then calls pb_wait(). A thread that changes the
 * condition calls pb_wake() afterwards.
 */

#define PB_NEVER UINT64_MAX

/* pb_deadline() - Convert a timeout that starts now to a time on the clock of pb_now_ns(). */
uint64_t pb_deadline(int timeout_ms);

/* pb_ms_until() - The reverse. It rounds up, so that a wait never ends early. */
int pb_ms_until(uint64_t deadline);

/* pb_cond_init() - Initialize a condition variable for pb_cond_wait(). */
void pb_cond_init(pthread_cond_t *cond);

/* pb_cond_wait() - pthread_cond_wait(), which returns false if @deadline passes. */
bool pb_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex, uint64_t deadline);

/* pb_futex_wait() - Sleep if this process's own @word is still @seen. False if @ns have passed. */
bool pb_futex_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t ns);

/* pb_futex_wake() - Wake up to @count such sleepers. */
void pb_futex_wake(_Atomic uint32_t *word, unsigned int count);

/* pb_wait_prepare() - Announce a waiter, and return the value to pass to pb_wait(). */
uint32_t pb_wait_prepare(_Atomic uint32_t *word);

/*
 * pb_wait() - Sleep for up to @ns, unless pb_wake() ran since @prepared. It may return early.
 *
 * It is a cancellation point.
 */
void pb_wait(_Atomic uint32_t *word, uint32_t prepared, uint64_t ns);

/*
 * A thread takes 10 us to wake after 0.1 ms asleep, 43 after 1 ms and 97 after 10: as long as a
 * 1 MiB copy. So one that runs out of work looks for more for about that long before it sleeps.
 */
#define PB_SPIN_NS 60000

/*
 * pb_back_off() - Pause between two looks at what wakes nobody, in a wait that began @since.
 *
 * It spins at first. Then each sleep adds an eighth to the wait, up to a millisecond.
 */
void pb_back_off(uint64_t since);

/* pb_wake() - Wake all waiters. If there is none, it makes no system call. */
void pb_wake(_Atomic uint32_t *word);

/* pb_has_waiter() - Whether pb_wake() would make a system call. */
static inline bool pb_has_waiter(const _Atomic uint32_t *word)
{
	return *word & 1;
}

/*
 * A mutex for paths on which every nanosecond counts. Locking and unlocking it costs one atomic
 * read-modify-write, where a pthread mutex costs two, which makes a block's trip through a ring
 * take 1.5 times as long. Initialize it as { 0 }.
 */

struct pb_mutex {
	_Atomic uint32_t locked;
	_Atomic uint32_t waiters;
};

/* The contended paths of the two calls below. Neither is a cancellation point. */
void pb_mutex_wait(struct pb_mutex *mutex);
void pb_mutex_wake(struct pb_mutex *mutex);

static inline void pb_mutex_lock(struct pb_mutex *mutex)
{
	if (unlikely(atomic_exchange_explicit(&mutex->locked, 1, memory_order_acquire)))
		pb_mutex_wait(mutex);
}

/* This reads @mutex after it has unlocked it, so the caller must keep its memory alive. */
static inline void pb_mutex_unlock(struct pb_mutex *mutex)
{
	atomic_store_explicit(&mutex->locked, 0, memory_order_release);
	atomic_signal_fence(memory_order_seq_cst);
	if (unlikely(atomic_load_explicit(&mutex->waiters, memory_order_relaxed)))
		pb_mutex_wake(mutex);
}

/*
 * Starting the library's threads. They are detached, and have names of up to 15 bytes that begin
 * with "physbuf-". They block every signal except those that a fault raises.
 *
 * A thread takes its scheduling from the one that starts it, and an unprivileged thread cannot
 * raise its priority again. So threads that several callers share must be kept by class.
 */

/* A process lasts as long as any of its threads. One of ours that is idle this long may end. */
#define PB_IDLE_MS 2000

/* pb_spawn() - Start a thread for bulk work. It has no real-time priority. */
int pb_spawn(void *(*run)(void *argument), void *argument, const char *name);

/* pb_spawn_urgent() - Start a thread that does very little, and that the caller may poll for. */
int pb_spawn_urgent(void *(*run)(void *argument), void *argument, const char *name);

/* pb_spawn_class() - A nonzero value that callers share if pb_spawn() gives them equal threads. */
uint64_t pb_spawn_class(void);

/* pb_allowed_cpus() - The CPUs of the caller and its threads. False if the kernel does not say. */
bool pb_allowed_cpus(cpu_set_t *cpus);

/* pb_is_realtime() - Whether the calling thread can starve others on its CPU. A system call. */
bool pb_is_realtime(void);

/* pb_is_low_priority() - Whether ordinary threads can starve the caller's workers. */
bool pb_is_low_priority(void);

/*
 * pb_threads_orphaned() - Whether all of the application's threads have exited.
 *
 * The process then lives only for the library's. So one that stays while it is idle must ask every
 * PB_IDLE_MS, and end if so. It usually costs one system call.
 */
bool pb_threads_orphaned(void);

/* A service is an urgent thread that repeats one step until it is stopped, or is orphaned. */
struct pb_service {
	/* Wait for work until @deadline at the latest, and do it. */
	void (*step)(struct pb_service *service, uint64_t deadline);
	/* End that wait, now that @stopping is set. */
	void (*wake)(struct pb_service *service);
	_Atomic bool stopping;
	bool running;
	sem_t ended;
};

/* pb_service_start() - Start the thread. @service has its two functions, and is otherwise 0. */
int pb_service_start(struct pb_service *service, const char *name);

/* pb_service_stop() - End the thread, if it was started, and wait for it. Not in a forked child. */
void pb_service_stop(struct pb_service *service);

/* Worker threads. They start when a job first needs them, and end when they stay idle. */

#define PB_THREADS_MAX 16 /* on one job; memory and PCIe are saturated before that */

/* The context of one thread that works on a job. */
struct pb_worker;

/*
 * A job of @items numbered pieces. @work runs on the caller and on each worker that joins, and
 * takes pieces with pb_next_item() until that says no. It may run more than once on a thread, and
 * on a worker it may return without taking any. It returns 0, or fails through pb_fail().
 */
struct pb_job {
	int (*work)(struct pb_worker *worker, void *context);
	void *context;
	size_t items;
	unsigned int threads; /* at most; the caller is one */
};

/* pb_run() - Do all of @job. The first failure ends it, and its message reaches the caller. */
int pb_run(const struct pb_job *job);

bool pb_next_item(struct pb_worker *worker, size_t *item);

/*
 * An asynchronous job gains items while it runs, and its owner does not wait for it. The items are
 * numbered from 0 and taken in order. One thread at a time calls these functions.
 */
struct pb_async_job;

/* pb_async_create() - Make a job with no items and no workers. @do_item does one item. */
int pb_async_create(struct pb_async_job **out, void (*do_item)(void *context, size_t item),
		    void *context);

/* pb_async_destroy() - Drop the items that were not taken, and wait for the rest. NULL is fine. */
void pb_async_destroy(struct pb_async_job *job);

/* pb_async_pause() - Let idle workers end, until more are set. Returns the next item's number. */
size_t pb_async_pause(struct pb_async_job *job);

/* pb_async_add_items() - Add @count items. This wakes no worker. */
void pb_async_add_items(struct pb_async_job *job, size_t count);

/* pb_async_expect() - There will soon be @total items. Workers stay until shortly after those. */
void pb_async_expect(struct pb_async_job *job, size_t total);

/* pb_async_set_workers() - Have up to @workers take the items. Returns how many are allowed. */
unsigned int pb_async_set_workers(struct pb_async_job *job, unsigned int workers);

/* pb_async_take_item() - Take the next item for the caller to do, unless it comes after @last. */
bool pb_async_take_item(struct pb_async_job *job, size_t last, size_t *item);

/* pb_thread_limit() - How many threads one job may have: at least 1, at most PB_THREADS_MAX. */
unsigned int pb_thread_limit(void);

/* pb_start_workers() - Start the caller's workers now and keep them, so that no job has to. */
void pb_start_workers(void);
