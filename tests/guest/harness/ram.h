/* SPDX-License-Identifier: MIT */
/* For a program that runs outside the guest and simulates a card. */
#ifndef GUEST_RAM_H
#define GUEST_RAM_H

#include <stdint.h>

/* Maps a range of the guest's physical memory until exit. Exits with a message if it is not RAM. */
void *guest_ram_map(uint64_t address, uint64_t size);

#endif
