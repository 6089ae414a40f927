/* SPDX-License-Identifier: MIT */
/* The pump from a source into a ring. It claims many frames, and fills them with one read. */

#include <stdio.h>

#include "stream/pump.h"
#include "stream/time_base.h"

#define BATCH_FRAMES 1024     /* the most that are claimed at once */
#define PIPE_CHUNK (64 * KIB) /* what a pipe holds */
#define PUBLISHES_PER_SECOND 100

/* See physbuf_ring_update(3). */
#define UPDATE_MAX (4 * KIB)
#define UPDATES_KEPT 1024

/* A claimed frame, or a part of one. */
struct part {
	struct physbuf_frame frame;
	size_t update; /* 1 more than where its text starts in the batch's, or 0 */
	int64_t pause_ns;
	bool is_partial;
};

struct pump {
	struct pb_pump_in *job;
	struct pb_input *input;
	struct physbuf_ring *ring;
	size_t sample;
	size_t chunk;	   /* the most to read at once, unless one frame is larger */
	uint64_t position; /* of the next claim */
	uint64_t shown_ns;

	double rate;	   /* bytes a second, or 0 */
	bool by_timestamp; /* instead of a rate */
	uint64_t skipped;  /* holes and missing bytes, which take time at the real rate */
	double paused_ns;  /* by jumps in time */
	int64_t first_time_ns;
	uint64_t time_shift_ns; /* keeps the times rising from one pass to the next */

	/* A start time from the user moves the frames' times too, as the first of them sets. */
	bool is_redated;
	uint64_t untimed; /* the bytes of frames with no time so far, with their gaps */
	int64_t own_first_ns, new_first_ns;

	struct physbuf_frame partial; /* the parts so far of a frame that updates cut */
	size_t partial_updates;
	bool is_stale; /* an update has not gone through */
	bool has_lost_keys;

	/* The frames that are claimed. They are adjacent in the source and in memory. */
	struct {
		struct part parts[BATCH_FRAMES];
		struct pb_strbuf updates; /* each ends with a NUL */
		size_t count, size;
		uint64_t offset;
		char *data;
	} batch;
};

static void show_progress(struct pump *pump)
{
	const struct pb_pump_in *job = pump->job;
	uint64_t size = pump->input->size;
	double rate;

	if (!pb_poll_due(&pump->shown_ns))
		return;
	rate = (double)job->size / pb_seconds_since(job->start_ns);
	if (job->loop || size == PB_SIZE_UNKNOWN)
		job->progress("%s at %s, %s lost", PB_SIZE(job->size), PB_BANDWIDTH(rate),
			      PB_SIZE(job->lost));
	else
		job->progress("%3.0f%%  %s of %s at %s",
			      100.0 * (double)job->size / (double)MAX(size, 1), PB_SIZE(job->size),
			      PB_SIZE(size), PB_BANDWIDTH(rate));
}

/* When @frame is due, in nanoseconds from the start. */
static double due_ns(struct pump *pump, const struct physbuf_frame *frame)
{
	uint64_t bytes = pump->job->size + frame->size + (pump->job->real_rate ? pump->skipped : 0);

	if (!pump->by_timestamp)
		return pump->rate > 0 ? (double)bytes * 1e9 / pump->rate + pump->paused_ns : 0;
	if (frame->time_ns <= 0)
		return 0;
	pump->first_time_ns = pump->first_time_ns ?: frame->time_ns;
	return (double)(frame->time_ns - pump->first_time_ns);
}

/* Readers get -ESTALE or no value, and never a wrong one. */
static void warn_of_lost_keys(struct pump *pump, const char *cause)
{
	if (!pump->has_lost_keys)
		pump->input->warn("readers miss some values of the header: %s", cause);
	pump->input->cut_short = pump->has_lost_keys = true;
}

/* The ring keeps the keys of an update that no wait can let through, and adds them to the next. */
static int update_ring(struct pump *pump, uint64_t position, const char *text)
{
	bool can_wait = pump->partial_updates++ < UPDATES_KEPT;
	int ret;

	do
		ret = pb_input_tick(pump->input) ?:
						   physbuf_ring_update(pump->ring, position, text,
						       can_wait ? PB_POLL_MS : 0);
	while (ret == -ETIMEDOUT && can_wait && !pb_stop.signal);
	if (ret == -ETIMEDOUT && can_wait)
		return -EINTR;
	pump->is_stale = ret == -EDEADLK || ret == -ETIMEDOUT;
	if (pump->is_stale)
		warn_of_lost_keys(pump, physbuf_error());
	return pump->is_stale ? 0 : ret;
}

