/* SPDX-License-Identifier: MIT */
/*
 * Waiting for a ring to appear. A short stream could come and go between two polls, so a waiter
 * announces itself, and a new ring's writer lets it attach first. The announcement is a lock on one
 * byte of the directory: any user can take it, and a waiter that is killed leaves nothing behind.
 */
#include "ring/ring.h"

#include <fcntl.h>

#define WAITER_POLL_NS (10 * PB_MILLISECOND)
#define WRITER_POLL_US 200
#define WRITER_PATIENCE_MS 1000 /* the waiter may be stopped */

struct waiter {
	const char *text; /* "NAME" or "USER/NAME" */
	const char *name;
	uid_t owner;
	uint64_t since_ns;
	bool was_absent; /* an earlier poll found no writer */
	bool failed;	 /* the last poll found one, but could not attach */
	int directory;
};

static int byte_of(uid_t owner, const char *name)
{
	uint32_t hash = owner;

	while (*name)
		hash = (hash ^ (unsigned char)*name++) * 0x01000193; /* FNV-1a */
	return (int)(hash % INT32_MAX);
}

static int open_directory(void)
{
	PB_DEFER_CANCEL();

	return PB_CLOFORK(open(PB_SHM_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static void close_directory(void *directory)
{
	PB_DEFER_CANCEL();

	if (*(int *)directory >= 0)
		pb_close(*(int *)directory);
}

void pb_ring_await_waiters(const struct pb_ring_map *map)
{
	uint64_t deadline = pb_deadline(WRITER_PATIENCE_MS);
	int directory = open_directory();

	while (pb_byte_is_locked(directory, byte_of(map->owner, map->name)) > 0 &&
	       pb_now_ns() < deadline)
		usleep(WRITER_POLL_US);
	close_directory(&directory);
}

/* Returns -EAGAIN, with the reason as the message, if the wait is to go on. */
static int poll_once(struct physbuf_ring **ring, struct waiter *waiter)
{
	struct physbuf_ring_info info;
	uint64_t created_ns;
	int ret = pb_ring_inspect(waiter->owner, waiter->name, &info, &created_ns);

	if (!ret && info.state != PHYSBUF_RING_RUNNING && created_ns < waiter->since_ns)
		ret = pb_fail(-ENOENT, "the stream in ring \"%s\" has ended; start its writer",
			      waiter->text);
	if (ret) {
		waiter->was_absent = true;
		waiter->failed = false;
		return ret == -ENOENT ? -EAGAIN : ret;
	}

	ret = physbuf_ring_attach(ring, waiter->text);
	if (!ret)
		(*ring)->from_start =
			waiter->was_absent || (*ring)->map.config.created_ns >= waiter->since_ns;
	/* The ring may have ended just now. The next poll tells that from memory that is gone. */
	if (ret != -ENOENT || waiter->failed)
		return ret;
	waiter->failed = true;
	return poll_once(ring, waiter);
}

static int poll_until(struct physbuf_ring **ring, struct waiter *waiter, uint64_t deadline)
{
	for (;;) {
		int ret = poll_once(ring, waiter);
		uint64_t now = pb_now_ns();

		if (ret != -EAGAIN || now >= deadline)
			return ret == -EAGAIN ? -ETIMEDOUT : ret;
		usleep((useconds_t)(MIN(deadline - now, WAITER_POLL_NS) / 1000));
	}
}

int physbuf_ring_attach_wait(struct physbuf_ring **ring, const char *name, uint64_t since_ns,
			     int timeout_ms)
{
	struct waiter waiter = { name, .since_ns = since_ns ?: pb_now_ns() };
	int state = pb_cancel_disable();
	int ret = pb_check_output(ring) ?: pb_parse_owned_name(&waiter.owner, &waiter.name, name);

	pb_cancel_restore(&state);
	if (ret)
		return ret;
	waiter.directory = open_directory();
	pb_lock_byte(waiter.directory, F_RDLCK, byte_of(waiter.owner, waiter.name));
	pthread_cleanup_push(close_directory, &waiter.directory);
	ret = poll_until(ring, &waiter, pb_deadline(timeout_ms));
	pthread_cleanup_pop(true);
	return ret;
}
