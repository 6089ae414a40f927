/* SPDX-License-Identifier: MIT */
#include "source/cache/cache.h"

#define READS 8
#define TRIES 4

/* Each address depends on the value before it, so that the reads cannot overlap. */
static void read_chain(const volatile unsigned char *address, int reads)
{
	uintptr_t zero = 0;

	__asm__ volatile("" : "+r"(zero));
	while (reads--)
		address += *address & zero;
}

double pb_reread_ns(const void *address)
{
	uint64_t idle = UINT64_MAX, busy = UINT64_MAX;
	double ns = 0;

	read_chain(address, 1);

	/* An interrupt can only add time, so keep the fastest try, and stop at a fast one. */
	for (int tries = 0; tries < TRIES; tries++) {
		uint64_t start = pb_now_ns(), middle = pb_now_ns(), end;

		read_chain(address, READS);
		end = pb_now_ns();
		idle = MIN(idle, middle - start);
		busy = MIN(busy, end - middle);
		ns = busy > idle ? (double)(busy - idle) / READS : 0;
		if (busy < READS * (uint64_t)PB_UNCACHED_NS)
			break;
	}
	return ns;
}
