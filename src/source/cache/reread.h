/* SPDX-License-Identifier: MIT */
/* Telling a cached mapping from an uncached one by the time that a second read takes. */
#pragma once

#include <stdbool.h>

/* A read takes 1 or 2 ns from a cache, 70 or more from uncached DRAM, about 1,000 from a BAR. */
#define PB_UNCACHED_NS 25.0

/*
 * pb_reread_ns() - Measure the latency of a repeated read of the byte at @address.
 *
 * It reads that byte many times, which could pop a FIFO, so use it only on known RAM or on the
 * source of a large copy. On cached memory it takes about 0.1 us.
 */
double pb_reread_ns(const void *address);
