/* SPDX-License-Identifier: MIT */
/* The RAM that x86 Linux sets aside as it boots: huge pages, CMA, a crash kernel and buffers. */
#pragma once

#include "system/cmdline.h"

struct pb_boot_allocations {
	uint64_t size;
	uint64_t cost;	 /* @size, and the kernel's struct page for each 4 KiB of it */
	char names[128]; /* of the parameters, such as "hugepages=, cma=" */
	uint64_t crash_start, crash_end; /* of a crash kernel with a fixed address */
};

/* pb_boot_allocations() - Add up what @cmdline asks for, if it leaves Linux @ram bytes. */
struct pb_boot_allocations pb_boot_allocations(const struct pb_cmdline *cmdline, uint64_t ram);
