/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

struct pb_notifier {
	struct physbuf_ring *ring;
	enum pb_ring_event event;
	int fd;
	const _Atomic bool *forced;
	_Atomic bool written;	  /* pb_notifier_signal() has made @fd readable */
	_Atomic bool interrupted; /* makes the thread stop waiting and reread the fields below */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t position;
	bool signalled;
	bool closing;
	bool running;
};

static bool is_forced(const struct pb_notifier *notifier)
{
	return notifier->forced && *notifier->forced;
}

static void update_eventfd(struct pb_notifier *notifier)
{
	bool ready = is_forced(notifier) ||
		     pb_ring_ready(notifier->ring, notifier->event, notifier->position);
	eventfd_t count;
	int state;

	if (notifier->written && atomic_exchange(&notifier->written, false))
		notifier->signalled = true;
	if (ready == notifier->signalled)
		return;

	/* The write cannot fail. The read fails only if the application has drained the eventfd. */
	state = pb_cancel_disable();
	if (!ready) {
		eventfd_read(notifier->fd, &count);
		pthread_cond_broadcast(&notifier->changed);
		/* The read may have taken a write of pb_notifier_signal() that came just now. */
		ready = is_forced(notifier);
	}
	if (ready)
		eventfd_write(notifier->fd, 1);
	pb_cancel_restore(&state);
	notifier->signalled = ready;
}

/* Called, and returns, with the lock held. Returns after @deadline at the latest. */
static void wait_for_change(struct pb_notifier *notifier, uint64_t deadline)
{
	uint64_t position = notifier->position;

	if (notifier->signalled) {
		pb_cond_wait(&notifier->changed, &notifier->lock, deadline);
		return;
	}
	notifier->interrupted = false;
	pthread_mutex_unlock(&notifier->lock);
	pb_ring_wait(notifier->ring, notifier->event, position, deadline, &notifier->interrupted);
	pthread_mutex_lock(&notifier->lock);
	update_eventfd(notifier);
}

void pb_notifier_signal(struct pb_notifier *notifier)
{
	static const eventfd_t one = 1;

	if (!notifier)
		return;
	/* Unlike write(), this is not a cancellation point. */
	syscall(SYS_write, notifier->fd, &one, sizeof(one));
	notifier->written = true;
}

static void *notifier_thread(void *argument)
{
	struct pb_notifier *notifier = argument;

	pthread_mutex_lock(&notifier->lock);
	while (!notifier->closing) {
		uint64_t deadline = pb_deadline(PB_IDLE_MS);

		wait_for_change(notifier, deadline);
		if (pb_now_ns() >= deadline && pb_threads_orphaned())
			break;
	}
	notifier->running = false;
	pthread_cond_broadcast(&notifier->changed);
	pthread_mutex_unlock(&notifier->lock);
	return NULL;
}

static void interrupt_wait(struct pb_notifier *notifier)
{
	notifier->interrupted = true;
	pb_ring_wake(notifier->ring, notifier->event);
}

static int create_notifier(struct pb_notifier **out, struct physbuf_ring *ring,
			   enum pb_ring_event event, uint64_t position, const _Atomic bool *forced)
{
	PB_DEFER_CANCEL();
	struct pb_notifier *notifier = malloc(sizeof(*notifier));
	int ret;

	if (!notifier)
		return pb_fail(-ENOMEM, "out of memory for a ring's notifier");
	*notifier = (struct pb_notifier){ .ring = ring,
					  .event = event,
					  .forced = forced,
					  .fd = PB_CLOFORK(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
					  .lock = PTHREAD_MUTEX_INITIALIZER,
					  .position = position,
					  .running = true };
	if (notifier->fd < 0) {
		ret = pb_fail(-errno, "cannot create an eventfd for a ring: %m; check ulimit -n");
		goto err_free;
	}

	pb_cond_init(&notifier->changed);
	update_eventfd(notifier);
	ret = pb_spawn_urgent(notifier_thread, notifier, "physbuf-poll");
	if (ret)
		goto err_close;
	*out = notifier;
	return 0;

err_close:
	pb_close(notifier->fd);
err_free:
	free(notifier);
	return ret;
}

int pb_notifier_fd(struct pb_notifier **notifier, int *fd, struct physbuf_ring *ring,
		   enum pb_ring_event event, uint64_t position, const _Atomic bool *forced)
{
	int ret;

	if (!fd)
		return pb_fail(-EINVAL,
			       "the output pointer is NULL; pass the descriptor's address");
	ret = *notifier ? 0 : create_notifier(notifier, ring, event, position, forced);
	if (!ret)
		*fd = (*notifier)->fd;
	return ret;
}

void pb_notifier_set_position(struct pb_notifier *notifier, uint64_t position)
{
	if (!notifier)
		return;
	pthread_mutex_lock(&notifier->lock);
	if (position < notifier->position)
		interrupt_wait(notifier);
	notifier->position = position;
	update_eventfd(notifier);
	pthread_mutex_unlock(&notifier->lock);
}

void pb_notifier_close(struct pb_notifier *notifier)
{
	PB_DEFER_CANCEL();

	if (!notifier)
		return;
	if (!pb_ring_inherited(notifier->ring)) {
		pthread_mutex_lock(&notifier->lock);
		notifier->closing = true;
		interrupt_wait(notifier);
		pthread_cond_broadcast(&notifier->changed);
		while (notifier->running)
			pthread_cond_wait(&notifier->changed, &notifier->lock);
		pthread_mutex_unlock(&notifier->lock);
		pb_close(notifier->fd);
	}
	free(notifier);
}
