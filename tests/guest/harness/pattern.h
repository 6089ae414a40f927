/* SPDX-License-Identifier: MIT */
/* A seeded stream of bytes that programs inside and outside the guest can both compute. */
#ifndef GUEST_PATTERN_H
#define GUEST_PATTERN_H

#include <stddef.h>
#include <stdint.h>

/* Writes the stream's bytes from @offset on. */
void guest_pattern_fill(void *data, size_t size, uint64_t seed, uint64_t offset);

/* Returns how many leading bytes agree with the stream from @offset on: @size if all do. */
size_t guest_pattern_match(const void *data, size_t size, uint64_t seed, uint64_t offset);

#endif
