/* SPDX-License-Identifier: MIT */
/*
 * A receiver's account of a stream. Each batch says where it starts, so whatever never arrived is
 * the distance from the end of the last one: after a broken link, a new sender or a lossy skip.
 *
 * A gap takes no space in a ring. So if what never arrived began or ended inside a record, the gap
 * is made longer, until it has taken a whole number of records.
 */
#include "stream/network/protocol.h"

static bool is_whole(const struct pb_decoder *decoder, uint64_t size)
{
	return size <= PB_NET_POSITION_MAX && size % decoder->header->sample_size == 0;
}

static int parse_text(struct physbuf_header **header, const char *sent, size_t size)
{
	char *text = strndup(sent, size);
	int ret = text ? physbuf_header_parse(header, text) :
			 pb_fail(-ENOMEM, "out of memory for a stream's header");

	free(text);
	if (ret == -EINVAL)
		pb_set_message("the sender's header is not valid here: %s", physbuf_error());
	return ret;
}

static int take_reject(const struct pb_net_head *head)
{
	switch (head->reject.reason) {
	case PB_NET_WRONG_PART:
		if (!head->reject.parts)
			return pb_fail(-EINVAL, "the sender does not scatter; leave out --part");
		return pb_fail(-EINVAL,
			       "the sender scatters to %" PRIu64 " parts; give --part a number "
			       "from 0 to %" PRIu64,
			       head->reject.parts, head->reject.parts - 1);
	case PB_NET_WRONG_STREAM:
		return pb_fail(-EOWNERDEAD,
			       "the sender now has another ring, or scatters in another way, so "
			       "this stream is over; start receive again for the new one");
	case PB_NET_FULL:
		return pb_fail(-EBUSY, "the sender has all the receivers that it can serve; stop "
				       "one, or start another sender");
	default:
		return pb_fail(-EPROTO, "the sender did not understand this receiver; use the same "
					"release of physbuf at both ends");
	}
}

static int take_first_welcome(struct pb_decoder *decoder, const struct pb_net_head *head)
{
	uint64_t largest = head->welcome.largest_frame;
	int ret;

	if (head->welcome.framing > PB_NET_DEALT_FRAMES || !head->welcome.parts ||
	    head->welcome.parts > PB_NET_PARTS_MAX)
		return pb_net_malformed("an unknown kind of stream");
	ret = parse_text(&decoder->header, head->text, head->text_size);
	if (ret)
		return ret;
	if (decoder->header->sample_size > PB_NET_FRAME_MAX)
		return pb_net_malformed("a header whose samples are larger than 256 MiB");
	if (!is_whole(decoder, head->welcome.offset))
		return pb_net_malformed("a position inside a sample");

	decoder->framing = (enum pb_net_framing)head->welcome.framing;
	if (decoder->framing != PB_NET_BYTES)
		decoder->largest_frame =
			largest && largest <= PB_NET_FRAME_MAX ? largest : PB_SIZE_UNKNOWN;
	decoder->stream = head->welcome.stream;
	decoder->parts = head->welcome.parts;
	decoder->run = head->welcome.run;
	decoder->offset = head->welcome.offset;
	decoder->index = MIN(head->welcome.index, PB_NET_POSITION_MAX);
	decoder->is_provisional = true;
	decoder->has_start_time = physbuf_header_get(decoder->header, "start_time");
	return 0;
}

static int take_welcome(struct pb_decoder *decoder, const struct pb_net_head *head)
{
	decoder->is_welcome = true;
	if (!decoder->header)
		return take_first_welcome(decoder, head);
	if (head->welcome.stream != decoder->stream)
		return pb_net_malformed("another stream than was asked for");
	if (head->welcome.run != decoder->run) {
		decoder->run = head->welcome.run;
		decoder->is_new_run = true;
		decoder->estimates = 0;
	}
	return 0;
}

/* Whether offsets have no meaning until the next piece. */
static bool is_adrift(const struct pb_decoder *decoder)
{
	return decoder->is_new_run && decoder->framing == PB_NET_DEALT_FRAMES;
}

static uint64_t largest_piece(const struct pb_decoder *decoder)
{
	if (decoder->framing != PB_NET_BYTES)
		return MIN(decoder->largest_frame, PB_SIZE_MAX);
	return MAX(MIN(decoder->header->record_size, PB_NET_FRAME_MAX), PB_NET_DATA_MAX);
}

uint64_t pb_decoder_largest_batch(const struct pb_decoder *decoder)
{
	return decoder->header ? MAX(largest_piece(decoder), PB_NET_DATA_MAX) : 0;
}

