/* SPDX-License-Identifier: MIT */
/* Which receiver gets which batch, and how long the sender waits for it. */
#include <sys/random.h>

#include "stream/network/send_batch.h"

#define PATIENCE_SECONDS 5 /* for a lossy receiver at the end, and for any after a signal */

int pb_dispatch_open(struct pb_dispatcher *dispatcher, struct pb_send *job)
{
	const struct pb_output *output = &job->pump.output;
	struct pb_net_head *head = &dispatcher->welcome;

	dispatcher->job = job;
	head->type = PB_NET_WELCOME;
	if (getrandom(&head->welcome.run, sizeof(uint64_t), 0) != sizeof(uint64_t))
		return pb_fail(-errno, "cannot get a random number: %m");
	/* A sender that is started again names the stream alike, if it cuts it up alike. */
	head->welcome.stream =
		(output->ring->created_ns + (job->block * 131 + job->scatter) * 8191) ?: 1;
	head->welcome.parts = job->scatter ?: 1;
	head->welcome.largest_frame = job->block ?: output->ring->max_frame;
	if (output->has_frames && job->scatter > 1)
		head->welcome.framing = PB_NET_DEALT_FRAMES;
	else
		head->welcome.framing =
			output->has_frames || job->block ? PB_NET_FRAMES : PB_NET_BYTES;
	return pb_peers_open(&dispatcher->peers, job, head->welcome.stream);
}

static bool is_in(const struct pb_peer *peer, unsigned int part)
{
	return peer->state == PB_PEER_JOINED && peer->request.hello.part == part;
}

/* A second receiver of one part does not stand in for another part's. */
static uint64_t count_receivers(struct pb_dispatcher *dispatcher, bool must_be_ready)
{
	uint64_t count = 0, parts = 0;

	for_each_peer(peer, &dispatcher->peers) {
		if (peer->state == PB_PEER_JOINED && (peer->acked || !must_be_ready)) {
			count++;
			parts |= UINT64_C(1) << peer->request.hello.part;
		}
	}
	if (dispatcher->job->receivers <= dispatcher->job->scatter)
		return (uint64_t)__builtin_popcountll(parts);
	return count;
}

bool pb_dispatch_count(struct pb_dispatcher *dispatcher, bool must_be_ready)
{
	struct pb_send *job = dispatcher->job;

	if (likely(dispatcher->has_receivers))
		return true;
	dispatcher->has_receivers = count_receivers(dispatcher, must_be_ready) >= job->receivers;
	job->pump.start_ns = pb_now_ns();
	/* The turns may fall differently now, so one part could get a frame that another has. */
	if (dispatcher->welcome.welcome.framing == PB_NET_DEALT_FRAMES)
		dispatcher->dealt = dispatcher->peers.last_resume;
	return dispatcher->has_receivers;
}

bool pb_dispatch_has_newcomer(struct pb_dispatcher *dispatcher)
{
	for_each_peer(peer, &dispatcher->peers) {
		if (peer->state == PB_PEER_JOINED && !peer->is_welcome)
			return true;
	}
	return false;
}

static int welcome(struct pb_dispatcher *dispatcher, struct pb_peer *peer,
		   const struct pb_join_point *at)
{
	struct pb_net_head head = dispatcher->welcome;

	if (peer->is_welcome)
		return 0;
	head.welcome.offset = at->offset;
	head.welcome.index = at->index;
	head.text = at->header;
	head.text_size = at->header_size;
	peer->is_welcome = true;
	/* One that resumes has its ring already, and takes no header from a welcome. */
	if (!peer->request.hello.stream) {
		peer->header_serial = at->serials.header;
		peer->time_serial = at->serials.time;
	}
	return pb_peer_send(&dispatcher->peers, peer, &head, NULL);
}

int pb_dispatch_welcome(struct pb_dispatcher *dispatcher, const struct pb_join_point *at)
{
	int ret = 0;

	for_each_peer(peer, &dispatcher->peers) {
		if (!ret && is_in(peer, at->part))
			ret = welcome(dispatcher, peer, at);
	}
	return ret;
}

static void check_encryption(struct pb_dispatcher *dispatcher)
{
	const struct pb_net_options *net = &dispatcher->job->net;

	if (net->clear || dispatcher->blamed_encryption || !pb_load_sample(&dispatcher->load))
		return;
	for_each_peer(peer, &dispatcher->peers) {
		if (peer->state == PB_PEER_JOINED &&
		    pb_blames_encryption(&dispatcher->load, &peer->strain)) {
			net->warn("encryption is holding the stream back; give receive more "
				  "--connections than %u, with a free core for each at both ends, "
				  "or on a private network use --clear",
				  peer->joined);
			dispatcher->blamed_encryption = true;
			return;
		}
		peer->strain = (struct pb_strain){ .percent = peer->strain.percent };
	}
}

void pb_dispatch_tick(struct pb_dispatcher *dispatcher)
{
	const struct pb_send *job = dispatcher->job;

	pb_peers_serve(&dispatcher->peers, 0);
	check_encryption(dispatcher);
	if (!dispatcher->has_receivers)
		job->pump.progress(
			"waiting for receivers at %s: %" PRIu64 " of %" PRIu64 " are here",
			job->net.address, count_receivers(dispatcher, false), job->receivers);
}

