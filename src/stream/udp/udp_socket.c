/* SPDX-License-Identifier: MIT */
/*
 * The socket of a udp:// source. The kernel scatters each message: headers to an array, and
 * payloads to where they belong in the ring if they come in turn.
 *
 * With UDP_GRO a message can be many datagrams, and how many is known only afterwards. While they
 * come singly, one call takes many messages, with one slot of the ring for each. While they are
 * merged, it takes one message, with many slots. What exceeds its slots goes to a spill buffer.
 */
#include <netinet/udp.h>
#include <sys/socket.h>

#include "stream/live.h"
#include "stream/udp/udp.h"

/* The headers of Linux 4.18 lack these. */
#ifndef UDP_GRO
#define UDP_GRO 104
#endif
#ifndef IPV6_MULTICAST_ALL
#define IPV6_MULTICAST_ALL 29
#endif

#define MESSAGES 64	       /* in one call */
#define SLOTS 128	       /* the most datagrams that the kernel merges */
#define MESSAGE_MAX (64 * KIB) /* merged or not */
#define QUEUE_SIZE (32 * MIB)  /* the kernel doubles it, for its own overhead */
#define SKB_OVERHEAD 256       /* each message takes at least this much more of the queue */

/*
 * A wake-up costs several times what a small packet does. So after a short batch, the next one gets
 * time to gather, if the queue is long enough for that at any link's speed.
 */
#define GATHER_NS 100000
#define GATHER_QUEUE (8 * MIB)

/* The result of SO_MEMINFO. musl has no <linux/sock_diag.h>. */
struct meminfo {
	uint32_t queued, capacity, unused[6], drops;
};

enum phase {
	RUNNING,
	DRAINING, /* after a signal, it takes what the socket had queued */
	FINISHED,
};

struct udp {
	struct pb_udp_spec spec;
	size_t packet_size;
	int fd;
	struct pb_sequencer *sequencer;

	size_t slots; /* for each message of the next call */
	struct mmsghdr messages[MESSAGES];
	struct iovec vectors[MAX(3 * MESSAGES, 2 * SLOTS + 1)];
	_Alignas(struct cmsghdr) char controls[MESSAGES][2 * CMSG_SPACE(sizeof(int))];
	char *headers, *spill;

	uint64_t emptied_ns; /* when the socket was last found empty */
	bool may_wait, has_long_queue, is_gathering;

	enum phase phase;
	uint32_t start_drops;
	struct meminfo last; /* when the capture was stopped; @queued counts down from there */
	bool told_misfit, told_overflow;
};

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static int read_meminfo(const struct udp *udp, struct meminfo *info)
{
	if (getsockopt(udp->fd, SOL_SOCKET, SO_MEMINFO, info, &(socklen_t){ sizeof(*info) }))
		return pb_fail(-errno, "cannot read the socket's count of dropped packets: %m");
	return 0;
}

/* Opening */

static bool is_multicast(const struct pb_udp_spec *spec)
{
	return spec->address.any.sa_family == AF_INET ?
		       IN_MULTICAST(ntohl(spec->address.v4.sin_addr.s_addr)) :
		       IN6_IS_ADDR_MULTICAST(&spec->address.v6.sin6_addr);
}

static int configure(int fd, const struct pb_udp_spec *spec)
{
	const struct timeval timeout = { .tv_usec = PB_POLL_MS * 1000L };

	/* Both are only for speed. Without CAP_NET_ADMIN, net.core.rmem_max limits the queue. */
	set_option(fd, IPPROTO_UDP, UDP_GRO, 1);
	if (set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, QUEUE_SIZE))
		set_option(fd, SOL_SOCKET, SO_RCVBUF, QUEUE_SIZE);

	/* By default, [::] includes IPv4, and a socket gets the groups that others have joined. */
	if (spec->address.any.sa_family == AF_INET ?
		    set_option(fd, IPPROTO_IP, IP_MULTICAST_ALL, 0) :
		    set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1) ||
			    set_option(fd, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0))
		return -1;

	/*
	 * Sockets that share a group each get a copy. Otherwise one would take the other's packets.
	 */
	return set_option(fd, SOL_SOCKET, SO_REUSEADDR, is_multicast(spec)) ||
	       set_option(fd, SOL_SOCKET, SO_RXQ_OVFL, 1) ||
	       setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
}

