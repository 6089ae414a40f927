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

static inline uint8_t pattern_byte(uint64_t seed, uint64_t offset)
{
	return (uint8_t)(pattern_word(seed, offset / 8) >> offset % 8 * 8);
}

/* Write the pattern's bytes from @offset on. */
static inline void pattern_fill_at(void *data, size_t size, uint64_t seed, uint64_t offset)
{
	uint8_t *bytes = data;
	size_t at = 0;

	for (; at < size && (offset + at) % 8; at++)
		bytes[at] = pattern_byte(seed, offset + at);
	for (; size - at >= 8; at += 8) {
		uint64_t word = pattern_word(seed, (offset + at) / 8);

		memcpy(bytes + at, &word, 8);
	}
	for (; at < size; at++)
		bytes[at] = pattern_byte(seed, offset + at);
}

/* How many leading bytes agree with the pattern from @offset on: @size if all do. */
static inline size_t pattern_check_at(const void *data, size_t size, uint64_t seed, uint64_t offset)
{
	const uint8_t *bytes = data;
	size_t at = 0;

	for (; at < size && (offset + at) % 8; at++)
		if (bytes[at] != pattern_byte(seed, offset + at))
			return at;
	for (; size - at >= 8; at += 8) {
		uint64_t word;

		memcpy(&word, bytes + at, 8);
		if (word != pattern_word(seed, (offset + at) / 8))
			break;
	}
	while (at < size && bytes[at] == pattern_byte(seed, offset + at))
		at++;
	return at;
}

static inline void pattern_fill(void *data, size_t size, uint64_t seed)
{
	pattern_fill_at(data, size, seed, 0);
}

static inline size_t pattern_check(const void *data, size_t size, uint64_t seed)
{
	return pattern_check_at(data, size, seed, 0);
}
