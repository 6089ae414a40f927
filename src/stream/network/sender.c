/* SPDX-License-Identifier: MIT */
/*
 * The sink of "physbuf send". It deals pieces out to the batches of their parts; without --scatter
 * there is one part. What is sent cannot be taken back, so a batch waits until the pump confirms
 * it.
 */
#include "stream/network/send_batch.h"
#include "stream/time_base.h"

struct part {
	struct pb_batch *batch; /* that is being filled, or NULL */
	uint64_t offset;	/* at the end of its last piece */
	uint64_t estimates;	/* the sender's count there */
};

struct sender {
	struct pb_send *job;
	struct pb_output *output;
	struct pb_dispatcher dispatcher;
	STAILQ_HEAD(, pb_batch) sealed;

	struct pb_send_buffer *stage; /* which the pump copies into */
	size_t used;

	bool has_begun;
	bool holds_ring; /* until the receivers are there */
	uint64_t index;	 /* at the end of the last piece */
	uint64_t frames, estimates;
	uint64_t record; /* the size that batches are multiples of, or 0 with frames or blocks */
	struct part parts[PB_NET_PARTS_MAX], *open;
	unsigned int count;

	/* The header in force. */
	struct pb_strbuf keys; /* all but start_time */
	struct pb_time_base time;
	struct pb_serials serials;
};

static struct pb_send *job_of(const struct pb_output *output)
{
	return container_of(output, struct pb_send, pump.output);
}

/* The header */

static int list_keys(struct sender *self)
{
	const struct physbuf_header *header = self->output->current;

	pb_strbuf_free(&self->keys);
	for (size_t i = 0; i < header->count; i++)
		if (strcmp(header->entries[i].key, "start_time") != 0)
			pb_strbuf_addf(&self->keys, "%s=%s\n", header->entries[i].key,
				       header->entries[i].value);
	/* A piece with no text has no header, which is not the same as an empty one. */
	if (!self->keys.length)
		pb_strbuf_addf(&self->keys, "\n");
	return pb_strbuf_check(&self->keys);
}

static int take_update(struct sender *self, const struct pb_stream_piece *piece, uint64_t index)
{
	self->time.is_known &= !piece->is_estimate;
	if (!piece->update)
		return 0;
	self->serials.header++;
	self->serials.time += pb_time_follow(&self->time, piece->update, index);
	return list_keys(self);
}

/* A part of a scattered stream has no one time line, so its frames have the times instead. */
static void add_header(const struct sender *self, struct pb_strbuf *text, uint64_t index)
{
	const struct physbuf_header *header = self->output->current;
	int64_t time_ns;

	pb_strbuf_addf(text, "%s", self->keys.data);
	if (!self->job->scatter && pb_time_at(&self->time, header, index, &time_ns))
		pb_strbuf_addf(text, "start_time=%s\n", pb_spell_time(header, time_ns).text);
}

/* Parts */

/* With blocks, how many of the bytes before @index belong to @part. */
static uint64_t share_of(const struct sender *self, const struct part *part, uint64_t index)
{
	uint64_t block = self->job->block, number = index / block;
	uint64_t turn = number % self->count, own = (uint64_t)(part - self->parts);

	return number / self->count * block + (turn > own  ? block :
					       turn == own ? index % block :
							     0);
}

/* Where @part would be if the next piece started at @index. A gap is the next frame's. */
static uint64_t offset_at(const struct sender *self, const struct part *part, uint64_t index)
{
	if (self->job->block)
		return share_of(self, part, index);
	if (part != &self->parts[self->frames % self->count])
		return part->offset;
	return part->offset + (index - MIN(index, self->index));
}

static void move_to(struct sender *self, uint64_t index)
{
	self->index = index;
	for (struct part *part = self->parts; part < self->parts + self->count; part++)
		part->offset = self->job->block ? share_of(self, part, index) : index;
}

/* Batches */

/*
 * Encryption makes several passes over a message, and is a fifth faster at 1 MiB than at 4. But a
 * receiver copies 1 MiB on one thread, which keeps up with only about 8 connections.
 */
