// SPDX-License-Identifier: MIT
#include "pattern.h"

#include <string.h>

/* No two words of one stream are equal, so a page in the wrong place never matches. */
static uint64_t word_at(uint64_t seed, uint64_t offset)
{
	uint64_t x = (offset / 8 + 1 + seed * 0xd1342543de82ef95) * 0x9e3779b97f4a7c15;

	return x ^ (x >> 32);
}

static uint8_t byte_at(uint64_t seed, uint64_t offset)
{
	return (uint8_t)(word_at(seed, offset) >> (offset % 8 * 8));
}

void guest_pattern_fill(void *data, size_t size, uint64_t seed, uint64_t offset)
{
	uint8_t *bytes = data;
	size_t i = 0;

	for (; i < size && (offset + i) % 8; i++)
		bytes[i] = byte_at(seed, offset + i);
	for (; size - i >= 8; i += 8) {
		uint64_t word = word_at(seed, offset + i);

		memcpy(bytes + i, &word, 8);
	}
	for (; i < size; i++)
		bytes[i] = byte_at(seed, offset + i);
}

size_t guest_pattern_match(const void *data, size_t size, uint64_t seed, uint64_t offset)
{
	const uint8_t *bytes = data;
	size_t i = 0;

	for (; i < size && (offset + i) % 8; i++)
		if (bytes[i] != byte_at(seed, offset + i))
			return i;
	for (; size - i >= 8; i += 8) {
		uint64_t word;

		memcpy(&word, bytes + i, 8);
		if (word != word_at(seed, offset + i))
			break;
	}
	while (i < size && bytes[i] == byte_at(seed, offset + i))
		i++;
	return i;
}