/* A long update goes in parts. A first header can have a line that is too long for any. */
static int update(struct pump *pump, uint64_t position, const char *text)
{
	char lines[UPDATE_MAX + 1];
	int ret = 0;

	while (!ret && strnlen(text, UPDATE_MAX + 1) > UPDATE_MAX) {
		const char *end = memrchr(text, '\n', UPDATE_MAX + 1);
		size_t key = strcspn(text, "=\n");

		if (end)
			snprintf(lines, sizeof(lines), "%.*s", (int)(end - text), text);
		else
			snprintf(lines, sizeof(lines), "%.*s=", key < UPDATE_MAX ? (int)key : 0,
				 text);
		if (!end)
			warn_of_lost_keys(pump, "a line of more than 4 KiB cannot be in an update");
		ret = end || key < UPDATE_MAX ? update_ring(pump, position, lines) : 0;
		text = end ?: strchrnul(text, '\n');
		text += !!*text;
	}
	return ret ?: update_ring(pump, position, text);
}

static int publish_frame(struct pump *pump, const struct part *part)
{
	struct physbuf_frame *frame = &pump->partial;
	int ret;

	if (likely(!frame->size && !part->is_partial))
		return physbuf_ring_publish_frame(pump->ring, &part->frame);
	if (frame->size)
		frame->size += part->frame.size;
	else
		*frame = part->frame;
	if (part->is_partial)
		return 0;
	ret = physbuf_ring_publish_frame(pump->ring, frame);
	frame->size = 0;
	return ret;
}

/* What came from a pipe cannot be read again, so it is published even after a signal. */
static int publish(struct pump *pump, const struct part *part)
{
	const struct physbuf_frame *frame = &part->frame;
	bool has_frames = pump->input->has_frames;
	double due;
	int ret;

	pump->skipped += frame->missing;
	if (unlikely(part->pause_ns) && pump->job->real_rate)
		pump->paused_ns += (double)part->pause_ns;
	due = due_ns(pump, frame);
	if (due > 0 && !pb_stop_sleep_until(pump->job->start_ns + (uint64_t)MIN(due, 1e18)) &&
	    pump->input->size != PB_SIZE_UNKNOWN)
		return -EINTR;

	ret = frame->missing && !has_frames ? physbuf_ring_drop(pump->ring, frame->missing, false) :
					      0;
	if (!pump->partial.size)
		pump->partial_updates = 0;
	if (!ret && unlikely(part->update || pump->is_stale))
		ret = update(pump, frame->position,
			     part->update ? pump->batch.updates.data + part->update - 1 : "");
	if (!ret)
		ret = has_frames ? publish_frame(pump, part) :
				   physbuf_ring_publish(pump->ring, frame->position + frame->size);
	pump->job->size += ret ? 0 : frame->size;
	return ret;
}

static int play_batch(struct pump *pump)
{
	size_t count = pump->batch.count, size = pump->batch.size;
	int ret;

	if (!count)
		return 0;
	pump->batch.count = 0;
	ret = size ? pump->input->source->read(pump->input, pump->batch.data, &size,
					       pump->batch.offset) :
		     0;
	for (size_t i = 0; !ret && i < count; i++) {
		ret = publish(pump, &pump->batch.parts[i]);
		if (pump->rate > 0 || pump->by_timestamp || i + 1 == count)
			show_progress(pump);
	}
	pump->batch.updates.length = 0;
	return ret;
}

/*
 * Readers may be waiting for the frames in the batch, so it is played before any wait for them. A
 * reader of large blocks may need the last free bytes too, so a claim that @can_shrink takes those.
 */
static int claim(struct pump *pump, struct physbuf_span *span, size_t size, bool can_shrink)
{
	int ret = physbuf_ring_claim(pump->ring, span, size, 0);

	while (ret == -ETIMEDOUT && !pb_stop.signal) {
		ret = play_batch(pump) ?: pb_input_tick(pump->input);
		ret = ret ?: physbuf_ring_claim(pump->ring, span, size, PB_POLL_MS);
		if (ret == -EDEADLK && can_shrink && size > pump->sample) {
			size = pb_round_down(size / 2, pump->sample);
			ret = -ETIMEDOUT;
		}
	}
	if (!ret)
		pump->position += span->size;
	return pb_stop.signal ? -EINTR : ret;
}

/* A hole can be larger than the ring. An empty frame crosses it, and needs no claim. */
static int play_hole(struct pump *pump, uint64_t size)
{
	int ret = play_batch(pump);

	pump->position += size;
	pump->skipped += size;
	return ret ?: publish(pump, &(struct part){ .frame.position = pump->position });
}

/* Times from capture segments give no length for a pass, so only the first pass has them. */
static int64_t shifted_time(const struct pump *pump, int64_t time_ns)
{
	int64_t shifted;

	if (!time_ns || __builtin_add_overflow(time_ns, pump->time_shift_ns, &shifted))
		return 0;
	return shifted;
}

