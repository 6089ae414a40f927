/* SPDX-License-Identifier: MIT */
/*
 * Who may connect to a sender. ZeroMQ asks at each handshake, in its ZAP protocol. With nobody to
 * answer, it would admit any client that knows the public key.
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>

#include "stream/network/transport.h"

#define PREFIXES_MAX 256
#define FIELD_MAX 64
#define QUIET_SECONDS 10 /* between two warnings */

/* An IPv4 address is kept as ::ffff:A.B.C.D, which is also how an IPv6 socket shows it. */
struct prefix {
	uint8_t bytes[16];
	unsigned int bits;
};

struct pb_admission {
	const struct pb_link *link;
	void *socket;
	pthread_t thread;
	bool is_running;
	uint64_t warned_ns;
	size_t count; /* 0 allows any address */
	struct prefix prefixes[PREFIXES_MAX];
};

enum {
	VERSION,
	REQUEST_ID,
	DOMAIN,
	ADDRESS,
	ROUTING_ID,
	MECHANISM,
	CLIENT_KEY,
	FIELDS
};

struct field {
	char bytes[FIELD_MAX + 1];
	size_t size;
};

/* Returns the number of bits in @text's kind of address, or 0 if it is none. */
static unsigned int parse_address(uint8_t bytes[16], const char *text)
{
	memset(bytes, 0, 16);
	bytes[10] = bytes[11] = 0xff;
	if (inet_pton(AF_INET, text, bytes + 12) == 1)
		return 32;
	return inet_pton(AF_INET6, text, bytes) == 1 ? 128 : 0;
}

static int parse_prefix(struct prefix *prefix, const char *line, int length)
{
	char text[FIELD_MAX], *count, *end;
	unsigned long width, bits;

	snprintf(text, sizeof(text), "%.*s", length, line);
	count = pb_item_split(text, '/');
	bits = width = parse_address(prefix->bytes, text);
	if (count)
		bits = strtoul(count, &end, 10);
	if (!width || bits > width || (count && (*end || pb_digit(*count) > 9)) ||
	    length >= FIELD_MAX)
		return pb_fail(-EINVAL,
			       "--allow \"%.*s\" is no address or prefix; give one such as "
			       "10.0.0.2, 10.0.0.0/24 or fd00::/64 to each --allow",
			       length, line);
	prefix->bits = (unsigned int)(128 - width + bits);
	return 0;
}

static int parse_prefixes(struct pb_admission *admission, const char *lines)
{
	int ret = 0;

	for (size_t length; !ret && lines && *lines; lines += length + !!lines[length]) {
		length = strcspn(lines, "\n");
		if (admission->count == PREFIXES_MAX)
			return pb_fail(-E2BIG, "--allow is given over %d times; use wider prefixes",
				       PREFIXES_MAX);
		ret = parse_prefix(&admission->prefixes[admission->count++], lines, (int)length);
	}
	return ret;
}

static bool contains(const struct prefix *prefix, const uint8_t bytes[16])
{
	unsigned int whole = prefix->bits / 8, rest = prefix->bits % 8;

	return !memcmp(prefix->bytes, bytes, whole) &&
	       (!rest || !((prefix->bytes[whole] ^ bytes[whole]) >> (8 - rest)));
}

static bool is_allowed(const struct pb_admission *admission, char *address)
{
	uint8_t bytes[16];

	address[strcspn(address, "%")] = '\0';
	for (size_t i = 0; i < admission->count; i++)
		if (parse_address(bytes, address) && contains(&admission->prefixes[i], bytes))
			return true;
	return !admission->count && !admission->link->options->clear;
}

/* The handshake has proved that the client holds the secret half of the key that it shows. */
static bool has_key(const struct pb_link *link, const struct field *fields)
{
	char key[PB_KEY_TEXT_SIZE];

	return !strcmp(fields[MECHANISM].bytes, "CURVE") &&
	       fields[CLIENT_KEY].size == PB_KEY_SIZE &&
	       pb_zmq.z85_encode(key, (const uint8_t *)fields[CLIENT_KEY].bytes, PB_KEY_SIZE) &&
	       !strcmp(key, link->public_key);
}

