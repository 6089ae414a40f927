/* SPDX-License-Identifier: MIT */
/*
 * The pump from a ring into a sink. A ring with frames is read by frames. Any other is read in
 * blocks of one sample or record, many at a time, so that a slow stream is written promptly and a
 * fast one in large requests.
 */

#include "stream/pump.h"

#define DONE 1
#define CONFIRM_MS 1000

/* The sink's size, and the ring's state just after it had that. */
struct mark {
	uint64_t size, position, lead_exceeded;
};

struct pump {
	struct pb_pump_out *job;
	struct pb_output *output;
	struct physbuf_ring *ring;
	struct physbuf_ring_info info; /* when the reader was opened, and then at a signal */
	struct physbuf_header *header;
	struct physbuf_reader *reader;
	size_t block;		/* the reader's; 0 with frames */
	uint64_t limit, rotate; /* whole records */
	bool is_new;		/* the reader is owed the stream from position 0 */
	bool started, stopping;
	uint64_t part_start; /* in the sink's data */
	uint64_t ticked_ns;

	/* At the end of the last piece. The index counts all the bytes that the device produced. */
	uint64_t missing_total, index;
	uint64_t gap;	    /* lost since then */
	uint64_t counted;   /* how much of the reader's loss is in that gap or an earlier one */
	uint64_t estimated; /* how much of the ring's estimated drops is known to be passed */
	struct mark mark;
};

static int suggest_ring(const struct physbuf_ring_info *ring, void *context)
{
	const struct pb_pump_out *job = context;

	if (ring->owner != geteuid() && !strcmp(ring->name, job->ring))
		job->output.warn(
			"waiting for your own ring %s; to read another user's, name it %s/%s",
			job->ring, PB_USER(ring->owner), job->ring);
	return 0;
}

static int attach(struct pump *pump)
{
	struct pb_pump_out *job = pump->job;
	uint64_t since_ns = pb_now_ns();
	bool running = !physbuf_ring_stat(job->ring, &pump->info) &&
		       pump->info.state == PHYSBUF_RING_RUNNING;
	int ret;

	/* Its writer may start as the reader opens, and a seek would then pass a first gap. */
	if (running && job->oldest && !pump->info.position) {
		pump->is_new = true;
		return physbuf_ring_attach_wait(&pump->ring, job->ring, 1, 0);
	}
	if (!job->wait)
		return physbuf_ring_attach(&pump->ring, job->ring);

	pump->is_new = !running;
	if (pump->is_new)
		physbuf_ring_list(suggest_ring, job);
	while ((ret = physbuf_ring_attach_wait(&pump->ring, job->ring, since_ns, PB_POLL_MS)) ==
	       -ETIMEDOUT) {
		if (pb_stop.signal)
			return pb_fail(-EINTR, "interrupted before ring \"%s\" had a writer",
				       job->ring);
		job->progress("waiting for a writer of %s", job->ring);
		pump->is_new = true;
	}
	return ret;
}

/* The check of a pattern needs each gap where it was, even inside a record. */
static uint64_t record_size(const struct pump *pump)
{
	if (pump->info.frame_records || pump->output->pattern)
		return pump->header->sample_size;
	return pump->header->record_size;
}

static int round_limit(const struct pump *pump, const char *option, uint64_t size, uint64_t *limit)
{
	uint64_t unit = record_size(pump);

	*limit = size ? pb_round_down(size, unit) : UINT64_MAX;
	if (*limit)
		return 0;
	return pb_fail(-EINVAL, "%s is less than one %s of %" PRIu64 " bytes; raise it", option,
		       unit == pump->header->sample_size ? "sample" : "record", unit);
}

/* A block of more than half the ring could stall its writer, and one that wraps needs a mirror. */
static size_t choose_block(const struct pump *pump)
{
	uint64_t record = record_size(pump), size = pump->info.size;

	if (pump->info.frame_records)
		return 0;
	if (record > (size - pump->info.lead) / 2 || (size % record && size % pb_page_size()))
		return pump->header->sample_size;
	return (size_t)record;
}

