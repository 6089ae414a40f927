/* SPDX-License-Identifier: MIT */
/* Telling a cached mapping from an uncached one by the time that a second read takes. */
#pragma once

#include <stdbool.h>

/* A cache answers in 1 or 2 ns, uncached DRAM in 70 or more, and a BAR in about 1,000. */
#define PB_UNCACHED_NS 25.0

/*
 * pb_reread_ns() - The time to read the byte at @address again.
 *
 * It reads that byte many times, which could pop a FIFO: use it only on known RAM, or on the source
 * of a large copy. On cached memory it takes about 0.1 us.
 */
double pb_reread_ns(const void *address);
