/* SPDX-License-Identifier: MIT */
/*
 * The library's one set of fork handlers, so that a child inherits neither process-wide state in
 * the middle of a change, nor a descriptor.
 *
 * A fork can take seconds, and all that time it holds everything below. So a copy, and any other
 * call that a running acquisition repeats, may use only the calls that try.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>

/* A thread that holds one of these locks may take only those that come after it. */
enum pb_lock_order {
	PB_ORDER_RANGES,   /* the locks on ranges of devices */
	PB_ORDER_PINS,	   /* long-term pins, while they are made */
	PB_ORDER_MAPPINGS, /* mappings that no handle owns yet */
	PB_ORDER_REGISTRY, /* changes to the list of open buffers */
	PB_ORDER_WORKERS,  /* the worker threads */
	PB_ORDER_DRIVER,   /* the CUDA driver's entry points */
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

/* pb_fork_register() - Have every fork call the hooks of @state from now on. It never waits. */
void pb_fork_register(const struct pb_fork_state *state);

/* pb_fork_lock() - Register @state, and take its lock. */
void pb_fork_lock(const struct pb_fork_state *state);
void pb_fork_unlock(const struct pb_fork_state *state);

/*
 * pb_fork_block() - Wait for a fork that is under way, and delay others until pb_fork_unblock().
 *
 * Many threads can do so at once, and pairs may nest. In between, a thread must not wait for
 * another, take one of the locks above, or call CUDA or the application. errno is preserved.
 */
void pb_fork_block(void);
void pb_fork_unblock(void);

/* pb_fork_try_block() - The same, but return false instead of waiting. */
bool pb_fork_try_block(void);

/* A cheaper pair for a small copy, with no thread-local count. Nothing may nest inside it. */
bool pb_fork_try_block_leaf(void);
void pb_fork_unblock_leaf(void);

/*
 * pb_fork_depth() - The number of forks between the first call and this process.
 *
 * An object stores it when it is made, and is inherited if the two differ. Unlike a pid, it costs
 * no system call and cannot repeat in a descendant.
 */
unsigned int pb_fork_depth(void);

/*
 * Close-on-fork descriptors, which Linux lacks. In a child, a descriptor would keep memory
 * allocated, and its locks would make a dead parent look alive.
 *
 * Make each descriptor as PB_CLOFORK(open(...)), and close it with pb_close(). Plain close() would
 * leave the number marked, and a child would lose the next file that has it. A handle that a child
 * inherited must not close its descriptors, because they are closed already.
 */
#define PB_CLOFORK(call)                       \
	({                                     \
		int new_fd_;                   \
                                               \
		pb_fork_block();               \
		new_fd_ = (call);              \
		if (pb_set_clofork(new_fd_)) { \
			pb_close(new_fd_);     \
			errno = EMFILE;        \
			new_fd_ = -1;          \
		}                              \
		pb_fork_unblock();             \
		new_fd_;                       \
	})

/* pb_close() - close(), for any descriptor. It waits for a fork only if @fd is close-on-fork. */
int pb_close(int fd);

/*
 * For a descriptor that another library opens and closes. Block forks around each of these calls
 * and that library's. pb_set_clofork() ignores a negative @fd, and is -EMFILE for one above 2^20.
 */
int pb_set_clofork(int fd);
void pb_clear_clofork(int fd);
