/* SPDX-License-Identifier: MIT */
/* The benchmark's jobs, and the destination and source of the current job. */
#pragma once

#include "base/base.h"
#include "measure.h"

#define LARGEST GIB

extern char *dst, *src;
extern char *reference; /* LARGEST bytes, which every source holds too */

/* LARGEST bytes from malloc(), with every page written. */
char *new_plain(void);

void by_physbuf(size_t size);
void by_memcpy(size_t size);

/* Each job's name gets @suffix. */
void host_jobs(const char *suffix);
void gpu_jobs(void);
