// SPDX-License-Identifier: MIT
/*
 * tutorial-card FILE - The card of physbuf-tutorial(7), outside the guest. FILE is its BAR, and it
 * knows only the address that it is given there. It counts in 32-bit words, at under 8 MB/s.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ram.h"

#define BURST 16384
#define BURST_INTERVAL_US 2100

struct registers {
	_Atomic uint32_t run, busy, count, size, address_low, address_high;
};

static void stream(struct registers *card)
{
	uint32_t words = card->size / sizeof(uint32_t), next = 0;
	uint32_t *ring =
		guest_ram_map((uint64_t)card->address_high << 32 | card->address_low, card->size);

	while (card->run) {
		for (size_t i = 0; i < BURST / sizeof(*ring); i++, next++)
			ring[next % words] = next;
		card->count += BURST;
		usleep(BURST_INTERVAL_US);
	}
}

int main(int argc, char **argv)
{
	struct registers *card;

	if (argc != 2)
		errx(2, "usage: tutorial-card FILE");
	card = mmap(NULL, sizeof(*card), PROT_READ | PROT_WRITE, MAP_SHARED,
		    open(argv[1], O_RDWR | O_CLOEXEC), 0);
	if (card == MAP_FAILED)
		err(1, "%s", argv[1]);

	for (;; usleep(10000)) {
		if (!card->run)
			continue;
		card->busy = 1;
		stream(card);
		card->busy = 0;
	}
}