static bool fits_batch(const struct pump *pump, uint64_t offset, size_t size)
{
	return size && pump->batch.count < BATCH_FRAMES && pump->batch.size + size <= pump->chunk &&
	       pump->batch.offset + pump->batch.size == offset;
}

/* Adds the start of @piece to the batch as one frame, and leaves the rest in @piece. */
static int play_frame(struct pump *pump, struct pb_stream_piece *piece)
{
	bool is_whole = pump->input->largest_frame;
	size_t size = pb_clamp_size(is_whole ? piece->size : MIN(piece->size, pump->chunk));
	struct physbuf_span span = { 0 };
	int ret = fits_batch(pump, piece->offset, size) ? 0 : play_batch(pump);
	struct pb_strbuf *updates = &pump->batch.updates;

	if (!ret && size)
		ret = claim(pump, &span, size, !is_whole);
	if (!ret && pump->batch.count && span.data != pump->batch.data + pump->batch.size)
		ret = play_batch(pump);
	if (ret)
		return ret;

	if (!pump->batch.count) {
		pump->batch.data = span.data;
		pump->batch.offset = piece->offset;
		pump->batch.size = 0;
	}
	pump->batch.parts[pump->batch.count++] = (struct part){
		{ pump->position - span.size, span.size, shifted_time(pump, piece->time_ns),
		  piece->missing, .tag = piece->tag },
		piece->update ? updates->length + 1 : 0,
		piece->pause_ns,
		piece->is_partial && is_whole,
	};
	pump->batch.size += span.size;
	if (unlikely(piece->update)) {
		pb_strbuf_addf(updates, "%s%c", piece->update, '\0');
		ret = pb_strbuf_check(updates);
	}
	*piece = (struct pb_stream_piece){ piece->offset + span.size,
					   .size = piece->size - span.size };
	return ret || size ? ret : play_batch(pump);
}

static void redate(struct pump *pump, struct pb_stream_piece *piece)
{
	const struct physbuf_header *header = pump->input->header;
	int64_t elapsed;

	if (!piece->time_ns) {
		pump->untimed += piece->missing + piece->hole + piece->size;
		return;
	}
	if (!pump->own_first_ns) {
		pump->own_first_ns = piece->time_ns;
		pump->new_first_ns = header->start_ns;
		if (!pb_advance_time(&pump->new_first_ns, header,
				     pump->untimed + piece->missing + piece->hole))
			pump->new_first_ns = header->start_ns;
	}
	if (__builtin_sub_overflow(piece->time_ns, pump->own_first_ns, &elapsed) ||
	    __builtin_add_overflow(pump->new_first_ns, elapsed, &piece->time_ns))
		piece->time_ns = 0;
}

static int play_piece(struct pump *pump, struct pb_stream_piece *piece)
{
	int ret = 0;

	if (unlikely(pump->is_redated))
		redate(pump, piece);
	pump->job->lost += piece->missing + piece->hole;
	if (!pump->input->has_frames)
		piece->missing += piece->hole;
	else if (piece->hole)
		ret = play_hole(pump, piece->hole);
	if (!ret && piece->is_estimate) {
		ret = play_batch(pump) ?: physbuf_ring_drop(pump->ring, piece->missing, true);
		piece->missing = 0;
	}
	do
		ret = ret ?: play_frame(pump, piece);
	while (!ret && piece->size);
	return ret;
}

/* The source has no piece for now. */
static int catch_up(struct pump *pump)
{
	show_progress(pump);
	return play_batch(pump) ?: pb_stop.signal ? -EINTR : 0;
}

static int play_once(struct pump *pump)
{
	struct pb_input *input = pump->input;
	struct pb_stream_piece piece = { .offset = input->start, .size = input->size };
	int ret;

	if (!input->source->next)
		return play_piece(pump, &piece);
	ret = input->source->rewind ? input->source->rewind(input) : 0;
	while (!ret && (ret = input->source->next(input, &piece))) {
		if (ret > 0)
			ret = play_piece(pump, &piece);
		else if (ret == -EAGAIN)
			ret = catch_up(pump);
	}
	return ret;
}

static int play_pieces(struct pump *pump)
{
	uint64_t period_ns = pump->input->period_ns;
	int ret;

	do {
		ret = play_once(pump) ?: play_batch(pump);
		pump->time_shift_ns = period_ns ? pump->time_shift_ns + period_ns : UINT64_MAX;
	} while (!ret && pump->job->loop && pump->job->size);
	return ret;
}

