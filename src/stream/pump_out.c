/* SPDX-License-Identifier: MIT */
/*
 * The pump from a ring into a sink. A span is copied, checked for an overrun, and then committed as
 * one piece, or as several if the header changes inside it.
 */
#include "stream/pump_out.h"

#define DONE 1
#define CONFIRM_MS 1000
#define LATE_WARNINGS 10 /* a writer may be late with every update */

/* The sink's size, and the ring's state just after it had that. */
struct mark {
	uint64_t size, position, lead_exceeded;
};

/* One run: from one writer of the ring. */
struct pump {
	struct pb_pump_out *job;
	struct pb_output *output;
	struct pb_tap tap;
	struct pb_window window;
	struct pb_changes changes;
	struct pb_copy_ahead ahead;
	bool started, stopping;
	bool has_ended; /* the stream, rather than the job */
	uint64_t ticked_ns;
	unsigned int late_warnings;

	/* In the sink's data. The limits are whole records. */
	uint64_t run_start, part_start, limit, rotate;
	bool split_is_due;
	struct mark mark;
	uint64_t half_confirmed; /* one publish has followed */

	/* At the end of the last piece. The index counts all the bytes that the device produced. */
	uint64_t position, missing_total, index;
	uint64_t gap;	       /* lost since then */
	uint64_t counted;      /* how much of the reader's loss is in that gap or an earlier one */
	uint64_t estimated;    /* how much of the ring's estimated drops is known to be passed */
	bool skipped_estimate; /* before the window, so the first piece's index includes it */

	char *bounce; /* for a span that is not one piece of one part */
	size_t bounce_size;
};

/* A span that was released. */
struct copy {
	struct physbuf_frame rest; /* what is intact, and not yet passed on */
	uint64_t position;	   /* of the span */
	char *data;		   /* in the sink's space or the bounce buffer; NULL if expected */
	bool is_bounced;
	bool is_last; /* the window ends inside this frame */
};

static void count_loss(struct pump *pump)
{
	uint64_t lost = physbuf_reader_lost(pump->tap.reader);

	pump->gap += lost - pump->counted;
	pump->counted = lost;
}

/* The ring gives its padding only as a total, so take off what lies between the later frames. */
static uint64_t padding_before(const struct pb_tap *tap, struct physbuf_frame frame)
{
	uint64_t end = frame.position + frame.size, padding;
	struct physbuf_ring_info info;

	padding = physbuf_ring_status(tap->ring, &info) ? 0 : info.padding;
	while (padding && end < info.position && !physbuf_reader_frame(tap->reader, end, &frame)) {
		padding -= MIN(padding, frame.position - end);
		end = frame.position + frame.size;
	}
	return padding;
}

static void start(struct pump *pump, const struct physbuf_frame *frame)
{
	uint64_t index = frame->position + frame->missing_total;

	/* A running card overwrites the oldest data at once. The oldest that survives is wanted. */
	if (pump->job->oldest && !pump->tap.is_new && frame->position < pump->tap.info.position)
		pump->gap = frame->missing;
	index -= pump->gap;
	pump->index = index - MIN(index, padding_before(&pump->tap, *frame));
	pump->started = true;
}

/* After an estimate, the ring's time would be unknown, or come from a new start. */
static bool keeps_time(const struct pump *pump, const struct physbuf_frame *frame)
{
	int64_t expected, actual;

	return pb_time_at(&pump->changes.ring.time, pump->tap.header,
			  frame->position + frame->missing_total, &expected) &&
	       !physbuf_reader_time(pump->tap.reader, frame->position, &actual) &&
	       __builtin_fabs(pb_time_between(expected, actual)) <= PB_ROUNDING_NS;
}

