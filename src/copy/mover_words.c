/* SPDX-License-Identifier: MIT */
/*
 * The mover for any CPU, and for the ends of every range. The slow side is volatile, so that the
 * compiler neither merges accesses, nor repeats them, nor turns a loop back into memcpy().
 */
#include <string.h>

#include "copy/mover.h"

/* The widest naturally aligned access at @address that stays within @size. */
static size_t width_at(const char *address, size_t size)
{
	size_t width = sizeof(uint64_t);

	while (width > size || (uintptr_t)address & (width - 1))
		width /= 2;
	return width;
}

#define LOAD(type, dst, src) memcpy(dst, &(type){ *(const volatile type *)(src) }, sizeof(type))
#define STORE(type, dst, src) \
	(*(volatile type *)(dst) = *(type *)memcpy(&(type){ 0 }, src, sizeof(type)))

void pb_load_words(char *dst, const char *src, size_t size)
{
	for (size_t width; size; dst += width, src += width, size -= width) {
		width = width_at(src, size);
		if (width == 8)
			LOAD(uint64_t, dst, src);
		else if (width == 4)
			LOAD(uint32_t, dst, src);
		else if (width == 2)
			LOAD(uint16_t, dst, src);
		else
			LOAD(uint8_t, dst, src);
	}
}

void pb_store_words(char *dst, const char *src, size_t size)
{
	for (size_t width; size; dst += width, src += width, size -= width) {
		width = width_at(dst, size);
		if (width == 8)
			STORE(uint64_t, dst, src);
		else if (width == 4)
			STORE(uint32_t, dst, src);
		else if (width == 2)
			STORE(uint16_t, dst, src);
		else
			STORE(uint8_t, dst, src);
	}
}

static bool usable(void)
{
	return true;
}

const struct pb_mover pb_mover_words = { "words", usable, pb_load_words, pb_store_words };
