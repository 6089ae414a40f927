/* SPDX-License-Identifier: MIT */
/*
 * The other end, for the tests of send and receive. The pattern is that of tests/cli/device.c.
 *
 * peer frames RING [BLOCK]     Print each frame's tag, time, size and hash. With BLOCK, check that
 * a frame of that size is the pattern's block whose number is its tag. peer header RING KEY Print
 * KEY's value and the time at the first byte, and read on. peer sender ADDRESS FAULT    Be a clear
 * sender with one of the faults in misbehave(), until killed. peer receiver ADDRESS FAULT  The same
 * as a receiver; see pester(). Print what the sender says. peer stranger ADDRESS KEY    Know only
 * the public half of the key in that file. Print what comes. peer tap ADDRESS TO FILE     Relay one
 * connection to TO, and copy what comes back to FILE.
 */
#include <stdio.h>
#include <zmq.h>

#include "bench/must.h"
#include "stream/network/protocol.h"
#include "support/pattern.h"

#define PATIENCE_MS 60000

static void *context, *socket;
static char message[PB_NET_MESSAGE_MAX], route[256];
static size_t route_size;
static const char *fault;

static bool is(const char *name)
{
	return !strcmp(fault, name);
}

static int check(int ret)
{
	if (ret < 0)
		errx(1, "ZeroMQ: %s", zmq_strerror(errno));
	return ret;
}

static void *open_socket(int type)
{
	void *result = zmq_socket(context, type);

	check(zmq_setsockopt(result, ZMQ_RCVTIMEO, &(int){ PATIENCE_MS }, sizeof(int)));
	check(zmq_setsockopt(result, ZMQ_SNDHWM, &(int){ 0 }, sizeof(int)));
	return result;
}

static uint64_t hash(const struct physbuf_span *span)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < span->size; i++)
		sum = sum * 31 + ((const uint8_t *)span->data)[i];
	return sum;
}

static void print_frame(struct physbuf_reader *reader, const struct physbuf_span *span,
			size_t block)
{
	struct physbuf_frame frame;

	must(physbuf_reader_frame(reader, span->position, &frame));
	if (span->size == block &&
	    pattern_check_at(span->data, block, 1, frame.tag * block) != block)
		errx(1, "block %" PRIu64 " is wrong", frame.tag);
	printf("%" PRIu64 " %" PRId64 " %zu %" PRIx64 "\n", frame.tag, frame.time_ns, span->size,
	       hash(span));
}

static void print_header(struct physbuf_reader *reader, uint64_t position, const char *key)
{
	const char *value;
	int64_t time_ns;

	must(physbuf_reader_header(reader, position, key, &value, NULL));
	must(physbuf_reader_time(reader, position, &time_ns));
	printf("%s %" PRId64 "\n", value ?: "none", time_ns);
}

static int read_ring(const char *name, const char *key, size_t block)
{
	struct physbuf_reader *reader;
	struct physbuf_ring *ring;
	struct physbuf_span span;
	int ret;

	setlinebuf(stdout);
	must(physbuf_ring_attach_wait(&ring, name, 0, PATIENCE_MS));
	must(physbuf_reader_open(&reader, ring, key ? 1000 : 0, PHYSBUF_READER_HOLDS));
	while (!(ret = physbuf_reader_acquire(reader, &span, PATIENCE_MS))) {
		if (!key)
			print_frame(reader, &span, block);
		else if (!span.position)
			print_header(reader, 0, key);
		must(physbuf_reader_release(reader, &span));
	}
	must(ret == -ENODATA ? 0 : ret);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	return 0;
}

static void send_bytes(size_t size)
{
	if (route_size)
		check(zmq_send(socket, route, route_size, ZMQ_SNDMORE));
	check(zmq_send(socket, message, size, 0));
}

static void send_head(const struct pb_net_head *head)
{
	pb_net_encode(message, head);
	message[8] += is("version");
	if (is("batch"))
		message[16] = PB_NET_BATCH;
	send_bytes(pb_net_encoded_size(head) - is("short"));
}

static void misbehave(void)
{
	struct pb_net_head head = { PB_NET_WELCOME, .welcome = { .stream = 1, .parts = 1 } };
	struct pb_net_piece piece = { .size = 4 };
	const char *header = "datatype=ci16_le\nname=../x\nmemory=file:chosen\n";

	header = is("text") ? "datatype=\33[2J" : is("sample") ? "channels=2000000000" : header;
	head.text = header;
	head.text_size = strlen(header) + is("nul");
	head.welcome.framing = is("frame") ? PB_NET_FRAMES : PB_NET_BYTES;
	head.welcome.largest_frame = UINT64_C(1) << 40;
	send_head(&head);

	head = (struct pb_net_head){ PB_NET_BATCH, .batch = { .count = 1, .size = 4 },
				     .pieces = &piece, .data = "data" };
	send_head(&head);
	head.batch.offset = is("backwards") ? 0 : is("far") ? UINT64_MAX - 3 : is("split") ? 5 : 4;
	head.data = is("frame") || is("data") || is("flood") ? NULL : head.data;
	piece.size = head.batch.size = is("frame") ? UINT64_C(1) << 40 : 4;
	if (is("type")) {
		head.text = "datatype=cu16_le";
		piece.text_size = head.text_size = strlen(head.text);
	}
	send_head(&head);
	if (is("data"))
		send_bytes(8);
	for (int i = 0; is("flood") && i < 12; i++)
		send_bytes(PB_NET_DATA_MAX);
	send_head(&(struct pb_net_head){ PB_NET_END, .end.offset = 8 });
}

