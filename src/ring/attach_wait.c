/* SPDX-License-Identifier: MIT */
/* Waiting for a ring to appear. */
#include "ring/ring.h"

#define WAITER_POLL_NS (10 * PB_MILLISECOND)

struct waiter {
	const char *text; /* "NAME" or "USER/NAME" */
	const char *name;
	uid_t owner;
	int64_t since_ns; /* on the clock of pb_ring_now_ns() */
	bool was_absent;  /* an earlier poll found no writer */
	bool failed;	  /* the last poll found one, but could not attach */
	int announcement;
};

/* Returns -EAGAIN, with the reason as the message, if the wait is to go on. */
static int poll_once(struct physbuf_ring **ring, struct waiter *waiter)
{
	struct physbuf_ring_info info;
	int ret = pb_ring_inspect(waiter->owner, waiter->name, &info);

	if (!ret && info.state != PHYSBUF_RING_RUNNING &&
	    (int64_t)info.created_ns < waiter->since_ns)
		ret = pb_fail(-ENOENT, "the stream in ring \"%s\" has ended; start its writer",
			      waiter->text);
	if (ret) {
		waiter->was_absent = true;
		waiter->failed = false;
		return ret == -ENOENT ? -EAGAIN : ret;
	}

	ret = physbuf_ring_attach(ring, waiter->text);
	if (!ret)
		(*ring)->from_start = waiter->was_absent ||
				      (int64_t)(*ring)->map.config.created_ns >= waiter->since_ns;
	/* The ring may have ended just now. The next poll tells that from memory that is gone. */
	if (ret != -ENOENT || waiter->failed)
		return ret;
	waiter->failed = true;
	return -EAGAIN;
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

static void stop_waiting(void *argument)
{
	PB_DEFER_CANCEL();
	const struct waiter *waiter = argument;

	if (waiter->announcement >= 0)
		pb_close(waiter->announcement);
}

int physbuf_ring_attach_wait(struct physbuf_ring **ring, const char *name, uint64_t since_ns,
			     int timeout_ms)
{
	struct waiter waiter = { name, .since_ns = since_ns ?
							   (int64_t)MIN(since_ns, INT64_MAX / 2) :
							   (int64_t)pb_now_ns() };
	int64_t offset = 0;
	int state = pb_cancel_disable();
	int ret = pb_check_output(ring) ?: pb_parse_owned_name(&waiter.owner, &waiter.name, name);

	ret = ret ?: pb_time_namespace_offset(PB_LIVE, &offset);
	waiter.since_ns -= offset;
	if (!ret)
		waiter.announcement = pb_ring_announce_waiter(waiter.owner, waiter.name);
	pb_cancel_restore(&state);
	if (ret)
		return ret;
	pthread_cleanup_push(stop_waiting, &waiter);
	ret = poll_until(ring, &waiter, pb_deadline(timeout_ms));
	pthread_cleanup_pop(true);
	return ret;
}
