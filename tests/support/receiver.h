/* SPDX-License-Identifier: MIT */
/* Drives the sequencer as its socket does, with each payload in a slot of the piece's space. */
#pragma once

#include "stream/udp/udp.h"

#define RECEIVER_SLOTS_MAX 64

struct receiver {
	/* The caller sets these. */
	struct pb_packet_format format;
	size_t slots; /* the datagrams in a batch */
	void (*take)(const struct pb_stream_piece *piece, const char *data);
	uint64_t now_ns;
	uint32_t drops;
	bool is_merged;

	struct pb_sequencer *sequencer;
	struct pb_stream_piece piece;
	struct pb_datagram batch[RECEIVER_SLOTS_MAX];
	size_t count;
	char *space;
};

/* Hands on all that is ready, and spoils the space, as the next piece would be elsewhere. */
static inline void receiver_next_piece(struct receiver *r)
{
	size_t size = r->slots * r->format.payload;

	do {
		r->take(&r->piece, r->space);
		memset(r->space, 0xee, size);
		r->piece = (struct pb_stream_piece){ 0 };
	} while (pb_sequencer_begin(r->sequencer, r->space, size, &r->piece));
}

static inline void receiver_open(struct receiver *r)
{
	r->space = calloc(r->slots, r->format.payload);
	if (!r->space || pb_sequencer_open(&r->sequencer, &r->format, r->slots))
		abort();
	receiver_next_piece(r);
}

static inline void receiver_add_batch(struct receiver *r)
{
	for (size_t i = 0; i < r->count; i++) {
		pb_sequencer_add(r->sequencer, &r->batch[i]);
		free((void *)r->batch[i].header);
	}
	r->count = 0;
}

/* Each header has an allocation of its own, so that a sanitizer sees a read past a short one. */
static inline void receiver_put(struct receiver *r, const char *datagram, size_t size)
{
	size_t header_size = MIN(size, r->format.header);
	char *header = malloc(MAX(header_size, 1)), *slot = r->space + r->count * r->format.payload;

	if (!header)
		abort();
	memcpy(header, datagram, header_size);
	memcpy(slot, datagram + header_size, MIN(size - header_size, r->format.payload));
	r->batch[r->count++] = (struct pb_datagram){
		size, header, slot, r->now_ns, r->drops, r->is_merged, .unread = slot,
	};
	if (r->count == r->slots) {
		receiver_add_batch(r);
		receiver_next_piece(r);
	}
}

/* The socket stays empty for @ns. */
static inline void receiver_idle(struct receiver *r, uint64_t ns)
{
	receiver_add_batch(r);
	r->now_ns += ns;
	pb_sequencer_expire(r->sequencer, r->now_ns);
	receiver_next_piece(r);
}

static inline struct pb_ignored receiver_close(struct receiver *r)
{
	struct pb_ignored ignored;

	receiver_add_batch(r);
	pb_sequencer_finish(r->sequencer, r->drops);
	receiver_next_piece(r);
	ignored = *pb_sequencer_ignored(r->sequencer);
	pb_sequencer_close(r->sequencer);
	free(r->space);
	return ignored;
}
