/* SPDX-License-Identifier: MIT */
/*
 * A receiver's connections, each with a thread of ZeroMQ's. The messages of a session take them in
 * turn. One that breaks may have lost messages, so then all are replaced, as a new session.
 */
#include <stdio.h>
#include <sys/queue.h>
#include <sys/random.h>

#include "stream/network/transport.h"

#define RETRY_NS 100000000
#define FAILURES_MAX 3	      /* handshakes in a row that the sender breaks off */
#define BROKEN_OFF_SECONDS 4. /* a handshake that fails later has only timed out */
#define UNANSWERED_SECONDS 5
#define LINGER_MS 500 /* for the last acknowledgement */

#define EVENTS                                                                          \
	(ZMQ_EVENT_CONNECTED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED | \
	 ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)

struct early_message {
	STAILQ_ENTRY(early_message) link;
	zmq_msg_t message;
};

struct connection {
	void *socket, *monitor;
	uint64_t connected_ns;
	bool is_up;
	STAILQ_HEAD(, early_message) early; /* taken from ZeroMQ before their turn */
};

struct pb_session {
	const struct pb_receive *job;
	struct pb_link link;
	struct pb_net_head hello;
	unsigned int count, opened, turn;
	unsigned int monitors; /* made so far, to name each */
	unsigned int failures;
	bool is_broken, is_denied;
	bool is_explained; /* something has answered, or the user knows that nothing does */
	uint64_t started_ns;
	uint64_t received, acked, early; /* costs */
	struct pb_load load;
	struct connection connections[PB_NET_CONNECTIONS_MAX];
};

static void send_head(const struct connection *connection, const struct pb_net_head *head)
{
	char message[PB_NET_FIXED_SIZE];

	pb_net_encode(message, head);
	pb_zmq_send(connection->socket, message, sizeof(message), 0);
}

static int open_monitor(struct pb_session *session, struct connection *connection)
{
	int ret = pb_zmq_socket(&session->link, &connection->monitor, ZMQ_PAIR);
	char name[32];

	snprintf(name, sizeof(name), "inproc://monitor.%u", session->monitors++);
	if (!ret && (pb_zmq.socket_monitor(connection->socket, name, EVENTS) ||
		     pb_zmq.connect(connection->monitor, name)))
		return pb_fail(pb_zmq_error(), "cannot watch a connection: %s; check ulimit -n",
			       pb_zmq.strerror(errno));
	return ret;
}

/* One at a time, so that the sender's ZeroMQ sees each load before it picks the next thread. */
static int open_next(struct pb_session *session)
{
	const char *address = session->job->net.address;
	const uint64_t thread = UINT64_C(1) << session->opened;
	struct connection *connection = &session->connections[session->opened];
	int ret = pb_link_socket(&session->link, &connection->socket, ZMQ_DEALER);

	STAILQ_INIT(&connection->early);
	session->hello.hello.connection = session->opened++;
	ret = ret ?: pb_zmq_set(connection->socket, ZMQ_AFFINITY, &thread, sizeof(thread));
	ret = ret ?: open_monitor(session, connection);
	if (ret)
		return ret;
	if (pb_zmq.connect(connection->socket, address))
		return pb_fail(
			pb_zmq_error(),
			"cannot connect to %s: %s; give the sender's address and port, as in "
			"tcp://10.0.0.1:5555",
			address, pb_zmq.strerror(errno));
	send_head(connection, &session->hello);
	return 0;
}

static bool take_early(struct pb_session *session, struct connection *connection,
		       zmq_msg_t *message)
{
	struct early_message *first = STAILQ_FIRST(&connection->early);

	if (!first)
		return false;
	STAILQ_REMOVE_HEAD(&connection->early, link);
	pb_zmq.msg_move(message, &first->message);
	session->early -= pb_net_cost(pb_zmq.msg_size(message));
	free(first);
	return true;
}

