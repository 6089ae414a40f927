/* SPDX-License-Identifier: MIT */
/* What lies below the sink and the source: ZeroMQ's sockets, admission, and sessions. */
#pragma once

#include <stdatomic.h>
#include <zmq.h>

#include "stream/network/load.h"
#include "stream/network/network.h"

/* ZeroMQ (libzmq.c) */

#define PB_ZMQ_FUNCTIONS(X) \
	X(bind)             \
	X(close)            \
	X(connect)          \
	X(ctx_new)          \
	X(ctx_set)          \
	X(ctx_term)         \
	X(curve_public)     \
	X(msg_close)        \
	X(msg_data)         \
	X(msg_init)         \
	X(msg_init_data)    \
	X(msg_more)         \
	X(msg_move)         \
	X(msg_recv)         \
	X(msg_send)         \
	X(msg_size)         \
	X(poll)             \
	X(recv)             \
	X(send)             \
	X(setsockopt)       \
	X(socket)           \
	X(socket_monitor)   \
	X(strerror)         \
	X(z85_encode)

#define PB_ZMQ_DECLARE(name) typeof(zmq_##name) *(name);

extern struct pb_zmq {
	PB_ZMQ_FUNCTIONS(PB_ZMQ_DECLARE)
} pb_zmq;

#define PB_KEY_SIZE 32
#define PB_KEY_TEXT_SIZE 41 /* in Z85, with its NUL */

/* One end of the link. Both ends use the same pair of keys. */
struct pb_link {
	const struct pb_net_options *options;
	void *context;
	char secret_key[PB_KEY_TEXT_SIZE], public_key[PB_KEY_TEXT_SIZE];
};

/* pb_link_open() - Load ZeroMQ and the key, which a sender creates. Close it even on failure. */
int pb_link_open(struct pb_link *link, const struct pb_net_options *options, bool is_sender,
		 unsigned int io_threads);

/* pb_link_close() - It waits until every socket is closed, and ends other threads' waits. */
void pb_link_close(struct pb_link *link);

/* pb_link_socket() - Make a ROUTER for a sender or a DEALER for a receiver, secured and bounded. */
int pb_link_socket(struct pb_link *link, void **socket, int type);

/* pb_zmq_socket() - Make a socket whose close never waits. Close it even on failure. */
int pb_zmq_socket(struct pb_link *link, void **socket, int type);
int pb_zmq_set(void *socket, int option, const void *value, size_t size);

#define pb_zmq_set_int(socket, option, value) \
	pb_zmq_set(socket, option, &(int){ value }, sizeof(int))

/* pb_zmq_send() - Queue a copy of @data as one frame. It never waits, and returns false instead. */
bool pb_zmq_send(void *socket, const void *data, size_t size, int flags);

/* pb_zmq_close() - Close *@socket, unless it is NULL, which it then becomes. */
void pb_zmq_close(void **socket);

/* pb_zmq_error() - errno as a result. ZeroMQ's own numbers become -EIO. */
int pb_zmq_error(void);

/* The key's file (key.c) */

int pb_key_load(uint8_t key[PB_KEY_SIZE], const struct pb_net_options *options, bool may_create);

/* Admission (admission.c) */

struct pb_admission;

/* pb_admission_start() - Answer for every connection to @link, on a thread. Call it before bind. */
int pb_admission_start(struct pb_admission **result, struct pb_link *link, const char *allow);

/* pb_admission_join() - Free @admission, which may be NULL, after pb_link_close(). */
void pb_admission_join(struct pb_admission *admission);

/* A sender's receivers (peers.c) */

/* Memory for data. Each batch and each message that points into it holds a reference. */
struct pb_send_buffer {
	atomic_uint references;
	size_t size;
	char bytes[];
};

static inline void pb_send_buffer_put(struct pb_send_buffer *buffer)
{
	if (buffer && !--buffer->references)
		free(buffer);
}

