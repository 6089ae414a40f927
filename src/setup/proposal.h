/* SPDX-License-Identifier: MIT */
/* Choosing a memmap= that is safe on this machine, and predicting what another would reserve. */
#pragma once

#include "source/reserved/reservation.h"

#define PB_RAM_TO_LEAVE (512 * MIB) /* for Linux, whatever is set aside */

struct pb_proposal {
	uint64_t address, size; /* whole pages */
	bool replaces; /* the running mem= and memmap= parameters are harmful, and must go */
	bool joins;    /* other reservations remain, so a spec must give the address */
};

/* pb_check_has_memmap() - Fail unless memmap= works here, and its effect can be predicted. */
int pb_check_has_memmap(const struct pb_memory_map *memory_map);

/*
 * pb_propose() - Place @size bytes within a DMA address width of @dma_bits. 0 means no limit.
 *
 * The message for -ENOMEM ends with the most that fits, and the caller adds what to do.
 */
int pb_propose(const struct pb_memory_map *memory_map, uint64_t size, unsigned int dma_bits,
	       struct pb_proposal *proposal);

/* pb_predict_reservation() - pb_reservation_next(), for a command line that has not been booted. */
bool pb_predict_reservation(const struct pb_memory_map *memory_map, struct pb_reservation *found);
