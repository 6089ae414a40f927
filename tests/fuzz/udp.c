/* SPDX-License-Identifier: MIT */
/* The name of a udp:// source, and what its socket receives. */
#include "support/packets.h"
#include "support/receiver.h"
#include "target.h"

#define PAYLOAD 8
#define PACKETS_MAX 5000

static struct receiver receiver;
static uint64_t sent, delivered, lost;

static void put(const char *datagram, size_t size)
{
	receiver_put(&receiver, datagram, size);
}

static void count(const struct pb_stream_piece *piece, const char *data)
{
	size_t payload = receiver.format.payload;

	(void)data;
	holds(piece->size <= receiver.slots * payload);
	holds(piece->size % payload == 0 && piece->missing % payload == 0);
	holds(piece->missing || !piece->is_estimate);
	delivered += piece->size / payload;
	lost += piece->missing / payload;
}

/* Whatever format is accepted, packets in sequence come through. */
static void parse_source(const char *text)
{
	struct pb_udp_spec spec;
	struct sender sender = { .send = put };

	if (!ACCEPTS(pb_udp_spec_parse(&spec, text)))
		return;
	holds(strnlen(spec.zone, sizeof(spec.zone)) < sizeof(spec.zone));
	sender.format = spec.format;
	receiver = (struct receiver){ spec.format, 3, .take = count };
	delivered = lost = 0;
	receiver_open(&receiver);
	sender_obey(&sender, "0-19");
	receiver_close(&receiver);

	/* Fields may overlap, and the sender then spoils one with another. */
	if (!spec.format.major.size && !spec.format.match.field.size)
		holds(delivered == 20 && !lost);
}

const struct target udp_source_target = {
	"udp_source",
	parse_source,
	.seeds =
		(const struct seed[]){
			SEED("10.0.0.1:4000,payload=1K,header=8,seq=0:64:be"),
			SEED("[ff02::1%eth0]:0x10,payload=1,header=4,seq=1:4:be,step=2"),
			SEED("239.1.2.3:1,payload=80,header=32,seq=4:24:le,major=0:30:le,"
			     "per_major=25600,match=14:0x03ff:2"),
			SEED("[::]:9,payload=8,header=48,seq=12:32:le,major=0:64:le,per_major=128"),
			{ 0 },
		},
};

/* A payload is a serial number and its complement, so a torn, stale or doubled one shows. */
static bool seen[PACKETS_MAX], overflowed;

static void check(const struct pb_stream_piece *piece, const char *data)
{
	count(piece, data);
	for (size_t at = 0; at < piece->size; at += PAYLOAD) {
		uint32_t words[2];

		memcpy(words, data + at, PAYLOAD);
		holds(words[0] == ~words[1] && words[0] < sent && !seen[words[0]]);
		seen[words[0]] = true;
	}
}

static void put_numbered(const char *header, size_t size)
{
	uint32_t words[2] = { (uint32_t)sent, ~(uint32_t)sent };
	char datagram[UINT8_MAX];

	if (sent == PACKETS_MAX)
		return;
	seen[sent++] = false;
	memcpy(datagram, header, receiver.format.header);
	memcpy(datagram + receiver.format.header, words, PAYLOAD);
	put(datagram, size);
}

/* Returns how many of the @size bytes at @rest it has used. */
static size_t act(struct sender *sender, char verb, uint8_t value, const char *rest, size_t size)
{
	char header[8] = { 0 };

	switch (verb % 8) {
	case 0: /* any header */
		memcpy(header, rest, MIN(size, sizeof(header)));
		put_numbered(header, value & 1 ? value % 32 : sizeof(header) + PAYLOAD);
		return MIN(size, sizeof(header));
	case 1: /* a run */
		for (; value; value--, sender->origin_number += sender->format.step)
			send_packet(sender, 0);
		break;
	case 2:
		sender->origin_number += (uint64_t)(int8_t)value * sender->format.step;
		break;
	case 3:
		sender->origin_number ^= UINT64_C(1) << value % 64;
		break;
	case 4:
		sender->origin_number = value;
		break;
	case 5:
		receiver_idle(&receiver, value * UINT64_C(10000000));
		break;
	case 6:
		receiver.drops += (uint32_t)(value / 32 + 1) << value % 32;
		overflowed = true;
		break;
	default:
		receiver.is_merged = value & 1;
	}
	return 0;
}

/* The first two bytes choose the format and the batch. Each pair after them is an event. */
static void receive(const void *data, size_t size)
{
	static const char *const formats[] = {
		"seq=0:64:be",
		"seq=0:16:le",
		"seq=1:4:be",
		"seq=0:3:le",
		"seq=0:12:be,step=7",
		"seq=0:64:le,step=0xffffffff",
		"seq=4:24:le,major=0:30:le,per_major=100,match=7:0x80:0",
		"seq=0:8:le,major=0:64:be,per_major=255",
	};
	struct sender sender = { .send = put_numbered };
	const char *bytes = data;
	struct pb_ignored ignored;
	struct pb_udp_spec spec;
	char source[200];

	if (size < 2)
		return;
	snprintf(source, sizeof(source), "127.0.0.1:1,payload=%d,header=8,%s", PAYLOAD,
		 formats[(uint8_t)bytes[0] % ARRAY_SIZE(formats)]);
	holds(!pb_udp_spec_parse(&spec, source));
	sender.format = spec.format;
	receiver = (struct receiver){ spec.format, 1 + (uint8_t)bytes[1] % RECEIVER_SLOTS_MAX,
				      .take = check };
	sent = delivered = lost = 0;
	overflowed = false;
	receiver_open(&receiver);
	for (size_t at = 2; at + 2 <= size; at += 2)
		at += act(&sender, bytes[at] & 0x7f, (uint8_t)bytes[at + 1], bytes + at + 2,
			  size - at - 2);
	ignored = receiver_close(&receiver);

	/* Each datagram is delivered or counted, and loss is no more than a link could have
	 * carried. */
	holds(sent == delivered + ignored.misfit + ignored.unmatched + ignored.repeated +
			      ignored.late + ignored.stray);
	holds(overflowed || lost <= sent * (receiver.now_ns + 1000000000));
}

const struct target udp_packets_target = {
	"udp_packets",
	.bytes = receive,
	.seeds =
		(const struct seed[]){
			SEED("\0\7\1\40\2\3\1\20\2\355\1\2\2\100\1\377\5\100\3\50\1\30\4\0\1\40"),
			SEED("\1\77\1\50\6\20\3\17\1\1\0\0abcdefgh\1\40\7\1\1\10\7\0\6\3"),
			SEED("\2\0\1\11\2\5\1\11\2\377\1\3\6\4\1\11\5\77\2\2\1\1"),
			SEED("\3\2\1\11\2\1\1\1\2\376\1\1\0\7abcdefgh\4\3\1\7"),
			SEED("\4\5\1\377\1\377\2\177\1\1\2\200\1\377\3\0\1\30"),
			SEED("\6\20\4\140\1\40\3\36\1\40\0\0\377\377\377\377\377\377\377\177\1\5"),
			{ 0 },
		},
};
