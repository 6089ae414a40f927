// SPDX-License-Identifier: MIT
/*
 * hda-writer SPEC LIST-SPEC
 *
 * A whole driver for the emulated card, which writes the ring "hda". It prints "ready", reads
 * "run", "idle" or "close", and so on. The end of the input finishes the stream.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "hda.h"

/* QEMU's codec buffers 8 KiB, and fills that at most every 10 ms, however loaded its host is. */
#define RING "name=hda,writer=card,lead=32K"
#define COUNTER "wrap=ring,rate=800K"

static void check(int ret)
{
	if (ret < 0)
		errx(1, "%s", physbuf_error());
}

int main(int argc, char **argv)
{
	struct physbuf *registers, *buf, *list;
	struct physbuf_device *card;
	struct physbuf_ring *ring;
	char line[16];

	if (argc != 3)
		errx(2, "usage: hda-writer SPEC LIST-SPEC");
	check(physbuf_open(&buf, argv[1]));
	check(physbuf_open(&list, argv[2]));
	check(physbuf_device_open(&card, HDA));
	check(physbuf_device_bar(card, 0, &registers));
	hda_reset(registers);
	/* An earlier run would have left the very bytes that this one expects. */
	check(physbuf_fill(physbuf_data(buf), 0, physbuf_size(buf)));
	check(physbuf_device_map(card, buf));
	check(physbuf_device_map(card, list));
	check(hda_prepare(registers, list, buf));
	check(physbuf_ring_create_ex(&ring, buf, RING, "datatype=ru32_le"));
	check(physbuf_ring_track(ring, registers, HDA_POSITION, COUNTER));

	while (puts("ready") >= 0 && !fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		if (!strcmp(line, "run\n")) {
			hda_run(registers);
		} else if (!strcmp(line, "idle\n")) {
			hda_idle(registers);
		} else {
			physbuf_device_close(card);
			card = NULL;
		}
	}

	hda_stop(registers);
	check(physbuf_ring_finish(ring));
	physbuf_ring_close(ring);
	physbuf_device_close(card);
	physbuf_close(registers);
	physbuf_close(list);
	physbuf_close(buf);
	return 0;
}
