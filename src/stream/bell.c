/* SPDX-License-Identifier: MIT */
#include "stream/bell.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "stream/wait.h"
#include "thread/pool.h"

struct pb_bell {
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

static void refresh(struct pb_bell *bell)
{
	bool ready = pb_ring_ready(bell->ring, bell->want, bell->position);
	eventfd_t count;

	/* Writing cannot fail, and reading only if the caller has emptied the descriptor. */
	if (ready && !bell->rung)
		eventfd_write(bell->fd, 1);
	if (!ready && bell->rung) {
		eventfd_read(bell->fd, &count);
		pthread_cond_broadcast(&bell->changed);
	}
	bell->rung = ready;
}

static void *watch(void *argument)
{
	struct pb_bell *bell = argument;

	pthread_mutex_lock(&bell->lock);
	while (!bell->closing) {
		uint64_t position = bell->position;

		if (bell->rung) {
			pthread_cond_wait(&bell->changed, &bell->lock);
			continue;
		}
		bell->recalled = false;
		pthread_mutex_unlock(&bell->lock);
		pb_ring_wait(bell->ring, bell->want, position, PB_NEVER, &bell->recalled);
		pthread_mutex_lock(&bell->lock);
		refresh(bell);
	}
	bell->running = false;
	pthread_cond_broadcast(&bell->changed);
	pthread_mutex_unlock(&bell->lock);
	return NULL;
}

static void recall(struct pb_bell *bell)
{
	bell->recalled = true;
	pb_wake(pb_ring_futex(bell->ring, bell->want));
}

static int start(struct pb_bell **out, struct physbuf_ring *ring, enum pb_want want,
		 uint64_t position)
{
	struct pb_bell *bell = malloc(sizeof(*bell));
	int ret;

	if (!bell)
		return pb_fail(-ENOMEM, "out of memory for a ring's descriptor");
	*bell = (struct pb_bell){ .ring = ring,
				  .want = want,
				  .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER,
				  .position = position,
				  .running = true };
	if (bell->fd < 0) {
		ret = pb_fail(-errno, "cannot make a descriptor for a ring: %m; check ulimit -n");
		goto err_free;
	}

	refresh(bell);
	ret = pb_spawn(watch, bell, "physbuf-poll");
	if (ret)
		goto err_close;
	*out = bell;
	return 0;

err_close:
	close(bell->fd);
err_free:
	free(bell);
	return ret;
}

int pb_bell_fd(struct pb_bell **bell, int *fd, struct physbuf_ring *ring, enum pb_want want,
	       uint64_t position)
{
	int ret;

	if (!fd)
		return pb_fail(-EINVAL, "there is nowhere to put the descriptor; pass its address");
	ret = *bell ? 0 : start(bell, ring, want, position);
	if (!ret)
		*fd = (*bell)->fd;
	return ret;
}

void pb_bell_aim(struct pb_bell *bell, uint64_t position)
{
	if (!bell)
		return;
	pthread_mutex_lock(&bell->lock);
	if (position < bell->position)
		recall(bell);
	bell->position = position;
	refresh(bell);
	pthread_mutex_unlock(&bell->lock);
}

void pb_bell_close(struct pb_bell *bell)
{
	if (!bell)
		return;
	if (!pb_ring_inherited(bell->ring)) {
		pthread_mutex_lock(&bell->lock);
		bell->closing = true;
		recall(bell);
		pthread_cond_broadcast(&bell->changed);
		while (bell->running)
			pthread_cond_wait(&bell->changed, &bell->lock);
		pthread_mutex_unlock(&bell->lock);
	}
	close(bell->fd);
	free(bell);
}
