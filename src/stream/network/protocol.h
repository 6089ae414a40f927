/* SPDX-License-Identifier: MIT */
/*
 * The messages of physbuf-network(7), and a receiver's account of them. Nothing here makes a system
 * call, or trusts a number that came from a peer.
 */
#pragma once

#include "stream/pump.h"
#include "stream/time_base.h"

#define PB_NET_VERSION 1
#define PB_NET_CONNECTIONS_MAX 32
#define PB_NET_PARTS_MAX 64
#define PB_NET_NO_PART PB_NET_PARTS_MAX

#define PB_NET_DATA_MAX (4 * MIB)    /* in a message; in a batch too, unless one frame is larger */
#define PB_NET_PIECES_MAX 1024	     /* in a batch */
#define PB_NET_TEXT_MAX MIB	     /* of all its pieces */
#define PB_NET_FRAME_MAX (256 * MIB) /* the most that a sender's word makes a receiver allocate */
#define PB_NET_POSITION_MAX (UINT64_C(1) << 62)

#define PB_NET_ARGUMENTS 7
#define PB_NET_FIXED_SIZE (8 * (4 + PB_NET_ARGUMENTS)) /* the start of every head */

enum pb_net_type {
	PB_NET_HELLO = 1,
	PB_NET_ACK,
	PB_NET_REJECT,
	PB_NET_WELCOME,
	PB_NET_BATCH,
	PB_NET_END,
};

enum pb_net_reason {
	PB_NET_WRONG_VERSION = 1,
	PB_NET_WRONG_PART,
	PB_NET_WRONG_STREAM,
	PB_NET_FULL,
	PB_NET_MALFORMED,
};

enum pb_net_status {
	PB_NET_FINISHED,
	PB_NET_WRITER_DIED,
	PB_NET_SENDER_FAILED,
};

enum pb_net_framing {
	PB_NET_BYTES,
	PB_NET_FRAMES,
	PB_NET_DEALT_FRAMES, /* of --scatter. Only this run of the sender knows each part's share */
};

enum pb_net_flag {
	PB_NET_ESTIMATE = 1,  /* the size of its gap may be only an estimate */
	PB_NET_PARTIAL = 2,   /* the next piece is more of the same frame */
	PB_NET_SETS_TIME = 4, /* its header's start_time, or the lack of one, applies anew */
};

/*
 * An index counts all the bytes that the device produced. An offset counts those of one part, and
 * so is the same without --scatter. Both include gaps.
 */
struct pb_net_piece {
	uint64_t index; /* of its first byte */
	uint64_t size, missing, hole, time_ns, tag, flags;
	uint64_t text_size; /* of all the header in force at that byte, or 0 for no change */
};

struct pb_net_head {
	uint64_t type;
	union {
		uint64_t arguments[PB_NET_ARGUMENTS];
		struct {
			uint64_t session, connection, connections, is_lossy, part;
			uint64_t stream, resume; /* the index to go on from; both 0 at first */
		} hello;
		struct {
			uint64_t cost; /* of all that the session has consumed */
			uint64_t load; /* as a percentage; see load.h */
		} ack;
		struct {
			uint64_t reason, parts;
		} reject;
		struct {
			uint64_t offset, index, stream, run, framing, largest_frame, parts;
		} welcome;
		struct {
			uint64_t offset;    /* where its first piece's gap starts */
			uint64_t estimates; /* gaps of estimated size before that, in this run */
			uint64_t count, size;
			uint64_t inside; /* bytes of its first record in earlier batches */
		} batch;
		struct {
			uint64_t offset, estimates; /* as in a batch */
			uint64_t index, status;
		} end;
	};

	/* What follows in the message. A batch's data is all there, or all in later messages. */
	const char *text; /* with no NUL at its end */
	size_t text_size;
	const void *pieces; /* struct pb_net_piece to encode; see pb_net_piece_at() once decoded */
	const void *data;
};

#define PB_NET_MESSAGE_MAX                                                                       \
	(PB_NET_FIXED_SIZE + PB_NET_TEXT_MAX + PB_NET_PIECES_MAX * sizeof(struct pb_net_piece) + \
	 PB_NET_DATA_MAX)

/* What a message takes of a session's window. Small ones count for more, to bound their number. */
static inline uint64_t pb_net_cost(size_t size)
{
	return MAX(size, 4 * KIB);
}

/* A sender starts a batch only while less than this is unacknowledged. */
static inline uint64_t pb_net_window(uint64_t connections)
{
	return (2 * connections + 4) * PB_NET_DATA_MAX;
}

size_t pb_net_encoded_size(const struct pb_net_head *head);
void pb_net_encode(void *message, const struct pb_net_head *head);

/*
 * pb_net_decode() - Point @head into @message, having checked that its sizes add up.
 *
 * Return: 0; -EPROTONOSUPPORT for another version; -EPROTO.
 */
int pb_net_decode(struct pb_net_head *head, const void *message, size_t size);

struct pb_net_piece pb_net_piece_at(const struct pb_net_head *head, size_t i);

#define pb_net_malformed(what) \
	pb_fail(-EPROTO, "the peer sent %s; check that physbuf is what uses that address", what)

/* Turns the heads of any number of sessions into the pieces of one stream. It starts as { 0 }. */
struct pb_decoder {
	/* The first welcome sets these. The caller may lower or set @largest_frame. */
	struct physbuf_header *header; /* in force; NULL until then */
	enum pb_net_framing framing;
	uint64_t largest_frame; /* PB_SIZE_UNKNOWN if the sender gave no limit that is trusted */
	uint64_t stream, parts;

	uint64_t offset, index; /* up to which all is delivered or counted */
	uint64_t run, estimates;
	bool is_welcome;     /* in this session */
	bool is_provisional; /* @offset is only the welcome's; the first batch may start earlier */
	bool is_new_run;
	uint64_t inside; /* bytes of an unfinished record that were delivered */

	bool has_start_time;
	bool owes_time; /* @time was set, and no byte has been delivered since */
	struct pb_time_base time;

	/* The latest head, and what is left of it. */
	struct pb_net_head head;
	size_t next, count;
	uint64_t data_offset;
	size_t text_offset;
	struct pb_strbuf update;
};

/* pb_decoder_restart() - Forget the latest head, if no piece was taken, and expect a welcome. */
void pb_decoder_restart(struct pb_decoder *decoder);

/*
 * pb_decoder_take() - Check a head, which must stay in memory until its pieces have been taken.
 *
 * A rejection is an error, with the sender's reason as its message.
 */
int pb_decoder_take(struct pb_decoder *decoder, const void *message, size_t size);

/*
 * pb_decoder_next() - Describe the head's next piece. Its offset is in the batch's data.
 *
 * Return: 1; 0 if the head has no more; -EINVAL for a header that is not valid.
 */
int pb_decoder_next(struct pb_decoder *decoder, struct pb_stream_piece *piece);

/* pb_decoder_largest_batch() - The most data that it accepts in one. */
uint64_t pb_decoder_largest_batch(const struct pb_decoder *decoder);

/* pb_decoder_outcome() - After an end: 0 if the stream was finished, or else why it was not. */
int pb_decoder_outcome(const struct pb_decoder *decoder);

void pb_decoder_free(struct pb_decoder *decoder);
