/* SPDX-License-Identifier: MIT */
/* A sender's socket, and the sessions of its receivers: who is there, and their windows. */
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "stream/network/transport.h"

#define PROBE_SECONDS 0.1
#define REQUESTS_MAX 100000 /* for one call, so that a flood does not stop the stream */
#define COPY_MAX (64 * KIB) /* a batch up to this size goes in one message with its head */

/* A lossy receiver may take just one small batch of a buffer, and should not pin all of it. */
#define LOSSY_COPY_MAX (PB_NET_DATA_MAX / 4)

/* A message that ZeroMQ holds. Its bytes follow this, or are in @buffer. */
struct queued {
	struct pb_peer *peer;
	struct pb_send_buffer *buffer;
	size_t cost;
	char bytes[];
};

static unsigned int count_threads(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return PB_NET_CONNECTIONS_MAX;
	return (unsigned int)MIN(CPU_COUNT(&cpus), PB_NET_CONNECTIONS_MAX);
}

/* ZeroMQ removes whatever is at the path, even a user's file or another sender's socket. */
static int check_ipc_path(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct stat status;
	bool is_live;
	int fd;

	if (lstat(path, &status))
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return pb_fail(-EEXIST, "%s exists, and is no socket; use another path", path);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	is_live = !connect(fd, (struct sockaddr *)&address, sizeof(address)) || errno == EAGAIN;
	if (fd >= 0)
		close(fd);
	return is_live ? pb_fail(-EADDRINUSE, "a program listens at %s; use another path", path) :
			 0;
}

int pb_peers_open(struct pb_peers *peers, struct pb_send *job, uint64_t stream)
{
	const char *address = job->net.address;
	int ret;

	peers->job = job;
	peers->stream = stream;
	ret = pb_link_open(&peers->link, &job->net, true, count_threads());
	ret = ret ?: pb_admission_start(&peers->admission, &peers->link, job->allow);
	ret = ret ?: pb_link_socket(&peers->link, &peers->socket, ZMQ_ROUTER);
	if (!ret && !strncmp(address, "ipc://", strlen("ipc://")))
		ret = check_ipc_path(address + strlen("ipc://"));
	peers->is_listening = !ret && !pb_zmq.bind(peers->socket, address);
	if (ret || peers->is_listening)
		return ret;
	return pb_fail(pb_zmq_error(), "cannot listen at %s: %s; %s", address,
		       pb_zmq.strerror(errno),
		       errno == EADDRINUSE ? "stop what listens there, or use another port" :
					     "give a numeric address or an interface of this "
					     "machine and a port, as in tcp://10.0.0.1:5555");
}

void pb_peers_close(struct pb_peers *peers)
{
	pb_zmq_close(&peers->socket);
	pb_link_close(&peers->link);
	pb_admission_join(peers->admission);
}

/* Starts a message to one connection. ZeroMQ then takes the rest of it without fail. */
static bool address_to(struct pb_peers *peers, const struct pb_route_id *route)
{
	return pb_zmq_send(peers->socket, route->bytes, route->size, ZMQ_SNDMORE);
}

/* It takes @message, and returns false if the connection is gone. */
static bool send_to(struct pb_peers *peers, const struct pb_route_id *route, zmq_msg_t *message)
{
	int ret = -1;

	if (address_to(peers, route))
		do
			ret = pb_zmq.msg_send(message, peers->socket, ZMQ_DONTWAIT);
		while (ret < 0 && errno == EINTR);
	pb_zmq.msg_close(message);
	return ret >= 0;
}

static void reject(struct pb_peers *peers, const struct pb_route_id *route,
		   enum pb_net_reason reason)
{
	const struct pb_net_head head = { PB_NET_REJECT,
					  .reject = { reason, peers->job->scatter } };
	char message[PB_NET_FIXED_SIZE];

	pb_net_encode(message, &head);
	if (address_to(peers, route))
		pb_zmq_send(peers->socket, message, sizeof(message), 0);
}

static struct pb_peer *find_route(struct pb_peers *peers, const struct pb_route_id *route)
{
	for_each_peer(peer, peers) {
		for (size_t i = 0; peer->state && i < peer->request.hello.connections; i++)
			if (!memcmp(&peer->routes[i], route, sizeof(*route)))
				return peer;
	}
	return NULL;
}

/* A slot is reused only once ZeroMQ has let go of its messages, which bounds the memory. */
static struct pb_peer *find_session(struct pb_peers *peers, const struct pb_net_head *head)
{
	struct pb_peer *unused = NULL;