/* The ring gives its estimates only as a total, so any drop up to @frame may be a new one. */
static bool follows_estimate(struct pump *pump, const struct physbuf_frame *frame)
{
	struct physbuf_ring_info info;
	uint64_t later;

	if (likely(frame->missing_total == pump->missing_total) ||
	    physbuf_ring_status(pump->tap.ring, &info) || info.estimated == pump->estimated ||
	    keeps_time(pump, frame))
		return false;
	later = MIN(info.missing - frame->missing_total, info.estimated);
	pump->estimated = MAX(pump->estimated, info.estimated - later);
	return true;
}

/* Moves past the gap, and past @size bytes of @frame. */
static void pass(struct pump *pump, struct physbuf_frame *frame, uint64_t size)
{
	pump->index += pump->gap + size;
	pump->gap = 0;
	pump->missing_total = frame->missing_total;
	pump->position = frame->position += size;
	frame->size -= size;
}

static int commit(struct pump *pump, struct pb_stream_piece *piece, struct physbuf_frame *frame)
{
	piece->missing = MIN(pump->gap, frame->missing_total - pump->missing_total);
	piece->hole = pump->gap - piece->missing;
	pump->job->lost += pump->gap;
	pass(pump, frame, piece->size);
	return pump->output->sink->commit(pump->output, piece, pump->index - piece->size);
}

static int split(struct pump *pump)
{
	struct pb_output *output = pump->output;

	pump->split_is_due = false;
	if (output->size == pump->part_start)
		return 0;
	pump->part_start = output->size;
	return output->sink->split(output);
}

/* A new part waits for the next frame or record, so @piece may have to end there. */
static int split_at_change(struct pump *pump, struct pb_stream_piece *piece, uint64_t position,
			   bool is_inside_frame)
{
	const struct pb_changes *changes = &pump->changes;
	uint64_t inside = position % pump->tap.record;

	if (pump->output->size == pump->run_start && changes->may_differ && !changes->is_stale &&
	    !*pb_value_of(changes->ring.header, pump->job->split))
		pump->output->warn("the header has no key \"%s\" yet; physbuf top shows its keys",
				   pump->job->split);
	if (changes->may_differ && pump->output->size > pump->part_start)
		pump->split_is_due |= !pb_same_value(changes->sink.header, changes->ring.header,
						     pump->job->split);
	if (!pump->split_is_due || is_inside_frame)
		return 0;
	if (!inside)
		return split(pump);
	piece->size = MIN(piece->size, pump->tap.record - inside);
	return 0;
}

/* Puts the next @size bytes of @copy at the start of the sink's space. */
static int place(struct pump *pump, const struct copy *copy, size_t size)
{
	size_t offset = (size_t)(copy->rest.position - copy->position);
	void *space = copy->data;
	int ret = copy->is_bounced ? pump->output->sink->reserve(pump->output, size, &space) : 0;

	if (!ret && copy->data && space != copy->data + offset)
		memmove(space, copy->data + offset, size);
	return ret;
}

/* Returns how many of the @size bytes at @at to leave out, as they precede the window. */
static uint64_t enter_window(struct pump *pump, const struct pb_stream_point *at, uint64_t size)
{
	uint64_t skip = pb_window_skip(&pump->window, at, pump->gap, size);
	uint64_t gap = skip ? pump->gap : pb_window_begin(&pump->window, at, pump->gap);

	pump->index += pump->gap - gap;
	pump->gap = gap;
	return skip;
}

