/* SPDX-License-Identifier: MIT */
/*
 * Turning a card's counter into a stream. A thread samples the counter, unwraps it and publishes.
 * After each sample it stores the time from before that sample, so readers can bound the card's
 * position by its rate, however late the next one is.
 */
#include "ring/ring.h"

#include <endian.h>

/* A card that is gone reads as all ones, and so, for a moment, can one that runs. */
#define GONE_AFTER_NS (100 * PB_MILLISECOND)

enum wrap {
	WRAP_BITS,
	WRAP_RING,
};

struct options {
	int bits;
	size_t unit;
	enum wrap wrap;
	uint64_t rate;
	uint64_t poll;
	bool be;
};

struct sample {
	uint64_t count;
	uint64_t before_ns, after_ns;
	bool all_ones;
};

struct pb_tracker {
	struct pb_service service;
	struct physbuf_ring *ring;
	struct physbuf *registers; /* the tracker holds a reference */
	size_t offset;
	struct options options;
	uint64_t max_count; /* the counter returns to 0 after this */
	uint64_t slack;	    /* what can be in memory before the counter shows it */
	bool keeps_place;   /* a count gives the place in the ring, whatever the number of laps */
	unsigned int dma_stops; /* of the ring's buffer, at the start */
	_Atomic uint32_t futex;
	pthread_mutex_t stop_lock;

	/* These belong to the thread, and after it has ended to the holder of @stop_lock. */
	struct sample last; /* that was accepted */
	uint64_t position;  /* of the card at that sample */
	uint64_t next_ns, all_ones_since_ns;
	uint64_t run_position, run_ns; /* from where the number of laps is certain */
	struct pb_deferred_error error;
};

#define OPTION(member) #member, .field = offsetof(struct options, member)

static const struct pb_spec_option option_table[] = {
	{ OPTION(bits), pb_option_number, .min = 8, .max = 64 },
	{ OPTION(unit), pb_option_size },
	{ OPTION(wrap), pb_option_word, .words = "ring", .min = WRAP_RING },
	{ OPTION(rate), pb_option_size64 },
	{ OPTION(poll), pb_option_duration },
	{ OPTION(be) },
	{ 0 },
};

static size_t word_size(const struct options *options)
{
	return options->bits > 32 ? sizeof(uint64_t) : sizeof(uint32_t);
}

static uint64_t load_word(const volatile void *word, const struct options *options)
{
	const volatile uint32_t *half = word;
	uint32_t high, low;

	if (word_size(options) == sizeof(uint32_t)) {
		low = *half;
		return options->be ? be32toh(low) : le32toh(low);
	}
	if (sizeof(long) == sizeof(uint64_t)) {
		uint64_t value = *(const volatile uint64_t *)word;

		return options->be ? be64toh(value) : le64toh(value);
	}
	do {
		high = half[!options->be];
		low = half[options->be];
	} while (high != half[!options->be]);
	return options->be ? (uint64_t)be32toh(high) << 32 | be32toh(low) :
			     (uint64_t)le32toh(high) << 32 | le32toh(low);
}

static int take_sample(const struct pb_tracker *tracker, struct sample *sample)
{
	const struct options *options = &tracker->options;
	struct physbuf *registers = tracker->registers;
	uint64_t word;
	int ret;

	sample->before_ns = pb_ring_now_ns(tracker->ring);
	ret = physbuf_sync_for_cpu(registers, tracker->offset, word_size(options),
				   PHYSBUF_FROM_DEVICE);
	if (ret)
		return ret;
	word = load_word((char *)registers->mem.data + tracker->offset, options);
	pb_fence();
	sample->after_ns = pb_ring_now_ns(tracker->ring);
	sample->count = word & UINT64_MAX >> (64 - options->bits);
	sample->all_ones = word == UINT64_MAX >> (64 - 8 * word_size(options));
	return 0;
}

static uint64_t bytes_of(const struct pb_tracker *tracker, uint64_t counts)
{
	uint64_t bytes;

	if (__builtin_mul_overflow(counts, tracker->options.unit, &bytes))
		return PB_POSITION_MAX;
	return MIN(bytes, PB_POSITION_MAX);
}

static uint64_t wrap_size(const struct pb_tracker *tracker)
{
	return bytes_of(tracker, MIN(tracker->max_count, PB_POSITION_MAX) + 1);
}

static int unknown_place(const struct pb_tracker *tracker, const char *cause, const char *remedy)
{
	return pb_fail(-EPROTO,
		       "%s, and its counter wraps at %" PRIu64 " bytes, which is no multiple of "
		       "both the ring's %zu and a sample's %zu, so its place in the ring is "
		       "unknown; use a ring whose size divides that, or %s",
		       cause, wrap_size(tracker), pb_ring_size(tracker->ring),
		       tracker->ring->header->sample_size, remedy);
}