static size_t batch_size(const struct sender *self)
{
	if (self->job->net.clear || self->dispatcher.peers.most_connections > 8)
		return PB_NET_DATA_MAX;
	return MIB;
}

static void close_frame(struct sender *self)
{
	if (self->open)
		self->open->batch->is_open = false;
	self->open = NULL;
}

static int send_confirmed(struct sender *self)
{
	struct pb_batch *batch;
	int ret = 0;

	while (!ret && (batch = STAILQ_FIRST(&self->sealed)) &&
	       batch->taken <= self->output->confirmed) {
		STAILQ_REMOVE_HEAD(&self->sealed, link);
		ret = pb_dispatch_batch(&self->dispatcher, batch);
		pb_batch_free(batch);
	}
	return ret;
}

static void seal(struct sender *self, struct part *part)
{
	if (!part->batch || part->batch->is_open)
		return;
	pb_batch_trim(part->batch);
	STAILQ_INSERT_TAIL(&self->sealed, part->batch, link);
	part->batch = NULL;
}

static void seal_all(struct sender *self)
{
	for (unsigned int i = 0; i < self->count; i++)
		seal(self, &self->parts[i]);
}

static bool has_room(const struct sender *self, const struct pb_batch *batch)
{
	return batch->count < PB_NET_PIECES_MAX &&
	       batch->text.length + self->keys.length + 128 <= PB_NET_TEXT_MAX;
}

static int add_piece(struct sender *self, struct part *part, struct pb_net_piece *piece)
{
	struct pb_batch *batch = part->batch;
	size_t before = batch->text.length;

	if (batch->last.header != self->serials.header)
		add_header(self, &batch->text, piece->index);
	piece->text_size = batch->text.length - before;
	if (!batch->count) {
		batch->first = self->serials;
		batch->keys_size = self->keys.length;
	} else if (batch->last.time != self->serials.time) {
		piece->flags |= PB_NET_SETS_TIME;
	}
	batch->last = self->serials;
	batch->pieces[batch->count++] = *piece;
	return pb_strbuf_check(&batch->text);
}

static uint64_t inside_record(const struct sender *self)
{
	return self->record ? self->output->size % self->output->header->record_size : 0;
}

/*
 * An unfinished frame gets a batch to itself, so that no other has to wait for it. So does a
 * record, which stays in that batch after a gap.
 */
static int start_frame(struct sender *self, struct part *part, struct pb_net_piece *piece,
		       bool stays_open)
{
	const char *data = self->stage ? self->stage->bytes + self->used : NULL;
	uint64_t gap = offset_at(self, part, piece->index) - part->offset;

	if (!self->record || !self->open || !has_room(self, part->batch))
		close_frame(self);
	if (part->batch && (stays_open || !has_room(self, part->batch) ||
			    !pb_batch_suits(part->batch, data, (size_t)piece->size)))
		seal(self, part);
	if (!part->batch)
		part->batch = pb_batch_new((unsigned int)(part - self->parts), part->offset,
					   part->estimates, inside_record(self));
	if (!part->batch)
		return -ENOMEM;

	piece->hole = self->job->block ? 0 : MIN(piece->hole, gap);
	piece->missing = gap - piece->hole;
	piece->flags = part->estimates != self->estimates ? PB_NET_ESTIMATE : 0;
	part->estimates = self->estimates;
	part->offset += gap;
	return add_piece(self, part, piece);
}

static int continue_frame(struct sender *self, struct part *part, struct pb_net_piece *piece)
{
	struct pb_batch *batch = part->batch;
	struct pb_net_piece *last = &batch->pieces[batch->count - 1];

	if (batch->last.header == self->serials.header) {
		last->size += piece->size;
		return 0;
	}
	if (has_room(self, batch)) {
		last->flags |= self->record ? 0 : PB_NET_PARTIAL;
		return add_piece(self, part, piece);
	}
	self->output->warn(
		"a frame has more header updates than a message holds, and is sent as two");
	return start_frame(self, part, piece, true);
}

