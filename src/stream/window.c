/* SPDX-License-Identifier: MIT */
/*
 * The part of a stream that --last and --duration select. Frames that have times go by those. Other
 * samples are counted, dropped ones included, so a clock that is set takes nothing from the window.
 * A frame that overlaps the window is taken whole.
 */
#include "stream/pump_out.h"

#define FAR ((int64_t)1 << 61) /* bytes: beyond any stream, yet safe to add */

/* Frames can be rare, so the clock ends their window too, once they have had time to arrive. */
#define LATENCY_NS 1000000000

static int64_t to_bytes(const struct pb_window *window, double ns)
{
	const struct physbuf_header *header = window->tap->header;
	double size = (double)header->sample_size, samples = ns * pb_byte_rate(header) / 1e9 / size;

	samples = MAX(MIN(samples, (double)FAR / size), -(double)FAR / size);
	return (int64_t)(samples + (samples < 0 ? -0.5 : 0.5)) * (int64_t)header->sample_size;
}

static int64_t whole_records(const struct pb_window *window, int64_t size)
{
	return size - size % (int64_t)window->tap->record;
}

/* @point, moved on by @ns, which may be negative. */
static struct pb_stream_point moved(const struct pb_window *window, struct pb_stream_point point,
				    int64_t ns)
{
	point.has_position = false;
	point.has_index = pb_byte_rate(window->tap->header) > 0 && !point.has_time;
	point.index += whole_records(window, to_bytes(window, (double)ns));
	point.has_time &= !__builtin_add_overflow(point.time_ns, ns, &point.time_ns);
	return point;
}

/* The bytes from @at to @bound, which is no time. */
static int64_t distance(const struct pb_stream_point *at, const struct pb_stream_point *bound)
{
	return bound->has_position ? bound->position - at->position :
	       bound->has_index	   ? bound->index - at->index :
				     0;
}

/* How much of the frame at @at precedes @time_ns. Without a rate, all of it has one time. */
static int64_t size_before(const struct pb_window *window, const struct pb_stream_point *at,
			   int64_t time_ns)
{
	if (!at->has_time || at->time_ns >= time_ns)
		return 0;
	if (pb_byte_rate(window->tap->header) == 0)
		return FAR;
	return to_bytes(window, pb_time_between(at->time_ns, time_ns));
}

/* The last frame that starts by @time_ns. Returns false if the ring has no record of one. */
static bool find_frame(const struct pb_tap *tap, int64_t time_ns, struct physbuf_frame *last)
{
	uint64_t low = 0, high = tap->info.position;
	bool found = false;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		struct physbuf_frame frame;
		int ret = physbuf_reader_frame(tap->reader, middle, &frame);

		if (ret == -EAGAIN ||
		    (!ret && (frame.position >= tap->info.position || frame.time_ns > time_ns))) {
			high = middle;
			continue;
		}
		low = middle + 1;
		if (!ret)
			*last = frame;
		found |= !ret;
	}
	return found;
}

/* The end of the last whole record or frame, and of the drops after it. */
static struct pb_stream_point find_now(const struct pb_tap *tap)
{
	uint64_t position = pb_round_down(tap->info.position, tap->record);
	struct pb_stream_point now = {
		.has_index = true,
		.position = (int64_t)position,
		.index = (int64_t)(position + tap->info.missing - tap->info.padding),
	};
	struct physbuf_frame last;

	if (tap->block || !find_frame(tap, INT64_MAX, &last) || !last.time_ns)
		return now;
	now.time_ns = last.time_ns;
	if (pb_byte_rate(tap->header) > 0)
		now.has_time = pb_advance_time(&now.time_ns, tap->header,
					       last.size + tap->info.missing -
						       MIN(tap->info.missing, last.missing_total));
	else
		now.has_time = !__builtin_add_overflow(last.time_ns, 1, &now.time_ns);
	return now;
}

/* The frame before the window matters if it reaches into it, or if a drop after it may. */
static int seek_back_in_time(struct pb_window *window)
{
	const struct pb_tap *tap = window->tap;
	int64_t time_ns = window->first.time_ns;
	struct physbuf_frame frame, next;

	if (find_frame(tap, time_ns, &frame) && frame.time_ns) {
		struct pb_stream_point at = { .has_time = true, .time_ns = frame.time_ns };

		if (size_before(window, &at, time_ns) < (int64_t)frame.size ||
		    (!physbuf_reader_frame(tap->reader, frame.position + frame.size, &next) &&
		     next.missing_total != frame.missing_total))
			return physbuf_reader_seek(tap->reader, frame.position);
	}
	window->is_covered = !physbuf_reader_seek_time(tap->reader, time_ns);
	return window->is_covered ? 0 : physbuf_reader_seek(tap->reader, 0);
}

static int seek_back(struct pb_window *window, const struct pb_stream_point *now)
{
	const struct pb_stream_point *first = &window->first;
	const struct pb_tap *tap = window->tap;
	int64_t position = first->has_position ? first->position : 0;
	struct physbuf_frame frame;

	if (first->has_time)
		return seek_back_in_time(window);
	if (first->has_index)
		position = now->position - (now->index - first->index) - (int64_t)tap->info.padding;
	position = MAX(position, 0);
	if (!tap->block && !physbuf_reader_frame(tap->reader, (uint64_t)position, &frame) &&
	    frame.position + frame.size > (uint64_t)position)
		position = MIN(position, (int64_t)frame.position);
	return physbuf_reader_seek(tap->reader, (uint64_t)position);
}

