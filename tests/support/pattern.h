/* SPDX-License-Identifier: MIT */
/* Seeded data in which every position differs, so that a misplaced byte shows. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t pattern_word(uint64_t seed, uint64_t index)
{
	uint64_t x = (index + 1) * 0x9e3779b97f4a7c15 + seed * 0xd1b54a32d192ed03;

	x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9;
	return x ^ x >> 29;
}

/* The next number below @bound from the generator whose state is *@state. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
	return pattern_word(0, (*state)++) % bound;
}

static inline void pattern_fill(void *data, size_t size, uint64_t seed)
{
	uint64_t word;
	size_t at;

	for (at = 0; at + 8 <= size; at += 8) {
		word = pattern_word(seed, at / 8);
		memcpy((char *)data + at, &word, 8);
	}
	word = pattern_word(seed, at / 8);
	memcpy((char *)data + at, &word, size - at);
}

/* The offset of the first word that differs from the pattern, or @size if none does. */
static inline size_t pattern_check(const void *data, size_t size, uint64_t seed)
{
	uint64_t word;
	size_t at;

	for (at = 0; at + 8 <= size; at += 8) {
		memcpy(&word, (const char *)data + at, 8);
		if (word != pattern_word(seed, at / 8))
			return at;
	}
	word = pattern_word(seed, at / 8);
	return memcmp((const char *)data + at, &word, size - at) ? at : size;
}
