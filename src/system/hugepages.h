/* SPDX-License-Identifier: MIT */
/* The hugetlb pools, and the setting for transparent huge pages. */
#pragma once

#include <limits.h>

#include "base/util.h"

#define PB_HUGE_SIZES_MAX 16

struct pb_huge_sizes {
	size_t count;
	size_t page[PB_HUGE_SIZES_MAX]; /* ascending */
	size_t default_page;		/* 0 if unknown */
};

/* pb_huge_read_sizes() - List the page sizes that the kernel offers; none without hugetlb. */
int pb_huge_read_sizes(struct pb_huge_sizes *sizes, const char *root);

/* Counts of pages. */
struct pb_huge_pool {
	uint64_t total; /* without surplus pages: the number that was written to @path */
	uint64_t free;
	uint64_t available; /* free and not reserved, plus what overcommit may add */
	char path[128];	    /* of nr_hugepages, without the root */
};

/* pb_huge_read_pool() - Read the pool of @page bytes on @node, or on all nodes if that is -1. */
int pb_huge_read_pool(struct pb_huge_pool *pool, const char *root, size_t page, int node);

struct pb_thp {
	size_t page;	/* 0 if the kernel has no transparent huge pages */
	bool enabled;	/* for private memory that asks for them */
	char mode[16];	/* "always", "madvise" or "never" */
	char path[128]; /* of the file that decides, without the root */
};

void pb_thp_read(struct pb_thp *thp, const char *root);

/* pb_parse_choice() - Copy the word in brackets out of "always [madvise] never". */
bool pb_parse_choice(const char *line, char *word, size_t size);
