/* SPDX-License-Identifier: MIT */
/* The memory and the registers of the card that a process outside the guest simulates. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define CARD_RING 0x120000000ULL
#define CARD_RING_SIZE MIB
#define CARD_REGISTERS (CARD_RING + CARD_RING_SIZE)
#define CARD_BURST (4 * KIB)
#define SPARE_MEMORY (CARD_RING + 16 * MIB) /* 48 MiB of it */

struct card_registers {
	_Atomic uint64_t run;	   /* the guest sets it to start from 0, and clears it to stop */
	_Atomic uint64_t running;  /* the card's acknowledgement of @run */
	_Atomic uint64_t position; /* advances after each burst */
	_Atomic uint64_t credit; /* the card stays below this position; readers do not affect it */
};