static const char *bind_remedy(int error)
{
	switch (error) {
	case EADDRINUSE:
		return "stop the program that \"ss -ulpn\" shows on that port, or use another";
	case EACCES:
		return "use a port from 1024 up";
	case EINVAL:
		return "write a link-local address with its interface, as in [fe80::1%eth0], and "
		       "an IPv4 address without brackets";
	default:
		return "give this machine's address, from \"ip address\", and not the sender's";
	}
}

static int listen_at(struct udp *udp, const char *name)
{
	struct pb_udp_spec *spec = &udp->spec;
	bool is_v4 = spec->address.any.sa_family == AF_INET;
	int length = (int)strcspn(name, ",");
	struct group_req group = { 0 };

	if (spec->zone[0]) {
		group.gr_interface = spec->address.v6.sin6_scope_id = if_nametoindex(spec->zone);
		if (!group.gr_interface)
			return pb_fail(-ENODEV, "there is no interface \"%s\"; see \"ip link\"",
				       spec->zone);
	}
	udp->fd = socket(spec->address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (udp->fd < 0 || configure(udp->fd, spec))
		return pb_fail(-errno,
			       "cannot make a socket for %.*s: %m; check that this process may use "
			       "IPv%d",
			       length, name, is_v4 ? 4 : 6);
	if (bind(udp->fd, &spec->address.any,
		 is_v4 ? sizeof(spec->address.v4) : sizeof(spec->address.v6)))
		return pb_fail(-errno, "cannot listen at %.*s: %m; %s", length, name,
			       bind_remedy(errno));

	memcpy(&group.gr_group, &spec->address, sizeof(spec->address));
	if (is_multicast(spec) && setsockopt(udp->fd, is_v4 ? IPPROTO_IP : IPPROTO_IPV6,
					     MCAST_JOIN_GROUP, &group, sizeof(group)))
		return pb_fail(
			-errno,
			"cannot join the group %.*s: %m; choose its interface with \"ip route "
			"add GROUP dev INTERFACE\"",
			length, name);
	return 0;
}

static int udp_open(struct pb_live *live)
{
	const struct pb_packet_format *format;
	struct udp *udp;
	size_t merged;
	int ret;

	if (strncmp(live->name, PB_UDP_PREFIX, strlen(PB_UDP_PREFIX)) != 0)
		return PB_DECLINED;
	udp = live->state = calloc(1, sizeof(*udp));
	if (!udp)
		return pb_fail(-ENOMEM, "out of memory");
	udp->fd = -1;
	udp->slots = 1;
	format = &udp->spec.format;
	ret = pb_udp_spec_parse(&udp->spec, live->name + strlen(PB_UDP_PREFIX));
	if (ret)
		return ret;
	if (format->payload % live->overrides->sample_size)
		return pb_fail(-EINVAL,
			       "a payload of %zu bytes is no whole number of samples of %zu bytes, "
			       "so a lost packet would split one; check payload=, and the datatype "
			       "and channels",
			       format->payload, live->overrides->sample_size);

	udp->packet_size = format->header + format->payload;
	merged = MESSAGE_MAX / udp->packet_size;
	live->unit = format->payload;
	live->batch = MAX(MESSAGES, MIN(merged, SLOTS)) * format->payload;
	udp->headers = calloc(SLOTS, format->header);
	udp->spill = calloc(MESSAGES, MESSAGE_MAX);
	if (!udp->headers || !udp->spill)
		return pb_fail(-ENOMEM, "out of memory");
	return pb_sequencer_open(&udp->sequencer, format, MESSAGES * merged) ?:
		       listen_at(udp, live->name);
}

/*
 * Counts a message of @size against what was queued, so that a fast sender cannot prolong a drain.
 */
static void consume(struct meminfo *info, size_t size)
{
	info->queued -= (uint32_t)MIN(size + SKB_OVERHEAD, info->queued);
}

/* If the queue overflowed while the ring was made or awaited its readers, the stream starts now. */
static int udp_start(struct pb_live *live)
{
	struct udp *udp = live->state;
	struct meminfo info = { 0 };
	int ret = read_meminfo(udp, &info);
	ssize_t size;

	udp->start_drops = info.drops;
	udp->has_long_queue = info.capacity >= GATHER_QUEUE;
	while (!ret && info.drops && info.queued &&
	       (size = recv(udp->fd, NULL, 0, MSG_DONTWAIT | MSG_TRUNC)) >= 0)
		consume(&info, (size_t)size);
	return ret;
}

/* Receiving */

/* Lays out @count messages of @slots packets each. */
static void prepare(struct udp *udp, char *space, size_t count, size_t slots)
{
	const struct pb_packet_format *format = &udp->spec.format;
	struct iovec *vector = udp->vectors;

	for (size_t i = 0; i < count; i++) {
		struct msghdr *message = &udp->messages[i].msg_hdr;

		message->msg_iov = vector;
		message->msg_iovlen = (typeof(message->msg_iovlen))(2 * slots + 1);
		message->msg_control = udp->controls[i];
		message->msg_controllen = sizeof(udp->controls[i]);
		for (size_t slot = i * slots; slot < (i + 1) * slots; slot++) {
			*vector++ = (struct iovec){ udp->headers + slot * format->header,
						    format->header };
			*vector++ =
				(struct iovec){ space + slot * format->payload, format->payload };
		}
		*vector++ = (struct iovec){ udp->spill + i * MESSAGE_MAX,
					    MESSAGE_MAX - slots * udp->packet_size };
	}
}

/* Leaves *@value as it is if @message has no such control message. */
static void read_control(struct msghdr *message, int level, int type, uint32_t *value)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion" /* in musl's CMSG_NXTHDR() */
	for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c))
		if (c->cmsg_level == level && c->cmsg_type == type)
			memcpy(value, CMSG_DATA(c), sizeof(*value));
