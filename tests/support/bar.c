/* SPDX-License-Identifier: MIT */
/*
 * This file is linked into a shared object with a private copy of the library. The copy under test
 * therefore does not know the mapping, as it would not know one that an application made.
 */
#include "support/bar.h"

#include <physbuf.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

/* Measured here, not by the library: the fixture must not depend on what it tests. */
static bool reads_slowly(const volatile char *byte)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < 1000; i++)
		(void)*byte;
	clock_gettime(CLOCK_MONOTONIC, &end);
	return (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec > 100000;
}

int bar_open(struct bar *bar, size_t size)
{
	const char *failure = NULL;

	*bar = (struct bar){ .size = size };
	if (physbuf_openf(&bar->owner, "gpu:%zu,mapped", size) ||
	    physbuf_host_pointer(bar->owner, &bar->host))
		failure = physbuf_error();
	else if (!reads_slowly(bar->host))
		failure = "the mapping is cached";
	if (!failure) {
		bar->device = physbuf_data(bar->owner);
		return 0;
	}

	fprintf(stderr, "no uncached memory: %s\n", failure);
	bar_close(bar);
	return -1;
}

void bar_close(struct bar *bar)
{
	physbuf_close(bar->owner);
	*bar = (struct bar){ 0 };
}
