/* SPDX-License-Identifier: MIT */
/*
 * Locks on a range of a device file, between handles and between processes. Each has an open file
 * description to itself, which no mapping and no forked child shares, so it ends with the process.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

struct pb_lock {
	/* Set by the caller. */
	uint64_t start, size;
	uint64_t limit; /* if not 0, @start may move up to a free place that ends by here */
	bool shared;

	int fd;
	bool borrowed; /* the file would not open again, so @fd shares the caller's description */
	dev_t filesystem; /* of a borrowed file */
	ino_t inode;
	struct pb_lock *next;
};

/*
 * pb_lock_take() - Lock a range of the file that @fd has open, by opening it again.
 *
 * Locks belong to an inode, and a device can have many: @path, if it is not NULL and can be opened,
 * is used instead. @lock must stay where it is until pb_lock_release().
 *
 * Return: 0; -EBUSY if the range is held.
 */
int pb_lock_take(struct pb_lock *lock, int fd, const char *path);

/* pb_lock_release() - In a forked child, this leaves the parent's lock alone. */
void pb_lock_release(struct pb_lock *lock);