#pragma GCC diagnostic pop
}

/* Says at once what is probably a mistake in the source or in the machine's settings. */
static void warn_once(struct pb_live *live, const struct pb_datagram *datagram)
{
	struct udp *udp = live->state;
	struct meminfo info;

	if (!udp->told_misfit && pb_sequencer_ignored(udp->sequencer)->misfit) {
		udp->told_misfit = true;
		if (datagram->size == udp->packet_size)
			live->warn("ignoring packets whose seq is %" PRIu64
				   " or more; if they belong "
				   "to the stream, correct per_major=",
				   udp->spec.format.per_major);
		else
			live->warn("ignoring a datagram of %zu bytes, and all others that do not "
				   "have %zu; if they are the stream, correct header= and payload=",
				   datagram->size, udp->packet_size);
	}
	if (!udp->told_overflow && datagram->drops > udp->start_drops &&
	    !read_meminfo(udp, &info)) {
		udp->told_overflow = true;
		if (info.capacity < 2 * QUEUE_SIZE)
			live->warn("the socket's queue of %s has overflowed; for a larger one, run "
				   "\"sysctl net.core.rmem_max=%zu\" and start again",
				   PB_SIZE(info.capacity), QUEUE_SIZE);
	}
}

/* Adds each datagram of a message. @later is the next message's first slot. Returns how many. */
static size_t add_message(struct pb_live *live, struct mmsghdr *message, const char *later,
			  uint64_t now_ns)
{
	struct udp *udp = live->state;
	const struct iovec *vector = message->msg_hdr.msg_iov;
	const struct iovec *spill = vector + message->msg_hdr.msg_iovlen - 1;
	struct pb_datagram datagram = { .time_ns = now_ns };
	uint32_t left = message->msg_len, segment = left;
	const char *spilled = spill->iov_base;
	size_t count = 0;

	read_control(&message->msg_hdr, SOL_SOCKET, SO_RXQ_OVFL, &datagram.drops);
	read_control(&message->msg_hdr, IPPROTO_UDP, UDP_GRO, &segment);
	do {
		if (vector < spill) {
			datagram.header = vector[0].iov_base;
			datagram.unread = datagram.payload = vector[1].iov_base;
			vector += 2;
		} else {
			datagram.header = spilled;
			datagram.payload = spilled + udp->spec.format.header;
			datagram.unread = later;
			spilled += udp->packet_size;
		}
		datagram.size = MIN(left, segment);
		datagram.is_merged = count++;
		left -= (uint32_t)datagram.size;
		pb_sequencer_add(udp->sequencer, &datagram);
		/* After a datagram of another size, the rest is not where the vectors put it. */
	} while (left && segment == udp->packet_size);

	warn_once(live, &datagram);
	consume(&udp->last, message->msg_len);
	return count;
}