static int open_reader(struct pump *pump)
{
	const struct pb_pump_out *job = pump->job;
	int ret = attach(pump);

	ret = ret ?: physbuf_ring_status(pump->ring, &pump->info);
	ret = ret ?: physbuf_header_parse(&pump->header, physbuf_ring_header(pump->ring, NULL));
	ret = ret ?: round_limit(pump, "--size", job->limit, &pump->limit);
	ret = ret ?: round_limit(pump, "--rotate", job->rotate, &pump->rotate);
	if (ret)
		return ret;
	pump->block = choose_block(pump);
	ret = physbuf_reader_open(&pump->reader, pump->ring, pump->block,
				  job->lossy ? PHYSBUF_READER_LOSSY : PHYSBUF_READER_HOLDS);
	ret = ret ?: physbuf_ring_status(pump->ring, &pump->info);
	if (ret || !job->oldest || pump->is_new)
		return ret;
	return physbuf_reader_seek(pump->reader, 0);
}

static void count_loss(struct pump *pump)
{
	uint64_t lost = physbuf_reader_lost(pump->reader);

	pump->gap += lost - pump->counted;
	pump->counted = lost;
}

/* The ring gives its padding only as a total, so take off what lies between the later frames. */
static uint64_t padding_before(const struct pump *pump, struct physbuf_frame frame)
{
	uint64_t end = frame.position + frame.size, padding;
	struct physbuf_ring_info info;

	padding = physbuf_ring_status(pump->ring, &info) ? 0 : info.padding;
	while (padding && end < info.position && !physbuf_reader_frame(pump->reader, end, &frame)) {
		padding -= MIN(padding, frame.position - end);
		end = frame.position + frame.size;
	}
	return padding;
}

static void start(struct pump *pump, const struct physbuf_frame *frame)
{
	uint64_t index = frame->position + frame->missing_total;

	/* A running card overwrites the oldest data at once. The oldest that survives is wanted. */
	if (pump->job->oldest && !pump->is_new && frame->position < pump->info.position)
		pump->gap = frame->missing;
	index -= pump->gap;
	pump->index = index - MIN(index, padding_before(pump, *frame));
	pump->started = true;
}

/* The ring gives its estimates only as a total, so any drop up to @frame may be a new one. */
static bool follows_estimate(struct pump *pump, const struct physbuf_frame *frame)
{
	struct physbuf_ring_info info;
	uint64_t later;

	if (!pump->block || frame->missing_total == pump->missing_total ||
	    physbuf_ring_status(pump->ring, &info) || info.estimated == pump->estimated)
		return false;
	later = MIN(info.missing - frame->missing_total, info.estimated);
	pump->estimated = MAX(pump->estimated, info.estimated - later);
	return true;
}

static int commit(struct pump *pump, const struct physbuf_frame *frame)
{
	struct pb_stream_piece piece = { .size = frame->size,
					 .time_ns = frame->time_ns,
					 .tag = frame->tag };
	uint64_t index;

	if (!pump->started)
		start(pump, frame);
	piece.missing = MIN(pump->gap, frame->missing_total - pump->missing_total);
	piece.hole = pump->gap - piece.missing;
	piece.is_estimate = follows_estimate(pump, frame);
	index = pump->index + pump->gap;

	pump->job->lost += pump->gap;
	pump->gap = 0;
	pump->missing_total = frame->missing_total;
	pump->index = index + frame->size;
	return pump->output->sink->commit(pump->output, &piece, index);
}

/* Where blocks are only samples, the first span may begin inside a record. */
static size_t skip_to_record(struct pump *pump, const struct physbuf_span *span, size_t stale)
{
	uint64_t first = pb_round_up(span->position + stale, record_size(pump));
	size_t skip = (size_t)MIN(first - span->position, span->size);

	if (pump->gap)
		pump->gap += skip - stale;
	return skip;
}

/* Plain loads are slow or impossible in any other memory. */
static bool is_expected(struct pump *pump, const struct physbuf_span *span)
{
	const struct physbuf *buf = physbuf_ring_buffer(pump->ring);

	count_loss(pump);
	return !pump->gap && physbuf_gpu(buf) < 0 &&
	       physbuf_cache_type(buf) == PHYSBUF_CACHE_WRITE_BACK &&
	       pb_output_expects(pump->output, span->data, span->size);
}