	for_each_peer(peer, peers) {
		if (peer->state == PB_PEER_JOINING &&
		    peer->request.hello.session == head->hello.session)
			return peer;
		if (!unused && peer->state == PB_PEER_FREE && !peer->queued)
			unused = peer;
	}
	if (unused)
		*unused = (struct pb_peer){ PB_PEER_JOINING, .request.hello = head->hello };
	return unused;
}

/* Returns 0, or the reason to reject it. */
static enum pb_net_reason take_hello(struct pb_peers *peers, const struct pb_route_id *route,
				     const struct pb_net_head *head)
{
	uint64_t parts = peers->job->scatter, connection = head->hello.connection;
	struct pb_peer *peer;

	if (head->hello.connections > PB_NET_CONNECTIONS_MAX ||
	    connection >= head->hello.connections)
		return PB_NET_MALFORMED;
	if (head->hello.stream && head->hello.stream != peers->stream)
		return PB_NET_WRONG_STREAM;
	if (parts ? head->hello.part >= parts : head->hello.part != PB_NET_NO_PART)
		return PB_NET_WRONG_PART;
	peer = find_session(peers, head);
	if (!peer)
		return PB_NET_FULL;
	if (connection >= peer->request.hello.connections || peer->routes[connection].size)
		return PB_NET_MALFORMED;

	peer->routes[connection] = *route;
	if (++peer->joined == peer->request.hello.connections) {
		peer->state = PB_PEER_JOINED;
		peer->request.hello.part = parts ? peer->request.hello.part : 0;
		peers->most_connections = MAX(peers->most_connections, peer->joined);
		peers->last_resume = MAX(peers->last_resume, peer->request.hello.resume);
	}
	return 0;
}

static void take_ack(struct pb_peers *peers, struct pb_peer *peer, const struct pb_net_head *head)
{
	uint64_t part = peer->request.hello.part;

	peer->acked = MAX(peer->acked, head->ack.cost);
	peer->ended += peer->has_end && head->ack.cost == peer->sent;
	peer->strain.percent = head->ack.load;
	if (peer->taken && peer->acked >= peer->taken_cost)
		peers->confirmed[part] = MAX(peers->confirmed[part], peer->taken);
}

static void take_request(struct pb_peers *peers, const struct pb_route_id *route,
			 const void *message, size_t size)
{
	struct pb_peer *peer = find_route(peers, route);
	enum pb_net_reason reason = PB_NET_MALFORMED;
	struct pb_net_head head;
	int ret = pb_net_decode(&head, message, size);

	if (ret == -EPROTONOSUPPORT)
		reason = PB_NET_WRONG_VERSION;
	if (!ret && head.type == PB_NET_HELLO && !peer)
		reason = take_hello(peers, route, &head);
	if (!ret && head.type == PB_NET_ACK && (!peer || head.ack.cost <= peer->sent)) {
		if (peer)
			take_ack(peers, peer, &head);
		return;
	}
	if (!reason)
		return;
	reject(peers, route, reason);
	if (peer)
		peer->state = PB_PEER_GONE;
}

/* A request is its connection's id and one frame. Returns false if there is none. */
static bool read_request(struct pb_peers *peers)
{
	struct pb_route_id route = { 0 };
	size_t count = 0;
	zmq_msg_t frame;

	pb_zmq.msg_init(&frame);
	while (!count || pb_zmq.msg_more(&frame)) {
		int size = pb_zmq.msg_recv(&frame, peers->socket, ZMQ_DONTWAIT);

		if (size < 0 && errno == EINTR)
			continue;
		if (size < 0)
			break;
		if (!count++ && size <= (int)sizeof(route.bytes)) {
			route.size = (uint8_t)size;
			memcpy(route.bytes, pb_zmq.msg_data(&frame), route.size);
		}
	}
	if (route.size)
		take_request(peers, &route, pb_zmq.msg_data(&frame),
			     count == 2 ? pb_zmq.msg_size(&frame) : 0);
	pb_zmq.msg_close(&frame);
	return count;
}

/* ZeroMQ's heartbeats close a silent connection, but a ROUTER tells of that only at a send. */
static void probe(struct pb_peers *peers, struct pb_peer *peer)
{
	for (size_t i = 0; i < peer->request.hello.connections; i++) {
		zmq_msg_t empty;

		pb_zmq.msg_init(&empty);
		if (peer->routes[i].size && !send_to(peers, &peer->routes[i], &empty))
			peer->state = PB_PEER_GONE;
	}
}