static void close_connections(struct pb_session *session, int linger_ms)
{
	for (; session->opened; session->opened--) {
		struct connection *connection = &session->connections[session->opened - 1];
		zmq_msg_t message;

		pb_zmq.msg_init(&message);
		while (take_early(session, connection, &message))
			;
		pb_zmq.msg_close(&message);
		if (connection->socket) {
			/* Otherwise its thread could block on an event that nobody will take. */
			pb_zmq.socket_monitor(connection->socket, NULL, 0);
			pb_zmq.setsockopt(connection->socket, ZMQ_LINGER, &linger_ms, sizeof(int));
		}
		pb_zmq_close(&connection->socket);
		pb_zmq_close(&connection->monitor);
		*connection = (struct connection){ 0 };
	}
}

int pb_session_restart(struct pb_session *session, uint64_t stream, uint64_t resume)
{
	const struct pb_receive *job = session->job;
	uint64_t id;

	close_connections(session, 0);
	if (session->started_ns)
		pb_stop_sleep_until(session->started_ns + RETRY_NS);
	if (getrandom(&id, sizeof(id), 0) != sizeof(id))
		return pb_fail(-errno, "cannot get a random number: %m");
	session->hello =
		(struct pb_net_head){ PB_NET_HELLO, .hello = { id, 0, job->connections, job->lossy,
							       job->part, stream, resume } };
	session->started_ns = pb_now_ns();
	session->turn = 0;
	session->received = session->acked = 0;
	session->is_broken = session->is_denied = false;
	return open_next(session);
}

int pb_session_open(struct pb_session **result, const struct pb_receive *job)
{
	struct pb_session *session = *result = calloc(1, sizeof(*session));

	if (!session)
		return pb_fail(-ENOMEM, "out of memory for the connections");
	session->job = job;
	session->count = (unsigned int)job->connections;
	return pb_link_open(&session->link, &job->net, false, session->count);
}

void pb_session_close(struct pb_session *session)
{
	if (!session)
		return;
	close_connections(session, session->acked && !session->is_broken ? LINGER_MS : 0);
	pb_link_close(&session->link);
	free(session);
}

static void take_event(struct pb_session *session, struct connection *connection, uint16_t event)
{
	if (session->is_broken)
		return;
	switch (event) {
	case ZMQ_EVENT_CONNECTED:
		connection->connected_ns = pb_now_ns();
		session->is_explained = true;
		break;
	case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
		connection->is_up = true;
		session->failures = 0;
		break;
	case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
		session->is_broken = session->is_denied = true;
		break;
	default:
		session->is_broken = true;
		if (!connection->is_up &&
		    pb_seconds_since(connection->connected_ns) < BROKEN_OFF_SECONDS)
			session->failures++;
	}
}

/* An event is two frames, of which the first starts with its number. */
static void take_events(struct pb_session *session, struct connection *connection)
{
	uint16_t event;

	while (pb_zmq.recv(connection->monitor, &event, sizeof(event), ZMQ_DONTWAIT) >= 0) {
		take_event(session, connection, event);
		while (pb_zmq.recv(connection->monitor, &event, 0, 0) < 0 && errno == EINTR)
			;
	}
}

/* A sender that cannot decrypt the first message just hangs up, so the cause is not certain. */
static int explain_break(const struct pb_session *session)
{
	const struct pb_net_options *net = &session->job->net;

	if (session->is_denied)
		return pb_fail(-EACCES,
			       "the sender at %s does not admit this machine's address; add it "
			       "there with --allow",
			       net->address);
	if (session->failures < FAILURES_MAX)
		return pb_fail(-ECONNRESET, "the connection to %s broke", net->address);
	return pb_fail(-EACCES, "the sender at %s broke off the handshake, so %s", net->address,
		       net->clear ? "it encrypts, or its --allow lacks this machine; leave out "
				    "--clear and use its key, or check its --allow" :
				    "it has another key, or uses --clear; copy its key to this "
				    "machine, or use --clear at both ends");
}

