/* SPDX-License-Identifier: MIT */
/*
 * The pump from a live source into a ring. It never waits for a reader. The source fills a claim if
 * there is space for a whole batch, and otherwise a bounce buffer, from which as much as fits goes
 * into the ring. The rest is dropped.
 */

#include "stream/live.h"

/* Too many drops between two claims would push out records that a holding reader needs. */
#define EARLY_DROPS_MAX 512

struct pump {
	struct pb_pump_live *job;
	struct pb_live *live;
	struct physbuf_ring *ring;
	struct physbuf *bounce;
	bool always_bounce;
	uint64_t ticked_ns;

	/* What was dropped since the last data, and is not in the ring's count yet. */
	uint64_t missing, estimated;
	unsigned int early_drops;
};

static int report_drops(struct pump *pump)
{
	int ret = pump->missing ? physbuf_ring_drop(pump->ring, pump->missing, false) : 0;

	if (!ret && pump->estimated)
		ret = physbuf_ring_drop(pump->ring, pump->estimated, true);
	pump->missing = pump->estimated = 0;
	return ret;
}

static void count_drop(struct pump *pump, uint64_t size, bool is_estimate)
{
	*(is_estimate ? &pump->estimated : &pump->missing) += size;
	pump->job->lost += size;
}

/* Publishes the next @size bytes, which are claimed and filled. */
static int publish(struct pump *pump, size_t size, const struct pb_stream_piece *piece)
{
	struct physbuf_frame frame = { pump->job->size, size, piece->time_ns, .tag = piece->tag };
	int ret;

	if (pump->live->has_frames) {
		frame.missing = pump->missing;
		pump->missing = 0;
	}
	ret = report_drops(pump);
	pump->early_drops = 0;
	pump->job->size += size;
	if (pump->live->has_frames)
		return ret ?: physbuf_ring_publish_frame(pump->ring, &frame);
	return ret ?: physbuf_ring_publish(pump->ring, pump->job->size);
}

/*
 * A reader of large blocks may need the last free bytes, so only a frame goes whole or not at all.
 */
static int copy_in(struct pump *pump, const char *data, size_t size,
		   const struct pb_stream_piece *piece)
{
	for (size_t step = size; size && step;) {
		struct physbuf_span span;
		int ret = physbuf_ring_claim(pump->ring, &span, MIN(step, size), 0);

		if (ret == -ETIMEDOUT) {
			step = pump->live->has_frames ? 0 :
							pb_round_down(step / 2, pump->live->unit);
			continue;
		}
		ret = ret ?: physbuf_copy(span.data, data, span.size);
		ret = ret ?: publish(pump, span.size, piece);
		if (ret)
			return ret;
		data += span.size;
		size -= span.size;
	}
	count_drop(pump, size, false);
	return 0;
}

static int tick(struct pump *pump)
{
	const struct pb_pump_live *job = pump->job;

	if (!pb_poll_due(&pump->ticked_ns))
		return 0;
	job->progress("%s at %s, %s lost", PB_SIZE(job->size),
		      PB_BANDWIDTH((double)job->size / pb_seconds_since(job->start_ns)),
		      PB_SIZE(job->lost));
	/* A drop with no data after it yet should still show in the ring's status. */
	if (!(pump->missing || pump->estimated) || pump->early_drops == EARLY_DROPS_MAX)
		return 0;
	pump->early_drops++;
	return report_drops(pump);
}

/* Receives one piece into @space, or several if it takes that to complete a unit. */
static int fill(struct pump *pump, char *space, bool in_ring)
{
	struct pb_live *live = pump->live;
	size_t filled = 0, done = 0;
	int ret;

	do {
		struct pb_stream_piece piece = { 0 };
		size_t size;

		live->stopping = pb_stop.signal;
		ret = live->source->receive(live, space + filled, live->batch - filled, &piece);
		if (ret) {
			ret = ret == -ETIMEDOUT ? tick(pump) : ret;
			continue;
		}
		count_drop(pump, piece.missing, piece.is_estimate);
		filled += (size_t)piece.size;
		size = pb_round_down(filled, live->unit) - done;
		if (size)
			ret = in_ring ? publish(pump, size, &piece) :
					copy_in(pump, space + done, size, &piece);
		done += size;
		ret = ret ?: tick(pump);
	} while (!ret && filled > done);

	/* A signal may end the stream anywhere. Otherwise the rest of a unit is missing. */
	if (ret && filled > done && !live->stopping)
		count_drop(pump, live->unit, false);
	return ret;
}