/* Whether @peer's last batch is unacknowledged, and went to no receiver that is still there. */
static bool is_in_doubt(struct pb_peers *peers, const struct pb_peer *peer)
{
	uint64_t part = peer->request.hello.part;

	for_each_peer(other, peers) {
		if (other->state && other->request.hello.part == part &&
		    other->taken >= peer->taken)
			return false;
	}
	return peer->taken && peer->taken > peers->confirmed[part];
}

static void free_slot(struct pb_peers *peers, struct pb_peer *peer)
{
	peer->state = PB_PEER_FREE;
	peers->job->is_unconfirmed |= is_in_doubt(peers, peer);
}

static void forget(struct pb_peers *peers, struct pb_peer *peer)
{
	free_slot(peers, peer);
	if (peer->is_welcome && !(peer->has_end && peer->acked == peer->sent))
		peers->job->net.warn("a receiver has left or fallen silent; the stream goes on "
				     "without it");
}

void pb_peers_serve(struct pb_peers *peers, int timeout_ms)
{
	bool probes = pb_seconds_since(peers->probed_ns) > PROBE_SECONDS;

	if (timeout_ms)
		pb_zmq.poll(&(zmq_pollitem_t){ peers->socket, .events = ZMQ_POLLIN }, 1,
			    timeout_ms);
	for (int i = 0; i < REQUESTS_MAX && read_request(peers); i++)
		;
	if (probes)
		peers->probed_ns = pb_now_ns();
	/* One that has gone is forgotten only now, after its last acknowledgement. */
	for_each_peer(peer, peers) {
		if (peer->state == PB_PEER_GONE)
			forget(peers, peer);
		else if (peer->state && probes)
			probe(peers, peer);
	}
}

void pb_peers_settle(struct pb_peers *peers)
{
	pb_peers_serve(peers, 0);
	for_each_peer(peer, peers) {
		if (peer->state)
			free_slot(peers, peer);
	}
}

bool pb_peer_has_window(const struct pb_peer *peer)
{
	return MAX(peer->sent - peer->acked, peer->queued) <
	       pb_net_window(peer->request.hello.connections);
}

/* It runs on any of ZeroMQ's threads. */
static void dequeue(void *data, void *hint)
{
	struct queued *queued = hint;

	(void)data;
	pb_send_buffer_put(queued->buffer);
	queued->peer->queued -= queued->cost;
	free(queued);
}

/* The message is @head, or if that is NULL, @size bytes at @data in @buffer. */
static int enqueue(struct pb_peers *peers, struct pb_peer *peer, const struct pb_net_head *head,
		   struct pb_send_buffer *buffer, const char *data, size_t size)
{
	struct queued *queued = malloc(sizeof(*queued) + (head ? size : 0));
	zmq_msg_t message;

	if (!queued || pb_zmq.msg_init_data(&message, head ? queued->bytes : (void *)data, size,
					    dequeue, queued)) {
		free(queued);
		return pb_fail(-ENOMEM, "out of memory for a message of %zu bytes", size);
	}
	*queued = (struct queued){ peer, buffer, (size_t)pb_net_cost(size) };
	if (head)
		pb_net_encode(queued->bytes, head);
	else
		buffer->references++;
	peer->queued += queued->cost;
	peer->sent += queued->cost;
	if (!send_to(peers, &peer->routes[peer->turn], &message))
		peer->state = PB_PEER_GONE;
	return 0;
}

int pb_peer_send(struct pb_peers *peers, struct pb_peer *peer, const struct pb_net_head *head,
		 struct pb_send_buffer *buffer)
{
	size_t size = head->data ? (size_t)head->batch.size : 0;
	struct pb_net_head first = *head;
	int ret;

	if (size > (peer->request.hello.is_lossy ? LOSSY_COPY_MAX : COPY_MAX))
		first.data = NULL;
	ret = enqueue(peers, peer, &first, NULL, NULL, pb_net_encoded_size(&first));
	if (first.data || !size) {
		peer->turn = (peer->turn + 1) % peer->joined;
		return ret;
	}
	for (size_t at = 0; !ret && at < size; at += PB_NET_DATA_MAX) {
		ret = enqueue(peers, peer, NULL, buffer, (const char *)head->data + at,
			      MIN(size - at, PB_NET_DATA_MAX));
		peer->turn = (peer->turn + 1) % peer->joined;
	}
	return ret;
}