/* An empty message is only the sender's probe. */
static bool take_queued(struct connection *connection, zmq_msg_t *message)
{
	int size;

	do
		size = pb_zmq.msg_recv(message, connection->socket, ZMQ_DONTWAIT);
	while (!size || (size < 0 && errno == EINTR));
	return size > 0;
}

/* Waits for @connection, or for news of the newest. */
static int wait_for(struct pb_session *session, struct connection *connection)
{
	struct connection *newest = &session->connections[session->opened - 1];
	zmq_pollitem_t items[] = { { connection->socket, .events = ZMQ_POLLIN },
				   { newest->monitor, .events = ZMQ_POLLIN } };

	if (newest->is_up && session->opened < session->count)
		return open_next(session);
	if (pb_zmq.poll(items, newest->is_up ? 1 : 2, PB_POLL_MS) > 0 && items[1].revents)
		take_events(session, newest);
	/* ZeroMQ tries again without a word, even if the host's name does not resolve. */
	if (!session->is_explained && pb_seconds_since(session->started_ns) > UNANSWERED_SECONDS) {
		session->is_explained = true;
		session->job->net.warn("nothing answers at %s yet; start send there, or check the "
				       "address and the firewall",
				       session->job->net.address);
	}
	return 0;
}

int pb_session_receive(struct pb_session *session, zmq_msg_t *message)
{
	struct connection *connection = &session->connections[session->turn];
	int ret;

	if (session->turn >= session->opened)
		return pb_net_malformed("a message before every connection was open");
	if (!take_early(session, connection, message) && !take_queued(connection, message)) {
		/* What arrived before a break is good, so the break counts only now. */
		ret = session->is_broken ? explain_break(session) : wait_for(session, connection);
		if (ret || !take_queued(connection, message))
			return ret ?: -ETIMEDOUT;
	}
	session->received += pb_net_cost(pb_zmq.msg_size(message));
	session->turn = (session->turn + 1) % session->count;
	return 0;
}

void pb_session_repeat_turn(struct pb_session *session)
{
	session->turn = (session->turn + session->count - 1) % session->count;
}

static int empty_queue(struct pb_session *session, struct connection *connection, uint64_t limit)
{
	while (session->early <= limit) {
		struct early_message *early = malloc(sizeof(*early));

		if (!early)
			return pb_fail(-ENOMEM, "out of memory for a message");
		pb_zmq.msg_init(&early->message);
		if (!take_queued(connection, &early->message)) {
			pb_zmq.msg_close(&early->message);
			free(early);
			return 0;
		}
		session->early += pb_net_cost(pb_zmq.msg_size(&early->message));
		STAILQ_INSERT_TAIL(&connection->early, early, link);
	}
	return pb_net_malformed("more than its window allows");
}

int pb_session_tick(struct pb_session *session, uint64_t largest)
{
	uint64_t limit = pb_net_window(session->count) + largest + 2 * PB_NET_MESSAGE_MAX;
	int ret = 0;

	if (!session->job->net.clear)
		pb_load_sample(&session->load);
	for (size_t i = 0; !ret && i < session->opened; i++) {
		take_events(session, &session->connections[i]);
		ret = empty_queue(session, &session->connections[i], limit);
	}
	return ret;
}

/* An urgent one goes on every connection, as it may be the last and must precede their closing. */
void pb_session_ack(struct pb_session *session, bool is_urgent)
{
	const struct pb_net_head head = { PB_NET_ACK,
					  .ack = { session->received, session->load.percent } };

	if (session->received - session->acked < (is_urgent ? 1 : PB_NET_DATA_MAX / 2))
		return;
	session->acked = session->received;
	for (size_t i = 0; i < (is_urgent ? session->opened : 1); i++)
		send_head(&session->connections[i], &head);
}