/* Go on at @position. What precedes it is never delivered, and only @estimate counts as lost. */
static void start_run(struct pb_tracker *tracker, uint64_t position, uint64_t estimate)
{
	struct physbuf_ring *ring = tracker->ring;
	uint64_t published = ring->writer->published;
	uint64_t start = MAX(pb_round_up(position, ring->header->sample_size), published);

	if (start > published || estimate)
		pb_writer_log_gap(ring, published, start, start - published, estimate, true);
	pb_writer_raise_limit(ring, start + (estimate ? ring->map.config.size : 0));
	pb_writer_set_published(ring, start);
	tracker->position = tracker->run_position = position;
	tracker->run_ns = tracker->last.before_ns;
}

/* The card has gained @gain and some whole wraps. Guess how many from its speed so far. */
static uint64_t estimate_loss(const struct pb_tracker *tracker, uint64_t gain, uint64_t elapsed_ns)
{
	uint64_t run_ns = tracker->last.before_ns - tracker->run_ns;
	uint64_t sample_size = tracker->ring->header->sample_size;
	double wrap = (double)wrap_size(tracker), per_ns = 0, laps;

	if (run_ns)
		per_ns = (double)(tracker->position - tracker->run_position) / (double)run_ns;
	laps = (MIN(per_ns * (double)elapsed_ns, 0x1p52) - (double)gain) / wrap + 0.5;
	gain += (uint64_t)MAX(laps, 0) * wrap_size(tracker);
	return MAX(pb_round_up(gain, sample_size), sample_size);
}

/* Whether wrap=ring is missing, and would explain the step to @sample. */
static bool seems_to_wrap_at_ring(const struct pb_tracker *tracker, const struct sample *sample)
{
	uint64_t size = tracker->ring->map.config.size;

	return wrap_size(tracker) > size && sample->count < tracker->last.count &&
	       bytes_of(tracker, tracker->last.count) < size;
}

static int too_fast(struct pb_tracker *tracker, const struct sample *sample, uint64_t gain,
		    uint64_t elapsed_ns)
{
	struct physbuf_ring *ring = tracker->ring;
	const char *hint = "";

	/* It may have overwritten spans that were released, and nothing bounds it from now on. */
	pb_writer_log_overflow(ring, tracker->position + MIN(gain, 2 * ring->map.config.size) +
					     tracker->slack);
	pb_writer_raise_limit(ring, ring->writer->published + ring->map.config.size);
	if (seems_to_wrap_at_ring(tracker, sample))
		hint = "the card's counter seems to return to 0 at the ring's end; add wrap=ring. "
		       "Without that, ";
	return pb_fail(-EPROTO,
		       "%sthe card's counter gained %" PRIu64 " bytes in %" PRIu64 " us, which is "
		       "more than its lead of %" PRIu64 " and a rate of %s allow; raise either, "
		       "and check bits=, unit=, wrap= and be, and that the card was not reset",
		       hint, gain, elapsed_ns / 1000, ring->map.config.lead,
		       PB_BANDWIDTH((double)tracker->options.rate));
}

static int card_is_gone(void)
{
	return pb_fail(-ENODEV, "the card's counter reads as all ones, so the card is gone or does "
				"not answer; check it with lspci, and check the counter's offset");
}

static int device_was_closed(const struct pb_tracker *tracker, uint64_t gain)
{
	struct physbuf_ring *ring = tracker->ring;
	uint64_t published = ring->writer->published;

	pb_writer_log_gap(ring, published, published, 0,
			  pb_round_up(gain, ring->header->sample_size), true);
	return pb_fail(-ENODEV,
		       "the card's device was closed, so the last %" PRIu64
		       " bytes that it counted "
		       "may not have reached memory; stop the card and finish the ring first",
		       gain);
}

static int check_count(const struct pb_tracker *tracker, const struct sample *sample)
{
	if (sample->count <= tracker->max_count)
		return 0;
	if (sample->all_ones)
		return card_is_gone();
	return pb_fail(-EPROTO,
		       "the card's counter is %" PRIu64 ", but with wrap=ring it ends at %" PRIu64
		       "; check its offset, bits=, unit= and be",
		       sample->count, tracker->max_count);
}

