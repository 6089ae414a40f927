/* SPDX-License-Identifier: MIT */
/*
 * The source of "physbuf receive". It describes a batch only once all of its data has arrived, so a
 * read never waits, and a broken link never leaves half a frame.
 */
#include "stream/network/transport.h"

#define RESUME_REPORT_SECONDS 60

struct receiver {
	struct pb_receive *job;
	struct pb_session *session;
	struct pb_decoder decoder;
	uint64_t ticked_ns, denied_ns;

	/* A head, and the messages that have its data. */
	enum {
		AWAITING_HEAD,
		AWAITING_DATA,
		DESCRIBING,
		DESCRIBED
	} state;
	zmq_msg_t head, *data;
	size_t count, capacity;
};

static uint64_t awaited_size(const struct receiver *receiver)
{
	const struct pb_net_head *head = &receiver->decoder.head;
	uint64_t size = head->type == PB_NET_BATCH && !head->data ? head->batch.size : 0;

	return size - MIN(size, (uint64_t)receiver->count * PB_NET_DATA_MAX);
}

static void drop_batch(struct receiver *receiver)
{
	while (receiver->count)
		pb_zmq.msg_close(&receiver->data[--receiver->count]);
	receiver->state = AWAITING_HEAD;
}

/* No message is in the array while it grows. */
static int expect_data(struct receiver *receiver)
{
	size_t count = (size_t)pb_div_up(awaited_size(receiver), PB_NET_DATA_MAX);

	if (count > receiver->capacity) {
		free(receiver->data);
		receiver->data = calloc(count, sizeof(*receiver->data));
		receiver->capacity = receiver->data ? count : 0;
		if (!receiver->data)
			return pb_fail(-ENOMEM, "out of memory for a frame's messages");
	}
	if (count)
		pb_session_repeat_turn(receiver->session);
	receiver->state = AWAITING_DATA;
	return 0;
}

static int receive_head(struct receiver *receiver)
{
	zmq_msg_t *head = &receiver->head;
	int ret = pb_session_receive(receiver->session, head);

	ret = ret   ?:
		      pb_decoder_take(&receiver->decoder, pb_zmq.msg_data(head),
				      pb_zmq.msg_size(head));
	if (!ret && receiver->job->is_cut_off) {
		receiver->job->net.warn("connected to %s again", receiver->job->net.address);
		receiver->job->is_cut_off = false;
	}
	return ret ?: expect_data(receiver);
}

static int receive_data(struct receiver *receiver)
{
	size_t size = (size_t)MIN(awaited_size(receiver), PB_NET_DATA_MAX);
	zmq_msg_t *message = &receiver->data[receiver->count];
	int ret;

	pb_zmq.msg_init(message);
	ret = pb_session_receive(receiver->session, message);
	if (!ret && pb_zmq.msg_size(message) != size)
		ret = pb_net_malformed("data of the wrong size");
	if (ret)
		pb_zmq.msg_close(message);
	else
		receiver->count++;
	return ret;
}

/* Once there is a ring, its readers should outlast a sender that was restarted by mistake. */
static int reconnect(struct receiver *receiver, int cause)
{
	const struct pb_net_options *net = &receiver->job->net;
	struct pb_decoder *decoder = &receiver->decoder;

	if (cause == -EACCES && !decoder->header)
		return cause;
	if (cause == -EACCES && (!receiver->denied_ns ||
				 pb_seconds_since(receiver->denied_ns) > RESUME_REPORT_SECONDS)) {
		receiver->denied_ns = pb_now_ns();
		net->warn("%s", physbuf_error());
	} else if (decoder->is_welcome) {
		net->warn("the connection to %s broke; trying again until it is back",
			  net->address);
	}
	receiver->job->is_cut_off = decoder->header;
	drop_batch(receiver);
	pb_decoder_restart(decoder);
	return pb_session_restart(receiver->session, decoder->stream, decoder->index) ?: -EAGAIN;
}

static int tick(struct pb_input *input)
{
	struct receiver *receiver = input->state;

	/* The pump lowers an unknown limit to what its ring holds. */
	receiver->decoder.largest_frame = input->largest_frame;
	if (!pb_poll_due(&receiver->ticked_ns))
		return 0;
	return pb_session_tick(receiver->session, pb_decoder_largest_batch(&receiver->decoder));
}

