/* SPDX-License-Identifier: MIT */
/* old_writer NAME: copies standard input to a ring, with only the calls of release 1.0. */
#include <physbuf.h>
#include <stdio.h>

#include "bench/must.h"

int main(int argc, char **argv)
{
	struct physbuf_ring *ring;
	struct physbuf_span span;
	struct physbuf *buf;
	size_t size;

	must(physbuf_openf(&buf, "anon:1M,name=%s", argv[argc - 1]));
	must(physbuf_ring_create(&ring, buf, argv[argc - 1], PHYSBUF_WRITER_CPU, 0));
	puts("ready");
	fflush(stdout);
	do {
		must(physbuf_ring_claim(ring, &span, 4096, -1));
		size = fread(span.data, 1, span.size, stdin);
		must(physbuf_ring_publish(ring, span.position + size));
	} while (size == span.size);
	must(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	physbuf_close(buf);
	return 0;
}
