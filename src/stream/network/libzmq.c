/* SPDX-License-Identifier: MIT */
/* Loading ZeroMQ, and the options that make its sockets secure and bounded. */
#include <dlfcn.h>
#include <malloc.h>

#include "base/dlopen_note.h"
#include "stream/network/transport.h"

#define LIBRARY "libzmq.so.5"
PB_DLOPEN_NOTE(LIBRARY, "zmq", "suggested", "physbuf send and physbuf receive");

#define HEARTBEAT_MS 1000
#define RECEIVER_SILENCE_MS 4000 /* after a heartbeat, so 5 s at most */
#define SENDER_SILENCE_MS 9000	 /* longer, as a whole message of data has to arrive in it */
#define HANDSHAKE_MS 5000
#define FIRST_RETRY_MS 10 /* the two commands are often started together */
#define REQUEST_MAX 1024  /* a receiver's largest message, which is in the handshake */

/*
 * The window is what bounds a session. No queue may fill, because ZeroMQ then stops reading
 * heartbeats too, and version 4.3 can abort.
 */
#define QUEUE_MAX 65536

#define FIND(name) found = found && (pb_zmq.name = dlsym(handle, "zmq_" #name));

struct pb_zmq pb_zmq;

/* It brings a dozen other libraries with it, which would slow the start of every verb. */
static int load_library(void)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	bool found = handle;

	PB_ZMQ_FUNCTIONS(FIND)
	if (!found)
		return pb_fail(-EOPNOTSUPP, "ZeroMQ cannot be loaded: %s; install libzmq5",
			       dlerror());
#ifdef M_MMAP_MAX
	/* Each message is allocated. Memory that went back to the kernel would fault again. */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, GIB);
	mallopt(M_TOP_PAD, 64 * MIB);
#endif
	return 0;
}

int pb_zmq_error(void)
{
	return errno < ZMQ_HAUSNUMERO ? -errno : -EIO;
}

static int load_keys(struct pb_link *link, bool may_create)
{
	uint8_t key[PB_KEY_SIZE];
	int ret = pb_key_load(key, link->options, may_create);

	if (ret)
		return ret;
	pb_zmq.z85_encode(link->secret_key, key, sizeof(key));
	if (pb_zmq.curve_public(link->public_key, link->secret_key))
		return pb_fail(-EOPNOTSUPP, "this ZeroMQ was built without CURVE, so it cannot "
					    "encrypt; install one that has libsodium");
	return 0;
}

int pb_link_open(struct pb_link *link, const struct pb_net_options *options, bool is_sender,
		 unsigned int io_threads)
{
	int ret = load_library();

	link->options = options;
	if (!ret && !options->clear)
		ret = load_keys(link, is_sender);
	if (ret)
		return ret;
	link->context = pb_zmq.ctx_new();
	if (!link->context || pb_zmq.ctx_set(link->context, ZMQ_IO_THREADS, (int)io_threads))
		return pb_fail(pb_zmq_error(), "cannot start ZeroMQ: %m; check ulimit -n");
	return 0;
}

void pb_link_close(struct pb_link *link)
{
	while (link->context && pb_zmq.ctx_term(link->context) && errno == EINTR)
		;
}

int pb_zmq_set(void *socket, int option, const void *value, size_t size)
{
	if (!pb_zmq.setsockopt(socket, option, value, size))
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "ZeroMQ rejected its option %d: %s; install version 4.3 or later", option,
		       pb_zmq.strerror(errno));
}

int pb_zmq_socket(struct pb_link *link, void **socket, int type)
{
	*socket = pb_zmq.socket(link->context, type);
	if (!*socket)
		return pb_fail(pb_zmq_error(), "cannot make a socket: %s; check ulimit -n",
			       pb_zmq.strerror(errno));
	return pb_zmq_set_int(*socket, ZMQ_LINGER, 0);
}

bool pb_zmq_send(void *socket, const void *data, size_t size, int flags)
{
	while (pb_zmq.send(socket, data, size, flags | ZMQ_DONTWAIT) < 0)
		if (errno != EINTR)
			return false;
	return true;
}

void pb_zmq_close(void **socket)
{
	if (*socket)
		pb_zmq.close(*socket);
	*socket = NULL;
}

static int set_key(void *socket, int option, const char *key)
{
	return pb_zmq_set(socket, option, key, PB_KEY_TEXT_SIZE);
}

/* Without a domain, a clear socket admits everyone and never asks. */
static int secure_sender(const struct pb_link *link, void *socket)
{
	int ret = pb_zmq_set(socket, ZMQ_ZAP_DOMAIN, "physbuf", strlen("physbuf"));

	if (ret || link->options->clear)
		return ret;
	ret = pb_zmq_set_int(socket, ZMQ_CURVE_SERVER, 1);
	return ret ?: set_key(socket, ZMQ_CURVE_SECRETKEY, link->secret_key);
}

static int secure_receiver(const struct pb_link *link, void *socket)
{
	int ret;

	if (link->options->clear)
		return 0;
	ret = set_key(socket, ZMQ_CURVE_SERVERKEY, link->public_key);
	ret = ret ?: set_key(socket, ZMQ_CURVE_PUBLICKEY, link->public_key);
	return ret ?: set_key(socket, ZMQ_CURVE_SECRETKEY, link->secret_key);
}

int pb_link_socket(struct pb_link *link, void **socket, int type)
{
	bool is_sender = type == ZMQ_ROUTER;
	/* Encryption adds 33 bytes. */
	const int64_t largest = is_sender ? REQUEST_MAX : PB_NET_MESSAGE_MAX + 64;
	const int options[][2] = {
		{ ZMQ_SNDHWM, QUEUE_MAX },
		{ ZMQ_RCVHWM, QUEUE_MAX },
		{ ZMQ_HEARTBEAT_IVL, HEARTBEAT_MS },
		{ ZMQ_HEARTBEAT_TIMEOUT, is_sender ? RECEIVER_SILENCE_MS : SENDER_SILENCE_MS },
		/* ZeroMQ starts no heartbeat behind a message that it cannot finish writing. */
		{ ZMQ_TCP_MAXRT, is_sender ? HEARTBEAT_MS + RECEIVER_SILENCE_MS : 0 },
		{ ZMQ_HANDSHAKE_IVL, HANDSHAKE_MS },
		{ ZMQ_CONNECT_TIMEOUT, 2 * HEARTBEAT_MS },
		{ ZMQ_RECONNECT_IVL, FIRST_RETRY_MS },
		{ ZMQ_RECONNECT_IVL_MAX, PB_POLL_MS },
		{ ZMQ_IPV6, strchr(link->options->address, '[') != NULL },
	};
	int ret = pb_zmq_socket(link, socket, type);

	for (size_t i = 0; !ret && i < ARRAY_SIZE(options); i++)
		ret = pb_zmq_set_int(*socket, options[i][0], options[i][1]);
	ret = ret ?: pb_zmq_set(*socket, ZMQ_MAXMSGSIZE, &largest, sizeof(largest));
	if (ret || !is_sender)
		return ret ?: secure_receiver(link, *socket);
	/* Otherwise it drops what it cannot deliver, silently. */
	return pb_zmq_set_int(*socket, ZMQ_ROUTER_MANDATORY, 1) ?: secure_sender(link, *socket);
}
