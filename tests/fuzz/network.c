/* SPDX-License-Identifier: MIT */
/* What a sender or a receiver gets from its peer. */
#include "stream/network/protocol.h"
#include "target.h"

static const char *const texts[] = {
	"datatype=ci16_le\ngain=1\nshape=3\n",
	"datatype=ci16_le\nstart_time=2026-03-01T12:00:00Z\n",
	"datatype=ri12_le\nshape=2x2",
	"channels=2000000000",
};

struct account {
	struct pb_decoder decoder;
	uint64_t total; /* of the data and the gaps */
	uint64_t delivered;
};

static void take_pieces(struct account *account)
{
	struct pb_decoder *decoder = &account->decoder;
	uint64_t size = 0, frame = 0;
	struct pb_stream_piece piece;
	int ret;

	while ((ret = pb_decoder_next(decoder, &piece)) > 0) {
		holds(piece.offset == size ||
		      (decoder->framing == PB_NET_BYTES && piece.offset - size <= piece.missing));
		/* Each byte keeps its place in its record. */
		holds(decoder->framing != PB_NET_BYTES || !piece.size ||
		      (decoder->head.batch.inside + piece.offset) % decoder->header->record_size ==
			      account->delivered % decoder->header->record_size);
		account->delivered += piece.size;
		holds((piece.size | piece.missing | piece.hole) <= INT64_MAX);
		holds((piece.size + piece.missing + piece.hole) % decoder->header->sample_size ==
		      0);
		holds(!frame || !(piece.missing || piece.hole));
		holds(decoder->framing == PB_NET_BYTES ||
		      frame + piece.size <= decoder->largest_frame);
		holds(!piece.update || strchr(piece.update, '='));
		frame = piece.is_partial ? frame + piece.size : 0;
		size = piece.offset + piece.size;
		account->total += piece.size + piece.missing + piece.hole;
	}
	holds(size <= pb_decoder_largest_batch(decoder));
	holds(ret || (!frame &&
		      size == (decoder->head.type == PB_NET_BATCH ? decoder->head.batch.size : 0)));
	holds(decoder->framing == PB_NET_DEALT_FRAMES || account->total <= decoder->offset);
}

/* A message has exactly its own memory, so that a sanitizer sees a read past it. */
static bool take(struct account *account, const void *data, size_t size)
{
	void *message = memcpy(malloc(MAX(size, 1)), data, size);
	bool ok = ACCEPTS(pb_decoder_take(&account->decoder, message, size));

	if (ok) {
		account->decoder.largest_frame = MIN(account->decoder.largest_frame, GIB);
		take_pieces(account);
	}
	free(message);
	return ok;
}

/* Raw bytes, as the first message of a session and as a later one. */
static void decode(const void *data, size_t size)
{
	const struct pb_net_head head = { PB_NET_WELCOME, .welcome.parts = 1 };
	struct account first = { 0 }, later = { 0 };
	char welcome[PB_NET_FIXED_SIZE];

	pb_net_encode(welcome, &head);
	take(&first, data, size);
	holds(take(&later, welcome, sizeof(welcome)));
	take(&later, data, size);
	pb_decoder_free(&first.decoder);
	pb_decoder_free(&later.decoder);
}

/* One byte gives a word, most often a small one, and otherwise one near a power of two. */
static uint64_t word_of(uint8_t byte)
{
	return byte < 128 ? byte : (UINT64_C(1) << (byte & 63)) - (byte & 64 ? 4 : 0);
}

/* Sessions of well-formed messages, with any numbers. A type of 0 breaks the session. */
static void converse(const void *data, size_t size)
{
	static char message[PB_NET_FIXED_SIZE + 4 * (sizeof(struct pb_net_piece) + 64)];
	const uint8_t *at = data, *end = at + size;
	struct account account = { 0 };

	for (bool ok = true; ok && end - at > PB_NET_ARGUMENTS;) {
		struct pb_net_piece pieces[3] = { 0 };
		struct pb_net_head head = { *at & 7, .pieces = pieces };

		head.text = texts[*at >> 3 & 3];
		head.text_size = *at++ & 32 ? strlen(head.text) : 0;
		if (!head.type) {
			pb_decoder_restart(&account.decoder);
			continue;
		}
		for (size_t i = 0; i < PB_NET_ARGUMENTS; i++)
			head.arguments[i] = word_of(*at++);
		if (head.type == PB_NET_BATCH)
			head.batch.count %= ARRAY_SIZE(pieces) + 1;
		for (size_t i = 0;
		     head.type == PB_NET_BATCH && i < head.batch.count && end - at >= 5;
		     i++, at += 5)
			pieces[i] = (struct pb_net_piece){ word_of(at[0]), word_of(at[1]),
							   word_of(at[2]), word_of(at[3]),
							   .flags = at[4] };
		pieces[0].text_size = head.text_size;
		pb_net_encode(message, &head);
		ok = take(&account, message, pb_net_encoded_size(&head));
	}
	pb_decoder_free(&account.decoder);
}

#define WORD(byte) byte "\0\0\0\0\0\0\0"
#define START(type, text_size) "physbuf\0" WORD("\1") WORD(type) WORD(text_size)
#define Z WORD("\0")

const struct target net_message_target = {
	"net_message",
	.bytes = decode,
	.seeds =
		(const struct seed[]){
			SEED(START("\4", "\4") Z Z Z Z Z Z WORD("\1") "a=b\n"),
			SEED(START("\5", "\4") WORD("\10") Z WORD("\1") WORD("\2") Z Z Z WORD("\11")
				     WORD("\2") WORD("\1") Z Z Z WORD("\5") WORD("\4") "a=c\nxy"),
			SEED(START("\6", "\0") WORD("\7") Z Z WORD("\1") Z Z Z),
			SEED(START("\3", "\0") WORD("\2") WORD("\4") Z Z Z Z Z),
			{ 0 },
		},
};

const struct target net_sessions_target = {
	"net_sessions",
	.bytes = converse,
	.seeds =
		(const struct seed[]){
			SEED("\44\0\0\1\1\0\0\1"
			     "\55\0\0\2\14\0\0\0\4\4\4\0\5\10\10\0\0\0"
			     "\0\4\0\0\1\2\0\0\1"
			     "\45\100\1\1\4\0\0\0\104\4\0\4\4"
			     "\6\140\0\0\0\0\0\0"),
			SEED("\44\10\10\1\1\2\100\4"
			     "\5\10\0\2\14\0\0\0\10\4\0\0\2\14\10\0\0\0"
			     "\0\4\0\0\1\2\2\100\4"
			     "\5\4\0\1\4\0\0\0\160\4\0\0\0"
			     "\6\10\0\170\0\0\0\0"),
			{ 0 },
		},
};
