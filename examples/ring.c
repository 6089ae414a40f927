/* SPDX-License-Identifier: MIT */
/*
 * A free-running card writes frames to a ring buffer, and the consumer sometimes falls behind.
 * Every frame is either delivered intact or counted as lost. A thread simulates the card.
 *
 * A real card needs the bus address of every extent of the buffer; scatter_gather.c lists them.
 * The ring makes the sync calls.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <physbuf.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define FRAME_SIZE ((size_t)65536)
#define FRAME_WORDS (FRAME_SIZE / sizeof(uint64_t))
#define FRAMES 2000

static struct physbuf *buf;
static struct physbuf_ring *ring;

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

/* The producer. With a real card, this is the thread that handles its interrupts. */
static void *card(void *unused)
{
	volatile uint64_t *memory = physbuf_data(buf);
	size_t words = physbuf_size(buf) / sizeof(*memory);

	for (uint64_t frame = 0; frame < FRAMES; frame++) {
		for (uint64_t i = frame * FRAME_WORDS; i < (frame + 1) * FRAME_WORDS; i++)
			memory[i % words] = i;
		must(physbuf_ring_publish(ring, (frame + 1) * FRAME_SIZE));
		usleep(50);
	}
	must(physbuf_ring_finish(ring));
	return unused;
}

static bool looks_right(const struct physbuf_span *span)
{
	const volatile uint64_t *words = span->data;

	for (size_t i = 0; i < span->size / sizeof(*words); i++)
		if (words[i] != span->position / sizeof(*words) + i)
			return false;
	return true;
}

int main(void)
{
	struct physbuf_reader *reader;
	struct physbuf_span span;
	uint64_t delivered = 0, lost;
	pthread_t thread;
	int ret;

	/* The lead is one frame: the card writes at most that far past the published position. */
	must(physbuf_open(&buf, "4M"));
	must(physbuf_ring_create(&ring, buf, NULL, PHYSBUF_WRITER_CARD, FRAME_SIZE));
	must(physbuf_reader_open(&reader, ring, FRAME_SIZE, PHYSBUF_READER_LOSSY));
	if (pthread_create(&thread, NULL, card, NULL))
		errx(1, "cannot start the card");

	while ((ret = physbuf_reader_acquire(reader, &span, 10000)) == 0) {
		bool right = looks_right(&span);

		if (span.position / FRAME_SIZE % 500 == 100)
			usleep(20000);

		/* Only the result of the release says whether the data was intact. */
		ret = physbuf_reader_release(reader, &span);
		if (ret == -ESTALE)
			continue;
		must(ret);
		if (!right)
			errx(1, "the frame at position %" PRIu64 " is wrong", span.position);
		delivered++;
	}
	if (ret != -ENODATA)
		must(ret);

	lost = physbuf_reader_lost(reader) / FRAME_SIZE;
	printf("%d frames: %" PRIu64 " delivered, %" PRIu64 " lost\n", FRAMES, delivered, lost);

	pthread_join(thread, NULL);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	physbuf_close(buf);
	return delivered + lost != FRAMES;
}