/* A receiver that outlived an earlier sender has the bytes up to its own index. */
static uint64_t until_resume(struct sender *self, uint64_t index)
{
	uint64_t size = UINT64_MAX;

	if (likely(index >= self->dispatcher.peers.last_resume))
		return size;
	for_each_peer(peer, &self->dispatcher.peers) {
		uint64_t resume = peer->request.hello.resume;

		if (resume > index && (resume - index) % self->output->header->sample_size == 0)
			size = MIN(size, resume - index);
	}
	return size;
}

/* Adds the next bytes of the stage, as @piece describes them, to their part. */
static int deal(struct sender *self, struct pb_net_piece *piece, bool stays_open)
{
	uint64_t block = self->job->block, number = block ? piece->index / block : self->frames;
	struct part *part = &self->parts[number % self->count];
	size_t size = (size_t)piece->size;
	bool is_torn = self->record && piece->hole && self->output->size % self->record;
	int64_t time_ns;
	int ret;

	if (block)
		piece->tag = number;
	if (self->job->scatter && !piece->time_ns &&
	    pb_time_at(&self->time, self->output->current, piece->index, &time_ns))
		piece->time_ns = (uint64_t)time_ns;
	if (part == self->open && size && piece->index == self->index)
		ret = continue_frame(self, part, piece);
	else
		ret = start_frame(self, part, piece, stays_open);
	if (!ret && size)
		ret = pb_batch_add_data(part->batch, self->stage, self->stage->bytes + self->used,
					size);
	if (ret)
		return ret;

	self->used += size;
	self->index = piece->index + size;
	self->frames += size && !stays_open;
	part->offset += size;
	part->batch->taken = self->output->size += size;
	part->batch->is_open = stays_open;
	part->batch->is_torn |= is_torn;
	self->open = stays_open ? part : NULL;
	if (stays_open && self->record && until_resume(self, piece->index) == size)
		close_frame(self);
	if (part->batch->is_torn || part->batch->size + size > batch_size(self) ||
	    piece->index < self->dispatcher.peers.last_resume)
		seal(self, part);
	return 0;
}

/* Receivers */

static int welcome_newcomers(struct sender *self)
{
	bool is_pristine = !self->index && self->serials.header == 1 && !self->job->scatter;
	struct pb_join_point at = { .index = self->index };
	struct pb_strbuf text = { 0 };
	int ret;

	if (!STAILQ_EMPTY(&self->sealed) || !pb_dispatch_has_newcomer(&self->dispatcher))
		return 0;
	/* Before the first piece, the updates that lie before it are unknown. */
	if (is_pristine)
		pb_strbuf_addf(&text, "%s", self->output->header->text);
	else if (self->has_begun)
		add_header(self, &text, self->index);
	else
		pb_strbuf_addf(&text, "%s", self->keys.data);
	at.header = pb_strbuf_string(&text);
	at.header_size = text.length;
	at.serials = is_pristine ? self->serials : at.serials;

	ret = pb_strbuf_check(&text);
	for (; !ret && at.part < self->count; at.part++) {
		at.offset = self->parts[at.part].offset;
		if (!self->parts[at.part].batch)
			ret = pb_dispatch_welcome(&self->dispatcher, &at);
	}
	pb_strbuf_free(&text);
	return ret;
}

static int wait_for_receivers(struct sender *self)
{
	int ret = 0;

	while (!ret && !pb_dispatch_count(&self->dispatcher, true)) {
		self->dispatcher.has_receivers = pb_stop.signal;
		pb_dispatch_tick(&self->dispatcher);
		ret = welcome_newcomers(self);
		pb_peers_serve(&self->dispatcher.peers, PB_POLL_MS);
	}
	return ret;
}

/*
 * A stream that is wanted from its start waits for the receivers. Any other starts with what is
 * newest when they come, and until then its writer is not held back.
 */
static void start_at(struct sender *self, uint64_t index)
{
	move_to(self, index);
	self->holds_ring = !index || self->job->pump.oldest;
}

/* From the start, the far ring has the same first header. Otherwise it has the one in force. */
static int begin(struct sender *self, const struct pb_stream_piece *piece, uint64_t index)
{
	int ret;

	start_at(self, index - MIN(index, piece->missing + piece->hole));
	self->has_begun = true;
	ret = self->index ? 0 : wait_for_receivers(self);
	ret = ret ?: take_update(self, piece, index);
	return ret ?: self->holds_ring ? wait_for_receivers(self) : 0;
}

