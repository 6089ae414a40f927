// SPDX-License-Identifier: MIT
/* capture SPEC DEVICE: calls the README's function, for a buffer of at most 8 MiB. */
#include <err.h>

void capture(void *dst, const char *spec, const char *card);

int main(int argc, char **argv)
{
	static char dst[8 << 20];

	if (argc != 3)
		errx(2, "usage: capture SPEC DEVICE");
	capture(dst, argv[1], argv[2]);
	return 0;
}