static int be_sender(const char *address)
{
	socket = open_socket(ZMQ_ROUTER);
	check(zmq_bind(socket, address));
	route_size = (size_t)check(zmq_recv(socket, route, sizeof(route), 0));
	check(zmq_recv(socket, message, sizeof(message), 0));
	misbehave();
	return pause();
}

static int receive_head(struct pb_net_head *head)
{
	int size;

	while (!(size = check(zmq_recv(socket, message, sizeof(message), 0))))
		;
	return pb_net_decode(head, message, (size_t)size);
}

static int pester(const char *address)
{
	struct pb_net_head head = { PB_NET_HELLO,
				    .hello = { .connections = 1, .part = PB_NET_NO_PART } };

	socket = open_socket(ZMQ_DEALER);
	check(zmq_connect(socket, address));
	head.type = is("unknown") ? 99 : head.type;
	head.hello.connections = is("none") ? 0 : is("many") ? UINT64_MAX : 1;
	head.hello.connection = is("index") ? 1 : 0;
	head.hello.part = is("part") ? UINT64_MAX : head.hello.part;
	head.hello.stream = is("stream");
	if (is("frames"))
		check(zmq_send(socket, "extra", 5, ZMQ_SNDMORE));
	send_head(&head);
	if (is("twice"))
		send_head(&head);
	if (is("ack"))
		send_head(&(struct pb_net_head){ PB_NET_ACK, .ack = { UINT64_MAX, .load = 0 } });
	do
		must(receive_head(&head));
	while (head.type != PB_NET_REJECT);
	printf("rejected %" PRIu64 "\n", head.reject.reason);
	return 0;
}

static int be_stranger(const char *address, const char *path)
{
	char server[41], secret[41], public[41];
	void *monitor = open_socket(ZMQ_PAIR);
	FILE *file = fopen(path, "re");
	uint8_t key[32];
	uint16_t event;

	for (size_t i = 0; i < sizeof(key); i++)
		if (!file || fscanf(file, "%2hhx", &key[i]) != 1) /* NOLINT(cert-err34-c) */
			errx(1, "%s is no key", path);
	fclose(file);
	check(zmq_curve_public(server, zmq_z85_encode(secret, key, sizeof(key))));
	check(zmq_curve_keypair(public, secret));

	socket = open_socket(ZMQ_DEALER);
	check(zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, server, sizeof(server)));
	check(zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, public, sizeof(public)));
	check(zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, secret, sizeof(secret)));
	check(zmq_socket_monitor(socket, "inproc://events",
				 ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH));
	check(zmq_connect(monitor, "inproc://events"));
	check(zmq_connect(socket, address));
	check(zmq_recv(monitor, &event, sizeof(event), 0));
	puts(event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED ? "admitted" : "denied");
	return 0;
}

/* A STREAM socket gives a connection's id and then its bytes, which are none when it opens. */
static int read_stream(void *stream, char *id, size_t *id_size)
{
	*id_size = (size_t)check(zmq_recv(stream, id, sizeof(route), 0));
	return check(zmq_recv(stream, message, sizeof(message), 0));
}

static int tap(const char *address, const char *to, const char *path)
{
	zmq_pollitem_t ends[] = { { open_socket(ZMQ_STREAM), .events = ZMQ_POLLIN },
				  { open_socket(ZMQ_STREAM), .events = ZMQ_POLLIN } };
	FILE *file = fopen(path, "we");
	char ids[2][sizeof(route)];
	size_t sizes[2];

	check(zmq_bind(ends[0].socket, address));
	read_stream(ends[0].socket, ids[0], &sizes[0]);
	check(zmq_connect(ends[1].socket, to));
	read_stream(ends[1].socket, ids[1], &sizes[1]);
	for (int size = 1; file && size;) {
		int from;

		check(zmq_poll(ends, 2, PATIENCE_MS));
		from = !ends[0].revents;
		size = read_stream(ends[from].socket, ids[from], &sizes[from]);
		fwrite(message, 1, from ? (size_t)size : 0, file);
		zmq_send(ends[!from].socket, ids[!from], sizes[!from], ZMQ_SNDMORE);
		zmq_send(ends[!from].socket, message, (size_t)size, 0);
	}
	return !file || fclose(file);
}

int main(int argc, char **argv)
{
	fault = argc > 3 ? argv[3] : "";
	if (argc >= 3 && !strcmp(argv[1], "frames"))
		return read_ring(argv[2], NULL, strtoul(fault, NULL, 10));
	if (argc == 4 && !strcmp(argv[1], "header"))
		return read_ring(argv[2], argv[3], 0);
	context = zmq_ctx_new();
	if (argc == 4 && !strcmp(argv[1], "sender"))
		return be_sender(argv[2]);
	if (argc == 4 && !strcmp(argv[1], "receiver"))
		return pester(argv[2]);
	if (argc == 4 && !strcmp(argv[1], "stranger"))
		return be_stranger(argv[2], argv[3]);
	if (argc == 5 && !strcmp(argv[1], "tap"))
		return tap(argv[2], argv[3], argv[4]);
	errx(2, "wrong arguments; see the top of tests/network/peer.c");
}
