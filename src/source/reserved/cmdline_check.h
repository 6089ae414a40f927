/* SPDX-License-Identifier: MIT */
/* What is wrong with the mem= and memmap= words of a kernel line, before or after it boots. */
#pragma once

#include "source/reserved/memory_map.h"

struct pb_line_fault {
	const char *id;			/* stable, and listed in physbuf-reserved(7) */
	bool harmful;			/* it loses RAM, or may stop or corrupt the machine */
	const struct pb_mem_item *item; /* NULL if it is about the whole line */
	char cause[512];		/* starts with the word, if there is one */
	const char *remedy;
};

/*
 * pb_line_review() - Call @report for each fault of @memory_map's line. Needs no privilege.
 *
 * Return: whether any is harmful. @report may be NULL.
 */
bool pb_line_review(const struct pb_memory_map *memory_map,
		    void (*report)(const struct pb_line_fault *fault, void *context),
		    void *context);

/* pb_line_ram() - How much RAM below @limit the line leaves to Linux. */
uint64_t pb_line_ram(const struct pb_memory_map *memory_map, uint64_t limit);
