/* SPDX-License-Identifier: MIT */
#include "thread/thread.h"

/*
 * No barrier separates an unlock's store from its load of @waiters. If that store stayed invisible
 * for the whole of a waiter's system call, the wake-up would be missed. This bounds the delay.
 */
#define RETRY_NS 2000000

void pb_mutex_wait(struct pb_mutex *mutex)
{
	mutex->waiters++;
	while (atomic_exchange(&mutex->locked, 1))
		pb_futex_wait(&mutex->locked, 1, RETRY_NS);
	mutex->waiters--;
}

void pb_mutex_wake(struct pb_mutex *mutex)
{
	pb_futex_wake(&mutex->locked, 1);
}
