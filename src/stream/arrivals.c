/* SPDX-License-Identifier: MIT */
/*
 * Counts the rings that take a name, so that --follow knows of those that it never saw. A stream
 * that comes and goes while the last one is still being written leaves no other trace.
 */
#include <stdio.h>
#include <sys/inotify.h>

#include "stream/pump_out.h"

/* Each ring's description is renamed into place here; see physbuf-ring(7). */
#define DIRECTORY "/dev/shm"

/* The kernel merges equal events that are adjacent. A rename's two halves keep them apart. */
#define EVENTS (IN_MOVED_FROM | IN_MOVED_TO)

struct pb_arrivals {
	int fd;
	char file[NAME_MAX + 1];
	uint64_t arrived, accounted;
	uint64_t created_ns; /* of the last ring that is accounted for */
};

int pb_arrivals_open(struct pb_pump_out *job, uint64_t created_ns)
{
	struct pb_arrivals *arrivals;
	const char *name;
	uid_t owner;
	int ret = pb_parse_owned_name(&owner, &name, job->ring);

	if (ret)
		return ret;
	arrivals = job->arrivals = calloc(1, sizeof(*arrivals));
	if (!arrivals)
		return pb_fail(-ENOMEM, "out of memory");
	arrivals->created_ns = created_ns;
	snprintf(arrivals->file, sizeof(arrivals->file), "physbuf.%u.ring.%s", owner, name);
	arrivals->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (arrivals->fd < 0 || inotify_add_watch(arrivals->fd, DIRECTORY, EVENTS) < 0)
		return pb_fail(-errno,
			       "cannot watch " DIRECTORY " for new writers: %m; raise the limits "
			       "in sysctl fs.inotify");
	return 0;
}

void pb_arrivals_poll(struct pb_arrivals *arrivals)
{
	union {
		struct inotify_event aligned;
		char bytes[4 * KIB];
	} buffer;
	const struct inotify_event *event;
	ssize_t size;

	while (arrivals && (size = read(arrivals->fd, &buffer, sizeof(buffer))) > 0) {
		for (size_t at = 0; at < (size_t)size; at += sizeof(*event) + event->len) {
			event = (const void *)(buffer.bytes + at);
			if (event->mask & IN_MOVED_TO && !strcmp(event->name, arrivals->file))
				arrivals->arrived++;
		}
	}
}

void pb_arrivals_account(struct pb_arrivals *arrivals, uint64_t created_ns)
{
	arrivals->accounted++;
	arrivals->created_ns = created_ns;
}

uint64_t pb_arrivals_missed(struct pb_arrivals *arrivals, const char *ring)
{
	struct physbuf_ring_info info;
	uint64_t missed;
	PB_KEEP_ERROR();

	/* One that came before the watch began, or when the queue was full, has no event. */
	pb_arrivals_poll(arrivals);
	arrivals->arrived = MAX(arrivals->arrived, arrivals->accounted);
	missed = arrivals->arrived - arrivals->accounted;
	if (missed && !physbuf_ring_stat(ring, &info) && info.created_ns != arrivals->created_ns)
		missed--; /* it can still be read */
	arrivals->accounted += missed;
	return missed;
}

void pb_arrivals_close(struct pb_arrivals *arrivals)
{
	if (arrivals && arrivals->fd >= 0)
		close(arrivals->fd);
	free(arrivals);
}