/* Passes on the rest of @copy, up to the next change. The window never cuts a frame. */
static int take_piece(struct pump *pump, struct copy *copy)
{
	struct physbuf_frame *rest = &copy->rest;
	bool is_frame = !pump->tap.block, is_inside = is_frame && rest->position > copy->position;
	struct pb_stream_piece piece = { .tag = rest->tag,
					 .time_ns = rest->time_ns,
					 .is_estimate = follows_estimate(pump, rest) };
	uint64_t index = pump->index + pump->gap, skip = 0, left = UINT64_MAX;
	struct pb_stream_point at = { .position = (int64_t)rest->position,
				      .index = (int64_t)index,
				      .has_time = rest->time_ns != 0,
				      .time_ns = rest->time_ns };
	int ret = 0;

	pb_changes_advance(&pump->changes, rest->position, index, piece.is_estimate);
	piece.size =
		MIN(rest->size, pb_changes_after(&pump->changes, rest->position) - rest->position);
	if (!pump->window.has_begun)
		skip = is_inside ? UINT64_MAX : enter_window(pump, &at, rest->size);
	if (skip) {
		pump->skipped_estimate |= piece.is_estimate;
		pass(pump, rest, MIN(skip, piece.size));
		return 0;
	}
	if (!is_inside)
		left = pb_window_left(&pump->window, &at);
	if (!left)
		return DONE;

	piece.is_estimate |= pump->skipped_estimate;
	pump->skipped_estimate = false;
	copy->is_last |= is_frame && left <= rest->size;
	piece.size = is_frame ? piece.size : MIN(piece.size, left);
	piece.is_partial = is_frame && piece.size < rest->size;
	if (is_inside && piece.time_ns &&
	    !pb_advance_time(&piece.time_ns, pump->tap.header, rest->position - copy->position))
		piece.time_ns = 0;
	if (pump->job->split)
		ret = split_at_change(pump, &piece, rest->position, is_inside);
	ret = ret ?: pb_changes_take(&pump->changes, &piece, rest->position, index);
	if (pump->changes.is_stale && pump->output->sink->needs_header)
		pump->job->unknown_header += piece.size;
	pump->output->current = pump->changes.sink.header;
	ret = ret ?: place(pump, copy, (size_t)piece.size) ?: commit(pump, &piece, rest);
	return ret ?: (is_frame ? copy->is_last && !rest->size : piece.size == left) ? DONE : 0;
}

/* The sink has those bytes already, so all that is left is to say which they are. */
static void report_late(struct pump *pump)
{
	const struct physbuf_header *header = pump->tap.header;
	uint64_t size = MIN(pump->changes.late, pump->output->size - pump->run_start);

	pump->changes.late = 0;
	if (!size || !pump->output->sink->needs_header)
		return;
	pump->job->wrong_header += size;
	if (pump->late_warnings == LATE_WARNINGS)
		return;
	pump->late_warnings++;
	pump->output->warn("an update of the header came late, and is missing from up to %" PRIu64
			   " samples before the global index %" PRIu64 "%s",
			   size / header->sample_size * header->group_samples,
			   pump->index / header->sample_size * header->group_samples,
			   pump->late_warnings == LATE_WARNINGS ? "; any more are only counted" :
								  "");
}

/*
 * Where blocks are only samples, a span may begin anywhere in a record. A sink has to start with a
 * whole one, and to lose a multiple of their size, or all the later ones would be shifted.
 */
static size_t skip_to_record(struct pump *pump, const struct physbuf_span *span, size_t stale)
{
	uint64_t behind = span->position + stale - pump->position;
	size_t more =
		(size_t)MIN(pb_round_up(behind, pump->tap.record) - behind, span->size - stale);

	if (pump->gap)
		pump->gap += more;
	return stale + more;
}

static bool is_expected(struct pump *pump, const struct physbuf_span *span)
{
	if (!pump->output->sink->expects || !pump->tap.is_cached)
		return false;
	count_loss(pump);
	return !pump->gap && pb_output_expects(pump->output, span->data, span->size);
}

static int grow_bounce(struct pump *pump, size_t size)
{
	if (size <= pump->bounce_size)
		return 0;
	free(pump->bounce);
	size = pb_round_up(size, MIB);
	pump->bounce = aligned_alloc(pb_page_size(), size);
	pump->bounce_size = pump->bounce ? size : 0;
	return pump->bounce ? 0 : pb_fail(-ENOMEM, "out of memory for a copy of %s", PB_SIZE(size));
}

