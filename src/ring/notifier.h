/* SPDX-License-Identifier: MIT */
/*
 * A notifier is a file descriptor that polls readable while pb_ring_ready() is true for a position.
 *
 * A thread in the polling process waits on the ring's futex and signals an eventfd. So no
 * descriptor has to be passed between processes, and the death of a peer wakes a poller like any
 * other waiter.
 */
#pragma once

#include "ring/wait.h"

/*
 * pb_notifier_fd() - Create *@notifier for @position if it is NULL, and set *@fd to its eventfd.
 *
 * The descriptor is also readable while *@forced is true. @forced may be NULL.
 */
int pb_notifier_fd(struct pb_notifier **notifier, int *fd, struct physbuf_ring *ring,
		   enum pb_ring_event event, uint64_t position, const _Atomic bool *forced);

/* pb_notifier_signal() - Say that *@forced was set. Async-signal-safe. @notifier may be NULL. */
void pb_notifier_signal(struct pb_notifier *notifier);

/* pb_notifier_set_position() - Change the position to wait for. @notifier may be NULL. */
void pb_notifier_set_position(struct pb_notifier *notifier, uint64_t position);

/* pb_notifier_close() - Stop the thread and close the descriptor. @notifier may be NULL. */
void pb_notifier_close(struct pb_notifier *notifier);
