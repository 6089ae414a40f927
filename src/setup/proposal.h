/* SPDX-License-Identifier: MIT */
/* Choosing a memmap= that is safe on this machine, and foreseeing what any other would reserve. */
#pragma once

#include "source/reserved/reservation.h"

struct pb_proposal {
	uint64_t address, size; /* whole pages */
	bool replaces; /* the running line is harmful, so its mem= and memmap= words must go */
	bool joins;    /* other reservations remain, so a spec must give the address */
};

/* pb_check_has_memmap() - Fail unless memmap= works here, and its effect can be foreseen. */
int pb_check_has_memmap(const struct pb_memory_map *memory_map);

/* pb_propose() - Place @size bytes where a card with @dma_bits reaches them. 0 bits is no limit. */
int pb_propose(const struct pb_memory_map *memory_map, uint64_t size, unsigned int dma_bits,
	       struct pb_proposal *proposal);

/* pb_foresee_next() - pb_reservation_next(), for a line that has not been booted. */
bool pb_foresee_next(const struct pb_memory_map *memory_map, struct pb_reservation *found);
