/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <sys/eventfd.h>
#include <sys/syscall.h>

struct pb_notifier {
	struct pb_service service;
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

static void wait_for_change(struct pb_service *service, uint64_t deadline)
{
	struct pb_notifier *notifier = container_of(service, struct pb_notifier, service);

	pthread_mutex_lock(&notifier->lock);
	if (notifier->signalled && !service->stopping) {
		pb_cond_wait(&notifier->changed, &notifier->lock, deadline);
	} else if (!service->stopping) {
		uint64_t position = notifier->position;

		notifier->interrupted = false;
		pthread_mutex_unlock(&notifier->lock);
		pb_ring_wait(notifier->ring, notifier->event, position, deadline,
			     &notifier->interrupted);
		pthread_mutex_lock(&notifier->lock);
		update_eventfd(notifier);
	}
	pthread_mutex_unlock(&notifier->lock);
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

static void interrupt_wait(struct pb_notifier *notifier)
{
	notifier->interrupted = true;
	pb_ring_wake(notifier->ring, notifier->event);
}

static void wake_thread(struct pb_service *service)
{
	struct pb_notifier *notifier = container_of(service, struct pb_notifier, service);

	pthread_mutex_lock(&notifier->lock);
	interrupt_wait(notifier);
	pthread_cond_broadcast(&notifier->changed);
	pthread_mutex_unlock(&notifier->lock);
}

static int create_notifier(struct pb_notifier **out, struct physbuf_ring *ring,
			   enum pb_ring_event event, uint64_t position, const _Atomic bool *forced)
{
	PB_DEFER_CANCEL();
	struct pb_notifier *notifier = malloc(sizeof(*notifier));
	int ret;

	if (!notifier)
		return pb_fail(-ENOMEM, "out of memory for a ring's notifier");
	*notifier = (struct pb_notifier){ .service = { wait_for_change, .wake = wake_thread },
					  .ring = ring,
					  .event = event,
					  .forced = forced,
					  .fd = PB_CLOFORK(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
					  .lock = PTHREAD_MUTEX_INITIALIZER,
					  .position = position };
	if (notifier->fd < 0) {
		ret = pb_fail(-errno, "cannot create an eventfd for a ring: %m; check ulimit -n");
		goto err_free;
	}

	pb_cond_init(&notifier->changed);
	update_eventfd(notifier);
	ret = pb_service_start(&notifier->service, "physbuf-poll");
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
	int ret = pb_check_output(fd);

	if (!ret && !*notifier)
		ret = create_notifier(notifier, ring, event, position, forced);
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
	if (!pb_inherited(notifier->ring)) {
		pb_service_stop(&notifier->service);
		pb_close(notifier->fd);
	}
	free(notifier);
}