/* The caller holds the ring's lock. Returns 1 if @sample is to be ignored. */
static int advance(struct pb_tracker *tracker, const struct sample *sample)
{
	const struct sample *last = &tracker->last;
	uint64_t elapsed_ns = sample->after_ns - last->before_ns;
	uint64_t most = tracker->slack + pb_bytes_in(tracker->options.rate, elapsed_ns);
	uint64_t counts = sample->count - last->count, gain, estimate;

	if (sample->count < last->count)
		counts += tracker->max_count + 1;
	gain = bytes_of(tracker, counts);

	if (sample->all_ones) {
		tracker->all_ones_since_ns = tracker->all_ones_since_ns ?: sample->after_ns;
		if (gain > most || sample->after_ns - tracker->all_ones_since_ns >= GONE_AFTER_NS)
			return card_is_gone();
		return 1;
	}
	tracker->all_ones_since_ns = 0;
	if (gain && tracker->ring->buf->dma_stops != tracker->dma_stops)
		return device_was_closed(tracker, MIN(gain, most));
	if (gain > most || gain > PB_POSITION_MAX / 2 - tracker->position)
		return too_fast(tracker, sample, gain, elapsed_ns);
	if (most < wrap_size(tracker)) {
		tracker->position += gain;
		if (tracker->position > tracker->ring->writer->published)
			pb_writer_set_published(tracker->ring, tracker->position);
		tracker->last = *sample;
		return 0;
	}
	if (!tracker->keeps_place)
		return unknown_place(tracker,
				     "the card may have gone a whole wrap between two samples",
				     "a wider counter");
	estimate = estimate_loss(tracker, gain, elapsed_ns);
	tracker->last = *sample;
	start_run(tracker, tracker->position + gain, estimate);
	return 0;
}

/* An error ends the stream, and is kept for physbuf_ring_finish(). */
static void update(struct pb_tracker *tracker)
{
	struct physbuf_ring *ring = tracker->ring;
	struct sample sample;
	int ret;

	if (pb_writer_is_closed(ring))
		return;
	ret = take_sample(tracker, &sample) ?: check_count(tracker, &sample);
	pb_mutex_lock(&ring->lock);
	ret = ret ?: advance(tracker, &sample);
	if (!ret)
		ring->map.description->sample_ns = sample.before_ns;
	if (ret < 0) {
		pb_error_defer(&tracker->error, ret);
		ring->writer->finished = true;
		pb_control_end(ring->map.control, PHYSBUF_RING_ABANDONED);
	}
	pb_writer_unlock(ring, 0);
}

static void poll_counter(struct pb_service *service, uint64_t deadline)
{
	struct pb_tracker *tracker = container_of(service, struct pb_tracker, service);
	uint64_t now = pb_now_ns();
	uint64_t due = pb_writer_is_closed(tracker->ring) ? deadline : tracker->next_ns;

	if (now < due) {
		uint32_t prepared = pb_wait_prepare(&tracker->futex);

		if (!service->stopping)
			pb_wait(&tracker->futex, prepared, due - now);
		return;
	}
	tracker->next_ns = now + tracker->options.poll;
	update(tracker);
	/* Even a tracker that spins lets the writer's other calls have the lock. */
	if (tracker->ring->lock.waiters)
		sched_yield();
}

static void wake_tracker(struct pb_service *service)
{
	pb_wake(&container_of(service, struct pb_tracker, service)->futex);
}

static int check_ring(const struct physbuf_ring *ring)
{
	if (ring->map.config.writer != PHYSBUF_WRITER_CARD || ring->map.config.frames)
		return pb_fail(-EINVAL, "only a card's ring without frames can track a counter; "
					"create it with writer=card");
	if (ring->writer->tracker || ring->writer->claim_limit || ring->writer->published)
		return pb_fail(-EBUSY, "this ring is tracked already, or has been written; track a "
				       "new ring, once");
	return pb_writer_check_running(ring);
}

static int parse_options(struct options *options, const char *text)
{
	struct pb_items items;
	int ret = pb_items_begin(&items, text);

	*options = (struct options){ .bits = 32, .unit = 1, .poll = PB_MILLISECOND };
	ret = ret ?: pb_options_parse(options, &items, option_table, NULL, "a counter");
	if (ret && text)
		pb_add_paste_hint(text);
	if (!ret && !options->rate)
		return pb_fail(-EINVAL, "a counter needs the most bytes a second that its card can "
					"write; add an option such as rate=10G");
	return ret;
}

static int configure(struct pb_tracker *tracker)
{
	const struct options *options = &tracker->options;
	const struct pb_memory *registers = &tracker->registers->mem;
	uint64_t size = tracker->ring->map.config.size, wrap;
	int ret = pb_buffer_check_range(tracker->registers, tracker->offset, word_size(options));

	if (ret)
		return ret;
	if (registers->gpu >= 0)
		return pb_fail(-EINVAL, "the counter is in GPU memory; use a BAR or host memory");
	if (((uintptr_t)registers->data + tracker->offset) % word_size(options))
		return pb_fail(-EINVAL,
			       "a counter of %d bits at offset %#zx is not aligned; use a multiple "
			       "of %zu",
			       options->bits, tracker->offset, word_size(options));

	tracker->max_count = UINT64_MAX >> (64 - options->bits);
	if (options->wrap == WRAP_RING &&
	    (size % options->unit || size / options->unit - 1 > tracker->max_count))
		return pb_fail(-EINVAL,
			       "a counter of %d bits in units of %zu bytes cannot wrap at the end "
			       "of a ring of %" PRIu64 " bytes; check bits= and unit=",
			       options->bits, options->unit, size);
	if (options->wrap == WRAP_RING)
		tracker->max_count = size / options->unit - 1;
	tracker->slack = MAX(tracker->ring->map.config.lead, options->unit - 1);
	wrap = wrap_size(tracker);
	tracker->keeps_place = wrap == PB_POSITION_MAX ||
			       !(wrap % size || wrap % tracker->ring->header->sample_size);
	return 0;
}

