/* SPDX-License-Identifier: MIT */
/*
 * counting-card ADDRESS SIZE FILE OFFSET BITS UNIT le|be COUNT BYTES
 * This runs outside the guest, as a card that cannot be held back. Its counter is at OFFSET in
 * FILE, and starts at COUNT. It writes the first BYTES of the pattern to the ring of SIZE at the
 * guest's physical ADDRESS, in bursts of 4 KiB and at less than 8 MiB a second.
 */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ram.h"
#include "support/pattern.h"

#define BURST 4096

/* A narrow counter shares its register with status bits. */
static void store(void *word, uint64_t count, uint64_t bits, bool be)
{
	uint32_t low =
		(uint32_t)(count & UINT64_MAX >> (64 - bits)) | (bits == 24 ? 0xa5000000 : 0);

	if (bits > 32)
		*(_Atomic uint64_t *)word = be ? htobe64(count) : htole64(count);
	else
		*(_Atomic uint32_t *)word = be ? htobe32(low) : htole32(low);
}

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

int main(int argc, char **argv)
{
	uint64_t size, unit, count;
	char *ring, *registers;

	if (argc != 10)
		errx(2, "wrong arguments; see the top of counting-card.c");
	size = number(argv[2]);
	unit = number(argv[6]);
	count = number(argv[8]);
	ring = guest_ram_map(number(argv[1]), size);
	registers = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, open(argv[3], O_RDWR | O_CLOEXEC), 0);
	if (registers == MAP_FAILED)
		err(1, "%s", argv[3]);

	for (uint64_t at = 0;; at += BURST, count += BURST / unit) {
		store(registers + number(argv[4]), count, number(argv[5]), !strcmp(argv[7], "be"));
		if (at == number(argv[9]))
			return 0;
		usleep(500);
		pattern_fill_at(ring + count * unit % size, BURST, 1, at);
	}
}
