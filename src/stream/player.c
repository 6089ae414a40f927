// SPDX-License-Identifier: MIT
#include "stream/player.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "stream/sigmf/format.h"
#include "stream/stop.h"

#define POLL_MS 100
#define PIPE_CHUNK (64 * KIB) /* a read waits until it is complete */
#define PUBLISHES_PER_SECOND 100

size_t pb_player_chunk(const struct pb_player *player, size_t ring_size)
{
	size_t sample = player->playback->meta.header.sample_size, unit = pb_io_unit(sample);
	size_t chunk = player->playback->size == PB_SIZE_UNKNOWN ? PIPE_CHUNK : PB_BATCH_SIZE;

	chunk = MIN(chunk, ring_size / 4);
	if (player->rate > 0 && player->rate / PUBLISHES_PER_SECOND < (double)chunk)
		chunk = (size_t)(player->rate / PUBLISHES_PER_SECOND);
	return MAX(pb_round_down(chunk, chunk >= unit ? unit : sample), sample);
}

static void show_progress(const struct pb_player *player)
{
	double rate = (double)player->played / pb_seconds_since(player->start_ns);
	uint64_t size = player->playback->size;

	if (player->loop || size == PB_SIZE_UNKNOWN)
		pb_cli_progress("%s at %s", PB_SIZE(player->played), PB_BANDWIDTH(rate));
	else
		pb_cli_progress("%3.0f%%  %s of %s at %s",
				100.0 * (double)player->played / (double)MAX(size, 1),
				PB_SIZE(player->played), PB_SIZE(size), PB_BANDWIDTH(rate));
}

/* When @frame is due, in nanoseconds from the start. */
static double due_ns(struct pb_player *player, const struct physbuf_frame *frame)
{
	uint64_t bytes = player->played + frame->size + (player->gaps_wait ? player->skipped : 0);

	if (!player->by_timestamp)
		return player->rate > 0 ? (double)bytes * 1e9 / player->rate : 0;
	if (frame->time_ns <= 0)
		return 0;
	player->first_time_ns = player->first_time_ns ?: frame->time_ns;
	return (double)(frame->time_ns - player->first_time_ns);
}

static int publish(struct pb_player *player, const struct physbuf_frame *frame)
{
	double due;
	int ret;

	player->skipped += frame->missing;
	due = due_ns(player, frame);
	if (due > 0 && !pb_stop_sleep_until(player->start_ns + (uint64_t)MIN(due, 1e18)))
		return -EINTR;
	ret = player->playback->needs_frames ?
		      physbuf_ring_publish_frame(player->ring, frame) :
		      physbuf_ring_publish(player->ring, frame->position + frame->size);
	player->played += ret ? 0 : frame->size;
	if (pb_cli_progress_due())
		show_progress(player);
	return ret;
}

/* A pipe's batch is one frame, of which @done bytes came before its end or a signal. */
static int end_pipe(struct pb_player *player, size_t done, int reason)
{
	struct physbuf_frame *frame = &player->batch.frames[0];
	uint64_t sample = player->playback->meta.header.sample_size;
	int ret;

	frame->size = pb_round_down(done, sample);
	ret = publish(player, frame);
	if (ret || reason == -EINTR || done == frame->size)
		return ret ?: reason;
	return pb_fail(-EBADMSG,
		       "the input ended with %" PRIu64 " bytes that are no whole sample of %" PRIu64
		       "; it is truncated, or the datatype or channels are wrong",
		       done - frame->size, sample);
}

/* Returns -ENODATA only at the end of a pipe. */
static int play_batch(struct pb_player *player)
{
	const struct pb_playback *playback = player->playback;
	bool is_pipe = playback->size == PB_SIZE_UNKNOWN;
	size_t count = player->batch.count, done = 0;
	int ret = 0;

	if (!count)
		return 0;
	player->batch.count = 0;
	if (!is_pipe)
		ret = physbuf_file_seek(playback->data, player->batch.offset);
	ret = ret   ?:
		      physbuf_file_read(playback->data, player->batch.data, player->batch.size,
					&done);
	if (is_pipe && (ret == -ENODATA || ret == -EINTR))
		return end_pipe(player, done, ret);
	if (ret == -ENODATA)
		return pb_fail(-EBADMSG, "%s was truncated while it was played; play a copy",
			       playback->data_name);
	for (size_t i = 0; !ret && i < count; i++)
		ret = publish(player, &player->batch.frames[i]);
	return ret;
}

