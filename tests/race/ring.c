/* SPDX-License-Identifier: MIT */
/* ring [SEED]: each type of writer races with holding, lossy, polling and short-lived readers. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/base.h"
#include "support/pattern.h"
#include "support/stream.h"

#define RING (16 * KIB)
#define LEAD (2 * KIB)
#define TOTAL (8 * MIB)
#define DEPTH 3

struct consumer {
	struct physbuf_reader *reader;
	pthread_t thread;
	uint64_t seed;
	bool polls;
	bool lossless;
	uint64_t good;
};

static struct physbuf *buf;
static struct physbuf_ring *ring;
static _Atomic uint64_t live;
static _Atomic bool writer_done;

static uint64_t live_position(void *context)
{
	(void)context;
	return live;
}

static void random_delay(uint64_t *seed)
{
	if (!random_below(seed, 64))
		usleep(50);
}

static int acquire(struct consumer *consumer, struct physbuf_span *span, int timeout_ms)
{
	struct pollfd ready = { .events = POLLIN };
	int ret;

	if (!consumer->polls || !timeout_ms)
		return physbuf_reader_acquire(consumer->reader, span, timeout_ms);
	require(!physbuf_reader_fd(consumer->reader, &ready.fd));
	while ((ret = physbuf_reader_acquire(consumer->reader, span, 0)) == -ETIMEDOUT)
		require(poll(&ready, 1, timeout_ms) == 1);
	return ret;
}

static void consume(struct consumer *consumer, const struct physbuf_span *span)
{
	/* For a lossless reader, a non-atomic read lets ThreadSanitizer check the ordering. */
	bool right = span_matches(span) &&
		     (!consumer->lossless || *(uint64_t *)span->data == span->position + 1);
	int ret = physbuf_reader_release(consumer->reader, span);

	require(ret ? ret == -ESTALE && !consumer->lossless : right);
	consumer->good += ret ? 0 : span->size;
}

static void *read_all(void *argument)
{
	struct consumer *consumer = argument;
	struct physbuf_span spans[DEPTH];
	int ret = 0;

	while (ret != -ENODATA) {
		size_t held = 0;

		while (held < DEPTH && !(ret = acquire(consumer, &spans[held], held ? 0 : 60000)))
			held++;
		require(held || ret == -ENODATA);
		random_delay(&consumer->seed);
		for (size_t i = 0; i < held; i++)
			consume(consumer, &spans[i]);
	}
	return NULL;
}

static void *open_and_close_readers(void *argument)
{
	struct consumer consumer = *(struct consumer *)argument;
	struct physbuf_span span;

	while (!writer_done) {
		require(!physbuf_reader_open(&consumer.reader, ring, 512, PHYSBUF_READER_HOLDS));
		if (!acquire(&consumer, &span, 60000)) {
			require(!consumer.lossless || !span.skipped);
			consume(&consumer, &span);
		}
		physbuf_reader_close(consumer.reader);
		consumer.polls = !random_below(&consumer.seed, 8);
	}
	return NULL;
}

static void write_all(enum physbuf_writer writer, uint64_t seed)
{
	struct physbuf_span span;

	for (uint64_t at = 0, end; at < TOTAL; at = end) {
		end = at + 8 + 8 * random_below(&seed, LEAD / 8);
		end = MIN(end, pb_round_down(at, RING) + RING);
		if (writer == PHYSBUF_WRITER_CPU)
			require(!physbuf_ring_claim(ring, &span, end - at, 60000));
		card_write(buf, at, end);
		live = end;
		/* A watched card can be several ring sizes ahead of the published position. */
		if (writer != PHYSBUF_WRITER_WATCHED_CARD || !random_below(&seed, 6) ||
		    end == TOTAL)
			require(!physbuf_ring_publish(ring, end));
		random_delay(&seed);
	}
	writer_done = true;
	require(!physbuf_ring_finish(ring));
}

static void run(enum physbuf_writer writer, uint64_t seed)
{
	bool claims = writer == PHYSBUF_WRITER_CPU;
	struct consumer consumers[4], transient = { .seed = seed, .lossless = claims };
	pthread_t transient_thread;

	live = 0;
	writer_done = false;
	require(!physbuf_ring_create(&ring, buf, NULL, writer, claims ? 0 : LEAD));
	if (writer == PHYSBUF_WRITER_WATCHED_CARD)
		require(!physbuf_ring_watch(ring, live_position, NULL));

	for (size_t i = 0; i < ARRAY_SIZE(consumers); i++) {
		struct consumer *consumer = &consumers[i];

		*consumer = (struct consumer){ .seed = seed + ((uint64_t)i << 32),
					       .polls = i & 1,
					       .lossless = claims && i < 2 };
		require(!physbuf_reader_open(&consumer->reader, ring, (size_t)256 << i,
					     i < 2 ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY));
		require(!pthread_create(&consumer->thread, NULL, read_all, consumer));
	}
	require(!pthread_create(&transient_thread, NULL, open_and_close_readers, &transient));

	write_all(writer, seed);

	pthread_join(transient_thread, NULL);
	physbuf_ring_close(ring);
	for (struct consumer *consumer = consumers; consumer < consumers + ARRAY_SIZE(consumers);
	     consumer++) {
		pthread_join(consumer->thread, NULL);
		require(consumer->good + physbuf_reader_lost(consumer->reader) == TOTAL);
		require(consumer->lossless ? consumer->good == TOTAL : consumer->good > 0);
		physbuf_reader_close(consumer->reader);
	}
}

int main(int argc, char **argv)
{
	uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 0) : 1;

	require(!physbuf_openf(&buf, "anon:%zu", RING));
	run(PHYSBUF_WRITER_CPU, seed);
	run(PHYSBUF_WRITER_CARD, seed);
	run(PHYSBUF_WRITER_WATCHED_CARD, seed);
	physbuf_close(buf);
	return 0;
}