static bool is_out_of_patience(struct pb_dispatcher *dispatcher)
{
	if (!pb_stop.signal)
		return false;
	dispatcher->stop_ns = dispatcher->stop_ns ?: pb_now_ns();
	return pb_seconds_since(dispatcher->stop_ns) > PATIENCE_SECONDS;
}

/* ZeroMQ lets go of a message without a word, so only an acknowledgement ends a wait early. */
static bool wait_for_window(struct pb_dispatcher *dispatcher, struct pb_peer *peer)
{
	uint64_t session = peer->request.hello.session, start_ns;

	if (likely(pb_peer_has_window(peer)))
		return true;
	start_ns = pb_now_ns();
	for (int timeout_ms = 0;; timeout_ms = PB_POLL_MS) {
		pb_peers_serve(&dispatcher->peers, timeout_ms);
		if (peer->state != PB_PEER_JOINED || peer->request.hello.session != session)
			return false;
		if (pb_peer_has_window(peer))
			break;
		peer->strain.has_skipped = peer->request.hello.is_lossy;
		if (peer->request.hello.is_lossy || is_out_of_patience(dispatcher))
			return false;
	}
	peer->strain.waited_ns += pb_now_ns() - start_ns;
	return true;
}

/* The first piece's header is left out for a receiver that has it. */
static int send_batch(struct pb_dispatcher *dispatcher, struct pb_peer *peer,
		      struct pb_batch *batch)
{
	struct pb_net_piece *first = batch->pieces, kept = *first;
	size_t skip = peer->header_serial == batch->first.header ? (size_t)first->text_size : 0;
	const struct pb_net_head head = {
		PB_NET_BATCH,
		.batch = { batch->offset, batch->estimates, batch->count, batch->size,
			   batch->inside },
		.text = batch->text.data + skip,
		.text_size = batch->text.length - skip,
		.pieces = batch->pieces,
		.data = batch->data,
	};
	int ret;

	first->text_size -= skip;
	first->flags |= peer->time_serial != batch->first.time ? PB_NET_SETS_TIME : 0;
	ret = pb_peer_send(&dispatcher->peers, peer, &head, batch->buffer);
	*first = kept;
	peer->header_serial = batch->last.header;
	peer->time_serial = batch->last.time;
	peer->taken = batch->taken;
	peer->taken_cost = peer->sent;
	return ret;
}

/* The header's start_time is that of the first byte, and so is no time for a gap before it. */
static struct pb_join_point start_of(const struct pb_batch *batch)
{
	const struct pb_net_piece *first = batch->pieces;
	uint64_t gap = first->missing + first->hole;

	return (struct pb_join_point){ batch->part,
				       batch->offset,
				       first->index - MIN(first->index, gap),
				       batch->text.data,
				       gap ? batch->keys_size : (size_t)first->text_size,
				       gap ? (struct pb_serials){ 0 } : batch->first };
}

int pb_dispatch_batch(struct pb_dispatcher *dispatcher, struct pb_batch *batch)
{
	const struct pb_join_point start = start_of(batch);
	bool is_sent = false;
	int ret = 0;

	if (!pb_dispatch_count(dispatcher, false))
		return 0;
	for_each_peer(peer, &dispatcher->peers) {
		if (ret || batch->is_torn || !is_in(peer, batch->part))
			continue;
		ret = welcome(dispatcher, peer, &start);
		if (batch->pieces[0].index < MAX(peer->request.hello.resume, dispatcher->dealt)) {
			is_sent = true; /* by an earlier sender */
		} else if (!ret && wait_for_window(dispatcher, peer)) {
			ret = send_batch(dispatcher, peer, batch);
			is_sent |= peer->state == PB_PEER_JOINED;
		}
	}
	*(is_sent ? &dispatcher->job->sent : &dispatcher->job->unsent) += batch->size;
	return ret;
}

int pb_dispatch_end(struct pb_dispatcher *dispatcher, unsigned int part,
		    const struct pb_net_head *head)
{
	int ret = 0;

	for_each_peer(peer, &dispatcher->peers) {
		if (!ret && is_in(peer, part) && peer->is_welcome && !peer->has_end) {
			peer->has_end = true;
			ret = pb_peer_send(&dispatcher->peers, peer, head, NULL);
		}
	}
	return ret;
}

/* A receiver would linger over an acknowledgement whose connection was closed too early. */
bool pb_dispatch_await_end(struct pb_dispatcher *dispatcher, uint64_t ended_ns)
{
	bool is_late = pb_seconds_since(ended_ns) > PATIENCE_SECONDS, is_owed = false;

	for_each_peer(peer, &dispatcher->peers) {
		is_owed |= peer->state == PB_PEER_JOINED && peer->has_end &&
			   peer->ended < peer->joined && !(peer->request.hello.is_lossy && is_late);
	}
	if (!is_owed || is_out_of_patience(dispatcher))
		return false;
	pb_peers_serve(&dispatcher->peers, PB_POLL_MS);
	return true;
}