/*
 * Shortens @next to end with its block or its records. Returns whether it ends inside one. A
 * receiver that missed a batch with part of a record would have to skip part of the next.
 */
static bool cut(struct sender *self, struct pb_net_piece *next)
{
	uint64_t unit = self->record ?: self->job->block;
	uint64_t inside = (self->record ? self->output->size : next->index) % unit;

	if (self->record)
		next->size = MIN(MIN(next->size, MAX(batch_size(self), unit)),
				 until_resume(self, next->index));
	if (self->record && !inside && next->size >= unit)
		next->size = pb_round_down(next->size, unit);
	else
		next->size = MIN(next->size, unit - inside);
	return next->size && (inside + next->size) % unit;
}

/* The sink */

static int sender_commit(struct pb_output *output, const struct pb_stream_piece *piece,
			 uint64_t index)
{
	struct sender *self = output->state;
	uint64_t end = index + piece->size, hole = piece->hole;
	int ret = self->has_begun ? take_update(self, piece, index) : begin(self, piece, index);

	self->estimates += piece->is_estimate;
	while (!ret) {
		struct pb_net_piece next = { index, end - index, .hole = hole,
					     (uint64_t)piece->time_ns, piece->tag };

		ret = deal(self, &next, output->has_frames ? piece->is_partial : cut(self, &next));
		index = self->index;
		hole = 0;
		if (index == end)
			break;
	}
	return ret ?: send_confirmed(self);
}

static int sender_reserve(struct pb_output *output, size_t size, void **space)
{
	struct sender *self = output->state;

	if (self->stage && self->stage->references == 1)
		self->used = 0;
	if (!self->stage || size > self->stage->size - self->used) {
		pb_send_buffer_put(self->stage);
		self->stage = pb_send_buffer_new(size);
		self->used = 0;
		if (!self->stage)
			return -ENOMEM;
	}
	*space = self->stage->bytes + self->used;
	return 0;
}

/* Returns the size of their data. */
static uint64_t discard_batches(struct sender *self)
{
	struct pb_batch *batch;
	uint64_t size = 0;

	while ((batch = STAILQ_FIRST(&self->sealed))) {
		STAILQ_REMOVE_HEAD(&self->sealed, link);
		size += batch->size;
		pb_batch_free(batch);
	}
	return size;
}

/* A receiver finds the gap from the next batch's offset, as it does after any batch it missed. */
static int sender_retract(struct pb_output *output, uint64_t size)
{
	struct sender *self = output->state;
	uint64_t held = output->size - MIN(output->size, output->confirmed);
	int ret;

	if (size > held)
		return pb_fail(-EOVERFLOW,
			       "the writer exceeded its lead, and may have overwritten the last "
			       "%" PRIu64 " bytes that were sent; discard them, and %s",
			       size - held, pb_lead_remedy(output->ring));
	close_frame(self);
	seal_all(self);
	ret = send_confirmed(self);
	self->job->unsent += discard_batches(self) - held;
	output->size -= held;
	return ret;
}

static int sender_flush(struct pb_output *output)
{
	struct sender *self = output->state;
	int ret;

	seal_all(self);
	ret = send_confirmed(self);
	if (ret || (!self->holds_ring && !pb_dispatch_count(&self->dispatcher, false)))
		return ret;
	return welcome_newcomers(self);
}

/* With --scatter, a part may get little while the pump never waits. */
static int sender_tick(struct pb_output *output)
{
	struct sender *self = output->state;

	pb_dispatch_tick(&self->dispatcher);
	seal_all(self);
	return send_confirmed(self);
}

/* Nothing else would show a wrong address or key while the pump waits for a writer. */
static int sender_check(const struct pb_output *output)
{
	struct pb_peers *peers = calloc(1, sizeof(*peers));
	int ret = peers ? pb_peers_open(peers, job_of(output), 0) :
			  pb_fail(-ENOMEM, "out of memory for the receivers");
	PB_KEEP_ERROR();

	if (peers)
		pb_peers_close(peers);
	free(peers);
	return ret;
}