/* Returns 0 once a head and all of its data are here, and -EAGAIN after a wait in vain. */
static int receive_batch(struct pb_input *input)
{
	struct receiver *receiver = input->state;
	int ret = tick(input);

	if (!ret && receiver->state == AWAITING_HEAD)
		ret = receive_head(receiver);
	while (!ret && awaited_size(receiver))
		ret = receive_data(receiver);
	if (ret == -ECONNRESET || ret == -EACCES)
		return reconnect(receiver, ret);
	if (!ret)
		receiver->state = DESCRIBING;
	else if (ret == -ETIMEDOUT && receiver->state == AWAITING_HEAD)
		pb_session_ack(receiver->session, true);
	return ret == -ETIMEDOUT ? -EAGAIN : ret;
}

static int open_input(struct pb_input *input)
{
	struct pb_receive *job = container_of(input, struct pb_receive, pump.input);
	struct receiver *receiver = input->state = calloc(1, sizeof(*receiver));
	int ret;

	if (!receiver)
		return pb_fail(-ENOMEM, "out of memory for a receiver");
	ret = pb_stop_catch(true) ?: pb_session_open(&receiver->session, job);
	if (ret)
		return ret;
	receiver->job = job;
	pb_zmq.msg_init(&receiver->head);
	ret = pb_session_restart(receiver->session, 0, 0) ?: -EAGAIN;
	while (ret == -EAGAIN && !pb_stop.signal) {
		job->pump.progress("waiting for a stream from %s", job->net.address);
		ret = receive_batch(input);
	}
	if (ret == -EAGAIN)
		return pb_fail(-EINTR, "interrupted before %s had a stream", job->net.address);
	if (ret)
		return ret;
	input->size = PB_SIZE_UNKNOWN;
	input->has_frames = receiver->decoder.framing != PB_NET_BYTES;
	input->largest_frame = receiver->decoder.largest_frame;
	return physbuf_header_parse(&input->header, receiver->decoder.header->text);
}

static int next(struct pb_input *input, struct pb_stream_piece *piece)
{
	struct receiver *receiver = input->state;
	uint64_t type = receiver->decoder.head.type;
	int ret;

	if (receiver->state == DESCRIBED) {
		drop_batch(receiver);
		pb_session_ack(receiver->session, type != PB_NET_BATCH);
		if (type == PB_NET_END)
			return pb_decoder_outcome(&receiver->decoder);
	}
	ret = receiver->state == DESCRIBING ? 0 : receive_batch(input);
	ret = ret ?: pb_decoder_next(&receiver->decoder, piece);
	if (ret)
		return ret;
	receiver->state = DESCRIBED;
	return -EAGAIN;
}

static int read_data(struct pb_input *input, void *data, size_t *size, uint64_t offset)
{
	struct receiver *receiver = input->state;
	const char *in_head = receiver->decoder.head.data;
	int ret = 0;

	if (in_head)
		return physbuf_copy(data, in_head + offset, *size);
	for (size_t done = 0, part; !ret && done < *size; done += part) {
		size_t at = (size_t)offset + done, skip = at % PB_NET_DATA_MAX;
		const char *from = pb_zmq.msg_data(&receiver->data[at / PB_NET_DATA_MAX]);

		part = MIN(*size - done, PB_NET_DATA_MAX - skip);
		ret = physbuf_copy((char *)data + done, from + skip, part);
	}
	return ret;
}

static void close_input(struct pb_input *input)
{
	struct receiver *receiver = input->state;

	if (!receiver)
		return;
	if (receiver->state == DESCRIBED)
		pb_session_ack(receiver->session, true);
	drop_batch(receiver);
	if (receiver->job)
		pb_zmq.msg_close(&receiver->head);
	pb_session_close(receiver->session);
	pb_decoder_free(&receiver->decoder);
	free(receiver->data);
	free(receiver);
}

const struct pb_stream_source pb_network_source = {
	.has_threads = true,
	.open = open_input,
	.next = next,
	.read = read_data,
	.tick = tick,
	.close = close_input,
};