static int receive_next(struct pump *pump)
{
	struct physbuf_span span;
	int ret = pump->always_bounce ? -ETIMEDOUT :
					physbuf_ring_claim(pump->ring, &span, pump->live->batch, 0);

	if (ret)
		return ret == -ETIMEDOUT ? fill(pump, physbuf_data(pump->bounce), false) : ret;
	ret = fill(pump, span.data, true);
	if (ret != -EFAULT)
		return ret ?: physbuf_ring_cancel(pump->ring, &span);
	pump->live->warn(
		"the driver of %s cannot write to the ring's memory, so the data is copied "
		"from a bounce buffer; to avoid that, give --memory a huge: or anon: spec",
		pump->live->name);
	pump->always_bounce = true;
	return physbuf_ring_cancel(pump->ring, &span);
}

static int receive_all(struct pump *pump)
{
	struct pb_live *live = pump->live;
	int ret = live->source->start ? live->source->start(live) : 0;

	while (!ret)
		ret = receive_next(pump);
	PB_KEEP_ERROR();

	report_drops(pump);
	return ret == -ENODATA ? 0 : ret;
}

/* Returns 1 once the stream has ended. */
static int read_totals(struct pump *pump)
{
	struct physbuf_ring_info info;
	int ret = physbuf_ring_status(pump->ring, &info);

	if (ret)
		return ret;
	pump->job->size = info.position - MIN(info.padding, info.position);
	pump->job->lost = info.missing;
	if (info.state == PHYSBUF_RING_REPLACED)
		return pb_fail(-EPIPE, "ring \"%s\" was removed; start the capture again",
			       info.name);
	return info.state != PHYSBUF_RING_RUNNING;
}

/* The library's thread publishes, and the finish gives the cause if that ended the stream. */
static int follow_card(struct pump *pump)
{
	int ret = pump->live->source->track(pump->live, pump->ring);

	while (!ret && pb_stop_sleep_until(pb_now_ns() + PB_POLL_MS * PB_MILLISECOND))
		ret = read_totals(pump) ?: tick(pump);
	if (ret < 0)
		return ret;
	ret = physbuf_ring_finish(pump->ring);
	PB_KEEP_ERROR();

	read_totals(pump);
	return ret;
}

static int create_ring(struct pump *pump)
{
	struct pb_stream_ring *to = &pump->job->to;
	struct pb_live *live = pump->live;
	size_t size;
	int ret;

	if (live->source->track && (!to->memory || to->is_new_memory))
		return pb_fail(-EINVAL,
			       "no card writes to new memory; give the memory that it does "
			       "write to, as in --memory reserved");
	to->lead = live->lead;
	ret = pb_stream_ring_open_memory(to, 2 * (uint64_t)live->batch);
	if (ret)
		return ret;
	size = physbuf_size(to->buf);
	if (live->batch && size % pb_page_size())
		return pb_fail(-EINVAL,
			       "a ring of %zu bytes is no whole number of pages, so no data could "
			       "wrap around its end; give --memory a size such as %zu",
			       size, (size_t)pb_round_up(size, pb_page_size()));
	if (live->batch && !live->has_frames && !live->block)
		live->batch =
			MAX(MIN(live->batch, pb_round_down(size / 4, live->unit)), live->unit);
	pump->always_bounce = physbuf_gpu(to->buf) >= 0;

	ret = pb_stream_ring_create(to, (live->header ?: live->overrides)->text, live->has_frames,
				    live->batch);
	pump->ring = to->ring;
	if (ret || !live->batch)
		return ret;
	return physbuf_openf(&pump->bounce, "anon:%zu,cuda=off", live->batch);
}

static int run(struct pump *pump)
{
	struct pb_pump_live *job = pump->job;
	const struct pb_live *live = pump->live;
	int ret;

	if ((live->block || live->read_frames) && !live->source->takes_block)
		return pb_fail(-EINVAL, "--block and --frames are only for a FIFO or a device that "
					"is read with read(); leave them out");
	ret = pb_stop_catch(true) ?: create_ring(pump);
	if (ret)
		return ret;
	ret = pb_stream_ring_wait(&job->to, NULL, job->progress);
	job->start_ns = pb_now_ns();
	if (!ret && live->source->track)
		return follow_card(pump);
	ret = ret ?: receive_all(pump);
	return ret && ret != -EINTR ? ret : physbuf_ring_finish(pump->ring);
}

int pb_pump_live(struct pb_pump_live *job)
{
	struct pump pump = { .job = job, .live = &job->live };
	int ret = pb_live_open(&job->live) ?: run(&pump);
	PB_KEEP_ERROR();

	job->seconds = pb_seconds_since(job->start_ns);
	pb_live_close(&job->live);
	pb_stream_ring_close(&job->to);
	physbuf_close(pump.bounce);
	return ret;
}
