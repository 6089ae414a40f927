/* SPDX-License-Identifier: MIT */
/*
 * A mutex for paths on which every nanosecond counts. Locking and unlocking it costs one atomic
 * read-modify-write, where a pthread mutex costs two. Initialize it as { 0 }.
 */
#pragma once

#include <stdatomic.h>

#include "base/util.h"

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
