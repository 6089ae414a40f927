/* SPDX-License-Identifier: MIT */
/* This runs outside the guest, and streams into its physical memory with no back-pressure. */
#include "card.h"

#include <unistd.h>

#include "ram.h"
#include "support/stream.h"

static void stream(char *memory, struct card_registers *card)
{
	uint64_t at = 0;

	card->position = 0;
	card->running = 1;
	while (card->run) {
		if (at + CARD_BURST > card->credit) {
			usleep(100);
			continue;
		}
		stream_fill(memory + at % CARD_RING_SIZE, CARD_BURST, at);
		at += CARD_BURST;
		card->position = at;
		if (at % (40 * KIB) == 0)
			usleep(500);
	}
	card->running = 0;
}

int main(void)
{
	char *memory = guest_ram_map(CARD_RING, CARD_RING_SIZE + 4 * KIB);
	struct card_registers *card = (struct card_registers *)(memory + CARD_RING_SIZE);

	for (;;) {
		if (card->run)
			stream(memory, card);
		usleep(10000);
	}
}