/* Readers may be waiting for the frames in the batch, so it is played before any wait for them. */
static int claim(struct pb_player *player, struct physbuf_span *span, size_t size)
{
	int ret = physbuf_ring_claim(player->ring, span, size, 0);

	while (ret == -ETIMEDOUT && !pb_stop.signal)
		ret = play_batch(player) ?: physbuf_ring_claim(player->ring, span, size, POLL_MS);
	player->position += size;
	return pb_stop.signal ? -EINTR : ret;
}

/* A hole can be larger than the ring, so empty frames cross it in steps. */
static int play_hole(struct pb_player *player, uint64_t size)
{
	size_t max_step = physbuf_size(physbuf_ring_buffer(player->ring)) / 4;
	struct physbuf_span span;
	int ret = play_batch(player);

	max_step = MAX(pb_round_down(max_step, player->playback->meta.header.sample_size),
		       player->chunk);
	for (size_t step; !ret && size; size -= step) {
		step = (size_t)MIN(size, max_step);
		player->skipped += step;
		ret = claim(player, &span, step);
		ret = ret   ?:
			      publish(player,
				      &(struct physbuf_frame){ .position = player->position });
	}
	return ret;
}

/* Times from capture segments give no length for a pass, so only the first pass has them. */
static int64_t shifted_time(const struct pb_player *player, int64_t time_ns)
{
	int64_t shifted;

	if (!time_ns || __builtin_add_overflow(time_ns, player->time_shift_ns, &shifted))
		return 0;
	return shifted;
}

static bool fits_batch(const struct pb_player *player, const struct pb_stored_frame *stored)
{
	return stored->size && player->batch.count < PB_PLAYER_FRAMES &&
	       player->batch.size + stored->size <= player->chunk &&
	       player->batch.offset + player->batch.size == stored->offset;
}

static int play_frame(struct pb_player *player, const struct pb_stored_frame *stored)
{
	struct physbuf_frame frame = { player->position + stored->hole, stored->size,
				       shifted_time(player, stored->time_ns), stored->missing,
				       .tag = stored->tag };
	struct physbuf_span span;
	int ret = stored->hole ? play_hole(player, stored->hole) : 0;

	if (!ret && !fits_batch(player, stored))
		ret = play_batch(player);
	if (ret || !stored->size)
		return ret ?: publish(player, &frame);

	ret = claim(player, &span, pb_clamp_size(stored->size));
	if (!ret && player->batch.count && span.data != player->batch.data + player->batch.size)
		ret = play_batch(player);
	if (ret)
		return ret;
	if (!player->batch.count) {
		player->batch.data = span.data;
		player->batch.offset = stored->offset;
		player->batch.size = 0;
	}
	player->batch.frames[player->batch.count++] = frame;
	player->batch.size += (size_t)stored->size;
	return 0;
}

static int play_once(struct pb_player *player)
{
	struct pb_stored_frame stored;
	int ret = pb_playback_rewind(player->playback);

	while (!ret && (ret = pb_playback_next(player->playback, player->chunk, &stored)) > 0)
		ret = play_frame(player, &stored);
	return ret ?: play_batch(player);
}

int pb_player_run(struct pb_player *player)
{
	uint64_t period_ns = player->playback->period_ns;
	int ret;

	player->chunk = pb_player_chunk(player, physbuf_size(physbuf_ring_buffer(player->ring)));
	player->start_ns = pb_now_ns();
	do {
		ret = play_once(player);
		player->time_shift_ns = period_ns ? player->time_shift_ns + period_ns : UINT64_MAX;
	} while (!ret && player->loop && player->played);
	return ret == -EINTR || ret == -ENODATA ? 0 : ret;
}
