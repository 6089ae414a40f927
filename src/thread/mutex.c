/* SPDX-License-Identifier: MIT */
#include "thread/thread.h"

#include <linux/futex.h>
#include <sys/syscall.h>

/*
 * No barrier separates an unlock's store from its load of @waiters. If that store stayed invisible
 * for the whole of a waiter's system call, the wake-up would be missed. This bounds the delay.
 */
#define RETRY_NS 2000000

void pb_mutex_wait(struct pb_mutex *mutex)
{
	const struct pb_futex_timeout retry = { .ns = RETRY_NS };

	mutex->waiters++;
	while (atomic_exchange(&mutex->locked, 1))
		syscall(SYS_futex, &mutex->locked, FUTEX_WAIT_PRIVATE, 1, &retry, NULL, 0);
	mutex->waiters--;
}

void pb_mutex_wake(struct pb_mutex *mutex)
{
	syscall(SYS_futex, &mutex->locked, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
