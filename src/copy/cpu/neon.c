/* SPDX-License-Identifier: MIT */
/* In assembly, because no intrinsic gives LDNP or STNP, nor promises one access to each byte. */
#include "copy/cpu/routine.h"

#if defined(__aarch64__)

#include <arm_neon.h>

#define PAIR 32

struct pair {
	char bytes[PAIR];
};

static void load(char *dst, const char *src, size_t size)
{
	for (size_t at = 0; at < size; at += PAIR) {
		uint8x16_t low, high;

		__asm__ volatile("ldnp %q0, %q1, %2"
				 : "=w"(low), "=w"(high)
				 : "Q"(*(const struct pair *)(src + at)));
		vst1q_u8((uint8_t *)dst + at, low);
		vst1q_u8((uint8_t *)dst + at + 16, high);
	}
}

static void store(char *dst, const char *src, size_t size)
{
	for (size_t at = 0; at < size; at += PAIR) {
		uint8x16_t low = vld1q_u8((const uint8_t *)src + at);
		uint8x16_t high = vld1q_u8((const uint8_t *)src + at + 16);

		__asm__ volatile("stnp %q1, %q2, %0"
				 : "=Q"(*(struct pair *)(dst + at))
				 : "w"(low), "w"(high));
	}
}

/* Every arm64 CPU that runs Linux has it. */
static bool usable(void)
{
	return true;
}

const struct pb_copy_routine pb_routine_neon = { "neon", usable, load, store };

#endif
