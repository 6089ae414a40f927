/* SPDX-License-Identifier: MIT */
/*
 * A short stream could come and go between two polls of a process that waits for it. So the waiter
 * announces itself, and a new ring's writer lets it attach first. The announcement is a lock on one
 * byte of the directory: any user can take it, and a waiter that is killed leaves nothing behind.
 */
#include "ring/ring.h"

#include <fcntl.h>

#define WRITER_POLL_US 200
#define WRITER_PATIENCE_MS 1000 /* the waiter may be stopped */

static int byte_of(uid_t owner, const char *name)
{
	uint32_t hash = owner;

	while (*name)
		hash = (hash ^ (unsigned char)*name++) * 0x01000193; /* FNV-1a */
	return (int)(hash % INT32_MAX);
}

static int open_directory(void)
{
	return PB_CLOFORK(open(PB_SHM_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

int pb_ring_announce_waiter(uid_t owner, const char *name)
{
	int directory = open_directory();

	pb_lock_byte(directory, F_RDLCK, byte_of(owner, name));
	return directory;
}

void pb_ring_await_waiters(const struct pb_ring_map *map)
{
	uint64_t deadline = pb_deadline(WRITER_PATIENCE_MS);
	int directory = open_directory();

	while (pb_byte_is_locked(directory, byte_of(map->owner, map->name)) > 0 &&
	       pb_now_ns() < deadline)
		usleep(WRITER_POLL_US);
	if (directory >= 0)
		pb_close(directory);
}
