/* SPDX-License-Identifier: MIT */
/* Compares the times of several implementations ("ways") of one job. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "must.h"

#define WAYS_MAX 5

struct way {
	const char *name;
	void (*run)(size_t size); /* returns when the bytes have arrived */
};

/* Nanoseconds for one run. */
struct timing {
	double median;
	double low, high; /* the quartiles */
	double cpu;	  /* of all threads, on average */
};

/* The library's way comes first, and the list ends at a NULL name. */
struct job {
	const char *name;
	size_t largest;
	struct way ways[WAYS_MAX + 1];
	void (*spoil)(size_t size); /* corrupts the destination before the checked run */
	bool (*check)(size_t size);
	void (*undo)(void); /* after each run, and not timed */
	size_t only;	    /* if not 0, the one size to run */
	size_t smallest;    /* if not 0, the first size */
	bool close_race;    /* the ways are within a few percent, so take many samples */
};

/* Runs @job at each size and prints a row for each way, unless the filter leaves it out. */
void sweep(const struct job *job);

/* Whether a job of this name is to run. */
bool wanted(const char *name);

/* Only jobs whose name starts with one of the @count @prefixes run; with none, all do. */
void set_filter(char **prefixes, int count);