/* Returns 1 if the socket may have more, 0 if it is empty, or an error. */
static int receive_messages(struct pb_live *live, char *space, size_t size)
{
	struct udp *udp = live->state;
	size_t room = size / live->unit, slots = MIN(udp->slots, room), most = 1;
	size_t wanted = udp->slots > 1 ? 1 : MIN(room, MESSAGES);
	uint64_t now_ns;
	int count;

	if (udp->is_gathering)
		nanosleep(&(struct timespec){ .tv_nsec = GATHER_NS }, NULL);
	prepare(udp, space, wanted, slots);
	count = recvmmsg(udp->fd, udp->messages, (unsigned int)wanted,
			 udp->may_wait && !live->stopping ? MSG_WAITFORONE : MSG_DONTWAIT, NULL);
	if (count < 0 && errno == EINTR)
		return 1;
	if (count < 0 && errno != EAGAIN)
		return pb_fail(errno == EFAULT ? -EIO : -errno,
			       "cannot receive from the socket: %m; check dmesg, and start again");

	now_ns = pb_now_ns();
	for (int i = 0; i < count; i++) {
		const char *later = i + 1 < count ? space + (size_t)(i + 1) * live->unit : NULL;
		size_t datagrams = add_message(live, &udp->messages[i], later, now_ns);

		most = MAX(most, datagrams);
	}
	udp->slots = most > 1 ? MIN(MAX(most, udp->slots), SLOTS) : 1;
	udp->is_gathering = udp->has_long_queue && count > 0 && count < (int)wanted / 2;

	/* A call for one message that waits never shows that the socket was empty. */
	udp->may_wait =
		count < (int)wanted || now_ns - udp->emptied_ns < PB_POLL_MS * PB_MILLISECOND;
	if (count == (int)wanted)
		return 1;
	udp->emptied_ns = now_ns;
	pb_sequencer_expire(udp->sequencer, now_ns);
	return 0;
}

static int report_end(struct pb_live *live)
{
	const struct udp *udp = live->state;
	const struct pb_ignored *ignored = pb_sequencer_ignored(udp->sequencer);

	if (!pb_sequencer_started(udp->sequencer) && (ignored->misfit || ignored->stray))
		return pb_fail(-EBADMSG,
			       "datagrams came, but no stream: %" PRIu64 " did not fit the format, "
			       "and %" PRIu64 " were in no sequence; check header=, payload=, seq= "
			       "and step=",
			       ignored->misfit, ignored->stray);
	if (!pb_sequencer_started(udp->sequencer) && ignored->unmatched)
		live->warn("match= selected none of %" PRIu64
			   " datagrams; check its mask and value",
			   ignored->unmatched);
	if (ignored->misfit || ignored->repeated || ignored->late || ignored->stray)
		live->warn("ignored datagrams: %" PRIu64 " malformed, %" PRIu64
			   " repeated, %" PRIu64 " too late, %" PRIu64 " out of sequence",
			   ignored->misfit, ignored->repeated, ignored->late, ignored->stray);
	return -ENODATA;
}

static int udp_receive(struct pb_live *live, void *space, size_t size,
		       struct pb_stream_piece *piece)
{
	struct udp *udp = live->state;
	int ret;

	if (pb_sequencer_begin(udp->sequencer, space, size, piece))
		return 0;
	if (udp->phase == FINISHED)
		return report_end(live);
	if (live->stopping && udp->phase == RUNNING) {
		ret = read_meminfo(udp, &udp->last);
		if (ret)
			return ret;
		udp->phase = DRAINING;
	}
	ret = receive_messages(live, space, size);
	if (ret < 0)
		return ret;
	if (udp->phase == DRAINING && (!ret || !udp->last.queued)) {
		pb_sequencer_finish(udp->sequencer, udp->last.drops);
		udp->phase = FINISHED;
	}
	return 0;
}

static void udp_close(struct pb_live *live)
{
	struct udp *udp = live->state;

	if (!udp)
		return;
	if (udp->fd >= 0)
		close(udp->fd);
	pb_sequencer_close(udp->sequencer);
	free(udp->headers);
	free(udp->spill);
	free(udp);
}

const struct pb_live_source pb_udp_source = {
	.open = udp_open,
	.start = udp_start,
	.receive = udp_receive,
	.close = udp_close,
};