static int check_first_sample(const struct pb_tracker *tracker)
{
	const struct sample *first = &tracker->last;

	if (first->all_ones)
		return card_is_gone();
	if (bytes_of(tracker, first->count) >= PB_POSITION_MAX / 4)
		return pb_fail(-EPROTO,
			       "the card's counter starts at %" PRIu64
			       ", which no card has reached; "
			       "check its offset, bits= and be",
			       first->count);
	if (first->count && !tracker->keeps_place)
		return unknown_place(tracker, "the card is running already",
				     "start the card later");
	return check_count(tracker, first);
}

/* The thread cannot act on a sample until the caller unlocks the ring. */
static int start(struct pb_tracker *tracker)
{
	struct physbuf_ring *ring = tracker->ring;
	struct pb_description *description = ring->map.description;
	int ret = configure(tracker) ?: take_sample(tracker, &tracker->last);

	ret = ret ?: check_first_sample(tracker);
	if (ret)
		return ret;

	/* A kernel that takes over a reader meanwhile either sees the rate, or is seen here. */
	description->sample_ns = tracker->last.before_ns;
	description->sample_slack = tracker->slack - ring->map.config.lead;
	description->rate = tracker->options.rate;
	if (ring->map.control->has_kernel)
		ret = pb_fail(-EOPNOTSUPP,
			      "a resident kernel has read this ring, and cannot read a "
			      "tracked one; use physbuf_feed_open()");
	tracker->next_ns = pb_now_ns() + tracker->options.poll;
	ret = ret ?: pb_service_start(&tracker->service, "physbuf-track");
	if (ret)
		description->rate = 0;
	else
		start_run(tracker, bytes_of(tracker, tracker->last.count), 0);
	return ret;
}

static int track(struct physbuf_ring *ring, struct physbuf *registers, size_t offset,
		 const char *text)
{
	struct pb_tracker *tracker;
	struct options options;
	int ret = check_ring(ring) ?: pb_buffer_check(registers);

	ret = ret ?: parse_options(&options, text);
	if (ret)
		return ret;
	tracker = malloc(sizeof(*tracker));
	if (!tracker)
		return pb_fail(-ENOMEM, "out of memory to track a counter");
	*tracker = (struct pb_tracker){ .service = { poll_counter, .wake = wake_tracker },
					.ring = ring,
					.registers = registers,
					.offset = offset,
					.options = options,
					.dma_stops = ring->buf->dma_stops,
					.stop_lock = PTHREAD_MUTEX_INITIALIZER };
	ret = start(tracker);
	if (ret) {
		free(tracker);
		return ret;
	}
	physbuf_ref(registers);
	ring->writer->tracker = tracker;
	return 0;
}

int physbuf_ring_track(struct physbuf_ring *ring, struct physbuf *registers, size_t offset,
		       const char *options)
{
	PB_DEFER_CANCEL();

	return pb_writer_lock(ring) ?:
				      pb_writer_unlock(ring, track(ring, registers, offset, options));
}

int pb_tracker_finish(struct pb_tracker *tracker)
{
	PB_DEFER_CANCEL();
	struct physbuf_ring *ring = tracker->ring;
	struct pb_deferred_error error;

	pthread_mutex_lock(&tracker->stop_lock);
	if (tracker->service.running) {
		pb_service_stop(&tracker->service);
		/* The last sample is not left out: it is a count or an error in the end. */
		for (update(tracker); tracker->all_ones_since_ns && !pb_writer_is_closed(ring);
		     update(tracker))
			usleep(1000);
		pb_mutex_lock(&ring->lock);
		pb_writer_raise_limit(ring, tracker->position + tracker->slack);
		pb_mutex_unlock(&ring->lock);
	}
	error = tracker->error;
	pthread_mutex_unlock(&tracker->stop_lock);
	return pb_error_take(&error);
}

void pb_tracker_close(struct pb_tracker *tracker)
{
	if (!tracker)
		return;
	if (!pb_inherited(tracker->ring))
		pb_service_stop(&tracker->service);
	physbuf_close(tracker->registers);
	free(tracker);
}