/* Fills @span from a pipe, and publishes whole samples as they come. */
static int fill_span(struct pump *pump, const struct physbuf_span *span, size_t *filled)
{
	int ret = 0;

	for (*filled = 0; !ret && *filled < span->size;) {
		struct part part = { .frame.position = pump->job->size };
		size_t size = span->size - *filled;

		if (pb_stop.signal)
			return -EINTR;
		ret = pump->input->source->read(pump->input, (char *)span->data + *filled, &size,
						span->position + *filled);
		if (ret) {
			ret = ret == -ETIMEDOUT ? 0 : ret;
			continue;
		}
		*filled += size;
		part.frame.size =
			span->position + pb_round_down(*filled, pump->sample) - part.frame.position;
		ret = publish(pump, &part);
		show_progress(pump);
	}
	return ret;
}

static int play_pipe(struct pump *pump)
{
	struct physbuf_span span;
	size_t filled = 0;
	int ret = 0;

	while (!ret)
		ret = claim(pump, &span, pump->chunk, true) ?: fill_span(pump, &span, &filled);
	if (ret != -ENODATA || filled % pump->sample == 0)
		return ret == -ENODATA ? 0 : ret;
	/* The readers have all the samples, so their stream has an ordinary end. */
	physbuf_ring_finish(pump->ring);
	return pb_fail(-EBADMSG,
		       "the input ended with %zu bytes that are no whole sample of %zu; it is "
		       "truncated, or the datatype or channels are wrong",
		       filled % pump->sample, pump->sample);
}

static int set_pace(struct pump *pump)
{
	const struct pb_input *input = pump->input;

	if (pump->job->loop && input->size == PB_SIZE_UNKNOWN)
		return pb_fail(-ESPIPE, "%s can be read only once; for --loop, copy it to a file",
			       input->path);
	pump->rate = (double)pump->job->rate;
	if (!pump->job->real_rate)
		return 0;
	if (!input->period_ns && input->header->sample_rate == 0)
		return pb_fail(-EINVAL,
			       "%s has neither a sample rate nor frame times; add --header "
			       "sample_rate=RATE, or give --rate in bytes a second",
			       input->path);
	pump->by_timestamp = input->period_ns;
	if (!pump->by_timestamp)
		pump->rate = pb_byte_rate(input->header);
	return 0;
}

static bool is_pipe(const struct pb_input *input)
{
	return input->size == PB_SIZE_UNKNOWN && !input->source->next;
}

static size_t choose_chunk(const struct pump *pump, size_t ring_size)
{
	size_t chunk = is_pipe(pump->input) ? PIPE_CHUNK : PB_BATCH_SIZE;
	size_t unit = pb_io_unit(pump->sample);

	chunk = MIN(chunk, ring_size / 4);
	if (pump->rate > 0 && pump->rate / PUBLISHES_PER_SECOND < (double)chunk)
		chunk = (size_t)(pump->rate / PUBLISHES_PER_SECOND);
	return MAX(pb_round_down(chunk, chunk >= unit ? unit : pump->sample), pump->sample);
}

static int create_ring(struct pump *pump)
{
	struct pb_input *input = pump->input;
	struct pb_stream_ring *to = &pump->job->to;
	bool has_limit = input->largest_frame != PB_SIZE_UNKNOWN;
	int ret = pb_stream_ring_open_memory(
		to, MAX(has_limit ? input->largest_frame : 0, pump->sample));

	if (ret)
		return ret;
	if (!has_limit)
		input->largest_frame = physbuf_size(to->buf);
	pump->chunk = choose_chunk(pump, physbuf_size(to->buf));
	ret = pb_stream_ring_create(to, input->header->text, input->has_frames,
				    input->largest_frame ?: pump->chunk);
	pump->ring = to->ring;
	return ret;
}

static int run(struct pump *pump)
{
	const struct physbuf_header *overrides = pump->input->overrides;
	int ret;

	pump->sample = pump->input->header->sample_size;
	pump->is_redated = overrides && physbuf_header_get(overrides, "start_time");
	ret = set_pace(pump) ?: pb_stop_catch(true) ?: create_ring(pump);
	if (ret)
		return ret;
	if (pump->input->source->has_threads)
		pb_share_cpus();
	ret = pb_stream_ring_wait(&pump->job->to, pump->input, pump->job->progress);
	pump->job->start_ns = pb_now_ns();
	if (!ret)
		ret = is_pipe(pump->input) ? play_pipe(pump) : play_pieces(pump);
	pump->job->seconds = pb_seconds_since(pump->job->start_ns);
	return ret && ret != -EINTR ? ret : physbuf_ring_finish(pump->ring);
}

int pb_pump_in(struct pb_pump_in *job)
{
	struct pump pump = { .job = job, .input = &job->input };
	int ret = pb_input_open(&job->input) ?: run(&pump);
	PB_KEEP_ERROR();

	pb_strbuf_free(&pump.batch.updates);
	pb_stream_ring_close(&job->to);
	pb_input_close(&job->input);
	return ret;
}
