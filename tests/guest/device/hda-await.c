// SPDX-License-Identifier: MIT
/*
 * hda-await SPEC SIZE
 *
 * Waits until the card has captured SIZE bytes in all. It looks at the counter in the ring's
 * memory, and so needs no living writer.
 */
#include <err.h>
#include <physbuf.h>

#include "support/eventually.h"

int main(int argc, char **argv)
{
	const volatile uint32_t *word;
	struct physbuf *buf;
	size_t size;

	if (argc != 3)
		errx(2, "usage: hda-await SPEC SIZE");
	if (physbuf_openf(&buf, "%s,readonly", argv[1]))
		errx(1, "%s", physbuf_error());
	size = strtoul(argv[2], NULL, 0);
	word = (uint32_t *)physbuf_data(buf) + size % physbuf_size(buf) / sizeof(*word);
	eventually(*word >= size / sizeof(*word));
	physbuf_close(buf);
	return 0;
}
