/* SPDX-License-Identifier: MIT */
#include "ring/notifier.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "thread/futex.h"
#include "thread/workers.h"

struct pb_notifier {
	struct physbuf_ring *ring;
	enum pb_want want;
	int fd;
	_Atomic bool recalled; /* the thread is to stop waiting on the ring, and look here again */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t position;
	bool rung;
	bool closing;
	bool running;
};

static void refresh(struct pb_notifier *notifier)
{
	bool ready = pb_ring_ready(notifier->ring, notifier->want, notifier->position);
	eventfd_t count;

	/* Writing cannot fail, and reading only if the caller has emptied the descriptor. */
	if (ready && !notifier->rung)
		eventfd_write(notifier->fd, 1);
	if (!ready && notifier->rung) {
		eventfd_read(notifier->fd, &count);
		pthread_cond_broadcast(&notifier->changed);
	}
	notifier->rung = ready;
}

static void *watch(void *argument)
{
	struct pb_notifier *notifier = argument;

	pthread_mutex_lock(&notifier->lock);
	while (!notifier->closing) {
		uint64_t position = notifier->position;

		if (notifier->rung) {
			pthread_cond_wait(&notifier->changed, &notifier->lock);
			continue;
		}
		notifier->recalled = false;
		pthread_mutex_unlock(&notifier->lock);
		pb_ring_wait(notifier->ring, notifier->want, position, PB_NEVER,
			     &notifier->recalled);
		pthread_mutex_lock(&notifier->lock);
		refresh(notifier);
	}
	notifier->running = false;
	pthread_cond_broadcast(&notifier->changed);
	pthread_mutex_unlock(&notifier->lock);
	return NULL;
}

static void recall(struct pb_notifier *notifier)
{
	notifier->recalled = true;
	pb_wake(pb_ring_futex(notifier->ring, notifier->want));
}

static int start(struct pb_notifier **out, struct physbuf_ring *ring, enum pb_want want,
		 uint64_t position)
{
	struct pb_notifier *notifier = malloc(sizeof(*notifier));
	int ret;

	if (!notifier)
		return pb_fail(-ENOMEM, "out of memory for a ring's descriptor");
	*notifier = (struct pb_notifier){ .ring = ring,
					  .want = want,
					  .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
					  .lock = PTHREAD_MUTEX_INITIALIZER,
					  .changed = PTHREAD_COND_INITIALIZER,
					  .position = position,
					  .running = true };
	if (notifier->fd < 0) {
		ret = pb_fail(-errno, "cannot make a descriptor for a ring: %m; check ulimit -n");
		goto err_free;
	}

	refresh(notifier);
	ret = pb_spawn(watch, notifier, "physbuf-poll");
	if (ret)
		goto err_close;
	*out = notifier;
	return 0;

err_close:
	close(notifier->fd);
err_free:
	free(notifier);
	return ret;
}

int pb_notifier_fd(struct pb_notifier **notifier, int *fd, struct physbuf_ring *ring,
		   enum pb_want want, uint64_t position)
{
	int ret;

	if (!fd)
		return pb_fail(-EINVAL, "there is nowhere to put the descriptor; pass its address");
	ret = *notifier ? 0 : start(notifier, ring, want, position);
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
		recall(notifier);
	notifier->position = position;
	refresh(notifier);
	pthread_mutex_unlock(&notifier->lock);
}

void pb_notifier_close(struct pb_notifier *notifier)
{
	if (!notifier)
		return;
	if (!pb_ring_inherited(notifier->ring)) {
		pthread_mutex_lock(&notifier->lock);
		notifier->closing = true;
		recall(notifier);
		pthread_cond_broadcast(&notifier->changed);
		while (notifier->running)
			pthread_cond_wait(&notifier->changed, &notifier->lock);
		pthread_mutex_unlock(&notifier->lock);
	}
	close(notifier->fd);
	free(notifier);
}
