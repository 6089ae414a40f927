/* SPDX-License-Identifier: MIT */
/* ring [SEED]: each kind of writer against readers of every habit, on threads. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/util.h"
#include "support/pattern.h"
#include "support/stream.h"

#define RING (16 * KIB)
#define LEAD (2 * KIB)
#define TOTAL (8 * MIB)
#define DEPTH 3

struct party {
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
static _Atomic bool over;

static uint64_t live_position(void *context)
{
	(void)context;
	return live;
}

static void dawdle(uint64_t *seed)
{
	if (!random_below(seed, 64))
		usleep(50);
}

static int acquire(struct party *party, struct physbuf_span *span, int timeout_ms)
{
	struct pollfd ready = { .events = POLLIN };
	int ret;

	if (!party->polls || !timeout_ms)
		return physbuf_reader_acquire(party->reader, span, timeout_ms);
	require(!physbuf_reader_fd(party->reader, &ready.fd));
	while ((ret = physbuf_reader_acquire(party->reader, span, 0)) == -ETIMEDOUT)
		require(poll(&ready, 1, timeout_ms) == 1);
	return ret;
}

static void consume(struct party *party, const struct physbuf_span *span)
{
	/* Where nothing may be lost, a plain read lets the sanitizer see that it is ordered. */
	bool right = span_matches(span) &&
		     (!party->lossless || *(uint64_t *)span->data == span->position + 1);
	int ret = physbuf_reader_release(party->reader, span);

	require(ret ? ret == -ESTALE && !party->lossless : right);
	party->good += ret ? 0 : span->size;
}

static void *read_all(void *argument)
{
	struct party *party = argument;
	struct physbuf_span spans[DEPTH];
	int ret = 0;

	while (ret != -ENODATA) {
		size_t held = 0;

		while (held < DEPTH && !(ret = acquire(party, &spans[held], held ? 0 : 60000)))
			held++;
		require(held || ret == -ENODATA);
		dawdle(&party->seed);
		for (size_t i = 0; i < held; i++)
			consume(party, &spans[i]);
	}
	return NULL;
}

static void *come_and_go(void *argument)
{
	struct party party = *(struct party *)argument;
	struct physbuf_span span;

	while (!over) {
		require(!physbuf_reader_open(&party.reader, ring, 512, PHYSBUF_READER_HOLDS));
		if (!acquire(&party, &span, 60000)) {
			require(!party.lossless || !span.skipped);
			consume(&party, &span);
		}
		physbuf_reader_close(party.reader);
		party.polls = !random_below(&party.seed, 8);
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
		/* A watched card gets laps ahead of its reports. */
		if (writer != PHYSBUF_WRITER_WATCHED_CARD || !random_below(&seed, 6) ||
		    end == TOTAL)
			require(!physbuf_ring_publish(ring, end));
		dawdle(&seed);
	}
	over = true;
	require(!physbuf_ring_finish(ring));
}

static void run(enum physbuf_writer writer, uint64_t seed)
{
	bool claims = writer == PHYSBUF_WRITER_CPU;
	struct party parties[4], visitor = { .seed = seed, .lossless = claims };
	pthread_t visits;

	live = 0;
	over = false;
	require(!physbuf_ring_create(&ring, buf, NULL, writer, claims ? 0 : LEAD));
	if (writer == PHYSBUF_WRITER_WATCHED_CARD)
		require(!physbuf_ring_watch(ring, live_position, NULL));

	for (size_t i = 0; i < ARRAY_SIZE(parties); i++) {
		struct party *party = &parties[i];

		*party = (struct party){ .seed = seed + (i << 32),
					 .polls = i & 1,
					 .lossless = claims && i < 2 };
		require(!physbuf_reader_open(&party->reader, ring, (size_t)256 << i,
					     i < 2 ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY));
		require(!pthread_create(&party->thread, NULL, read_all, party));
	}
	require(!pthread_create(&visits, NULL, come_and_go, &visitor));

	write_all(writer, seed);

	pthread_join(visits, NULL);
	physbuf_ring_close(ring);
	for (struct party *party = parties; party < parties + ARRAY_SIZE(parties); party++) {
		pthread_join(party->thread, NULL);
		require(party->good + physbuf_reader_lost(party->reader) == TOTAL);
		require(party->lossless ? party->good == TOTAL : party->good > 0);
		physbuf_reader_close(party->reader);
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
