/* SPDX-License-Identifier: MIT */
/*
 * example-card ADDRESS BYTES-A-SECOND - The card of examples/card_to_gpu.c, outside the guest. Its
 * registers are in the RAM at ADDRESS, and it knows only the addresses that it is given there.
 */
#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ram.h"

#define BLOCK ((uint64_t)4 << 20)
#define BURST ((uint64_t)1 << 20)
#define COUNTER_UNIT 64

enum {
	IDLE,
	RUN
};

struct registers {
	_Atomic uint32_t id, run, counter, extent_count;
	struct {
		uint64_t address, size;
	} extents[255];
};

static void write_extents(struct registers *card, double bandwidth)
{
	char *maps[255];
	uint64_t position = 0, offset = 0;
	uint32_t count = card->extent_count, extent = 0;

	if (!count || count > 255)
		errx(1, "the card was started with %u extents", count);
	for (uint32_t i = 0; i < count; i++) {
		if (card->extents[i].size % BURST)
			errx(1, "extent %u is no whole number of bursts", i);
		maps[i] = guest_ram_map(card->extents[i].address, card->extents[i].size);
	}
	while (card->run == RUN) {
		memset(maps[extent] + offset, (int)(position / BLOCK % 251), BURST);
		position += BURST;
		card->counter = (uint32_t)(position / COUNTER_UNIT);
		offset = (offset + BURST) % card->extents[extent].size;
		extent = offset ? extent : (extent + 1) % count;
		usleep((useconds_t)(BURST * 1e6 / bandwidth));
	}
}

int main(int argc, char **argv)
{
	struct registers *card;

	if (argc != 3)
		errx(2, "usage: example-card ADDRESS BYTES-A-SECOND");
	card = guest_ram_map(strtoull(argv[1], NULL, 0), sizeof(*card));
	card->run = card->counter = 0;
	card->id = 0x44524143;
	for (;; usleep(1000)) {
		if (card->run == RUN)
			write_extents(card, strtod(argv[2], NULL));
		else if (card->run != IDLE)
			card->run = IDLE;
	}
}
