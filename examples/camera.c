/* SPDX-License-Identifier: MIT */
/*
 * camera [NAME [READERS]]
 *
 * A simulated camera writes frames of different sizes to a named ring, with their times and with
 * the frames that it dropped. It waits for READERS first, such as the attach example.
 *
 * For a camera that writes by DMA, add writer=card to the ring's options, so that it makes the sync
 * calls. The camera needs the bus addresses of each claim; acquire.c shows how to get them.
 */
#include <err.h>
#include <physbuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ROW_SIZE (640 * sizeof(uint16_t))
#define MAX_FRAME (480 * ROW_SIZE)
#define FRAMES 200

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

static int64_t utc_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The region of interest changes, so the size is known only afterwards. Returns that size. */
static size_t expose(void *pixels, int number)
{
	size_t size = (size_t)(240 + number % 241) * ROW_SIZE;

	usleep(1000);
	memset(pixels, number, size);
	return size;
}

static void stream(struct physbuf_ring *ring)
{
	uint64_t missing = 0;

	for (int number = 0; number < FRAMES; number++) {
		struct physbuf_frame frame = { .missing = missing, .tag = (uint64_t)number };
		struct physbuf_span span;

		/* A real camera's frame counter shows what it dropped. */
		if (number % 50 == 25) {
			missing += MAX_FRAME;
			continue;
		}
		missing = 0;

		/* Claim the maximum. Publishing the frame gives the rest back. */
		must(physbuf_ring_claim(ring, &span, MAX_FRAME, -1));
		frame.position = span.position;
		frame.time_ns = utc_ns();
		frame.size = expose(span.data, number);
		must(physbuf_ring_publish_frame(ring, &frame));
	}
	must(physbuf_ring_finish(ring));
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "camera";
	unsigned int readers = argc > 2 ? (unsigned int)strtoul(argv[2], NULL, 10) : 0;
	struct physbuf_ring *ring;
	struct physbuf *buf;
	char options[128];

	/* To let other users attach, add group=video both to the spec and to the options. */
	must(physbuf_openf(&buf, "16M,name=%s", name));
	snprintf(options, sizeof(options), "name=%s,frames=64,max_frame=%zu", name, MAX_FRAME);
	must(physbuf_ring_create_ex(&ring, buf, options, "datatype = ru16_le\nwidth = 640\n"));

	must(physbuf_ring_wait_readers(ring, readers, -1));
	stream(ring);

	physbuf_ring_close(ring);
	physbuf_close(buf);
	must(physbuf_unlink(name));
	return 0;
}