/* The span is copied, and only then checked. Its start may have been overwritten, or all of it. */
static int copy_span(struct pump *pump, const struct physbuf_span *span)
{
	size_t cut = span->size % pump->header->sample_size; /* the stream ended inside a sample */
	struct physbuf_frame frame;
	void *copy = NULL;
	size_t skip;
	int ret = physbuf_reader_frame(pump->reader, span->position, &frame);

	if (!ret && !is_expected(pump, span))
		ret = pump->output->sink->reserve(pump->output, span->size, &copy) ?:
			      physbuf_copy(copy, span->data, span->size);
	ret = ret ?: physbuf_reader_release_many(pump->reader, span, &skip);
	if (ret)
		return ret;
	count_loss(pump);
	if (!pump->started)
		skip = skip_to_record(pump, span, skip);
	if (skip == span->size)
		return 0;

	frame.position = span->position + skip;
	frame.size = span->size - skip - cut;
	if (skip && copy)
		memmove(copy, (char *)copy + skip, span->size - skip);
	ret = frame.size ? commit(pump, &frame) : 0;
	pump->gap += cut;
	return ret;
}

static int take_span(struct pump *pump, const struct physbuf_span *span)
{
	struct pb_output *output = pump->output;
	uint64_t part = output->size - pump->part_start;
	int ret = 0;

	if (span->size > pump->limit - output->size)
		return DONE;
	if (part && part + span->size > pump->rotate) {
		pump->part_start = output->size;
		ret = output->sink->split(output);
	}
	return ret ?: copy_span(pump, span);
}

/* The writer exceeded its lead, so the last bytes that were taken may be wrong. */
static int retract(struct pump *pump, const struct physbuf_span *suspect)
{
	struct pb_output *output = pump->output;
	uint64_t before = output->size;
	int ret = before ? output->sink->retract(output, MIN(suspect->skipped, before)) : 0;

	if (ret)
		return ret;
	output->warn("the writer of %s exceeded its lead, so %" PRIu64 " bytes that it may have "
		     "overwritten were removed; give the ring a longer lead",
		     pump->job->ring, before - output->size);
	pump->counted += suspect->skipped;
	pump->gap += before - output->size;
	pump->index -= before - output->size;
	pump->part_start = MIN(pump->part_start, output->size);
	pump->mark.size = MIN(pump->mark.size, output->size);
	return 0;
}

static size_t batch_size(const struct pump *pump)
{
	return pump->output->sink->batch_size ?: PB_BATCH_SIZE;
}

/* The most to take at once. Where it can, that ends on a whole page of the sink's data. */
static size_t max_blocks(const struct pump *pump)
{
	uint64_t part = (pump->output->size - pump->part_start) % pump->rotate, unit;
	uint64_t size = MIN(batch_size(pump), (pump->info.size - pump->info.lead) / 4);

	if (!pump->block)
		return 1;
	unit = pb_io_unit(pump->block);
	if (size >= unit)
		size = pb_round_down(size, unit) - part % unit;
	size = MIN(size, MIN(pump->rotate - part, pump->limit - pump->output->size));
	return (size_t)MAX(size / pump->block, 1);
}

static bool has_lead(const struct pump *pump)
{
	return pump->info.writer == PHYSBUF_WRITER_CARD && pump->info.lead;
}

/* What was taken is confirmed by a later publish that kept to the lead. */
static int raise_confirmed(struct pump *pump)
{
	struct physbuf_ring_info info;
	int ret = physbuf_ring_status(pump->ring, &info);

	if (ret)
		return ret;
	if (info.position > pump->mark.position && info.lead_exceeded == pump->mark.lead_exceeded)
		pump->output->confirmed = pump->mark.size;
	pump->mark = (struct mark){ pump->output->size, info.position, info.lead_exceeded };
	return 0;
}

static int acquire(struct pump *pump, struct physbuf_span *span)
{
	struct pb_output *output = pump->output;
	size_t blocks = max_blocks(pump);
	int ret = -ETIMEDOUT;

	if (output->sink->flush) {
		ret = physbuf_reader_acquire_many(pump->reader, span, blocks, 0);
		if (has_lead(pump) &&
		    (ret == -ETIMEDOUT ||
		     (!ret && output->size - pump->mark.size >= batch_size(pump))))
			ret = raise_confirmed(pump) ?: ret;
		if (ret == -ETIMEDOUT)
			ret = output->sink->flush(output) ?: ret;
	}
	if (ret != -ETIMEDOUT)
		return ret;
	return physbuf_reader_acquire_many(pump->reader, span, blocks,
					   pump->stopping ? 0 : PB_POLL_MS);
}