/* A sink's space is good for one piece, and only until a split. */
static int fetch(struct pump *pump, const struct physbuf_span *span, struct copy *copy)
{
	const struct pb_changes *changes = &pump->changes;
	int ret;

	copy->is_bounced = pb_changes_after(changes, span->position) != UINT64_MAX ||
			   (pump->job->split && (changes->count || pump->split_is_due)) ||
			   (pb_looks_back(pump->job) && !pump->window.has_begun);
	if (copy->is_bounced) {
		ret = grow_bounce(pump, span->size);
		copy->data = pump->bounce;
		return ret ?: pb_tap_copy(&pump->tap, copy->data, span->data, span->size);
	}
	if (is_expected(pump, span))
		return 0;
	return pb_copy_ahead(&pump->ahead, &pump->tap, pump->output, span, &copy->data);
}

/* The span is copied, and only then checked. Its start may have been overwritten, or all of it. */
static int copy_span(struct pump *pump, const struct physbuf_span *span)
{
	size_t cut = span->size % pump->tap.header->sample_size; /* the stream ended in a sample */
	struct copy copy = { .position = span->position };
	size_t skip;
	int ret = physbuf_reader_frame(pump->tap.reader, span->position, &copy.rest);

	ret = ret ?: pb_changes_collect(&pump->changes, &copy.rest, pump->ticked_ns);
	if (unlikely(pump->changes.late))
		report_late(pump);
	ret = ret ?: fetch(pump, span, &copy);
	ret = ret ?: physbuf_reader_release_many(pump->tap.reader, span, &skip);
	if (ret)
		return ret;
	count_loss(pump);
	if (pump->tap.block && pump->tap.block < pump->tap.record)
		skip = skip_to_record(pump, span, skip);
	if (skip == span->size)
		return 0;

	copy.rest.position = span->position + skip;
	copy.rest.size = span->size - skip - cut;
	if (!pump->started && copy.rest.size)
		start(pump, &copy.rest);
	while (!ret && copy.rest.size)
		ret = take_piece(pump, &copy);
	pump->gap += ret ? 0 : cut;
	return ret;
}

static int take_span(struct pump *pump, const struct physbuf_span *span)
{
	uint64_t size = pump->output->size;

	if (span->size > pump->limit - size)
		return DONE;
	return (size - pump->part_start + span->size > pump->rotate ? split(pump) : 0) ?:
		       copy_span(pump, span);
}

static bool has_lead(const struct pump *pump)
{
	return pump->tap.info.writer == PHYSBUF_WRITER_CARD && pump->tap.info.lead;
}

/* The writer exceeded its lead, so the last bytes that were taken may be wrong. */
static int retract(struct pump *pump, const struct physbuf_span *suspect)
{
	struct pb_output *output = pump->output;
	uint64_t before = output->size, size = MIN(suspect->skipped, before - pump->run_start);
	int ret = size ? output->sink->retract(output, size) : 0;

	if (ret)
		return ret;
	output->warn("the writer of %s exceeded its lead, so %" PRIu64 " bytes that it may have "
		     "overwritten were removed; %s",
		     pump->job->ring, before - output->size, pb_lead_remedy(&pump->tap.info));
	pump->counted += suspect->skipped;
	pump->gap += before - output->size;
	pump->index -= before - output->size;
	pump->position -= before - output->size;
	pump->part_start = MIN(pump->part_start, output->size);
	pump->mark.size = MIN(pump->mark.size, output->size);
	if (has_lead(pump))
		output->confirmed = MIN(output->confirmed, output->size);
	pump->half_confirmed = 0;
	return 0;
}

static size_t batch_size(const struct pump *pump)
{
	return pump->output->sink->batch_size ?: PB_BATCH_SIZE;
}

/* The most to take at once. Where it can, that ends on a whole page of the sink's data. */
static size_t max_blocks(const struct pump *pump)
{
	const struct pb_tap *tap = &pump->tap;
	uint64_t part, unit, size;

	if (!tap->block)
		return 1;
	part = (pump->output->size - pump->part_start) % pump->rotate;
	unit = pb_io_unit(tap->block);
	size = MIN(batch_size(pump), (tap->info.size - tap->info.lead) / 4);
	if (size >= unit)
		size = pb_round_down(size, unit) - part % unit;
	size = MIN(size, MIN(pump->rotate - part, pump->limit - pump->output->size));
	return (size_t)MAX(MIN(size, pb_changes_ahead(&pump->changes)) / tap->block, 1);
}

