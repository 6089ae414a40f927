/* SPDX-License-Identifier: MIT */
#include "source/source.h"

#include <fcntl.h>

static struct pb_lock *locks;

/* The descriptors are close-on-fork, so a child holds no lock. */
static void forget_locks(void)
{
	for (; locks; locks = locks->next)
		locks->fd = -1;
}

static const struct pb_fork_state fork_state = { PB_ORDER_RANGES, .child = forget_locks };

static int borrow(struct pb_lock *lock, int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return -1;
	lock->filesystem = status.st_dev;
	lock->inode = status.st_ino;
	return PB_CLOFORK(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static bool may_share_description(const struct pb_lock *a, const struct pb_lock *b)
{
	return a->borrowed && b->borrowed && a->filesystem == b->filesystem && a->inode == b->inode;
}

static int open_description(struct pb_lock *lock, int fd, const char *path)
{
	int flags = (lock->shared ? O_RDONLY : O_RDWR) | O_CLOEXEC;
	struct pb_proc_text link = pb_fd_path(fd);

	if (!path)
		path = link.text;
	lock->fd = PB_CLOFORK(open(path, flags));

	/* A process that was passed the descriptor may lack permission to open the file. */
	lock->borrowed = lock->fd < 0 && (errno == EPERM || errno == EACCES || errno == EROFS);
	if (lock->borrowed)
		lock->fd = borrow(lock, fd);
	if (lock->fd < 0)
		return pb_fail(-errno, "cannot open %s to lock a range of it: %m", path);
	return 0;
}

static struct flock flock_range(short type, uint64_t start, uint64_t end)
{
	return (struct flock){ .l_type = type,
			       .l_whence = SEEK_SET,
			       .l_start = (off_t)start,
			       .l_len = (off_t)(end - start) };
}

/* The kernel sees no conflict between locks on one description, so check borrowed ones here. */
static bool find_borrowed_conflict(const struct pb_lock *lock, struct physbuf_extent *held)
{
	for (const struct pb_lock *other = locks; other; other = other->next) {
		if (may_share_description(lock, other) && !(lock->shared && other->shared) &&
		    other->start < lock->start + lock->size &&
		    lock->start < other->start + other->size) {
			*held = (struct physbuf_extent){ other->start, other->size };
			return true;
		}
	}
	return false;
}

/* Returns 0, a negative errno, or 1 with the conflicting range in *@held. */
static int try_lock(const struct pb_lock *lock, struct physbuf_extent *held)
{
	struct flock range;

	if (find_borrowed_conflict(lock, held))
		return 1;

	/* Retry if the holder unlocks between the two calls. */
	do {
		range = flock_range(lock->shared ? F_RDLCK : F_WRLCK, lock->start,
				    lock->start + lock->size);
		if (!fcntl(lock->fd, F_OFD_SETLK, &range))
			return 0;
		if (errno == EBADF)
			return pb_fail(-EACCES, "an exclusive lock needs write access to the file; "
						"add nonexclusive to share the range");
		if (errno != EAGAIN || fcntl(lock->fd, F_OFD_GETLK, &range))
			return pb_fail(-errno, "cannot lock %s at %#" PRIx64 ": %m",
				       PB_SIZE(lock->size), lock->start);
	} while (range.l_type == F_UNLCK);

	held->address = (uint64_t)range.l_start;
	held->size = (uint64_t)(range.l_len ? range.l_len : INT64_MAX - range.l_start);
	return 1;
}

static int lock_first_free(struct pb_lock *lock)
{
	struct physbuf_extent held;
	int ret;

	while ((ret = try_lock(lock, &held)) > 0) {
		uint64_t next = pb_round_up(held.address + held.size, pb_page_size());

		if (next + lock->size > lock->limit)
			return pb_fail(-EBUSY,
				       "%s at %#" PRIx64 " is held by another handle, in this "
				       "process or another; close that one (fuser -v on the device "
				       "lists processes), or give both the option nonexclusive",
				       PB_SIZE(held.size), held.address);
		lock->start = next;
	}
	return ret;
}

int pb_lock_take(struct pb_lock *lock, int fd, const char *path)
{
	int ret;

	pb_fork_lock(&fork_state);
	ret = open_description(lock, fd, path) ?: lock_first_free(lock);
	if (!ret) {
		lock->next = locks;
		locks = lock;
	} else if (lock->fd >= 0) {
		pb_close(lock->fd);
		lock->fd = -1;
	}
	pb_fork_unlock(&fork_state);
	return ret;
}

/* Unlock the range, except the parts that other locks on the same description may still need. */
static void unlock(const struct pb_lock *lock)
{
	uint64_t end = lock->start + lock->size, until;

	for (uint64_t at = lock->start; at < end; at = until) {
		bool needed = false;
		struct flock range;

		until = end;
		for (const struct pb_lock *l = locks; l; l = l->next)
			if (may_share_description(lock, l))
				needed |= pb_covers(l->start, l->start + l->size, at, &until);
		range = flock_range(F_UNLCK, at, until);
		if (!needed)
			fcntl(lock->fd, F_OFD_SETLK, &range);
	}
}

void pb_lock_release(struct pb_lock *lock)
{
	struct pb_lock **link = &locks;

	if (lock->fd < 0)
		return;

	pb_fork_lock(&fork_state);
	while (*link != lock)
		link = &(*link)->next;
	*link = lock->next;

	/* close() is not enough: a child of clone() or posix_spawn() may hold a copy. */
	unlock(lock);
	pb_close(lock->fd);
	pb_fork_unlock(&fork_state);
}