/* After a signal, what had been published by then is still taken. */
static int take_next(struct pump *pump)
{
	struct physbuf_span span;
	int ret;

	if (pb_stop.signal && !pump->stopping) {
		pump->stopping = true;
		return physbuf_ring_status(pump->ring, &pump->info);
	}
	ret = acquire(pump, &span);
	if (ret == -EOVERFLOW)
		return retract(pump, &span);
	if (ret == -ETIMEDOUT && !pump->stopping)
		return 0;
	if (!ret && !(pump->stopping && span.position >= pump->info.position))
		return take_span(pump, &span);
	if (ret && ret != -ETIMEDOUT && ret != -ENODATA && ret != -EOWNERDEAD)
		return ret;

	pump->job->writer_died = ret == -EOWNERDEAD;
	if (pump->job->writer_died)
		pump->output->warn("%s", physbuf_error());
	count_loss(pump);
	return DONE;
}

/* An exceeded lead shows only at the card's next publish, so wait for that before leaving. */
static int confirm(struct pump *pump)
{
	const struct physbuf_ring_info *info = &pump->info;
	int ret = physbuf_ring_status(pump->ring, &pump->info);
	uint64_t position = info->position;
	struct physbuf_span span;

	for (int ms = 0; !ret && ms < CONFIRM_MS; ms++) {
		if (info->state != PHYSBUF_RING_RUNNING || info->position != position)
			break;
		usleep(1000);
		ret = physbuf_ring_status(pump->ring, &pump->info);
	}
	if (!ret && physbuf_reader_acquire(pump->reader, &span, 0) == -EOVERFLOW)
		return retract(pump, &span);
	return ret;
}

/* A loss with no data after it is marked by an empty piece. */
static int mark_end(struct pump *pump)
{
	uint64_t cut = pump->gap % pump->header->sample_size;
	int ret = physbuf_ring_status(pump->ring, &pump->info);

	pump->job->lost += cut;
	pump->gap -= cut;
	if (ret || !pump->gap)
		return ret;
	return commit(pump, &(struct physbuf_frame){ .position = pump->info.position - cut,
						     .missing_total = pump->info.missing });
}

int pb_pump_tick(struct pb_pump_out *job, uint64_t *last_ns)
{
	if (!pb_poll_due(last_ns))
		return 0;
	job->progress("%s at %s, %s lost", PB_SIZE(job->output.size),
		      PB_BANDWIDTH((double)job->output.size / pb_seconds_since(job->start_ns)),
		      PB_SIZE(job->lost));
	return job->output.sink->tick ? job->output.sink->tick(&job->output) : 0;
}

static int run(struct pump *pump)
{
	struct pb_output *output = pump->output;
	int ret;

	output->header = pump->header;
	output->has_frames = pump->info.frame_records;
	output->confirmed = has_lead(pump) ? 0 : UINT64_MAX;
	ret = output->sink->open(output);
	pump->job->start_ns = pb_now_ns();
	while (!ret && output->size < pump->limit)
		ret = pb_pump_tick(pump->job, &pump->ticked_ns) ?: take_next(pump);
	if (ret >= 0 && has_lead(pump))
		ret = confirm(pump);
	output->confirmed = UINT64_MAX;
	if (ret >= 0)
		ret = mark_end(pump);

	/* Do not hold the writer back while the sink flushes. */
	physbuf_reader_close(pump->reader);
	pump->reader = NULL;
	return output->sink->close(output, ret);
}

int pb_pump_out(struct pb_pump_out *job)
{
	struct pump pump = { .job = job, .output = &job->output };
	int ret;

	job->output.in_parts = job->rotate;
	ret = job->output.sink->check(&job->output) ?: pb_stop_catch(true);
	ret = ret ?: open_reader(&pump) ?: run(&pump);
	physbuf_reader_close(pump.reader);
	physbuf_ring_close(pump.ring);
	physbuf_header_free(pump.header);
	return ret;
}