struct pb_route_id {
	uint8_t size, bytes[15];
};

/* One session of one receiver. */
struct pb_peer {
	enum {
		PB_PEER_FREE,
		PB_PEER_JOINING,
		PB_PEER_JOINED,
		PB_PEER_GONE
	} state;
	struct pb_net_head request; /* its first hello */
	struct pb_route_id routes[PB_NET_CONNECTIONS_MAX];
	unsigned int joined, turn;
	unsigned int ended;   /* connections that have acknowledged the end */
	uint64_t sent, acked; /* costs */
	atomic_size_t queued; /* the cost of what ZeroMQ still holds, whatever the peer says */
	struct pb_strain strain;

	/* dispatch.c keeps these. They start as 0. */
	bool is_welcome, has_end;
	uint64_t header_serial, time_serial;
	uint64_t taken, taken_cost; /* of its last batch, and @sent just after that */
};

struct pb_peers {
	struct pb_send *job;
	uint64_t stream;
	uint64_t last_resume; /* the highest index that any has asked to go on from */
	uint64_t confirmed[PB_NET_PARTS_MAX]; /* the highest @taken that a peer has acknowledged */
	struct pb_link link;
	struct pb_admission *admission;
	void *socket;
	bool is_listening;
	unsigned int most_connections; /* that any has had */
	uint64_t probed_ns;
	struct pb_peer slots[PB_NET_RECEIVERS_MAX];
};

#define for_each_peer(peer, peers)                     \
	for (struct pb_peer * (peer) = (peers)->slots; \
	     (peer) < (peers)->slots + PB_NET_RECEIVERS_MAX; (peer)++)

/* pb_peers_open() - Listen at @job's address. Close @peers, which is zeroed, even on failure. */
int pb_peers_open(struct pb_peers *peers, struct pb_send *job, uint64_t stream);
void pb_peers_close(struct pb_peers *peers);

/* pb_peers_serve() - Take hellos and acknowledgements, and find out who has gone. */
void pb_peers_serve(struct pb_peers *peers, int timeout_ms);

/* pb_peers_settle() - After the end: set the job's @is_unconfirmed if any data is still owed. */
void pb_peers_settle(struct pb_peers *peers);

bool pb_peer_has_window(const struct pb_peer *peer);

/*
 * pb_peer_send() - Queue @head, and a batch's data, which lies in @buffer. It never waits.
 *
 * A peer that cannot be reached becomes PB_PEER_GONE, which is no error.
 */
int pb_peer_send(struct pb_peers *peers, struct pb_peer *peer, const struct pb_net_head *head,
		 struct pb_send_buffer *buffer);

/* A receiver's connections (session.c) */

struct pb_session;

/* pb_session_open() - Prepare to connect to @job's address. Close *@result even on failure. */
int pb_session_open(struct pb_session **result, const struct pb_receive *job);
void pb_session_close(struct pb_session *session);

/* pb_session_restart() - Begin a new session, which asks for @stream from the index @resume. */
int pb_session_restart(struct pb_session *session, uint64_t stream, uint64_t resume);

/*
 * pb_session_receive() - Put the message whose turn it is into @message, which is initialized.
 *
 * Return: 0; -ETIMEDOUT within PB_POLL_MS; -ECONNRESET if the session has to be restarted; -EACCES
 * if the sender does not admit this receiver.
 */
int pb_session_receive(struct pb_session *session, zmq_msg_t *message);

/* pb_session_repeat_turn() - The next message comes on the same connection as the last. */
void pb_session_repeat_turn(struct pb_session *session);

/* pb_session_tick() - Empty ZeroMQ's queues. It fails if more than @largest exceeds the window. */
int pb_session_tick(struct pb_session *session, uint64_t largest);

/* pb_session_ack() - Tell the sender what has been received, if much of it is new or @is_urgent. */
void pb_session_ack(struct pb_session *session, bool is_urgent);