/* @before is the size of the earlier pieces of its frame. */
static int check_piece(const struct pb_decoder *decoder, const struct pb_net_piece *piece,
		       uint64_t before, bool is_last)
{
	if (!is_whole(decoder, piece->size) || !is_whole(decoder, piece->missing) ||
	    !is_whole(decoder, piece->hole) || piece->index > PB_NET_POSITION_MAX ||
	    piece->text_size > PB_NET_TEXT_MAX)
		return pb_net_malformed("a piece that is out of range, or ends inside a sample");
	if ((before && (piece->missing || piece->hole || !piece->size)) ||
	    (piece->flags & PB_NET_PARTIAL &&
	     (is_last || !piece->size || decoder->framing == PB_NET_BYTES)))
		return pb_net_malformed("a frame that is not whole");
	if (before + piece->size > largest_piece(decoder))
		return pb_fail(-EMSGSIZE,
			       "the sender has a frame or record of %" PRIu64 " bytes, and the "
			       "limit here is %" PRIu64 "; for frames, give --memory a larger size",
			       before + piece->size, largest_piece(decoder));
	return 0;
}

static int take_batch(struct pb_decoder *decoder, const struct pb_net_head *head)
{
	uint64_t offset = head->batch.offset, size = 0, text_size = 0, before = 0;
	size_t count = (size_t)head->batch.count;

	if (!count || !is_whole(decoder, offset) || !is_whole(decoder, head->batch.inside))
		return pb_net_malformed("a batch that is empty, or starts inside a sample");
	for (size_t i = 0; i < count; i++) {
		const struct pb_net_piece piece = pb_net_piece_at(head, i);
		int ret = check_piece(decoder, &piece, before, i + 1 == count);

		if (ret)
			return ret;
		offset += piece.missing + piece.hole;
		if (offset > PB_NET_POSITION_MAX ||
		    (offset < decoder->offset && !decoder->is_provisional && !is_adrift(decoder)))
			return pb_net_malformed("data that goes backwards, or out of range");
		offset += piece.size;
		size += piece.size;
		text_size += piece.text_size;
		before = piece.flags & PB_NET_PARTIAL ? before + piece.size : 0;
	}
	if (size != head->batch.size || size > pb_decoder_largest_batch(decoder) ||
	    text_size != head->text_size)
		return pb_net_malformed("a batch of the wrong size");
	decoder->count = count;
	return 0;
}

static int take_end(struct pb_decoder *decoder, const struct pb_net_head *head)
{
	if (!is_whole(decoder, head->end.offset))
		return pb_net_malformed("an end that is out of range, or inside a sample");
	decoder->count = 1;
	return 0;
}

void pb_decoder_restart(struct pb_decoder *decoder)
{
	decoder->is_welcome = decoder->is_provisional = false;
	decoder->next = decoder->count = 0;
}

int pb_decoder_take(struct pb_decoder *decoder, const void *message, size_t size)
{
	const struct pb_net_head *head = &decoder->head;
	int ret = pb_net_decode(&decoder->head, message, size);

	decoder->next = decoder->count = 0;
	decoder->data_offset = decoder->text_offset = 0;
	if (ret)
		return ret;
	if (head->type == PB_NET_REJECT)
		return take_reject(head);
	if (head->type == PB_NET_WELCOME && !decoder->is_welcome)
		return take_welcome(decoder, head);
	if (head->type == PB_NET_BATCH && decoder->is_welcome)
		return take_batch(decoder, head);
	if (head->type == PB_NET_END && decoder->is_welcome)
		return take_end(decoder, head);
	return pb_net_malformed("a message that is unknown, or out of turn");
}

/* A ring takes a time for that of the next byte it gets, which has @index. */
static void add_time(struct pb_decoder *decoder, uint64_t index)
{
	int64_t time_ns;
	bool is_known = pb_time_at(&decoder->time, decoder->header, index, &time_ns);

	if (is_known || decoder->has_start_time)
		pb_strbuf_addf(&decoder->update, "start_time=%s\n",
			       is_known ? pb_spell_time(decoder->header, time_ns).text : "");
	decoder->has_start_time = is_known;
	decoder->owes_time = false;
}

