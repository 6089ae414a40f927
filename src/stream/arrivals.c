/* SPDX-License-Identifier: MIT */
/*
 * Counts the rings that take a name, so that a follower knows of those that it never saw. A stream
 * that comes and goes while the last one is still being read leaves no other trace.
 */
#include "stream/arrivals.h"

#include <stdio.h>
#include <sys/inotify.h>

/* Each ring's description is renamed into place here; see physbuf-ring(7). */
#define DIRECTORY "/dev/shm"

/* The kernel merges equal events that are adjacent. A rename's two halves keep them apart. */
#define EVENTS (IN_MOVED_FROM | IN_MOVED_TO)

struct pb_arrivals {
	int fd;
	char file[NAME_MAX + 1];
	uint64_t arrived, missed;
	uint64_t seen;	    /* by an attach, whether or not it succeeded */
	uint64_t seen_ns;   /* when the last of those was created */
	uint64_t gone_ns;   /* when one was last passed over */
	uint64_t failed_ns; /* when the one was created that has had its second try */
	char name[];
};

int pb_arrivals_open(struct pb_arrivals **result, const char *ring, struct physbuf_ring *first)
{
	struct physbuf_ring_info info;
	struct pb_arrivals *arrivals;
	size_t size = strlen(ring) + 1;
	const char *name;
	uid_t owner;
	int ret = pb_parse_owned_name(&owner, &name, ring) ?: physbuf_ring_status(first, &info);

	arrivals = *result = ret ? NULL : calloc(1, sizeof(*arrivals) + size);
	if (!arrivals)
		return ret ?: pb_fail(-ENOMEM, "out of memory");
	arrivals->seen_ns = info.created_ns;
	arrivals->arrived = !physbuf_ring_stat(ring, &info) && info.created_ns != arrivals->seen_ns;
	memcpy(arrivals->name, ring, size);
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

/* One that came before the watch began, or when the queue was full, has no event. */
static void see(struct pb_arrivals *arrivals, uint64_t created_ns)
{
	arrivals->seen += created_ns != arrivals->seen_ns;
	arrivals->seen_ns = created_ns;
	pb_arrivals_poll(arrivals);
	arrivals->arrived = MAX(arrivals->arrived, arrivals->seen);
}

/* A running ring may have taken the name since the attach, so it gets a second try. */
static bool pass_over(struct pb_arrivals *arrivals)
{
	struct physbuf_ring_info info;
	uint64_t now = pb_now_ns(), failed_ns = arrivals->failed_ns;
	int ret = physbuf_ring_stat(arrivals->name, &info);

	if (!ret && info.state == PHYSBUF_RING_RUNNING) {
		arrivals->failed_ns = info.created_ns;
		return info.created_ns != failed_ns;
	}
	arrivals->gone_ns = now;
	if (!ret)
		see(arrivals, info.created_ns);
	return true;
}

int pb_arrivals_attach(struct pb_arrivals *arrivals, struct physbuf_ring **ring, uint64_t after_ns,
		       int timeout_ms)
{
	struct physbuf_ring_info info;
	int ret = physbuf_ring_attach_wait(ring, arrivals->name, MAX(after_ns, arrivals->gone_ns),
					   timeout_ms);
	PB_KEEP_ERROR();

	if (!ret && !physbuf_ring_status(*ring, &info))
		see(arrivals, info.created_ns);
	if (ret != -ENOENT)
		return ret;
	return pass_over(arrivals) ? -ETIMEDOUT : ret;
}

uint64_t pb_arrivals_missed(struct pb_arrivals *arrivals, uint64_t read)
{
	struct physbuf_ring_info info;
	int ret;
	PB_KEEP_ERROR();

	pb_arrivals_poll(arrivals);
	if (arrivals->arrived <= read + arrivals->missed)
		return arrivals->missed;
	arrivals->missed = arrivals->arrived - read;
	ret = physbuf_ring_stat(arrivals->name, &info);
	if (ret ? ret != -ENOENT : info.created_ns != arrivals->seen_ns)
		arrivals->missed--; /* the newest may still be read */
	return arrivals->missed;
}

void pb_arrivals_close(struct pb_arrivals *arrivals)
{
	if (arrivals && arrivals->fd >= 0)
		close(arrivals->fd);
	free(arrivals);
}
