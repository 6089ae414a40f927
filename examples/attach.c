/* SPDX-License-Identifier: MIT */
/*
 * attach [[USER/]NAME]
 *
 * Reads a ring of which it knows only the name, such as that of the camera example, until the
 * stream ends or Ctrl-C is pressed. It takes whole frames if the ring has them.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <physbuf.h>
#include <signal.h>
#include <stdio.h>

#define BLOCK_SIZE 4096

static struct physbuf_reader *reader;

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

static void stop(int number)
{
	(void)number;
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it is async-signal-safe */
	physbuf_reader_interrupt(reader);
}

/* If the writer starts later, the reader gets its stream from the first byte. */
static struct physbuf_ring *attach(const char *name)
{
	struct physbuf_ring *ring;

	must(physbuf_ring_attach_wait(&ring, name, 0, 30000));
	return ring;
}

static void report_gap(const struct physbuf_span *span, bool has_frames)
{
	struct physbuf_frame frame;

	printf("%" PRIu64 " bytes lost before position %" PRIu64, span->skipped, span->position);
	if (has_frames) {
		must(physbuf_reader_frame(reader, span->position, &frame));
		printf(", frame %" PRIu64 " at %.3f s", frame.tag, (double)frame.time_ns / 1e9);
	}
	printf("\n");
}

int main(int argc, char **argv)
{
	struct physbuf_ring *ring = attach(argc > 1 ? argv[1] : "camera");
	const char *datatype = physbuf_ring_header(ring, "datatype");
	struct physbuf_ring_info info;
	struct physbuf_span span;
	uint64_t spans = 0;
	int ret;

	must(physbuf_ring_status(ring, &info));
	must(physbuf_reader_open(&reader, ring, info.frame_records ? 0 : BLOCK_SIZE,
				 PHYSBUF_READER_HOLDS));
	signal(SIGINT, stop);

	while ((ret = physbuf_reader_acquire(reader, &span, -1)) == 0 || ret == -EOVERFLOW) {
		if (ret) {
			warnx("%s", physbuf_error()); /* some earlier spans may have been wrong */
			continue;
		}
		if (span.skipped)
			report_gap(&span, info.frame_records);
		/* Use span.data here. Only the release says whether it was intact. */
		ret = physbuf_reader_release(reader, &span);
		if (ret != -ESTALE)
			must(ret);
		spans += !ret;
	}
	if (ret != -ENODATA && ret != -EINTR)
		must(ret);
	printf("%" PRIu64 " spans of %s, and %" PRIu64 " bytes lost\n", spans,
	       datatype ? datatype : "ru8", physbuf_reader_lost(reader));

	signal(SIGINT, SIG_DFL);
	physbuf_reader_close(reader);
	physbuf_ring_close(ring);
	return 0;
}
