/* SPDX-License-Identifier: MIT */
/* A writer of frames races with frame readers and block readers, both holding and lossy. */
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/base.h"
#include "support/pattern.h"
#include "support/stream.h"

#define RING (16 * KIB)
#define SLOT 512 /* each frame has one, so that none wraps around */
#define FRAMES 20000

struct consumer {
	struct physbuf_reader *reader;
	pthread_t thread;
	size_t block_size;
	bool holds;
	uint64_t good;
};

static struct physbuf_ring *ring;

/* Now and then a frame follows a hole, or missing bytes. */
static struct physbuf_frame frame_in_slot(uint64_t slot)
{
	uint64_t hole = pattern_word(1, slot) % 16 ? 0 : 64;

	return (struct physbuf_frame){ slot * SLOT + hole, SLOT - hole, (int64_t)slot,
				       pattern_word(2, slot) % 8 ? 0 : 24, .tag = ~slot };
}

static void check_record(const struct consumer *consumer, const struct physbuf_span *span)
{
	struct physbuf_frame frame, expected = frame_in_slot(span->position / SLOT);
	int ret = physbuf_reader_frame(consumer->reader, span->position, &frame);

	if (ret == -ESTALE && consumer->block_size)
		return;
	expected.missing_total = frame.missing_total;
	require(!ret && !memcmp(&frame, &expected, sizeof(frame)));
	require(span->position >= frame.position);
}

static void *read_all(void *argument)
{
	struct consumer *consumer = argument;
	struct physbuf_ring_info info;
	struct physbuf_span span;
	int ret;

	while (!(ret = physbuf_reader_acquire(consumer->reader, &span, 60000)) || ret == -EINTR) {
		bool right;

		if (ret)
			continue;
		right = span_matches(&span);
		check_record(consumer, &span);
		if (!(pattern_word(3, span.position) % 256))
			require(!usleep(100) && !physbuf_ring_status(ring, &info));
		ret = physbuf_reader_release(consumer->reader, &span);
		require(ret ? ret == -ESTALE && !consumer->holds : right);
		consumer->good += ret ? 0 : span.size;
	}
	require(ret == -ENODATA);
	return NULL;
}

int main(void)
{
	struct consumer consumers[4];
	uint64_t produced = 0, valid = 0;
	struct physbuf *buf;

	require(!physbuf_openf(&buf, "anon:%zu", RING));
	require(!physbuf_ring_create_ex(&ring, buf, "frames=8", NULL));
	for (size_t i = 0; i < ARRAY_SIZE(consumers); i++) {
		struct consumer *consumer = &consumers[i];

		*consumer = (struct consumer){ .block_size = i & 1 ? 64 : 0, .holds = i < 2 };
		require(!physbuf_reader_open(&consumer->reader, ring, consumer->block_size,
					     i < 2 ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY));
		require(!pthread_create(&consumer->thread, NULL, read_all, consumer));
	}

	for (uint64_t slot = 0; slot < FRAMES; slot++) {
		struct physbuf_frame frame = frame_in_slot(slot);
		struct physbuf_span span;

		require(!physbuf_ring_claim(ring, &span, SLOT, 60000));
		stream_fill((char *)span.data + SLOT - frame.size, frame.size, frame.position);
		require(!physbuf_ring_publish_frame(ring, &frame));
		produced += SLOT + frame.missing;
		valid += frame.size;
		if (slot % 101 == 0)
			physbuf_reader_interrupt(consumers[slot % 4].reader);
	}
	require(!physbuf_ring_finish(ring));

	for (size_t i = 0; i < ARRAY_SIZE(consumers); i++) {
		pthread_join(consumers[i].thread, NULL);
		require(consumers[i].good + physbuf_reader_lost(consumers[i].reader) == produced);
		require(!consumers[i].holds || consumers[i].good == valid);
		physbuf_reader_close(consumers[i].reader);
	}
	physbuf_ring_close(ring);
	physbuf_close(buf);
	return 0;
}