/*
 * What was taken is confirmed by two later publishes that kept to the lead. The first may have a
 * position that was read before it was taken.
 */
static int raise_confirmed(struct pump *pump)
{
	struct physbuf_ring_info info;
	int ret = physbuf_ring_status(pump->tap.ring, &info);

	if (ret)
		return ret;
	if (info.lead_exceeded != pump->mark.lead_exceeded) {
		pump->half_confirmed = 0;
	} else if (info.position > pump->mark.position) {
		pump->output->confirmed = MAX(pump->output->confirmed, pump->half_confirmed);
		pump->half_confirmed = pump->mark.size;
	}
	pump->mark = (struct mark){ pump->output->size, info.position, info.lead_exceeded };
	return 0;
}

static int acquire(struct pump *pump, struct physbuf_span *span)
{
	struct pb_output *output = pump->output;
	size_t blocks = max_blocks(pump);
	int ret = -ETIMEDOUT;

	if (output->sink->flush) {
		ret = physbuf_reader_acquire_many(pump->tap.reader, span, blocks, 0);
		if (has_lead(pump) &&
		    (ret == -ETIMEDOUT ||
		     (!ret && output->size - pump->mark.size >= batch_size(pump))))
			ret = raise_confirmed(pump) ?: ret;
		if (ret == -ETIMEDOUT)
			ret = output->sink->flush(output) ?: ret;
	}
	if (ret != -ETIMEDOUT)
		return ret;
	return physbuf_reader_acquire_many(pump->tap.reader, span, blocks,
					   pump->stopping ? 0 : PB_POLL_MS);
}

/* What has been published by now is still taken. */
static int stop(struct pump *pump)
{
	pump->stopping = true;
	return physbuf_ring_status(pump->tap.ring, &pump->tap.info);
}

static int take_next(struct pump *pump)
{
	struct physbuf_span span;
	int ret;

	if (!pump->stopping && (pb_stop.signal || pb_window_expired(&pump->window, false)))
		return stop(pump);
	ret = acquire(pump, &span);
	if (ret == -EOVERFLOW)
		return retract(pump, &span);
	if (ret == -ETIMEDOUT && !pump->stopping)
		return pb_window_expired(&pump->window, true) ? stop(pump) : 0;
	if (!ret && !(pump->stopping && span.position >= pump->tap.info.position))
		return take_span(pump, &span);
	if (ret && ret != -ETIMEDOUT && ret != -ENODATA && ret != -EOWNERDEAD)
		return ret;

	pump->has_ended = !pump->stopping;
	if (ret == -EOWNERDEAD) {
		pump->job->writer_died = pump->output->writer_died = true;
		pump->output->warn("%s", physbuf_error());
	}
	count_loss(pump);
	return DONE;
}

/* An exceeded lead shows only at the card's next two publishes, so wait for those. */
static int confirm(struct pump *pump)
{
	struct pb_tap *tap = &pump->tap;
	int ret = physbuf_ring_status(tap->ring, &tap->info);
	uint64_t position = tap->info.position;
	struct physbuf_span span;

	for (int ms = 0, publishes = 0; !ret && ms < CONFIRM_MS; ms++) {
		publishes += tap->info.position != position;
		position = tap->info.position;
		if (tap->info.state != PHYSBUF_RING_RUNNING || publishes == 2)
			break;
		usleep(1000);
		ret = physbuf_ring_status(tap->ring, &tap->info);
	}
	if (!ret && physbuf_reader_acquire(tap->reader, &span, 0) == -EOVERFLOW)
		return retract(pump, &span);
	return ret;
}

