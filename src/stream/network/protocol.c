/* SPDX-License-Identifier: MIT */
/* The layout of a head: 64-bit little-endian words, then its text, its pieces and its data. */
#include "stream/network/protocol.h"

#include <endian.h>

#define MAGIC UINT64_C(0x0066756273796870) /* "physbuf" */

static char *put_words(char *to, const void *words, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)words + at, sizeof(word));
		word = htole64(word);
		memcpy(to + at, &word, sizeof(word));
	}
	return to + size;
}

/* The swap is its own inverse. */
static const char *get_words(void *words, const char *from, size_t size)
{
	put_words(words, from, size);
	return from + size;
}

static size_t pieces_size(const struct pb_net_head *head)
{
	return head->type == PB_NET_BATCH ?
		       (size_t)head->batch.count * sizeof(struct pb_net_piece) :
		       0;
}

size_t pb_net_encoded_size(const struct pb_net_head *head)
{
	return PB_NET_FIXED_SIZE + head->text_size + pieces_size(head) +
	       (head->data ? (size_t)head->batch.size : 0);
}

void pb_net_encode(void *message, const struct pb_net_head *head)
{
	const uint64_t start[] = { MAGIC, PB_NET_VERSION, head->type, head->text_size };
	char *to = put_words(message, start, sizeof(start));

	to = put_words(to, head->arguments, sizeof(head->arguments));
	if (head->text_size)
		to = mempcpy(to, head->text, head->text_size);
	to = put_words(to, head->pieces, pieces_size(head));
	if (head->data)
		memcpy(to, head->data, (size_t)head->batch.size);
}

static int check_version(const char *message, size_t size)
{
	uint64_t words[2] = { 0 };

	if (size >= sizeof(words))
		get_words(words, message, sizeof(words));
	if (words[0] != MAGIC)
		return pb_net_malformed("a message of another protocol");
	if (words[1] != PB_NET_VERSION)
		return pb_fail(-EPROTONOSUPPORT,
			       "the peer speaks version %" PRIu64 " of the protocol, and this is "
			       "version %d; use the same release of physbuf at both ends",
			       words[1], PB_NET_VERSION);
	return 0;
}

int pb_net_decode(struct pb_net_head *head, const void *message, size_t size)
{
	uint64_t start[4];
	int ret = check_version(message, size);

	if (ret)
		return ret;
	if (size < PB_NET_FIXED_SIZE)
		return pb_net_malformed("a message that is too short");
	*head = (struct pb_net_head){ 0 };
	head->text = get_words(head->arguments, get_words(start, message, sizeof(start)),
			       sizeof(head->arguments));
	head->type = start[2];
	size -= PB_NET_FIXED_SIZE;

	if (start[3] > MIN(size, PB_NET_TEXT_MAX) || memchr(head->text, 0, (size_t)start[3]))
		return pb_net_malformed("a text that is too long, or has a NUL");
	head->text_size = (size_t)start[3];
	head->pieces = head->text + head->text_size;
	size -= head->text_size;

	if (head->type == PB_NET_BATCH &&
	    (head->batch.count > PB_NET_PIECES_MAX || pieces_size(head) > size))
		return pb_net_malformed("too many pieces");
	size -= pieces_size(head);
	if (size && (head->type != PB_NET_BATCH || size != head->batch.size))
		return pb_net_malformed("a message of the wrong size");
	head->data = size ? (const char *)head->pieces + pieces_size(head) : NULL;
	return 0;
}

struct pb_net_piece pb_net_piece_at(const struct pb_net_head *head, size_t i)
{
	struct pb_net_piece piece;

	get_words(&piece, (const char *)head->pieces + i * sizeof(piece), sizeof(piece));
	return piece;
}
