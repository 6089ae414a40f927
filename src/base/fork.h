/* SPDX-License-Identifier: MIT */
/*
 * The library's one set of fork handlers, and the locks that they hold across a fork, so that a
 * child never inherits process-wide state in the middle of a change.
 */
#pragma once

/* A thread that holds one of these locks may take only those that come after it. */
enum pb_lock_order {
	PB_ORDER_RINGS,	   /* the descriptors of named rings */
	PB_ORDER_RANGES,   /* the descriptors that lock ranges of devices */
	PB_ORDER_PINS,	   /* long-term pins, while they are made */
	PB_ORDER_REGISTRY, /* changes to the list of open buffers */
	PB_ORDER_WORKERS,  /* the number of worker threads */
	PB_ORDER_DRIVER,   /* the CUDA driver's entry points, and the dynamic loader's list */
	PB_ORDER_COUNT,
};

/* One piece of process-wide state. Each has a place of its own in the order. */
struct pb_fork_state {
	enum pb_lock_order order;
	void (*prepare)(void); /* runs in the parent, before any lock is taken; may be NULL */
	void (*child)(void);   /* runs in the child, while all are held; may be NULL */
};

/*
 * pb_fork_init() - Install the fork handlers, unless that has been done. Returns 0 or -ENOMEM.
 *
 * The calls below do this too, but cannot report a failure. Call it before making anything that a
 * child must not use.
 */
int pb_fork_init(void);

/* pb_fork_lock() - Take the lock of @state. From now on, every fork calls its hooks. */
void pb_fork_lock(const struct pb_fork_state *state);
void pb_fork_unlock(const struct pb_fork_state *state);

/*
 * pb_fork_depth() - The number of forks between the first call and this process.
 *
 * An object stores it when it is made, and is inherited if the two differ. Unlike a pid, it costs
 * no system call and cannot repeat in a descendant.
 */
unsigned int pb_fork_depth(void);
