/* SPDX-License-Identifier: MIT */
/*
 * The live source udp://. udp_spec.c parses its name, udp_socket.c receives datagrams, and
 * sequencer.c makes a stream of them. Only udp_socket.c makes system calls.
 */
#pragma once

#include <net/if.h>
#include <netinet/in.h>

#include "stream/pump.h"

#define PB_UDP_PREFIX "udp://"
#define PB_DATAGRAM_MAX 65527 /* over IPv6; IPv4 carries 20 bytes less */

/* The bits of @mask in the integer of @size bytes at @offset of a packet's header. */
struct pb_packet_field {
	size_t offset, size; /* @size is 0 if there is no such field */
	uint64_t mask;
	bool big_endian;
};

struct pb_packet_match {
	struct pb_packet_field field;
	uint64_t value;
};

struct pb_packet_format {
	size_t header, payload;
	struct pb_packet_field seq, major;
	struct pb_packet_match match;
	uint64_t step, per_major;
	uint64_t last; /* the highest sequence number, after which comes 0 */
};

struct pb_udp_spec {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address;
	char zone[IF_NAMESIZE]; /* the interface after the '%' of an IPv6 address, or "" */
	struct pb_packet_format format;
};

/* pb_udp_spec_parse() - Parse and check @text, which is what follows PB_UDP_PREFIX. */
int pb_udp_spec_parse(struct pb_udp_spec *spec, const char *text);

/* The sequencer */

#define PB_REORDER_WINDOW 256		  /* packets, or a quarter of a counter's period */
#define PB_REORDER_NS UINT64_C(500000000) /* the longest wait for a late packet */
#define PB_PROBATION 16			  /* packets that confirm a new numbering */

struct pb_datagram {
	size_t size;	     /* as it was sent */
	const char *header;  /* has as much of the header as @size covers */
	const char *payload; /* read only if @size is right */
	uint64_t time_ns;
	uint32_t drops; /* the socket's count of dropped messages when this one was queued */
	bool is_merged; /* it came in one message with the datagram before it */

	/* The first payload in the output space that is not added yet, maybe this one; or NULL. */
	const char *unread;
};

/* The datagrams that did not become part of the stream. */
struct pb_ignored {
	uint64_t misfit;    /* of the wrong size, or with seq beyond per_major */
	uint64_t unmatched; /* rejected by match= */
	uint64_t repeated;
	uint64_t late;	/* their places had been counted as lost */
	uint64_t stray; /* with a number that no other packet confirmed */
};

struct pb_sequencer;

/* pb_sequencer_open() - Allocate all that it will need, for up to @batch datagrams a piece. */
int pb_sequencer_open(struct pb_sequencer **sequencer, const struct pb_packet_format *format,
		      size_t batch);
void pb_sequencer_close(struct pb_sequencer *sequencer);

/*
 * pb_sequencer_begin() - Start the zeroed *@piece, in @size bytes at @space.
 *
 * Returns true if what was left over from earlier pieces has made this one. Otherwise the next
 * three calls extend it. A payload that is already at its place in @space is not copied.
 */
bool pb_sequencer_begin(struct pb_sequencer *sequencer, void *space, size_t size,
			struct pb_stream_piece *piece);

void pb_sequencer_add(struct pb_sequencer *sequencer, const struct pb_datagram *datagram);

/* pb_sequencer_expire() - Stop waiting for what is overdue. Call it only with the socket empty. */
void pb_sequencer_expire(struct pb_sequencer *sequencer, uint64_t now_ns);

/* pb_sequencer_finish() - End the stream. @drops is the socket's last count. */
void pb_sequencer_finish(struct pb_sequencer *sequencer, uint32_t drops);

const struct pb_ignored *pb_sequencer_ignored(const struct pb_sequencer *sequencer);

/* pb_sequencer_started() - Whether any packet has become part of the stream. */
bool pb_sequencer_started(const struct pb_sequencer *sequencer);