/* Fails for a time that is less than one record. Without a rate, that cannot be known. */
static int check_length(const struct pb_window *window, const char *option, uint64_t ns)
{
	uint64_t unused;

	if (!ns || pb_byte_rate(window->tap->header) == 0)
		return 0;
	if (to_bytes(window, (double)ns))
		return pb_tap_round(window->tap, option, (uint64_t)to_bytes(window, (double)ns),
				    &unused);
	return pb_fail(-EINVAL, "%s is less than one sample at %g Hz; raise it", option,
		       window->tap->header->sample_rate);
}

static int open_last(struct pb_window *window)
{
	const struct pb_pump_out *job = window->job;
	const struct pb_tap *tap = window->tap;
	struct pb_stream_point now = find_now(tap);
	uint64_t size;
	int ret = pb_tap_round(tap, "--last", job->last_size, &size);

	if (ret)
		return ret;
	if (job->last_ns)
		window->first = moved(window, now, -(int64_t)job->last_ns);
	else
		window->first = (struct pb_stream_point){
			.has_position = true,
			.position = now.position - whole_records(window, (int64_t)MIN(size, FAR)),
		};
	if (job->last_ns && !window->first.has_index && !window->first.has_time &&
	    (tap->block || tap->info.frames))
		return pb_fail(-ENODATA,
			       "%s has neither a sample rate nor frame times; give --last a size, "
			       "or the ring's header a sample_rate",
			       job->ring);
	window->end = job->duration_ns ? moved(window, now, (int64_t)job->duration_ns) : now;
	window->asked_at = now.position;
	window->end.has_time &= job->duration_ns != 0;
	return seek_back(window, &now);
}

int pb_window_open(struct pb_window *window, struct pb_pump_out *job, const struct pb_tap *tap)
{
	int ret;

	*window = (struct pb_window){ .job = job, .tap = tap };
	ret = check_length(window, "--last", job->last_ns);
	ret = ret ?: check_length(window, "--duration", job->follow ? 0 : job->duration_ns);
	return ret ?: pb_looks_back(job) ? open_last(window) : 0;
}

uint64_t pb_window_skip(struct pb_window *window, const struct pb_stream_point *at, uint64_t gap,
			uint64_t size)
{
	const struct pb_stream_point *first = &window->first;
	int64_t before =
		first->has_time ? size_before(window, at, first->time_ns) : distance(at, first);

	if (before <= 0) {
		window->is_covered &= !gap && at->position;
		return 0;
	}
	window->is_covered = true;
	if (!window->tap->block)
		return (uint64_t)before < size ? 0 : size;
	return pb_round_up((uint64_t)(at->position + before), window->tap->record) -
	       (uint64_t)at->position;
}

/* What lies between the window's start and @at was not there to be saved. */
static void count_shortfall(struct pb_window *window, const struct pb_stream_point *at)
{
	const struct pb_stream_point *first = &window->first;
	struct pb_pump_out *job = window->job;
	double rate = pb_byte_rate(window->tap->header);

	if (first->has_position)
		job->shortfall = (uint64_t)-distance(at, first);
	else if (first->has_index)
		job->shortfall = (uint64_t)((double)-distance(at, first) * 1e9 / rate + 0.5);
	else if (!first->has_time)
		job->shortfall = job->last_ns;
	else if (at->has_time && at->time_ns > first->time_ns)
		/* Without a rate, the window starts just after a time. */
		job->shortfall =
			(uint64_t)pb_time_between(first->time_ns, at->time_ns) + (rate == 0);
	job->shortfall = MIN(job->shortfall, job->last_ns ?: job->last_size);
}

uint64_t pb_window_begin(struct pb_window *window, const struct pb_stream_point *at, uint64_t gap)
{
	const struct pb_pump_out *job = window->job;
	bool has_end = window->end.has_index || window->end.has_time;

	window->has_begun = true;
	if (pb_looks_back(job)) {
		if (!window->is_covered)
			count_shortfall(window, at);
		gap = 0;
	}
	if (job->duration_ns && !job->follow && !has_end) {
		window->end = moved(window, *at, (int64_t)job->duration_ns);
		window->end.index -= (int64_t)gap;
	}
	return gap;
}

uint64_t pb_window_left(const struct pb_window *window, const struct pb_stream_point *at)
{
	const struct pb_stream_point *end = &window->end;
	int64_t left;

	if (likely(!end->has_index && !end->has_time))
		return UINT64_MAX;
	if (end->has_time)
		left = !at->has_time || size_before(window, at, end->time_ns) ? FAR : 0;
	else
		left = distance(at, end);
	/* Whatever its time, nothing from before the request is past the end. */
	left = MAX(left, window->asked_at - at->position);
	left = whole_records(window, at->position + MAX(left, 0)) - at->position;
	return (uint64_t)MAX(left, 0);
}

uint64_t pb_window_end(struct pb_window *window, uint64_t index, uint64_t gap)
{
	struct pb_pump_out *job = window->job;

	if (pb_looks_back(job) && !window->has_begun) {
		job->shortfall = job->last_ns ?: job->last_size;
		return 0;
	}
	if (!window->end.has_index)
		return gap;
	return MIN(gap, (uint64_t)MAX(window->end.index - (int64_t)index, 0));
}

bool pb_window_expired(const struct pb_window *window, bool is_idle)
{
	const struct pb_tap *tap = window->tap;
	bool has_rate = pb_byte_rate(tap->header) > 0;

	if (likely(!window->job->duration_ns))
		return false;
	if (window->job->follow || (!has_rate && !window->end.has_time))
		return pb_duration_passed(window->job, 0);
	return is_idle && !tap->block && !window->end.has_index &&
	       pb_duration_passed(window->job, LATENCY_NS);
}