static bool admits(struct pb_admission *admission, struct field *fields)
{
	const struct pb_net_options *options = admission->link->options;
	const char *cause;

	if (!options->clear && !has_key(admission->link, fields))
		cause = "it does not hold the key";
	else if (!is_allowed(admission, fields[ADDRESS].bytes))
		cause = "no --allow has its address";
	else
		return true;
	if (!admission->warned_ns || pb_seconds_since(admission->warned_ns) > QUIET_SECONDS) {
		admission->warned_ns = pb_now_ns();
		options->warn("rejected a receiver at %s, as %s", fields[ADDRESS].bytes, cause);
	}
	return false;
}

/* Returns false once the link is being closed. */
static bool read_request(void *socket, struct field *fields)
{
	bool more = true, ok = true;
	zmq_msg_t frame;

	pb_zmq.msg_init(&frame);
	for (size_t i = 0; more && (ok = pb_zmq.msg_recv(&frame, socket, 0) >= 0); i++) {
		more = pb_zmq.msg_more(&frame);
		if (i < FIELDS) {
			fields[i].size = MIN(pb_zmq.msg_size(&frame), FIELD_MAX);
			memcpy(fields[i].bytes, pb_zmq.msg_data(&frame), fields[i].size);
		}
	}
	pb_zmq.msg_close(&frame);
	return ok;
}

static void reply(void *socket, const struct field *fields, bool is_admitted)
{
	pb_zmq.send(socket, "1.0", 3, ZMQ_SNDMORE);
	pb_zmq.send(socket, fields[REQUEST_ID].bytes, fields[REQUEST_ID].size, ZMQ_SNDMORE);
	pb_zmq.send(socket, is_admitted ? "200" : "400", 3, ZMQ_SNDMORE);
	/* The status has no text, and there is neither a user id nor metadata. */
	pb_zmq.send(socket, "", 0, ZMQ_SNDMORE);
	pb_zmq.send(socket, "", 0, ZMQ_SNDMORE);
	pb_zmq.send(socket, "", 0, 0);
}

static void *answer(void *argument)
{
	struct pb_admission *admission = argument;

	for (;;) {
		struct field fields[FIELDS] = { 0 };

		if (read_request(admission->socket, fields))
			reply(admission->socket, fields, admits(admission, fields));
		else if (errno == ETERM)
			break;
	}
	pb_zmq_close(&admission->socket);
	return NULL;
}

static int start(struct pb_admission *admission)
{
	sigset_t all, before;

	if (pb_zmq.bind(admission->socket, "inproc://zeromq.zap.01"))
		return pb_fail(pb_zmq_error(), "cannot answer for ZeroMQ's connections: %s",
			       pb_zmq.strerror(errno));
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&admission->thread, NULL, answer, admission);
	admission->is_running = !errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return admission->is_running ?
		       0 :
		       pb_fail(-errno, "cannot start a thread: %m; check ulimit -u");
}

int pb_admission_start(struct pb_admission **result, struct pb_link *link, const char *allow)
{
	struct pb_admission *admission = *result = calloc(1, sizeof(*admission));
	int ret;

	if (!admission)
		return pb_fail(-ENOMEM, "out of memory for the list of addresses");
	admission->link = link;
	ret = parse_prefixes(admission, allow) ?: pb_zmq_socket(link, &admission->socket, ZMQ_REP);
	ret = ret ?: start(admission);
	if (ret)
		pb_zmq_close(&admission->socket);
	return ret;
}

void pb_admission_join(struct pb_admission *admission)
{
	if (admission && admission->is_running)
		pthread_join(admission->thread, NULL);
	free(admission);
}