static int set_header(struct pb_decoder *decoder, const struct pb_net_piece *sent)
{
	struct physbuf_header *next;
	int ret = parse_text(&next, decoder->head.text + decoder->text_offset,
			     (size_t)sent->text_size);

	if (ret)
		return ret;
	if (next->sample_size != decoder->header->sample_size ||
	    next->record_size != decoder->header->record_size) {
		physbuf_header_free(next);
		return pb_net_malformed("a header that changes the size of a sample or a record");
	}
	decoder->text_offset += (size_t)sent->text_size;
	pb_header_compare(&decoder->update, decoder->header, next);
	if (sent->flags & PB_NET_SETS_TIME) {
		decoder->time = pb_start_time(next);
		decoder->time.index = sent->index;
		decoder->owes_time = true;
	}
	physbuf_header_free(decoder->header);
	decoder->header = next;
	return 0;
}

static int describe_update(struct pb_decoder *decoder, struct pb_stream_piece *piece,
			   const struct pb_net_piece *sent)
{
	int ret;

	pb_strbuf_free(&decoder->update);
	ret = sent->text_size ? set_header(decoder, sent) : 0;
	if (!ret && decoder->owes_time && (piece->size || !sent->size))
		add_time(decoder, sent->index + sent->size - piece->size);
	piece->update = decoder->update.data;
	return ret ?: pb_strbuf_check(&decoder->update);
}

static void keep_records_in_place(struct pb_decoder *decoder, struct pb_stream_piece *piece)
{
	uint64_t record = decoder->header->record_size;
	uint64_t place = (decoder->head.batch.inside + piece->offset) % record;
	uint64_t skip = MIN((decoder->inside + record - place) % record, piece->size);

	piece->offset += skip;
	piece->missing += skip;
	piece->size -= skip;
	decoder->inside = (decoder->inside + piece->size) % record;
}

/* Makes the gap of a head's @first piece, which starts at @index, all that follows the last one. */
static void join(struct pb_decoder *decoder, struct pb_stream_piece *first, uint64_t index)
{
	uint64_t offset = decoder->head.batch.offset, estimates = decoder->head.batch.estimates;
	uint64_t start = offset + first->missing + first->hole, gap;

	if (decoder->is_provisional)
		decoder->offset = MIN(decoder->offset, offset);
	gap = start - MIN(start, decoder->offset);
	if (is_adrift(decoder)) {
		gap = pb_round_up((index - MIN(index, decoder->index)) / decoder->parts,
				  decoder->header->sample_size);
		first->is_estimate = gap;
		decoder->offset = start - gap;
	} else {
		first->is_estimate |= offset > decoder->offset && estimates != decoder->estimates;
	}
	first->hole = MIN(first->hole, gap);
	first->missing = gap - first->hole;
	decoder->estimates = estimates;
	decoder->is_provisional = decoder->is_new_run = false;
}

int pb_decoder_next(struct pb_decoder *decoder, struct pb_stream_piece *piece)
{
	bool is_end = decoder->head.type == PB_NET_END;
	struct pb_net_piece sent = { .index = MIN(decoder->head.end.index, PB_NET_POSITION_MAX) };

	if (decoder->next == decoder->count)
		return 0;
	if (!is_end)
		sent = pb_net_piece_at(&decoder->head, decoder->next);
	*piece = (struct pb_stream_piece){ decoder->data_offset,
					   sent.size,
					   (int64_t)sent.time_ns,
					   sent.missing,
					   sent.hole,
					   sent.tag,
					   .is_estimate = sent.flags & PB_NET_ESTIMATE,
					   .is_partial = sent.flags & PB_NET_PARTIAL };
	if (!decoder->next++)
		join(decoder, piece, sent.index);
	decoder->estimates += !!(sent.flags & PB_NET_ESTIMATE);
	decoder->offset += piece->missing + piece->hole + piece->size;
	decoder->index = sent.index + sent.size;
	decoder->data_offset += sent.size;
	decoder->time.is_known &= !piece->is_estimate;
	if (is_end)
		return piece->missing != 0;
	if (decoder->framing == PB_NET_BYTES)
		keep_records_in_place(decoder, piece);
	if (likely(!sent.text_size && !decoder->owes_time))
		return 1;
	return describe_update(decoder, piece, &sent) ?: 1;
}

int pb_decoder_outcome(const struct pb_decoder *decoder)
{
	switch (decoder->head.end.status) {
	case PB_NET_FINISHED:
		return 0;
	case PB_NET_WRITER_DIED:
		return pb_fail(-EOWNERDEAD, "the writer of the sender's ring died; start receive "
					    "again once there is a new one");
	default:
		return pb_fail(-EIO, "the sender failed; see its message for the cause");
	}
}

void pb_decoder_free(struct pb_decoder *decoder)
{
	physbuf_header_free(decoder->header);
	pb_strbuf_free(&decoder->update);
}
