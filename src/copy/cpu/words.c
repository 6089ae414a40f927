/* SPDX-License-Identifier: MIT */
/*
 * The copy routine for any CPU, and for the ends of every range. The streamed accesses are
 * volatile, so that the compiler does not merge or repeat them, or turn a loop into memcpy().
 */

#include "copy/cpu/routine.h"

/* The widest naturally aligned access at @address that stays within @size. */
static size_t width_at(const char *address, size_t size)
{
	size_t width = sizeof(uint64_t);

	while (width > size || (uintptr_t)address & (width - 1))
		width /= 2;
	return width;
}

/* A value of any width, whose bytes start at the union's own address. */
union word {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
};

void pb_load_words(char *dst, const char *src, size_t size)
{
	for (size_t width; size; dst += width, src += width, size -= width) {
		union word word;

		width = width_at(src, size);
		if (width == 8)
			word.u64 = *(const volatile uint64_t *)src;
		else if (width == 4)
			word.u32 = *(const volatile uint32_t *)src;
		else if (width == 2)
			word.u16 = *(const volatile uint16_t *)src;
		else
			word.u8 = *(const volatile uint8_t *)src;
		memcpy(dst, &word, width);
	}
}

void pb_store_words(char *dst, const char *src, size_t size)
{
	for (size_t width; size; dst += width, src += width, size -= width) {
		union word word = { .u64 = 0 };

		width = width_at(dst, size);
		memcpy(&word, src, width);
		if (width == 8)
			*(volatile uint64_t *)dst = word.u64;
		else if (width == 4)
			*(volatile uint32_t *)dst = word.u32;
		else if (width == 2)
			*(volatile uint16_t *)dst = word.u16;
		else
			*(volatile uint8_t *)dst = word.u8;
	}
}

static bool usable(void)
{
	return true;
}

const struct pb_copy_routine pb_routine_words = { "words", usable, pb_load_words, pb_store_words };
