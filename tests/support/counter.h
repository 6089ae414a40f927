/* SPDX-License-Identifier: MIT */
/* The counter patterns of "physbuf verify". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct counter {
	unsigned int width; /* of a word, in bytes */
	bool big_endian;
	uint64_t first; /* the value at offset 0 */
};

/* Write the pattern's bytes from @offset on. */
static inline void counter_fill_at(void *data, size_t size, struct counter counter, uint64_t offset)
{
	for (size_t i = 0; i < size; i++, offset++) {
		unsigned int byte = (unsigned int)(offset % counter.width);

		if (counter.big_endian)
			byte = counter.width - 1 - byte;
		((uint8_t *)data)[i] =
			(uint8_t)((counter.first + offset / counter.width) >> 8 * byte);
	}
}
