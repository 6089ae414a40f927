/* SPDX-License-Identifier: MIT */
/* size-of SPEC: open it, and print its size or why it does not open. */
#include <err.h>
#include <physbuf.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct physbuf *buf;

	if (argc != 2)
		errx(2, "give one spec");
	if (physbuf_open(&buf, argv[1]) < 0)
		errx(1, "%s", physbuf_error());
	printf("%zu\n", physbuf_size(buf));
	physbuf_close(buf);
	return 0;
}
