/* SPDX-License-Identifier: MIT */
/*
 * Locks on a range of a device file, between handles and between processes. Each lock has its own
 * open file description, which no mapping or forked child shares, so it ends with the process.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

struct pb_lock {
	/* Set by the caller. */
	uint64_t start, size;
	uint64_t limit; /* if not 0, @start may move up to a free range that ends by here */
	bool shared;

	int fd;
	bool borrowed;	  /* reopening failed, so @fd shares the caller's description */
	dev_t filesystem; /* of a borrowed file */
	ino_t inode;
	struct pb_lock *next;
};

/*
 * pb_lock_take() - Lock a range of the file that @fd has open, by opening it again.
 *
 * Locks belong to an inode, and a device can have several, so @path is opened instead if it is not
 * NULL. @lock must not move in memory until pb_lock_release().
 *
 * Return: 0; -EBUSY if the range is already locked.
 */
int pb_lock_take(struct pb_lock *lock, int fd, const char *path);

/* pb_lock_release() - Unlock the range. In a forked child, the parent's lock is not affected. */
void pb_lock_release(struct pb_lock *lock);
