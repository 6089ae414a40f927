/* SPDX-License-Identifier: MIT */
/* The card that a process outside the guest plays: where its memory is, and its registers. */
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
	_Atomic uint64_t running;  /* the card's answer */
	_Atomic uint64_t position; /* moves on after each burst */
	_Atomic uint64_t credit;   /* the card stays below this; no reader has any say in it */
};