/* A loss with no data after it is marked by an empty piece. */
static int mark_end(struct pump *pump)
{
	uint64_t cut = pump->gap % pump->tap.header->sample_size;
	int ret = physbuf_ring_status(pump->tap.ring, &pump->tap.info);
	struct physbuf_frame end = { .position = pump->tap.info.position - cut,
				     .missing_total = pump->tap.info.missing };

	pump->job->lost += cut;
	pump->gap -= cut;
	if (ret || !pump->gap)
		return ret;
	if (!pump->started)
		start(pump, &end);
	return commit(pump,
		      &(struct pb_stream_piece){ .is_estimate = follows_estimate(pump, &end) },
		      &end);
}

int pb_pump_tick(struct pb_pump_out *job, uint64_t *last_ns)
{
	if (!pb_poll_due(last_ns))
		return 0;
	pb_arrivals_poll(job->arrivals);
	job->progress("%s at %s, %s lost", PB_SIZE(job->output.size),
		      PB_BANDWIDTH((double)job->output.size / pb_seconds_since(job->start_ns)),
		      PB_SIZE(job->lost));
	return job->output.sink->tick ? job->output.sink->tick(&job->output) : 0;
}

static int fill_sink(struct pump *pump)
{
	struct pb_output *output = pump->output;
	int ret = 0;

	while (!ret && output->size < pump->limit)
		ret = pb_pump_tick(pump->job, &pump->ticked_ns) ?: take_next(pump);
	pump->gap = pb_window_end(&pump->window, pump->index, pump->gap);
	if (ret >= 0 && has_lead(pump))
		ret = confirm(pump);
	output->confirmed = UINT64_MAX;
	if (ret >= 0) {
		pb_changes_check_late(&pump->changes);
		report_late(pump);
	}
	return ret < 0 ? ret : mark_end(pump);
}

static int run(struct pump *pump)
{
	struct pb_pump_out *job = pump->job;
	struct pb_output *output = pump->output;
	struct pb_tap *tap = &pump->tap;
	int ret = pb_window_open(&pump->window, job, tap);

	if (ret)
		return ret;
	pump->run_start = pump->part_start = pump->mark.size = output->size;
	pump->rotate = job->rotate ? pb_round_down(job->rotate, tap->record) : UINT64_MAX;
	pump->limit = job->limit ?
			      output->size + pb_round_down(job->limit - output->size, tap->record) :
			      UINT64_MAX;
	pump->stopping = pb_looks_back(job) && !job->duration_ns;
	pb_changes_init(&pump->changes, tap);
	/* Reading any other memory takes every thread that there is. */
	if (output->sink->has_threads && tap->is_cached)
		pb_share_cpus();

	output->current = tap->header;
	output->confirmed = has_lead(pump) ? output->size : UINT64_MAX;
	output->writer_died = false;
	job->may_be_tracked |= pb_may_be_tracked(&tap->info);
	ret = output->sink->open(output);
	job->start_ns = job->start_ns ?: pb_now_ns();
	ret = ret ?: fill_sink(pump);

	/* Do not hold the writer back while the sink flushes. */
	physbuf_reader_close(tap->reader);
	tap->reader = NULL;
	ret = output->sink->close(output, ret);
	pb_changes_free(&pump->changes);
	free(pump->bounce);
	return ret;
}

int pb_pump_out(struct pb_pump_out *job)
{
	uint64_t attached_ns = 0;
	bool goes_on = true;
	int ret;

	job->output.in_parts = job->rotate || job->split || job->follow;
	ret = job->output.sink->check(&job->output) ?: pb_stop_catch(true);
	while (!ret && goes_on) {
		struct pump pump = { .job = job, .output = &job->output };

		ret = pb_tap_open(&pump.tap, job, attached_ns) ?: run(&pump);
		attached_ns = pump.tap.attached_ns;
		goes_on = job->follow && pump.has_ended;
		pb_tap_close(&pump.tap);
	}
	/* After a limit, later streams were not wanted. */
	if (ret >= 0 && job->arrivals && pb_stop.signal)
		pb_tap_count_missed(job);
	pb_arrivals_close(job->arrivals);
	return MIN(ret, 0);
}