static int sender_accept(const struct pb_output *output)
{
	const struct pb_send *job = job_of(output);

	if (output->has_frames && job->block)
		return pb_fail(-EINVAL,
			       "ring \"%s\" has frames, which are scattered whole; leave out "
			       "--block",
			       job->pump.ring);
	if (!output->has_frames && job->scatter && !job->block)
		return pb_fail(-EINVAL, "ring \"%s\" has no frames to scatter; give --block SIZE",
			       job->pump.ring);
	if (job->block % output->header->record_size)
		return pb_fail(-EINVAL,
			       "--block %" PRIu64 " would cut a sample or record of %" PRIu64
			       " bytes; give a multiple of that",
			       job->block, output->header->record_size);
	return 0;
}

static int sender_open(struct pb_output *output)
{
	const struct physbuf_ring_info *ring = output->ring;
	uint64_t sample = output->header->sample_size;
	uint64_t unit = output->has_frames ? sample : output->header->record_size;
	struct sender *self = output->state = calloc(1, sizeof(*self));

	if (!self)
		return pb_fail(-ENOMEM, "out of memory for a sender");
	self->job = job_of(output);
	self->output = output;
	self->count = (unsigned int)MAX(self->job->scatter, 1);
	if (!output->has_frames && !self->job->block)
		self->record = unit <= PB_NET_FRAME_MAX ? unit : sample;
	self->time = pb_start_time(output->header);
	self->serials = (struct pb_serials){ 1, 1 };
	STAILQ_INIT(&self->sealed);
	/* A receiver that outlived an earlier sender may have missed one. */
	self->estimates = ring->estimated != 0;
	for (unsigned int i = 0; i < self->count; i++)
		self->parts[i].estimates = self->estimates;
	/* A guess, for a receiver that comes before the first piece, which corrects it. */
	start_at(self, pb_round_up(ring->position, unit) - pb_round_down(ring->padding, sample) +
			       ring->missing);
	return list_keys(self) ?: pb_dispatch_open(&self->dispatcher, self->job);
}

static int send_end(struct sender *self, enum pb_net_status status)
{
	int ret = welcome_newcomers(self);

	for (unsigned int i = 0; !ret && i < self->count; i++) {
		const struct part *part = &self->parts[i];
		const struct pb_net_head head = { PB_NET_END,
						  .end = { offset_at(self, part, self->index),
							   self->estimates, self->index, status } };

		ret = pb_dispatch_end(&self->dispatcher, i, &head);
	}
	return ret;
}

static int finish(struct sender *self, int error)
{
	enum pb_net_status status =
		self->output->writer_died ? PB_NET_WRITER_DIED : PB_NET_FINISHED;
	uint64_t ended_ns;
	int ret;

	close_frame(self);
	seal_all(self);
	ret = error ?: send_confirmed(self) ?: wait_for_receivers(self);
	ended_ns = pb_now_ns();
	do
		ret = send_end(self, ret ? PB_NET_SENDER_FAILED : status) ?: ret;
	while (pb_dispatch_await_end(&self->dispatcher, ended_ns));
	pb_peers_settle(&self->dispatcher.peers);
	return ret;
}

static int sender_close(struct pb_output *output, int error)
{
	struct sender *self = output->state;

	if (!self)
		return error;
	if (self->dispatcher.peers.is_listening)
		error = finish(self, error);
	PB_KEEP_ERROR();

	pb_peers_close(&self->dispatcher.peers);
	discard_batches(self);
	pb_send_buffer_put(self->stage);
	pb_strbuf_free(&self->keys);
	free(self);
	return error;
}

const struct pb_stream_sink pb_network_sink = {
	.name = "network",
	.batch_size = PB_NET_DATA_MAX,
	.needs_header = true,
	.has_threads = true,
	.keeps_space = true,
	.check = sender_check,
	.accept = sender_accept,
	.open = sender_open,
	.reserve = sender_reserve,
	.commit = sender_commit,
	.retract = sender_retract,
	.flush = sender_flush,
	.tick = sender_tick,
	.close = sender_close,
};
