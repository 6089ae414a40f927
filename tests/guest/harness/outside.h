/* SPDX-License-Identifier: MIT */
/*
 * For a test inside the guest: runs a command outside the guest, and waits for it. Each call
 * returns that process's exit status, and passes its output on to standard error.
 */
#ifndef GUEST_OUTSIDE_H
#define GUEST_OUTSIDE_H

#include <physbuf.h>

#include "support/pattern.h"

/* Runs one line of shell, which may call the scenario's functions. */
int outside_run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes the pattern at a physical address, or checks that it is there. */
int outside_fill(uint64_t address, uint64_t size, uint64_t seed);
int outside_check(uint64_t address, uint64_t size, uint64_t seed);

/* The same, with the pattern continuing from each extent to the next. */
int outside_fill_extents(const struct physbuf_extent *extents, size_t count, uint64_t seed);
int outside_check_extents(const struct physbuf_extent *extents, size_t count, uint64_t seed);

#endif
