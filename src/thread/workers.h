/* SPDX-License-Identifier: MIT */
/* Worker threads. They start when a job first needs them, and end when they stay idle. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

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

/* pb_is_caller() - Whether this is the thread that called pb_run(), which must do what is left. */
bool pb_is_caller(const struct pb_worker *worker);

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

/* pb_async_add_item() - Add one item. This wakes no worker. */
void pb_async_add_item(struct pb_async_job *job);

/* pb_async_set_workers() - Have up to @workers take the items. Returns how many are allowed. */
unsigned int pb_async_set_workers(struct pb_async_job *job, unsigned int workers);

/* pb_async_take_item() - Take the next item for the caller to do, unless it comes after @last. */
bool pb_async_take_item(struct pb_async_job *job, size_t last, size_t *item);

/* pb_thread_limit() - How many threads one job may have: at least 1, at most PB_THREADS_MAX. */
unsigned int pb_thread_limit(void);

/* pb_start_workers() - Start the caller's workers now and keep them, so that no job has to. */
void pb_start_workers(void);
